package pipeline_test

import (
	"context"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/shearwater-sql/shearwater/internal/exec/exectest"
	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
)

// A rig runs pipelines in a synctest bubble: sleeping costs nothing and ends only once
// all else is blocked, and a deadlock or a leaked goroutine fails the test.
type rig struct {
	*pipeline.Query
	cancel context.CancelFunc

	delivered       []int
	sent, discarded atomic.Int64
}

func withRig(t *testing.T, workers int, test func(t *testing.T, r *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, workers)
		test(t, r)
		if settled := int64(len(r.delivered)) + r.discarded.Load(); settled != r.sent.Load() {
			t.Errorf("%d of %d outputs were delivered or discarded", settled, r.sent.Load())
		}
		if used := r.Memory.Used(); used != 0 {
			t.Errorf("%d bytes are still held", used)
		}
		// Every core must have been given back for these to meet.
		r.Context = t.Context()
		meeting := make(chan struct{})
		var arrived atomic.Int64
		must(t, r.run(workers, func(*pipeline.Worker, int) error {
			if arrived.Add(1) == int64(workers) {
				close(meeting)
			}
			<-meeting
			return nil
		}))
	})
}

func newRig(t *testing.T, workers int) *rig {
	t.Helper()
	// With this much memory, all the workers start at once.
	r := &rig{Query: exectest.NewQuery(t, exectest.Options{Workers: workers, MemoryLimit: 64 << 30})}
	r.Context, r.cancel = context.WithCancel(r.Context)
	return r
}

func (r *rig) run(morsels int, work func(w *pipeline.Worker, morsel int) error) error {
	return r.Run(morsels, func(w *pipeline.Worker, _ pipeline.Push) func(int) error {
		return func(morsel int) error { return work(w, morsel) }
	}, pipeline.Discard)
}

// send sends an output of a mebibyte, whose delivery ends with receive.
func (r *rig) send(w *pipeline.Worker, value int, receive func() error) error {
	r.sent.Add(1)
	return w.Send(pipeline.OrderedOutput{
		Bytes: 1 << 20,
		Deliver: func() error {
			r.delivered = append(r.delivered, value)
			return receive()
		},
		Discard: func() { r.discarded.Add(1) },
	})
}

func accept() error {
	runtime.Gosched()
	return nil
}

func upTo(n int) []int {
	values := make([]int, n)
	for i := range values {
		values[i] = i
	}
	return values
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Error(err)
	}
}
