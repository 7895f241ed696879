package broker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"cofre/broker/audit"
	"cofre/broker/client"
	"cofre/broker/wire"
	"cofre/dev/testrig"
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
}

func (d *daemon) runWith(ctx context.Context, command client.Command) outcome {
	var stdout, stderr bytes.Buffer
	if command.Stdout == nil {
		command.Stdout = &stdout
	}
	command.Stderr, command.Notify = &stderr, func(string) {}
	return outcome{d.Run(ctx, command), stdout.String(), stderr.String()}
}

func (d *daemon) run(name, line string) outcome {
	return d.runWith(d.t.Context(), client.Command{Name: name, Line: line})
}

func (d *daemon) background(ctx context.Context, command client.Command) <-chan outcome {
	done := make(chan outcome, 1)
	go func() { done <- d.runWith(ctx, command) }()
	return done
}

// sleeper starts a command that would leave a marker, and waits until it runs.
func (d *daemon) sleeper(ctx context.Context, name string, server *testrig.Server) <-chan outcome {
	d.t.Helper()
	done := d.background(ctx, client.Command{Name: name, Line: "sleep 41''41; touch " + server.Dir + "/marker"})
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

func (o outcome) want(t *testing.T, status wire.Status, ran wire.Ran, message string) {
	t.Helper()
	if o.Status != status || o.Ran != ran || !strings.Contains(o.Message, message) {
		t.Errorf("got %+v, want status %d, ran %q and a message with %q", o, status, ran, message)
	}
}

func (o outcome) wantOK(t *testing.T) {
	t.Helper()
	o.want(t, 0, wire.RanYes, "")
}

func wantLocked(t *testing.T, err error, message string) {
	t.Helper()
	if got, ok := errors.AsType[*wire.StatusError](err); !ok || got.Status != wire.StatusLocked || !strings.Contains(err.Error(), message) {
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
