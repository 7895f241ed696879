// Package hook answers a coding client that asks whether a prompt may be sent.
package hook

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

const (
	// Override sends a prompt as it is, wherever it stands in it.
	Override = "cofre:send"

	maxInput = 64 << 20
	event    = "UserPromptSubmit"
)

type question struct {
	Event  string `json:"hook_event_name"`
	Prompt string `json:"prompt"`
	// Turn comes from Codex alone, which ignores an answer with a field that it does not know.
	Turn string `json:"turn_id"`
}

func (q question) fromClaude() bool { return q.Turn == "" }

type answer struct {
	Decision string       `json:"decision"`
	Reason   string       `json:"reason"`
	Claude   claudeAnswer `json:"hookSpecificOutput,omitzero"`
}

type claudeAnswer struct {
	Event    string `json:"hookEventName"`
	Suppress bool   `json:"suppressOriginalPrompt"`
}

// Answer reads a client's event, and writes nothing unless its prompt holds a secret.
func Answer(from io.Reader, to io.Writer) error {
	var q question
	if err := json.NewDecoder(io.LimitReader(from, maxInput)).Decode(&q); err != nil {
		return fmt.Errorf("the prompt was not checked, since stdin is not a client's JSON of up to 64 MiB: %w", err)
	}
	if q.Event != event || strings.Contains(strings.ToLower(q.Prompt), Override) {
		return nil
	}
	typed := q.Prompt
	if q.fromClaude() {
		typed = afterReports(typed)
	}
	at := find(typed)
	if at < 0 {
		return nil
	}
	line := 1 + strings.Count(q.Prompt[:len(q.Prompt)-len(typed)+at], "\n")
	a := answer{Decision: "block", Reason: fmt.Sprintf("cofre did not send this prompt: line %d seems to hold a password, key or token. "+
		"For a server, run `cofre add NAME USER@HOST` in your own terminal, and give the agent only the NAME. "+
		"The client may have kept the prompt on this disk. To send it anyway, add %s to it.", line, Override)}
	if q.fromClaude() {
		a.Claude = claudeAnswer{event, true}
	}
	return json.NewEncoder(to).Encode(a)
}

// afterReports skips the reports of background tasks that a prompt starts with.
// Claude Code sends them as prompts, and no user could send a blocked one again.
func afterReports(prompt string) string {
	for {
		report, opened := strings.CutPrefix(strings.TrimLeft(prompt, " \t\r\n"), "<task-notification>")
		_, rest, closed := strings.Cut(report, "</task-notification>")
		if !opened || !closed {
			return prompt
		}
		prompt = rest
	}
}
