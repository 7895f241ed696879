// Package hook answers a coding client that asks whether a prompt may be sent,
// or whether a tool may run.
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
)

// These are the events that the guard answers. cofre's plugin for OpenCode sends the first two.
const (
	PromptEvent       = "UserPromptSubmit" // Claude Code, Codex and Copilot CLI
	ToolEvent         = "PreToolUse"       // Copilot CLI
	GeminiPromptEvent = "BeforeAgent"
	GeminiToolEvent   = "BeforeTool"
	CursorPromptEvent = "beforeSubmitPrompt"
	CursorToolEvent   = "preToolUse"
	CursorShellEvent  = "beforeShellExecution"
	CursorReadEvent   = "beforeReadFile"
)

// A Guard judges prompts and tool calls.
type Guard struct {
	Home string
	// VaultFiles returns the vault's file and its key file. Only a tool call needs them.
	VaultFiles func() []string
}

type question struct {
	Event  string `json:"hook_event_name"`
	Prompt string `json:"prompt"`
	// Turn comes from Codex alone, which ignores an answer with a field that it does not know.
	Turn string `json:"turn_id"`

	Folder string `json:"cwd"`
	Tool   string `json:"tool_name"`
	// Input has a shape of its own for each tool.
	Input json.RawMessage `json:"tool_input"`
	// Command and File stand for Input in Cursor's events for the shell and for a read.
	Command string `json:"command"`
	File    string `json:"file_path"`
}

// An answer has the fields of every client. Each client gets only its own.
type answer struct {
	Decision decision     `json:"decision,omitempty"`
	Reason   string       `json:"reason,omitempty"`
	Claude   claudeAnswer `json:"hookSpecificOutput,omitzero"`

	ToolDecision decision `json:"permissionDecision,omitempty"`
	ToolReason   string   `json:"permissionDecisionReason,omitempty"`

	Continue     *bool    `json:"continue,omitempty"`
	Permission   decision `json:"permission,omitempty"`
	UserMessage  string   `json:"user_message,omitempty"`
	AgentMessage string   `json:"agent_message,omitempty"`
}

type claudeAnswer struct {
	Event    string `json:"hookEventName"`
	Suppress bool   `json:"suppressOriginalPrompt"`
}

// A decision is never to allow: without one, the client's own settings decide.
type decision string

const (
	block   decision = "block"
	deny    decision = "deny"
	askUser decision = "ask"
)

// A verdict is a decision and its reason. The zero verdict has no objection.
type verdict struct {
	decision decision
	reason   string
}

// Answer reads a client's event, and writes the verdict in that client's format.
func (g Guard) Answer(from io.Reader, to io.Writer) error {
	var q question
	if err := json.NewDecoder(io.LimitReader(from, maxInput)).Decode(&q); err != nil {
		return fmt.Errorf("nothing was checked, since stdin is not a client's JSON of up to 64 MiB: %w", err)
	}
	var a answer
	switch q.Event {
	case PromptEvent, GeminiPromptEvent:
		v := judgePrompt(q)
		a.Decision, a.Reason = v.decision, v.reason
		if v.decision == block && q.mayBeClaude() {
			a.Claude = claudeAnswer{PromptEvent, true}
		}
	case ToolEvent:
		v := g.judgeTool(q)
		a.ToolDecision, a.ToolReason = v.decision, v.reason
	case GeminiToolEvent:
		// A policy does the asking: with no terminal, Gemini CLI would wait forever for the answer to a hook's question.
		if v := g.judgeTool(q); v.decision == deny {
			a.Decision, a.Reason = v.decision, v.reason
		}
	case CursorPromptEvent:
		v := judgePrompt(q)
		a.Continue, a.UserMessage = new(v.decision != block), v.reason
	case CursorToolEvent, CursorShellEvent, CursorReadEvent:
		v := g.judgeTool(q)
		if v.decision == askUser && q.Event == CursorToolEvent {
			v = verdict{} // Cursor can ask only in its event for the shell, which follows
		}
		// Cursor needs JSON even when there is no objection.
		return json.NewEncoder(to).Encode(answer{Permission: v.decision, UserMessage: v.reason, AgentMessage: v.reason})
	}
	if a == (answer{}) {
		return nil
	}
	return json.NewEncoder(to).Encode(a)
}

func (q question) mayBeClaude() bool { return q.Event == PromptEvent && q.Turn == "" }

func judgePrompt(q question) verdict {
	if strings.Contains(strings.ToLower(q.Prompt), Override) {
		return verdict{}
	}
	typed := q.Prompt
	if q.mayBeClaude() {
		typed = afterReports(typed)
	}
	secret, found := find(typed)
	if !found {
		return verdict{}
	}
	line := 1 + strings.Count(q.Prompt[:len(q.Prompt)-len(typed)+secret.Start], "\n")
	kind := kindOf(typed, secret)
	return verdict{block, fmt.Sprintf("cofre did not send this prompt: line %d seems to hold %s. "+
		"Run `%s` in your own terminal, and give the agent only the NAME. "+
		"The client may have kept the prompt on this disk. To send it anyway, add %s to it.", line, kind.name, kind.command, Override)}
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
