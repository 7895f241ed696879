package files

import (
	"encoding/binary"
	"io"
	"io/fs"
	"slices"
	"sync"
)

// From draft-ietf-secsh-filexfer-02.
const (
	packetOpen      = 3
	packetMkdir     = 14
	openCreate      = 0x08
	attrPermissions = 0x04
)

// privateCreates adds a mode to each SFTP request that creates a file or a directory, which
// pkg/sftp has no way to do. A chmod afterwards would come too late for another
// user who had opened the file in between.
type privateCreates struct {
	io.WriteCloser
	// modes has the fs.FileMode for a path that is about to be created. Any other gets privateMode.
	modes sync.Map
	left  int // bytes left in the current packet
}

func (w *privateCreates) Write(p []byte) (int, error) {
	if w.left > 0 {
		w.left -= len(p)
		return w.WriteCloser.Write(p)
	}
	// A packet is its length, its type and its fields. These two start with an ID and a path, and end
	// with the flags of the attributes that follow. An open has its own flags before those.
	order := binary.BigEndian
	w.left = 4 + int(order.Uint32(p)) - len(p)
	if p[4] != packetMkdir && (p[4] != packetOpen || order.Uint32(p[len(p)-8:])&openCreate == 0) {
		return w.WriteCloser.Write(p)
	}
	mode := privateMode
	if wanted, ok := w.modes.LoadAndDelete(string(p[13:][:order.Uint32(p[9:])])); ok {
		mode = wanted.(fs.FileMode).Perm()
	}
	packet := order.AppendUint32(order.AppendUint32(slices.Clone(p[:len(p)-4]), attrPermissions), uint32(mode))
	order.PutUint32(packet, uint32(len(packet)-4))
	_, err := w.WriteCloser.Write(packet)
	return len(p), err
}
