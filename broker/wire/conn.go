package wire

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"sync"

	"cofre/internal/fault"
)

// A frame is its kind, the length of its payload in four bytes, big-endian, and the payload.
const headerSize = 5

// ErrProtocol marks bytes that are not this protocol. No error quotes them.
var ErrProtocol = fault.Usage.New("not cofre's protocol")

// Unexpected returns the ErrProtocol of a frame that has no place where it came.
func Unexpected() error { return fmt.Errorf("%w: an unexpected frame", ErrProtocol) }

// A Message is a payload that travels as JSON.
type Message interface {
	Call | Entry | Pending | TimedApproval | Verdict | State | Proxy | Result
}

// A Frame is one unit of the protocol.
type Frame struct {
	Kind    Kind
	Payload []byte
}

// Encode puts a message in a frame.
func Encode[M Message](kind Kind, message M) Frame {
	payload, _ := json.Marshal(message) // cannot fail: messages hold only strings and numbers
	return Frame{kind, payload}
}

// Decode takes a message out of a frame.
func Decode[M Message](frame Frame) (M, error) {
	var message M
	if string(frame.Payload) == "{}" { // the usual Result, for which a client need not set up the JSON decoder
		return message, nil
	}
	err := decode(frame.Payload, &message)
	return message, err
}

func decode(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if decoder.Decode(into) != nil {
		return fmt.Errorf("%w: a malformed message", ErrProtocol)
	}
	return nil
}

// A Receiver reads frames from a stream.
type Receiver struct {
	in      *bufio.Reader
	payload []byte
}

// NewReceiver wraps a stream.
func NewReceiver(stream io.Reader) *Receiver { return &Receiver{in: bufio.NewReader(stream)} }

// A Conn carries frames. One goroutine may receive while any number send.
type Conn struct {
	net.Conn
	*Receiver

	sending sync.Mutex
	unsent  []byte // the rest of a Send that a deadline cut short
}

// NewConn wraps a stream.
func NewConn(conn net.Conn) *Conn { return &Conn{Conn: conn, Receiver: NewReceiver(conn)} }

// Read is for a Tunnel, whose bytes follow the last frame.
func (c *Conn) Read(p []byte) (int, error) { return c.in.Read(p) }

// Receive returns the next frame, whose payload is good until the next call.
func (c *Receiver) Receive() (Frame, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(c.in, header[:]); err != nil {
		return Frame{}, err
	}
	size := binary.BigEndian.Uint32(header[1:])
	if size > MaxFrame {
		return Frame{}, fmt.Errorf("%w: a frame of more than %d bytes", ErrProtocol, MaxFrame)
	}
	// Room is made as the bytes come, so that a header alone costs nothing.
	for c.payload = c.payload[:0]; len(c.payload) < int(size); {
		have := len(c.payload)
		if have == cap(c.payload) {
			c.payload = append(make([]byte, 0, min(int(size), max(2*have, c.in.Size()))), c.payload...)
		}
		c.payload = c.payload[:min(int(size), cap(c.payload))]
		if _, err := io.ReadFull(c.in, c.payload[have:]); err != nil {
			return Frame{}, err
		}
	}
	return Frame{Kind(header[0]), c.payload}, nil
}

// Send writes frames in one system call. If a deadline cuts a frame short, the
// next Send finishes it first, so that the stream stays in step.
func (c *Conn) Send(frames ...Frame) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	buffers := make(net.Buffers, 0, 1+2*len(frames))
	if len(c.unsent) > 0 {
		buffers = append(buffers, c.unsent)
	}
	for _, frame := range frames {
		header := binary.BigEndian.AppendUint32([]byte{byte(frame.Kind)}, uint32(len(frame.Payload)))
		buffers = append(buffers, header, frame.Payload)
	}
	sent, err := buffers.WriteTo(c.Conn)
	if sent > 0 {
		c.unsent = bytes.Join(buffers, nil)
	}
	return err
}
