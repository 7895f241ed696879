package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"cofre/broker/guess"
	"cofre/internal/cli"
	"cofre/internal/config"
	"cofre/internal/fault"
	"cofre/internal/paths"
	"cofre/internal/printable"
	"cofre/internal/secret"
	"cofre/owner/direct"
	"cofre/vault"
	"cofre/vault/backend"
	"cofre/vault/kdbx"
	"cofre/vault/secretservice"
)

const masterPassword = "master password"

// An owner is someone at a command that takes the master password.
type owner struct {
	*app
	prompter
	settings   config.Config
	group      string
	allSecrets bool
}

func (a *app) newOwner(command *cobra.Command) *owner {
	o := &owner{app: a}
	o.register(command)
	command.Flags().StringVar(&o.group, "group", "", "the `group` to expose, in a vault file that names none (default: cofre)")
	command.PreRunE = func(command *cobra.Command, _ []string) (err error) {
		if o.settings, err = backend.Resolve(command.Context(), a.paths, a.bus); err != nil {
			return err
		}
		if o.settings.IsService() {
			_ = a.remember(o.settings) // with no record, the same choice is made again
		}
		return nil
	}
	return o
}

func (o *owner) direct() direct.Client { return direct.New(o.paths, o.bus) }

func (o *owner) service() *secretservice.Vault {
	return backend.Service(o.settings.Choice, o.paths, o.bus, nil)
}

// absent is false for a vault that is only out of reach, which must not be taken for none.
func absent(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// remember records the vault in use if nothing has yet, so that it stays the one.
func (a *app) remember(settings config.Config) error {
	now, err := config.Load(a.paths) // `cofre use` may have run while this command waited at a prompt
	if err != nil || now.Chosen || !settings.IsService() && absent(settings.Vault) {
		return err
	}
	return config.Choose(a.paths, settings.Choice)
}

var errNoVault = errors.New("there is no vault yet; make one with `cofre add NAME USER@HOST`, " +
	"name yours with `cofre use FILE`, or start KeePassXC with its Secret Service integration on")

// source tells which file is the vault. With errNoVault, it is the one to make.
func (o *owner) source() (kdbx.Source, error) {
	var err error
	source := kdbx.Source{Path: o.settings.Vault, KeyFile: o.settings.KeyFile, Group: o.group, AllSecrets: o.allSecrets}
	switch backup := source.Path + ".bak"; {
	case !absent(source.Path):
		return source, nil
	case paths.Exists(backup):
		err = fmt.Errorf("the vault %s is not there, but its backup %s is; copy that back, or run `cofre use FILE`", source.Path, backup)
	case source.Path != o.paths.DefaultVault:
		err = fmt.Errorf("the vault %s is not there; if it has moved, run `cofre use FILE`", source.Path)
	default:
		err = errNoVault
	}
	return source, fault.Locked.Wrap(err)
}

func (o *owner) withMasterPassword(source kdbx.Source, try func(secret.Value) error) error {
	what := masterPassword
	if source.KeyFile != "" {
		what += " (none if the key file is enough)"
	}
	err := o.retry(what, guess.IsWrong, kdbx.ErrWrongKey, try)
	if err == nil {
		return nil
	}
	if guess.IsWrong(err) && source.Path != o.paths.DefaultVault {
		err = fault.WithHint(err, "if it needs a key file, run `cofre use FILE --key-file FILE`; if a YubiKey, `cofre use secret-service`")
	}
	return fault.Locked.Default(err)
}

func (o *owner) open() (file *kdbx.File, err error) {
	source, err := o.source()
	if err != nil {
		return nil, err
	}
	err = o.withMasterPassword(source, func(password secret.Value) (err error) {
		file, err = kdbx.Edit(source, password)
		return err
	})
	return file, err
}

// openToAdd makes the default vault if there is none.
func (o *owner) openToAdd(ctx context.Context) (*kdbx.File, error) {
	source, err := o.source()
	if !errors.Is(err, errNoVault) {
		file, err := o.open()
		if err != nil || file.HasGroup() {
			return file, err
		}
		// A new group called cofre would take the place of the one that is in use.
		if state, _ := o.daemon.Status(ctx); state != nil && !state.Locked {
			return nil, fault.Usage.Errorf("this vault was unlocked with --group, so give the same --group here")
		}
		cli.Say("this vault exposes no group yet, so this makes one called cofre; for a group that you have, give --group NAME")
		return file, nil
	}
	if cli.UnderSudo() {
		cli.Say(cli.SudoAdvice)
	}
	if o.canAsk() {
		cli.Say("making a new vault at %s; nothing can recover its master password", source.Path)
	}
	password, err := o.newSecret("new " + masterPassword)
	if err != nil {
		return nil, err
	}
	return kdbx.Create(source, password)
}

// readOnly opens either kind of vault, even a file that cofre could not save.
func (o *owner) readOnly() (opened vault.Vault, err error) {
	if o.settings.IsService() {
		return o.service(), nil
	}
	source, err := o.source()
	if err != nil {
		return nil, err
	}
	err = o.withMasterPassword(source, func(password secret.Value) (err error) {
		opened, err = kdbx.Open(source, password)
		return err
	})
	return opened, err
}

// find returns a usable server, and the file to change it in, which is nil for the Secret Service.
func (o *owner) find(ctx context.Context, name string) (_ *vault.Entry, file *kdbx.File, err error) {
	var catalog *vault.Catalog
	if o.settings.IsService() {
		catalog, err = o.service().Catalog(ctx)
	} else if file, err = o.open(); err == nil {
		catalog = file.Catalog()
	}
	if err != nil {
		return nil, nil, err
	}
	entry, err := catalog.Find(name)
	return entry, file, err
}

// lookup finds an entry, which may be a broken one.
func (o *owner) lookup(file *kdbx.File, name string) (*vault.Entry, error) {
	catalog := file.Catalog()
	entry, err := catalog.Lookup(name)
	if err != nil && o.group == "" && !catalog.Taken(name) {
		err = fmt.Errorf("%w (if you unlock with --group, give it here too)", err)
	}
	return entry, err
}

// saveIfWhole refuses a change that would make a server unusable, such as to a jump host that is not there.
func (o *owner) saveIfWhole(file *kdbx.File, change func() error) error {
	usable := make(map[string]bool)
	for _, entry := range file.Catalog().All() {
		usable[entry.ID] = entry.Err == nil
	}
	if err := change(); err != nil {
		return err
	}
	for _, entry := range file.Catalog().All() {
		if usable[entry.ID] && entry.Err != nil {
			return fault.NoEntry.Errorf("nothing was changed, since %q would be unusable: %w; `cofre set %s` shows its settings",
				entry.Name, entry.Err, printable.ShellWord(entry.Name))
		}
	}
	return o.save(file)
}

func (o *owner) save(file *kdbx.File) error {
	if err := file.Save(); err != nil {
		return err
	}
	return o.remember(o.settings)
}
