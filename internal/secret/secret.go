// Package secret holds passwords and keys in a type that cannot be printed,
// logged or marshalled by accident.
package secret

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io"
	"strings"
	"unicode"
)

const redacted = "[secret]"

// A Value is a secret. The zero Value is empty.
type Value struct {
	// A pointer, because fmt skips Format for an unexported field of another
	// struct and prints what is inside: here, only an address.
	text *string
}

// New wraps text.
func New(text string) Value { return Value{&text} }

// Generate returns a random password of 24 characters, of all four kinds that a server may
// demand. It needs no quoting or escaping in a shell, a URL, an SQL string or a .env file.
func Generate() Value {
	for random := make([]byte, 18); ; {
		_, _ = rand.Read(random) // never fails
		text := base64.RawURLEncoding.EncodeToString(random)
		if unicode.IsUpper(rune(text[0])) && strings.ContainsFunc(text, unicode.IsLower) &&
			strings.ContainsFunc(text, unicode.IsDigit) && strings.ContainsAny(text, "-_") {
			return New(text)
		}
	}
}

// Reveal is the only way to the content.
func (v Value) Reveal() string {
	if v.text == nil {
		return ""
	}
	return *v.text
}

// Empty reports whether there is no content.
func (v Value) Empty() bool { return v.Reveal() == "" }

// Format redacts v under every fmt verb.
func (Value) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, redacted) }

// MarshalText redacts v in JSON, XML, TOML and slog.
func (Value) MarshalText() ([]byte, error) { return []byte(redacted), nil }
