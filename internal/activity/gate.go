package activity

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/shearwater-sql/shearwater/internal/fault"
)

var errQueueFull = errors.New("the server is busy")

// A gate is a semaphore that is fair between users. A free slot goes to the user
// who holds fewest, and among equals to the one who has waited longest for a turn.
// A full queue likewise makes room at the expense of whoever has most in it.
type gate struct {
	slots, places int

	mu               sync.Mutex
	users            map[string]*share // those who hold or await a slot
	holding, waiting int
	clock            uint64
}

// A share is one user's part of a gate.
type share struct {
	holding int
	// waiting has, the oldest first, a channel for each verdict.
	waiting  []chan error
	lastTurn uint64
}

func newGate(slots, places int) *gate {
	return &gate{slots: cmp.Or(slots, math.MaxInt), places: places, users: map[string]*share{}}
}

func (g *gate) length() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.waiting
}

// tryEnter takes a slot only if one is free, in which case nobody is waiting.
func (g *gate) tryEnter(user string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.holding == g.slots {
		return false
	}
	g.grant(g.shareOf(user))
	return true
}

// enter waits for a slot. Unless it fails, the caller must leave.
func (g *gate) enter(ctx context.Context, user string) error {
	verdict := make(chan error, 1)
	g.change(user, func(s *share) {
		s.waiting = append(s.waiting, verdict)
		g.waiting++
	})
	select {
	case err := <-verdict:
		return err
	case <-ctx.Done():
	}
	g.change(user, func(s *share) {
		if place := slices.Index(s.waiting, verdict); place >= 0 {
			g.dequeue(s, place)
		} else if <-verdict == nil {
			g.release(s)
		}
	})
	return ctx.Err()
}

func (g *gate) leave(user string) { g.change(user, g.release) }

// change applies a change to one user's share, and then settles what follows from it.
func (g *gate) change(user string, apply func(*share)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	own := g.shareOf(user)
	apply(own)
	if g.waiting > 0 && g.holding < g.slots {
		next := g.next()
		g.grant(next)
		g.dequeue(next, 0) <- nil
	}
	if g.waiting > g.places {
		greedy := g.greediest(own)
		g.dequeue(greedy, len(greedy.waiting)-1) <- fault.Exhausted.Errorf(
			"%w: %d queries are running and %d are queued; try again shortly (see --max-running and --max-queued)", errQueueFull, g.slots, g.places)
	}
	if own.holding == 0 && len(own.waiting) == 0 {
		delete(g.users, user)
	}
}

// shareOf puts a newcomer at the back of the round.
func (g *gate) shareOf(user string) *share {
	if g.users[user] == nil {
		g.clock++
		g.users[user] = &share{lastTurn: g.clock}
	}
	return g.users[user]
}

func (g *gate) grant(s *share) {
	g.clock++
	g.holding++
	s.holding, s.lastTurn = s.holding+1, g.clock
}

func (g *gate) release(s *share) {
	g.holding--
	s.holding--
}

func (g *gate) dequeue(s *share, place int) chan<- error {
	verdict := s.waiting[place]
	s.waiting = slices.Delete(s.waiting, place, place+1)
	g.waiting--
	return verdict
}

func (g *gate) next() (next *share) {
	for _, s := range g.users {
		if len(s.waiting) > 0 && (next == nil || cmp.Or(cmp.Compare(s.holding, next.holding), cmp.Compare(s.lastTurn, next.lastTurn)) < 0) {
			next = s
		}
	}
	return next
}

// greediest returns the share that is to lose its latest place. Another loses it
// to the newcomer only if it has more, and so it always keeps one.
func (g *gate) greediest(newcomer *share) *share {
	most := newcomer
	for _, s := range g.users {
		if len(s.waiting) > len(most.waiting) {
			most = s
		}
	}
	return most
}
