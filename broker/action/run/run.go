// Package run is the action that runs a shell line on an SSH server. The other
// actions on such servers reach them through its Server.
package run

import (
	"cmp"
	"context"
	"strings"

	"cofre/broker/dial"
	"cofre/broker/gate"
	"cofre/broker/wire"
	"cofre/internal/fault"
	"cofre/mask/mark"
	"cofre/policy"
	"cofre/policy/program"
	"cofre/vault"
)

// A Command is the gate.Action for a wire.Run that is not detached.
type Command struct {
	Request wire.Run
	Pools   *dial.Pools

	traffic policy.Traffic // set by Plan
}

func (c *Command) intent() policy.RunShell {
	return policy.RunShell{Line: string(c.Request.Command), Sudo: c.Request.Sudo, Secrets: len(c.Request.Env) > 0}
}

// Plan implements gate.Action.
func (c *Command) Plan() (gate.Plan, error) {
	line := string(c.Request.Command)
	plan := gate.Plan{Op: c.Request.Op(), Summary: line, Needs: []gate.Need{{Entry: c.Request.Entry, Intent: c.intent()}}}
	traffic := policy.TrafficOf(line) // what the line does with stdin and stdout
	c.traffic, plan.Input = traffic, inputs[traffic.Input]
	plan.Exposure = ExposureOf(c.Request) // how likely its output is to show a secret
	switch {
	case traffic.Protocol != program.NoProtocol:
		plan.Input, plan.Output, plan.SafeToRepeat = gate.ProtocolInput, gate.Protocol, traffic.SFTP
		if traffic.Protocol != program.Receives {
			plan.Needs = append(plan.Needs, downloadNeed(c.Request.Entry))
		}
	case c.Request.Exact:
		plan.Summary, plan.Output = "(exact output) "+line, gate.Exact
		if traffic.Data {
			plan.Output = gate.ExactData
		}
	case c.Request.Masked:
		plan.Output = gate.Masked
	case traffic.Data:
		plan.Output = gate.Data
	}
	if traffic.Upload != nil && traffic.Protocol == program.NoProtocol {
		c.planTar(&plan)
	}
	envErr := AddSecrets(&plan, c.Request.Entry, c.Request.Env)
	plan.Summary = LabelAsRoot(c.Request.Sudo, plan.Summary)
	plan.Preflight = SudoPreflight(c.Pools)
	if traffic.Unsupported != "" {
		return plan, fault.Usage.New(traffic.Unsupported)
	}
	return plan, cmp.Or(envErr, CheckLine(line))
}

var inputs = map[program.Input]gate.Input{
	program.NoInput: gate.UnusedInput, program.MayRead: gate.OptionalInput, program.Stores: gate.StoredInput, program.Script: gate.ScriptInput,
}

// RefineNeed implements gate.NeedRefiner.
func (c *Command) RefineNeed(ctx context.Context, need gate.Need, entry *vault.Entry) gate.Need {
	return MarkIfNotUnix(ctx, c.Pools, need, entry)
}

// Run implements gate.Action.
func (c *Command) Run(ctx context.Context, grant *gate.Grant, streams gate.Streams) (gate.Exit, error) {
	server, err := NewServer(ctx, c.Pools, grant, gate.Need{Entry: c.Request.Entry, Intent: c.intent()}, c.Request.Sudo, c.Request.Env...)
	if err != nil {
		return gate.Exit{}, err
	}
	line := string(c.Request.Command)
	if streams.Stdin == nil {
		return server.RunLine(ctx, line, streams)
	}
	switch traffic := c.traffic; {
	case traffic.SFTP:
		streams = server.guardUploads(ctx, streams)
	case traffic.Push:
		return server.push(ctx, line, streams)
	case traffic.Upload != nil && traffic.Protocol == program.Receives:
		return server.rsync(ctx, line, traffic.Upload, streams)
	case traffic.Upload != nil && !c.Request.Each: // with --each, the gate has decided on the files for all servers
		return server.tar(ctx, line, traffic.Upload, streams)
	}
	return server.RunLine(ctx, line, streams)
}

// CheckLine refuses a line that no server should get.
func CheckLine(line string) error {
	if strings.TrimSpace(line) == "" {
		return fault.Usage.New("the command is empty, and cofre opens no interactive shell")
	}
	return CheckMasks("command", line)
}

// CheckMasks refuses a part of a request that holds a mask.
func CheckMasks(part, text string) error {
	if mark.In([]byte(text)) {
		return fault.Refused.Errorf("the %s %w", part, mark.ErrFound)
	}
	return nil
}

// LabelAsRoot marks the summary of a request that runs as root.
func LabelAsRoot(root bool, summary string) string {
	if root {
		return "(as root) " + summary
	}
	return summary
}
