package shell

import (
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// redirect keeps descriptors 1 and 2 away from files that are open for
// reading: /dev/stdout would open those again, for writing.
func (w *walker) redirect(s *syntax.Stmt, r *syntax.Redirect) {
	target := w.expand(r.Word)
	w.rewire(r, target)
	fd := ""
	if r.N != nil {
		fd = r.N.Value
	}
	if len(fd) > 1 {
		w.hazard(r, differs) // dash takes it for an argument
	}
	switch r.Op {
	case syntax.RdrIn, syntax.DplIn, syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc:
		if fd == "1" || fd == "2" {
			w.hazard(r, "opens an input as an output")
		}
		w.input(r, target)
		return
	case syntax.DplOut:
		if target.Is("1") || target.Is("2") {
			return
		}
	case syntax.RdrAll, syntax.AppAll:
		// In dash, & ends the command, and words after the target are another.
		if s.Cmd != nil && s.Cmd.End().After(r.OpPos) {
			w.hazard(r, differs)
		}
	}
	if !target.Is("/dev/null") && !target.Is("/dev/stdout") && !target.Is("/dev/stderr") {
		w.Hazards = append(w.Hazards, Hazard{
			Source: w.source(r), Why: "writes a file", File: target.Text,
			Appends: r.Op == syntax.AppOut || r.Op == syntax.AppAll,
		})
	}
}

func (w *walker) input(r *syntax.Redirect, target Word) {
	switch r.Op {
	case syntax.RdrIn:
		if target.MayBeUnder("/dev/tcp/") || target.MayBeUnder("/dev/udp/") {
			w.hazard(r, "may open a network connection")
		}
	case syntax.DplIn:
		if !target.IsNumber() {
			w.hazard(r, differs)
		}
	case syntax.Hdoc, syntax.DashHdoc:
		if r.Hdoc != nil {
			w.unrolled += len(w.source(r.Hdoc)) // it may lie past the end of its loop
		}
		if !w.plainHeredoc(r, target.Text) {
			w.hazard(r.Word, "starts a here-document whose end the shells may not agree on")
		}
	}
}

var plainDelimiter = regexp.MustCompile(`^(\\?\w+|'\w+'|"\w+")$`)

// plainHeredoc reports whether a document ends at the first line that is its
// delimiter, and at no other, however its expansions are parsed.
func (w *walker) plainHeredoc(r *syntax.Redirect, delimiter string) bool {
	if w.substitutions > 0 || !r.ClosePos.IsValid() || !plainDelimiter.MatchString(w.source(r.Word)) {
		return false
	}
	end := r.ClosePos.Offset()
	start := end
	if r.Hdoc != nil {
		start = min(r.Hdoc.Pos().Offset(), end)
	}
	body := w.slice(start, end)
	for line := range strings.Lines(body) {
		if strings.TrimSpace(line) == delimiter || strings.HasSuffix(line, "\\\n") {
			return false
		}
	}
	return strings.HasSuffix(strings.TrimRight(w.slice(0, end), "\t"), "\n")
}

// spelledInput is the text of a statement's here-document or here-string.
func (w *walker) spelledInput(s *syntax.Stmt) string {
	for _, r := range s.Redirs {
		if r.Op == syntax.WordHdoc {
			return w.expand(r.Word).Text
		}
		if r.Hdoc != nil {
			var e expansion
			w.parts(&e, r.Hdoc.Parts, true, closers{})
			return string(e.text)
		}
	}
	return ""
}
