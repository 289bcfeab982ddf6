package admission

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"github.com/shearwater-sql/shearwater/internal/activity"
	"github.com/shearwater-sql/shearwater/internal/fault"
)

// A user must leave to others 1/keptSlotsDivisor of the slots, and at least one if there are two.
const keptSlotsDivisor = 8

// A fairSemaphore is a semaphore with a bounded queue that is fair between users. A free
// slot goes to the user who holds fewest, and among equals to the one who has waited
// longest for a turn. A full queue makes room at the expense of whoever has most in it.
type fairSemaphore struct {
	slots, maxWaiting int
	// perUser is the most slots that one user may hold. It does not apply to the anonymous user, who is everyone.
	perUser int

	mu               sync.Mutex
	users            map[string]*userQueue // those who hold or await a slot
	holding, waiting int                   // waiting leaves out those who are resuming
	clock            uint64                // orders turns
}

// A userQueue is one user's slots and waiters.
type userQueue struct {
	holding, maxHolding int
	// resuming is how many of waiting have held a slot before. They come first, and are never refused.
	resuming int
	// waiting has a channel for each waiter, oldest first. It gets nil for a slot, or a refusal.
	waiting  []chan error
	lastTurn uint64
}

// newFairSemaphore takes zero slots to mean no limit.
func newFairSemaphore(slots, maxWaiting int) *fairSemaphore {
	slots = cmp.Or(slots, math.MaxInt)
	return &fairSemaphore{
		slots: slots, maxWaiting: maxWaiting, perUser: max(slots-max(slots/keptSlotsDivisor, 1), 1),
		users: map[string]*userQueue{},
	}
}

func (s *fairSemaphore) queueLength() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.waiting
}

// tryAcquire takes a slot only if one is free for the user, in which case none of theirs is waiting.
func (s *fairSemaphore) tryAcquire(user string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if q := s.users[user]; s.holding == s.slots || q != nil && q.holding == q.maxHolding {
		return false
	}
	s.grant(s.queueOf(user))
	return true
}

// acquire waits for a slot. Unless it fails, the caller must release it.
func (s *fairSemaphore) acquire(ctx context.Context, user string, isResuming bool) error {
	verdict := make(chan error, 1)
	s.update(user, func(q *userQueue) {
		if isResuming {
			q.waiting = slices.Insert(q.waiting, q.resuming, verdict)
			q.resuming++
		} else {
			q.waiting = append(q.waiting, verdict)
			s.waiting++
		}
	})
	select {
	case err := <-verdict:
		return err
	case <-ctx.Done():
	}
	s.update(user, func(q *userQueue) {
		if i := slices.Index(q.waiting, verdict); i >= 0 {
			s.dequeue(q, i)
		} else if <-verdict == nil {
			s.takeBack(q) // it was granted as ctx ended
		}
	})
	return ctx.Err()
}

func (s *fairSemaphore) release(user string) { s.update(user, s.takeBack) }

// update changes one user's queue, and then grants a slot that is free or refuses a waiter too many.
func (s *fairSemaphore) update(user string, change func(*userQueue)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	own := s.queueOf(user)
	change(own)
	if next := s.nextInTurn(); next != nil {
		s.grant(next)
		s.dequeue(next, 0) <- nil
	}
	if s.waiting > s.maxWaiting {
		longest := s.longestQueue(own)
		s.dequeue(longest, len(longest.waiting)-1) <- fault.Exhausted.Errorf(
			"%w: %d queries are running and %d are queued; try again shortly (see --max-running and --max-queued)",
			activity.ErrBusy, s.holding, s.maxWaiting)
	}
	if own.holding == 0 && len(own.waiting) == 0 {
		delete(s.users, user)
	}
}

// queueOf returns a user's queue. A new user's turn comes after everyone else's.
func (s *fairSemaphore) queueOf(user string) *userQueue {
	if s.users[user] == nil {
		s.clock++
		s.users[user] = &userQueue{lastTurn: s.clock, maxHolding: s.perUser}
		if user == "" {
			s.users[user].maxHolding = s.slots
		}
	}
	return s.users[user]
}

func (s *fairSemaphore) grant(q *userQueue) {
	s.clock++
	s.holding++
	q.holding++
	q.lastTurn = s.clock
}

func (s *fairSemaphore) takeBack(q *userQueue) {
	s.holding--
	q.holding--
}

func (s *fairSemaphore) dequeue(q *userQueue, i int) chan<- error {
	verdict := q.waiting[i]
	q.waiting = slices.Delete(q.waiting, i, i+1)
	if i < q.resuming {
		q.resuming--
	} else {
		s.waiting--
	}
	return verdict
}

// nextInTurn returns the queue that gets a free slot now, if any does.
func (s *fairSemaphore) nextInTurn() (next *userQueue) {
	if s.holding == s.slots {
		return nil
	}
	for _, q := range s.users {
		if len(q.waiting) == 0 || q.holding == q.maxHolding {
			continue
		}
		if next == nil || cmp.Or(cmp.Compare(q.holding, next.holding), cmp.Compare(q.lastTurn, next.lastTurn)) < 0 {
			next = q
		}
	}
	return next
}

// longestQueue returns the queue whose latest waiter is to be refused. A tie goes against
// the newcomer, so that every other user always keeps one place.
func (s *fairSemaphore) longestQueue(newcomer *userQueue) *userQueue {
	longest := newcomer
	for _, q := range s.users {
		if len(q.waiting)-q.resuming > len(longest.waiting)-longest.resuming {
			longest = q
		}
	}
	return longest
}
