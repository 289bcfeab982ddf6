package scan

import (
	"cmp"
	"slices"

	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/parquet"
)

// load reads, for the selected rows of w, those of the slots that w lacks. No slot may be
// given twice.
func (r *rowReader) load(w *rowRange, slots ...int) error {
	// This runs for each batch, so it bypasses the fileAccess interface.
	if prefetch := r.group.prefetch; prefetch != nil {
		return prefetch.load(r, w, slots)
	}
	opened, err := r.readOrOpen(w, slots)
	if err != nil || opened == nil {
		return err
	}
	if !r.enabled.parallelColumns {
		return r.readEach(w, opened)
	}
	// A column's first read decompresses a page, which for a lookup is all the work
	// there is. Idle cores take a share, largest first.
	size := func(slot int) int64 {
		return r.group.footer().RowBytes(int(r.group.Index), r.group.columns[slot].Stored)
	}
	slices.SortFunc(opened, func(a, b int) int { return cmp.Compare(size(b), size(a)) })
	r.helpers = max(r.helpers, min(len(opened), r.worker.Workers)-1)
	for len(r.arenas) <= r.helpers {
		r.arenas = append(r.arenas, r.worker.NewArena())
	}
	return r.worker.ParallelFor(len(opened), func(task, helper int) error {
		return r.read(w, opened[task], r.arenas[helper])
	})
}

// readOrOpen reads those of the slots that w lacks, except that for a column with no reader
// yet it only opens one. It returns the slots that it opened.
func (r *rowReader) readOrOpen(w *rowRange, slots []int) (opened []int, _ error) {
	for _, slot := range slots {
		switch source := r.group.columns[slot]; {
		case w.batch.Columns[slot] != nil:
		case source.Stored == nil:
			values, err := source.Rows(r.worker.Arena, r.group.FirstRow+w.start, w.batch.Len, w.selection)
			if err != nil {
				return nil, err
			}
			w.batch.Columns[slot] = values
		case r.columns[slot] == nil:
			r.columns[slot] = r.group.reader.Column(source.Stored, r.certainRanges(slot))
			opened = append(opened, slot)
			if r.enabled.partialDecompression && r.looksLikeLookup(w) {
				r.columns[slot].ExpectLastRead()
			}
		default:
			if err := r.read(w, slot, r.worker.Arena); err != nil {
				return nil, err
			}
		}
	}
	return opened, nil
}

func (r *rowReader) readEach(w *rowRange, slots []int) error {
	for _, slot := range slots {
		if err := r.read(w, slot, r.worker.Arena); err != nil {
			return err
		}
	}
	return nil
}

// looksLikeLookup reports whether w looks like the whole result of a lookup: pruning has
// left a few batches, and one run of rows within this one has passed.
func (r *rowReader) looksLikeLookup(w *rowRange) bool {
	if len(r.spans) != 1 || r.spans[0].End-r.spans[0].Start > morselRows/2 || len(w.selection) == 0 {
		return false
	}
	first, last := int(w.selection[0]), int(w.selection[len(w.selection)-1])
	return last-first+1 == len(w.selection) && last+1 < w.n
}

func (r *rowReader) read(w *rowRange, slot int, arena *memory.Arena) error {
	stored, err := r.columns[slot].Read(r.ctx, arena, w.start, w.n, w.selection)
	if err == nil {
		w.batch.Columns[slot], err = r.group.columns[slot].Convert(arena, stored)
	}
	return err
}

// certainRanges returns the rows for which a column will be read whatever the
// filter finds, so that its pages can be fetched together.
func (r *rowReader) certainRanges(slot int) (ranges []parquet.RowRange) {
	for _, span := range r.spans {
		span.pending &^= r.dropped
		if r.isCertain(slot, span) {
			ranges = append(ranges, span.RowRange)
		}
	}
	return ranges
}

// isCertain reports whether a column is read for a span whatever the filter finds.
func (s *scan) isCertain(slot int, in span) bool {
	if in.pending != 0 {
		return !s.enabled.lazyColumns || slices.Contains(s.conjuncts[in.pending.first()].slots, slot)
	}
	return !s.enabled.lazyColumns || slot < len(s.delivered)
}
