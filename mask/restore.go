package mask

import (
	"bytes"
	"errors"
	"io"

	"cofre/mask/mark"
)

// maxCopies bounds how far Restore can grow a file, by a mask that is repeated.
const maxCopies = 8

// The errors of Restore.
var (
	ErrUnexplained = errors.New("it holds a mask that is damaged, or stands for nothing in the file as it is now")
	ErrExposed     = errors.New("a mask has moved, or its line has changed, so that its secret would no longer be masked as it was")
	ErrRepeated    = errors.New("it repeats a mask too many times")
)

// Restore turns each mask in edited back into the bytes that it stands for in
// current. What current has as plain text stays so, even if it looks like a mask.
func (m Masker) Restore(edited, current []byte) ([]byte, error) {
	meanings := m.meanings(current)
	var restored []byte
	undone := make(map[string]int)
	for before, mask, after := mark.Cut(edited); ; before, mask, after = mark.Cut(after) {
		if restored = append(restored, before...); mask == nil {
			break
		}
		switch hidden := meanings[string(mask)]; {
		case hidden != nil:
			restored = append(restored, hidden...)
			undone[string(mask)]++
		case bytes.Contains(current, mask):
			restored = append(restored, mask...)
		default:
			return nil, ErrUnexplained
		}
		if len(restored) > len(edited)+maxCopies*len(current) {
			return nil, ErrRepeated
		}
	}
	if len(meanings) > 0 && mark.Traces(restored) > mark.Traces(current) {
		return nil, ErrUnexplained
	}

	again, _ := m.Bytes(restored)
	for _, mask, after := mark.Cut(again); mask != nil; _, mask, after = mark.Cut(after) {
		undone[string(mask)]--
	}
	for _, inClear := range undone {
		if inClear > 0 {
			return nil, ErrExposed
		}
	}
	return restored, nil
}

// meanings returns what each mask of text stands for, or nil for one that stands for two things.
func (m Masker) meanings(text []byte) map[string][]byte {
	meanings, tagger := make(map[string][]byte), m.Key.tagger()
	m.Exact = func(hidden []byte) error {
		mask := string(tagger.appendMask(nil, hidden))
		if earlier, seen := meanings[mask]; seen && !bytes.Equal(earlier, hidden) {
			hidden = nil
		}
		meanings[mask] = hidden
		return nil
	}
	// In one piece, so that no secret is long enough to go out before its end is known.
	w := m.forFile(text).NewWriter(io.Discard)
	w.buffer = text
	_ = w.Close() // neither Discard nor Exact fails
	return meanings
}
