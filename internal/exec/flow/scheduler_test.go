package flow_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shearwater-sql/shearwater/internal/exec/exectest"
	"github.com/shearwater-sql/shearwater/internal/exec/flow"
)

func TestACrowdedLaneLeavesTheOtherHalfOfTheTime(t *testing.T) {
	for _, crowded := range []flow.Lane{flow.MainLane, flow.TrialLane} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			scheduler := flow.NewScheduler(1)
			var slices [2]atomic.Int64
			var queries sync.WaitGroup
			for i := range 31 {
				q := exectest.NewQuery(t, exectest.Options{})
				if q.Context, q.Scheduler, q.Lane = ctx, scheduler, crowded; i == 0 {
					q.Lane = 1 - crowded
				}
				queries.Go(func() {
					_ = q.Run(1, func(w *flow.Worker, _ flow.Push) func(int) error {
						return func(int) (err error) {
							for ; err == nil; err = w.Yield() {
								time.Sleep(2 * time.Millisecond)
								slices[q.Lane].Add(1)
							}
							return err
						}
					}, flow.Discard) // it ends with ctx
				})
			}
			queries.Wait()
			if lone, crowd := slices[1-crowded].Load(), slices[crowded].Load(); lone < crowd*9/10 || crowd < lone*9/10 {
				t.Errorf("one query had %d slices, and the thirty in lane %d had %d", lone, crowded, crowd)
			}
		})
	}
}
