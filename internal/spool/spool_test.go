package spool

import (
	"bytes"
	"io"
	"math/rand/v2"
	"testing"
	"testing/iotest"
)

func TestReadsBackWhatItKeepsEncrypted(t *testing.T) {
	content, r := bytes.Repeat([]byte("a password "), InMemory/8), rand.New(rand.NewPCG(1, 2))
	var s Spool
	defer s.Close()
	for rest := content; len(rest) > 0; {
		n, err := s.Write(rest[:min(len(rest), r.IntN(70_000))])
		if err != nil {
			t.Fatal(err)
		}
		rest = rest[n:]
	}
	if got, err := io.ReadAll(iotest.HalfReader(io.NewSectionReader(&s, 0, s.Size()+1))); err != nil || !bytes.Equal(got, content) {
		t.Errorf("%d other bytes came back: %v", len(got), err)
	}
	if stored, _ := io.ReadAll(s.file); len(stored) == 0 || bytes.Contains(stored, []byte("password")) {
		t.Errorf("the file has %d bytes, or shows them", len(stored))
	}
}
