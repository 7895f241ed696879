// Package wire is the protocol between the daemon and its clients, described
// in docs/architecture.md. Nothing that the daemon sends in it is secret, and
// nothing that it accepts names a host, a local file or a vault.
package wire

import (
	"errors"
	"time"

	"cofre/internal/version"
)

const (
	// MaxFrame bounds a frame's payload.
	MaxFrame = 512 << 10
	// MaxCommand is the most that Linux gives a shell as one argument.
	MaxCommand = 128<<10 - 1
	// MaxStdin bounds the payload of a Stdin frame.
	MaxStdin = 64 << 10
	// StdinWindow is how many Stdin frames may be on their way. With a bound
	// on them, the daemon can always read on, and so see a client go.
	StdinWindow = 8
)

// Version is what both ends must agree on.
func Version() string { return "cofre/1 " + version.String() }

// A Kind tells what a frame holds. The header, Hello and Mismatch never change.
type Kind byte

// Frames from the client.
const (
	Hello    Kind = 'H' // Version
	Ask      Kind = 'Q' // a Request
	Password Kind = 'P' // follows a request whose Op is the owner's
	Stdin    Kind = '0' // input; empty at its end
	Cancel   Kind = 'C' // end the command, and tell how that went
)

// Frames from the daemon.
const (
	Mismatch Kind = 'V' // the daemon's Version, in place of any answer
	Stdout   Kind = '1'
	Stderr   Kind = '2'
	Credit   Kind = '+' // leave to send one more Stdin frame
	Notice   Kind = 'N' // a line of cofre's own
	Item     Kind = 'I' // an Entry, or a Pending
	Done     Kind = 'D' // the Result; always last, unless Exit is
	Exit     Kind = 'X' // the Result of a command that simply exited: its status, in a byte
)

// An Op is something that a client can ask for.
type Op string

// The operations that anyone may ask for.
const (
	OpLs       Op = "ls"
	OpDownload Op = "download"
	OpUpload   Op = "upload"
	OpJobList  Op = "job list"
	OpJobLogs  Op = "job logs"
	OpJobWait  Op = "job wait"
	OpJobKill  Op = "job kill"
	OpCheck    Op = "check"
	OpPrepare  Op = "prepare"
	OpPending  Op = "pending"
	OpList     Op = "list"
	OpRun      Op = "run"
	OpStatus   Op = "status"
	OpLock     Op = "lock"
)

// The owner's operations. OpUnlock takes the master password, and the others the PIN.
const (
	OpUnlock  Op = "unlock"
	OpApprove Op = "approve"
	OpDeny    Op = "deny"
	OpWatch   Op = "watch"
)

// IsOwners reports whether a Password frame follows.
func (op Op) IsOwners() bool {
	return op == OpUnlock || op == OpApprove || op == OpDeny || op == OpWatch
}

// A Request opens an exchange, of which a connection has one.
type Request struct {
	Op   Op     `json:"op"`
	Name string `json:"name,omitempty"`
	// Names are the entries of OpPrepare.
	Names []string `json:"names,omitempty"`
	// Command is bytes so that JSON leaves invalid UTF-8 as it is.
	Command []byte `json:"command,omitempty"`
	Stdin   bool   `json:"stdin,omitempty"`
	// ToFile is set if stdout is being stored, so that a mask would damage it.
	ToFile  bool          `json:"to_file,omitempty"`
	Timeout time.Duration `json:"timeout,omitempty"`
	Group   string        `json:"group,omitempty"`
	Sudo    bool          `json:"sudo,omitempty"`
	Detach  bool          `json:"detach,omitempty"`
	// Exact asks for a command's stdout with no masks, and Masked for a download with them.
	Exact  bool `json:"exact,omitempty"`
	Masked bool `json:"masked,omitempty"`
	// Path is on the server.
	Path []byte `json:"path,omitempty"`
	// Sent is the name of the file or folder in an upload.
	Sent      []byte `json:"sent,omitempty"`
	Recursive bool   `json:"recursive,omitempty"`
	Lines     int    `json:"lines,omitempty"`
	// ID is a request's or a job's, and For is how long to approve the one or wait for the other.
	ID  string        `json:"id,omitempty"`
	For time.Duration `json:"for,omitempty"`
}

// A Pending is a command that waits for the owner.
type Pending struct {
	ID      string   `json:"id"`
	Entry   string   `json:"entry"`
	Command []byte   `json:"command"`
	Remarks []string `json:"remarks"`
}

// A Check is what the policy makes of a command.
type Check struct {
	Verdict string `json:"verdict"`
	Reason  string `json:"reason"`
}

// An Entry is all that the agent learns of a server.
type Entry struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Policy      string `json:"policy,omitempty"`
	// Problem tells why the entry cannot be used.
	Problem string `json:"problem,omitempty"`
}

// A Result closes an exchange.
type Result struct {
	// Status is the command's own if Ran is RanYes and Message is empty.
	Status Status `json:"status"`
	Ran    Ran    `json:"ran,omitempty"`
	Signal string `json:"signal,omitempty"`
	// Masked counts the masks in the output.
	Masked int `json:"masked,omitempty"`
	// Message tells what went wrong, and what to do.
	Message     string `json:"message,omitempty"`
	WrongSecret bool   `json:"wrong_secret,omitempty"`
	State       *State `json:"state,omitempty"`
	Check       *Check `json:"check,omitempty"`
}

// Ran tells whether a command ran.
type Ran string

// RanPartly covers all from "was sent" to "finished unseen".
const (
	RanNo     Ran = "no"
	RanPartly Ran = "partly"
	RanYes    Ran = "yes"
)

// State answers OpStatus and OpUnlock.
type State struct {
	PID int `json:"pid"`
	// Systemd is set if systemd started the daemon, and so will start it again.
	Systemd bool `json:"systemd"`
	// Choice is a digest that tells whether the daemon's vault is the one now configured.
	Choice string `json:"choice"`
	// Agent is the daemon's SSH_AUTH_SOCK, and AgentFound tells whether an
	// ssh-agent is there or in any other place where the daemon looks.
	Agent      string `json:"agent"`
	AgentFound bool   `json:"agent_found"`

	Locked  bool `json:"locked"`
	Servers int  `json:"servers"`
	Running int  `json:"running"`
	// NoPIN is set if only the dialog can approve.
	NoPIN bool `json:"no_pin"`
	// IdleLock is 0 for never.
	IdleLock time.Duration `json:"idle_lock"`
}

// Frame encodes the result. The commonest one goes without JSON, whose first
// use costs a client as much as the rest of the exchange.
func (r Result) Frame() Frame {
	if r == (Result{Status: r.Status, Ran: RanYes}) {
		return Frame{Exit, []byte{byte(r.Status)}}
	}
	return Encode(Done, r)
}

// Result decodes a Done or an Exit frame.
func (f Frame) Result() (Result, error) {
	if f.Kind == Exit && len(f.Payload) == 1 {
		return Result{Status: Status(f.Payload[0]), Ran: RanYes}, nil
	}
	return Decode[Result](f)
}

// Err returns the failure that the result tells of, if it does.
func (r Result) Err() error {
	if r.Message == "" {
		return nil
	}
	return &StatusError{Status: r.Status, Err: errors.New(r.Message), WrongSecret: r.WrongSecret}
}
