package pipeline

import (
	"cmp"
	"sync"
	"sync/atomic"

	"github.com/shearwater-sql/shearwater/internal/fault"
)

// ParallelFor runs tasks on this worker and on any idle cores, starting them in order. It
// returns the error of the lowest task that failed. The helper argument identifies the
// goroutine: it is below Query.Workers, and 0 for the worker itself.
func (w *Worker) ParallelFor(tasks int, run func(task, helper int) error) error {
	if w.Trace != nil {
		return w.traceParallelFor(tasks, run)
	}
	errs := make([]error, tasks)
	var next atomic.Int64
	var unfinished sync.WaitGroup
	unfinished.Add(tasks)
	work := func(helper int) {
		for task := int(next.Add(1) - 1); task < tasks; task = int(next.Add(1) - 1) {
			func() {
				defer unfinished.Done()
				defer fault.Recover(&errs[task])
				errs[task] = run(task, helper)
			}()
		}
	}
	for helper := 1; helper < min(tasks, w.Workers); helper++ {
		borrowed := w.newCoreLease()
		if !borrowed.tryAcquire() {
			break
		}
		go func() {
			defer borrowed.release()
			work(helper)
		}()
	}
	// A helper that starts too late to take a task is not waited for.
	work(0)
	unfinished.Wait()
	return cmp.Or(errs...)
}
