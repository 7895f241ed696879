package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"cofre/internal/help"
)

const (
	description = "DESCRIPTION"
	exitStatus  = "EXIT STATUS"
	statuses    = "Exit statuses"
)

// A section holds the blocks whose heading starts a certain way.
type section struct {
	title, heading string
	render         func(help.Block) string
}

// sections is in the order of man-pages(7).
var sections = []section{
	{"SYNOPSIS", help.Usage, synopsis},
	{description, "", anyBlock},
	{"COMMANDS", help.Commands, table},
	{"OPTIONS", help.Flags, table},
	{exitStatus, statuses, anyBlock},
	{"EXAMPLES", "Example", verbatim},
}

// A page is the manual of one command.
type page struct {
	name, summary string
	related       []string
	help          help.Page
}

// roff returns all but the title line.
func (p page) roff() string {
	bodies, loose := make(map[string]string), description
	for _, block := range p.help {
		i := slices.IndexFunc(sections, func(s section) bool { return s.heading != "" && strings.HasPrefix(block.Heading, s.heading) })
		switch {
		case strings.Contains(block.Lines[0], "[command] --help"):
		case i < 0:
			bodies[loose] += anyBlock(block)
		default:
			bodies[sections[i].title] += sections[i].render(block)
		}
		if block.Heading == help.Flags { // whatever follows them is about the status
			loose = exitStatus
		}
	}

	first, _, _ := strings.Cut(strings.Join(p.help[0].Lines, " ")+" ", ". ")
	// Flags and paths must not be hyphenated, nor spread out to fill a line.
	var text strings.Builder
	text.WriteString(".nh\n.ad l\n.SH NAME\n" + escape(p.name+" - "+cmp.Or(p.summary, first)))
	for _, s := range sections {
		if body := bodies[s.title]; body != "" {
			text.WriteString(".SH " + s.title + "\n" + strings.TrimPrefix(body, ".PP\n"))
		}
	}
	return text.String() + ".SH SEE ALSO\n.BR " + strings.Join(p.related, " (1),\n.BR ") + " (1)\n"
}

func anyBlock(block help.Block) (text string) {
	if !block.Indented {
		return ".PP\n" + escape(block.Lines...)
	}
	if block.Heading != "" && block.Heading != statuses {
		text = ".PP\n" + escape(block.Heading+":")
	}
	if block.Rows() != nil {
		return text + table(block)
	}
	return text + ".PP\n.RS 4\n" + verbatim(block) + ".RE\n"
}

func synopsis(block help.Block) string { return ".nf\n" + escape(block.Lines...) + ".fi\n" }

func verbatim(block help.Block) string { return ".EX\n" + escape(block.Lines...) + ".EE\n" }

func table(block help.Block) string {
	var text strings.Builder
	for _, row := range block.Rows() {
		text.WriteString(".TP\n.B " + escape(row.Term, row.Text))
	}
	return text.String()
}

// glyphs keeps what a reader may paste into a shell from being typeset.
var glyphs = map[rune]string{'\\': `\e`, '-': `\-`, '\'': `\(aq`, '"': `\(dq`, '`': `\(ga`, '~': `\(ti`, '^': `\(ha`}

func escape(lines ...string) string {
	var text strings.Builder
	for _, line := range lines {
		if strings.HasPrefix(line, ".") {
			text.WriteString(`\&`)
		}
		for _, r := range line {
			if r > unicode.MaxASCII {
				fmt.Fprintf(&text, `\[u%04X]`, r)
			} else {
				text.WriteString(cmp.Or(glyphs[r], string(r)))
			}
		}
		text.WriteByte('\n')
	}
	return text.String()
}
