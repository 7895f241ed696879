package files

import (
	"encoding/binary"
	"io"
	"slices"
)

// From draft-ietf-secsh-filexfer-02.
const (
	packetOpen      = 3
	openCreate      = 0x08
	attrPermissions = 0x04
)

// privateCreates adds mode 0600 to each SFTP request that creates a file, which
// pkg/sftp has no way to do. A chmod afterwards would come too late for another
// user who had opened the file in between.
type privateCreates struct {
	io.WriteCloser
	left int // bytes left in the current packet
}

func (w *privateCreates) Write(p []byte) (int, error) {
	if w.left > 0 {
		w.left -= len(p)
		return w.WriteCloser.Write(p)
	}
	// A packet is its length, its type and its fields. Those of an open end
	// with its flags, and then with the flags of the attributes that follow.
	order := binary.BigEndian
	w.left = 4 + int(order.Uint32(p)) - len(p)
	if p[4] != packetOpen || order.Uint32(p[len(p)-8:])&openCreate == 0 {
		return w.WriteCloser.Write(p)
	}
	packet := order.AppendUint32(order.AppendUint32(slices.Clone(p[:len(p)-4]), attrPermissions), 0o600)
	order.PutUint32(packet, uint32(len(packet)-4))
	_, err := w.WriteCloser.Write(packet)
	return len(p), err
}
