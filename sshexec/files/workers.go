package files

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// memoryBudget limits the bytes of file content that are in memory at once.
const memoryBudget = 2 * MaxEditable

// A workerGroup works on many files at once, so that their round trips overlap. The first
// failure cancels its context.
type workerGroup struct {
	ctx       context.Context
	fail      context.CancelCauseFunc
	memory    *semaphore.Weighted
	minWeight int64 // the least memory that a job reserves, which limits the number of jobs
	jobs      sync.WaitGroup
}

// withWorkers calls produce, waits for the jobs that it starts, and returns the first failure.
func withWorkers(ctx context.Context, concurrency int64, produce func(*workerGroup) error) error {
	g := &workerGroup{memory: semaphore.NewWeighted(memoryBudget), minWeight: memoryBudget / concurrency}
	g.ctx, g.fail = context.WithCancelCause(ctx)
	defer g.fail(nil)
	g.check(produce(g))
	g.jobs.Wait()
	return context.Cause(g.ctx)
}

// start reserves size bytes of memory, waiting if necessary, and starts the job.
func (g *workerGroup) start(size int64, job func() error) error {
	weight := min(max(size, g.minWeight), memoryBudget)
	if g.memory.Acquire(g.ctx, weight) != nil {
		return context.Cause(g.ctx)
	}
	g.jobs.Go(func() {
		defer g.memory.Release(weight)
		g.check(job())
	})
	return nil
}

// startParent starts a job that starts other jobs. It reserves no memory, which could block them.
func (g *workerGroup) startParent(job func() error) { g.jobs.Go(func() { g.check(job()) }) }

func (g *workerGroup) check(err error) {
	if err != nil {
		g.fail(err)
	}
}
