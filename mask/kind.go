package mask

import (
	"bytes"
	"regexp"
	"slices"
)

// headSize is how far into a stream its kind shows, as for git and grep.
const headSize = 8000

var (
	// What is in /proc/PID/environ has NULs, and is text all the same.
	environment = regexp.MustCompile(`^[A-Za-z_]\w*=[^\x00-\x1f]*(\x00[A-Za-z_]\w*=|\x00?$)`)
	dump        = regexp.MustCompile(`(?m)^(-- (MySQL|MariaDB|PostgreSQL database( cluster)?) dump|/\*M?!\d{5,6}|PRAGMA foreign_keys=OFF;|` +
		`INSERT INTO .* VALUES|COPY .* FROM stdin;)`)
)

// A kind is what a stream is, as far as it has come.
type kind struct {
	head []byte
	// binary is set from a NUL in the head on, unless it only parts two texts, as for find -print0.
	binary, hasNUL, hasControl bool
}

// observe takes note of the start of chunk, which is not empty, and returns the part that is of one kind.
func (k *kind) observe(chunk []byte) []byte {
	if len(k.head) == headSize {
		k.hasNUL = k.hasNUL || bytes.IndexByte(chunk, 0) >= 0
		return chunk
	}
	if nul := bytes.IndexByte(chunk[1:], 0); nul >= 0 && !k.binary {
		chunk = chunk[:1+nul]
	}
	if chunk[0] == 0 {
		k.hasNUL, k.binary = true, k.binary || k.hasControl || len(k.head) == 0 || k.head[len(k.head)-1] == 0
	}
	part := chunk[:min(len(chunk), headSize-len(k.head))]
	k.head, k.hasControl = append(k.head, part...), k.hasControl || slices.ContainsFunc(part, isControl)
	return chunk
}

func isControl(b byte) bool { return b != 0 && b < ' ' && (b < '\a' || b > '\r') && b != '\x1b' }

// Damaged names the kind of stream, if it is one that people store and a mask
// has spoilt it; else it is empty.
func (w *Writer) Damaged() string {
	switch {
	case w.masks == 0:
	case w.kind.hasNUL && !environment.Match(w.kind.head):
		return "binary data"
	case dump.Match(w.kind.head):
		return "a database dump"
	}
	return ""
}
