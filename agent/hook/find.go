package hook

import (
	"cofre/mask/mark"
	"cofre/mask/recognize"
)

// find returns where a secret starts, or -1. Pasted files and commands are read
// as a server's output is; sentences need rules of their own.
func find(prompt string) int {
	at := inSentence(prompt)
	recognize.NewTable().NewScanner().Scan([]byte(prompt), 0, len(prompt), true, func(s recognize.Span) {
		if s.Sure && (at < 0 || s.Start < at) && !mark.In([]byte(prompt[s.Start:s.End])) {
			at = s.Start
		}
	})
	return at
}
