// Package chunks reads a stream that comes in pieces of its own size.
package chunks

// A Reader reads Unread, and then what Next returns. Next's first error is final.
type Reader struct {
	Next   func() ([]byte, error)
	Unread []byte
	err    error
}

func (r *Reader) Read(p []byte) (int, error) {
	for len(r.Unread) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.Unread, r.err = r.Next()
	}
	n := copy(p, r.Unread)
	r.Unread = r.Unread[n:]
	return n, nil
}
