// Package pipeline is the push-based, morsel-driven execution framework.
//
// A query runs as a series of pipelines. Each is a source and the chain of operators that
// consume it, up to a pipeline breaker: an operator that must see all its input, such as a sort
// or a hash join's build. The source's work is cut into morsels, numbered in the order of their
// rows. Workers take morsels in that order, and push each through the whole chain a batch at a
// time, so that a batch stays in the core's cache.
//
// Workers of all queries share one Scheduler, and give up their core whenever they wait.
// Backpressure from a slow client therefore stalls only its own query.
package pipeline

import (
	"errors"

	"github.com/shearwater-sql/shearwater/internal/vector"
)

// An Operator yields the rows of one node of a plan.
//
// It is called once, on the query's own goroutine, and returns when all rows
// have been pushed to out. It runs its inputs by calling them with sinks of its
// own, and produces rows itself through Query.Run. It returns any error from
// those, after which it pushes nothing more.
type Operator func(out Sink) error

// A Sink prepares a worker to receive rows. It is called once for each worker of each pipeline
// that pushes to it, on that worker's goroutine, so concurrently. Those pipelines never overlap,
// and a worker ends before another takes its index: state that is indexed by Worker.Index needs no lock.
type Sink func(w *Worker) Push

// Push delivers a batch of at least one row and at most Query.BatchRows. The
// batch is valid until the call returns, and nobody may change it.
type Push func(batch *vector.Batch) error

// ErrEnough is wrapped by the error with which a Push asks for no more rows.
// Rows already pushed still count: AfterMorsel hooks run.
var ErrEnough = errors.New("enough rows")

// Discard is a Sink that drops its rows, for a pipeline that is run for its side effects.
func Discard(*Worker) Push { return func(*vector.Batch) error { return nil } }
