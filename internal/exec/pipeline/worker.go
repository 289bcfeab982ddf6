package pipeline

import (
	"slices"

	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// A Worker is the state of one goroutine that runs a pipeline.
type Worker struct {
	*Query
	// Index is below Query.Workers, and unique among a pipeline's workers.
	Index int
	// Memory is the worker's part of the query's account. Its children may outlast the worker.
	Memory *memory.Account
	// Arena holds the batch in flight and what is computed from it. The source
	// resets it between batches. An operator that pushes many batches for one that
	// it receives does so under WithScratchArena.
	Arena *memory.Arena

	pipeline    *pipeline
	morsel      int64
	turn        int64 // the last morsel for which AwaitTurn has returned
	core        coreLease
	wake        chan struct{}
	strand      strand
	inLastHook  bool // the morsel's last hook has begun
	afterMorsel []func() error
	deferred    []func()
	spareArenas []*memory.Arena
	onIdle      []func() error
}

// Morsel returns the number of the current morsel within the whole query. Rows
// of a lower number come first.
func (w *Worker) Morsel() int64 { return w.pipeline.first + w.morsel }

// Progress estimates the fraction of its work in this pipeline that the worker had done when it
// took the current morsel. It is below 1, and 0 for the first morsels.
func (w *Worker) Progress() float64 {
	// The other workers are about halfway through theirs.
	return max(float64(w.morsel)-float64(w.Workers-1)/2, 0) / float64(w.pipeline.morsels)
}

// Yield lets other queries have the core, and returns an error, to be passed on,
// if this work is no longer wanted. Every loop calls it about once a batch.
func (w *Worker) Yield() error {
	if w.OnYield != nil {
		w.OnYield()
	}
	if w.Index == 0 && w.pipeline.crew.yieldsLeft > 0 {
		w.pipeline.sample(false)
	}
	w.core.yield(w.Context.Done())
	return w.stopped()
}

func (w *Worker) stopped() error {
	if w.pipeline.firstFailed.Load() < w.morsel {
		return errAbandoned
	}
	return w.Context.Err()
}

// ReleaseCore gives up the worker's core until its next Yield. Unlike Wait, it may be
// called with a lock held that a worker with a core could be waiting for.
func (w *Worker) ReleaseCore() { w.core.release() }

// WithScratchArena runs one step of a loop that makes many batches, with an Arena of its
// own that is reset afterwards. What the outer Arena holds stays valid.
func (w *Worker) WithScratchArena(step func() error) error {
	if err := w.Yield(); err != nil {
		return err
	}
	outer := w.Arena
	if last := len(w.spareArenas) - 1; last >= 0 {
		w.Arena, w.spareArenas = w.spareArenas[last], w.spareArenas[:last]
	} else {
		w.Arena = w.NewArena()
	}
	err := step()
	w.Arena.Reset()
	w.spareArenas = append(w.spareArenas, w.Arena)
	w.Arena = outer
	return err
}

// NewArena returns an arena that lasts until the worker ends.
func (w *Worker) NewArena() *memory.Arena {
	arena := memory.NewArena(w.Memory)
	w.Defer(arena.Close)
	return arena
}

// AfterMorsel registers a hook to run at the end of each morsel, where a Sink that buffers rows
// must flush them. Register it after preparing the next Sink.
func (w *Worker) AfterMorsel(hook func() error) { w.afterMorsel = append(w.afterMorsel, hook) }

// OnIdle registers a hook that moves buffered rows out of memory, for Shed. Register it after
// preparing the next Sink.
func (w *Worker) OnIdle(hook func() error) { w.onIdle = append(w.onIdle, hook) }

// Shed runs the OnIdle hooks. A source calls it between batches, if it must wait long for the next
// while other queries need memory.
func (w *Worker) Shed() (err error) {
	defer fault.Recover(&err)
	for _, hook := range slices.Backward(w.onIdle) {
		if err := w.WithScratchArena(hook); err != nil {
			return err
		}
	}
	return nil
}

// CloseScratchArenas frees the arenas that WithScratchArena keeps, and all that their strings still point to.
func (w *Worker) CloseScratchArenas() {
	for _, arena := range w.spareArenas {
		arena.Close()
	}
}

// Defer registers cleanUp to run when the worker ends, even by an error or a panic.
func (w *Worker) Defer(cleanUp func()) { w.deferred = append(w.deferred, cleanUp) }

func (w *Worker) cleanUp() {
	// Deferring runs them in reverse, and all of them even if one panics.
	for _, cleanUp := range w.deferred {
		defer cleanUp()
	}
}

// Wait makes a call that may block, and releases the worker's core meanwhile.
func (w *Worker) Wait(call func() error) error {
	w.core.release()
	if err := call(); err != nil {
		return err
	}
	return w.Yield()
}

// PushAll pushes a batch of any length, in slices that a Push accepts.
func (w *Worker) PushAll(push Push, batch *vector.Batch) error {
	for start := 0; start < batch.Len; start += w.BatchRows {
		end := min(start+w.BatchRows, batch.Len)
		if err := w.WithScratchArena(func() error { return push(batch.Slice(start, end)) }); err != nil {
			return err
		}
	}
	return nil
}
