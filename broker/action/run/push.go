package run

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
	"slices"
	"strconv"

	"github.com/klauspost/compress/zlib"

	"cofre/broker/gate"
	"cofre/internal/lazyregexp"
	"cofre/mask"
	"cofre/mask/mark"
	"cofre/policy"
)

// The kinds of object in a git pack, as in gitformat-pack(5).
const gitBlob, gitOffsetDelta, gitRefDelta = 3, 6, 7

// deletion finds the ref in a command whose old ID is not zero, and whose new ID is.
var deletion = lazyregexp.New(`^0*[1-9a-f][0-9a-f]* 0+ ([^\x00\n]+)`)

// push runs git's receiver, which updates no ref until it has all the commands, and the pack if one follows.
// So push holds back the end of the commands until the policy allows their deletions, and the end of the pack
// until the files in it are checked. The owner may allow a mask, since a repository can quote one.
func (s *Server) push(ctx context.Context, line string, streams gate.Streams) (gate.Exit, error) {
	return s.runHeld(ctx, line, streams, func(client *lagging) error {
		push := bufio.NewReaderSize(client, 32<<10)
		deleted, hashSize, err := readCommands(push)
		if err == nil {
			if err := s.allowDeleting(ctx, deleted); err != nil {
				return err
			}
			err = checkPack(ctx, push, hashSize)
		}
		switch {
		case err == nil, client.err != nil:
			return client.err
		case errors.Is(err, mark.ErrFound):
			return s.allowUnchecked(ctx, "a file in the push holds a mask, which may replace a secret on the server")
		}
		return s.allowUnchecked(ctx, "cofre cannot read the push, to check it for masks")
	})
}

// allowDeleting has the policy decide on the refs that a push deletes.
func (s *Server) allowDeleting(ctx context.Context, refs []string) error {
	needs := make([]gate.Need, len(refs))
	for i, ref := range refs {
		needs[i] = gate.Need{Entry: s.need.Entry, Intent: policy.Unchecked{Why: "the push deletes " + strconv.Quote(ref)}}
	}
	return s.grant.Require(ctx, needs...)
}

// readCommands reads a push up to the empty packet that ends its commands. It returns the refs that they delete, in order.
func readCommands(push io.Reader) (deleted []string, hashSize int64, _ error) {
	r := wireReader{from: push}
	for hashSize = 20; ; {
		size, err := strconv.ParseUint(string(r.bytes(4)), 16, 16)
		if err != nil || size < 4 {
			slices.Sort(deleted)
			return deleted, hashSize, err
		}
		line := r.bytes(int64(size) - 4)
		if bytes.Contains(line, []byte("object-format=sha256")) {
			hashSize = 32
		}
		if m := deletion().FindSubmatch(line); m != nil {
			deleted = append(deleted, string(m[1]))
		}
	}
}

// checkPack reads the rest of a push, up to its pack's checksum. It returns mark.ErrFound if a file in it holds a mask.
func checkPack(ctx context.Context, push *bufio.Reader, hashSize int64) error {
	r := wireReader{from: push}
	for start := string(r.bytes(4)); start != "PACK"; start = string(r.bytes(4)) {
		size, err := strconv.ParseUint(start, 16, 16)
		if err != nil {
			return err
		}
		r.skip(max(0, int64(size)-4)) // a push option
	}
	var content io.ReadCloser
	for objects := binary.BigEndian.Uint32(r.bytes(8)[4:]); objects > 0; objects-- {
		first := r.fixed(1)
		if first >= 0x80 { // the size goes on
			r.skipBase128()
		}
		kind := first >> 4 & 7
		switch kind {
		case gitOffsetDelta:
			r.skipBase128()
		case gitRefDelta:
			r.skip(hashSize)
		}
		if r.err != nil {
			return r.err
		}

		var err error
		if content == nil {
			content, err = zlib.NewReader(push)
		} else {
			err = content.(zlib.Resetter).Reset(push, nil)
		}
		switch {
		case err != nil:
		case kind == gitBlob:
			err = mask.CheckInput(ctx, content)
		case kind >= gitOffsetDelta:
			err = checkDelta(content)
		default:
			_, err = io.Copy(io.Discard, content)
		}
		if err != nil {
			return err
		}
	}
	return r.err
}

// checkDelta searches the bytes that a delta inserts. It joins them, since one insert has at most 127.
// The characters at a mask's ends are copied, not inserted, if the old value had the same there.
func checkDelta(delta io.Reader) error {
	r := wireReader{from: delta}
	r.skipBase128() // the sizes before and after
	r.skipBase128()
	inserted := mark.NewClippedFinder()
	for step := r.fixed(1); r.err == nil; step = r.fixed(1) {
		if step >= 0x80 { // a copy, with a bit for each byte of its offset and size
			r.skip(int64(bits.OnesCount8(uint8(step)) - 1))
		} else if _, err := inserted.Write(r.bytes(step)); err != nil {
			return err
		}
	}
	if errors.Is(r.err, io.EOF) {
		return nil
	}
	return r.err
}

// skipBase128 skips a number whose last byte is the first with no top bit.
func (r *wireReader) skipBase128() {
	for r.fixed(1) >= 0x80 {
		continue
	}
}
