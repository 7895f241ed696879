package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"cofre/dev/testrig"
	"cofre/internal/secret"
	"cofre/mask"
)

// A hunt is a vault of its own, and what the peers are told of it.
type hunt struct {
	*bench
	owner   *testrig.Cofre
	random  *rand.Rand
	secrets []string
}

// scan times whole runs of cofre scan, the opening of the vault included.
func scan(b *bench) []row {
	testrig.Need(b.t, "rg", "git", "time")
	h := &hunt{bench: b, owner: testrig.Install(b.ctx, b.t), random: rand.New(rand.NewPCG(2, 2))}
	var table strings.Builder
	table.WriteString("name,host,user,password\n")
	for i := range 100 {
		h.secrets = append(h.secrets, "x"+randomText(h.random, passwordChars, 11+h.random.IntN(21)))
		fmt.Fprintf(&table, "server-%d,%s,user%d,%s\n", i, b.server.Addr, i, h.secrets[i])
	}
	h.owner.Import(b.write("hunted.csv", table.String()))
	return append(h.transcripts(), h.repository())
}

func (h *hunt) transcripts() []row {
	const files, fileSize = 100, 10 * megabyte
	var filler []byte
	for lines := range slices.Chunk(strings.SplitAfter(string(logs(h.random, fileSize)), "\n"), 12) {
		if filler = append(filler, h.message(strings.Join(lines, ""))...); len(filler) >= fileSize {
			break
		}
	}
	dir := h.folder("transcripts")
	var values []secret.Value
	for i, text := range h.secrets {
		values = append(values, secret.New(text))
		h.check(os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".jsonl")), slices.Concat(filler, h.message("it is "+text)), 0o600))
	}
	// ripgrep refuses a pattern with a NUL, which each UTF-16 form has.
	patterns := slices.DeleteFunc(mask.NewFinder(values).Forms(), func(form string) bool { return strings.Contains(form, "\x00") })
	forms := h.write("forms", strings.Join(patterns, "\n")+"\n")
	var peak float64
	times := inTurn(1, func() (took time.Duration) {
		took, peak = h.scan(dir)
		return took
	}, func() time.Duration { return h.time(h.owner.Command("rg", "-c", "-F", "-f", forms, dir)) })

	h.output("", "dev/scripts/tool", gitleaks, "version") // builds it
	part := h.folder("part")
	for _, name := range []string{"0.jsonl", "1.jsonl"} {
		h.check(os.Link(filepath.Join(dir, name), filepath.Join(part, name)))
	}
	start := time.Now()
	h.output("", "dev/scripts/tool", gitleaks, "dir", part, "--exit-code=0")
	scaled := time.Since(start) * files / 2
	h.check(os.RemoveAll(dir))

	line, err := os.Create(filepath.Join(part, "line"))
	h.check(err)
	filler = bytes.ReplaceAll(filler, []byte("\n"), []byte(" "))
	for i := range files / 2 {
		_, err := fmt.Fprint(line, string(filler), h.secrets[2*i], " ", h.secrets[2*i+1])
		h.check(err)
	}
	h.check(line.Close())
	_, linePeak := h.scan(line.Name())
	h.check(os.RemoveAll(part))

	rss := func(what string, peak float64) row {
		return row{what: "scan's peak RSS, " + what, ours: fmt.Sprintf("%.1f MB", peak), target: "under 100 MB", met: peak < 100}
	}
	const what = "scan 1 GB of JSONL for 100 secrets"
	return []row{
		race(what, "rg -F -f", times[0], times[1], milliseconds).atLeast(2),
		race(what, "gitleaks (20 MB, scaled)", times[0], scaled, milliseconds).atLeast(10),
		rss("1 GB of JSONL", peak), rss("one 500 MB line", linePeak),
	}
}

func (h *hunt) message(content string) []byte {
	quoted, err := json.Marshal(content)
	h.check(err)
	return fmt.Appendf(nil, `{"uuid":"%016x","type":"user","message":{"content":[{"type":"tool_result","content":%s}]}}`+"\n", h.random.Uint64(), quoted)
}

func (h *hunt) repository() row {
	const commits, sampled = 5000, 4
	dir := h.folder("repository")
	h.time(h.owner.Command("git", "init", "--quiet", "--bare", dir))
	var stream bytes.Buffer
	files := make([][]byte, 200)
	for i := range commits {
		n := h.random.IntN(len(files))
		files[n] = append(files[n], logs(h.random, 500)...)
		content := files[n]
		if every := commits / len(h.secrets); i%every == 0 {
			content = slices.Concat(content, []byte(h.secrets[i/every]))
		}
		fmt.Fprintf(&stream, "commit refs/heads/main\ncommitter A <a@example.com> %d +0000\ndata 4\nEdit\nM 644 inline d%d/f%d\ndata %d\n%s\n",
			1_700_000_000+i, n%10, n, len(content), content)
	}
	git := func(args ...string) *exec.Cmd { return h.owner.Command("git", append([]string{"-C", dir}, args...)...) }
	load := git("fast-import", "--quiet")
	load.Stdin = &stream
	h.time(load)
	h.time(git("repack", "-adfq"))

	ours, _ := h.scan(dir)
	var theirs time.Duration
	for _, text := range h.secrets[:sampled] {
		theirs += h.time(git("log", "--all", "--oneline", "-S"+text))
	}
	return race("scan 5,000 commits for 100 secrets", "git log -S (4 secrets, scaled)",
		ours, theirs*time.Duration(len(h.secrets))/sampled, milliseconds).atLeast(10)
}

// scan fails unless every secret is found. The peak, in MB, is from time(1),
// since a child that Go starts inherits this process's.
func (h *hunt) scan(path string) (took time.Duration, peak float64) {
	owner, usage := h.owner.Owner("scan", "--json", path), h.write("usage", "")
	cmd := h.owner.Command("time", append([]string{"--quiet", "--format=%M", "--output=" + usage}, owner.Args...)...)
	cmd.Stdin = owner.Stdin
	start := time.Now()
	out, failure := cmd.Output()
	took = time.Since(start)
	var report struct{ Findings []struct{ Entry string } }
	h.check(json.Unmarshal(out, &report))
	entries := make(map[string]bool)
	for _, f := range report.Findings {
		entries[f.Entry] = true
	}
	if len(entries) != len(h.secrets) {
		h.t.Fatalf("cofre scan found %d secrets of %d: %v", len(entries), len(h.secrets), failure)
	}
	kibibytes, err := os.ReadFile(usage)
	h.check(err)
	_, err = fmt.Sscan(string(kibibytes), &peak)
	h.check(err)
	return took, peak * 1024 / megabyte
}
