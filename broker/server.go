package broker

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"time"

	"cofre/broker/action/files"
	"cofre/broker/action/http"
	"cofre/broker/action/job"
	"cofre/broker/action/run"
	"cofre/broker/gate"
	"cofre/broker/wire"
	"cofre/internal/fault"
)

const (
	// shutdownTimeout is how long a daemon that is stopping waits for a client to take its answer.
	shutdownTimeout = time.Second
	acceptRetry     = 50 * time.Millisecond
	// sendBuffer lets a large output go with fewer waits for the client. It stays
	// small, because after a lock the client reads what is in it before the answer.
	sendBuffer = 208 << 10
)

// Serve answers clients until ctx ends. It then cuts all access, and returns
// once the running commands have been ended.
func (b *Broker) Serve(ctx context.Context, listener *net.UnixListener) {
	defer b.audit.Close()
	defer b.bus.Close()
	defer b.approvals.Wait()
	defer b.gate.Wait()
	defer b.tasks.Wait()
	defer b.vaultChooser.Close()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	b.tasks.Go(func() { b.prepareAtChanges(ctx) })
	for {
		conn, err := listener.AcceptUnix()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // out of descriptors, until some client goes
			slog.Error("cannot accept a client", "error", err)
			time.Sleep(acceptRetry)
		default:
			b.tasks.Go(func() { b.serveConn(ctx, conn) })
		}
	}
}

// serveConn answers the one request of a connection.
func (b *Broker) serveConn(daemonCtx context.Context, socket *net.UnixConn) {
	defer socket.Close()
	defer context.AfterFunc(daemonCtx, func() { time.AfterFunc(shutdownTimeout, func() { _ = socket.Close() }) })()

	_ = socket.SetWriteBuffer(sendBuffer) // the default works too
	client, err := readClient(socket)
	switch {
	case errors.Is(err, errMismatch):
		_ = client.conn.Send(wire.Frame{Kind: wire.Mismatch, Payload: []byte(wire.Version())})
	case err != nil:
		client.sendResult(gate.Result{Err: err})
	default:
		if tunnel, ok := client.request.(wire.Tunnel); ok {
			b.serveTunnel(tunnel, client.conn)
			return
		}
		untilClientLeaves := client.startReceiving()
		client.sendResult(b.dispatch(untilClientLeaves, client))
	}
}

// dispatch takes a request for a server or an API through the gate, and answers any other by itself.
func (b *Broker) dispatch(ctx context.Context, client *clientConn) gate.Result {
	if action := b.actionFor(client, client.request); action != nil {
		if v, _, err := b.vaultChooser.Vault(ctx); err == nil {
			done := v.DelayIdleLock()
			defer done()
		}
		return b.notifyIfLocked(b.gate.Do(ctx, client.asCaller(), action))
	}
	if request, ok := client.request.(wire.Reserve); ok {
		return b.notifyIfLocked(b.reserve(ctx, client, request))
	}
	client.send(wire.Frame{Kind: wire.Alive}) // the answer may have to wait for the vault, or for the owner
	var err error
	switch request := client.request.(type) {
	case wire.List:
		return b.notifyIfLocked(gate.Result{Err: b.list(ctx, client, request)})
	case wire.Check:
		err = b.check(ctx, client, request)
	case wire.ListTimed:
		b.listTimed(client)
	case wire.ListPending:
		err = b.listPending(ctx, client)
	case wire.Watch:
		err = b.watchPending(ctx, client)
	case wire.Answer:
		err = b.answer(ctx, client, request)
	case wire.Status:
		err = b.status(ctx, client)
	case wire.Lock:
		b.lock(ctx, client)
	case wire.Unlock:
		if err = fault.Locked.Wrap(b.unlock(ctx, client.process, client.password, request.Group)); err == nil {
			b.gate.Prepare(ctx)
			err = b.status(ctx, client)
		}
	}
	return gate.Result{Err: err}
}

// actionFor returns nil for a request that reaches no server.
func (b *Broker) actionFor(client *clientConn, request wire.Request) gate.Action {
	switch request := request.(type) {
	case wire.Run:
		if request = run.SudoPrefixToFlag(request); request.Detach {
			return job.Start(b.pools, request)
		}
		return &run.Command{Request: request, Pools: b.pools}
	case wire.SFTP:
		return run.SFTP{Request: request, Pools: b.pools}
	case wire.ListFiles:
		return files.List{Request: request, Pools: b.pools}
	case wire.Download:
		return files.Download{Request: request, Pools: b.pools}
	case wire.Upload:
		return files.Upload{Request: request, Pools: b.pools}
	case wire.Copy:
		return files.Copy{Request: request, Pools: b.pools}
	case wire.CallAPI:
		return http.Direct(b.pools, request)
	case wire.RunLocal:
		return http.Local{
			Request: request, Proxies: b.proxies, Process: client.process,
			Ready: func(proxy wire.Proxy) { client.send(wire.Encode(wire.Item, proxy)) },
		}
	case wire.ListJobs:
		return job.List(b.pools, request)
	case wire.JobLogs:
		return job.Logs(b.pools, request)
	case wire.WaitJob:
		return job.Wait(b.pools, request)
	case wire.KillJob:
		return job.Kill(b.pools, request)
	}
	return nil
}
