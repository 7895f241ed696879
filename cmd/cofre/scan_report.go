package main

import (
	"fmt"

	"cofre/internal/cli"
	"cofre/owner/leak"
	"cofre/owner/rotate"
)

func describeFinding(f leak.Finding) string {
	place := f.Path
	switch {
	case f.Kind == leak.InFile:
		place += fmt.Sprint(":", f.Line)
	case f.Kind != leak.InHistory:
		place += fmt.Sprintf(" (%s)", f.Kind)
	case f.File != "" && f.Line == 0:
		place += fmt.Sprintf(" commit %.12s %s (archive)", f.Commit, f.File)
	case f.File != "":
		place += fmt.Sprintf(" commit %.12s %s:%d", f.Commit, f.File, f.Line)
	case f.Commit != "":
		place += fmt.Sprintf(" commit %.12s (message)", f.Commit)
	default:
		place += fmt.Sprintf(" object %.12s", f.Object)
	}
	if f.Past {
		f.Entry += " (a past value)"
	}
	if f.Copies > 1 {
		return fmt.Sprintf("%s: %s, %d copies", place, f.Entry, f.Copies)
	}
	return place + ": " + f.Entry
}

func (s *scan) adviseRotation(entries []string) {
	if len(entries) == 0 {
		cli.Say("all are past values, which the vault has replaced; make sure that nothing still accepts them")
		return
	}
	cli.Say("first change each secret that is still in use, since removing copies does not undo a leak:")
	for _, entry := range entries {
		switch found, err := s.catalog.FindAny(entry); {
		case err != nil:
			cli.Say("  %s: by hand, wherever it is used", entry)
		case found.IsServer():
			cli.Say("  %s", rotate.Advice(found))
		default:
			cli.Say("  %s: %s", entry, rotate.Advice(found))
		}
	}
}

// conclude says what was not done, and what to do next.
func (s *scan) conclude(report *leak.Report) int {
	for _, p := range report.Unread {
		cli.Say("could not read %s: %s", p.Path, p.Reason)
	}
	for _, p := range report.Left {
		cli.Say("left %s alone: %s", p.Path, p.Reason)
	}
	var status int
	read := cli.Count(report.Files, "file")
	if report.Repositories > 0 {
		read += " and " + cli.Count(report.Repositories, "git folder")
	}
	if len(report.Unread) > 0 {
		status, read = statusIncomplete, read+", but the scan is incomplete"
	}
	if len(report.Findings) == 0 {
		cli.Say("found nothing in %s", read)
		return status
	}

	var entries, scrubbed []string
	var inHistory bool
	for _, f := range report.Findings {
		if inHistory = inHistory || f.Kind == leak.InHistory; !f.Past {
			entries = append(entries, f.Entry)
		}
		if f.Scrubbed {
			scrubbed = append(scrubbed, f.Path)
		} else {
			status = statusFound
		}
	}
	cli.Say("found %s in %s", cli.Count(len(report.Findings), "leak"), read)
	if s.scrub {
		cli.Say("scrubbed %s", cli.Count(len(distinct(scrubbed)), "file"))
	}
	s.adviseRotation(distinct(entries))
	if !s.scrub && len(report.Scrubbable()) > 0 {
		cli.Say("then close the agents and shells, and run this again with --scrub")
	}
	if inHistory {
		cli.Say("for git: rewrite with `git filter-repo --replace-text`, drop the stashes that hold a copy, " +
			"run `git reflog expire --expire=now --all && git gc --prune=now`, and force-push; other clones keep their copies")
	}
	return status
}
