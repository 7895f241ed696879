package broker

import (
	"context"
	"errors"
	"slices"
	"strings"

	"cofre/broker/approval"
	"cofre/broker/audit"
	"cofre/broker/guess"
	"cofre/broker/wire"
	"cofre/internal/secret"
	"cofre/vault/kdbx"
)

func (b *Broker) newQueue() *approval.Queue {
	return &approval.Queue{
		Dialog: b.showDialog,
		OnRequest: func(request approval.Request) {
			b.tasks.Go(func() { b.announce(request) })
		},
		OnAnswer: func(request approval.Request, answer approval.Answer) {
			record := audit.Record{Event: audit.Answered, Request: request.ID, Verdict: audit.Deny, By: answer.By}
			if answer.Allow {
				record.Verdict, record.For = audit.Allow, answer.For.Seconds()
			}
			for _, target := range request.Targets {
				record.Entry = target.Entry
				b.note(record)
			}
		},
	}
}

// showDialog uses the daemon's own environment, never a caller's. Under
// systemd, the desktop may have started since.
func (b *Broker) showDialog(ctx context.Context, request approval.Request) (approval.Answer, bool) {
	env := slices.Clone(b.Environment)
	if b.Systemd {
		for _, name := range []string{"DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY"} {
			if value := b.bus.ManagerVariable(ctx, name); value != "" {
				env = append(env, name+"="+value)
			}
		}
	}
	hasDisplay := slices.ContainsFunc(env, func(variable string) bool {
		name, value, _ := strings.Cut(variable, "=")
		return (name == "DISPLAY" || name == "WAYLAND_DISPLAY") && value != ""
	})
	if !hasDisplay {
		return approval.Answer{}, false
	}
	return approval.Confirm(ctx, approval.Pinentries(), env, request)
}

// authenticate checks the PIN of the database with that access or, given nil, of any.
func (b *Broker) authenticate(ctx, access context.Context, x *exchange, typed secret.Value) error {
	source, err := b.source(ctx)
	if err != nil {
		return err
	}
	catalog, err := b.catalog(ctx)
	if err != nil {
		return err
	}
	pins, err := guess.ReadPINs(ctx, access, catalog)
	if err != nil {
		return err
	}
	file, isFile := source.(*kdbx.Vault)
	if len(pins) == 0 && !isFile {
		return guess.ErrNoPIN
	}
	err = b.pinGuesses.Try(ctx, func() error {
		if pins.Match(typed) || len(pins) == 0 && file.OpensWith(typed) {
			return nil
		}
		return guess.ErrWrongPIN
	})
	if errors.Is(err, guess.ErrWrongPIN) {
		b.note(audit.Record{Event: audit.Answered, Caller: x.caller, Reason: "wrong PIN"})
	}
	return err
}

func (b *Broker) answer(ctx context.Context, x *exchange, request wire.Request, pin secret.Value) wire.Result {
	pending, _ := b.approvals.Pending()
	i := slices.IndexFunc(pending, func(r approval.Request) bool { return r.ID == request.ID })
	err := approval.ErrUnknown
	if i >= 0 {
		for _, target := range pending[i].Targets { // each database has its own PIN
			if err = b.authenticate(ctx, target.Access, x, pin); err != nil {
				break
			}
		}
	}
	if err == nil {
		err = b.approvals.Decide(request.ID, approval.Answer{Allow: request.Op == wire.OpApprove, For: request.For, By: "terminal"})
	}
	if err != nil {
		return refusal(&wire.StatusError{Status: StatusOf(err, wire.StatusFailed), Err: err})
	}
	return wire.Result{}
}

// pending sends the requests that wait. A watcher, who has to be the owner, then gets each new one.
func (b *Broker) pending(ctx context.Context, x *exchange, watch bool, pin secret.Value) wire.Result {
	_, err := b.catalog(ctx)
	if err == nil && watch {
		err = b.authenticate(ctx, nil, x, pin)
	}
	if err != nil {
		return refusal(err)
	}
	if watch {
		defer b.approvals.Watch()()
		x.notify("watching for requests; Ctrl-C ends")
	}
	for sent := []approval.Request(nil); ; {
		requests, changed := b.approvals.Pending()
		for _, r := range requests {
			if !slices.ContainsFunc(sent, func(s approval.Request) bool { return s.ID == r.ID }) {
				_ = x.conn.Send(wire.Encode(wire.Item, wire.Pending{
					ID: r.ID, Entry: r.Entries(), Command: []byte(r.Command), Remarks: r.Remarks(),
				}))
			}
		}
		if sent = requests; !watch {
			return wire.Result{}
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return wire.Result{}
		}
	}
}
