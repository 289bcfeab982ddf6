// Package activity is the one record of what a server is doing.
//
// Every statement is a Query from its arrival to its end, and then a Status in a
// short history. The table system.queries, cancelling, time limits, the log, the
// metrics and the server's stop all work from that record.
//
// It also decides when a statement runs. The engine already shares the cores, so
// slots exist to bound memory, and must not make a lookup wait behind long scans.
// What a query will cost cannot be told from its plan, since pruning happens as it
// runs. So a query that finds no free slot is tried anyway, on a small allowance
// and with its rows held back. Most finish. One that does not is abandoned, and
// queues to start again: only proven work ever waits, or is refused.
package activity

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"
)

// ErrStopping refuses or ends a query that another server could take.
var ErrStopping = errors.New("the server is stopping; run the statement again")

// Config sets the limits of a Registry. Its zero value has none.
type Config struct {
	// Timeout is how long a query may take, not counting its waits for its client.
	Timeout time.Duration
	// StallTimeout is how long one of those waits may last.
	StallTimeout time.Duration
	// MaxRunning is the number of slots. If there is one, MaxQueued may wait for them.
	MaxRunning, MaxQueued int
	// Observers are told of each query as it ends, on its goroutine. They must be quick.
	Observers []func(Status)
}

// A Registry holds a server's queries. It is safe for concurrent use.
type Registry struct {
	config        Config
	slots, trials *gate

	mu     sync.Mutex
	active map[*Query]struct{}
	recent history
	// policing means that a timer will check the time limits.
	policing bool
	// drained is made when the server stops, and closed when nothing is active.
	drained chan struct{}
}

// New returns an empty registry.
func New(config Config) *Registry {
	return &Registry{
		config: config, active: map[*Query]struct{}{},
		slots:  newGate(config.MaxRunning, config.MaxQueued),
		trials: newGate(max(config.MaxRunning*trialsPerSlot, fewestTrials), mostAwaitingTrial),
	}
}

func (r *Registry) add(q *Query) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.drained != nil {
		return ErrStopping
	}
	r.active[q] = struct{}{}
	r.startPolicing()
	return nil
}

// remove moves a query to the history in one step, so that it is always listed once.
func (r *Registry) remove(q *Query, ended *Status) {
	if ended != nil {
		for _, observe := range r.config.Observers {
			observe(*ended)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if ended != nil {
		r.recent.add(ended)
	}
	if _, wasActive := r.active[q]; wasActive {
		if delete(r.active, q); r.drained != nil && len(r.active) == 0 {
			close(r.drained)
		}
	}
}

// List returns the active and recent queries that are wanted, the latest first.
func (r *Registry) List(wanted func(*Request) bool) (list []Status) {
	r.mu.Lock()
	active := slices.Collect(maps.Keys(r.active))
	for ended := range r.recent.all() {
		if wanted(&ended.Request) {
			list = append(list, *ended)
		}
	}
	r.mu.Unlock()
	for _, q := range active {
		if wanted(&q.request) {
			list = append(list, q.Status())
		}
	}
	slices.SortFunc(list, func(a, b Status) int { return b.Started.Compare(a.Started) })
	return list
}

// Cancel ends the active queries that match, and reports whether there were any.
// Their clients are told cause.
func (r *Registry) Cancel(cause error, match func(id string, request *Request) bool) (found bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for q := range r.active {
		if match(q.id, &q.request) {
			q.cancel(cause)
			found = true
		}
	}
	return found
}

// Load returns how many queries are running, and how many are queued for a slot.
func (r *Registry) Load() (running, queued int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	queued = r.slots.length()
	return len(r.active) - queued, queued
}

// Drain refuses new queries, and waits for the others. When ctx ends it cancels
// them, and returns at once.
func (r *Registry) Drain(ctx context.Context) {
	r.mu.Lock()
	if r.drained == nil {
		if r.drained = make(chan struct{}); len(r.active) == 0 {
			close(r.drained)
		}
	}
	r.mu.Unlock()
	select {
	case <-r.drained:
	case <-ctx.Done():
		r.Cancel(ErrStopping, func(string, *Request) bool { return true })
	}
}
