// Package job writes the shell lines for commands that run on by themselves.
// All that there is to know of a job is on its server, so
// neither a lock nor a restart of the daemon loses it.
package job

import (
	"crypto/rand"
	_ "embed"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"cofre/internal/printable"
)

//go:embed job.sh
var script string

var (
	validID = regexp.MustCompile(`^[a-z2-7]{8}$`)
	comment = regexp.MustCompile(`(?m)^\s*(#.*\n)?`)
	// portable encodes, for printf %b, what fish or csh would not pass on inside quotes.
	// csh would run each row of the script as a command of its own.
	portable = strings.NewReplacer("\n", `\n`, `\`, `\0134`, "'", `\0047`, "!", `\0041`)
)

// An ID names a job.
type ID string

// NewID returns a random one.
func NewID() ID { return ID(strings.ToLower(rand.Text()[:8])) }

// ParseID reads one as it was typed.
func ParseID(text string) (ID, error) {
	if text = strings.ToLower(strings.TrimSpace(text)); validID.MatchString(text) {
		return ID(text), nil
	}
	return "", errors.New("a job's ID is the 8 letters and digits that --detach printed, and `cofre job list NAME` shows")
}

// Start returns the line that starts command, and prints the ID.
func Start(id ID, command string) string { return line("start", string(id), command) }

// List returns the line that prints a table of the jobs.
func List() string { return line("list") }

// Logs returns the line that prints a job's output: its last lines, or all with 0.
func Logs(id ID, lines int) string {
	if lines <= 0 {
		return line("logs", string(id), "+1")
	}
	return line("logs", string(id), strconv.Itoa(lines))
}

// Wait returns the line that exits as the job does, or with 124 after patience.
func Wait(id ID, patience time.Duration) string {
	return line("wait", string(id), strconv.Itoa(int((patience+time.Second-1)/time.Second)))
}

// Kill returns the line that ends a job.
func Kill(id ID) string { return line("kill", string(id)) }

// line names the home outside the script, so that it is the user's under sudo too.
func line(args ...string) string {
	encoded := portable.Replace(comment.ReplaceAllString(script, ""))
	words := []string{`sh -c 'script=$(printf %b "$1"); shift; eval "$script"' cofre`, printable.ShellWord(encoded), `"$HOME"`}
	for _, arg := range args {
		words = append(words, printable.ShellWord(arg))
	}
	return strings.Join(words, " ")
}
