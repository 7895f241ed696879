package testrig

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
)

// Main runs body as a test would be run, for a program that is not one, and
// returns the exit status. A skip is a failure. Ctrl-C cancels ctx, so that
// body fails soon and the cleanups still run.
func Main(name string, body func(ctx context.Context, t TB)) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// A closed stdout would otherwise end the process before its cleanups.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	r := &runner{name: name, ctx: ctx}
	r.Cleanup(func() { body(ctx, r) })
	for len(r.stack) > 0 {
		top := len(r.stack) - 1
		f := r.stack[top]
		r.stack = r.stack[:top]
		var wg sync.WaitGroup // Fatalf ends a goroutine, so each gets its own
		wg.Go(f)
		wg.Wait()
	}
	return r.status
}

// runner is the TB of a program.
type runner struct {
	name   string
	ctx    context.Context
	stack  []func()
	status int
}

func (r *runner) Helper() {}

func (r *runner) Cleanup(f func()) { r.stack = append(r.stack, f) }

func (r *runner) Skipf(format string, args ...any) { r.Fatalf(format, args...) }

func (r *runner) Logf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "%s: %s\n", r.name, fmt.Sprintf(format, args...))
}

func (r *runner) Fatalf(format string, args ...any) {
	if r.ctx.Err() == nil { // after Ctrl-C, a failure is no news
		r.Logf(format, args...)
	}
	r.status = 1
	runtime.Goexit()
}
