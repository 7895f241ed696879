package e2e

import (
	"bufio"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"cofre/dev/testrig"
	"cofre/vault/kdbx/kdbxtest"
)

func TestPromise1StockToolsUseATokenThatTheyNeverHave(t *testing.T) {
	testrig.Need(t, "curl", "git", "gh", "node")
	// gh uses no proxy for a loopback address. This name is known to the jump host alone.
	jump := testrig.StartSSHD(t)
	jump.AddHost("forge.test")
	a := newAPIUser(t, func(*apiUser) kdbxtest.Entry { return login("jump", jump, jump.User) }, func(a *apiUser) kdbxtest.Entry {
		forge := a.entry("forge", "/api", map[string]string{"cofre.jump": "jump", "cofre.env": "GH_ENTERPRISE_TOKEN"})
		forge.URL = strings.Replace(forge.URL, "127.0.0.1", "forge.test", 1)
		return forge
	}, func(a *apiUser) kdbxtest.Entry {
		return a.entry("my git", "/git", map[string]string{"cofre.http": "basic", "cofre.allow": "POST /*/git-upload-pack"})
	})
	git, err := exec.LookPath("git")
	must(t, err)
	a.mux.Handle("/git/", &cgi.Handler{Path: git, Args: []string{"http-backend"}, Root: "/git", Env: []string{
		"GIT_PROJECT_ROOT=" + a.paths.Home, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=ana",
	}})
	traffic := a.tapSocket()

	var said string
	for line, want := range map[string]string{
		`dns -- curl -s -w '%{http_version}' $API/a%2Fb`:                                                    "GET /v4/a%2Fb \n2",
		`open -- curl -s --http1.1 -H 'Authorization: Bearer x' -d one $API/curl`:                           "POST /v4/curl one",
		`dns 'my git' -- sh -c 'curl -s "$COFRE_URL_DNS/a%2Fb|?c;d" $COFRE_URL_MY_GIT'`:                     "GET /v4/a%2Fb|?c;d \nGET /git ",
		`dns -- /usr/bin/python3 -c "import requests; print(requests.get('$API/python').text)"`:             "GET /v4/python",
		`dns -- node -e 'fetch(process.env.COFRE_URL_DNS + "/node").then(r => r.text()).then(console.log)'`: "GET /v4/node",
		`forge -- env GH_NO_UPDATE_NOTIFIER=1 GH_HOST=forge.test:${PORT%/*} gh api user`:                    "GET /api/v3/user",
		`dns -- sh -c 'env >environment; cp $SSL_CERT_FILE bundle; echo "[$DNS_TOKEN]"'`:                    "[set-by-cofre]",
	} {
		got := a.run(0, "PORT=${API##*:}; cofre run "+line)
		wantText(t, got, want)
		said += got
	}

	said += a.run(0, `git config --global user.name dev; git config --global user.email dev@example.com
		git init -q --bare -b main r.git; git init -q -b main site; seq 9999 >site/page; git -C site add .; git -C site commit -qm first`)
	const push = `cofre run 'my git' -- git -C site push -q ${API%/v4}/git/r.git main`
	a.approved(push)
	said += a.run(0, `umask 022; cofre run 'my git' -- git clone -q ${API%/v4}/git/r.git clone; cmp site/page clone/page
		test $(stat -c %a clone/page) = 644; test -z "$(ls tmp)"; if grep PRIVATE bundle; then exit 1; fi`)
	wantNowhere(t, apiToken, map[string]string{"output": said, "socket": traffic.String()}, a.paths.Home)
}

func TestPromise1AReplyWithAVaultValueNeverReachesATool(t *testing.T) {
	a := newAPIUser(t)
	for as := range strings.FieldsSeq("text binary header gzip zstd deflate") {
		a.fails(`cofre run dns -- curl -sf --compressed -D head -o body "$API/echo?of=Authorization&as=`+as+`"`, "vault's values")
		wantNowhere(t, apiToken, map[string]string{}, a.paths.Home)
	}
	a.fails(`cofre run dns -- curl -sf "$API/echo?of=Authorization&as=br"`, `"br"`)
}

func TestAReplyReachesAToolUnchangedAndItsSecretsAreLogged(t *testing.T) {
	a := newAPIUser(t)
	a.run(0, `cofre run dns -- curl -s -H 'Accept-Encoding: br, gzip' -o got.gz "$API/echo?of=Accept-Encoding&as=gzip"; test "$(zcat got.gz)" = 'seen: gzip'`)
	if log := a.run(0, `cofre log --json`); strings.Contains(log, "reveal") {
		t.Errorf("no secret has left, but the log says:\n%s", log)
	}
	wantText(t, a.run(0, `cofre run dns -- sh -c 'curl -s $API/key | tee key'; grep -q n3w-Key key`), `"password": "COFRE_`)
	wantText(t, a.run(0, `cofre log --json`), "reveal")
}

func TestPromise3TheProxyGivesTheTokenToItsEntryAlone(t *testing.T) {
	a := newAPIUser(t)
	for arguments, why := range map[string]string{
		`dns -- curl -sf --path-as-is $API/../v5`:                       ". or ..",
		`dns -- sh -c 'curl -sf --path-as-is $COFRE_URL_DNS/%2e%2e/v5'`: ". or ..",
		`dns -- curl -sf ${API}5/zones`:                                 "not below",
		`dns -- curl -sf -H 'Host: other.test' $API/zones`:              "Host header",
		`dns -- curl -sf --http1.1 -H 'Upgrade: websocket' $API/zones`:  "websockets",
		`dns -- curl -sf --aws-sigv4 aws:amz:r:s -u a:b $API/zones`:     "signs no requests",
		`open -- curl -sf -X trace $API/zones`:                          "TRACE is refused",
		`reader -- curl -sf -X get $API/admin/keys`:                     "deny pattern",
		`dns open -- curl -sf $API/zones`:                               "the same URL",
		`changed -- curl -sf $API/zones`:                                "cofre trust",
		`web -- touch ran`:                                              "cofre.http",
	} {
		a.fails("cofre run "+arguments, why)
	}
	wantText(t, a.run(0, `test ! -e ran; cofre run dns -- curl -s -w '%{http_code}' -X DELETE $API/zones/1 2>&-`), "then run the same command again\n403")

	// Other hosts are reached as without cofre, whatever host their requests claim.
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "["+r.RequestURI+r.Header.Get("Authorization")+r.Header.Get("Proxy-Authorization")+"]")
	})
	plain, secure := httptest.NewServer(handler), httptest.NewTLSServer(handler)
	defer plain.Close()
	defer secure.Close()
	const fetch = ` cofre run dns -- curl -sk -H "Host: $(cut -d/ -f3 <<<$API)" `
	wantText(t, a.run(0, fetch+secure.URL+"/v4/a%2Fb"), "[/v4/a%2Fb]")
	wantText(t, a.run(0, `cofre run dns -- curl -s `+plain.URL+"/v4/a%2Fb"), "[/v4/a%2Fb]")
	a.wantReceived()
}

func TestAToolNeedNotWaitForTheAnswerToItsConnect(t *testing.T) {
	a := newAPIUser(t)
	// This client sends its CONNECT and its ClientHello in one write.
	const script = `
import base64, os, socket, ssl, urllib.parse
proxy, api = (urllib.parse.urlsplit(os.environ[name]) for name in ("HTTPS_PROXY", "API"))
login = base64.b64encode(f"{proxy.username}:{proxy.password}".encode()).decode()
incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
tls = ssl.create_default_context().wrap_bio(incoming, outgoing, server_hostname=api.hostname)
tunnel = socket.create_connection((proxy.hostname, proxy.port))
try:
    tls.do_handshake()
except ssl.SSLWantReadError:
    tunnel.sendall(f"CONNECT {api.netloc} HTTP/1.1\r\nProxy-Authorization: Basic {login}\r\n\r\n".encode() + outgoing.read())
replies = tunnel.makefile("rb")
status = replies.readline()
assert b" 200 " in status and replies.readline() == b"\r\n", status

def complete(step):
    while True:
        try:
            return step()
        except ssl.SSLWantReadError:
            tunnel.sendall(outgoing.read())
            received = replies.read1()
            assert received, "the tunnel has closed"
            incoming.write(received)

complete(tls.do_handshake)
tls.write(f"GET /v4/early HTTP/1.1\r\nHost: {api.netloc}\r\nConnection: close\r\n\r\n".encode())
while reply := complete(tls.read):
    print(reply.decode(), end="")
replies.read()  # returns only if the daemon's close is passed on
`
	a.env = append(a.env, "SCRIPT="+script)
	wantText(t, a.run(0, `cofre run dns -- /usr/bin/python3 -c "$SCRIPT"`), "GET /v4/early")
	a.wantReceived("GET /v4/early")
}

// startRun starts a script under cofre run, and returns the first line that it prints.
func (a *apiUser) startRun(script string) (_ *exec.Cmd, line string) {
	return a.startUntilLine(a.command("cofre", "run", "dns", "--", "sh", "-c", script))
}

func (u *user) startUntilLine(cmd *exec.Cmd) (_ *exec.Cmd, line string) {
	read, write, err := os.Pipe()
	must(u.t, err)
	cmd.Stdout = write
	must(u.t, cmd.Start())
	write.Close()
	line, err = bufio.NewReader(read).ReadString('\n')
	must(u.t, err)
	go func() {
		defer read.Close()
		_, _ = io.Copy(io.Discard, read)
	}()
	return cmd, strings.TrimSpace(line)
}

func wantExit(t *testing.T, cmd *exec.Cmd, status int) {
	t.Helper()
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != status {
		t.Errorf("%v: %v, want status %d", cmd.Args, err, status)
	}
}

func TestPromise4TheProxyServesItsOwnCommandAlone(t *testing.T) {
	testrig.NeedRoot(t)
	a := newAPIUser(t)
	cmd, _ := a.startRun(`echo "$HTTPS_PROXY $COFRE_URL_DNS" >urls; echo ready; exec sleep 600`)
	const fetch = `read -r proxy base <urls; `
	for line, want := range map[string]string{
		`curl -sSk -x http://${proxy#*@} $API/zones`:             "407",
		`curl -sSk -x http://cofre:wrong@${proxy#*@} $API/zones`: "407",
		`curl -sSf http://${proxy#*@}/wrong-00/zones`:            "403",
		`setpriv --reuid 65123 curl -qsSk -x $proxy $API/zones`:  "curl: (5",
		`setpriv --reuid 65123 curl -qsS $base/zones`:            "curl: (5",
	} {
		a.fails(fetch+line, want)
	}
	a.run(0, fetch+`curl -sk -x $proxy $API/own`)

	must(t, cmd.Process.Signal(syscall.SIGTERM))
	wantExit(t, cmd, 128+int(syscall.SIGTERM))
	a.run(7, fetch+`test -z "$(ls tmp)"; curl -s $base/zones`)
	a.wantReceived("GET /v4/own")
}

func TestASignalEndsARunWhoseCommandLeftAProcessBehind(t *testing.T) {
	a := newAPIUser(t)
	for _, script := range []string{`sleep 600 & echo $!; wait`, `(while kill -0 $$; do sleep 0.1; done 2>&-; exec sh -c 'echo $$; exec sleep 600') &`} {
		cmd, line := a.startRun(script)
		pid, err := strconv.Atoi(line)
		must(t, err)
		must(t, cmd.Process.Signal(syscall.SIGTERM))
		late := time.AfterFunc(20*time.Second, func() { _ = cmd.Process.Kill() })
		wantExit(t, cmd, 128+int(syscall.SIGTERM))
		late.Stop()
		must(t, syscall.Kill(pid, syscall.SIGKILL))
	}
	wantText(t, a.run(0, `nohup cofre run dns -- sh -c 'kill -HUP $$; echo alive'`), "alive")
}

func TestPromise5AReplyThatIsCutShortFails(t *testing.T) {
	a := newAPIUser(t)
	a.mux.HandleFunc("/v4/half", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "the first half\n")
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	})
	wantText(t, a.run(255, `cofre http dns /half`), "did not arrive whole")
	for _, url := range []string{"$API", "--http1.1 $API", "$COFRE_URL_DNS"} {
		a.fails(`cofre run dns -- sh -c 'curl -s `+url+`/half'`, "did not arrive whole")
	}
}

func TestARefusedUploadGetsItsAnswer(t *testing.T) {
	a := newAPIUser(t)
	for _, size := range []string{"200000", "3000000"} {
		for _, url := range []string{"$API/r", "--http1.1 $API/r", "$COFRE_URL_READER/r"} {
			said := a.run(0, `head -c `+size+` /dev/zero >data
				cofre run reader -- sh -c 'for i in 1 2 3; do curl -sS -w "[%{http_code}]" -H Expect: --data-binary @data `+url+` `+url+`; done'`)
			if strings.Count(said, "[403]") != 6 || strings.Contains(said, "panic") {
				t.Errorf("%s bytes to %s: %.2000s", size, url, said)
			}
		}
	}
}

func TestPromise2ALockEndsDownloadsAndEventStreams(t *testing.T) {
	a := newAPIUser(t)
	var running []*exec.Cmd
	for _, path := range []string{"/events", "/events?as=gzip", "/endless"} {
		direct, _ := a.startUntilLine(a.command("cofre", "http", "dns", path))
		proxied, _ := a.startRun(`exec curl -sN --compressed "$API` + path + `"`)
		running = append(running, direct, proxied)
	}
	byURL, _ := a.startRun(`trap '' TERM; exec curl -sN $COFRE_URL_DNS/events`)
	a.run(0, `cofre lock`)
	for _, cmd := range append(running, byURL) {
		wantExit(t, cmd, 255)
	}
	a.run(254, `cofre run dns -- touch ran`)
	if _, err := os.Stat(filepath.Join(a.paths.Home, "ran")); err == nil {
		t.Error("the command ran while the vault was locked")
	}
}

func TestRunPassesStreamsAndTheStatus(t *testing.T) {
	a := newAPIUser(t)
	a.run(0, `head -c 3000000 /dev/urandom >data; cofre run dns -- sh -c 'cat; echo said >&2' <data >got 2>said; cmp data got; grep -qx said said`)
	a.run(42, `cofre run dns -- sh -c 'exit 42'`)
	wantText(t, a.run(0, `{ cofre run dns -- yes 2>said || echo "status $?" >&2; } | head -1; test -z "$(ls tmp)"; test ! -s said`), "status 141")
	wantText(t, a.run(0, `cofre run dns -- echo canary-web-login`), "COFRE_")
	wantText(t, a.run(2, `cofre run dns -- no-such-program`), "nothing ran")
	wantText(t, a.run(2, `cofre run dns uptime`), "cofre-ssh")
	wantText(t, a.run(0, `cofre log`), "sh -c 'exit 42'")
}

func TestCtrlCEndsAShellsLoop(t *testing.T) {
	a := newAPIUser(t)
	for _, line := range []string{`cofre run dns -- curl -sN $API/events`, `cofre http dns /events`} {
		loop := a.command("/usr/bin/env", "--default-signal=INT", "bash", "-c", line+"; touch went-on")
		loop.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		a.startUntilLine(loop)
		must(t, syscall.Kill(-loop.Process.Pid, syscall.SIGINT))
		wantExit(t, loop, -1)
		a.run(0, `test ! -e went-on`)
	}
}

func TestAJumpHostsNewKeyIsShownToTheCallerOfAnAPI(t *testing.T) {
	jump := testrig.StartSSHD(t)
	a := newAPIUser(t, func(*apiUser) kdbxtest.Entry { return login("jump", jump, jump.User) }, func(a *apiUser) kdbxtest.Entry {
		return a.entry("far", "/v4", map[string]string{"cofre.jump": "jump"})
	})
	wantText(t, a.run(0, `cofre http far /zones`), `first connection to "jump"`)
}

func TestPromise5AScriptIsWarnedOfItsEarlierWrites(t *testing.T) {
	a := newAPIUser(t, func(a *apiUser) kdbxtest.Entry {
		return a.entry("some", "/v4", map[string]string{"cofre.allow": "POST /first"})
	})
	const warning = "already sent"
	wantText(t, a.run(0, `cofre run some -- sh -c 'curl -s -d x $API/first; curl -s -d x $API/second'`), warning)
	if said := a.run(0, `cofre run some -- sh -c 'curl -s $API/first; curl -s -d x $API/second; curl -s -d x $API/third'`); strings.Contains(said, warning) {
		t.Errorf("a command that sent no write was told: %s", said)
	}
}
