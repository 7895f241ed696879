// Command demo shows cofre's real programs at work on a throwaway vault and a
// throwaway SSH server and API. It needs no root, and leaves nothing behind.
package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"

	"golang.org/x/term"

	"cofre/dev/testrig"
)

func main() {
	out := transcript{Writer: os.Stdout, color: term.IsTerminal(int(os.Stdout.Fd())) && os.Getenv("NO_COLOR") == ""}
	os.Exit(testrig.Main("demo", func(ctx context.Context, t testrig.TB) { show(ctx, t, out) }))
}

func show(ctx context.Context, t testrig.TB, out transcript) {
	out.remark("Building cofre, with a throwaway vault, and an SSH server and an API on loopback.")
	cofre := testrig.Install(ctx, t)
	account := testrig.Account{Name: "deploy", Password: rand.Text()}
	cofre.Add("servidor-x", account, startServer(t, account))
	token := rand.Text()
	cofre.AddAPI("dns", startAPI(t, token), token)
	cofre.StartDaemon()
	cofre.Unlock()

	for _, s := range steps() {
		if s.remark != "" {
			fmt.Fprintln(out)
			out.remark(s.remark)
		}
		out.prompt(s.command)
		cmd := cofre.Command("sh", "-c", s.command)
		cmd.Stdout, cmd.Stderr = out, out
		err := cmd.Run()
		if cmd.ProcessState.ExitCode() != s.status {
			t.Fatalf("%s: want exit status %d, got: %v", s.command, s.status, err)
		}
		if s.status != 0 {
			out.prompt("echo $?")
			fmt.Fprintln(out, s.status)
		}
	}
}

// transcript prints what looks like a shell session.
type transcript struct {
	io.Writer
	color bool
}

func (t transcript) remark(text string) { t.line("\x1b[2m", "# "+text) }

func (t transcript) prompt(command string) { t.line("\x1b[1m", "$ "+command) }

func (t transcript) line(style, text string) {
	if t.color {
		text = style + text + "\x1b[0m"
	}
	fmt.Fprintln(t, text)
}
