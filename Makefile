PREFIX  ?= $(HOME)/.local
ARCHS   ?= amd64 arm64

# A checkout that lies inside another repository must not take that one's commit.
GIT     := git --git-dir=.git
VERSION ?= $(shell dev/scripts/version)
COMMIT  ?= $(shell $(GIT) rev-parse --verify --quiet HEAD 2>/dev/null)
export SOURCE_DATE_EPOCH ?= $(shell $(GIT) show --no-patch --no-show-signature --format=%ct 2>/dev/null || date +%s)
# A .deb must name one.
export MAINTAINER ?= cofre maintainers <maintainers@cofre.invalid>

PROGRAMS := cofre cofre-ssh cofre-lista
BINDIR    = $(DESTDIR)$(PREFIX)/bin
SHAREDIR  = $(DESTDIR)$(PREFIX)/share
SHARED    = $$(cd bin/share && find * -type f)
GO_BUILD  = CGO_ENABLED=0 go build -trimpath -buildvcs=false \
	-ldflags "-s -w -X cofre/internal/version.release=$(VERSION) -X cofre/internal/version.commit=$(COMMIT)"

GOLANGCI_LINT := dev/scripts/tool github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
GOTESTSUM     := dev/scripts/tool gotest.tools/gotestsum@v1.13.0
NFPM          := dev/scripts/tool github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0

.PHONY: build share install uninstall dist demo bench lint test soak test-agents test-openssh peers clean
.NOTPARALLEL:

build:
	$(GO_BUILD) -o bin/ ./cmd/...

# Manual pages, licence notices and completions. bash and fish look for a file named after the program.
share: build
	rm -rf bin/share
	mkdir -p $(addprefix bin/share/,man/man1 doc/cofre bash-completion/completions fish/vendor_completions.d zsh/site-functions)
	TZ=UTC CGO_ENABLED=0 go run -trimpath -tags manual ./cmd/cofre bin/share/man/man1
	dev/scripts/notices >bin/share/doc/cofre/copyright
	set -e; for p in $(PROGRAMS); do \
		cp internal/completion/cofre.bash bin/share/bash-completion/completions/$$p; \
		cp internal/completion/cofre.fish bin/share/fish/vendor_completions.d/$$p.fish; \
	done
	cp internal/completion/cofre.zsh bin/share/zsh/site-functions/_cofre

# Renaming leaves a running daemon its old file, and no caller half of a new one.
install: share
	umask 022; mkdir -p "$(BINDIR)"
	set -e; for p in $(PROGRAMS); do \
		install -m 755 bin/$$p "$(BINDIR)/.$$p.new"; \
		mv -f "$(BINDIR)/.$$p.new" "$(BINDIR)/$$p"; \
	done
	set -e; umask 022; for f in $(SHARED); do \
		mkdir -p "$(SHAREDIR)/$${f%/*}"; \
		install -m 644 bin/share/$$f "$(SHAREDIR)/$$f"; \
	done

uninstall: share
	set -e; for p in $(PROGRAMS); do rm -f "$(BINDIR)/$$p"; done
	set -e; for f in $(SHARED); do rm -f "$(SHAREDIR)/$$f"; done

dist: share
	rm -rf dist
	set -e; for arch in $(ARCHS); do \
		GOOS=linux GOARCH=$$arch GOAMD64=v1 GOARM64=v8.0 $(GO_BUILD) -o bin/linux-$$arch/ ./cmd/...; \
		dev/scripts/package $(VERSION) $$arch $(NFPM); \
	done
	cd dist && sha256sum $$(LC_ALL=C ls) >SHA256SUMS

demo:
	@go run ./dev/demo

# To pick groups of measurements: make bench ONLY="latency memory"
bench: peers build
	go run -exec dev/scripts/as-root ./dev/bench $(ONLY)

# With the settings of the build, the checks share what it compiles, which is most of a first run.
lint: export CGO_ENABLED = 0
lint: export GOFLAGS := $(shell go env GOFLAGS) -trimpath
lint: export GOGC = 400
lint:
	@unformatted=$$(gofmt -l .) && [ -z "$$unformatted" ] || { echo "gofmt would change:" $$unformatted >&2; exit 1; }
	go vet -tags soak,manual ./...
	$(GOLANGCI_LINT) run --allow-serial-runners
	GOOS=darwin GOARCH=arm64 go build ./...
	GOOS=darwin GOARCH=arm64 go vet -tags soak ./...

# Modules and nfpm are fetched first, because tests that run through sudo may only read them.
# The tests that count allocations run without the race detector, which adds some.
# -count=1, because the test cache cannot see the peers or the programs that tests build.
# -vet=off, because lint has run all of vet.
test: peers lint build
	go mod download
	$(NFPM) --version >/dev/null
	CGO_ENABLED=0 go test -trimpath -vet=off -run '^TestCost' ./policy ./mask/recognize
	COFRE_TEST_ALL=1 $(GOTESTSUM) --format standard-quiet --jsonfile bin/tests.json -- \
		-race -vet=off -count=1 -exec "'$(CURDIR)/dev/scripts/as-root'" ./...
	@dev/scripts/forbid-skips bin/tests.json

# For a shorter run: COFRE_SOAK_COMMANDS=2000 make soak
soak: peers
	go mod download
	COFRE_TEST_ALL=1 go test -tags soak -run Soak -v -count=1 -p 1 -timeout 30m \
		-exec "'$(CURDIR)/dev/scripts/as-root'" ./broker ./dev/e2e
	go test -run - -fuzz FuzzReceive -fuzztime 20s ./broker/wire
	go test -run - -fuzz FuzzParseAddress -fuzztime 20s ./vault

# Downloads the coding clients from npm. To pick one: make test-agents ONLY=codex
test-agents: peers
	dev/scripts/test-agents $(ONLY)

# Installs OpenSSH 10 from conda-forge with micromamba. Its penalties stay on, and a ban fails the test.
test-openssh: peers
	test -x bin/openssh/bin/sshd || micromamba create -y -q -p "$(CURDIR)/bin/openssh" --override-channels -c conda-forge 'openssh=10'
	go mod download
	COFRE_TEST_ALL=1 COFRE_TEST_SSHD="$(CURDIR)/bin/openssh/bin/sshd" go test -trimpath -count=1 \
		-exec "'$(CURDIR)/dev/scripts/as-root'" ./sshexec/...

peers:
	@dev/scripts/install-peers

clean:
	rm -rf bin dist
