package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/crypto/ssh/knownhosts"

	"cofre/internal/cli"
	"cofre/internal/fault"
	"cofre/internal/printable"
	"cofre/internal/secret"
	"cofre/sshexec"
	"cofre/vault"
	"cofre/vault/kdbx"
)

// maxKeyFile is several times the size of an RSA key of 16,384 bits.
const maxKeyFile = 64 << 10

type addOptions struct {
	keyFile, jump string
	agent, legacy bool
}

func (a *app) addCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "add NAME USER@HOST[:PORT]",
		Short: "Add a server to the vault, once its login works",
		Long: `Add a server to the vault, and make the default vault if there is none.

It logs in first, and saves nothing if that fails. The entry pins the host key
that the server showed. Without --key or --agent, it asks for the password.`,
		Example: `  cofre add servidor-x deploy@example.com
  cofre add web root@203.0.113.7:2222 --key ~/.ssh/id_ed25519`,
		Args: operands(2, 2),
	}
	command.ValidArgsFunction = cobra.NoFileCompletions // its NAME is a new one
	o := a.newOwner(command)
	var options addOptions
	command.Flags().StringVar(&options.keyFile, "key", "", "log in with the private key in this `file`, which is copied into the vault")
	command.Flags().BoolVar(&options.agent, "agent", false, "log in with a key that ssh-agent holds")
	command.Flags().StringVar(&options.jump, "jump", "", "reach it through this `entry`")
	command.Flags().BoolVar(&options.legacy, "legacy", false, "allow SHA-1 and CBC algorithms, for an old device")
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return fault.WithHint(err, "ssh's flags are not taken: write a port as USER@HOST:PORT, and a key as --key FILE")
	})
	command.RunE = func(command *cobra.Command, args []string) error {
		return o.add(command.Context(), strings.TrimSpace(args[0]), args[1], options)
	}
	return command
}

func (o *owner) add(ctx context.Context, name, url string, options addOptions) error {
	draft, err := draftEntry(name, url, options)
	if err != nil {
		return fault.Usage.Wrap(err)
	}
	if o.settings.IsService() {
		return explainAdd(draft, options)
	}
	file, err := o.openToAdd(ctx)
	if err != nil {
		return err
	}
	if file.Catalog().Taken(name) {
		return fault.NoEntry.Errorf("there is already an entry named %q; choose another name, or run `cofre remove %s` first",
			name, printable.ShellWord(name))
	}
	if draft.Password, err = o.askCredential(draft, options); err != nil {
		return err
	}
	if err := file.Add(draft); err != nil {
		return err
	}

	// The login is tried from the entry as stored, with the defaults that apply to it.
	entry, err := file.Catalog().Find(name)
	if err != nil {
		return fault.NoEntry.New("nothing was saved: "+err.Error(), "`cofre-lista` shows the names")
	}
	login, err := o.direct().Login(ctx, entry)
	if err != nil {
		return fault.Connection.Errorf("%s: %w; nothing was saved%s", entry.Address, err, o.addAdvice(entry, err))
	}
	if err := pin(file, entry, login.HostKey); err != nil {
		return err
	}
	if options.agent { // so that the agent's other keys never count against this server
		if err := file.SetAttribute(entry.ID, vault.Attribute{Name: vault.AttrKey, Value: login.Key}); err != nil {
			return err
		}
	}
	if err := o.save(file); err != nil {
		return err
	}
	cli.Say("added %q: the login works, and its host key is pinned as %s", name, login.HostKey)
	return nil
}

// draftEntry checks all that can be checked before the owner types a secret.
func draftEntry(name, url string, options addOptions) (kdbx.NewEntry, error) {
	switch {
	case options.agent && options.keyFile != "":
		return kdbx.NewEntry{}, errors.New("give either --key or --agent")
	case name == "" || strings.HasPrefix(name, "-") || printable.Line(name) != name || len(name) > vault.MaxName:
		return kdbx.NewEntry{}, errors.New("a name must be plain text on one line, and cannot start with -")
	case vault.IsDefaults(name):
		return kdbx.NewEntry{}, fmt.Errorf("the name %q is kept for the entry that holds the defaults", name)
	}
	address, err := vault.ParseAddress(url, "")
	if _, swapped := vault.ParseAddress(name, ""); err != nil && swapped == nil {
		return kdbx.NewEntry{}, errors.New("the name comes first: cofre add NAME USER@HOST")
	} else if err != nil {
		return kdbx.NewEntry{}, fmt.Errorf("cannot use that address: %w", err)
	}
	draft := kdbx.NewEntry{Title: name, UserName: address.User, URL: "ssh://" + address.HostPort()}
	if options.legacy {
		draft.Attributes = []vault.Attribute{{Name: vault.AttrLegacy, Value: "yes"}}
	}
	if options.jump != "" {
		draft.Attributes = append(draft.Attributes, vault.Attribute{Name: vault.AttrJump, Value: options.jump})
	}
	if options.keyFile != "" {
		draft.KeyName = filepath.Base(options.keyFile)
		draft.Key, err = readKey(options.keyFile)
	}
	return draft, err
}

func readKey(path string) (secret.Value, error) {
	file, err := os.Open(path)
	if err != nil {
		return secret.Value{}, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxKeyFile))
	if err != nil {
		return secret.Value{}, err
	}
	key := secret.New(string(text))
	if err := sshexec.CheckKey(key, secret.Value{}); err != nil && !errors.Is(err, sshexec.ErrPassphrase) {
		return secret.Value{}, fmt.Errorf("%s: %w", path, err)
	}
	return key, nil
}

// askCredential returns the password, or the key's passphrase, or nothing if neither is needed.
func (o *owner) askCredential(draft kdbx.NewEntry, options addOptions) (secret.Value, error) {
	switch {
	case options.agent:
		return secret.Value{}, nil
	case draft.Key.Empty():
		password, err := o.secret("password of " + draft.UserName + " on the server")
		if err == nil && password.Empty() {
			err = fault.Usage.Errorf("the password is empty; for a login by key, use --key FILE or --agent")
		}
		return password, err
	case sshexec.CheckKey(draft.Key, secret.Value{}) == nil:
		return secret.Value{}, nil
	}
	return o.secret("passphrase of " + draft.KeyName)
}

func (o *owner) addAdvice(entry *vault.Entry, err error) string {
	changed, ok := errors.AsType[*sshexec.HostKeyError](err)
	switch {
	case ok && !changed.Pinned:
		return fmt.Sprintf("; if the server was reinstalled, remove its old key with `ssh-keygen -R %s -f FILE`, from %s or %s",
			printable.ShellWord(knownhosts.Normalize(entry.Address.HostPort())), o.paths.UserKnownHosts(), o.paths.KnownHosts())
	case errors.Is(err, sshexec.ErrDNS):
		return "; give the real host, or take the aliases of ~/.ssh/config with `cofre import`"
	case errors.Is(err, sshexec.ErrNoAlgorithm):
		return "; for an old device, add --legacy"
	case errors.Is(err, sshexec.ErrOtherLogin):
		return "; a login by key takes --key FILE or --agent, and one by password neither"
	case errors.Is(err, sshexec.ErrNoAgent):
		return "; run this in a shell where `ssh-add -l` lists the key"
	}
	return ""
}
