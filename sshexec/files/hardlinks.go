package files

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"path"
	"sync"

	"golang.org/x/crypto/ssh"
)

// From draft-ietf-secsh-filexfer-02.
const (
	packetName = 104
	attrSize   = 0x01
	attrOwner  = 0x02
	attrTimes  = 0x08
)

// maxReply is the size of the largest packet that pkg/sftp accepts.
const maxReply = 256 << 10

// hardLinked lists the file's directory, once for all its files. Only a listing has link counts.
func (d *sftpDisk) hardLinked(file string, e entry) (bool, error) {
	dir, name := path.Split(file)
	list, _ := d.listings.LoadOrStore(dir, sync.OnceValue(func() error {
		_, err := d.ReadDir(dir)
		return ignoreRefusal(d.translateError(dir, err))
	}))
	err := list.(func() error)()
	_, linked := d.links.seen.Load(listedFile{name, e.size, e.modified.Unix()})
	return linked, err
}

// A listedFile identifies a file in a listing, which does not name its directory.
type listedFile struct {
	name           string
	size, modified int64
}

// A linkWatcher passes on a server's replies, and notes the listed files that have several hard
// links. The count is only in an entry's ls line, which pkg/sftp drops.
type linkWatcher struct {
	from   io.Reader
	packet io.Reader // the rest of the current one
	seen   sync.Map  // a set of listedFile
}

func (w *linkWatcher) Read(p []byte) (int, error) {
	if w.packet != nil {
		if n, err := w.packet.Read(p); n > 0 || err != io.EOF {
			return n, err
		}
	}
	start := make([]byte, 5) // the length and the type
	if _, err := io.ReadFull(w.from, start); err != nil {
		return 0, err
	}
	rest := &io.LimitedReader{R: w.from, N: int64(binary.BigEndian.Uint32(start)) - 1}
	if start[4] == packetName && rest.N < maxReply {
		body, err := io.ReadAll(rest)
		if err != nil {
			return 0, err
		}
		w.note(body[min(8, len(body)):]) // after the request's ID and the count
		start = append(start, body...)
	}
	w.packet = io.MultiReader(bytes.NewReader(start), rest)
	return w.packet.Read(p)
}

// note stops at the first entry that it cannot parse.
func (w *linkWatcher) note(entries []byte) {
	for {
		var e struct {
			Name, Line string
			Flags      uint32
			Rest       []byte `ssh:"rest"`
		}
		var attrs struct {
			Size                                  uint64
			User, Group, Mode, Accessed, Modified uint32
			Rest                                  []byte `ssh:"rest"`
		}
		if ssh.Unmarshal(entries, &e) != nil || e.Flags != attrSize|attrOwner|attrPermissions|attrTimes || ssh.Unmarshal(e.Rest, &attrs) != nil {
			return
		}
		var mode string
		var links int
		if _, err := fmt.Sscan(e.Line, &mode, &links); err == nil && mode[0] == '-' && links > 1 {
			w.seen.Store(listedFile{e.Name, int64(attrs.Size), int64(attrs.Modified)}, true)
		}
		entries = attrs.Rest
	}
}
