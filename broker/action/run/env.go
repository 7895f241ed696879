package run

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"cofre/broker/gate"
	"cofre/broker/wire"
	"cofre/internal/cmdline"
	"cofre/internal/fault"
	"cofre/policy"
	"cofre/sshexec"
	"cofre/vault"
)

// maxVariables bounds the secrets of one command.
const maxVariables = 64

// An Env is the secrets that a request gives to its command.
type Env struct {
	Server    string
	Variables []wire.Variable
}

// EnvOf returns the Env of a request.
func EnvOf(request wire.Run) Env { return Env{request.Entry, request.Env} }

// LiftSudo turns a plain `sudo PROGRAM` into --sudo if the request has variables, because that sudo would drop them.
func LiftSudo(request wire.Run) wire.Run {
	line := string(request.Command)
	if rest := cmdline.WithoutSudo(line); len(request.Env) > 0 && rest != line && cmdline.IsOneProgram(rest) {
		request.Command, request.Sudo = wire.Text(rest), true
	}
	return request
}

func (e Env) secret(v wire.Variable) gate.Need {
	return gate.Need{Entry: v.Entry, Kind: vault.ServerSecret, Intent: policy.UseSecret{Server: e.Server}}
}

// AddTo adds what the secrets need to a plan, and names them in its summary.
func (e Env) AddTo(plan *gate.Plan) error {
	if len(e.Variables) > maxVariables {
		return fault.Usage.Errorf("a command takes at most %d secrets", maxVariables)
	}
	var given []string
	for i, v := range e.Variables {
		if slices.ContainsFunc(e.Variables[:i], func(earlier wire.Variable) bool { return earlier.Name == v.Name }) {
			return fault.Usage.Errorf("the variable %.40q is given twice", v.Name)
		}
		plan.Needs = append(plan.Needs, gate.Need{Entry: e.Server, Intent: policy.SetVariable{Name: v.Name}}, e.secret(v))
		given = append(given, fmt.Sprintf("%s as %s", strings.TrimSpace(v.Entry), v.Name))
	}
	if given != nil {
		plan.Summary = fmt.Sprintf("(with the secret %s) %s", strings.Join(given, ", "), plan.Summary)
	}
	return nil
}

// Give has the server's commands get the secrets.
func (s *Server) Give(ctx context.Context, env Env) error {
	for _, v := range env.Variables {
		need := env.secret(v)
		value, err := s.grant.Secret(ctx, need)
		entry := s.grant.Entry(need)
		if problem := entry.CheckValue(value); err == nil && problem != nil {
			err = vault.Unusable(entry, problem)
		}
		if err != nil {
			return fault.RanNo.Wrap(fmt.Errorf("nothing ran: %w", err))
		}
		s.env = append(s.env, sshexec.Variable{Name: v.Name, Value: value})
	}
	return nil
}
