// Package mark knows what a mask looks like, so that one is never taken for
// the secret that it hides. It is small enough for the thin clients.
package mark

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"

	"cofre/internal/fault"
)

const (
	prefix = "COFRE_MASKED_"
	// TagSize is the number of bytes in a mask's tag, which it shows in hex.
	TagSize = 6
	size    = len(prefix) + 2*TagSize
)

const holdsMask = "holds a mask (" + prefix + "…), which would take the place of the real secret"

// ErrInRequest refuses an HTTP request that holds a mask.
var ErrInRequest = fault.Refused.New("the request "+holdsMask, "leave that value out of the request, or ask the owner to set it")

// ErrFound is the error of input that holds a mask.
var ErrFound = fault.WithHint(errors.New(holdsMask),
	"use the secret where it is, on the server (as with sed -i, or . ./.env), or edit a copy of the file from `cofre cp --masked`")

// NotACopy returns the error of a command whose output is being stored, and has masks.
func NotACopy(status int, why string) error {
	return fault.WithHint(fault.RanYes.Wrap(fault.Inexact.Errorf(
		"it ran and exited with %d, but its output %s and has masks in it, so do not keep it as a copy", status, why)),
		"for an exact copy, which needs the owner's approval, cofre-ssh, cofre http and cofre run take -o FILE")
}

// Append adds a mask to text.
func Append(text []byte, tag [TagSize]byte) []byte {
	return hex.AppendEncode(append(text, prefix...), tag[:])
}

// Traces counts the masks in text, and what an edit may have left of one.
func Traces(text []byte) int {
	return bytes.Count(text, []byte(prefix)) + bytes.Count(text, bytes.ToLower([]byte(prefix)))
}

// Cut splits text around its first mask, which is nil if there is none.
func Cut(text []byte) (before, mask, after []byte) {
	for at := 0; ; at++ {
		i := bytes.Index(text[at:], []byte(prefix))
		if at += i; i < 0 || len(text)-at < size {
			return text, nil, nil
		}
		if begins(text[at : at+size]) {
			return text[:at], text[at : at+size], text[at+size:]
		}
	}
}

// begins reports whether text, which is no longer than a mask, is the start of one.
func begins(text []byte) bool {
	n := min(len(text), len(prefix))
	return string(text[:n]) == prefix[:n] && len(bytes.Trim(text[n:], "0123456789abcdef")) == 0
}

// Guard returns a reader that fails with ErrFound before it gives any part of a mask.
func Guard(r io.Reader) io.Reader { return &guard{from: r, buffer: make([]byte, size+32<<10)} }

type guard struct {
	from        io.Reader
	finder      Finder
	buffer      []byte
	ready, held []byte // both in buffer; held may be the start of a mask
	err         error
}

func (g *guard) Read(p []byte) (int, error) {
	for len(g.ready) == 0 {
		if g.err != nil {
			return 0, g.err
		}
		g.fill()
	}
	n := copy(p, g.ready)
	g.ready = g.ready[n:]
	return n, nil
}

func (g *guard) fill() {
	held := copy(g.buffer, g.held)
	n, err := g.from.Read(g.buffer[held:])
	text := g.buffer[:held+n]
	g.err = err
	if _, found := g.finder.Write(text[held:]); found != nil {
		g.err = ErrFound
		return
	}
	safe := max(0, len(text)-size+1)
	for safe < len(text) && (err != nil || !begins(text[safe:])) {
		safe++
	}
	g.ready, g.held = text[:safe], text[safe:]
}
