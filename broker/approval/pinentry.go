package approval

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"cofre/internal/printable"
)

const (
	// A line of pinentry's protocol has at most 1,000 bytes, so a long command takes several pages.
	pageSize = 850
	maxPages = 12
	// Only the start of a longer script is shown.
	maxScript, maxScriptLines = 4000, 100
	// width is where lines are broken, so that no word runs off the screen.
	width = 72
	// maxTries is how often a page is shown while what is typed is none of its codes.
	maxTries = 20

	// dialogFor is the time that the dialog offers. timedNote explains it, and must fit on a line after pageSize.
	dialogFor = 15 * time.Minute
	timedNote = "%0AAn answer for 15 minutes also allows later requests there,%0Aexcept destructive ones and exact copies."
)

// A choice is one of the answers that a page offers.
type choice struct {
	verb   string // completes "Type 1234 to …"
	answer Answer
}

// Pinentries are where the dialog is looked for. They are fixed, since the
// agent may be able to edit a config file, or a folder on PATH.
func Pinentries() []string {
	return []string{
		"/usr/bin/pinentry", "/usr/bin/pinentry-qt", "/usr/bin/pinentry-gtk-2", "/usr/bin/pinentry-gtk", "/usr/bin/pinentry-gnome3",
		"/usr/local/bin/pinentry", "/run/current-system/sw/bin/pinentry",
	}
}

// Confirm shows a request in the first of programs that has a dialog to show.
// It returns false if none has, if the command is too long to show whole, if the
// dialog is closed with no answer, or if ctx ends.
func Confirm(ctx context.Context, programs, env []string, request Request) (Answer, bool) {
	pages := paginate(request)
	if len(pages) > maxPages {
		return Answer{}, false
	}
	for _, program := range programs {
		answer, err := confirm(ctx, program, env, pages, request.Routine())
		switch {
		case ctx.Err() != nil, errors.Is(err, errClosed):
			return Answer{}, false
		case err == nil:
			answer.By = "dialog"
			return answer, true
		}
	}
	return Answer{}, false
}

// confirm takes an answer on every page, so that no page can be skipped unseen.
func confirm(ctx context.Context, program string, env, pages []string, routine bool) (answer Answer, err error) {
	dialog, err := startPinentry(ctx, program, env)
	if err != nil {
		return Answer{}, err
	}
	defer dialog.close()
	for i, page := range pages {
		choices := []choice{{"allow once", Answer{Allow: true}}}
		if i+1 < len(pages) {
			choices[0].verb = fmt.Sprintf("see page %d of %d", i+2, len(pages))
		} else if routine {
			page += timedNote
			choices = append(choices, choice{"allow for 15 minutes", Answer{Allow: true, For: dialogFor}})
		}
		if answer, err = choose(dialog, page, append(choices, choice{verb: "refuse"})...); err != nil || !answer.Allow {
			break
		}
	}
	return answer, err
}

// choose has the owner type the code of one of the choices. Buttons would not
// do: a dialog takes the keyboard from an owner who is typing, and Space, Enter
// or Escape then presses one. The codes are random, so that neither ordinary
// text nor the answer to an earlier dialog is one of them.
func choose(dialog *pinentry, page string, choices ...choice) (Answer, error) {
	codes := newCodes(len(choices))
	offers := make([]string, len(choices))
	for i, c := range choices {
		offers[i] = codes[i] + " to " + c.verb
	}
	prompt := "Type " + strings.Join(offers[:len(offers)-1], ", ") + ", or " + offers[len(offers)-1]
	script := []string{"SETTITLE cofre: " + prompt, "SETDESC " + page, "SETPROMPT " + prompt + ":", "SETOK Answer", "SETCANCEL Not now", "GETPIN"}
	for range maxTries {
		typed, err := dialog.send(script...)
		if err != nil {
			return Answer{}, err
		}
		if i := slices.Index(codes, strings.TrimSpace(typed)); i >= 0 {
			return choices[i].answer, nil
		}
		script = []string{"SETERROR That was not one of the codes.", "GETPIN"}
	}
	return Answer{}, errClosed
}

// newCodes returns n different numbers of four digits.
func newCodes(n int) (codes []string) {
	for len(codes) < n {
		if code := strconv.Itoa(1000 + rand.N(9000)); !slices.Contains(codes, code) {
			codes = append(codes, code)
		}
	}
	return codes
}

// paginate returns the dialog's text, escaped for the protocol.
func paginate(request Request) []string {
	lines := []string{printable.Line(fmt.Sprintf("Request %s: run on %s?", request.ID, request.Places())), ""}
	lines = append(lines, "$ "+printable.Command(request.Command))
	script := printable.Script(request.Script)
	if len(request.Script) > maxScript || len(script) > maxScriptLines {
		script = append(printable.Script(request.Script[:min(len(request.Script), maxScript)]), "")
		script = append(script[:min(len(script), maxScriptLines)], "The script goes on. To read all of it, run: cofre approve")
	}
	lines = slices.Concat(lines, script, []string{""}, request.Remarks())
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
