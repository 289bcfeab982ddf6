// Package exec runs plans. It turns each node into an operator, and streams the last
// one's batches into a result.Sink. Package pipeline explains how operators run.
//
// An Engine holds what queries share: cores, the memory budget and the cache's warmer.
// Each statement gets a memory account and a spill file of its own, freed when it ends.
// The engine makes one attempt at a plan: admission, retries and replanning are in package session.
package exec

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"sync/atomic"

	"github.com/shearwater-sql/shearwater/catalog/resident"
	"github.com/shearwater-sql/shearwater/catalog/system"
	"github.com/shearwater-sql/shearwater/internal/cache"
	"github.com/shearwater-sql/shearwater/internal/exec/indexer"
	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/exec/scan"
	"github.com/shearwater-sql/shearwater/internal/exec/spill"
	"github.com/shearwater-sql/shearwater/internal/exec/warm"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/invariants"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/result"
	"github.com/shearwater-sql/shearwater/internal/storage"
	"github.com/shearwater-sql/shearwater/internal/storage/prefetch"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// defaultBatchRows keeps a few columns of a batch within a core's own cache.
const defaultBatchRows = 4096

// Config sets up an engine.
type Config struct {
	// Memory is the budget that all queries share.
	Memory *memory.Account
	// Metadata, if set, is what the catalog holds of it.
	Metadata *resident.Set
	// Warm, if set, is filled with the columns in use while no query is running.
	Warm *cache.Cache
	// BackgroundRequests is how many requests of object stores that may take in an hour.
	BackgroundRequests int
	// Workers is how many cores to use; zero means all.
	Workers int
	// WorkerBytes, if positive, is the budget that each worker of a query needs. A query has fewer
	// workers than there are cores if the budget is too small for them all, but at least two.
	WorkerBytes int64
	// BatchRows is how many rows to process at once; zero picks a good number.
	BatchRows int
	// TempDir holds the rows that do not fit in memory; empty means os.TempDir.
	TempDir string
	// TempBytes is the most that they may take there; zero means most of what is free.
	TempBytes int64
	// SpillBytes, if positive, makes any operator that holds more spill. It is for tests.
	SpillBytes int64
}

// An Engine runs statements. It is safe for concurrent use.
type Engine struct {
	config    Config
	scheduler *pipeline.Scheduler
	// queries is the part of the budget that running queries hold.
	queries  *memory.Account
	arbiter  *memory.Arbiter
	quota    *spill.Quota
	pinned   func() int64
	warmer   *warm.Warmer
	prefetch prefetch.Budget
	lastID   atomic.Uint32
}

// New returns an engine.
func New(config Config) *Engine {
	config.Workers = cmp.Or(config.Workers, runtime.GOMAXPROCS(0))
	config.BatchRows = cmp.Or(config.BatchRows, defaultBatchRows)
	scheduler := pipeline.NewScheduler(config.Workers)
	queries := config.Memory.Child()
	quota := spill.NewQuota(config.TempBytes)
	if config.TempBytes == 0 {
		quota = spill.DefaultQuota(config.TempDir)
	}
	e := &Engine{
		config: config, scheduler: scheduler, queries: queries, quota: quota,
		arbiter: memory.NewArbiter(queries, scheduler.WhileBlocked),
	}
	e.warmer = warm.New(warm.Config{
		Cache: config.Warm, Memory: config.Memory, Scheduler: scheduler, Prefetch: &e.prefetch,
		RequestsPerHour: config.BackgroundRequests,
	})
	if config.Metadata != nil {
		e.pinned = config.Metadata.PinnedBytes
		config.Metadata.OnEvict(e.warmer.Abandon)
	}
	return e
}

// Options say how statements use the engine. The zero value has the defaults.
type Options struct {
	Width
	// Memory, if set, is from NewAccount. It is charged for the statement, and for its result for as
	// long as that is held.
	Memory *memory.Account
	pipeline.Pacing
}

// A Width is how much of a statement's input is in flight at once. Each worker has pages, batches and
// tables of its own, so a statement that runs out of memory may succeed with less.
type Width struct{ Workers, BatchRows int }

type optionsKey struct{}

// WithOptions returns a context under which statements run with ctx's options, as change leaves them.
func WithOptions(ctx context.Context, change func(*Options)) context.Context {
	options := optionsOf(ctx)
	change(&options)
	return context.WithValue(ctx, optionsKey{}, options)
}

func optionsOf(ctx context.Context) Options {
	options, _ := ctx.Value(optionsKey{}).(Options)
	return options
}

// Width returns the width that a statement has under ctx.
func (e *Engine) Width(ctx context.Context) Width {
	width := Width{e.config.Workers, e.config.BatchRows}
	if e.config.WorkerBytes > 0 {
		width.Workers = int(min(int64(width.Workers), max(e.MemoryLimit()/e.config.WorkerBytes, 2)))
	}
	chosen := optionsOf(ctx).Width
	return Width{cmp.Or(chosen.Workers, width.Workers), cmp.Or(chosen.BatchRows, width.BatchRows)}
}

// AwaitWarm returns once the engine has nothing left to bring into the cache.
func (e *Engine) AwaitWarm() { e.warmer.Wait() }

// IsWarming reports whether the engine has something left to bring into the cache.
func (e *Engine) IsWarming() bool { return e.warmer.IsWorking() }

// NewAccount returns the account of a query, which also has what is held on its behalf outside the
// engine, so that operators spill to make room for that. The caller closes it.
func (e *Engine) NewAccount(ctx context.Context) *memory.Account { return e.arbiter.NewQuery(ctx) }

// NewSpace returns temporary storage, which the caller closes.
func (e *Engine) NewSpace() *spill.Space {
	c := &e.config
	return spill.NewSpace(spill.Config{
		Dir: c.TempDir, Quota: e.quota, Queries: e.queries, Pinned: e.pinned, Threshold: c.SpillBytes,
	})
}

// MemoryLimit returns the size of the budget that queries share.
func (e *Engine) MemoryLimit() int64 { return e.config.Memory.Limit() }

// MemoryUsed returns how much of it is held in all, and how much of that by queries.
func (e *Engine) MemoryUsed() (all, queries int64) { return e.config.Memory.Used(), e.queries.Used() }

// Run runs a query, and sends its rows to sink in order. The query waits while the sink
// does, and stops when the sink fails or ctx ends. It reads virtual tables through virtual.
func (e *Engine) Run(ctx context.Context, statement *plan.Statement, virtual *system.Reader, sink result.Sink) error {
	return e.execute(ctx, statement, func(b *builder) error {
		b.virtualTables = virtual
		if statement.Explain != nil {
			return b.explain(statement)(b.encode(statement.Fields, sink))
		}
		return b.build(statement.Root)(b.encode(statement.Fields, sink))
	})
}

// BuildIndex runs a statement whose Root is a plan.BuildIndex.
func (e *Engine) BuildIndex(ctx context.Context, statement *plan.Statement) error {
	node := statement.Root.(*plan.BuildIndex)
	err := e.execute(ctx, statement, func(b *builder) error {
		return indexer.Build(b.query, b.prefetch, node.Table, node.Column)
	})
	return scan.RefreshOnFailure(node.Table, err)
}

// execute calls run with the builder of a new query, and frees all that it held.
func (e *Engine) execute(ctx context.Context, statement *plan.Statement, run func(*builder) error) (err error) {
	defer func() {
		if err != nil && !errors.Is(err, storage.ErrUncertain) {
			err = cmp.Or(ctx.Err(), err)
		}
	}()
	defer fault.Recover(&err)
	if err := checkRowFilters(statement.Root); err != nil {
		return err
	}
	options, width := optionsOf(ctx), e.Width(ctx)
	if options.Memory == nil {
		options.Memory = e.NewAccount(ctx)
		defer options.Memory.Close()
	}
	q := &pipeline.Query{
		Context: ctx, Env: statement.Env, Memory: options.Memory.ChildFor(ctx), Spill: e.NewSpace(),
		Scheduler: e.scheduler, Pacing: options.Pacing, ID: cache.QueryID(e.lastID.Add(1)),
		Workers: width.Workers, BatchRows: width.BatchRows,
	}
	q.BeginTrace("start")
	defer q.EndTrace()
	defer q.Memory.Close()
	defer q.Spill.Close()
	// A cancelled query does not wait for its temporary files to be freed.
	defer context.AfterFunc(ctx, q.Spill.Close)()
	b := &builder{query: q, records: options.Memory.ChildFor(ctx), warmer: e.warmer, prefetch: &e.prefetch}
	b.stats, _ = ctx.Value(statsKey{}).(*StatsCollector)
	b.stats.follow(b)
	defer b.stats.settle()
	err = func() error {
		defer func() { b.lookahead.stop() }()
		return run(b)
	}()
	if invariants.Enabled && err == nil {
		b.checkNoLeak(statement)
	}
	return err
}

// encode ends a query's last pipeline: each worker encodes its own rows, and the chunks are sent in order.
func (b *builder) encode(fields []types.Field, sink result.Sink) pipeline.Sink {
	return func(w *pipeline.Worker) pipeline.Push {
		encoder := sink.NewEncoder(b.records, fields, func(chunk result.Chunk) error {
			return w.Send(pipeline.OrderedOutput{
				Bytes:   chunk.Bytes,
				Deliver: func() error { return sink.Send(chunk) },
				Discard: chunk.Data.Release,
			})
		})
		w.Defer(encoder.Close)
		w.AfterMorsel(encoder.Flush)
		return encoder.Append
	}
}
