package flow

import (
	"sync/atomic"
	"time"
)

// timeSlice is how long a worker keeps its core while others wait for one.
const timeSlice = time.Millisecond

// A Scheduler shares the cores among the workers of all queries, first come
// first served. It is safe for concurrent use.
type Scheduler struct {
	busy    chan struct{}
	waiting atomic.Int32
	// Prefetched is the bytes that all queries have fetched and not yet read.
	Prefetched atomic.Int64
}

// NewScheduler returns a scheduler that runs as many workers at once as cores.
func NewScheduler(cores int) *Scheduler { return &Scheduler{busy: make(chan struct{}, cores)} }

// IsIdle reports whether no worker has a core at this moment.
func (s *Scheduler) IsIdle() bool { return len(s.busy) == 0 }

// A core is one worker's claim on the scheduler.
type core struct {
	scheduler *Scheduler
	held      bool
	since     time.Time
}

// acquire waits for a core, and gives up when quit is closed.
func (c *core) acquire(quit <-chan struct{}) bool {
	c.scheduler.waiting.Add(1)
	defer c.scheduler.waiting.Add(-1)
	select {
	case c.scheduler.busy <- struct{}{}:
		c.held, c.since = true, time.Now()
	case <-quit:
	}
	return c.held
}

// tryAcquire takes a core only if one is idle.
func (c *core) tryAcquire() bool {
	select {
	case c.scheduler.busy <- struct{}{}:
		c.held = true
	default:
	}
	return c.held
}

func (c *core) release() {
	if c.held {
		c.held = false
		<-c.scheduler.busy
	}
}

// share goes to the back of the queue if the time slice is over.
func (c *core) share(quit <-chan struct{}) {
	if c.held && c.scheduler.waiting.Load() > 0 && time.Since(c.since) > timeSlice {
		c.release()
	}
	if !c.held {
		c.acquire(quit)
	}
}
