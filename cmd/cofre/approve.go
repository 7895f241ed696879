package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"cofre/broker/approval"
	"cofre/broker/wire"
	"cofre/internal/cli"
	"cofre/internal/fault"
	"cofre/internal/printable"
	"cofre/internal/secret"
	"cofre/vault"
)

type approver struct {
	*app
	prompter
	also        time.Duration
	deny, watch bool
}

func (a *app) approveCommand() *cobra.Command {
	p := &approver{app: a}
	command := &cobra.Command{
		Use:   "approve [ID]",
		Short: "List the commands that wait for you, and answer them",
		Long: `With no ID, list the commands that wait for you. With one, show that command and
allow it to run once.

It takes the PIN, which is the password of the entry named cofre; in a vault
file without one, the master password.`,
		Example: `  cofre approve
  cofre approve k3x7qa --for 15m
  cofre approve --watch`,
		Args: operands(0, 1),
		RunE: func(command *cobra.Command, args []string) error {
			return p.run(command.Context(), strings.ToLower(strings.TrimSpace(strings.Join(args, ""))))
		},
	}
	p.register(command)
	command.Flags().Func("for", "also allow that entry's later requests for this `time`, destructive ones and exact copies aside", func(text string) (err error) {
		if _, err := strconv.ParseFloat(text, 64); err == nil {
			return errors.New("it needs a unit, as in 30m")
		}
		p.also, err = cli.ParseTime(text)
		return err
	})
	command.Flags().BoolVar(&p.deny, "deny", false, "refuse it")
	command.Flags().BoolVar(&p.watch, "watch", false, "stay, and ask about each request as it comes")
	return command
}

func (p *approver) run(ctx context.Context, id string) error {
	answering := p.deny || p.also != 0
	switch {
	case p.also > approval.MaxFor:
		return cli.Usagef("cofre approve", "--for takes a time up to 24h")
	case p.deny && p.also != 0, p.watch && (answering || id != ""):
		return cli.Usagef("cofre approve", "give only one of --for, --deny and --watch; and no ID with --watch")
	}
	if state, _ := p.daemon.Status(ctx); state != nil && state.NoPIN && (p.watch || answering || id != "" && id != "list") {
		return vault.ErrNoPIN // before the owner tries the master password
	}
	pending, err := p.daemon.Pending(ctx)
	switch {
	case err != nil:
		return err
	case p.watch:
		return p.keepWatch(ctx)
	case id == "" && answering && len(pending) == 1 && !p.fromStdin: // the owner sees it before typing the PIN
		id = pending[0].ID
	case id == "" || id == "list":
		return list(pending, answering)
	}

	i := slices.IndexFunc(pending, func(request wire.Pending) bool { return request.ID == id })
	if i < 0 {
		return approval.ErrUnknown
	}
	show(pending[i])
	return p.withPIN(func(pin secret.Value) error { return p.answer(ctx, pin, id, !p.deny, p.also) })
}

func (p *approver) answer(ctx context.Context, pin secret.Value, id string, allow bool, also time.Duration) error {
	err := p.daemon.Answer(ctx, pin, wire.Answer{ID: id, Allow: allow, For: also})
	done := "refused"
	if allow {
		done = "allowed, for one run"
	}
	if also > 0 {
		done = fmt.Sprintf("allowed, and so are that entry's later routine requests until %s or a lock", time.Now().Add(also).Format("15:04"))
	}
	if err == nil {
		cli.Say("%s", done)
	}
	return err
}

func list(pending []wire.Pending, answering bool) error {
	for _, request := range pending {
		show(request)
	}
	switch {
	case answering:
		return cli.Usagef("cofre approve", "%s waiting, so give an ID", cli.Count(len(pending), "request"))
	case len(pending) == 0:
		cli.Say("nothing is waiting")
	}
	return nil
}

func show(request wire.Pending) {
	lines := append([]string{"$ " + printable.Command(string(request.Command))}, printable.Script(string(request.Script))...)
	lines = append(lines, printable.Line(strings.Join(request.Remarks, " ")))
	fmt.Printf("request %s, on %s:\n  %s\n", request.ID, printable.Line(request.Entry), strings.Join(lines, "\n  "))
}

func (p *approver) keepWatch(ctx context.Context) error {
	return p.withPIN(func(pin secret.Value) error {
		return p.daemon.Watch(ctx, pin, cli.Notify, func(request wire.Pending) error {
			p.dropTypedAhead()
			show(request)
			err := p.settle(ctx, pin, request.ID)
			if kind := fault.KindOf(err); kind == fault.Failed || kind == fault.Locked {
				cli.Notify(fault.Message(err)) // this request is gone, but there may be more
				return nil
			}
			return err
		})
	})
}

// settle asks until the answer is one. Enter alone is none, so that a stray key decides nothing.
func (p *approver) settle(ctx context.Context, pin secret.Value, id string) error {
	for {
		answer, err := p.ask("Allow it? y, n, or a time such as 15m for later ones too: ")
		also, _ := time.ParseDuration(answer)
		switch {
		case err != nil:
			return err
		case answer == "y", answer == "yes", also > 0 && also <= approval.MaxFor:
			return p.answer(ctx, pin, id, true, also)
		case answer == "n", answer == "no":
			return p.answer(ctx, pin, id, false, 0)
		}
	}
}
