package format

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"slices"
	"strings"
	"testing"
)

func TestSniffingDoesNotDependOnTheCut(t *testing.T) {
	type sniffed struct {
		text   int
		format Format
	}
	encoded := func(content string) string {
		lines := slices.Collect(slices.Chunk(base64.StdEncoding.AppendEncode(nil, []byte(content+strings.Repeat(" ", 60))), 76))
		return string(bytes.Join(lines, []byte("\n"))) + "\n"
	}
	chance, text := encoded("\x78\x9c, as a random key may start"), encoded("plain text")
	for stream, want := range map[string]sniffed{
		"plain\n--\nno end":                                  {15, Text},
		"./a\x00./b\x00":                                     {8, Text},
		"Welcome\n\x1f\x8b\x08\x00\n":                        {8, Gzip},
		"Welcome\n--\n-- PostgreSQL database dump\n":         {8, Dump},
		"/*M!999999\\- enable the sandbox mode */\n":         {0, Dump},
		"INSERT INTO t VALUES (1);\n":                        {0, Dump},
		"# script\nINSERT INTO t VALUES (1);\n":              {35, Text},
		encoded("-- MySQL dump 10.13"):                       {0, Base64},
		encoded("--\n-- PostgreSQL database dump\n"):         {0, Base64},
		encoded("f" + strings.Repeat("\x00", 256) + "ustar"): {0, Base64},
		encoded("PK\x03\x04"):                                {0, Base64},
		chance:                                               {len(chance), Text},
		text:                                                 {len(text), Text},
		"x=1\n\x00\x01":                                      {4, Binary},
		"f" + strings.Repeat("\x00", 256) + "ustar":          {0, Tar},
		strings.Repeat("a\n", 4000) + "\x1f\x8b\x08":         {8003, Text},
	} {
		for _, size := range []int{1, 7, len(stream)} {
			var s Sniffer
			var got sniffed
			for _, chunk := range append(slices.Collect(slices.Chunk([]byte(stream), size)), nil) {
				text, f, _ := s.Add(chunk, chunk == nil)
				if got = (sniffed{got.text + len(text), f}); f != Text {
					break
				}
			}
			if got != want {
				t.Errorf("%.30q in chunks of %d: got %v, want %v", stream, size, got, want)
			}
		}
	}
}

type counter struct{ size *int }

func (c counter) Write(p []byte) (int, error) { *c.size += len(p); return len(p), nil }
func (counter) Close() error                  { return nil }

func compress(content []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(content)
	_ = w.Close()
	return packed.Bytes()
}

func TestContentPastALimitIsSealed(t *testing.T) {
	nested := []byte("text")
	for range maxDepth + 1 {
		nested = compress(nested)
	}
	bomb := compress(bytes.Repeat(compress(make([]byte, 1<<20)), 10_000))
	for _, data := range [][]byte{nested, bomb} {
		var size int
		var sealed bool
		err := Walk(bytes.NewReader(data), func(f Format) (io.WriteCloser, error) {
			sealed = sealed || f == Sealed
			return counter{&size}, nil
		})
		if err != nil || !sealed || size > 2*freeExpansion {
			t.Errorf("%d bytes gave %d, sealed: %v, %v", len(data), size, sealed, err)
		}
	}
}
