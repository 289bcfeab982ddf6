package spill

import "sync"

// A Queue is a first-in, first-out list of byte strings on disk. It is safe for concurrent use.
type Queue struct {
	space *Space

	mu     sync.Mutex
	blocks []extent
}

// NewQueue returns an empty queue, which lasts as long as the space.
func (s *Space) NewQueue() *Queue { return &Queue{space: s} }

// HasRoom reports whether more may be pushed. Queues leave half of the quota to operators, which
// cannot do without it.
func (q *Queue) HasRoom() bool { return q.space.config.Quota.isHalfFree() }

// Push appends data.
func (q *Queue) Push(data []byte) error {
	at, err := q.space.disk.write(data)
	if err != nil {
		return err
	}
	q.space.spilled.Add(at.length)
	q.mu.Lock()
	defer q.mu.Unlock()
	q.blocks = append(q.blocks, at)
	return nil
}

// Pop removes and returns the oldest data. The queue must not be empty.
func (q *Queue) Pop() ([]byte, error) {
	q.mu.Lock()
	at := q.blocks[0]
	q.blocks = q.blocks[1:]
	q.mu.Unlock()
	defer q.space.disk.free([]extent{at})
	data := make([]byte, at.length)
	return data, q.space.disk.read(at, data)
}
