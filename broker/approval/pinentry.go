package approval

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"cofre/internal/printable"
)

const (
	// A line of pinentry's protocol has at most 1,000 bytes, so a long command takes several pages.
	pageSize = 850
	maxPages = 12
	// width is where lines are broken, so that no word runs off the screen.
	width = 72

	// libgpg-error's codes for the Cancel button, and for a closed window.
	codeCanceled, codeNotConfirmed = 99, 114
)

var errDeclined = errors.New("declined")

// Pinentries are where the dialog is looked for. They are fixed, since the
// agent may be able to edit a config file, or a folder on PATH.
func Pinentries() []string {
	return []string{
		"/usr/bin/pinentry", "/usr/bin/pinentry-qt", "/usr/bin/pinentry-gtk-2", "/usr/bin/pinentry-gtk", "/usr/bin/pinentry-gnome3",
		"/usr/local/bin/pinentry", "/run/current-system/sw/bin/pinentry",
	}
}

// Confirm shows a request in the first of programs that has a dialog to show.
// It returns false if none has, if the command is too long to show whole, or if ctx ends.
func Confirm(ctx context.Context, programs, env []string, request Request) (Answer, bool) {
	pages := paginate(request)
	if len(pages) > maxPages {
		return Answer{}, false
	}
	for _, program := range programs {
		if err := confirm(ctx, program, env, pages); ctx.Err() == nil && (err == nil || errors.Is(err, errDeclined)) {
			return Answer{Allow: err == nil, By: "dialog"}, true
		}
	}
	return Answer{}, false
}

func confirm(ctx context.Context, program string, env, pages []string) error {
	cmd := exec.CommandContext(ctx, program)
	// With no terminal of its own, one for terminals fails rather than draw on the daemon's.
	cmd.Env, cmd.Dir, cmd.SysProcAttr = env, "/", &syscall.SysProcAttr{Setsid: true}
	in, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	defer func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}()

	script := []string{"", "SETTITLE cofre", "SETCANCEL Refuse"}
	for i, page := range pages {
		button := "Allow"
		if i+1 < len(pages) {
			button = fmt.Sprintf("Page %d of %d", i+2, len(pages))
		}
		script = append(script, "SETDESC "+page, "SETOK "+button, "CONFIRM")
	}
	replies := bufio.NewScanner(out)
	for _, line := range script {
		if line != "" { // the first reply is a greeting
			_, _ = io.WriteString(in, line+"\n")
		}
		if err := reply(replies); err != nil {
			return err
		}
	}
	return nil
}

func reply(lines *bufio.Scanner) error {
	for lines.Scan() {
		words := strings.Fields(lines.Text())
		switch {
		case len(words) > 0 && words[0] == "OK":
			return nil
		case len(words) > 1 && words[0] == "ERR":
			if code, _ := strconv.Atoi(words[1]); code&0xffff == codeCanceled || code&0xffff == codeNotConfirmed {
				return errDeclined
			}
			return errors.New(lines.Text())
		}
	}
	return io.ErrUnexpectedEOF
}

// paginate returns the dialog's text, escaped for the protocol.
func paginate(request Request) []string {
	lines := []string{printable.Line(fmt.Sprintf("Request %s: run on %s?", request.ID, request.Places())), ""}
	lines = append(lines, "$ "+printable.Command(request.Command), "")
	lines = append(lines, request.Remarks()...)
	pages := []string{""}
	for _, line := range lines {
		pieces := slices.Collect(slices.Chunk([]rune(line), width))
		if line == "" {
			pieces = [][]rune{nil}
		}
		for _, piece := range pieces {
			escaped := strings.ReplaceAll(string(piece), "%", "%25") + "%0A"
			if len(pages[len(pages)-1])+len(escaped) > pageSize {
				pages = append(pages, "")
			}
			pages[len(pages)-1] += escaped
		}
	}
	return pages
}
