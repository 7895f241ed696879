package testrig

import (
	"regexp"
	"syscall"
)

// The title of cofre's dialog repeats its prompt, which holds the codes.
const pinentryTitle = "^cofre: "

// A Screen is a private X server on which the real pinentry can be answered.
type Screen struct{ display *display }

// StartScreen starts one.
func StartScreen(t TB) *Screen {
	t.Helper()
	Need(t, "pinentry-gtk-2")
	return &Screen{startDisplay(t)}
}

// StartPrompter starts gcr's prompter, which draws the dialogs of a pinentry-gnome3 on that bus.
func (s *Screen) StartPrompter(bus *Bus) (stop func()) {
	t := s.display.t
	t.Helper()
	prompter := spawn(t, launch{
		argv:  []string{"/usr/libexec/gcr-prompter"},
		env:   append(bus.env(), s.Variable(), "GCR_PERSIST=1", "NO_AT_BRIDGE=1"),
		endBy: syscall.SIGKILL,
	})
	prompter.await("the prompter is on the bus", func() bool { return bus.owned("org.gnome.keyring.SystemPrompter") })
	return prompter.stop
}

// Variable is DISPLAY=…, for the environment of the program that runs pinentry.
func (s *Screen) Variable() string { return s.display.variable }

// Dialogs counts those that are showing.
func (s *Screen) Dialogs() int { return len(s.display.windows(pinentryTitle)) }

// Confirm waits for a dialog, and allows its request or turns its page.
func (s *Screen) Confirm() { s.Choose("allow|see page") }

// Refuse waits for a dialog, and refuses its request.
func (s *Screen) Refuse() { s.Choose("refuse") }

// Choose waits for a dialog, and enters the code of the answer that matches a regular expression.
func (s *Screen) Choose(answer string) {
	s.display.t.Helper()
	s.Enter(s.Code(answer))
}

// Code waits for a dialog, and returns the code of the answer that matches a regular expression.
func (s *Screen) Code(answer string) string {
	s.display.t.Helper()
	offer := regexp.MustCompile(`(\d+) to (?:` + answer + `)`)
	var found []string
	Eventually(s.display.t, "a dialog that offers to "+answer, func() bool {
		title, _ := s.display.xdotool("search", "--onlyvisible", "--name", pinentryTitle, "getwindowname")
		found = offer.FindStringSubmatch(title)
		return found != nil
	})
	return found[1]
}

// Enter waits for a dialog, types a line, and waits until that dialog has closed.
func (s *Screen) Enter(line string) {
	s.display.t.Helper()
	s.display.send(pinentryTitle, "type", "--", line)
	s.Press("Return")
}

// Press waits for a dialog, presses keys, and waits until that dialog has closed.
func (s *Screen) Press(keys ...string) {
	s.display.t.Helper()
	s.display.answer(pinentryTitle, keys...)
}
