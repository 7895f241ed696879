// Command manual writes a manual page for each program and each of its
// commands, from their own help. SOURCE_DATE_EPOCH dates the pages.
//
//	manual FOLDER PROGRAM...
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"cofre/internal/help"
)

// A manual is a set of pages that refer to each other.
type manual struct {
	folder string
	date   time.Time
}

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "manual:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	epoch, err := strconv.ParseInt(os.Getenv("SOURCE_DATE_EPOCH"), 10, 64)
	if err != nil || len(args) < 2 {
		return errors.New("usage: SOURCE_DATE_EPOCH=SECONDS manual FOLDER PROGRAM [PROGRAM ...]")
	}
	m, programs := manual{args[0], time.Unix(epoch, 0).UTC()}, args[1:]
	var names []string
	for _, program := range programs {
		names = append(names, filepath.Base(program))
	}
	for i, program := range programs {
		if err := m.write(ctx, program, nil, page{name: names[i], related: slices.Concat(names[:i], names[i+1:])}); err != nil {
			return err
		}
	}
	return nil
}

// write makes the page of a command, and those of the commands under it.
func (m manual) write(ctx context.Context, program string, command []string, p page) (err error) {
	if p.help, err = help.Read(ctx, program, command...); err != nil {
		return err
	}
	for _, row := range p.help.Under(help.Commands).Rows() {
		if row.Term == "help" {
			continue
		}
		child := page{name: p.name + "-" + row.Term, summary: row.Text, related: []string{p.name}}
		if err := m.write(ctx, program, slices.Concat(command, []string{row.Term}), child); err != nil {
			return err
		}
		p.related = append(p.related, child.name)
	}
	title := fmt.Sprintf(".TH %s 1 %s cofre \"User Commands\"\n", strings.ToUpper(p.name), m.date.Format(time.DateOnly))
	return os.WriteFile(filepath.Join(m.folder, p.name+".1"), []byte(title+p.roff()), 0o644)
}
