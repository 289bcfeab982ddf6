package session

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/shearwater-sql/shearwater/internal/exec"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

const (
	maxAttempts = 6
	// The backoff doubles with each attempt, from firstBackoff up to maxBackoff.
	firstBackoff = 10 * time.Millisecond
	maxBackoff   = 160 * time.Millisecond
)

// Each attempt after a shortage of memory has a quarter of the workers, and an eighth of the batch size.
const (
	workersDivisor, batchDivisor = 4, 8
	minBatchRows                 = 64
)

// A readAttempt runs a plan once. If it is final, it is not repeated.
type readAttempt func(context.Context, *plan.Statement) (final bool, err error)

// retryRead calls attempt with the portal's plan. It calls it again with a new plan if files have
// changed, and more narrowly if memory has run out.
func (p *Portal) retryRead(ctx context.Context, attempt readAttempt) error {
	planned, width := p.first, p.call.service.engine.Width(ctx)
	final, err := attempt(withWidth(ctx, width), planned)
	for attempts := 1; !final && attempts < maxAttempts; attempts++ {
		hasChanged := fault.KindOf(err) == fault.Changed
		if !hasChanged && !narrow(&width, err) {
			break
		}
		if err := backOff(ctx, attempts); err != nil {
			return err
		}
		if hasChanged || planned == nil || p.call.startSpillingGroups(err) {
			if planned, err = p.replan(); err != nil {
				planned = nil
				continue
			}
		}
		final, err = attempt(withWidth(ctx, width), planned)
	}
	return err
}

// startSpillingGroups reports whether a statement should be planned again, because it is the first time that
// it has run out of memory by itself.
func (c *Call) startSpillingGroups(err error) bool {
	if c.spillsGroups || !errors.Is(err, memory.ErrShortage) {
		return false
	}
	c.spillsGroups = true
	return true
}

// narrow reduces a statement's width if it ran out of memory, and reports whether it may then fit.
func narrow(width *exec.Width, err error) (mayFit bool) {
	isCrowded, failed := errors.Is(err, memory.ErrCrowded), *width
	if isCrowded || errors.Is(err, memory.ErrShortage) {
		width.Workers = max(width.Workers/workersDivisor, 1)
		width.BatchRows = max(width.BatchRows/batchDivisor, min(width.BatchRows, minBatchRows))
	}
	return isCrowded || *width != failed
}

func withWidth(ctx context.Context, width exec.Width) context.Context {
	return exec.WithOptions(ctx, func(o *exec.Options) { o.Width = width })
}

// backOff waits after so many failed attempts. The wait has jitter, so that rival writers draw apart.
func backOff(ctx context.Context, attempts int) error {
	mean := min(firstBackoff<<min(attempts-1, 30), maxBackoff)
	select {
	case <-time.After(mean/2 + rand.N(mean)):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
