package e2e

import (
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/klauspost/compress/zstd"

	"cofre/httpexec"
	"cofre/vault/kdbx/kdbxtest"
)

const apiToken = "canary-api-7Hq2mZ"

// An apiUser has an API at /v4 of a loopback server, under several entries.
type apiUser struct {
	*operator
	api *httptest.Server
	mux *http.ServeMux

	mu       sync.Mutex
	received []string // "METHOD PATH", of each request that had the token
}

// newAPIUser calls more, if given, for further entries.
func newAPIUser(t *testing.T, more ...func(*apiUser) kdbxtest.Entry) *apiUser {
	t.Parallel()
	a := &apiUser{operator: &operator{user: newUser(t)}, mux: http.NewServeMux()}
	a.api = httptest.NewUnstartedServer(a)
	a.api.EnableHTTP2 = true
	a.api.StartTLS()
	t.Cleanup(func() { a.api.CloseClientConnections(); a.api.Close() })
	a.route()

	entries := []kdbxtest.Entry{
		a.entry("dns", "/v4", map[string]string{"cofre.env": "DNS_TOKEN"}),
		a.entry("open", "/v4", map[string]string{"cofre.policy": "open"}),
		a.entry("reader", "/v4", map[string]string{"cofre.policy": "read-only", "cofre.deny": "GET /admin/*"}),
		a.entry("changed", "/v4", map[string]string{"cofre.hostkey": "SHA256:" + strings.Repeat("A", 43)}),
		{Title: "web", URL: a.api.URL, Password: "canary-web-login"},
	}
	for _, entry := range more {
		entries = append(entries, entry(a))
	}
	a.writeVault(entries...)
	a.unlock()
	a.env = append(a.env, "API="+a.api.URL+"/v4", "GIT_CONFIG_NOSYSTEM=1")
	return a
}

func (a *apiUser) entry(title, base string, settings map[string]string) kdbxtest.Entry {
	attributes := map[string]string{"cofre.http": "bearer", "cofre.hostkey": httpexec.Fingerprint(a.api.Certificate())}
	maps.Copy(attributes, settings)
	return kdbxtest.Entry{Title: title, URL: a.api.URL + base, UserName: "ana", Password: apiToken, Attributes: attributes}
}

func (a *apiUser) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if strings.HasPrefix(r.URL.Path, "/mirror") {
		_, _ = fmt.Fprintln(w, r.URL.RawQuery, r.Header.Get("X-Seen"), strings.TrimPrefix(r.Header.Get("Authorization"), "Basic"))
		return
	}
	if _, password, _ := r.BasicAuth(); password != apiToken && r.Header.Get("Authorization") != "Bearer "+apiToken {
		http.Error(w, "no token", http.StatusUnauthorized)
		return
	}
	a.mu.Lock()
	a.received = append(a.received, r.Method+" "+r.RequestURI)
	a.mu.Unlock()
	if handler, pattern := a.mux.Handler(r); pattern != "" && strings.HasPrefix(r.URL.Path, pattern) {
		handler.ServeHTTP(w, r)
		return
	}
	body, _ := io.ReadAll(r.Body)
	_, _ = fmt.Fprintf(w, "%s %s %s\n", r.Method, r.RequestURI, body)
}

// wantReceived checks the requests since the last call.
func (a *apiUser) wantReceived(want ...string) {
	a.t.Helper()
	a.mu.Lock()
	defer a.mu.Unlock()
	if !slices.Equal(a.received, want) {
		a.t.Errorf("the API got %q, want %q", a.received, want)
	}
	a.received = nil
}

func (a *apiUser) route() {
	a.mux.HandleFunc("/v4/echo", func(w http.ResponseWriter, r *http.Request) {
		var body io.WriteCloser = gzip.NewWriter(w) // for an encoding that cofre does not know, too
		switch as := r.FormValue("as"); as {
		case "header":
			w.Header().Set("X-Seen", r.Header.Get("Authorization"))
			return
		case "text", "binary":
			_, _ = io.WriteString(w, map[string]string{"binary": "\x00\x01\x02\x00"}[as]+r.Header.Get("Authorization"))
			return
		case "zstd":
			body, _ = zstd.NewWriter(w)
		case "deflate":
			body = zlib.NewWriter(w)
		}
		w.Header().Set("Content-Encoding", r.FormValue("as"))
		_, _ = io.WriteString(body, "seen: "+r.Header.Get(r.FormValue("of"))+"\n")
		_ = body.Close()
	})
	a.mux.HandleFunc("/v4/key", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"password": "n3w-Key-of-the-API-91"}`)
	})
	a.mux.HandleFunc("/v4/moved", func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/v4/zones", http.StatusFound) })
	a.mux.HandleFunc("/v4/missing", func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "no such zone", http.StatusNotFound) })
	a.mux.HandleFunc("/v4/lost", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	a.mux.HandleFunc("/v4/bomb", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "zstd")
		body, _ := zstd.NewWriter(w)
		for zeros, err := make([]byte, 1<<20), error(nil); err == nil; {
			_, err = body.Write(zeros)
		}
	})
	a.mux.HandleFunc("/v4/events", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		if r.FormValue("as") == "gzip" {
			w.Header().Set("Content-Encoding", "gzip")
			body := gzip.NewWriter(w)
			_, _ = io.WriteString(body, "data: first\n\n")
			_ = body.Flush()
		} else {
			_, _ = io.WriteString(w, "data: first\n\n")
		}
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	a.mux.HandleFunc("/v4/endless", func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = io.WriteString(w, strings.Repeat("a line of a download\n", 1000))
		}
	})
}

// tapSocket has every later client talk through a tap.
func (u *user) tapSocket() *tap {
	socket := filepath.Join(u.paths.Home, "tap")
	listener, err := net.Listen("unix", socket)
	must(u.t, err)
	u.t.Cleanup(func() { _ = listener.Close() })
	traffic := new(tap)
	go traffic.relay(listener, u.paths.Socket)
	u.env = append(u.env, "COFRE_SOCKET="+socket)
	return traffic
}

// wantNowhere looks for a secret in some texts, and in every file below a folder but those excepted.
func wantNowhere(t testing.TB, secret string, texts map[string]string, folder string, except ...string) {
	t.Helper()
	must(t, filepath.WalkDir(folder, func(path string, file fs.DirEntry, err error) error {
		if err == nil && file.Type().IsRegular() && !slices.Contains(except, path) {
			var text []byte
			text, err = os.ReadFile(path)
			texts[path] = string(text)
		}
		return err
	}))
	for where, text := range texts {
		if strings.Contains(text, secret) {
			t.Errorf("the secret is in %s", where)
		}
	}
}

func TestHTTPReadsAndReportsAsCurlDoes(t *testing.T) {
	a := newAPIUser(t)
	wantText(t, a.run(0, `cofre http dns '/zones/a%2Fb?q=1;2'`), "GET /v4/zones/a%2Fb?q=1;2")
	wantText(t, a.run(0, `cofre http -i DNS zones`), "HTTP/2 200 OK\r\n")
	wantText(t, a.run(22, `cofre http dns /missing`), "no such zone")
	wantText(t, a.run(0, `cofre http dns /moved`), "follows no redirect")
	a.wantReceived("GET /v4/zones/a%2Fb?q=1;2", "GET /v4/zones", "GET /v4/missing", "GET /v4/moved")

	wantText(t, a.run(0, `echo one | cofre http -X PUT -d @- open /r`), "PUT /v4/r one")
	a.run(0, `cofre http -o got dns /zones; grep -q zones got`)
	wantText(t, a.run(0, `cofre log`), "PUT /r")

	wantText(t, a.run(22, `cofre http -o got dns /missing`), "no such zone")
	a.run(0, `grep -q /v4/zones got`)
	wantText(t, a.run(0, `cofre http -o - dns /zones; test ! -e ./-`), "GET /v4/zones")
	wantText(t, a.run(0, `echo two >body; cofre http --data-binary @body open /r`), "POST /v4/r two")
	wantText(t, a.run(2, `cofre http -d a=1 -d @body open /r`), "goes with no other -d")
	wantText(t, a.run(253, `cofre http nowhere /zones`), "cofre-lista --all")
	wantText(t, a.run(253, `cofre-ssh --env PW=dns dns true`), "use it with `cofre http`")
}

func TestPromise1HTTPRepliesAreMaskedInAnyEncoding(t *testing.T) {
	a := newAPIUser(t)
	traffic := a.tapSocket()
	var said string
	for as := range strings.FieldsSeq("text header gzip zstd deflate") {
		masked := a.run(0, `cofre http -i dns '/echo?of=Authorization&as=`+as+`'`)
		wantText(t, masked, "Bearer COFRE_")
		said += masked
	}
	said += a.fails(`cofre http dns '/echo?as=binary'`, "vault's values") + a.fails(`cofre http dns '/echo?of=Authorization&as=br'`, `"br"`)
	said += a.run(251, `cofre http -o got dns '/echo?as=text'`)
	wantNowhere(t, apiToken, map[string]string{"output": said, "socket": traffic.String()}, a.paths.Home)
}

func TestPromise3AnHTTPRequestStaysBelowItsEntry(t *testing.T) {
	a := newAPIUser(t)
	for _, arguments := range []string{
		`dns /../v5`, `dns /%2e%2e/v5`, `dns /%252e%252e/v5`, `dns $API/zones`, `dns //127.0.0.1/v4`, `-H 'Host: other' dns /zones`,
		`-X TRACE open /zones`, `-H 'X-HTTP-Method-Override: DELETE' dns /zones`, `-H 'Upgrade: websocket' dns /zones`,
		`reader /%61dmin/keys`, `-d x reader /zones`,
	} {
		a.run(252, "cofre http "+arguments)
	}
	wantText(t, a.run(2, `cofre http -H $'A: b\nC: d' dns /zones`), "line break")
	wantText(t, a.run(255, `cofre http changed /zones`), "cofre trust")
	a.run(253, `cofre http web /`)
	a.run(253, `cofre-ssh dns true`)
	a.wantReceived()
}

func TestPromise4AnApprovalIsForOneBody(t *testing.T) {
	a := newAPIUser(t)
	said := a.run(251, `cofre http -d '{"ttl": 60}' dns /records`)
	wantText(t, a.run(0, `cofre approve`), `{"ttl": 60}`)
	a.approve(said)
	a.run(251, `cofre http -d '{"ttl": 61}' dns /records`)
	a.run(0, `cofre http -d '{"ttl": 60}' dns /records`)
	a.run(251, `cofre http -d '{"ttl": 60}' dns /records`)
	a.wantReceived("POST /v4/records")
}

func TestPromise4AnApprovalIsForTheHeadersThatWereShown(t *testing.T) {
	a := newAPIUser(t)
	for _, move := range []string{`cofre http dns /file -X MOVE `, `cofre run dns -- curl -sf $API/file -X MOVE `} {
		said := a.fails(move+`-H 'Destination: /old' -H 'Idempotency-Key: 1'`, "approval")
		wantText(t, a.run(0, `cofre approve`), "Destination: /old")
		a.approve(said)
		a.fails(move+`-H 'Destination: /index.html'`, "approval")
		a.run(0, move+`-H 'Destination: /old' -H 'Idempotency-Key: 2'`)
		a.wantReceived("MOVE /v4/file")
	}
}

func TestTheRequestTellsTheMaskerWhatToExpect(t *testing.T) {
	a := newAPIUser(t)
	const value = "tulipa-azul"
	a.mux.HandleFunc("/v4/secrets/db", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, value+"\n") })
	a.mux.HandleFunc("/v4/tokens/verify", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"status":"active"}`) })
	wantText(t, a.run(0, `cofre http dns /secrets/db`), "COFRE_MASKED_")
	wantText(t, a.run(0, `cofre http -i dns /tokens/verify`), `{"status":"active"}`)
	wantText(t, a.run(0, `cofre http -i dns /secrets/db`), "HTTP/2 200 OK")
	wantText(t, a.run(0, `echo rosa-amarela >db_password; cofre run dns -- cat db_password`), "COFRE_MASKED_")
}

func TestPromise1ATokenIsMaskedInTheFormThatWasSent(t *testing.T) {
	const odd = "canary+odd/9Kw3=="
	with := func(title, place, password string) func(*apiUser) kdbxtest.Entry {
		return func(a *apiUser) kdbxtest.Entry {
			entry := a.entry(title, "/mirror", map[string]string{"cofre.http": place})
			entry.Password = password
			return entry
		}
	}
	a := newAPIUser(t, with("basic", "basic", odd), with("weak", "Basic", "canary"), with("query", "query k", " "+odd+"2\n"), with("header", "header X-Seen", odd+"3\n"))
	for _, name := range []string{"basic", "weak", "query", "header"} {
		if said := a.run(0, `cofre http `+name+` /`); !strings.Contains(said, "COFRE_MASKED_") || strings.Contains(said, "9Kw3") || strings.Contains(said, "NhbmFye") {
			t.Errorf("%s: %s", name, said)
		}
		a.fails(`cofre run `+name+` -- curl -sf ${API%/v4}/mirror`, "vault's values")
	}
}

func TestPromise5AnHTTPWriteIsSentOnce(t *testing.T) {
	a := newAPIUser(t)
	wantText(t, a.run(255, `cofre http open /warm; cofre http -X POST -H 'Idempotency-Key: 1' open /lost`), "may have been carried out")
	wantText(t, a.run(0, `cofre run open -- curl -s -w '%{http_code}' -X POST $API/lost`), "502")
	a.wantReceived("GET /v4/warm", "POST /v4/lost", "POST /v4/lost")
}

func TestPromise6NoMaskReachesAnAPI(t *testing.T) {
	a := newAPIUser(t)
	const mask = "COFRE_MASKED_0123456789ab"
	a.run(252, `cofre http -d key=`+mask+` open /r`)
	a.run(252, `cofre http -H 'Key: `+mask+`' open /r`)
	a.run(252, `cofre http open /r?key=`+mask)
	wantText(t, a.run(22, `echo `+mask+` | gzip | cofre run open -- curl -sf --data-binary @- $API/r`), "holds a mask")
	a.wantReceived()
}

func TestPromise7APartOfATokenPassesLikeOtherText(t *testing.T) {
	a := newAPIUser(t)
	part := "data: " + apiToken[:len(apiToken)-1]
	a.mux.HandleFunc("/v4/part", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, part+"\n\n")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	direct, directLine := a.startUntilLine(a.command("cofre", "http", "dns", "/part"))
	proxied, proxiedLine := a.startRun(`exec curl -sN $API/part`)
	if directLine != part || proxiedLine != part {
		t.Errorf("got %q and %q", directLine, proxiedLine)
	}
	a.run(0, `cofre lock`)
	wantExit(t, direct, 255)
	wantExit(t, proxied, 255)
}

func TestAReplyThatExpandsWithoutEndIsGivenUp(t *testing.T) {
	newAPIUser(t).fails(`cofre http dns /bomb >/dev/null`, "expands to more than")
}

func TestPromise1ATokenInTheURLStaysInTheDaemon(t *testing.T) {
	a := newAPIUser(t, func(a *apiUser) kdbxtest.Entry { return a.entry("bot", "/bot"+apiToken, nil) })
	traffic := a.tapSocket()
	said := a.run(0, `cofre http bot /me`) + a.run(253, `cofre run bot -- true`) + a.run(0, `cofre log --json`)
	wantText(t, said, "its URL holds")
	wantNowhere(t, apiToken, map[string]string{"output": said, "socket": traffic.String()}, a.paths.Home)
}

func TestPromise3AFormCannotReplaceTheMethod(t *testing.T) {
	a := newAPIUser(t, func(a *apiUser) kdbxtest.Entry {
		return a.entry("poster", "/v4", map[string]string{"cofre.policy": "read-only", "cofre.allow": "POST /r"})
	})
	wantText(t, a.run(252, `cofre http -d a=1 -d _method=DELETE poster /r`), "_method")
	a.fails(`cofre run poster -- curl -sf -F a=1 -F _method=DELETE $API/r`, "_method")
	a.wantReceived()
	wantText(t, a.run(0, `cofre http -d 'payment_method=card&a=_method=' poster /r`), "POST /v4/r payment_method=card&a=_method=\n")
	wantText(t, a.run(0, `cofre run poster -- curl -sf -F 'page=an input with name="_method"' $API/r`), `name="_method"`)
}
