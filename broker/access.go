package broker

import (
	"context"
	"errors"
	"os"
	"runtime/debug"
	"time"

	"cofre/broker/audit"
	"cofre/broker/wire"
	"cofre/internal/secret"
	"cofre/vault"
)

const (
	// providerPatience is how long a lock waits for KeePassXC to lock too. Access is cut before that.
	providerPatience = 2 * time.Second
	// afterLock its commands have been ended, and the memory that held them and the secrets can go back to the system.
	afterLock = 3 * time.Second
)

// source returns the vault in use, if it is not a file that is locked.
func (b *Broker) source(ctx context.Context) (vault.Vault, error) {
	chosen, err := b.chooser.choose(ctx)
	switch {
	case err != nil:
		return nil, err
	case chosen.service != nil:
		return chosen.service, nil
	}
	return b.keeper.current()
}

// Secrets implements gate.Vault.
func (b *Broker) Secrets(ctx context.Context) (*vault.Secrets, error) {
	source, err := b.source(ctx)
	if err != nil {
		return nil, err
	}
	return source.Secrets(ctx)
}

// Catalog implements gate.Vault.
func (b *Broker) Catalog(ctx context.Context) (*vault.Catalog, error) {
	source, err := b.source(ctx)
	if err != nil {
		return nil, err
	}
	catalog, err := source.Catalog(ctx)
	if err == nil {
		b.pools.Prune(catalog)
	} else if errors.Is(err, vault.ErrLocked) {
		b.keeper.drop(ctx, source, err)
	}
	return catalog, err
}

// locked follows each lock, of either kind of vault.
func (b *Broker) locked(cause error, caller audit.Caller) {
	b.audit.Note(audit.Record{Event: audit.Locked, Caller: caller, Reason: cause.Error()})
	b.gate.ForgetSecrets()
	time.AfterFunc(afterLock, debug.FreeOSMemory)
}

func (b *Broker) lock(ctx context.Context, client *clientConn) {
	b.keeper.lock(ctx, client.process)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), providerPatience)
	defer cancel()
	if chosen, _ := b.chooser.choose(ctx); chosen.service != nil {
		b.audit.Note(audit.Record{Event: audit.Locked, Caller: client.process})
		if err := chosen.service.Lock(ctx); err != nil {
			client.notify("access is cut, but the password manager is still unlocked: " + err.Error())
		}
	}
}

func (b *Broker) unlock(ctx context.Context, caller audit.Caller, password secret.Value, group string) error {
	chosen, err := b.chooser.choose(ctx)
	if err != nil {
		return err
	}
	if chosen.service != nil {
		return errors.New("this vault is unlocked in the password manager, not with a password on the socket")
	}
	if err := b.keeper.unlock(ctx, caller, chosen.Choice, password, group); err != nil {
		return err
	}
	b.chooser.settle(chosen)
	b.pools.Reset()
	return nil
}

func (b *Broker) status(ctx context.Context, client *clientConn) error {
	catalog, err := b.Catalog(ctx)
	chosen, _ := b.chooser.choose(ctx)
	state := b.keeper.state()
	state.PID, state.Choice, state.Locked = os.Getpid(), chosen.Digest(), err != nil
	state.Systemd, state.Agent, state.AgentFound = b.Systemd, b.Paths.Agent, b.pools.FindsAgent(ctx)
	if err == nil {
		state.NoPIN = chosen.service != nil && !catalog.Taken(vault.DefaultsTitle)
		for _, entry := range catalog.Servers() {
			if entry.Problem() == nil {
				state.Servers++
			}
		}
	}
	client.send(wire.Encode(wire.Item, state))
	return err
}
