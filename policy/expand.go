package policy

import (
	"fmt"

	"cofre/internal/linelimit"
	"cofre/policy/program"
	"cofre/policy/shell"
)

// Limits on a command. Past them it is denied in every profile.
const (
	MaxDepth = 64 // levels of nesting and of wrappers

	// maxWork bounds the bytes of all scripts and calls together, as each wrapper hands its words on.
	maxWork = 1 << 20
	// maxStdinWork is maxWork for a command with stdin.
	maxStdinWork = maxWork + 8*MaxStdin
)

var (
	errTooDeep = fmt.Errorf("the command is nested deeper than the limit of %d levels", MaxDepth)
	errTooMuch = fmt.Errorf("the command, with all that its variables and wrappers repeat, is longer than the limit of %d bytes", maxWork)
)

// A script is a parsed line, with a step for each of its calls.
type script struct {
	shell.Script
	text  string
	steps []step
}

// A step is a call, with all that it runs if it is a wrapper.
type step struct {
	*shell.Call
	effect  program.Effect
	steps   []step
	scripts []script
}

// expand follows a line through its wrappers. It is the only code that enforces the limits,
// and it does no costly search. Verdicts, traffic and exposure are all read from its result.
func expand(line string, stdin feed) (script, error) {
	if err := linelimit.Check(line, linelimit.MaxBytes); err != nil {
		return script{}, err
	}
	e := expander{budget: maxWork}
	if stdin.text != "" {
		e.budget = maxStdinWork
	}
	s := e.script(line, shell.Start(), stdin, MaxDepth)
	return s, e.err
}

type expander struct {
	budget int // bytes that are left
	err    error
}

// spend reports whether the walk may go on.
func (e *expander) spend(bytes int) bool {
	if e.budget -= bytes; e.budget < 0 && e.err == nil {
		e.err = errTooMuch
	}
	return e.err == nil
}

func (e *expander) script(text string, from shell.Place, stdin feed, levels int) script {
	if !e.spend(len(text)) {
		return script{}
	}
	parsed, err := shell.Parse(text, from, levels)
	if err != nil {
		e.err = errTooDeep
	}
	return script{parsed, text, e.steps(parsed.Calls, stdin.inScript(text), levels)}
}

func (e *expander) steps(calls []shell.Call, stdin feed, levels int) []step {
	if levels == 0 && len(calls) > 0 {
		e.err = errTooDeep
	}
	steps := make([]step, len(calls))
	for i := range calls {
		c := &calls[i]
		innerStdin := stdin.give(c)
		if !e.spend(c.Size()) {
			return nil
		}
		s := step{Call: c, effect: program.Examine(*c)}
		s.steps = e.steps(s.effect.Calls, innerStdin, levels-1)
		for _, text := range s.effect.Scripts {
			s.scripts = append(s.scripts, e.script(text, s.effect.Place, innerStdin, levels-1))
		}
		steps[i] = s
	}
	return steps
}
