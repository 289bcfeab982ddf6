package scan

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/internal/exec/flow"
	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/expr/vector"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/parquet"
)

// A rowReader is one worker's state in a scan.
type rowReader struct {
	*scan
	worker *flow.Worker
	push   flow.Push
	// ctx has the worker give up its core when it waits for the network.
	ctx context.Context

	// filters are the steps in the order in which they are applied.
	filters      []filter
	sinceOrdered int // rows
	dropped      stepSet
	cutoff       cutoff

	group   *rowGroup
	spans   []span
	columns []*parquet.ColumnReader // by slot, opened when first needed
	// arenas are the worker's, then one for each helper that it may borrow.
	arenas []*memory.Arena
}

// A window is some consecutive rows, and those of them that have passed the steps so far.
type window struct {
	start int64
	n     int
	rows  []int32 // offsets from start; nil for all n
	// batch has a row for each of rows, and nil for the columns not yet read.
	batch *vector.Batch
}

func (s *scan) newRowReader(w *flow.Worker, push flow.Push) *rowReader {
	r := &rowReader{scan: s, worker: w, push: push, filters: make([]filter, len(s.steps)), columns: make([]*parquet.ColumnReader, len(s.sources))}
	for step := range r.filters {
		r.filters[step].step = step
	}
	if r.ctx = w.Context; s.lookahead != nil {
		r.ctx = parquet.OnIdle(w.Context, w.Idle)
	}
	for r.arenas = []*memory.Arena{w.Arena}; len(r.arenas) < w.Workers; {
		r.arenas = append(r.arenas, w.NewArena())
	}
	w.Defer(func() {
		r.closeColumns()
		r.cutoff.close()
	})
	return r
}

func (r *rowReader) readPiece(p piece) error {
	defer r.worker.Arena.Reset()
	if r.threshold != nil && r.beaten(r.threshold.ofRowGroup(r.scan, r.worker.Arena, p.group.id)) {
		return r.passOver(p.group)
	}
	if err := r.open(p.group); err != nil {
		return err
	}
	r.group, r.spans = p.group, p.group.spansOf(p.index)
	for _, span := range r.spans {
		if err := r.readSpan(span); err != nil {
			return err
		}
	}
	r.closeColumns()
	if p.group.unfinished.Add(-1) == 0 {
		return p.group.close()
	}
	p.group.finishPiece(p.index)
	return nil
}

func (r *rowReader) open(g *rowGroup) error {
	open := func() error { return g.open(r.worker.Context, r.worker.Arena) }
	if r.lookahead == nil {
		return open()
	}
	if r.lookahead.reach(g); g.isOpen.Load() {
		return open()
	}
	return r.worker.Wait(open)
}

// passOver skips a row group that the threshold has ruled out. If it was opened
// ahead, a layer may have counted it already.
func (r *rowReader) passOver(g *rowGroup) error {
	if r.lookahead != nil && r.lookahead.hasBegun(g) {
		r.worker.Idle()
	}
	opened := true
	g.opening.Do(func() { opened = false })
	if !opened || len(g.spans) > 0 {
		r.report.groupsByThreshold.Add(1)
	}
	return g.close()
}

func (r *rowReader) closeColumns() {
	for slot, column := range r.columns {
		if column != nil {
			column.Close()
			r.columns[slot] = nil
		}
	}
}

func (r *rowReader) readSpan(span span) error {
	if r.threshold != nil {
		// Spans come in the order of their promise, and readers only move forward.
		r.closeColumns()
		r.spans = nil
	}
	stride := r.newStride(span)
	for start := span.Start; start < span.End; {
		if err := r.worker.Yield(); err != nil {
			return err
		}
		if r.threshold != nil && r.beaten(span.best) {
			r.report.rowsByThreshold.Add(span.End - start)
			return nil
		}
		r.group.countAsRead()
		n := int(min(span.End-start, int64(stride.rows)))
		w := &window{start: start, n: n, batch: &vector.Batch{Len: n, Columns: make([]*vector.Vector, len(r.sources))}}
		err := r.readWindow(w, span.pending)
		stride.after(w.batch.Len)
		start += int64(n)
		for _, arena := range r.arenas {
			arena.Reset()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *rowReader) readWindow(w *window, pending stepSet) error {
	if err := r.study(w); err != nil {
		return err
	}
	if r.group.deleted != nil {
		if r.dropDeleted(w); w.batch.Len == 0 {
			return nil
		}
	}
	if !r.prune {
		for slot, source := range r.group.columns {
			// A conversion may fail, and so sees only the rows that are wanted.
			if source.Fit() != catalog.Same {
				continue
			}
			if err := r.load(w, slot); err != nil {
				return err
			}
		}
	}
	if r.Policy != nil && pending&(1<<policyStep) != 0 {
		if err := r.applyPolicy(w); err != nil || w.batch.Len == 0 {
			return err
		}
		pending &^= 1 << policyStep
	}
	if evaluator := r.cutoff.evaluator; evaluator != nil {
		if err := r.apply(w, evaluator, r.threshold.slots); err != nil || w.batch.Len == 0 {
			return err
		}
	}
	r.adaptOrder(w.n)
	for i := range r.filters {
		if filter := &r.filters[i]; (pending&^r.dropped)&(1<<filter.step) != 0 {
			if err := r.applyStep(w, filter); err != nil || w.batch.Len == 0 {
				return err
			}
		}
	}
	return r.deliver(w)
}

// dropDeleted narrows w, of which nothing has been read, to the rows that are
// still in the table.
func (r *rowReader) dropDeleted(w *window) {
	first := uint64(r.group.FirstRow + w.start)
	deleted := r.group.deleted.Iterator()
	var gone []bool
	for deleted.AdvanceIfNeeded(first); deleted.HasNext() && deleted.PeekNext() < first+uint64(w.n); {
		if gone == nil {
			gone = memory.Zeroed[bool](r.worker.Arena, w.n)
		}
		gone[deleted.Next()-first] = true
	}
	if gone != nil {
		w.rows = vector.RowsWhere(r.worker.Arena, vector.Not(r.worker.Arena, gone))
		w.batch.Len = len(w.rows)
	}
}

// applyPolicy makes a failure of the row filter the operator's to read, since it
// may quote a value that the user is not to see.
func (r *rowReader) applyPolicy(w *window) error {
	err := r.applyStep(w, &r.filters[policyStep])
	if kind := fault.KindOf(err); kind == fault.Value || kind == fault.Invalid {
		return fault.Misconfigured.Errorf("a role's row filter failed: %w", err)
	}
	return err
}

func (r *rowReader) applyStep(w *window, filter *filter) error {
	step := &r.steps[filter.step]
	if filter.Evaluator == nil {
		filter.Evaluator = expr.NewEvaluator(r.worker.Memory, step.predicate, r.layout)
		r.worker.Defer(filter.Close)
	}
	seen, start := w.batch.Len, time.Now()
	err := r.apply(w, filter.Evaluator, step.slots)
	filter.record(seen, w.batch.Len, time.Since(start))
	// A later operator does an optional step's work anyway.
	if step.optional && (fault.KindOf(err) == fault.Value || err == nil && filter.isIneffective()) {
		r.dropped |= 1 << filter.step
		return nil
	}
	return err
}

// apply narrows w to the rows that pass a predicate on the given slots.
func (r *rowReader) apply(w *window, predicate *expr.Evaluator, slots []int) error {
	if err := r.load(w, slots...); err != nil {
		return err
	}
	arena := r.worker.Arena
	passed, err := predicate.Select(arena, w.batch)
	if err != nil || len(passed) == w.batch.Len {
		return err
	}
	w.batch = w.batch.Take(arena, passed)
	if w.rows == nil {
		w.rows = passed
	} else {
		rows := memory.Alloc[int32](arena, len(passed))
		vector.Gather(rows, w.rows, passed)
		w.rows = rows
	}
	return nil
}

// load reads those of the slots that w lacks.
func (r *rowReader) load(w *window, slots ...int) error {
	if r.lookahead != nil {
		r.group.demand(w, slots)
	}
	var opened []int
	for _, slot := range slots {
		switch source := r.group.columns[slot]; {
		case w.batch.Columns[slot] != nil || slices.Contains(opened, slot):
		case source.Stored == nil:
			w.batch.Columns[slot] = source.Value.Repeat(0, w.batch.Len)
		case r.columns[slot] == nil:
			r.columns[slot] = r.group.reader.Column(source.Stored, r.certainRanges(slot))
			if opened = append(opened, slot); r.seemsLast(w) {
				r.columns[slot].ExpectFew()
			}
		default:
			if err := r.read(w, slot, r.worker.Arena); err != nil {
				return err
			}
		}
	}
	if r.lookahead != nil {
		// The pages are all on their way, and a helper would wait for them holding a core.
		for _, slot := range opened {
			if err := r.read(w, slot, r.worker.Arena); err != nil {
				return err
			}
		}
		return r.worker.Yield()
	}
	if opened == nil {
		return nil
	}
	// A column's first read decompresses a page, which for a lookup is all the work
	// there is. Idle cores take a share, largest first.
	size := func(slot int) int64 {
		return r.footers.Files[r.group.File].Parquet.RowBytes(int(r.group.Index), r.group.columns[slot].Stored)
	}
	slices.SortFunc(opened, func(a, b int) int { return cmp.Compare(size(b), size(a)) })
	return r.worker.Share(len(opened), func(task, helper int) error { return r.read(w, opened[task], r.arenas[helper]) })
}

// seemsLast reports whether w looks like the whole result of a lookup: pruning has
// left a few batches, and one run of rows within this one has passed.
func (r *rowReader) seemsLast(w *window) bool {
	if len(r.spans) != 1 || r.spans[0].End-r.spans[0].Start > morselRows/2 || len(w.rows) == 0 {
		return false
	}
	first, last := int(w.rows[0]), int(w.rows[len(w.rows)-1])
	return last-first+1 == len(w.rows) && last+1 < w.n
}

func (r *rowReader) read(w *window, slot int, arena *memory.Arena) error {
	stored, err := r.columns[slot].Read(r.ctx, arena, w.start, w.n, w.rows)
	if err == nil {
		w.batch.Columns[slot], err = r.group.columns[slot].Convert(arena, stored)
	}
	return err
}

// certainRanges returns the rows for which a column will be read whatever the
// filter finds, so that its pages can be fetched together.
func (r *rowReader) certainRanges(slot int) (ranges []parquet.RowRange) {
	for _, span := range r.spans {
		if span.pending &^= r.dropped; r.isCertain(slot, span) {
			ranges = append(ranges, span.RowRange)
		}
	}
	return ranges
}

// result returns the scan's columns for the rows of w.
func (r *rowReader) result(w *window) *vector.Batch {
	arena := r.worker.Arena
	columns := make([]*vector.Vector, len(r.Output), len(r.Output)+len(r.Summaries)+1)
	for i := range columns {
		columns[i] = w.batch.Columns[r.wanted[i]]
	}
	for _, summary := range r.Summaries {
		columns = append(columns, r.summarizeRows(arena, summary, w.batch))
	}
	if r.RowID != nil {
		columns = append(columns, rowIDs(arena, r.group.RowGroup, w))
	}
	return &vector.Batch{Len: w.batch.Len, Columns: columns}
}
