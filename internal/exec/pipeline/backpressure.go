package pipeline

import (
	"slices"

	"github.com/shearwater-sql/shearwater/internal/fault"
)

// maxBufferedPerWorker bounds the output that waits for an earlier morsel or for the client;
// beyond it, Send applies backpressure. It is enough for a worker to finish a typical morsel out
// of order.
const maxBufferedPerWorker = 16 << 20

// An OrderedOutput is a result that must be delivered in morsel order. Exactly one of Deliver
// and Discard is called, on any worker of the pipeline.
type OrderedOutput struct {
	Bytes int64
	// Deliver may block. No two run at once.
	Deliver func() error
	Discard func()
}

// A reorderBuffer holds outputs until those of all earlier morsels are delivered. The pipeline's
// mutex guards it.
type reorderBuffer struct {
	head       int64 // the first morsel that is not yet finished and delivered
	pending    map[int64]*morselOutputs
	bytes      int64
	delivering bool
	sleepers   []sleeper
}

// A sleeper is a worker that waits until isDue is true.
type sleeper struct {
	isDue func() bool
	wake  chan<- struct{}
}

// wakeSleepers wakes only those who can go on, since there may be one for each core.
func (b *reorderBuffer) wakeSleepers() {
	b.sleepers = slices.DeleteFunc(b.sleepers, func(s sleeper) bool {
		if !s.isDue() {
			return false
		}
		s.wake <- struct{}{}
		return true
	})
}

type morselOutputs struct {
	outputs  []OrderedOutput
	finished bool
}

func (b *reorderBuffer) outputsOf(morsel int64) *morselOutputs {
	if b.pending[morsel] == nil {
		if b.pending == nil {
			b.pending = map[int64]*morselOutputs{}
		}
		b.pending[morsel] = &morselOutputs{}
	}
	return b.pending[morsel]
}

func (b *reorderBuffer) discardPending() {
	for _, waiting := range b.pending {
		for _, output := range waiting.outputs {
			output.Discard()
		}
	}
}

// AwaitTurn waits until all earlier morsels are finished. From then until its
// morsel ends, the worker is the only one past this call.
func (w *Worker) AwaitTurn() error {
	if w.turn != w.morsel {
		w.deliverUntil(func(*pipeline) {}, func(p *pipeline) bool { return p.head == w.morsel })
		w.turn = w.morsel
		w.traceTurn()
	}
	return w.Yield()
}

// InOrder runs step after the steps of all earlier morsels, and before those of any later one. A
// morsel has at most one. Unlike AwaitTurn, it does not wait for the rest of their work.
func (w *Worker) InOrder(step func()) error {
	w.deliverUntil(func(*pipeline) {}, func(p *pipeline) bool { return max(p.stepped, p.head) == w.morsel })
	if err := w.Yield(); err != nil {
		return err
	}
	w.traceStep(step)
	p := w.pipeline
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stepped = w.morsel + 1
	p.wakeSleepers()
	return nil
}

// HasTurn reports whether all earlier output is delivered. If so, the next Send delivers its
// output before it returns.
func (w *Worker) HasTurn() bool {
	p := w.pipeline
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.head == w.morsel && !p.delivering && p.firstFailed.Load() >= w.morsel
}

// Send queues output for delivery after that of earlier morsels, which may happen after Send
// returns. It blocks while too much is undelivered.
func (w *Worker) Send(output OrderedOutput) error {
	maxBuffered := min(maxBufferedPerWorker*int64(w.Workers), w.Memory.Limit()/16)
	w.deliverUntil(func(p *pipeline) {
		waiting := p.outputsOf(w.morsel)
		waiting.outputs = append(waiting.outputs, output)
		p.bytes += output.Bytes
	}, func(p *pipeline) bool {
		// The budget is checked too, so that many stalled clients cannot fill it together.
		return p.head == w.morsel && !p.delivering || p.bytes <= maxBuffered && w.Spill.Fits(p.bytes)
	})
	if w.inLastHook {
		// Do not yield: on a busy server, a finished query would queue for a core only to
		// return.
		return w.stopped()
	}
	return w.Yield()
}

func (w *Worker) markFinished() {
	finish := func(p *pipeline) { p.outputsOf(w.morsel).finished = true }
	w.deliverUntil(finish, func(*pipeline) bool { return true })
}

// deliverUntil calls change under the lock, then delivers outputs and waits until ready is true
// or an earlier morsel fails. It may leave the worker without a core.
func (w *Worker) deliverUntil(change func(*pipeline), ready func(*pipeline) bool) {
	p := w.pipeline
	isDue := func() bool { return ready(p) || p.firstFailed.Load() < w.morsel }
	p.mu.Lock()
	change(p)
	for w.deliverReady(); !isDue(); w.deliverReady() {
		if w.wake == nil {
			w.wake = make(chan struct{}, 1)
		}
		p.sleepers = append(p.sleepers, sleeper{isDue, w.wake})
		p.mu.Unlock()
		w.core.release()
		<-w.wake
		p.mu.Lock()
	}
	p.mu.Unlock()
}

// deliverReady delivers the outputs that are next in order, unless another worker is doing so.
// The caller holds the lock, which is released during each delivery.
func (w *Worker) deliverReady() {
	p := w.pipeline
	for !p.delivering && p.head <= p.firstFailed.Load() {
		due := p.pending[p.head]
		switch {
		case due != nil && len(due.outputs) > 0:
			output := due.outputs[0]
			due.outputs[0], due.outputs = OrderedOutput{}, due.outputs[1:]
			p.delivering = true
			p.mu.Unlock()
			w.core.release()
			err := deliver(output)
			p.mu.Lock()
			p.delivering = false
			p.bytes -= output.Bytes
			if err != nil {
				p.failLocked(-1, err)
			}
		case due != nil && due.finished:
			delete(p.pending, p.head)
			p.head++
			p.endNeedlessWaits()
		default:
			return
		}
		p.wakeSleepers()
	}
}

func deliver(output OrderedOutput) (err error) {
	defer fault.Recover(&err)
	return output.Deliver()
}
