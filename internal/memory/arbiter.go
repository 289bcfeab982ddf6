package memory

import (
	"context"
	"math"
	"time"
)

const (
	// maxWait bounds one wait for memory, since its holders may be stalled on their clients.
	maxWait = 10 * time.Second
	// patience is how long queries that hold most of the memory wait, with none served, before that
	// counts as a deadlock. A holder that seems to run may be waiting for its client, or for a lock.
	patience = 500 * time.Millisecond
	// Queries leave 1/marginDivisor of the budget free. Tables' metadata is charged under locks that
	// queries need, and so cannot wait for them.
	marginDivisor = 128
)

// An Arbiter makes queries wait for memory that other queries hold, where they would otherwise fail.
// If all the holders are waiting for one another, one fails, and so frees the rest: the one that holds
// most, among those that can be started again if there are any.
type Arbiter struct {
	// queries is the parent of the queries' accounts.
	queries *Account
	around  func(wait func())
	// These are guarded by the budget's mutex.
	waiters map[*waiter]struct{}
	// lastLeft is when a wait last ended, or the first of those in progress began.
	lastLeft time.Time
}

// A waiter is one goroutine's request for bytes.
type waiter struct {
	query *Account
	bytes int64
	wake  chan struct{}
	// refuse ends the wait.
	refuse context.CancelFunc
}

// NewArbiter returns an arbiter of queries whose bytes count towards parent. Each wait is made
// through around, which can give the goroutine's core to another meanwhile.
func NewArbiter(parent *Account, around func(wait func())) *Arbiter {
	r := &Arbiter{queries: parent.Child(), around: around, waiters: map[*waiter]struct{}{}}
	if r.queries != nil {
		r.queries.arbiter = r
	}
	return r
}

// NewQuery returns the account of a query that runs under ctx. The caller closes it.
func (r *Arbiter) NewQuery(ctx context.Context) *Account {
	query := r.queries.ChildFor(ctx)
	if query != nil {
		query.query = query
	}
	return query
}

// await charges bytes to an account of one of the queries, once the others have released enough.
// It reports whether they did.
func (r *Arbiter) await(a *Account, bytes int64) (reserved bool) {
	ctx, refuse := context.WithTimeout(a.owner, maxWait)
	defer refuse()
	w := &waiter{query: a.query, bytes: bytes, wake: make(chan struct{}, 1), refuse: refuse}
	r.update(func() {
		if len(r.waiters) == 0 {
			r.lastLeft = time.Now()
		}
		r.waiters[w] = struct{}{}
		a.budget.claimed.Add(bytes)
	})
	defer r.update(func() {
		r.lastLeft = time.Now()
		delete(r.waiters, w)
		a.budget.claimed.Add(-bytes)
	})
	recheck := time.NewTicker(patience)
	defer recheck.Stop()
	r.around(func() {
		for !reserved && !r.mustGiveUp(w) {
			select {
			case <-w.wake:
			case <-recheck.C:
			case <-ctx.Done():
				return
			}
			reserved = a.reserveClaimed(bytes)
		}
	})
	if !reserved {
		a.EndWaits()
	}
	return reserved
}

// EndWaits refuses all the requests of the account's query that are waiting now.
func (a *Account) EndWaits() {
	if a == nil || a.query == nil {
		return
	}
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	for w := range a.arbiter.waiters {
		if w.query == a.query {
			w.refuse()
		}
	}
}

// update changes the waiters, and has each check again whether it can go on.
func (r *Arbiter) update(change func()) {
	b := r.queries.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
	r.wakeUpTo(math.MaxInt64)
	b.endCalm()
	if len(r.waiters) == 0 {
		b.calm, b.endCalm = context.WithCancel(context.Background())
	}
}

// WhileNoneWaits returns a context that also ends when any query waits for memory. A query must wait
// for another's work only under it: the arbiter does not see such waits, and would miss the deadlock.
func (a *Account) WhileNoneWaits(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(a.budget.untilWait(), cancel)
	return ctx, func() { stop(); cancel() }
}

// wakeWaiters tells the waiters that a has released memory.
func (a *Account) wakeWaiters() {
	if a.arbiter == nil || a.budget.claimed.Load() == 0 {
		return
	}
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	if a.query == a {
		a.arbiter.wakeUpTo(math.MaxInt64)
	} else {
		a.arbiter.wakeUpTo(a.available())
	}
}

// wakeUpTo wakes the waiters that ask for at most so many bytes. The budget is locked.
func (r *Arbiter) wakeUpTo(bytes int64) {
	for w := range r.waiters {
		if w.bytes <= bytes && len(w.wake) == 0 {
			w.wake <- struct{}{}
		}
	}
}

// fitsAlone reports whether a query could have so many more bytes if all the others ended.
func (r *Arbiter) fitsAlone(query *Account, bytes int64) bool {
	return bytes <= query.available()+r.queries.Used()-query.Used()
}

// mustGiveUp reports whether a request can never be served, or is the victim of a deadlock.
func (r *Arbiter) mustGiveUp(w *waiter) bool {
	if !r.fitsAlone(w.query, w.bytes) {
		return true
	}
	r.queries.budget.mu.Lock()
	defer r.queries.budget.mu.Unlock()
	for other := range r.waiters {
		if other.query.isBetterVictim(w.query) {
			return false
		}
	}
	return r.isDeadlocked(w.query.available())
}

// MarkUnrepeatable records that the account's query cannot be started again, as when rows have left.
func (a *Account) MarkUnrepeatable() {
	if a != nil && a.query != nil {
		a.query.unrepeatable.Store(true)
	}
}

func (a *Account) isBetterVictim(other *Account) bool {
	if spared := other.unrepeatable.Load(); spared != a.unrepeatable.Load() {
		return spared
	}
	return a.Used() > other.Used()
}

// isDeadlocked reports whether the queries that are still running cannot or will not free enough
// for any waiter. The budget is locked.
func (r *Arbiter) isDeadlocked(free int64) bool {
	smallestRequest, running, blocked := int64(math.MaxInt64), r.queries.Used(), map[*Account]bool{}
	for w := range r.waiters {
		if !blocked[w.query] {
			blocked[w.query] = true
			running -= w.query.Used()
		}
		smallestRequest = min(smallestRequest, w.bytes)
	}
	return smallestRequest > free+running ||
		len(blocked) > 1 && running < r.queries.Used()/2 && time.Since(r.lastLeft) >= patience
}
