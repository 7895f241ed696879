// Command cofre-ssh runs a command on a server, by way of the daemon, and never sees a credential.
package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/spf13/pflag"

	"cofre/broker/client"
	"cofre/broker/wire"
	"cofre/internal/cli"
)

const about = `Run a command on a server, with the login that the vault holds for it.

Usage:
  cofre-ssh [flags] NAME COMMAND...
  cofre-ssh [flags] --each PATTERN COMMAND...

NAME is one that cofre-lista prints. As with ssh, the words after it are joined
by spaces and given to the server's shell, and stdin, stdout, stderr and the
exit status pass through. When cofre-ssh ends, so does the command.

Examples:
  cofre-ssh servidor-x "df -h"
  cofre-ssh --timeout 30s servidor-x "tail -f /var/log/syslog"
  cofre-ssh servidor-x "sh -s" < script.sh
  cofre-ssh servidor-x "sudo systemctl restart nginx"
  cofre-ssh -o loja.sql servidor-x "mysqldump loja"
  cofre-ssh --each "web-*" uptime
`

func main() { os.Exit(run()) }

// A command is a request, and the daemon to make it of.
type command struct {
	wire.Run
	client.Options
	daemon client.Client
}

func (c command) do(ctx context.Context) wire.Result { return c.daemon.Do(ctx, c.Run, c.Options) }

type options struct {
	noStdin, asJSON bool
	output          string
	each            []string
}

func run() int {
	var o options
	command := command{Options: client.Options{Notify: cli.Notify}}
	flags := pflag.NewFlagSet("cofre-ssh", pflag.ContinueOnError)
	flags.BoolVarP(&o.noStdin, "no-stdin", "n", false, "give the command no input")
	flags.Func("timeout", "end the command after this `time`, such as 30s or 5m", func(text string) (err error) {
		command.Timeout, err = cli.ParseTime(text)
		return err
	})
	flags.BoolVar(&command.Sudo, "sudo", false, "run the whole command as root")
	flags.StringVarP(&o.output, "output", "o", "", "keep an exact copy of stdout in this `file`; its secrets need the owner's approval")
	flags.BoolVar(&o.asJSON, "json", false, "print one JSON object with the status and both streams")
	flags.BoolVar(&command.Detach, "detach", false, "leave it running on the server, and print its ID for cofre job")
	flags.StringArrayVar(&o.each, "each", nil, "run it on every server that fits this `pattern`, in place of NAME; may be repeated")
	if done, err := cli.Parse(flags, about, cli.Statuses); done {
		return cli.Report(err)
	}
	var err error
	if command.Entry, command.Command, err = o.parse(flags.Args(), command.Detach); err != nil {
		return cli.Report(cli.Usagef(flags.Name(), "%v", err))
	}
	switch {
	case o.noStdin, isNull(os.Stdin):
	case !command.Detach:
		command.Stdin = os.Stdin
	case client.HasInput(context.Background(), os.Stdin): // without it, `cat >file` would empty the file
		return cli.Report(cli.Usagef(flags.Name(), "--detach passes no input on; upload it with `cofre cp` first, or give -n to ignore it"))
	}
	if command.daemon, err = client.New(); err != nil {
		return cli.Report(err)
	}

	ctx := untilInterrupt()
	var result wire.Result
	switch {
	case o.each != nil:
		return runEach(ctx, command, o.each, o.asJSON)
	case o.output != "":
		result = runToFile(ctx, command, o.output)
	case o.asJSON:
		result = runJSON(ctx, command, new(sync.Mutex))
	default:
		result = runPlain(ctx, command)
	}
	cli.Tell(result.Masked, result.Err(), command.Notify)
	return result.Status()
}

// untilInterrupt lets the first Ctrl-C end the command and wait to hear of it;
// a second one just leaves.
func untilInterrupt() context.Context {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT)
	context.AfterFunc(ctx, stop)
	return ctx
}

func isNull(file *os.File) bool {
	info, _ := file.Stat()
	null, _ := os.Stat(os.DevNull)
	return os.SameFile(info, null)
}

func (o options) parse(operands []string, detach bool) (name string, _ wire.Text, err error) {
	if o.each != nil {
		operands = append([]string{""}, operands...)
	}
	if len(operands) > 1 && operands[1] == "--" {
		operands = slices.Delete(operands, 1, 2)
	}
	switch {
	case strings.Contains(o.output, "=") && !strings.Contains(strings.Split(o.output, "=")[0], "/"):
		return "", "", errors.New("-o names a file for the output, and ssh's options are not taken")
	case o.output == "-":
		return "", "", errors.New("an exact copy goes to a file, never to stdout")
	case o.output != "" && (o.each != nil || o.asJSON || detach):
		return "", "", errors.New("-o does not go with --each, --json or --detach")
	case len(operands) < 2:
		return "", "", errors.New(`give a name and a command, as in: cofre-ssh NAME "df -h"`)
	}
	line := strings.Join(operands[1:], " ")
	if strings.HasPrefix(strings.TrimSpace(line), "-") {
		return "", "", errors.New("a command cannot start with -: flags go before the name, and ssh's options are not taken")
	}
	return operands[0], wire.Text(line), nil
}
