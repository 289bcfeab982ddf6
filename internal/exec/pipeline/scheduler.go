package pipeline

import (
	"math"
	"sync/atomic"
	"time"
)

const (
	// timeSlice is how long a worker keeps its core while others wait for one.
	timeSlice = time.Millisecond
	// expressTime is how much core time a query gets in the express lane. It is enough for a
	// point lookup.
	expressTime = 5 * time.Millisecond
)

// A Lane is a queue of workers that wait for a core. Each lane gets an equal share of the time,
// however many workers wait in the others.
type Lane uint8

// The lanes.
const (
	MainLane Lane = iota
	// TrialLane is for queries that run ahead of admission, in case they turn out to be short.
	TrialLane
	// expressLane replaces MainLane until a query has used expressTime.
	expressLane
	laneCount
)

// A Scheduler shares the cores among the workers of all queries, first come
// first served in each lane. It is safe for concurrent use.
type Scheduler struct {
	// These are semaphores, each with a token for every core. A worker takes a token of its lane
	// before it waits for cores, so no lane can crowd out another.
	lanes [laneCount]chan struct{}
	cores chan struct{}
	size  int
	// waiting counts the workers that wait for a core, and blocked the calls of WhileBlocked.
	waiting, blocked atomic.Int32
}

// NewScheduler returns a scheduler that runs as many workers at once as cores.
func NewScheduler(cores int) *Scheduler {
	// The tokens have no size, so the room for those that WhileBlocked adds costs nothing.
	s := &Scheduler{cores: make(chan struct{}, math.MaxInt32), size: cores}
	for lane := range s.lanes {
		s.lanes[lane] = make(chan struct{}, math.MaxInt32)
	}
	s.addCores()
	return s
}

func (s *Scheduler) semaphores() []chan struct{} { return append(s.lanes[:], s.cores) }

func (s *Scheduler) addCores() {
	for _, semaphore := range s.semaphores() {
		for range s.size {
			semaphore <- struct{}{}
		}
	}
}

// WhileBlocked lets other workers have the cores for as long as wait runs. It is for code that may
// block a worker without knowing which, and so cannot release its core. The query's other workers
// may be waiting for a lock that it holds, so all the cores are replaced.
func (s *Scheduler) WhileBlocked(wait func()) {
	s.blocked.Add(1)
	defer s.blocked.Add(-1)
	s.addCores()
	wait()
	// The caller does not wait for the tokens, because their holders may be waiting for its locks.
	for _, semaphore := range s.semaphores() {
		go func() {
			for range s.size {
				<-semaphore
			}
		}()
	}
}

// IsIdle reports whether no worker has a core at this moment.
func (s *Scheduler) IsIdle() bool { return s.blocked.Load() == 0 && len(s.cores) >= s.size }

// A coreLease is one worker's hold on a core.
type coreLease struct {
	query *Query
	lane  chan struct{}
	held  bool
	since time.Time
	// spent is how long it held a core before since.
	spent time.Duration
}

func (q *Query) newCoreLease() coreLease { return coreLease{query: q} }

// acquire waits for a core, and gives up when quit is closed.
func (c *coreLease) acquire(quit <-chan struct{}) bool {
	c.query.Scheduler.waiting.Add(1)
	defer c.query.Scheduler.waiting.Add(-1)
	return c.take(func(semaphore chan struct{}) bool {
		select {
		case <-semaphore:
			return true
		case <-quit:
			return false
		}
	})
}

// tryAcquire takes a core only if one is idle.
func (c *coreLease) tryAcquire() bool {
	return c.take(func(semaphore chan struct{}) bool {
		select {
		case <-semaphore:
			return true
		default:
			return false
		}
	})
}

func (c *coreLease) take(enter func(semaphore chan struct{}) bool) bool {
	lane := c.query.Lane
	if lane == MainLane && time.Duration(c.query.shared().coreTime.Load()) < expressTime {
		lane = expressLane
	}
	c.lane = c.query.Scheduler.lanes[lane]
	if !enter(c.lane) {
		return false
	}
	c.held = enter(c.query.Scheduler.cores)
	if !c.held {
		c.lane <- struct{}{}
	}
	c.since = time.Now()
	return c.held
}

func (c *coreLease) release() {
	if c.held {
		c.held = false
		held := time.Since(c.since)
		c.spent += held
		c.query.shared().coreTime.Add(int64(held))
		c.query.Scheduler.cores <- struct{}{}
		c.lane <- struct{}{}
	}
}

// clock returns how long the lease has held a core in all.
func (c *coreLease) clock() time.Duration {
	if c.held {
		return c.spent + time.Since(c.since)
	}
	return c.spent
}

// yield gives up the core if the time slice is over and others are waiting, and then queues for
// one if it has none.
func (c *coreLease) yield(quit <-chan struct{}) {
	if c.held && c.query.Scheduler.waiting.Load() > 0 && time.Since(c.since) > timeSlice {
		c.release()
	}
	if !c.held {
		c.acquire(quit)
	}
}
