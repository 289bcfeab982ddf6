package scan

import (
	"cmp"
	"slices"

	"github.com/shearwater-sql/shearwater/internal/types"
)

const (
	// A rowRange grows to at most maxGrowth batches, and only if the filter's columns take
	// no more than narrowRowBytes a row, so that it stays in the core's cache.
	maxGrowth      = 8
	narrowRowBytes = 32
	// Text that takes plainTextBytes a row is not all dictionary codes. Its string headers
	// would outgrow both that cache and an arena's slabs.
	plainTextBytes = 4
	// A batch of wide rows takes about maxBatchBytes, or 1/batchesPerBudget of a worker's part of the budget.
	maxBatchBytes    = 16 << 20
	batchesPerBudget = 8
	// A column chunk of more than 1/bulkyDivisor of the budget is read a page at a time.
	bulkyDivisor = 8
)

// An adaptiveBatchSize is how many rows the next rowRange takes. Each has a fixed cost in the
// scan and in every operator above it, so the size grows while few rows pass. Each span starts
// afresh, which makes the batches the same whichever worker reads it.
type adaptiveBatchSize struct{ rows, minRows, maxRows int }

func (r *rowReader) newBatchSize(span span) adaptiveBatchSize {
	rows := r.group.batchRows
	size := adaptiveBatchSize{rows, rows, rows}
	isLong := span.End-span.Start >= 3*int64(rows)
	if r.enabled.adaptiveBatchSize && isLong && r.group.hasNarrowFilter(span) {
		size.maxRows *= maxGrowth
	}
	return size
}

// hasNarrowFilter reports whether the columns of a span's filter take few bytes a row.
func (g *rowGroup) hasNarrowFilter(span span) bool {
	var total int64
	for _, column := range g.storedAt(g.filterSlots(span.pending)) {
		bytes := g.footer().UncompressedBytes(int(g.Index), column)
		if column.Type.PhysicalType() == types.Strings && bytes/plainTextBytes >= g.Rows {
			return false
		}
		total += bytes
	}
	return total/narrowRowBytes <= g.Rows
}

// adapt sets the next size from the number of rows that passed in the last rowRange.
func (s *adaptiveBatchSize) adapt(passed int) {
	switch {
	case passed > s.minRows:
		s.rows = s.minRows
	case passed <= s.minRows/3:
		s.rows = min(2*s.rows, s.maxRows)
	}
}

func (s *scan) batchBytes() int64 {
	return min(maxBatchBytes, s.query.Memory.Limit()/int64(batchesPerBudget*s.query.Workers))
}

// chooseBatchRows returns how many of the row group's rows make a batch, by their size in the footer.
func (g *rowGroup) chooseBatchRows() int {
	var total int64
	for _, source := range g.columns {
		if source.Stored != nil {
			total += g.footer().DecodedBytes(int(g.Index), source.Stored)
		}
	}
	rowBytes := total/g.footers.RowGroups[g.id].Rows + 1
	return int(min(max(g.batchBytes()/rowBytes, 1), int64(g.query.BatchRows)))
}

// findBulkySlots returns the columns that take so much of the budget that, if their wide rows lay together,
// a batch of those would not fit.
func (g *rowGroup) findBulkySlots() (slots []int) {
	for slot, source := range g.columns {
		if source.Stored != nil &&
			g.footer().UncompressedBytes(int(g.Index), source.Stored) > g.query.Memory.Limit()/bulkyDivisor {
			slots = append(slots, slot)
		}
	}
	return slots
}

// withinPages shortens a batch from start on to one page of each bulky column. Where a page begins, that is
// one row, since only reading it tells where it ends.
func (r *rowReader) withinPages(start, rows int64) int64 {
	for _, slot := range r.group.bulkySlots {
		switch column := r.columns[slot]; {
		case column != nil && column.PageEnd() > start:
			rows = min(rows, column.PageEnd()-start)
		case r.lastPassed > 0: // otherwise a filter may drop that row, and many after it
			rows = 1
		}
	}
	return rows
}

// workerBytes estimates the memory that a worker takes to read the largest of some row groups.
func (s *scan) workerBytes(groups []*rowGroup) (bytes int64) {
	if len(groups) == 0 {
		return 0
	}
	size := func(g *rowGroup) int64 { return g.footer().RowGroups[g.Index].Bytes }
	largest := slices.MaxFunc(groups, func(a, b *rowGroup) int { return cmp.Compare(size(a), size(b)) })
	for _, column := range s.sources {
		if stored := s.footers.Source(column, largest.File).Stored; stored != nil {
			bytes += largest.footer().PageBytes(int(largest.Index), stored)
		}
	}
	return bytes
}
