//go:build soak

package broker

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"cofre/dev/testrig"
	"cofre/httpexec"
	"cofre/vault/kdbx/kdbxtest"
)

// A toolSoak has the real programs as clients. The daemon stays in this process, where its goroutines can be counted.
type toolSoak struct {
	*daemon
	*testrig.Soak
	programs *testrig.Cofre
	server   *testrig.Server
	api      *httptest.Server
	// received counts how often the API got each numbered request.
	received []atomic.Int32
}

func newToolSoak(t *testing.T) *toolSoak {
	const token = "canary-api-token-4Rw8"
	testrig.Need(t, "curl", "rsync")
	s := &toolSoak{programs: testrig.Install(t.Context(), t), server: testrig.StartSSHD(t)}
	s.Soak = testrig.NewSoak(t, s.server)
	s.received = make([]atomic.Int32, s.Count)
	s.api = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a cut body is no number
		n, err := strconv.Atoi(r.URL.Path[1:])
		if err != nil || r.Header.Get("Authorization") != "Bearer "+token {
			http.Error(w, "bad request", http.StatusBadRequest)
			return
		}
		s.received[n].Add(1)
		_, _ = fmt.Fprintf(w, "%s\n", body)
	}))
	s.api.EnableHTTP2 = true
	s.api.StartTLS()
	t.Cleanup(s.api.Close)
	s.daemon = start(t, login("web", s.server.Addr, s.server.User), kdbxtest.Entry{
		Title: "api", URL: s.api.URL, Password: token,
		Attributes: map[string]string{"cofre.http": "bearer", "cofre.policy": "open", "cofre.hostkey": httpexec.Fingerprint(s.api.Certificate())},
	})
	return s
}

func (s *toolSoak) shell(line string, args ...string) *exec.Cmd {
	cmd := s.programs.Command("sh", append([]string{"-ec", line, "sh"}, args...)...)
	cmd.Env = append(cmd.Env, "COFRE_SOCKET="+s.Paths.Socket, "API="+s.api.URL, "RSYNC_RSH=cofre-ssh")
	return cmd
}

// toolLines each take a number to a server, and print the number that comes back.
var toolLines = []string{
	`cofre http -d $1 api /$1`,
	`cofre run api -- curl -sSf -d $1 $API/$1`,
	`cofre run api -- curl -sSf --http1.1 -d $1 $API/$1`,
	`cofre run api -- sh -c 'curl -sSf -d $0 $COFRE_URL_API/$0' $1`,
	`echo $1 >$1; rsync $1 web:; cofre-ssh -n web cat $1`,
}

func TestSoakTools(t *testing.T) {
	for name, faulty := range map[string]bool{"steady": false, "faults": true} {
		t.Run(name, func(t *testing.T) {
			s := newToolSoak(t)
			s.Count /= 4
			for _, line := range toolLines { // what a first use loads is no leak
				must(t, s.shell(line, strconv.Itoa(s.Count)).Run())
			}
			before, finished := s.baseline(), make([]bool, s.Count)
			successes := make(chan struct{}, s.Count)
			done := s.Start(func(n int) {
				var stderr strings.Builder
				cmd := s.shell(toolLines[n%len(toolLines)], strconv.Itoa(n))
				cmd.Stderr = &stderr
				out, err := cmd.Output()
				if finished[n] = err == nil; err == nil && string(out) != fmt.Sprintln(n) || err != nil && !faulty {
					t.Errorf("job %d gave %q: %v\n%s", n, out, err, &stderr)
				}
				if err != nil {
					time.Sleep(time.Second) // or refusals would use up the count
					return
				}
				successes <- struct{}{}
			})
			if faulty {
				s.dealFaults(successes, done)
			}
			<-done
			s.judge(finished)
			s.rest()
			before.wantBack(t)
		})
	}
}

// dealFaults goes by the jobs that succeed and not by the clock, so that a slow machine finishes some too.
func (s *toolSoak) dealFaults(successes, done <-chan struct{}) {
	faults := []func(){s.api.CloseClientConnections, s.rest, s.server.Restart}
	between := min(s.Count/6+1, 2*testrig.SoakClients)
	for seen := 1; ; seen++ {
		select {
		case <-done:
			s.t.Logf("%d faults", (seen-1)/between)
			return
		case <-successes:
		}
		if seen%between == 0 {
			faults[(seen/between-1)%len(faults)]()
		}
	}
}

// judge holds each job against what its server got, and each request against the log.
func (s *toolSoak) judge(finished []bool) {
	recorded, count := s.Recorded(s.Paths.Audit()), 0
	for n, ok := range finished {
		if ok {
			count++
		}
		if strings.Contains(toolLines[n%len(toolLines)], "rsync") {
			if copied, _ := os.ReadFile(filepath.Join(s.server.User.Home, strconv.Itoa(n))); ok && string(copied) != fmt.Sprintln(n) {
				s.t.Errorf("rsync %d succeeded, and left %q", n, copied)
			}
		} else if got, logged := s.received[n].Load(), recorded[fmt.Sprint("POST /", n)]; got > 1 || ok && got == 0 || got == 1 && !logged {
			s.t.Errorf("request %d arrived %d times, succeeded: %v, recorded: %v", n, got, ok, logged)
		}
	}
	if s.t.Logf("%d of %d jobs finished", count, len(finished)); count < len(finished)/4 {
		s.t.Error("so few prove little")
	}
}

// A command such as a development server may run for days, so its requests must leave nothing behind before it ends.
func TestSoakLongRun(t *testing.T) {
	s := newToolSoak(t)
	cmd := s.shell(`exec cofre run api -- sh -ec 'while read -r last; do
		for base in $API $COFRE_URL_API; do
			curl -sSf -Z -d x "$base/[0-$last]" >/dev/null 2>&1
			curl -sSf --http1.1 -H "Connection: close" "$base/[0-$((last/10))]" >/dev/null
		done; echo done; done'`)
	cmd.Stderr = t.Output()
	stdin, err := cmd.StdinPipe()
	must(t, err)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	send := func(requests int) {
		_, err := fmt.Fprintln(stdin, requests-1)
		must(t, err)
		_, err = bufio.NewReader(stdout).ReadString('\n')
		must(t, err)
	}
	send(min(s.Count, 200)) // which fills the pools
	before := measure(t)
	send(s.Count)
	before.wantBack(t)
	must(t, stdin.Close())
	must(t, cmd.Wait())
}
