package policy

import (
	"cmp"

	"cofre/policy/program"
	"cofre/policy/shell"
)

// Traffic is what a line does with its stdin and stdout.
type Traffic struct {
	Input program.Input
	// MayRunInput is set if a shell, an interpreter or a database client may run the line's stdin, even
	// after a filter such as gunzip. That stdin belongs in [RunShell].
	MayRunInput bool
	// Data is set if some part writes a dump, an archive or compressed data to the line's own stdout.
	Data bool
	// Protocol is set if the line is the remote end of a stock tool.
	Protocol program.Protocol
	// Push is set if that tool is git push, and SFTP if it is sftp or scp.
	Push, SFTP bool
	// Upload is set if rsync or tar stores the files that the line's stdin names.
	Upload *program.Upload
	// Unsupported is set if the line is a two-way program that cofre cannot carry.
	// It is a sentence that names the program and the way that works.
	Unsupported string
}

// TrafficOf says what a line does with its stdin and stdout.
func TrafficOf(line string) Traffic {
	s, err := expand(line, feed{})
	if err != nil {
		return Traffic{Input: program.MayRead}
	}
	var t tracer
	stdout := &stream{own: true}
	t.script(s, wiring{in: &stream{own: true, input: true}, out: stdout})
	t.Data = stdout.data
	if t.twoWay != "" && (t.mixed || t.Unsupported != "") {
		t.Protocol = program.NoProtocol
		t.Unsupported = cmp.Or(t.Unsupported, "cofre carries "+t.twoWay+" only if it has the line's stdin and stdout to itself: "+
			"run other commands in a call of their own, and use no pipe or redirection")
	}
	return t.Traffic
}

// A stream is what is known of one stdin, stdout or pipe.
type stream struct {
	own      bool // it is the line's
	file     bool
	input    bool // it is sure to carry the line's stdin
	filtered bool // it may carry the line's stdin, after known filters
	derived  bool // it may carry something made of the line's stdin
	data     bool
}

// wiring is a [shell.Wiring] with its streams looked up.
type wiring struct {
	in, out *stream
	unsure  bool
	// moved is set inside a wrapper that changes what a path means, such as docker exec.
	moved bool
}

// tracer follows a line's streams through its calls, from left to right.
type tracer struct {
	Traffic
	twoWay string // the program that speaks Protocol
	mixed  bool   // something else may use the streams
}

func (t *tracer) script(s script, outer wiring) {
	if s.MayRead && outer.in.own {
		t.Input, t.mixed = max(t.Input, program.MayRead), true
	}
	t.mixed = t.mixed || s.Redirects
	pipes := map[shell.Stream]*stream{}
	find := func(s shell.Stream, own *stream) *stream {
		switch {
		case s == shell.Own:
			return own
		case s < 0:
			return &stream{file: s == shell.File}
		case pipes[s] == nil:
			pipes[s] = &stream{}
		}
		return pipes[s]
	}
	for _, step := range s.steps {
		t.step(step, wiring{find(step.Stdin, outer.in), find(step.Stdout, outer.out), outer.unsure || step.Unsure, outer.moved})
	}
}

func (t *tracer) step(s step, w wiring) {
	flow := program.FlowOf(*s.Call, s.effect)
	t.follow(flow, w)
	if !s.effect.Wraps() {
		w.out.data = w.out.data || flow.Output == program.Data || flow.Output == program.LikeInput && w.in.data
		if !s.Guessed {
			t.protocol(*s.Call, flow, w)
		}
		return
	}
	if w.unsure = w.unsure || flow.MayNotRun; flow.Detaches {
		w.in = &stream{}
	}
	w.moved = w.moved || flow.LogsIn || s.effect.Place.Folder != s.Place.Folder
	for _, inner := range s.steps {
		t.step(inner, w)
	}
	for _, inner := range s.scripts {
		t.script(inner, w)
	}
}

// follow notes what a call does with the line's stdin.
func (t *tracer) follow(f program.Flow, w wiring) {
	if w.in.own || w.in.derived {
		t.MayRunInput = t.MayRunInput || f.MayRunInput
		w.out.derived = w.out.derived || f.Input != program.NoInput
	}
	if w.in.own {
		t.Input = max(t.Input, min(f.Input, program.MayRead))
	}
	if !w.in.input && !w.in.filtered {
		return
	}
	w.out.filtered = w.out.filtered || f.Filters || f.MayFilter
	if f.Upload != nil {
		f.Upload.Unsure = f.Upload.Unsure || w.moved || t.Upload != nil
		t.Upload = f.Upload
	}
	if !w.in.input {
		return
	}
	w.out.input = w.out.input || f.Filters
	switch {
	case w.unsure:
	case f.Input == program.Script:
		t.Input = program.Script
	case f.Input >= program.Stores, f.Filters && w.out.file:
		t.Input = max(t.Input, program.Stores)
	}
}

// protocol notes a two-way program, or a call that would disturb one.
func (t *tracer) protocol(c shell.Call, f program.Flow, w wiring) {
	name, _ := program.Name(c.Words[0])
	switch {
	case f.Instead != "":
		t.Unsupported = "cofre cannot carry the two-way protocol of " + shell.Quote(name) + ": " + f.Instead
	case f.Protocol != program.NoProtocol:
		t.mixed = t.mixed || t.twoWay != "" || !w.in.own || !w.out.own || w.unsure
		t.twoWay, t.Protocol, t.Push, t.SFTP = shell.Quote(name), f.Protocol, f.Push, f.SFTP
	case !f.Silent:
		t.mixed = true
	}
}
