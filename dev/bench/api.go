package main

import (
	"bytes"
	"crypto/rand"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	mathrand "math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"time"

	"cofre/dev/testrig"
)

// zones is the API's reply to a small request.
var zones = `{"result":[` + strings.Repeat(`{"id":"023e105f4ecef8ad","name":"example.com","status":"active","paused":false},`, 12) + `{}]}` + "\n"

// An apiBench is an HTTPS server that wants a token, and a daemon that has the token among 100 entries.
type apiBench struct {
	bench
	url, token  string
	certificate string // path
	relay       *testrig.Relay
	// payloads are repeated to make large bodies.
	payloads map[string][]byte
}

// apis measures each way to send an HTTP request through cofre.
func apis(b *bench) []row {
	daemon := b.startWith(100)
	a := &apiBench{bench: *b, token: rand.Text()}
	a.cofre, a.daemon = daemon.Cofre, daemon.daemon
	a.payloads = map[string][]byte{"text": logs(mathrand.New(mathrand.NewPCG(3, 3)), payloadSize)[:payloadSize], "random": make([]byte, payloadSize)}
	_, _ = mathrand.NewChaCha8([32]byte{}).Read(a.payloads["random"]) // which does not fail

	server := httptest.NewUnstartedServer(a)
	server.EnableHTTP2 = true
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // cofre add refuses the certificate before it pins it
	server.StartTLS()
	a.t.Cleanup(server.Close)
	a.url, a.relay = server.URL, testrig.StartRelay(a.t, server.Listener.Addr().String(), a.far.roundTrip)
	a.certificate = a.write("api.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))

	a.cofre.AddAPI("near", a.url, a.token)
	a.cofre.AddAPI("far", "https://"+a.relay.Addr, a.token)
	a.check(a.cofre.Owner("set", "near", "allow", "POST /upload").Run())
	a.cofre.Reopen()

	ways := a.cofreRun()
	return slices.Concat(a.farRequests(), a.nearRequests(ways), a.largeBodies(ways))
}

func (a *apiBench) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch name := r.URL.Path[1:]; {
	case r.Header.Get("Authorization") != "Bearer "+a.token:
		http.Error(w, "no token", http.StatusUnauthorized)
	case name == "upload":
		size, _ := io.Copy(io.Discard, r.Body) // the client checks the size
		_, _ = fmt.Fprint(w, size)
	case a.payloads[name] != nil:
		w.Header().Set("Content-Length", strconv.Itoa(largeBody))
		_, _ = io.Copy(w, a.large(name))
	default:
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, zones)
	}
}

// farRequests times a request on the daemon's warm connection, beside a curl that has to connect.
func (a *apiBench) farRequests() []row {
	process := func(program string, args ...string) trial {
		return func() time.Duration {
			a.far.rest()
			return a.time(a.cofre.Command(program, args...))
		}
	}
	command := process("cofre", "http", "far", "/zones")
	tool := a.toolCall(a.cofre.Command("cofre", "mcp"), "http", map[string]string{"name": "far", "path": "/zones"})
	took := inTurn(21, command, tool,
		process("curl", "-sSf", "--noproxy", "*", "--cacert", a.certificate, "--oauth2-bearer", a.token, "https://"+a.relay.Addr+"/zones"))

	var rows []row
	for i, what := range []string{"`cofre http`", "MCP `http`"} {
		count := func() int { return a.relay.RoundTrips(func() { []trial{command, tool}[i]() }) }
		trips := min(count(), count(), count())
		rows = append(rows,
			race(what+", "+a.far.name, "curl", took[i], took[2], milliseconds).atLeast(2),
			row{what: "its round trips", ours: strconv.Itoa(trips), target: "1", met: trips == 1})
	}
	return rows
}

// nearRequests times a request on a kept connection through each proxy. Each sets the token.
func (a *apiBench) nearRequests(ways []way) []row {
	peers := a.proxyPeers()
	var trials []trial
	for _, w := range slices.Concat(ways, peers) {
		trials = append(trials, func() time.Duration {
			return inTurn(25, func() time.Duration { return a.fetch(w, "/zones", len(zones)) })[0]
		})
	}
	took := inTurn(81, trials...)

	fine := func(d time.Duration) string { return fmt.Sprintf("%.2f ms", d.Seconds()*1000) }
	var rows []row
	for i, ours := range ways {
		for j, peer := range peers {
			r := race("a request through "+ours.name+", loopback", peer.name, took[i], took[len(ways)+j], fine)
			if peer.target > 0 {
				r = r.atLeast(peer.target)
			}
			rows = append(rows, r)
		}
	}
	return rows
}

// fetch times a GET, whose reply must have the given size.
func (a *apiBench) fetch(w way, path string, size int) time.Duration {
	start := time.Now()
	reply, err := w.client().Get(w.base + path)
	a.check(err)
	defer reply.Body.Close()
	got, err := io.Copy(io.Discard, reply.Body)
	if err != nil || got != int64(size) {
		a.t.Fatalf("%s through %s: %s, with %d bytes of %d: %v", path, w.name, reply.Status, got, size, err)
	}
	return time.Since(start)
}

const payloadSize, largeBody = 20 * megabyte, 1000 * megabyte

func (a *apiBench) large(payload string) io.Reader {
	var parts []io.Reader
	for range largeBody / payloadSize {
		parts = append(parts, bytes.NewReader(a.payloads[payload]))
	}
	return io.MultiReader(parts...)
}

// largeBodies reads the daemon's peak RSS while 1 GB passes each way in.
func (a *apiBench) largeBodies(ways []way) (rows []row) {
	const limit = 60 // MB
	measure := func(what string, transfer trial) {
		a.resetPeak()
		took := transfer()
		peak := a.megabytes(a.daemon, "VmHWM")
		rows = append(rows, row{
			what:   "daemon's peak RSS, 1 GB " + what,
			ours:   fmt.Sprintf("%.1f MB, at %.0f MB/s", peak, largeBody/megabyte/took.Seconds()),
			target: fmt.Sprintf("under %d MB", limit), met: peak < limit,
		})
	}
	for _, payload := range []string{"text", "random"} {
		measure("down, "+payload+", `cofre http`", func() time.Duration { return a.printed(payload) })
		for _, w := range ways {
			measure("down, "+payload+", "+w.name, func() time.Duration { return a.fetch(w, "/"+payload, largeBody) })
		}
	}
	measure("up, `cofre http`", a.postedByCommand)
	for _, w := range ways {
		measure("up, "+w.name, func() time.Duration { return a.posted(w) })
	}
	return rows
}

func (a *apiBench) printed(payload string) time.Duration {
	cmd, out := a.cofre.Command("cofre", "http", "near", "/"+payload), &counter{progress: func(int) {}}
	cmd.Stdout = out
	took := a.time(cmd)
	if out.total != largeBody {
		a.t.Fatalf("%v: got %d bytes, want %d", cmd, out.total, largeBody)
	}
	return took
}

func (a *apiBench) postedByCommand() time.Duration {
	var answer bytes.Buffer
	cmd := a.cofre.Command("cofre", "http", "-d", "@-", "near", "/upload")
	cmd.Stdin, cmd.Stdout = a.large("text"), &answer
	took := a.time(cmd)
	a.wantUploaded(&answer)
	return took
}

func (a *apiBench) posted(w way) time.Duration {
	start := time.Now()
	reply, err := w.client().Post(w.base+"/upload", "text/plain", a.large("text"))
	a.check(err)
	defer reply.Body.Close()
	a.wantUploaded(reply.Body)
	return time.Since(start)
}

func (a *apiBench) wantUploaded(answer io.Reader) {
	size, err := io.ReadAll(answer)
	if err != nil || string(size) != strconv.Itoa(largeBody) {
		a.t.Fatalf("the API answered %q to an upload of %d bytes: %v", size, largeBody, err)
	}
}
