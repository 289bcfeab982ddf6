package memory

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

// A Gate holds back work of one kind, such as planning, so that it takes at most a share of the budget
// however many clients ask for it. Those that wait hold nothing, and are let in first come, first served.
type Gate struct {
	capacity int64
	room     *semaphore.Weighted
	waiting  atomic.Int32
}

// NewGate returns a gate that lets in capacity bytes at once. Anything larger goes in alone.
func NewGate(capacity int64) *Gate {
	return &Gate{capacity: capacity, room: semaphore.NewWeighted(capacity)}
}

// A Pass is some of a gate's room. It is safe for concurrent use. A nil Pass has none.
type Pass struct {
	gate  *Gate
	bytes atomic.Int64
}

// Enter waits until the gate has room for bytes. The caller charges them itself, and must Leave.
func (g *Gate) Enter(ctx context.Context, bytes int64) (*Pass, error) {
	bytes = min(bytes, g.capacity)
	if !g.room.TryAcquire(bytes) {
		g.waiting.Add(1)
		defer g.waiting.Add(-1)
		if err := g.room.Acquire(ctx, bytes); err != nil {
			return nil, err
		}
	}
	pass := &Pass{gate: g}
	pass.bytes.Store(bytes)
	return pass, nil
}

// Shrink gives back all but so many bytes.
func (p *Pass) Shrink(bytes int64) {
	for p != nil {
		had := p.bytes.Load()
		if had <= bytes {
			return
		}
		if p.bytes.CompareAndSwap(had, bytes) {
			p.gate.room.Release(had - bytes)
		}
	}
}

// Leave gives back all the room. It may be called again.
func (p *Pass) Leave() { p.Shrink(0) }

// IsAwaited reports whether anyone is waiting to enter.
func (g *Gate) IsAwaited() bool { return g.waiting.Load() > 0 }
