// Package warm prepares, in the background, for queries like those that have run:
//
//   - It puts the columns that they keep reading in the disk cache and in memory, so that a lookup finds
//     its pages there even if no query has read them before (columns.go).
//   - It builds the indexes that they lacked (indexes.go).
//   - It builds a dictionary of each column that they keep grouping by (dictionary.go).
//   - It compresses cached text when memory is nearly full (compress.go).
//
// It has one goroutine, which gives way to queries, and evicts nothing that they have used lately.
// Its requests to object stores cost money, and so have a budget.
package warm

import (
	"log/slog"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/shearwater-sql/shearwater/internal/cache"
	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/exec/scan"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/optimization"
	"github.com/shearwater-sql/shearwater/internal/parquet"
	"github.com/shearwater-sql/shearwater/internal/storage/prefetch"
)

const (
	// These bound the warmer's own memory.
	maxCountedColumns, maxQueuedTasks = 1 << 12, 32
	// The server is idle once no query has run for quietTime.
	quietTime = 2 * time.Millisecond
	// While it is not, the warmer rests for restFactor times as long as it works, and so has a twentieth of a core.
	restFactor = 19
	// A step counts as at most maxStep of work, since a longer one was mostly waiting for an object store.
	maxStep = 20 * time.Millisecond
)

// Config sets up a warmer.
type Config struct {
	Cache     *cache.Cache
	Memory    *memory.Account
	Scheduler *pipeline.Scheduler
	Prefetch  *prefetch.Budget
	// RequestsPerHour is how many it may make of object stores, on average and at once.
	RequestsPerHour int
}

// A Warmer watches scans, and works in the background. It is safe for concurrent use. A nil Warmer does nothing.
type Warmer struct {
	config   Config
	data     *cache.Tier
	requests *rate.Limiter

	// scans counts those that have begun.
	scans atomic.Int64
	// addedWhenCompressed is data.Added when compression was last queued.
	addedWhenCompressed atomic.Int64
	// abandoned tells the running task to stop.
	abandoned atomic.Bool

	mu    sync.Mutex
	uses  map[tableColumn]usage
	queue []task
	// done is closed when the queue is empty, and is nil while no goroutine works on it.
	done chan struct{}

	// Only that goroutine uses these. dictionaries has the key of each column's latest.
	dictionaries      map[tableColumn]cache.Key
	dictionariesBuilt int64
	// resumed is when it last went on working, and scansSeen was scans then.
	resumed   time.Time
	scansSeen int64
}

// A task is background work. It replaces any that is queued with the same key, unless that is nil.
type task struct {
	key any
	// isUrgent puts it before those that are not.
	isUrgent bool
	run      func() error
}

// New returns a warmer, or nil if the cache holds no data.
func New(config Config) *Warmer {
	if config.Cache.Data() == nil {
		return nil
	}
	perSecond := rate.Limit(float64(config.RequestsPerHour) / time.Hour.Seconds())
	return &Warmer{
		config: config, data: config.Cache.Data(),
		requests: rate.NewLimiter(perSecond, config.RequestsPerHour),
		uses:     map[tableColumn]usage{}, dictionaries: map[tableColumn]cache.Key{},
	}
}

// Observe wraps a scan's operator, so that the warmer learns what it read and what it lacked.
func (w *Warmer) Observe(q *pipeline.Query, report *scan.Report, operator pipeline.Operator) pipeline.Operator {
	if w == nil {
		return operator
	}
	return func(out pipeline.Sink) error {
		w.scans.Add(1)
		err := operator(out)
		// A LIMIT ends a scan with an error, and a lookup often has one.
		w.recordIndexWants(q, report)
		if err != nil || !q.Enabled(optimization.CacheWarming) {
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

// enqueue adds a task, dropping the last in line if there are too many.
func (w *Warmer) enqueue(t task) {
	w.mu.Lock()
	defer w.mu.Unlock()
	same := slices.IndexFunc(w.queue, func(queued task) bool { return t.key != nil && queued.key == t.key })
	if same >= 0 {
		w.queue[same] = t
		return
	}
	at := slices.IndexFunc(w.queue, func(queued task) bool { return t.isUrgent && !queued.isUrgent })
	if at < 0 {
		at = len(w.queue)
	}
	w.queue = slices.Insert(w.queue, at, t)
	w.queue = slices.Delete(w.queue, min(len(w.queue), maxQueuedTasks), len(w.queue))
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

// IsWorking reports whether a task is queued or running.
func (w *Warmer) IsWorking() bool { return w.whenDone() != nil }

// Wait returns once there is nothing left to do.
func (w *Warmer) Wait() {
	if done := w.whenDone(); done != nil {
		<-done
	}
}

func (w *Warmer) whenDone() <-chan struct{} {
	if w == nil {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.done
}

func (w *Warmer) work() {
	w.resumed = time.Now()
	for t := w.next(); t != nil; t = w.next() {
		// The failure is only logged: a query that needs the page will meet it too, and report it.
		if err := w.run(t); err != nil {
			slog.Debug("stopped warming the cache", "error", err)
		}
	}
}

func (w *Warmer) next() func() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.abandoned.Store(false)
	if len(w.queue) == 0 {
		close(w.done)
		w.done = nil
		return nil
	}
	next := w.queue[0]
	w.queue = slices.Delete(w.queue, 0, 1)
	return next.run
}

func (w *Warmer) run(task func() error) (err error) {
	defer fault.Recover(&err)
	w.pause()
	return task()
}

var (
	errAbandoned  = fault.Exhausted.Errorf("queries or tables' metadata need the memory")
	errNoRequests = fault.Exhausted.Errorf("the budget of background requests is spent")
)

// pause is called between short steps of work. Unless the server is idle, it waits until it is, or
// until the last step has been paid for. It raises errAbandoned.
func (w *Warmer) pause() {
	// Let a request that has just arrived claim a core, so that the scheduler knows of it.
	runtime.Gosched()
	until := time.Now().Add(restFactor * min(time.Since(w.resumed), maxStep))
	for {
		if w.abandoned.Load() || w.config.Memory.IsAwaited() {
			fault.Raise(errAbandoned)
		}
		scans := w.scans.Load()
		if scans == w.scansSeen && w.config.Scheduler.IsIdle() || time.Now().After(until) {
			break
		}
		w.scansSeen = scans
		time.Sleep(quietTime)
	}
	w.resumed = time.Now()
}

// sweeper returns the way for a task to read, with an account that the caller closes.
func (w *Warmer) sweeper() parquet.Sweeper {
	return parquet.Sweeper{Memory: w.config.Memory.Child(), Prefetch: w.config.Prefetch, Spend: func() error {
		if !w.requests.Allow() {
			return errNoRequests
		}
		return nil
	}}
}
