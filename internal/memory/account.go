// Package memory charges every sizeable allocation to one budget, and recycles
// the buffers that queries churn through.
//
// Accounts form a tree: the process, its queries, their operators. Data that
// lives for one batch comes from an Arena, which hands the same few blocks out
// again after each Reset, so a running pipeline allocates almost nothing. Data
// that an operator keeps is ordinary Go memory, grown through Grow.
//
// A query that allocates past the budget evicts cached data, then waits for other
// queries (arbiter.go), and only then is abandoned through fault.Raise. All of it
// is garbage-collected memory underneath, so an abandoned query need release
// nothing but its account.
package memory

import (
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"

	"github.com/dustin/go-humanize"

	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/invariants"
)

// An Account counts the bytes that one owner holds. It is safe for concurrent use, and takes no lock
// while the budget has room. A nil Account counts nothing and has no limit.
type Account struct {
	budget *budget
	parent *Account
	// used is far below zero once the account is closed.
	used, peak atomic.Int64
	// chunk is set if the account charges its parent ahead of need. Then spare is what it has
	// charged and not used, or -1 once it has stopped doing so.
	chunk int64
	spare atomic.Int64
	// owner is the context of the query that the account serves, if any.
	owner context.Context
	// arbiter is set if the account is under an Arbiter, and query to the account of its whole query.
	arbiter *Arbiter
	query   *Account
	// unrepeatable is set on a query that cannot be started again.
	unrepeatable atomic.Bool
}

// closed replaces the count of a closed account. Later releases leave it below closed/2.
const closed = math.MinInt64 / 2

func isClosed(used int64) bool { return used < closed/2 }

// budget is what all the accounts of one tree share.
type budget struct {
	limit int64
	root  *Account
	// reclaimers evict cached data.
	reclaimers []func(bytes int64)
	// claimed is the bytes that callers are evicting cached data or waiting for. TryReserve leaves that
	// much free, so that no one else takes the room.
	claimed atomic.Int64

	mu sync.Mutex // guards the rest, and the arbiter's waiters
	// calm ends when a query starts to wait for memory, and is renewed once none does.
	calm    context.Context
	endCalm context.CancelFunc
}

// ceiling returns how much of the budget may be in use after a charge to a. Queries leave a margin to
// those who cannot wait.
func (a *Account) ceiling() int64 {
	if a.query != nil {
		return a.budget.limit - a.budget.limit/marginDivisor
	}
	return a.budget.limit
}

// available returns the free bytes that a may take.
func (a *Account) available() int64 { return a.ceiling() - a.budget.root.Used() }

// NewBudget returns the root account of a process that may hold limit bytes.
func NewBudget(limit int64) *Account {
	root := &Account{budget: &budget{limit: limit}}
	root.budget.root = root
	root.budget.calm, root.budget.endCalm = context.WithCancel(context.Background())
	return root
}

// OnShortage adds a function that evicts cached data when Reserve is short of the given number of bytes,
// even after those added earlier. Call it before the budget is shared.
func (a *Account) OnShortage(reclaim func(bytes int64)) {
	if a != nil {
		a.budget.reclaimers = append(a.budget.reclaimers, reclaim)
	}
}

// Child returns an empty account whose bytes also count towards a.
func (a *Account) Child() *Account {
	if a == nil {
		return nil
	}
	return &Account{budget: a.budget, parent: a, owner: a.owner, arbiter: a.arbiter, query: a.query}
}

// ChildFor is like Child, and ties the account to ctx for StopIfCancelled.
func (a *Account) ChildFor(ctx context.Context) *Account {
	child := a.Child()
	if child != nil {
		child.owner = ctx
	}
	return child
}

// StopIfCancelled raises the context's error if the account's query is cancelled. It is for long
// loops in kernels and hash tables, which have an account but no context.
func (a *Account) StopIfCancelled() {
	if a != nil && a.owner != nil && a.owner.Err() != nil {
		fault.Raise(a.owner.Err())
	}
}

// TryReserve charges bytes if the budget has them free, evicting nothing.
func (a *Account) TryReserve(bytes int64) bool {
	if a == nil || bytes <= 0 {
		a.Release(-bytes)
		return true
	}
	return a.charge(bytes, a.ceiling()-a.budget.claimed.Load())
}

// The error of a refused request wraps one of these, which read alike.
var (
	// ErrCrowded means that other queries held the memory.
	ErrCrowded = errors.New("out of memory")
	// ErrShortage means that the query asked for more than it could ever have.
	ErrShortage = errors.New("out of memory")
)

// Reserve charges bytes, evicting cached data if it must. A query's account may then wait for other queries.
func (a *Account) Reserve(bytes int64) error {
	cause := ErrShortage
	switch {
	case a.TryReserve(bytes):
		return nil
	case bytes > a.budget.limit:
	case a.evictAndReserve(bytes) || a.query != nil && a.arbiter.await(a, bytes):
		return nil
	case a.query != nil && a.arbiter.fitsAlone(a.query, bytes):
		cause = ErrCrowded
	}
	return fault.OutOfMemory.Errorf("%w: the query needs another %s, and all queries share %s (see --memory-limit)",
		cause, humanize.IBytes(uint64(bytes)), humanize.IBytes(uint64(a.budget.limit)))
}

// ReserveOptional is Reserve for memory that the caller can do without. It does not wait, and takes
// nothing that a query is waiting for.
func (a *Account) ReserveOptional(bytes int64) bool {
	return a.TryReserve(bytes) ||
		bytes <= a.budget.limit && !a.IsAwaited() && a.evictAndReserve(bytes)
}

func (a *Account) evictAndReserve(bytes int64) bool {
	a.budget.claimed.Add(bytes)
	defer a.budget.claimed.Add(-bytes)
	return a.reserveClaimed(bytes)
}

// untilWait returns a context that has ended if a query is waiting for memory, or ends when one does.
func (b *budget) untilWait() context.Context {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.calm
}

// IsAwaited reports whether any query is waiting for memory.
func (a *Account) IsAwaited() bool { return a != nil && a.budget.untilWait().Err() != nil }

// reserveClaimed evicts cached data for all that is claimed, and charges bytes if they are then free.
func (a *Account) reserveClaimed(bytes int64) bool {
	b := a.budget
	for _, reclaim := range b.reclaimers {
		if short := b.claimed.Load() - a.available(); short > 0 {
			reclaim(short)
		}
	}
	return a.charge(bytes, a.ceiling())
}

// MustReserve is Reserve that raises its error.
func (a *Account) MustReserve(bytes int64) {
	if err := a.Reserve(bytes); err != nil {
		fault.Raise(err)
	}
}

// Overdraw charges bytes whether or not the budget has them. The caller bounds them by other means.
func (a *Account) Overdraw(bytes int64) {
	if a != nil {
		a.charge(bytes, math.MaxInt64)
	}
}

// Release returns bytes that were reserved.
func (a *Account) Release(bytes int64) {
	if a != nil && bytes != 0 {
		a.refund(bytes)
		a.wakeWaiters()
	}
}

// charge adds bytes to a and its ancestors, unless the root would then pass ceiling. The root comes
// first, so that nothing has to be undone.
func (a *Account) charge(bytes, ceiling int64) bool {
	switch {
	case isClosed(a.used.Load()):
		if invariants.Enabled {
			invariants.Failf("%d bytes were charged to a closed account, which counts nothing", bytes)
		}
	case a.parent == nil:
		used, fits := addWithin(&a.used, bytes, closed/2, ceiling)
		if fits {
			a.notePeak(used)
		}
		return fits
	case !a.chargeParent(bytes, ceiling):
		return false
	default:
		if used := a.used.Add(bytes); isClosed(used) {
			a.parent.refund(bytes)
		} else {
			a.notePeak(used)
		}
	}
	return true
}

// refund takes bytes from a and its ancestors. It stops at a closed account, whose bytes have already
// been released: the network may free a query's buffers after the query has ended.
func (a *Account) refund(bytes int64) {
	for ; a != nil; a = a.parent {
		used := a.used.Add(-bytes)
		if invariants.Enabled && used < 0 && !isClosed(used) {
			invariants.Failf("%d bytes were released from an account that holds %d", bytes, used+bytes)
		}
		if isClosed(used) || a.keepAsSpare(bytes) {
			return
		}
	}
}

// addWithin adds to a counter if it is at least floor, and would stay within floor and ceiling.
func addWithin(counter *atomic.Int64, delta, floor, ceiling int64) (sum int64, added bool) {
	for {
		old := counter.Load()
		if min(old, old+delta) < floor || delta > ceiling-old {
			return old, false
		}
		if counter.CompareAndSwap(old, old+delta) {
			return old + delta, true
		}
	}
}

func (a *Account) notePeak(used int64) {
	for peak := a.peak.Load(); used > peak && !a.peak.CompareAndSwap(peak, used); {
		peak = a.peak.Load()
	}
}

// Close releases everything that a and its children hold.
func (a *Account) Close() {
	if a == nil {
		return
	}
	if used := a.used.Swap(closed); !isClosed(used) {
		a.parent.refund(used)
		a.wakeWaiters()
	}
}

// Used returns the bytes held now.
func (a *Account) Used() int64 {
	if a == nil {
		return 0
	}
	return max(a.used.Load(), 0)
}

// Peak returns the most bytes held at once.
func (a *Account) Peak() int64 {
	if a == nil {
		return 0
	}
	return a.peak.Load()
}

// Free returns how much of the whole budget no one holds.
func (a *Account) Free() int64 { return a.budget.limit - a.budget.root.Used() }

// Limit returns the size of the whole budget.
func (a *Account) Limit() int64 {
	if a == nil {
		return math.MaxInt64
	}
	return a.budget.limit
}
