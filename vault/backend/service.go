package backend

import (
	"context"
	"errors"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"cofre/internal/config"
	"cofre/internal/fault"
	"cofre/internal/guess"
	"cofre/internal/paths"
	"cofre/internal/secret"
	"cofre/vault"
	"cofre/vault/secretservice"
)

// providerLockTimeout is how long a lock waits for KeePassXC to lock too. Access is cut before that.
const providerLockTimeout = 2 * time.Second

func serviceOptions(c config.Choice, p paths.Paths) secretservice.Options {
	return secretservice.Options{AnyProvider: c.Provider == "", HoldFile: p.Hold(), SettingNamesFile: p.SettingNames()}
}

// A serviceVault is the Secret Service as the daemon holds it.
type serviceVault struct {
	*secretservice.Vault
	onLock func(context.Context, error)
}

func (serviceVault) Use() (done func()) { return func() {} }

func (serviceVault) Status(catalog *vault.Catalog) vault.Status {
	return vault.Status{NoPIN: !catalog.Taken(vault.DefaultsTitle)}
}

func (serviceVault) Unlock(context.Context, secret.Value, string) error {
	return errors.New("this vault is unlocked in the password manager, not with a password on the socket")
}

func (v serviceVault) Lock(ctx context.Context) error {
	v.onLock(ctx, secretservice.ErrHeld)
	ctx, cancel := context.WithTimeout(ctx, providerLockTimeout)
	defer cancel()
	return v.Vault.Lock(ctx)
}

func (v serviceVault) OwnerCheck(ctx, access context.Context) (vault.OwnerCheck, error) {
	catalog, err := v.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	return catalog.PINCheck(ctx, access)
}

// A serviceStore is the Secret Service as the owner's commands use it.
type serviceStore struct {
	Options
	service *secretservice.Vault
}

func (serviceStore) NeedsPassword() bool              { return false }
func (s serviceStore) Open() (vault.Reader, error)    { return s.service, nil }
func (s serviceStore) Lock(ctx context.Context) error { return s.service.Lock(ctx) }

func (s serviceStore) FindAsOwner(ctx context.Context, name string) (*vault.Entry, error) {
	catalog, err := s.service.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	entry, err := catalog.Find(name)
	if err != nil {
		return nil, err
	}
	check, err := catalog.PINCheck(ctx, entry.Access)
	if err != nil {
		return nil, err
	}
	return entry, s.Prompt.Retry("approval PIN", vault.ErrWrongPIN, func(typed secret.Value) error {
		return guess.TryShared(ctx, s.Paths, func() error { return check(typed) })
	})
}

// Unlock raises the dialog from this process, so that the socket has no way to raise it.
func (s serviceStore) Unlock(ctx context.Context, start func() error, _ func(secret.Value) error) error {
	if s.Group != "" {
		return fault.Usage.New("over the Secret Service, the group is the one that KeePassXC exposes, so leave out --group")
	}
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT) // so that Ctrl-C dismisses the dialog
	defer stop()
	if err := start(); err != nil {
		return err
	}
	_, err := s.service.Catalog(ctx)
	if errors.Is(err, secretservice.ErrHeld) { // only a real lock ends that
		if err := s.service.Lock(ctx); err != nil {
			return err
		}
	}
	if err != nil {
		if !errors.Is(err, vault.ErrLocked) || errors.Is(err, vault.ErrUnavailable) {
			return err
		}
		s.Prompt.Say("waiting for the master password, in the password manager's dialog")
	}
	if err := s.service.Unlock(ctx); err != nil {
		return err
	}
	if _, err := s.service.Catalog(ctx); err != nil {
		return fault.Locked.Errorf("not unlocked: %w", err)
	}
	return nil
}

func (s serviceStore) Diagnose(ctx context.Context, report Report) bool {
	holder, err := secretservice.FindHolder(ctx, s.Bus)
	if err != nil {
		reportNoProvider(report, err)
		return false
	}
	if _, err := s.service.Catalog(ctx); !holder.IsKeePassXC() && errors.Is(err, vault.ErrUnavailable) {
		reportWrongProvider(report, holder)
		return false
	}
	report.OK("vault: the Secret Service, held by %v", holder)
	return true
}

func reportNoProvider(report Report, cause error) {
	report.Fail("vault: none can be reached, since %v", cause)
	report.Fix("start KeePassXC, and turn on Settings, Secret Service Integration")
}

// reportWrongProvider reports a program that holds the Secret Service in KeePassXC's place.
func reportWrongProvider(report Report, holder secretservice.Holder) {
	report.Fail("vault: the Secret Service is held by %v, so KeePassXC cannot provide it", holder)
	if strings.HasPrefix(holder.Program, "gnome-keyring") {
		report.Fix("systemctl --user mask --now gnome-keyring-daemon.socket gnome-keyring-daemon.service")
		report.More("printf '[Desktop Entry]\\nHidden=true\\n' > ~/.config/autostart/gnome-keyring-secrets.desktop")
		report.More("then log in again, and start KeePassXC before anything that wants a keyring")
	} else {
		report.Fix("turn off that program's Secret Service, then restart KeePassXC")
	}
	report.More("Warning: browsers keep their keys there, and lose their saved passwords and cookies without it; export those first.")
	report.More("To keep that program, give cofre your vault's file: cofre use FILE")
}
