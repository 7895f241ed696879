// Package broker is the daemon: the one place that joins the vault to SSH.
// Every command passes the gate in gate.go, and ends when the vault locks.
package broker

import (
	"context"
	"io"
	"log/slog"
	"sync"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"cofre/broker/approval"
	"cofre/broker/audit"
	"cofre/broker/dial"
	"cofre/broker/guess"
	"cofre/internal/paths"
	"cofre/internal/sessionbus"
)

// Options are what a Broker takes from its process.
type Options struct {
	Paths paths.Paths
	// Environment is the daemon's own, for the approval dialog.
	Environment []string
	// Systemd is set if systemd started the daemon. Stderr is then the journal, and gets the audit records too.
	Systemd bool
	// Stderr gets the faults that no caller can be told.
	Stderr io.Writer
}

// A Broker serves one user's requests.
type Broker struct {
	Options

	approvals         *approval.Queue
	audit             *audit.Log
	bus               *sessionbus.Bus
	chooser           *chooser
	keeper            *keeper
	pools             *pools
	masks             *masks
	arriving, leaving lobby
	bulky             *semaphore.Weighted // of the large requests that are on their way
	// pinGuesses is apart from the keeper's, so that an unlock does not end the wait.
	pinGuesses guess.Throttle
	nudges     rate.Sometimes
	log        *slog.Logger

	// tasks is all that Serve waits for before it returns.
	tasks sync.WaitGroup
}

// New returns a broker whose vault is locked.
func New(ctx context.Context, options Options) *Broker {
	p := options.Paths
	b := &Broker{Options: options, audit: &audit.Log{Path: p.Audit()}, bus: &sessionbus.Bus{Address: p.Bus}, masks: newMasks()}
	b.log, b.approvals = slog.New(slog.NewTextHandler(options.Stderr, nil)), b.newQueue()
	if options.Systemd {
		b.audit.Copy = options.Stderr
	}
	b.nudges.Interval, b.bulky = nudgeInterval, semaphore.NewWeighted(maxBulky)
	b.pools = newPools(dial.New(p, b.bus))
	b.keeper = &keeper{paths: p, note: b.note, onLock: b.locked}
	b.chooser = &chooser{paths: p, bus: b.bus, onLock: func(cause error) { b.locked(cause, audit.Caller{}) }}
	_, _ = b.chooser.choose(ctx) // what is amiss is for each request to tell
	return b
}

// note records something that has happened anyway, so a failure stops nothing.
func (b *Broker) note(record audit.Record) {
	if err := b.audit.Write(record); err != nil {
		b.log.Error("cannot write the audit log", "event", record.Event, "error", err)
	}
}
