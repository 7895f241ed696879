// Package usage defines the flags and the help of cofre-ssh and cofre-lista.
// cofre makes their completions and man pages from it, so they need no cobra.
package usage

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"cofre/internal/cli"
	"cofre/internal/version"
)

// A Program is a thin client's command line. Its flags end at the first operand.
type Program struct {
	Synopsis                       []string
	Short, Long, Example, Statuses string
	Flags                          *pflag.FlagSet

	help, version bool
}

// define creates the flag set: the program's own flags, then --help and --version.
func (p *Program) define(name string, own func(*pflag.FlagSet)) *Program {
	p.Flags = pflag.NewFlagSet(name, pflag.ContinueOnError)
	p.Flags.SetInterspersed(false)
	p.Flags.SetOutput(io.Discard)
	p.Flags.SortFlags = false
	own(p.Flags)
	p.Flags.BoolVarP(&p.help, "help", "h", false, "show this help")
	p.Flags.BoolVar(&p.version, "version", false, "show the version")
	return p
}

// Parse reads the command line. It reports done after an error, --help or --version.
func (p *Program) Parse() (done bool, err error) {
	err = p.Flags.Parse(os.Args[1:])
	switch invalid, ok := errors.AsType[*pflag.InvalidValueError](err); {
	case ok && invalid.GetFlag().Hidden: // one of OpenSSH's, whose long name nobody typed
		return true, cli.Usagef(p.Flags.Name(), "-%s is not taken: %v", invalid.GetFlag().Shorthand, invalid.Unwrap())
	case err != nil:
		return true, cli.Usagef(p.Flags.Name(), "%v", err)
	case p.help:
		_, err = fmt.Printf("%s\n\nUsage:\n  %s\n\nExamples:\n%s\n\nFlags:\n%s\n%s",
			strings.TrimSpace(p.Short+".\n\n"+p.Long), strings.Join(p.Synopsis, "\n  "), p.Example, p.Flags.FlagUsages(), p.Statuses)
		return true, err
	case p.version:
		_, err = fmt.Println(p.Flags.Name(), version.Build())
		return true, err
	}
	return false, nil
}

// SSHFlags holds the values of cofre-ssh's flags.
type SSHFlags struct {
	NoStdin, Sudo, JSON, Detach, Masked bool
	// Subsystem and Probe are OpenSSH's -s and -G.
	Subsystem, Probe bool
	Timeout          time.Duration
	Output           string
	Each             []string
	Env              []string
}

// SSH returns the command line of cofre-ssh, which parses into values.
func SSH(values *SSHFlags) *Program {
	program := Program{
		Synopsis: []string{"cofre-ssh [flags] NAME COMMAND...", "cofre-ssh [flags] --each PATTERN COMMAND..."},
		Short:    "Run a command on a server, with the login that the vault holds for it",
		Long: `NAME is one that cofre-lista prints. As with ssh, the words after it are joined
by spaces and given to the server's shell, and stdin, stdout, stderr and the
exit status pass through. When cofre-ssh ends, so does the command.

Text has its secrets masked. A dump or an archive arrives exact or not at all,
and needs the owner's approval if it may hold a secret. rsync, git, scp and sftp
can use cofre-ssh as their ssh, with NAME as the host.`,
		Example: `  cofre-ssh servidor-x "df -h"
  cofre-ssh --timeout 30s servidor-x "tail -f /var/log/syslog"
  cofre-ssh servidor-x "sh -s" < script.sh
  cofre-ssh servidor-x "sudo systemctl restart nginx"
  cofre-ssh -o loja.sql servidor-x "mysqldump loja"
  cofre-ssh --env MYSQL_PWD=loja-db servidor-x "mysql -u loja -e 'select 1'"
  cofre-ssh --each "web-*" uptime
  rsync -a -e cofre-ssh dist/ servidor-x:www/`,
		Statuses: `Exit statuses:
  the command's own   it ran; 128+N if signal N ended it
  2     wrong usage; nothing ran
  124   --timeout passed
  250   it ran, but the output is not a faithful copy
  251   waiting for the owner; nothing ran, or it only read, so run it again later
  252   refused by policy or by the owner, or the input holds a mask;
        nothing ran, unless the message says otherwise
  253   no such entry, ambiguous, or unusable; nothing ran
  254   the vault is locked, or no daemon runs; nothing ran
  255   the connection, host key or login failed, or the command was cut off;
        the message says whether it ran
`,
	}
	return program.define("cofre-ssh", func(flags *pflag.FlagSet) {
		flags.BoolVarP(&values.NoStdin, "no-stdin", "n", false, "give the command no input")
		flags.Func("timeout", "end the command after this `time`, such as 30s or 5m", func(text string) (err error) {
			values.Timeout, err = cli.ParseTime(text)
			return err
		})
		flags.BoolVar(&values.Sudo, "sudo", false, "run the whole command as root")
		flags.StringArrayVar(&values.Env, "env", nil, "give the command a secret from the vault, as `VARIABLE=ENTRY`; may be repeated")
		flags.FuncP("output", "o", "keep an exact copy of stdout in this `file`; its secrets need the owner's approval", values.setOutput)
		flags.BoolVar(&values.Masked, "masked", false, "read a dump or binary output as text, with masks")
		flags.BoolVar(&values.JSON, "json", false, "print one JSON object with the status and both streams")
		flags.BoolVar(&values.Detach, "detach", false, "leave it running on the server, and print its ID for cofre job")
		flags.StringArrayVar(&values.Each, "each", nil, "run it on every server that fits this `pattern`, in place of NAME; may be repeated")
		values.defineOpenSSH(flags)
	})
}

// ListaFlags holds the values of cofre-lista's flags.
type ListaFlags struct{ All, Long, JSON bool }

// Lista returns the command line of cofre-lista, which parses into values.
func Lista(values *ListaFlags) *Program {
	program := Program{
		Synopsis: []string{"cofre-lista [flags]"},
		Short:    "List the servers that cofre-ssh can reach, one name a line",
		Example:  "  cofre-lista --long\n  cofre-lista --all --long",
		Statuses: `Exit statuses:
  0     the list is complete
  2     wrong usage
  254   the vault is locked, or no daemon runs
`,
	}
	return program.define("cofre-lista", func(flags *pflag.FlagSet) {
		flags.BoolVarP(&values.All, "all", "a", false, "add the secrets for cofre-ssh --env and the APIs for cofre http, and show each entry's kind")
		flags.BoolVarP(&values.Long, "long", "l", false, "add each policy, sudo rule and description, or why the entry cannot be used")
		flags.BoolVar(&values.JSON, "json", false, "print one JSON array, with all that --long shows")
	})
}
