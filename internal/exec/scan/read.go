package scan

import (
	"context"

	"github.com/shearwater-sql/shearwater/catalog/evolution"
	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/parquet"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// A rowReader is one worker's state in a scan.
type rowReader struct {
	*scan
	worker *pipeline.Worker
	push   pipeline.Push
	// ctx is for reading columns; see fileAccess.readContext.
	ctx context.Context

	// filters are the conjuncts in the order in which they are applied.
	filters      []filter
	sinceOrdered int // rows
	dropped      conjunctSet
	topNFilter   topNFilter

	group   *rowGroup
	spans   []span
	columns []*parquet.ColumnReader // by slot, opened when first needed
	// lastPassed is how many rows of the last batch passed the filter.
	lastPassed int
	// arenas are the worker's, then one for each helper that it has had a use for.
	arenas []*memory.Arena
	// helpers is how many of those the current batch may have used.
	helpers int
}

// A rowRange is consecutive rows of a row group, with a selection vector of those that have
// passed the conjuncts so far.
type rowRange struct {
	start     int64
	n         int
	selection []int32 // offsets from start; nil for all n
	// batch has the selected rows, and nil for the columns not yet read.
	batch *vector.Batch
}

func (s *scan) newRowReader(w *pipeline.Worker, push pipeline.Push) *rowReader {
	r := &rowReader{
		scan:    s,
		worker:  w,
		push:    push,
		ctx:     s.access.readContext(w),
		filters: make([]filter, len(s.conjuncts)),
		columns: make([]*parquet.ColumnReader, len(s.sources)),
		arenas:  []*memory.Arena{w.Arena},
	}
	for conjunct := range r.filters {
		r.filters[conjunct].conjunct = conjunct
	}
	w.Defer(func() {
		r.closeColumns()
		r.topNFilter.close()
		for _, filter := range r.filters {
			s.yields[filter.conjunct].barren.Add(filter.barren)
			s.yields[filter.conjunct].fruitful.Add(filter.fruitful)
		}
	})
	return r
}

// readPart reads one part of a row group. The worker that finishes the last part closes it.
func (r *rowReader) readPart(p part) error {
	defer r.worker.Arena.Reset()
	r.group, r.lastPassed = p.group, 1
	read := r.readSpans
	if r.topN != nil {
		read = r.readForTopN
	}
	if err := read(p.index); err != nil {
		return err
	}
	r.closeColumns()
	if unfinished := r.group.unfinished.Add(-1); unfinished > 0 {
		r.access.afterPart(r.group, p.index)
		return nil
	}
	if r.group.prunedByTopN.Load() && !r.group.counted.Load() {
		r.report.groupsByTopN.Add(1)
	}
	return r.group.close()
}

func (r *rowReader) readSpans(part int) error {
	if err := r.access.open(r.worker, r.group); err != nil {
		return err
	}
	r.spans = r.group.spansOf(part)
	for _, span := range r.spans {
		if err := r.readSpan(span); err != nil {
			return err
		}
	}
	return nil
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
	size := r.newBatchSize(span)
	for start := span.Start; start < span.End; {
		if err := r.worker.Yield(); err != nil {
			return err
		}
		n := int(r.withinPages(start, min(span.End-start, int64(size.rows))))
		passed, err := r.readRows(start, n, span.pending)
		if err != nil {
			return err
		}
		size.adapt(passed)
		start += int64(n)
	}
	return nil
}

// readRows filters the n rows from start on, pushes those that pass, and returns their number.
func (r *rowReader) readRows(start int64, n int, pending conjunctSet) (passed int, err error) {
	r.group.countAsRead()
	w := &rowRange{start: start, n: n, batch: &vector.Batch{Len: n, Columns: make([]*vector.Vector, len(r.sources))}}
	err = r.readRange(w, pending)
	passed, r.lastPassed = w.batch.Len, w.batch.Len
	for _, arena := range r.arenas[:1+r.helpers] {
		arena.Reset()
	}
	r.helpers = 0
	return passed, err
}

// readRange applies to w the deletion vector, the row filter, the top-N bound and the pending
// conjuncts, in that order, and delivers the rows that are left.
func (r *rowReader) readRange(w *rowRange, pending conjunctSet) error {
	if r.group.deleted != nil {
		r.dropDeleted(w)
		if w.batch.Len == 0 {
			return nil
		}
	}
	if !r.enabled.lazyColumns {
		for slot, source := range r.group.columns {
			// A conversion may fail, so a converted column is read only for the rows that
			// pass.
			if source.Compatibility() != evolution.Same {
				continue
			}
			if err := r.load(w, slot); err != nil {
				return err
			}
		}
	}
	if r.RowFilter != nil && pending&(1<<rowFilterConjunct) != 0 {
		if err := r.applyRowFilter(w); err != nil || w.batch.Len == 0 {
			return err
		}
		pending &^= 1 << rowFilterConjunct
	}
	if evaluator := r.topNFilter.evaluator; evaluator != nil {
		if err := r.apply(w, evaluator, r.topN.slots); err != nil || w.batch.Len == 0 {
			return err
		}
	}
	r.adaptOrder(w.n)
	for i := range r.filters {
		if filter := &r.filters[i]; (pending&^r.dropped)&(1<<filter.conjunct) != 0 {
			if err := r.applyConjunct(w, filter); err != nil || w.batch.Len == 0 {
				return err
			}
		}
	}
	return r.deliver(w)
}

// deliver reads the result's columns for the rows of w, and pushes them a batch at a time.
func (r *rowReader) deliver(w *rowRange) error {
	batch := r.group.batchRows
	if w.batch.Len <= batch {
		if err := r.load(w, r.delivered...); err != nil {
			return err
		}
		r.report.rows.Add(int64(w.batch.Len))
		return r.push(r.result(w))
	}
	if w.selection == nil {
		w.selection = vector.Sequence(r.worker.Arena, 0, w.n)
	}
	for first := 0; first < len(w.selection); first += batch {
		end := min(first+batch, len(w.selection))
		part := &rowRange{start: w.start, n: w.n, selection: w.selection[first:end], batch: w.batch.Slice(first, end)}
		if err := r.deliver(part); err != nil {
			return err
		}
	}
	return nil
}

// result returns the scan's columns for the rows of w.
func (r *rowReader) result(w *rowRange) *vector.Batch {
	arena := r.worker.Arena
	columns := make([]*vector.Vector, len(r.Output), len(r.Output)+len(r.PushedAggregates)+1+len(r.Codes))
	for i := range columns {
		columns[i] = w.batch.Columns[r.wanted[i]]
	}
	for _, aggregate := range r.PushedAggregates {
		columns = append(columns, r.aggregateInput(arena, aggregate, w.batch))
	}
	if r.RowID != nil {
		columns = append(columns, rowIDs(arena, r.group.RowGroup, w))
	}
	for _, coded := range r.Codes {
		first := int(r.group.FirstRow + w.start)
		codes := coded.Dictionary.Codes[r.group.File].Slice(first, first+w.n)
		if w.selection != nil {
			codes = codes.Take(arena, w.selection)
		}
		columns = append(columns, codes)
	}
	return &vector.Batch{Len: w.batch.Len, Columns: columns}
}
