package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"cofre/internal/cli"
	"cofre/internal/fault"
	"cofre/owner/edit"
	"cofre/vault"
)

// addFlags holds the flags of cofre add, by the kind of entry that takes them.
type addFlags struct {
	server edit.Server
	api    edit.API
	secret edit.ServerSecret
	jump   string
}

func (a *app) addCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "add NAME [USER@HOST[:PORT]|URL]",
		Short: "Add a server, an API or a secret for a server's commands",
		Long: `Add an entry to the vault, and make the default vault if there is none.

A server: give USER@HOST. cofre logs in first, saves nothing if that fails, and
pins the host key. Without --key or --agent, it asks for the password.

An API: give its https:// URL. cofre checks the certificate, offers to pin one
that is not trusted, and then asks for the token, which it does not send.

A secret, such as a database's password: give --server and no address. Commands
on those servers get it with cofre-ssh --env. Type it, or give --generate.`,
		Example: `  cofre add servidor-x deploy@example.com
  cofre add web root@203.0.113.7:2222 --key ~/.ssh/id_ed25519
  cofre add dns https://api.example.com/v4
  cofre add gitlab https://gitlab.example.com/api/v4 --http "header PRIVATE-TOKEN"
  cofre add loja-db --server loja --generate`,
		Args: operands(1, math.MaxInt),
	}
	command.ValidArgsFunction = cobra.NoFileCompletions // its NAME is a new one
	o := a.newOwner(command)
	o.registerYes(command, "pin an API's untrusted certificate without asking")
	var given addFlags
	flags := command.Flags()
	flags.StringVar(&given.server.KeyFile, "key", "", "log in with the private key in this `file`, which is copied into the vault")
	flags.BoolVar(&given.server.Agent, "agent", false, "log in with a key that ssh-agent holds")
	flags.BoolVar(&given.server.WithPassword, "with-password", false, "send a password after the key, to a server that wants both")
	flags.BoolVar(&given.server.TOTP, "totp", false, "also ask for the seed of the server's one-time codes")
	flags.BoolVar(&given.server.Legacy, "legacy", false, "allow SHA-1 and CBC algorithms, for an old device")
	flags.StringVar(&given.jump, "jump", "", "reach the server or the API through this `entry`")
	flags.StringVar(&given.api.Auth, "http", "", "the `kind` of token: bearer (the default), basic, \"header NAME [PREFIX]\" or \"query NAME\"")
	flags.StringVar(&given.api.User, "user", "", "the user `name` for --http basic")
	flags.StringArrayVar(&given.secret.Servers, "server", nil, "let commands on the servers that fit this `pattern` get the secret; may be repeated")
	flags.BoolVar(&given.secret.Generate, "generate", false, "generate a random secret, so that nobody needs to see it")
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return fault.WithHint(err, "ssh's flags are not taken: write a port as USER@HOST:PORT, and a key as --key FILE")
	})
	command.RunE = func(command *cobra.Command, args []string) error {
		kind, err := given.kind(flags, args[1:])
		if err != nil {
			return cli.Usagef(command.CommandPath(), "%w", err)
		}
		return o.editing().Add(command.Context(), strings.TrimSpace(args[0]), kind)
	}
	return command
}

// kind tells what to add from the operands after NAME, and refuses the flags of the other kinds.
func (f addFlags) kind(flags *pflag.FlagSet, operands []string) (edit.Kind, error) {
	refuse := func(kind vault.Kind, names ...string) error {
		if i := slices.IndexFunc(names, flags.Changed); i >= 0 {
			return fmt.Errorf("--%s is not for %s", names[i], kind.Noun())
		}
		return nil
	}
	switch {
	case flags.Changed("server") && len(operands) > 0:
		return nil, errors.New("a secret takes no address, and its value is typed at a hidden prompt; for several servers, repeat --server or quote a pattern")
	case flags.Changed("server"):
		return f.secret, refuse(vault.ServerSecret, "key", "agent", "with-password", "totp", "legacy", "jump", "http", "user")
	case len(operands) == 0:
		return nil, errors.New("after the name, give USER@HOST for a server, an https:// URL for an API, or --server NAME for a secret")
	case len(operands) > 1:
		return nil, errors.New(`give one address; a password or token is typed at a hidden prompt, and a value with a space goes in quotes, as in --http "query key"`)
	case edit.IsAPIURL(operands[0]):
		f.api.URL, f.api.Jump = operands[0], f.jump
		return f.api, refuse(vault.API, "key", "agent", "with-password", "totp", "legacy", "generate")
	case flags.Changed("http"):
		return nil, errors.New("--http is for an API, whose address starts with https://")
	}
	f.server.Address, f.server.Jump = operands[0], f.jump
	return f.server, refuse(vault.Server, "user", "generate")
}
