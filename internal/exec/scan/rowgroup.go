package scan

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/parquet"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// negligibleBytes is the size of a column chunk that is cheap to decompress twice.
const negligibleBytes = 64 << 10

// Splitting a row group may add 1/maxWasteDivisor to the bytes that are decoded.
const maxWasteDivisor = 4

// A rowGroup is a row group that its footer could not rule out. The first worker to reach it
// opens it and prunes its pages, and the last closes it.
type rowGroup struct {
	*scan
	catalog.RowGroup
	id      int32
	pending conjunctSet

	parts      int
	unfinished atomic.Int32
	counted    atomic.Bool
	// prunedByTopN means that some part was passed over because of a top-N's bound.
	prunedByTopN atomic.Bool

	opening sync.Once
	err     error
	file    *parquet.Reader
	reader  *parquet.RowGroupReader
	columns []catalog.Source // by slot
	// batchRows is the query's BatchRows, or less if the rows are wide.
	batchRows  int
	bulkySlots []int
	// deleted, unless nil, has the file's rows that are no longer in the table.
	deleted *roaring64.Bitmap
	// spans are what is left to read, and partStarts the rows at which parts begin.
	spans      []span
	partStarts []int64
	// sortKeyBounds has the min/max of a top-N's sort key in each span.
	sortKeyBounds *vector.Bounds
	// neededData means that the row group was opened, and that only its pages could rule it out.
	neededData bool

	// mu guards the closing of the row group, and prefetch's state.
	mu sync.Mutex
	// prefetch is nil unless the scan uses prefetchAccess.
	prefetch *groupPrefetch
}

// A span is a run of rows that need the same conjuncts.
type span struct {
	parquet.RowRange
	pending conjunctSet
	// zone is the span's index in the row group's sortKeyBounds.
	zone int32
}

func (g *rowGroup) footer() *parquet.File { return g.footers.Files[g.File].Parquet }

// open verifies the file and prunes the row group's pages. Only the first call does so; the
// others wait for it.
func (g *rowGroup) open(ctx context.Context, arena *memory.Arena) error {
	g.opening.Do(func() {
		defer fault.Recover(&g.err)
		g.err = g.openReader(ctx)
		if g.err != nil {
			return
		}
		g.spans = []span{{RowRange: parquet.RowRange{End: g.Rows}, pending: g.pending}}
		g.access.beforePruning(ctx, arena, g)
		if g.err != nil {
			return
		}
		if g.isPrunable() {
			g.pruneWithin(ctx, arena)
		}
		if len(g.spans) > 0 {
			g.neededData = true
			g.splitIntoParts(ctx)
		}
		g.access.afterPruning(g)
	})
	return g.err
}

func (g *rowGroup) openReader(ctx context.Context) (err error) {
	// Pages that come from the cache would not show that the file has changed.
	if !g.verified {
		if err := g.footer().Verify(ctx); err != nil {
			return err
		}
	}
	if deleted := g.Table.Files[g.File].Deleted; deleted != nil {
		if g.deleted, err = deleted(ctx); err != nil {
			return err
		}
	}
	g.file = newFileReader(g.query, g.report, g.enabled, g.footer())
	g.reader = g.file.RowGroup(int(g.Index))
	g.columns = make([]catalog.Source, len(g.sources))
	for slot, source := range g.sources {
		g.columns[slot] = g.footers.Source(source, g.File)
	}
	g.batchRows, g.bulkySlots = g.chooseBatchRows(), g.findBulkySlots()
	return nil
}

// newFileReader returns a reader of file that works for q and counts its reads in report.
func newFileReader(q *pipeline.Query, report *Report, enabled fastPaths, file *parquet.File) *parquet.Reader {
	reader := file.NewReader(q.Memory, &report.counts)
	reader.QueryID = q.ID
	reader.NoCompaction = !enabled.pageCompaction
	return reader
}

func (g *rowGroup) close() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.reader == nil {
		return nil
	}
	g.reader.Close()
	g.reader = nil
	return g.file.Close()
}

// needsRequests reports whether reading the scan's columns may take round trips to an object store.
func (g *rowGroup) needsRequests() bool {
	return g.footer().IsRemote() && slices.ContainsFunc(g.sources, func(column *catalog.Column) bool {
		stored := g.footers.Source(column, g.File).Stored
		return stored != nil && g.footer().NeedsRequests(int(g.Index), stored)
	})
}

// stored returns the columns that are read from the file.
func (g *rowGroup) stored() (columns []*parquet.Column) {
	for _, source := range g.columns {
		if source.Stored != nil {
			columns = append(columns, source.Stored)
		}
	}
	return columns
}

// filterSlots returns the slots that the pending conjuncts and the top-N bound read.
func (g *rowGroup) filterSlots(pending conjunctSet) (slots []int) {
	for index := range pending.all() {
		slots = append(slots, g.conjuncts[index].slots...)
	}
	if g.topN != nil {
		slots = append(slots, g.topN.slots...)
	}
	return slots
}

func (g *rowGroup) storedAt(slots []int) (columns []*parquet.Column) {
	for _, slot := range slots {
		if column := g.columns[slot].Stored; column != nil {
			columns = append(columns, column)
		}
	}
	return columns
}

// recordError keeps the first failure to read an index, for open to return. Pruning goes on as
// if the index were absent.
func (g *rowGroup) recordError(err error) { g.err = cmp.Or(g.err, err) }

// splitIntoParts divides the remaining rows among the parts, at page boundaries of the column
// with the largest pages. Without an offset index it cuts within the other columns' pages, which are then
// decoded twice, so it does that only for workers that would otherwise be idle.
func (g *rowGroup) splitIntoParts(ctx context.Context) {
	first, end := g.spans[0].Start, g.spans[len(g.spans)-1].End
	parts := min(int64(g.parts), (end-first)/minPartRows)
	// A top-N's spans are not in the order of their rows.
	if parts < 2 || g.topN != nil && len(g.spans) > 1 {
		return
	}
	var coarsest []int64
	var total, perCut, dearestCut int64
	var dearest *parquet.Column
	file := g.footer()
	for _, column := range g.stored() {
		total += file.ColumnBytes(int(g.Index), column)
		// Workers share a cached page, wherever the cut falls.
		if file.ColumnBytes(int(g.Index), column) <= negligibleBytes || file.WasWarmed(int(g.Index), column) {
			continue
		}
		starts, err := g.reader.PageStarts(ctx, column)
		g.recordError(err)
		switch {
		case len(starts) < int(parts) && file.IsDecoded(int(g.Index), column): // reading a page twice is cheap
		case starts == nil && (!g.fewRowGroups || file.NeedsRequests(int(g.Index), column)):
			return
		case starts == nil:
			cut := file.CutBytes(int(g.Index), column)
			perCut += cut
			if cut > dearestCut {
				dearest, dearestCut = column, cut
			}
		case coarsest == nil || len(starts) < len(coarsest):
			coarsest = starts
		}
	}
	if coarsest == nil && dearest != nil {
		starts, err := g.reader.WalkPageStarts(ctx, dearest)
		g.recordError(err)
		if len(starts) >= int(parts) {
			coarsest, perCut = starts, perCut-dearestCut
		}
	}
	if perCut > 0 {
		parts = min(parts, 1+total/maxWasteDivisor/perCut)
	}
	for part := range parts {
		row := first + (end-first)/parts*part
		if coarsest != nil {
			row = coarsest[pageOf(coarsest, row)]
		}
		g.partStarts = append(g.partStarts, row)
	}
}

// pageOf returns the page that holds a row, given the first row of each.
func pageOf(starts []int64, row int64) int {
	after, _ := slices.BinarySearch(starts, row+1)
	return after - 1
}

// spansOf returns the spans that one part reads.
func (g *rowGroup) spansOf(part int) (spans []span) {
	if g.partStarts == nil && part == 0 {
		return g.spans
	}
	if part >= len(g.partStarts) {
		return nil
	}
	from, to := g.partStarts[part], g.Rows
	if part+1 < len(g.partStarts) {
		to = g.partStarts[part+1]
	}
	for _, span := range g.spans {
		span.Start = max(span.Start, from)
		span.End = min(span.End, to)
		if span.Start < span.End {
			spans = append(spans, span)
		}
	}
	return spans
}
