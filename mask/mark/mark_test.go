package mark

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestGuard(t *testing.T) {
	mask := string(Append(nil, [TagSize]byte{1, 2, 3, 0xab, 0xcd, 0xef}))
	for _, split := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader, iotest.DataErrReader} {
		for _, text := range []string{"", "grep COFRE_MASKED_ file", "COFRE_MASKED_" + mask[:size-1], mask[:size-1] + "g", strings.Repeat("C", 70_000)} {
			if got, err := io.ReadAll(Guard(split(strings.NewReader(text)))); err != nil || string(got) != text {
				t.Errorf("%.40q: got %.40q, %v", text, got, err)
			}
		}
		for _, before := range []string{"", "x = COFRE_", strings.Repeat("x", 32<<10+10)} {
			got, err := io.ReadAll(Guard(split(strings.NewReader(before + mask + "\n"))))
			if !errors.Is(err, ErrFound) || !strings.HasPrefix(before, string(got)) {
				t.Errorf("after %.40q: %v, and %d bytes got through", before, err, len(got))
			}
		}
	}
}
