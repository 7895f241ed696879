// Package wire is the protocol between the daemon and its clients, described
// in docs/architecture.md. Nothing that the daemon sends in it is secret, and
// nothing that it accepts names a host, a local file or a vault.
package wire

import "cofre/internal/version"

const (
	// MaxFrame bounds a frame's payload.
	MaxFrame = 512 << 10
	// MaxStdin bounds the payload of a Stdin frame.
	MaxStdin = 64 << 10
	// StdinWindow is how many Stdin frames may be on their way. With a bound
	// on them, the daemon can always read on, and so see a client go.
	StdinWindow = 8
	// OutputWindow is how many frames of output may be on their way, if a request has stdin. With a bound
	// on them, the client can always read on, and so gets its Credit even while nobody takes its output.
	OutputWindow = 16
)

// Version is what both ends must agree on.
func Version() string { return "cofre/2 " + version.String() }

// A Kind tells what a frame holds. The frame's header, Hello and Mismatch never change.
type Kind byte

// Frames from the client.
const (
	Hello    Kind = 'H' // Version
	Open     Kind = 'Q' // a Call
	Password Kind = 'P' // follows a Call that only the owner may make
	Stdin    Kind = '0' // input; empty at its end
	Written  Kind = '-' // one frame of output has left the client
	Cancel   Kind = 'C' // end the request, and send its Result
)

// Frames from the daemon.
const (
	Mismatch Kind = 'V' // the daemon's Version, in place of any answer
	Alive    Kind = 'A' // the first frame, if the request reaches no server
	Stdout   Kind = '1'
	Stderr   Kind = '2'
	Credit   Kind = '+' // permission to send one more Stdin frame
	Notice   Kind = 'N' // a line of cofre's own
	Item     Kind = 'I' // a Message that answers a request
	Done     Kind = 'D' // the Result; always last
)
