package activity

import (
	"context"
	"errors"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/shearwater-sql/shearwater/internal/exec"
	"github.com/shearwater-sql/shearwater/internal/fault"
)

// A trial's allowance is mostly in bytes, which a busy machine does not change. The
// time is for work that reads little, and leaves a cold object store room to answer.
const (
	trialReadBytes   = 16 << 20
	trialMemoryBytes = 32 << 20
	trialResultBytes = 512 << 10
	trialTime        = 2 * time.Second
	trialCheckEvery  = 2 * time.Millisecond
)

// Trials take memory too, so they have a gate of their own, as wide as that of
// the slots. Since each is brief, so is the wait.
const (
	fewestTrials      = 4
	mostAwaitingTrial = 10_000
)

var errHeavy = errors.New("the query needs a slot")

type emitFunc = func(arrow.RecordBatch) error

// try runs a query without a slot. If it returns errHeavy, nothing was emitted.
func (q *Query) try(ctx context.Context, run func(context.Context, emitFunc) error, emit emitFunc) error {
	var held []arrow.RecordBatch
	var bytes int64
	err := q.onTrial(ctx, func(ctx context.Context) error {
		return run(ctx, func(record arrow.RecordBatch) error {
			if held, bytes = append(held, record), bytes+exec.RecordBytes(record); bytes > trialResultBytes {
				return errHeavy
			}
			return nil
		})
	})
	for _, record := range held {
		if err == nil {
			err = emit(record)
		} else {
			record.Release()
		}
	}
	return err
}

// onTrial does work for as long as it stays within the allowance.
func (q *Query) onTrial(ctx context.Context, work func(context.Context) error) error {
	if err := q.await(ctx, q.registry.trials); err != nil {
		return err
	}
	defer q.registry.trials.leave(q.request.Subject)
	meter := new(exec.Meter)
	trial, abandon := context.WithCancelCause(exec.WithMeter(ctx, meter))
	defer abandon(nil)
	go func() {
		if exceedsAllowance(trial, meter) {
			abandon(errHeavy)
		}
	}()
	err := work(trial)
	// With a slot, there may be memory enough.
	if err != nil && (errors.Is(err, errHeavy) || errors.Is(context.Cause(trial), errHeavy) || fault.KindOf(err) == fault.Exhausted) {
		return errHeavy
	}
	q.meter.Add(meter.Figures())
	return err
}

// exceedsAllowance watches a meter until that happens, or ctx ends.
func exceedsAllowance(ctx context.Context, meter *exec.Meter) bool {
	ticker := time.NewTicker(trialCheckEvery)
	defer ticker.Stop()
	for deadline := time.Now().Add(trialTime); ; {
		select {
		case <-ctx.Done():
			return false
		case now := <-ticker.C:
			if f := meter.Figures(); f.Bytes.Read > trialReadBytes || f.PeakMemory > trialMemoryBytes || now.After(deadline) {
				return true
			}
		}
	}
}
