package format

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"math"

	"github.com/klauspost/compress/flate"
)

// The header before each entry of a zip file: APPNOTE.TXT, section 4.3.7.
const (
	zipMagic      = "PK\x03\x04"
	zipHeaderSize = 30

	zipEncrypted, zipSizeFollows = 1 << 0, 1 << 3 // flags
	zipStored, zipDeflated       = 0, 8           // methods
)

// zipEntry visits one entry of a zip file, and what stands between it and the next.
// archive/zip starts from the directory at the file's end, so it cannot read a stream.
func (w *walker) zipEntry(in *bufio.Reader, depth int) error {
	header, err := in.Peek(zipHeaderSize)
	if err != nil {
		return err
	}
	field := func(at int) int64 { return int64(binary.LittleEndian.Uint16(header[at:])) }
	flags, method, size := field(6), field(8), int64(binary.LittleEndian.Uint32(header[18:]))
	if err := w.piece(io.LimitReader(in, zipHeaderSize+field(26)+field(28)), Zip); err != nil { // with the name and the extra field
		return err
	}
	switch {
	case flags&zipEncrypted != 0, method != zipStored && method != zipDeflated:
		return w.piece(beforeZipEntry{in}, Sealed)
	case method == zipDeflated:
		err = w.walk(expansion{w, flate.NewReader(in)}, depth)
	case flags&zipSizeFollows != 0, size == math.MaxUint32:
		return w.walk(beforeZipEntry{in}, depth)
	default:
		err = w.walk(io.LimitReader(in, size), depth)
	}
	if err != nil {
		return err
	}
	return w.piece(beforeZipEntry{in}, Zip)
}

// beforeZipEntry reads up to the header of the next entry, or to the end of the stream.
type beforeZipEntry struct{ in *bufio.Reader }

func (b beforeZipEntry) Read(p []byte) (int, error) {
	ahead, err := b.in.Peek(max(len(zipMagic), b.in.Buffered()))
	size := bytes.Index(ahead, []byte(zipMagic))
	switch {
	case size == 0:
		return 0, io.EOF
	case len(ahead) == 0:
		return 0, err
	case err != nil:
		size = len(ahead)
	case size < 0:
		size = len(ahead) - len(zipMagic) + 1 // a header may start in the last bytes
	}
	return b.in.Read(p[:min(len(p), size)])
}
