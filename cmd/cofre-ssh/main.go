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
	"time"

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

const quickCommand = 10 * time.Millisecond

func main() { os.Exit(run()) }

type options struct {
	noStdin, asJSON bool
	output          string
	each            []string
}

func run() int {
	var o options
	command := client.Command{Notify: func(line string) { cli.Say("%s", line) }}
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
	if command.Name, command.Line, err = o.parse(flags.Args(), command.Detach); err != nil {
		return cli.Report(cli.Usagef(flags.Name(), "%v", err))
	}
	switch {
	case o.noStdin, isNull(os.Stdin):
	case !command.Detach:
		command.Stdin = os.Stdin
	case client.HasInput(context.Background(), os.Stdin): // without it, `cat >file` would empty the file
		return cli.Report(cli.Usagef(flags.Name(), "--detach passes no input on; upload it with `cofre cp` first, or give -n to ignore it"))
	}
	daemon, err := client.New()
	if err != nil {
		return cli.Report(err)
	}

	ctx := untilInterrupt()
	var result wire.Result
	switch {
	case o.each != nil:
		return runEach(ctx, daemon, command, o.each, o.asJSON)
	case o.output != "":
		result = runToFile(ctx, daemon, command, o.output)
	case o.asJSON:
		result = runJSON(ctx, daemon, command, new(sync.Mutex))
	default:
		result = runPlain(ctx, daemon, command)
	}
	cli.Tell(result, command.Notify)
	return int(result.Status)
}

// untilInterrupt lets the first Ctrl-C end the command and wait to hear of it;
// a second one just leaves. Catching signals takes two threads, which a quick
// command is spared: dying of Ctrl-C ends the command too.
func untilInterrupt() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	time.AfterFunc(quickCommand, func() {
		defer cancel()
		interrupted, stop := signal.NotifyContext(ctx, syscall.SIGINT)
		defer stop()
		<-interrupted.Done()
	})
	return ctx
}

func isNull(file *os.File) bool {
	info, _ := file.Stat()
	null, _ := os.Stat(os.DevNull)
	return os.SameFile(info, null)
}

func (o options) parse(operands []string, detach bool) (name, line string, err error) {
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
	line = strings.Join(operands[1:], " ")
	if strings.HasPrefix(strings.TrimSpace(line), "-") {
		return "", "", errors.New("a command cannot start with -: flags go before the name, and ssh's options are not taken")
	}
	return operands[0], line, nil
}
