package broker

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"cofre/broker/audit"
	"cofre/broker/client"
	"cofre/broker/wire"
	"cofre/dev/testrig"
	"cofre/internal/fault"
	"cofre/internal/instance"
	"cofre/internal/paths"
	"cofre/internal/secret"
	"cofre/vault/kdbx/kdbxtest"
)

const master = "master-canary-5f1c"

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A daemon is a broker in this process, on a real socket.
type daemon struct {
	client.Client
	t      *testing.T
	stop   func()
	broker *Broker
}

func start(t *testing.T, entries ...kdbxtest.Entry) *daemon {
	dir := testrig.NewHome(t).Dir
	p := paths.Paths{
		Home: dir, Config: filepath.Join(dir, "config.toml"), DefaultVault: filepath.Join(dir, "vault.kdbx"),
		State: filepath.Join(dir, "state"), Socket: filepath.Join(dir, "run", "sock"), SocketGiven: true,
	}
	listener, err := instance.Listen(p.Socket)
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	broker := New(ctx, Options{Paths: p, Stderr: t.Output()})
	serving.Go(func() { broker.Serve(ctx, listener) })
	d := &daemon{Client: client.Client{Paths: p}, t: t, broker: broker, stop: func() { cancel(); serving.Wait() }}
	t.Cleanup(d.stop)
	d.save(entries...)
	d.unlock()
	return d
}

func login(title, addr string, account testrig.Account) kdbxtest.Entry {
	return kdbxtest.Entry{Title: title, URL: addr, UserName: account.Name, Password: account.Password}
}

func (d *daemon) save(entries ...kdbxtest.Entry) {
	d.t.Helper()
	must(d.t, kdbxtest.Write(d.Paths.DefaultVault, kdbxtest.Vault{Password: master, Entries: entries, RecycleBin: "cofre/bin"}))
}

func (d *daemon) unlock() {
	d.t.Helper()
	_, err := d.Unlock(d.t.Context(), secret.New(master), "")
	must(d.t, err)
}

func (d *daemon) lock() {
	d.t.Helper()
	_, err := d.Lock(d.t.Context())
	must(d.t, err)
}

type outcome struct {
	wire.Result
	stdout, stderr string
	notices        []string
}

// A command is a line to run, and the caller's side of it.
type command struct {
	Name, Line string
	Sudo       bool
	Stdin      io.Reader
	Stdout     io.Writer
	Timeout    time.Duration
}

func (d *daemon) runWith(ctx context.Context, c command) (o outcome) {
	var stdout, stderr bytes.Buffer
	o.Result = d.Do(ctx, wire.Run{Entry: c.Name, Command: wire.Text(c.Line), Sudo: c.Sudo}, client.Options{
		Stdin: c.Stdin, Stdout: cmp.Or[io.Writer](c.Stdout, &stdout), Stderr: &stderr, Timeout: c.Timeout,
		Notify: func(line string) { o.notices = append(o.notices, line) },
	})
	o.stdout, o.stderr = stdout.String(), stderr.String()
	return o
}

func (o outcome) message() string { return fault.Message(o.Err()) }

func (d *daemon) run(name, line string) outcome {
	return d.runWith(d.t.Context(), command{Name: name, Line: line})
}

func (d *daemon) background(ctx context.Context, c command) <-chan outcome {
	done := make(chan outcome, 1)
	go func() { done <- d.runWith(ctx, c) }()
	return done
}

// sleeper starts a command that would leave a marker, and waits until it runs.
func (d *daemon) sleeper(ctx context.Context, name string, server *testrig.Server) <-chan outcome {
	d.t.Helper()
	done := d.background(ctx, command{Name: name, Line: "sleep 41''41; touch " + server.Dir + "/marker"})
	testrig.Eventually(d.t, "the command starts", func() bool { return server.Running("4141") })
	return done
}

func sleeperEnds(t *testing.T, server *testrig.Server) {
	t.Helper()
	testrig.Eventually(t, "the command ends", func() bool { return !server.Running("4141") && !server.Running("41''41") })
	if exists(server.Dir + "/marker") {
		t.Error("the command went on")
	}
}

func (o outcome) want(t *testing.T, status int, ran fault.Ran, message string) {
	t.Helper()
	if o.Status() != status || o.Ran() != ran || !strings.Contains(o.message(), message) {
		t.Errorf("got %+v (%s), want status %d, ran %q and a message with %q", o, o.message(), status, ran, message)
	}
}

func (o outcome) wantOK(t *testing.T) {
	t.Helper()
	o.want(t, 0, fault.RanYes, "")
}

func wantLocked(t *testing.T, err error, message string) {
	t.Helper()
	if fault.Status(err) != 254 || !strings.Contains(fault.Message(err), message) {
		t.Errorf("got %v, want status 254 and a message with %q", err, message)
	}
}

func (d *daemon) records(event audit.Event) (records []audit.Record) {
	d.t.Helper()
	log, err := os.ReadFile(d.Paths.Audit())
	must(d.t, err)
	for line := range bytes.Lines(log) {
		var record audit.Record
		must(d.t, json.Unmarshal(line, &record))
		if record.Event == event {
			records = append(records, record)
		}
	}
	return records
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
