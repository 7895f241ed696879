package main

import (
	"strings"
	"time"
)

// promptGuard times `cofre hook`, which a client runs before each prompt.
func promptGuard(b *bench) []row {
	const sentence = "The password page of shop-2 gives a 502 since release 4.1.7; see auth/login.go and fix it. "
	asking := func(prompt string) trial {
		return func() time.Duration {
			cmd := b.cofre.Command("cofre", "hook")
			cmd.Stdin = strings.NewReader(`{"hook_event_name":"UserPromptSubmit","prompt":"` + prompt + `"}`)
			return b.time(cmd)
		}
	}
	took := inTurn(51, asking(sentence), asking(strings.Repeat(sentence, 100_000/len(sentence))))
	return []row{{what: "`cofre hook`, one sentence", ours: milliseconds(took[0])}, {what: "`cofre hook`, 100 kB", ours: milliseconds(took[1])}}
}
