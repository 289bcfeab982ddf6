// Package admission is admission control: it decides when a statement may run.
//
// The engine already shares the cores among queries, so slots exist only to bound memory,
// and must not make a lookup wait behind long scans. A plan does not tell what a query
// will cost, since pruning happens as it runs. So a query that finds no free slot gets a
// trial run, within a small allowance and with its rows held back. Most finish. One that
// does not is abandoned, and queues to start again: only a query that has proved to be
// heavy ever waits for a slot, or is refused.
//
// No user may hold all the slots, and a query gives its slot up while its client is idle.
package admission

import (
	"context"
	"errors"
	"sync"

	"github.com/shearwater-sql/shearwater/internal/activity"
	"github.com/shearwater-sql/shearwater/internal/result"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// By default there is a slot for each slotBytes of the memory budget. That is room for
// a scan's pages and its rows in flight; operators that hold more can spill.
const (
	slotBytes       = 64 << 20
	minDefaultSlots = 4
	maxDefaultSlots = 128
)

// A query that is suspended may hold one chunk of its result.
const (
	suspensionsPerSlot = 16
	minSuspensions     = 128
)

// DefaultSlots returns the number of slots that suits a memory budget.
func DefaultSlots(budget int64) int {
	return int(min(max(budget/slotBytes, minDefaultSlots), maxDefaultSlots))
}

// Config sets the limits of a Controller.
type Config struct {
	// MaxRunning is the number of slots; zero means no limit.
	MaxRunning int
	// MaxQueued is how many statements may wait for a slot.
	MaxQueued int
}

// A Controller admits the statements of one server. It is safe for concurrent use.
type Controller struct {
	slots, trials, suspensions *fairSemaphore
}

// New returns a controller whose slots are all free.
func New(config Config) *Controller {
	return &Controller{
		slots:  newFairSemaphore(config.MaxRunning, config.MaxQueued),
		trials: newFairSemaphore(max(config.MaxRunning*trialsPerSlot, minTrials), maxQueuedTrials),

		suspensions: newFairSemaphore(max(config.MaxRunning*suspensionsPerSlot, minSuspensions), 0),
	}
}

// Queued returns how many statements are waiting for a slot.
func (c *Controller) Queued() int { return c.slots.queueLength() }

// A Permit admits one query, which takes a slot when it first needs one and keeps it until Release,
// except while it is suspended. It is safe for concurrent use.
type Permit struct {
	controller *Controller
	query      *activity.Query
	onSlot     func()

	mu sync.Mutex
	// held is the semaphore of which it has a slot, and suspended the one whose slot it has given up for now.
	held, suspended *fairSemaphore
	// isCounted means that it is one of the controller's suspensions.
	isCounted bool
}

// Permit returns a permit that has no slot yet. It calls onSlot when it gets one, other than for a trial.
func (c *Controller) Permit(query *activity.Query, onSlot func()) *Permit {
	return &Permit{controller: c, query: query, onSlot: onSlot}
}

// Release frees the slot, if one was taken.
func (p *Permit) Release() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.held != nil {
		p.held.release(p.query.Subject())
	}
	p.held = nil
	p.endSuspension()
}

// Suspend gives up the slot while the query waits for its client to read. Even then it holds part of its
// result, so it keeps the slot if too many are suspended.
func (p *Permit) Suspend() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.held != nil && p.controller.suspensions.tryAcquire(p.query.Subject()) {
		p.isCounted = true
		p.suspend()
	}
}

// SuspendUpload gives up the slot while the query waits for its client to send. There is no limit, since
// it may really be waiting for room that a suspended upload holds.
func (p *Permit) SuspendUpload() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.held != nil {
		p.suspend()
	}
}

func (p *Permit) suspend() {
	p.held.release(p.query.Subject())
	p.held, p.suspended = nil, p.held
}

// Resume waits for a slot again, if Suspend gave one up.
func (p *Permit) Resume(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.suspended == nil {
		return nil
	}
	if err := p.wait(ctx, p.suspended, true); err != nil {
		return err
	}
	p.held = p.suspended
	p.endSuspension()
	return nil
}

func (p *Permit) endSuspension() {
	if p.isCounted {
		p.controller.suspensions.release(p.query.Subject())
	}
	p.suspended, p.isCounted = nil, false
}

// Admit waits for a slot.
func (p *Permit) Admit(ctx context.Context) error { return p.acquire(ctx, p.controller.slots) }

// AdmitWrite waits until a write may run. It cannot be tried and abandoned, so it needs a slot,
// unless all its rows are in its text.
func (p *Permit) AdmitWrite(ctx context.Context, write *plan.Write) error {
	if write.Kind == plan.Insert && isLight(write.Input) {
		return p.acquire(ctx, p.controller.trials)
	}
	return p.Admit(ctx)
}

func (p *Permit) acquire(ctx context.Context, s *fairSemaphore) error {
	if p.tryAcquire(s) {
		return nil
	}
	if err := p.wait(ctx, s, false); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hold(s)
	return nil
}

// hold records a slot that has been acquired. The caller holds the lock.
func (p *Permit) hold(s *fairSemaphore) {
	if p.held = s; s == p.controller.slots {
		p.onSlot()
	}
}

// A RunFunc runs a query from its start.
type RunFunc func(context.Context, result.Sink) error

// Run runs a query that only reads, once it is admitted. It may call run twice, first
// for a trial, but sink receives each row once.
func (p *Permit) Run(ctx context.Context, statement *plan.Statement, sink result.Sink, run RunFunc) error {
	if err := p.Resume(ctx); err != nil {
		return err
	}
	onlyExplains := statement.Explain != nil && !statement.Explain.Analyze
	if !onlyExplains && !isLight(statement.Root) && !p.tryAcquire(p.controller.slots) {
		if err := p.runTrial(ctx, sink, run); !errors.Is(err, errHeavy) {
			return err
		}
		if err := p.acquire(ctx, p.controller.slots); err != nil {
			return err
		}
	}
	return run(ctx, sink)
}

// isLight reports whether a plan's work is bounded by its own size and that of the catalog, so that it
// needs no slot. Queries of virtual tables are light, and so work however busy the server is.
// A kind of node that is not listed here counts as heavy.
func isLight(root plan.Node) bool {
	light := true
	plan.Walk(root, func(node plan.Node) {
		switch node.(type) {
		case *plan.Values, *plan.VirtualScan, *plan.Filter, *plan.Project, *plan.Limit, *plan.Union, *plan.Sort,
			*plan.Aggregate, *plan.Window, *plan.WindowTotals, *plan.MaterializedCTE, *plan.CTEScan:
		default:
			light = false
		}
	})
	return light
}

// tryAcquire reports whether the permit has a slot, after taking one of s if it had none.
func (p *Permit) tryAcquire(s *fairSemaphore) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.held == nil && s.tryAcquire(p.query.Subject()) {
		p.hold(s)
	}
	return p.held != nil
}

// wait acquires from a semaphore, and shows the query as queued meanwhile.
func (p *Permit) wait(ctx context.Context, s *fairSemaphore, isResuming bool) error {
	return p.query.AwaitAdmission(func() error { return s.acquire(ctx, p.query.Subject(), isResuming) })
}
