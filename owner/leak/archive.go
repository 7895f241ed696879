package leak

import (
	"errors"
	"io"

	"cofre/mask/format"
)

var errSealed = errors.New("it is or holds an archive or a database that cofre cannot open, or that is damaged or past a limit; unpack it, and scan the result")

// isArchive reports whether a scan needs format.Walk to read f. It reads UTF-16 as it is.
func isArchive(f format.Format) bool { return f.IsContainer() || f == format.Sealed }

// unpack passes read all the pieces of an archive, one after another. It fails if a piece could not be opened.
func unpack(archive io.Reader, read func(io.Reader) error) error {
	pieces, to := io.Pipe()
	walked := make(chan struct{})
	go func() {
		defer close(walked)
		var sealed error
		err := format.Walk(archive, func(f format.Format) (io.WriteCloser, error) {
			if f == format.Sealed {
				sealed = errSealed
			}
			return piece{to}, nil
		})
		to.CloseWithError(errors.Join(err, sealed))
	}()
	err := read(pieces)
	_ = pieces.Close() // it cannot fail
	<-walked
	return err
}

// A piece leaves its writer open for the next.
type piece struct{ io.Writer }

func (piece) Close() error { return nil }
