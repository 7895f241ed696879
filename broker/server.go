package broker

import (
	"context"
	"errors"
	"net"
	"time"

	"cofre/broker/audit"
	"cofre/broker/wire"
	"cofre/internal/secret"
)

const (
	// requestTimeout is how long a client may take to say what it wants.
	requestTimeout = 5 * time.Second
	// farewell is how long a daemon that is stopping waits for a client to take its answer.
	farewell    = time.Second
	acceptPause = 50 * time.Millisecond
)

// Serve answers clients until ctx ends. It then cuts all access, and returns
// once the running commands have been ended.
func (b *Broker) Serve(ctx context.Context, listener *net.UnixListener) {
	defer b.bus.Close()
	defer b.approvals.Wait()
	defer b.tasks.Wait()
	defer b.chooser.close()
	defer b.keeper.lock(context.WithoutCancel(ctx), audit.Caller{})
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	for {
		conn, err := listener.AcceptUnix()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // out of descriptors, until some client goes
			b.log.Error("cannot accept a client", "error", err)
			time.Sleep(acceptPause)
		default:
			b.pools.anticipate()
			b.tasks.Go(func() { b.serve(ctx, conn) })
		}
	}
}

func (b *Broker) serve(daemon context.Context, conn *net.UnixConn) {
	x := newExchange(conn)
	defer conn.Close()
	defer context.AfterFunc(daemon, func() { time.AfterFunc(farewell, func() { _ = conn.Close() }) })()

	request, password, err := b.admit(x, conn)
	if errors.Is(err, errMismatch) {
		_ = x.conn.Send(wire.Frame{Kind: wire.Mismatch, Payload: []byte(wire.Version())})
		return
	}
	var result wire.Result
	if err != nil {
		result = refusal(err)
	} else {
		result = b.dispatch(x.watch(), x, request, password)
	}
	if x.afterwards != nil {
		b.tasks.Go(x.afterwards)
	}
	// There is no deadline, since the client may be waiting on a pager.
	_, leave := b.leaving.enter(context.Background(), conn.SetWriteDeadline)
	defer leave()
	_ = x.conn.Send(append(x.streams.rest, result.Frame())...)
}

func (b *Broker) admit(x *exchange, conn *net.UnixConn) (wire.Request, secret.Value, error) {
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	defer cancel()
	ctx, leave := b.arriving.enter(ctx, conn.SetReadDeadline)
	request, password, err := x.open(ctx, conn, b.bulky)
	if !leave() {
		err = errLate
	}
	return request, password, err
}

func (b *Broker) dispatch(ctx context.Context, x *exchange, request wire.Request, password secret.Value) wire.Result {
	switch request.Op {
	case wire.OpRun, wire.OpLs, wire.OpDownload, wire.OpUpload, wire.OpJobList, wire.OpJobLogs, wire.OpJobWait, wire.OpJobKill:
		return b.pass(ctx, x, request)
	case wire.OpPrepare:
		return b.prepare(ctx, x, request)
	case wire.OpCheck:
		return b.check(ctx, request)
	case wire.OpPending, wire.OpWatch:
		return b.pending(ctx, x, request.Op == wire.OpWatch, password)
	case wire.OpApprove, wire.OpDeny:
		return b.answer(ctx, x, request, password)
	case wire.OpList:
		return b.list(ctx, x, request.Name)
	case wire.OpStatus:
		return b.status(ctx)
	case wire.OpLock:
		b.lock(ctx, x)
		return wire.Result{}
	case wire.OpUnlock:
		if err := b.unlock(ctx, x.caller, password, request.Group); err != nil {
			return refusal(&wire.StatusError{Status: wire.StatusLocked, Err: err})
		}
		return b.status(ctx)
	}
	return refusal(wire.Failf(wire.StatusUsage, "%w: an unknown operation", wire.ErrProtocol))
}
