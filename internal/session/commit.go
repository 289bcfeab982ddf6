package session

import (
	"context"
	"errors"
	"time"

	"github.com/shearwater-sql/shearwater/catalog/delta"
	"github.com/shearwater-sql/shearwater/internal/exec"
	"github.com/shearwater-sql/shearwater/internal/exec/write"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/storage"
	"github.com/shearwater-sql/shearwater/planner"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// writeRetryTime is for how long after its first attempt a write gets more than maxAttempts.
const writeRetryTime = 30 * time.Second

// commit waits for admission, and attempts the portal's write until it is committed or must fail.
func (p *Portal) commit(node *plan.Write, upload exec.Upload) (count int64, err error) {
	c := p.call
	ended := c.service.compactor.watch(node)
	defer func() { ended(err) }()
	if err := c.permit.AdmitWrite(c.ctx, node); err != nil {
		return 0, err
	}
	target, err := c.catalog.TargetAt(node.Target)
	if err != nil {
		return 0, err
	}
	w := writer{portal: p, upload: upload, table: c.service.deltaTables.At(target)}
	w.width = c.service.engine.Width(c.ctx)
	defer w.progress.Discard()
	if node.ReadByClient {
		// The rows follow from a version that the client read, so only the client can try again.
		count, err = w.attempt(c.ctx, p.first)
	} else {
		count, err = w.commitWithRetries(c.ctx)
	}
	if err == nil {
		c.query.AddRows(count)
	}
	return count, err
}

// A writer holds what the attempts at one write share.
type writer struct {
	portal   *Portal
	upload   exec.Upload
	table    *delta.Table
	progress write.Progress
	width    exec.Width
	// shortages counts the attempts that ran out of memory.
	shortages int
}

// commitWithRetries is optimistic concurrency control: an attempt that meets a conflict has
// changed nothing, and is followed by another.
func (w *writer) commitWithRetries(ctx context.Context) (int64, error) {
	began := time.Now()
	count, err := w.attempt(ctx, w.portal.first)
	isQuick := time.Since(began) < delta.MaxReservation
	deadline := time.Now().Add(writeRetryTime)
	for attempts := 1; isConflict(err) && (attempts < maxAttempts || time.Now().Before(deadline)); attempts++ {
		if err := backOff(ctx, attempts); err != nil {
			return 0, err
		}
		conflict := err
		// Holding up the table's other writes helps only an attempt that can end within the reservation.
		count, err = w.retry(ctx, isQuick || w.progress.IsKept())
		kind := fault.KindOf(err)
		switch {
		case errors.Is(err, ErrCannotRewind):
			return 0, conflict
		case errors.Is(conflict, delta.ErrCreatedOtherwise) && (kind == fault.Invalid || kind == fault.NotFound):
			return 0, fault.Exists.Errorf("%w: %w", conflict, err)
		}
	}
	return count, err
}

// retry plans the write again, and attempts it. If reserve is set, this server's other writes to the table wait.
func (w *writer) retry(ctx context.Context, reserve bool) (int64, error) {
	if reserve {
		reserved, release, err := w.table.Reserve(ctx)
		if err != nil {
			return 0, err
		}
		defer release()
		ctx = reserved
	}
	planned, err := w.portal.replan()
	if err != nil {
		return 0, err
	}
	return w.attempt(ctx, planned)
}

func (w *writer) attempt(ctx context.Context, planned *plan.Statement) (int64, error) {
	c := w.portal.call
	node, isWrite := planned.Root.(*plan.Write)
	if !isWrite {
		return 0, c.runCommand(ctx, planned) // a rival has left IF NOT EXISTS nothing to do
	}
	target, err := c.catalog.TargetAt(node.Target)
	if err != nil {
		return 0, err
	}
	defer target.Invalidate()
	input := exec.WriteInput{
		Table: c.service.deltaTables.At(target), Upload: w.upload, Progress: &w.progress,
		VirtualTables: planner.SystemReader(w.portal.session),
	}
	count, err := c.service.engine.Write(withWidth(ctx, w.width), planned, input)
	// A write that runs out of memory has changed nothing. An upload has one worker, and has been consumed.
	if w.upload != nil || w.shortages == maxAttempts || !narrow(&w.width, err) {
		return count, err
	}
	w.shortages++
	c.startSpillingGroups(err)
	if err := backOff(ctx, w.shortages); err != nil {
		return 0, err
	}
	return w.retry(ctx, false)
}

// isConflict reports whether a write certainly changed nothing, because another came first.
func isConflict(err error) bool {
	return fault.KindOf(err) == fault.Changed && !errors.Is(err, storage.ErrUncertain) ||
		errors.Is(err, delta.ErrCreatedOtherwise)
}
