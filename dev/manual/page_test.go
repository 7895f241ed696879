package main

import (
	"os/exec"
	"strings"
	"testing"

	"cofre/dev/testrig"
	"cofre/internal/help"
)

const sample = `Do a thing. It reads
.env and 'quotes' as text…

Steps:
  one \ step
    and a half

Usage:
  thing NAME

Examples:
  thing "~/a  b"    # it's ` + "`so`" + `

Flags:
  -o, --output file   keep it

Use "thing [command] --help" for more information about a command.

Exit statuses:
  2     wrong
        usage
`

const rendered = `
NAME
       thing - Do a thing

SYNOPSIS
       thing NAME

DESCRIPTION
       Do a thing. It reads .env and 'quotes' as text…

       Steps:

           one \ step
             and a half

OPTIONS
       -o, --output file
              keep it

EXIT STATUS
       2      wrong usage

EXAMPLES
       thing "~/a  b"    # it's ` + "`so`" + `

SEE ALSO
       other(1), more-of-it(1)
`

func TestPageRenders(t *testing.T) {
	testrig.Need(t, "groff")
	// Versions of groff differ in their indent.
	groff := exec.Command("groff", "-man", "-ww", "-Tutf8", "-P-cbou", "-rIN=7n", "-rBP=7n")
	groff.Stdin = strings.NewReader(".TH THING 1 2000-01-01 thing Manual\n" + page{name: "thing", related: []string{"other", "more-of-it"}, help: help.Parse(sample)}.roff())
	got, err := groff.CombinedOutput()
	if err != nil || !strings.Contains(string(got), rendered) || strings.Contains(string(got), "warning") {
		t.Errorf("%v; got:\n%s\nwant:%s", err, got, rendered)
	}
}
