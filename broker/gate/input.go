package gate

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"time"

	"cofre/internal/chunks"
	"cofre/internal/fault"
	"cofre/internal/spool"
	"cofre/mask"
	"cofre/mask/mark"
	"cofre/policy"
)

// An Input tells the gate what an action does with the caller's stdin.
type Input int

// The uses of input. A mask in the input never gets to the action, except as RawInput.
const (
	// RawInput is an archive, whose masks the action deals with.
	RawInput Input = iota
	// UnusedInput is not waited for.
	UnusedInput
	// OptionalInput is checked for masks before the action starts, as far as it is ready.
	OptionalInput
	// StoredInput is waited for and checked before the action starts, which may destroy what the input replaces.
	StoredInput
	// ScriptInput is StoredInput that the action runs, so it is judged, shown to the owner and logged.
	ScriptInput
	// BodyInput is StoredInput that is shown to the owner and logged. An approval is for that content alone.
	BodyInput
	// ProtocolInput is one side of a conversation, so nothing is read ahead or held back.
	ProtocolInput
)

func (i Input) isAwaited() bool { return i == StoredInput || i == ScriptInput || i == BodyInput }

// A Source is the kind of a caller's stdin.
type Source int

// The sources.
const (
	NoSource Source = iota
	// Interactive is a terminal or a socket, which may stay silent for ever.
	Interactive
	Pipe
	// File can be read twice: after io.EOF it starts again.
	File
)

// readAhead bounds how long a request waits for input that keeps flowing.
type readAhead struct {
	size           int64
	silence, total time.Duration
}

var (
	optionalLimits = readAhead{size: spool.InMemory, silence: 200 * time.Millisecond, total: 5 * time.Second}
	storedLimits   = readAhead{size: 1 << 30, silence: 2 * time.Second, total: time.Minute}
	// An archive has an end, and any name up to that end may need the owner's approval.
	archiveLimits = readAhead{size: storedLimits.size, silence: time.Hour, total: 24 * time.Hour}
)

// slowInput is how long a request waits for the first byte before it says so.
const slowInput = 5 * time.Second

var (
	errReadAheadOver = errors.New("the limit of reading ahead")
	errFileChanged   = errors.New("the file changed after it was checked")
)

// An input is the caller's stdin, and the start of it that has been checked.
type input struct {
	caller Caller
	use    Input
	start  spool.Spool
	// last is the end of the start, if the spool could not take it.
	last []byte
	// whole is set if start and last are all of the input.
	whole bool
	// sum is the digest of a body, or of a File that is a script, as far as it was read.
	sum hash.Hash
	tar Tar
}

// check reads ahead in the caller's stdin, and refuses input that holds a mask.
func (in *input) check(ctx context.Context, r request) error {
	source := r.caller.Source
	if source == NoSource || !in.use.isAwaited() && (in.use != OptionalInput || source == Interactive) {
		return nil
	}
	ctx, _, release := r.untilLock(ctx)
	defer release()
	if in.use == ScriptInput && source == File || in.use == BodyInput {
		in.sum = sha256.New()
	}
	reader := &aheadReader{input: in, ctx: ctx, limits: optionalLimits}
	if in.use.isAwaited() {
		reader.limits = storedLimits
	}
	if r.plan.KeepTarName != nil && source == Pipe {
		reader.limits = archiveLimits
	}
	member := func(name string) {
		if r.plan.KeepTarName == nil {
			return
		}
		if kept := r.plan.KeepTarName(name); kept != "" {
			in.tar.Names = append(in.tar.Names, kept)
		}
	}
	unread, err := mask.CheckArchive(ctx, &chunks.Reader{Next: reader.next}, member)
	in.tar.Unread = reader.size > 0 && (unread || err != nil)
	switch {
	case errors.Is(err, mark.ErrFound) && in.use == BodyInput:
		return mark.ErrInRequest
	case errors.Is(err, mark.ErrFound):
		return fault.Refused.Errorf("the input %w", err)
	case errors.Is(err, errReadAheadOver):
		if in.use == BodyInput && reader.size < reader.limits.size {
			in.sum.Write([]byte(r.id)) // the rest is unknown, so no other request may use the approval
		}
		return nil
	case err != nil:
		return err
	}
	return in.checkNotEmpty()
}

// reader returns all of the input for an action, or nil if there is none.
func (in *input) reader(ctx context.Context) io.Reader {
	if in.caller.Source == NoSource {
		return nil
	}
	checked := io.MultiReader(io.NewSectionReader(&in.start, 0, in.start.Size()), bytes.NewReader(in.last))
	if in.whole {
		return checked
	}
	var all io.Reader = &chunks.Reader{Next: func() ([]byte, error) { return in.caller.Read(ctx) }}
	if in.caller.Source != File {
		all = io.MultiReader(checked, all)
	} else if in.use == BodyInput {
		all = in.sameAsChecked(all)
	}
	switch in.use {
	case RawInput:
		return all
	case ProtocolInput:
		return mark.Watch(all)
	}
	return mask.GuardInput(ctx, all)
}

// sameAsChecked returns the second reading of a file. It ends in an error if it differs from the first.
func (in *input) sameAsChecked(file io.Reader) io.Reader {
	sum := sha256.New()
	return io.MultiReader(io.TeeReader(file, sum), &chunks.Reader{Next: func() ([]byte, error) {
		if !bytes.Equal(sum.Sum(nil), in.sum.Sum(nil)) {
			return nil, errFileChanged
		}
		return nil, io.EOF
	}})
}

func (in *input) close() { in.start.Close() }

// An aheadReader keeps what it reads, until a limit is reached. A file has no
// limit, and is kept only if it is small, since it can be read again.
type aheadReader struct {
	*input
	ctx      context.Context
	limits   readAhead
	size     int64
	deadline time.Time // zero before the first chunk
}

func (r *aheadReader) next() ([]byte, error) {
	isFile := r.caller.Source == File
	if !isFile && (r.size >= r.limits.size || r.last != nil || !r.deadline.IsZero() && time.Now().After(r.deadline)) {
		return nil, errReadAheadOver
	}
	ctx := r.ctx
	switch {
	case isFile:
	case r.use.isAwaited() && r.deadline.IsZero():
		defer time.AfterFunc(slowInput, func() {
			r.caller.Notify(fmt.Sprintf("the command reads stdin, and none has come in %v; still waiting (-n gives it none)", slowInput))
		}).Stop()
	default:
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, r.limits.silence, errReadAheadOver)
		defer cancel()
	}

	chunk, err := r.caller.Read(ctx)
	if r.sum != nil {
		r.sum.Write(chunk)
	}
	if r.deadline.IsZero() {
		r.deadline = time.Now().Add(r.limits.total)
	}
	if r.size += int64(len(chunk)); !isFile || r.size <= policy.MaxStdin {
		if _, err := r.start.Write(chunk); err != nil { // with no room for more, the rest is checked as it flows
			r.last = chunk
		}
		r.whole = errors.Is(err, io.EOF)
	}
	return chunk, err
}
