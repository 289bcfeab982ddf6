package pipeline

import (
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"

	"github.com/shearwater-sql/shearwater/internal/fault"
)

// A Source prepares a worker to produce rows, and returns the function that
// pushes those of one morsel. Like a Sink, it is called concurrently.
type Source func(w *Worker, push Push) func(morsel int) error

// errAbandoned ends work on a morsel that follows one that failed.
var errAbandoned = errors.New("morsel abandoned")

// A pipeline is the state that the workers of one Query.Run share.
type pipeline struct {
	query   *Query
	source  Source
	out     Sink
	first   int64 // the query's number for morsel 0
	morsels int64
	taken   atomic.Int64
	// dispatch is cancelled once no morsel is left to take, so that workers stop waiting for a
	// core.
	dispatch    context.Context
	endDispatch context.CancelFunc

	// firstFailed is the lowest morsel that has failed. Earlier morsels run on, so that the
	// error is the one that a single worker would have met.
	firstFailed atomic.Int64

	crew crew
	// trace is nil unless the query has a Trace.
	trace *pipelineTrace

	mu  sync.Mutex
	err error // of morsel firstFailed
	// stepped is the morsel after the last whose InOrder step is done.
	stepped int64
	reorderBuffer
}

// Run runs one pipeline to its end: morsels of source, pushed to out. The calling goroutine is
// the first worker. It must not be called from a worker.
func (q *Query) Run(morsels int, source Source, out Sink) error {
	return q.RunSized(morsels, 0, source, out)
}

// RunSized is Run for a source that knows about how much memory each worker will take.
func (q *Query) RunSized(morsels int, workerBytes int64, source Source, out Sink) error {
	p := &pipeline{query: q, source: source, out: out, morsels: int64(morsels), trace: q.tracePipeline(morsels)}
	defer p.trace.end()
	p.first = q.shared().morsels.Add(p.morsels) - p.morsels
	p.crew.workerBytes = workerBytes
	p.firstFailed.Store(math.MaxInt64)
	p.dispatch, p.endDispatch = context.WithCancel(q.Context)
	defer p.endDispatch()
	ctx := q.Context // the function below may outlive this call
	defer context.AfterFunc(ctx, func() { p.fail(-1, ctx.Err()) })()

	for morsels > 0 && p.dispatch.Err() == nil {
		if !q.isBraked() {
			p.runCrew()
		} else if err := q.Brake.AwaitRelease(ctx); err != nil {
			p.fail(-1, err)
		}
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	p.discardPending()
	if err := q.Context.Err(); err != nil {
		return err
	}
	return p.err
}

func (q *Query) isBraked() bool { return q.Brake != nil && q.Brake.IsOn() }

// work is the life of one worker.
func (p *pipeline) work(index int) {
	w := &Worker{Query: p.query, Index: index, pipeline: p, morsel: -1, turn: -1, core: p.query.newCoreLease()}
	if !w.core.acquire(p.dispatch.Done()) {
		return
	}
	defer w.core.release()
	if err := w.work(); err != nil {
		p.fail(w.morsel, err)
	}
}

func (w *Worker) work() (err error) {
	defer fault.Recover(&err)
	defer w.traceCleanUp()
	w.Memory = w.Query.Memory.ChildInChunks()
	defer w.Memory.ReturnSpare()
	defer w.cleanUp()
	var produce func(morsel int) error
	for w.takeMorsel() {
		if produce == nil {
			w.Arena = w.NewArena()
			produce = w.pipeline.source(w, w.pipeline.out(w))
		}
		err := produce(int(w.morsel))
		if err == nil || errors.Is(err, ErrEnough) {
			err = w.finishMorsel(err)
		}
		if err != nil || !w.pipeline.staysOn(w) {
			return err
		}
	}
	return nil
}

func (w *Worker) takeMorsel() bool {
	p := w.pipeline
	next := p.taken.Add(1) - 1
	if next >= p.morsels-1 {
		p.endDispatch()
	}
	if next >= p.morsels {
		return false
	}
	w.morsel = next
	w.inLastHook = false
	w.traceMorsel()
	return w.Yield() == nil
}

// finishMorsel runs the hooks of a morsel whose outcome is nil or ErrEnough.
func (w *Worker) finishMorsel(outcome error) error {
	// Sinks are prepared from the last to the first; rows flow the other way.
	for i := len(w.afterMorsel) - 1; i >= 0; i-- {
		w.inLastHook = i == 0
		switch err := w.afterMorsel[i](); {
		case errors.Is(err, ErrEnough):
			outcome = err
		case err != nil:
			return err
		}
	}
	w.Arena.Reset()
	if outcome != nil {
		w.pipeline.fail(w.morsel, outcome)
	}
	w.traceMorselEnd()
	w.markFinished()
	return outcome
}

func (p *pipeline) fail(morsel int64, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.failLocked(morsel, err)
}

func (p *pipeline) failLocked(morsel int64, err error) {
	if morsel < p.firstFailed.Load() && !errors.Is(err, errAbandoned) {
		p.firstFailed.Store(morsel)
		p.err = err
		p.endDispatch()
		p.wakeSleepers()
		p.endNeedlessWaits()
	}
}

// endNeedlessWaits stops workers from waiting for memory once all the morsels that still count are
// finished. The caller holds the lock.
func (p *pipeline) endNeedlessWaits() {
	if p.head >= p.firstFailed.Load() {
		p.query.Memory.EndWaits()
	}
}
