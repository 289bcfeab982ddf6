package parallel_test

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/parallel"
)

func TestEveryItemIsTakenOnceBySoManyWorkers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for n, rounds := range map[int]time.Duration{0: 0, 1: 1, 8: 1, 9: 2, 80: 10} {
			calls, start := make([]int, n), time.Now()
			err := parallel.Each(t.Context(), n, 8, func(_ context.Context, i int) error {
				time.Sleep(time.Second)
				calls[i]++
				return nil
			})
			if took := time.Since(start); err != nil || took != rounds*time.Second || !slices.Equal(calls, slices.Repeat([]int{1}, n)) {
				t.Errorf("%d items took %s, with the calls %v and the error %v", n, took, calls, err)
			}
		}
	})
}

func TestEachStopsAtTheFirstError(t *testing.T) {
	var begun atomic.Int64
	err := parallel.Each(t.Context(), 100, 4, func(ctx context.Context, _ int) error {
		if begun.Add(1) == 4 {
			fault.Raise(io.ErrUnexpectedEOF)
		}
		<-ctx.Done()
		return ctx.Err()
	})
	if !errors.Is(err, io.ErrUnexpectedEOF) || begun.Load() != 4 {
		t.Errorf("got %v after %d calls", err, begun.Load())
	}
}

func TestEachFailsIfItsContextLeavesWorkUndone(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := parallel.Each(ctx, 2, 1, func(context.Context, int) error {
		cancel()
		return nil
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAllGoesOnAfterAnError(t *testing.T) {
	var calls atomic.Int64
	err := parallel.All(100, 4, func(int) error {
		calls.Add(1)
		fault.Raise(io.ErrUnexpectedEOF)
		return nil
	})
	if !errors.Is(err, io.ErrUnexpectedEOF) || calls.Load() != 100 {
		t.Errorf("got %v after %d calls", err, calls.Load())
	}
}
