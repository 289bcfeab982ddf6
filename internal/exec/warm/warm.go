// Package warm loads into the cache the rest of the columns that queries keep reading, so
// that a lookup finds its pages there even if no query has read them before. It also builds a
// dictionary of each column that queries keep grouping by, and compresses text when the cache is
// nearly full.
//
// Warming runs only while no query does, evicts nothing, and leaves remote files alone,
// since their requests cost money.
package warm

import (
	"cmp"
	"context"
	"log/slog"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/internal/cache"
	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/exec/scan"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/optimization"
	"github.com/shearwater-sql/shearwater/internal/parquet"
)

const (
	// A column is warmed when this many queries have read some of it.
	usesToWarm = 2
	// Columns are warmed only if they take at most 1/roomFraction of the cache's free room.
	roomFraction = 2
	// These bound the warmer's own memory.
	maxCountedColumns, maxQueuedJobs = 1 << 12, 16
	// busyPause is how long warming waits before it looks for idle cores again.
	busyPause = 2 * time.Millisecond
)

// A Warmer counts the uses of columns and warms them in the background. It is safe for
// concurrent use. A nil Warmer does nothing.
type Warmer struct {
	data      *cache.Tier
	memory    *memory.Account
	scheduler *pipeline.Scheduler

	// addedWhenCompressed is data.Added when compression was last queued.
	addedWhenCompressed atomic.Int64

	// abandoned tells the running task to stop.
	abandoned atomic.Bool

	mu    sync.Mutex
	uses  map[tableColumn]usage
	queue []func() error
	// compression, unless nil, is a task that runs before those in queue, since it makes room.
	compression func() error
	// done is closed when the queue is empty, and is nil while no goroutine works on it.
	done chan struct{}

	// Only that goroutine uses these. dictionaries has the key of each column's latest.
	dictionaries      map[tableColumn]cache.Key
	dictionariesBuilt int64
}

// A tableColumn identifies a column in one version of a table. The table's size stands in for
// the version, since a mistake costs only speed.
type tableColumn struct {
	table, column string
	tableBytes    int64
}

type usage struct {
	queries int
	last    cache.QueryID
}

// A job is some columns of a table that are to be warmed.
type job struct {
	footers      *catalog.Footers
	columns      []*catalog.Column
	noCompaction bool
}

// New returns a warmer of c that charges account. It is nil if c holds no data.
func New(c *cache.Cache, account *memory.Account, scheduler *pipeline.Scheduler) *Warmer {
	if c.Data() == nil {
		return nil
	}
	return &Warmer{
		data: c.Data(), memory: account, scheduler: scheduler,
		uses: map[tableColumn]usage{}, dictionaries: map[tableColumn]cache.Key{},
	}
}

// Observe wraps a scan's operator, so that the columns that it reads count as used if it succeeds.
func (w *Warmer) Observe(q *pipeline.Query, report *scan.Report, operator pipeline.Operator) pipeline.Operator {
	if w == nil || q.Env.Disabled.Has(optimization.CacheWarming) {
		return operator
	}
	return func(out pipeline.Sink) error {
		if err := operator(out); err != nil {
			return err
		}
		if columns := report.ColumnsToWarm(); columns != nil {
			w.recordUse(q, report, columns)
			w.recordGrouping(q, report)
		}
		w.relieveCrowding(q)
		return nil
	}
}

// recordUse counts a query's use of columns, and queues those that have now been used enough.
func (w *Warmer) recordUse(q *pipeline.Query, report *scan.Report, columns []*catalog.Column) {
	w.mu.Lock()
	if len(w.uses) > maxCountedColumns {
		clear(w.uses)
	}
	next := job{footers: report.Footers(), noCompaction: q.Env.Disabled.Has(optimization.PageCompaction)}
	for _, column := range columns {
		key := tableColumn{report.Node.Table.Name, column.Name, next.footers.Bytes}
		used := w.uses[key]
		if used.last == q.ID {
			continue
		}
		w.uses[key] = usage{used.queries + 1, q.ID}
		if used.queries+1 == usesToWarm {
			next.columns = append(next.columns, column)
		}
	}
	w.mu.Unlock()
	if next.columns != nil {
		w.enqueue(func() error { return w.warm(next) })
	}
}

// enqueue adds a task for the background, dropping the oldest if there are too many.
func (w *Warmer) enqueue(task func() error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.queue = append(w.queue[max(0, len(w.queue)+1-maxQueuedJobs):], task)
	w.start()
}

// start makes sure that a goroutine is working on the tasks. The caller holds mu.
func (w *Warmer) start() {
	if w.done == nil {
		w.done = make(chan struct{})
		go w.work()
	}
}

// Abandon drops all the work that is queued or running, which would keep its tables' footers in memory.
func (w *Warmer) Abandon() {
	if w != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.queue = nil
		w.abandoned.Store(true)
	}
}

// Wait returns once there is nothing left to warm.
func (w *Warmer) Wait() {
	if w == nil {
		return
	}
	w.mu.Lock()
	done := w.done
	w.mu.Unlock()
	if done != nil {
		<-done
	}
}

func (w *Warmer) work() {
	for task := w.next(); task != nil; task = w.next() {
		// The failure is only logged: a query that needs the page will meet it too, and report
		// it.
		if err := w.run(task); err != nil {
			slog.Debug("stopped warming the cache", "error", err)
		}
	}
}

func (w *Warmer) next() (task func() error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.abandoned.Store(false)
	if task, w.compression = w.compression, nil; task != nil {
		return task
	}
	if len(w.queue) == 0 {
		close(w.done)
		w.done = nil
		return nil
	}
	next := w.queue[0]
	w.queue = slices.Delete(w.queue, 0, 1)
	return next
}

func (w *Warmer) run(task func() error) (err error) {
	defer fault.Recover(&err)
	w.awaitIdle()
	return task()
}

func (w *Warmer) warm(j job) error {
	var total int64
	room := w.data.Room()
	for _, group := range j.footers.RowGroups {
		_, bytes := j.cold(group)
		total += bytes
		if total > room/roomFraction {
			return nil
		}
	}
	for _, group := range j.footers.RowGroups {
		columns, bytes := j.cold(group)
		if bytes == 0 {
			continue
		}
		if bytes > w.data.Room()/roomFraction {
			return nil
		}
		if err := w.warmRowGroup(j, group, columns); err != nil {
			return err
		}
	}
	return nil
}

// cold returns the columns of a row group that have not been warmed, and their size.
func (j job) cold(group catalog.RowGroup) (columns []*parquet.Column, total int64) {
	file := j.footers.Files[group.File].Parquet
	for _, column := range j.columns {
		if column.Partition != nil || file.IsRemote() {
			continue
		}
		stored := j.footers.Source(column, group.File).Stored
		if stored != nil && !file.WasWarmed(int(group.Index), stored) {
			columns = append(columns, stored)
			total += file.UncompressedBytes(int(group.Index), stored)
		}
	}
	return columns, total
}

func (w *Warmer) warmRowGroup(j job, rowGroup catalog.RowGroup, columns []*parquet.Column) (err error) {
	account := w.memory.Child()
	defer account.Close()
	reader := j.footers.Files[rowGroup.File].Parquet.NewReader(account, nil)
	reader.NoCompaction = j.noCompaction
	defer func() { err = cmp.Or(reader.Close(), err) }()
	group := reader.RowGroup(int(rowGroup.Index))
	defer group.Close()
	for _, column := range columns {
		if err := group.Warm(context.Background(), column, w.awaitIdle); err != nil {
			return err
		}
	}
	return nil
}

var errAbandoned = fault.Exhausted.Errorf("tables' metadata is being evicted")

// awaitIdle waits until no query is running. It raises errAbandoned.
func (w *Warmer) awaitIdle() {
	// Let a request that has just arrived claim a core, so that the scheduler knows of it.
	runtime.Gosched()
	for !w.abandoned.Load() {
		if w.scheduler.IsIdle() {
			return
		}
		time.Sleep(busyPause)
	}
	fault.Raise(errAbandoned)
}
