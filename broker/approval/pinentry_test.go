package approval

import (
	"context"
	"strings"
	"testing"

	"cofre/dev/testrig"
)

const (
	gnome3 = "/usr/bin/pinentry-gnome3"
	gtk2   = "/usr/bin/pinentry-gtk-2"
	tty    = "/usr/bin/pinentry-tty"
)

// A desktop is a private screen and bus, on which the real pinentries run.
type desktop struct {
	*testrig.Screen
	t   *testing.T
	bus *testrig.Bus
	env []string
}

// A dialogResult is what Confirm returned.
type dialogResult struct {
	Answer
	answered bool
}

var (
	dialogAllowed    = dialogResult{Answer{Allow: true, By: "dialog"}, true}
	dialogRefused    = dialogResult{Answer{By: "dialog"}, true}
	dialogUnanswered = dialogResult{}
)

func newDesktop(t *testing.T) *desktop {
	t.Parallel()
	testrig.Need(t, gnome3, gtk2, tty)
	home := testrig.NewHome(t)
	d := &desktop{Screen: testrig.StartScreen(t), t: t, bus: testrig.StartBus(t, home)}
	d.env = append(home.Env(), d.Variable())
	return d
}

// show starts a Confirm. The function that it returns checks the result, and that no dialog is left.
func (d *desktop) show(ctx context.Context, command string, programs ...string) (want func(dialogResult)) {
	request := Request{ID: "k7", Command: command, Targets: []Target{{Entry: "web", Reason: "it uses sudo"}}}
	results := make(chan dialogResult, 1)
	go func() {
		answer, answered := Confirm(ctx, programs, d.env, request)
		results <- dialogResult{answer, answered}
	}()
	return func(want dialogResult) {
		d.t.Helper()
		testrig.Eventually(d.t, "Confirm returns", func() bool { return len(results) > 0 })
		if got := <-results; got != want {
			d.t.Errorf("got %+v, want %+v", got, want)
		}
		testrig.Eventually(d.t, "no dialog is left", func() bool { return d.Dialogs() == 0 })
	}
}

func TestOnlyATypedCodeAnswersTheDialog(t *testing.T) {
	for name, program := range map[string]string{"gnome3": gnome3, "gtk-2": gtk2} {
		t.Run(name, func(t *testing.T) {
			d := newDesktop(t)
			d.StartPrompter(d.bus)

			// Had any of this typing answered, there would be no dialog left to answer otherwise.
			for _, last := range []struct {
				answer string
				want   dialogResult
			}{{"refuse", dialogRefused}, {"allow", dialogAllowed}} {
				want := d.show(t.Context(), "sudo reboot", program)
				d.Press("Return")
				d.Press("space", "Return")
				for _, line := range []string{"yes", "no", "go on and allow it ", "port " + d.Code("allow")} {
					d.Enter(line)
				}
				d.Choose(last.answer)
				want(last.want)
			}

			// Escape is no refusal, and does not bring up the next pinentry.
			want := d.show(t.Context(), "sudo reboot", program, gtk2)
			d.Press("Escape")
			want(dialogUnanswered)

			ctx, cancel := context.WithCancel(t.Context())
			want = d.show(ctx, "sudo reboot", program)
			d.Code("allow")
			cancel()
			want(dialogUnanswered)
		})
	}
}

func TestStrayKeyTurnsNoPage(t *testing.T) {
	d := newDesktop(t)
	want := d.show(t.Context(), "echo "+strings.Repeat("x", pageSize), gtk2)
	d.Press("Return")
	d.Choose("see page 2 of 2")
	d.Choose("allow")
	want(dialogAllowed)
}

func TestPinentryWithNoDialogGivesNoAnswer(t *testing.T) {
	d := newDesktop(t)
	unusable := []string{tty, gnome3, "/no/such/pinentry"} // this bus has no prompter
	d.show(t.Context(), "sudo reboot", unusable...)(dialogUnanswered)

	want := d.show(t.Context(), "sudo reboot", append(unusable, gtk2)...)
	d.Confirm()
	want(dialogAllowed)
}

func TestCrashOfThePrompterIsNoRefusal(t *testing.T) {
	d := newDesktop(t)
	crash := d.StartPrompter(d.bus)
	want := d.show(t.Context(), "sudo reboot", gnome3)
	d.Code("allow")
	crash()
	want(dialogUnanswered)
}
