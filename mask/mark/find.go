package mark

import (
	"bytes"
	"encoding/base64"
	"io"
)

// encodedSize is enough base64 for a mask at any offset.
const encodedSize = (size+2)*4/3 + 4

// encodedPrefixes has the base64 of the start of a mask, after 0, 1 and 2 other bytes.
// Each leaves out the first group of four characters, which depends on those bytes.
var encodedPrefixes = func() (all [3][]byte) {
	for before := range all {
		all[before] = base64.StdEncoding.AppendEncode(nil, []byte(prefix[3-before:][:9]))
	}
	return all
}()

// In reports whether text holds a mask, as it is or in base64.
func In(text []byte) bool {
	if _, mask, _ := Cut(text); mask != nil {
		return true
	}
	text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\n"), nil), []byte("\r"), nil)
	for _, encoded := range encodedPrefixes {
		for from := 0; ; from++ {
			i := bytes.Index(text[from:], encoded)
			if i < 0 {
				break
			}
			from += i
			group := text[max(0, from-4):min(len(text), from+encodedSize)]
			// An error only ends the decoding, which is where the base64 ends.
			decoded, _ := base64.RawStdEncoding.AppendDecode(nil, group[:base64Length(group)])
			if _, mask, _ := Cut(decoded); mask != nil {
				return true
			}
		}
	}
	return false
}

func base64Length(text []byte) int {
	return len(text) - len(bytes.TrimLeft(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"))
}

// A Finder is a writer that fails with ErrFound at the write that completes a mask.
type Finder struct{ recent []byte }

func (f *Finder) Write(p []byte) (int, error) {
	f.recent = append(f.recent[:copy(f.recent, f.recent[max(0, len(f.recent)-2*encodedSize):])], p...)
	if In(f.recent) {
		return 0, ErrFound
	}
	return len(p), nil
}

// Close does nothing.
func (f *Finder) Close() error { return nil }

// Watch returns a reader that holds nothing back, as a two-way protocol needs.
// It fails with ErrFound in place of the read that would complete a mask.
func Watch(r io.Reader) io.Reader { return io.TeeReader(r, new(Finder)) } // a failed write makes it return no bytes
