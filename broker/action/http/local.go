package http

import (
	"context"
	"fmt"
	"io"

	"cofre/broker/audit"
	"cofre/broker/gate"
	"cofre/broker/wire"
	"cofre/internal/fault"
	"cofre/policy"
	"cofre/vault"
)

// maxAPIs bounds the entries of one cofre run.
const maxAPIs = 64

// Local is the gate.Action for cofre run. The client runs the command. The daemon
// keeps a proxy open for it, and takes its output through the gate as a server's.
type Local struct {
	Request wire.RunLocal
	Proxies *Proxies
	Process audit.Caller
	// Ready tells the client to start the command.
	Ready func(wire.Proxy)
}

func (l Local) needs() (needs []gate.Need) {
	for _, name := range l.Request.Entries {
		needs = append(needs, gate.Need{Entry: name, Kind: vault.API, Intent: policy.OpenProxy{}})
	}
	return needs
}

// Plan implements gate.Action.
func (l Local) Plan() (gate.Plan, error) {
	plan := gate.Plan{Op: l.Request.Op(), Summary: string(l.Request.Command), Output: outputFor(l.Request.Exact, l.Request.Masked)}
	if count := len(l.Request.Entries); count == 0 || count > maxAPIs {
		return plan, fault.Usage.Errorf("cofre run takes from 1 to %d APIs", maxAPIs)
	}
	plan.Needs, plan.Exposure = l.needs(), policy.ExposureOf(plan.Summary)
	return plan, nil
}

// Run implements gate.Action.
func (l Local) Run(ctx context.Context, grant *gate.Grant, streams gate.Streams) (gate.Exit, error) {
	if streams.Stdin == nil {
		return gate.Exit{}, fault.RanNo.Wrap(wire.Unexpected())
	}
	ctx, closeProxy := context.WithCancel(ctx)
	defer closeProxy()
	p := &proxy{entries: make(map[string]*vault.Entry), process: l.Process, notify: grant.Notify}
	for _, need := range l.needs() {
		entry := grant.Entry(need)
		err := grant.CheckUnchanged([]byte(entry.Base.String())) // the client gets the URL
		if fault.KindOf(err) == fault.Inexact {
			err = fault.WithHint(fault.NoEntry.Errorf("cofre run cannot use %q, since its URL holds one of the vault's values", entry.Name), "use `cofre http`")
		}
		if err != nil {
			return gate.Exit{}, fault.RanNo.Wrap(fmt.Errorf("nothing ran: %w", err))
		}
		p.entries[need.Entry] = entry
	}
	description, err := l.Proxies.open(ctx, p)
	if err != nil {
		return gate.Exit{}, fault.RanNo.Wrap(err)
	}
	l.Ready(description)

	exit, err := relayOutput(streams)
	if err != nil {
		return exit, fmt.Errorf("the command was cut off: %w", err)
	}
	return exit, nil
}

// relayOutput passes on the frames of the client's command, up to its exit.
func relayOutput(streams gate.Streams) (gate.Exit, error) {
	outputs := map[wire.Kind]io.Writer{wire.Stdout: streams.Stdout, wire.Stderr: streams.Stderr}
	for frames := wire.NewReceiver(streams.Stdin); ; {
		frame, err := frames.Receive()
		switch {
		case err != nil:
		case frame.Kind == wire.Done:
			result, err := wire.Decode[wire.Result](frame)
			return gate.Exit{Status: result.Exit, Signal: result.Signal}, err
		case outputs[frame.Kind] == nil:
			err = wire.Unexpected()
		default:
			_, err = outputs[frame.Kind].Write(frame.Payload)
		}
		if err != nil {
			return gate.Exit{}, err
		}
	}
}
