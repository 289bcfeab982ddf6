package pipeline

import (
	"sync"
	"sync/atomic"
)

const (
	// With ampleWorkerBytes of room for each, all the workers start at once.
	ampleWorkerBytes = 128 << 20
	// Otherwise the first runs alone until it has yielded sampleYields times, by when it has pushed a batch.
	sampleYields = 4
	// A worker is started only if there is room for workerMargin times what one is known to take.
	workerMargin   = 2
	minWorkerBytes = 512 << 10
)

// A crew is the workers of a pipeline. Each has pages and batches of its own, which cannot spill, so
// there are only as many as memory has room for.
type crew struct {
	running sync.WaitGroup
	// anyIdle means that idle is not empty.
	anyIdle atomic.Bool
	// While the first worker runs alone, yieldsLeft counts down, and baseBytes is what the query held
	// before. Only that worker uses them.
	yieldsLeft int
	baseBytes  int64

	mu sync.Mutex
	// idle has the indexes that no worker has.
	idle        []int
	workerBytes int64
}

// runCrew runs workers until no morsel is left, or the query's Brake stops them.
func (p *pipeline) runCrew() {
	c, q := &p.crew, p.query
	c.idle = c.idle[:0]
	for index := int(min(int64(q.Workers), p.morsels-p.taken.Load())) - 1; index > 0; index-- {
		c.idle = append(c.idle, index)
	}
	if q.Spill.Room()/int64(len(c.idle)+1) >= max(ampleWorkerBytes, workerMargin*c.workerBytes) {
		p.hire(len(c.idle))
	} else if len(c.idle) > 0 {
		c.yieldsLeft, c.baseBytes = sampleYields, q.Memory.Used()
	}
	p.work(0)
	c.running.Wait()
}

// sample measures the first worker's memory. After the last sample it starts the others.
func (p *pipeline) sample(isLast bool) {
	c := &p.crew
	c.workerBytes = max(c.workerBytes, p.query.Memory.Used()-c.baseBytes)
	if c.yieldsLeft--; c.yieldsLeft == 0 || isLast {
		c.yieldsLeft = 0
		p.hire(len(c.idle))
	}
}

// hire starts up to n more workers, if memory has room for them.
func (p *pipeline) hire(n int) {
	c := &p.crew
	c.mu.Lock()
	defer c.mu.Unlock()
	affordable := p.query.Spill.Room() / (workerMargin * max(c.workerBytes, minWorkerBytes))
	for range min(int64(n), int64(len(c.idle)), affordable) {
		index := c.idle[len(c.idle)-1]
		c.idle = c.idle[:len(c.idle)-1]
		c.running.Go(func() {
			p.work(index)
			c.mu.Lock()
			defer c.mu.Unlock()
			c.idle = append(c.idle, index)
			c.anyIdle.Store(true)
		})
	}
	c.anyIdle.Store(len(c.idle) > 0)
}

// staysOn reports whether a worker that has finished a morsel should take another. The first worker
// stays however short memory is, and starts others when there is room again.
func (p *pipeline) staysOn(w *Worker) bool {
	switch {
	case p.query.isBraked():
		return false
	case w.Index > 0:
		return p.query.Spill.Room() > 0
	case p.crew.yieldsLeft > 0:
		p.sample(true)
	case p.crew.anyIdle.Load() && p.dispatch.Err() == nil:
		p.hire(1)
	}
	return true
}
