package admission

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shearwater-sql/shearwater/internal/activity"
)

// A line has users queue at a semaphore one after another, and notes what becomes of each.
type line struct {
	*fairSemaphore
	events []string
}

// join takes a user's name and then a number, as in a1.
func (l *line) join(ctx context.Context, names string) {
	for name := range strings.FieldsSeq(names) {
		go func() {
			if err := l.acquire(ctx, name[:1], false); errors.Is(err, activity.ErrBusy) {
				l.events = append(l.events, "-"+name)
			} else if err == nil {
				l.events = append(l.events, name)
			}
		}()
		synctest.Wait()
	}
}

func (l *line) finish(users string) {
	for _, user := range users {
		l.release(string(user))
		synctest.Wait()
	}
}

func TestSemaphoreIsFair(t *testing.T) {
	for name, c := range map[string]struct {
		slots, places          int
		joining, leaving, want string
	}{
		"users take turns":              {1, 9, "a1 a2 a3 a4 b1 b2 c1", "aabcab", "a1 a2 b1 c1 a3 b2 a4"},
		"who holds fewest goes first":   {4, 9, "a1 a2 c1 c2 a3 a4 b1 b2", "cca", "a1 a2 c1 c2 b1 b2 a3"},
		"nobody holds every slot":       {3, 9, "a1 a2 a3 a4 b1 b2", "ab", "a1 a2 b1 a3 b2"},
		"a full queue refuses":          {1, 2, "a1 a2 a3 a4", "", "a1 -a4"},
		"but makes room for others":     {1, 3, "a1 a2 a3 a4 b1 b2 c1 d1", "", "a1 -a4 -b2 -a3 -d1"},
		"there need be no queue at all": {1, 0, "a1 b1", "a", "a1 -b1"},
	} {
		synctest.Test(t, func(t *testing.T) {
			l := &line{fairSemaphore: newFairSemaphore(c.slots, c.places)}
			l.join(t.Context(), c.joining)
			l.finish(c.leaving)
			if got := strings.Join(l.events, " "); got != c.want {
				t.Errorf("%s: got %s, want %s", name, got, c.want)
			}
		})
	}
}

func TestSemaphoreLosesNoSlotToThoseWhoGiveUp(t *testing.T) {
	const slots = 3
	g := newFairSemaphore(slots, 10)
	var inside, admitted atomic.Int32
	var all sync.WaitGroup
	for seed := range uint64(16) {
		all.Go(func() {
			random, user := rand.New(rand.NewPCG(seed, 0)), fmt.Sprint(seed%5)
			for range 300 {
				ctx, cancel := context.WithTimeout(t.Context(), time.Duration(random.IntN(200))*time.Microsecond)
				if g.tryAcquire(user) || g.acquire(ctx, user, false) == nil {
					admitted.Add(1)
					if inside.Add(1) > slots {
						t.Error("too many are inside")
					}
					time.Sleep(time.Duration(random.IntN(50)) * time.Microsecond)
					inside.Add(-1)
					g.release(user)
				}
				cancel()
			}
		})
	}
	all.Wait()
	if g.holding != 0 || g.waiting != 0 || len(g.users) != 0 || admitted.Load() <= slots {
		t.Errorf("after %d were admitted, %d hold a slot, %d wait and %d are known", admitted.Load(), g.holding, g.waiting, len(g.users))
	}
}
