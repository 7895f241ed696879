package doctor

import (
	"cmp"
	"context"
	"net"
	"os"
	"strings"
	"time"

	"cofre/broker/dial"
	"cofre/broker/wire"
	"cofre/internal/cli"
	"cofre/owner/direct"
	"cofre/vault"
)

// A Route is what a login depends on, besides its entry.
type Route struct {
	direct.Client
	SSHConfig string
	// Daemon is nil if none answers.
	Daemon *wire.State
}

// Login tries an entry's login from this process, step by step, as far as it goes.
func (r *Report) Login(ctx context.Context, source vault.Vault, name string, route Route) {
	catalog, err := source.Catalog(ctx)
	if err != nil {
		r.Fail("vault: %v", err)
		r.Fix("run `cofre unlock`, or `cofre doctor` with no name")
		return
	}
	entry, err := catalog.Lookup(name)
	if err != nil {
		r.Fail("entry: %v", err)
		return
	}
	if found := resolveAliases(ctx, []*vault.Entry{entry}, route.SSHConfig)[entry]; found != nil {
		found.report(r, entry)
		return
	}
	if err := entry.Problem(); err != nil {
		r.Fail("entry %q: %v", entry.Name, err)
		r.Fix(editAdvice)
		return
	}
	r.OK("entry: %q is %s", entry.Name, entry.Address)

	addresses, err := net.DefaultResolver.LookupHost(ctx, entry.Address.Host)
	if err != nil {
		r.Fail("name: %v", err)
		r.Fix("correct the host in the entry's URL")
		return
	}
	r.OK("name: %s", strings.Join(addresses, ", "))

	start := time.Now()
	hostKey, err := route.HostKey(ctx, entry)
	if err != nil {
		r.failedStep("server", entry, err, "see that it is up, that the port is right, and that no firewall is in the way")
		return
	}
	r.OK("server: it speaks SSH, in %v, and shows the host key %s", time.Since(start).Round(time.Millisecond), hostKey)

	dialog := time.AfterFunc(2*time.Second, func() {
		cli.Say("if the password manager asks, it is for this check: process %d", os.Getpid())
	})
	stored, err := entry.Credential(ctx)
	if dialog.Stop(); err != nil {
		r.failedStep("password", entry, err, editAdvice)
		return
	}
	login, err := route.Login(ctx, entry)
	switch {
	case err != nil:
		r.failedStep("login", entry, err, "correct the entry's user name, password or key")
		return
	case login.NewHost:
		r.Note("host key: not known yet; the first command records it, and `cofre trust` pins it")
	default:
		r.OK("host key: as expected")
	}
	if login.Key != "" {
		r.OK("login: by the key %s", login.Key)
	} else {
		r.OK("login: by password")
	}
	if login.Key != "" && stored.Key.Empty() && route.Daemon != nil && !route.Daemon.AgentFound {
		r.Fail("daemon: it finds no ssh-agent, so the same login would fail there")
		r.Fix("%s", dial.AgentAdvice)
	}
}

func (r *Report) failedStep(step string, entry *vault.Entry, err error, otherwise string) {
	r.Fail("%s: %v", step, err)
	r.Fix("%s", cmp.Or(dial.Advice(entry, err), otherwise))
}
