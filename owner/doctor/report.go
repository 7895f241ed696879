// Package doctor finds what keeps cofre from working, and says how to fix it.
// It edits neither the vault nor the config, and runs no command on any server.
package doctor

import (
	"fmt"
	"io"

	"cofre/internal/printable"
)

// A Report prints findings as they are made.
type Report struct {
	Out io.Writer
	// Broken counts the findings that need fixing.
	Broken int
}

// OK reports something that works.
func (r *Report) OK(format string, args ...any) { r.print("ok", format, args) }

// Note reports something that may be as the owner wants it.
func (r *Report) Note(format string, args ...any) { r.print("note", format, args) }

// Fail reports something that is broken.
func (r *Report) Fail(format string, args ...any) {
	r.Broken++
	r.print("FAIL", format, args)
}

// Fix says what to do about the last finding.
func (r *Report) Fix(format string, args ...any) { r.print("", "fix: "+format, args) }

// More continues a Fix on another line.
func (r *Report) More(text string) { r.print("", "     %s", []any{text}) }

func (r *Report) print(mark, format string, args []any) {
	_, _ = fmt.Fprintf(r.Out, "%-4s  %s\n", mark, printable.Line(fmt.Sprintf(format, args...)))
}
