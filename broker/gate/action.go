package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"cofre/broker/audit"
	"cofre/internal/fault"
	"cofre/policy"
	"cofre/vault"
)

// An Action is one request of any kind: a command, a copy, a job.
type Action interface {
	// Plan lists what Run will need, and does no I/O. If the request is
	// invalid it returns an error, and as much of the Plan as it can for the log.
	Plan() (Plan, error)

	// Run carries the request out, and stops when ctx ends. An error that is
	// not marked fault.RanNo means that the request may have had an effect.
	Run(ctx context.Context, grant *Grant, streams Streams) (Exit, error)
}

// A Plan is what the gate knows of an action.
type Plan struct {
	// Op names the operation in the audit log.
	Op string
	// Summary is what the owner approves and the audit log shows.
	Summary string
	// Noun is what messages call the action. The default is "command".
	Noun string
	// Needs is never empty. The first entry's settings decide how output is masked.
	Needs  []Need
	Input  Input
	Output Output
	// KeepTarName, if set, is given each name in the tar on stdin. Tar.Names has the results that are not empty.
	KeepTarName func(name string) string
	// TarIntents, if set, returns what that tar adds to the Needs of an entry.
	TarIntents func(*vault.Entry, Tar) []policy.Intent
	// SafeToRepeat is set if one run can do all that any number of runs could. A run that
	// stops for the owner then keeps its approvals for the repeat, whatever it has done.
	SafeToRepeat bool
	// Exposure is what the request tells of the secrets in its output.
	Exposure policy.Exposure
	// Job, if set, is the job that the request starts or reads. A read gets the Exposure of the start, if the gate still has that.
	Job       string
	StartsJob bool
	// Preflight, if set, is called for each entry before the owner is asked about
	// it. It can refuse a request that is sure to fail.
	Preflight func(context.Context, Preflight) error
}

// A Preflight is an entry that the owner is about to be asked about.
type Preflight struct {
	Name     string // of Entry, as the Need has it
	Entry    *vault.Entry
	Decision policy.Decision
	// Do takes another action through the gate, and discards its output.
	Do func(Action) Result
}

// A Need is something that an action wants to do with one entry.
type Need struct {
	Entry  string
	Kind   vault.Kind // that the entry must be of; by default an SSH server
	Intent policy.Intent
}

// Streams are a request's input and output. Stdin is nil if there is no input.
type Streams struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Tar            Tar
}

// A Tar is what the gate has learned of Stdin as a tar, before the action starts.
type Tar struct {
	// Names is what Plan.KeepTarName kept.
	Names []string
	// Unread is set if there may be more names.
	Unread bool
}

// An Exit is how a request that ran to its end finished.
type Exit struct {
	Status int
	Signal string
}

// A Caller is the client that made a request.
type Caller struct {
	Process audit.Caller
	// Timeout bounds the whole request, or is 0.
	Timeout time.Duration
	// ToFile is set if the client stores stdout.
	ToFile bool
	// Source is the kind of the client's stdin, and Read returns its next bytes, or io.EOF.
	Source Source
	Read   func(context.Context) ([]byte, error)
	// Notify sends the client a line of cofre's own.
	Notify func(line string)
	// Attach returns the client's outputs. They fail as soon as ctx ends, even in
	// the middle of a write, and after detach.
	Attach func(ctx context.Context) (stdout, stderr io.Writer, detach func())
}

// A Result is the gate's answer to a caller.
type Result struct {
	Exit
	// Err is nil if the request ran to its end. It is masked, and tells whether the request ran.
	Err error
	// Masked counts the masks in the output.
	Masked int
	// Stdout and Stderr are the ends of the streams, which the masker held back.
	Stdout, Stderr []byte
}

// ErrUnconfirmed is in the error of a request that was cut off and may still be running.
var ErrUnconfirmed = errors.New("its end is not confirmed")

// CutOff returns the error of a command that was sent and then cut off.
func CutOff(cause error, ended bool) error { return Plan{}.cutOff(cause, ended) }

func (p Plan) cutOff(cause error, ended bool) error {
	noun := cmp.Or(p.Noun, "command")
	if ended && fault.IsNotGranted(cause) {
		return fault.RanPartly.Wrap(cause) // it stopped for the owner's answer, which the cause explains
	}
	if ended {
		return fault.RanPartly.Wrap(fmt.Errorf("%w: the %s was cut off, and has ended", cause, noun))
	}
	return fault.WithHint(fault.RanPartly.Wrap(fmt.Errorf("%w: the %s was cut off, and %w", cause, noun, ErrUnconfirmed)),
		"it may have run, and may still be running, so check before running it again")
}
