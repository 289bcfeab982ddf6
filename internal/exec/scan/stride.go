package scan

import (
	"github.com/shearwater-sql/shearwater/internal/expr/vector"
)

const (
	// A window grows to at most longestStride batches, and only if the filter's columns
	// take no more than narrowRow bytes a row, so that it stays in the core's cache.
	longestStride = 8
	narrowRow     = 32
)

// A stride is how many rows the next window takes. Every window has a cost in the
// scan and in each operator above it, so they grow while few rows pass. Each span
// starts afresh, which makes the batches the same whichever worker reads it.
type stride struct{ rows, least, most int }

func (r *rowReader) newStride(span span) stride {
	batch := r.worker.BatchRows
	s := stride{batch, batch, batch}
	if g := r.group; r.prune && r.threshold == nil && r.lookahead == nil && g.lessons == nil && span.End-span.Start >= 3*int64(batch) {
		var bytes int64
		for _, column := range g.storedAt(g.filtered(span.pending)) {
			bytes += g.footers.Files[g.File].Parquet.ExpandedBytes(int(g.Index), column)
		}
		if bytes/narrowRow <= g.Rows {
			s.most *= longestStride
		}
	}
	return s
}

// after adapts the stride to the number of rows that the last window passed.
func (s *stride) after(passed int) {
	switch {
	case passed > s.least:
		s.rows = s.least
	case passed <= s.least/3:
		s.rows = min(2*s.rows, s.most)
	}
}

// deliver reads the result's columns for the rows of w, and pushes them a batch at a time.
func (r *rowReader) deliver(w *window) error {
	batch := r.worker.BatchRows
	if w.batch.Len <= batch {
		if err := r.load(w, r.wanted...); err != nil {
			return err
		}
		r.report.rows.Add(int64(w.batch.Len))
		return r.push(r.result(w))
	}
	if w.rows == nil {
		w.rows = vector.Sequence(r.worker.Arena, 0, w.n)
	}
	for first := 0; first < len(w.rows); first += batch {
		end := min(first+batch, len(w.rows))
		part := &window{start: w.start, n: w.n, rows: w.rows[first:end], batch: w.batch.Slice(first, end)}
		if err := r.deliver(part); err != nil {
			return err
		}
	}
	return nil
}
