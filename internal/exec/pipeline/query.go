package pipeline

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"github.com/shearwater-sql/shearwater/internal/cache"
	"github.com/shearwater-sql/shearwater/internal/exec/spill"
	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/optimization"
	"github.com/shearwater-sql/shearwater/internal/vector"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// Pacing holds a query's scheduling options. The zero value is the default.
type Pacing struct {
	Lane Lane
	// OnYield, if set, is called whenever a worker yields: about once a batch.
	OnYield func()
	// Brake, if set, can pause the query between morsels.
	Brake Brake
	// Trace, if set, records the query's tasks.
	Trace *Trace
}

// A Brake pauses a query whose rows are not being read. While it is on, workers end with their morsels,
// and so free their memory.
type Brake interface {
	// IsOn is called by all workers, before each morsel.
	IsOn() bool
	// AwaitRelease returns when the query is to go on. No worker of the pipeline is running.
	AwaitRelease(context.Context) error
}

// A Query is what the operators of one running statement share.
type Query struct {
	Context   context.Context
	Env       *expr.Env
	Memory    *memory.Account
	Spill     *spill.Space
	Scheduler *Scheduler
	Pacing
	// ID identifies the query to the cache, which admits data that several queries ask for.
	ID cache.QueryID
	// Workers is the maximum number of workers in a pipeline.
	Workers int
	// BatchRows is the maximum number of rows in a batch.
	BatchRows int

	// origin is the query that this one was forked from, if any. It has the state that they share.
	origin *Query
	state  sharedState
	// serial times the query's own goroutine, under a Trace.
	serial strand
}

// sharedState is what a query has in common with its forks.
type sharedState struct {
	morsels        atomic.Int64 // the total of all pipelines started so far
	runtimeFilters sync.Map
	// coreTime is the nanoseconds for which workers have held cores.
	coreTime atomic.Int64
}

func (q *Query) shared() *sharedState { return &cmp.Or(q.origin, q).state }

// Fork returns a query whose pipelines can run at the same time as q's, on another goroutine.
// It shares all that q has, but runs under ctx.
func (q *Query) Fork(ctx context.Context) *Query {
	return &Query{
		Context: ctx, Env: q.Env, Memory: q.Memory, Spill: q.Spill, Scheduler: q.Scheduler, Pacing: q.Pacing,
		ID: q.ID, Workers: q.Workers, BatchRows: q.BatchRows, origin: cmp.Or(q.origin, q),
	}
}

// RuntimeFilter returns the slot through which a join or top-N passes a predicate to a scan. It
// holds nil until a predicate is published.
func (q *Query) RuntimeFilter(filter *plan.RuntimeFilter) *atomic.Pointer[expr.Expr] {
	slot, _ := q.shared().runtimeFilters.LoadOrStore(filter, new(atomic.Pointer[expr.Expr]))
	return slot.(*atomic.Pointer[expr.Expr])
}

// Enabled reports whether the query may use a fast path. Ask once for each operator.
func (q *Query) Enabled(o optimization.Optimization) bool { return !q.Env.Disabled.Has(o) }

// RunTasks runs a pipeline of n independent tasks that yield no rows, one morsel each.
func (q *Query) RunTasks(n int, task func(w *Worker, i int) error) error {
	return q.Run(n, func(w *Worker, _ Push) func(int) error {
		return func(i int) error { return task(w, i) }
	}, Discard)
}

// Emit runs a pipeline that pushes one batch of any length.
func (q *Query) Emit(batch *vector.Batch, out Sink) error {
	return q.Run(min(batch.Len, 1), func(w *Worker, push Push) func(int) error {
		return func(int) error { return w.PushAll(push, batch) }
	}, out)
}
