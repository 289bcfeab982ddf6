// Package scan reads tables, and as little of them as it can.
//
// A scan prunes in layers, each dearer than the last and applied only to what is left:
//
//   - partition values and the table's log rule out files (prune_files.go);
//   - footers rule out row groups (prune_rowgroups.go);
//   - the worker that opens a row group consults its bloom filters, page index and
//     dictionaries (prune_pages.go).
//
// The indexes that the server has built add to each of those (indexes.go). A scan also reports
// those that it lacked (index_wants.go).
//
// A layer may also prove that every row passes a conjunct of the filter. The conjunct is then
// dropped for those rows, and its columns need not be read. Runtime filters from joins
// (conjunct.go) and from a top-N (topn.go) prune through the same layers.
//
// What is left is read a batch at a time, with late materialization (read.go): each conjunct
// reads its columns for the rows that passed those before it, and the other columns are read
// for the survivors alone. The order of conjuncts (filter.go) and the size of batches
// (batch_size.go) adapt to the data.
//
// If the footers do not fit in memory, the files are taken a piece at a time.
//
// Local and remote files differ only behind fileAccess (access.go).
package scan

import (
	"cmp"
	"slices"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/storage/prefetch"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// A scan is the state that the workers of one table scan share.
type scan struct {
	*plan.Scan
	query   *pipeline.Query
	report  *Report
	enabled fastPaths
	// footers has those of every file that may be read, or of a piece of them if isPiece is set.
	footers *catalog.Footers
	isPiece bool
	// arena holds what is allocated while the scan is planned.
	arena *memory.Arena

	// The columns that are read each have a slot in a batch.
	layout  []expr.ColumnID
	sources []*catalog.Column
	slots   map[expr.ColumnID]int
	// wanted are the slots that the result needs: Output's, then PushedAggregates'.
	wanted []int
	// delivered has each of those once. They are the first slots of layout.
	delivered []int

	conjuncts []conjunct
	// movable are the conjuncts that may be applied in any order.
	movable struct{ first, end int }
	// fewRowGroups means that the workers cannot share the scan evenly without splitting some.
	fewRowGroups bool
	// verified means that every file that may be read has been checked for a change.
	verified bool
	// topN is nil unless a top-N above the scan publishes a bound.
	topN    *topNBound
	access  fileAccess
	indexes indexes
	// yields is parallel to conjuncts.
	yields []conjunctYield
}

func newScan(q *pipeline.Query, report *Report) *scan {
	return &scan{
		Scan:    report.Node,
		query:   q,
		report:  report,
		enabled: newFastPaths(q.Env.Disabled),
		arena:   memory.NewArena(q.Memory),
		slots:   map[expr.ColumnID]int{},
	}
}

// New returns the operator for report.Node, which records its work in report. What it
// prefetches counts against budget.
func New(q *pipeline.Query, report *Report, budget *prefetch.Budget) pipeline.Operator {
	return func(out pipeline.Sink) error {
		s := newScan(q, report)
		defer s.arena.Close()
		return RefreshOnFailure(s.Table, s.run(budget, out))
	}
}

// RowGroups returns, in order, the row groups that a scan would open: those that
// partition values, the table's log and footers leave. It reads none of them.
func RowGroups(q *pipeline.Query, node *plan.Scan) (_ []catalog.RowGroup, err error) {
	s := newScan(q, NewReport(node))
	defer s.arena.Close()
	s.planConjuncts()
	files := s.selectFiles()
	if s.footers, err = s.Table.Footers(q.Context, files.zones); err != nil {
		return nil, RefreshOnFailure(node.Table, err)
	}
	left, err := s.selectRowGroups(files)
	if err != nil {
		return nil, RefreshOnFailure(node.Table, err)
	}
	groups := make([]catalog.RowGroup, len(left.zones))
	for i, id := range left.zones {
		groups[i] = s.footers.RowGroups[id]
	}
	return groups, nil
}

// RefreshOnFailure has the table listed again if err is about one of its files,
// which may have been replaced or repaired. It returns err as the user may see it.
func RefreshOnFailure(table *catalog.Snapshot, err error) error {
	// A value that fails a conversion or a row filter is no sign of a changed file.
	cause := fault.Cause(err)
	if kind := fault.KindOf(cause); kind == fault.Changed || kind == fault.Damaged || kind == fault.Misconfigured {
		table.Invalidate()
	}
	switch {
	case !table.IsRestricted():
		return err
	case fault.KindOf(err) == fault.Unsupported:
		// What is unsupported may be the user's own expression, so the cause is shown.
		return cause
	default:
		return catalog.Conceal(table.Name, err)
	}
}

func (s *scan) run(budget *prefetch.Budget, out pipeline.Sink) error {
	for _, column := range s.Output {
		s.wanted = append(s.wanted, s.slot(column.Column))
	}
	for _, aggregate := range s.PushedAggregates {
		if aggregate.Of != nil {
			s.wanted = append(s.wanted, s.slot(aggregate.Of.Column))
		}
	}
	s.delivered = slices.Compact(slices.Sorted(slices.Values(s.wanted)))
	s.planConjuncts()
	s.findIndexes()
	defer s.closeIndexes()
	s.report.columns = s.sources
	s.report.preview = s.Limit > 0 && len(s.conjuncts) == 0

	files := s.selectFiles()
	q := s.query
	return s.Table.EachPiece(q.Context, q.Memory, files.zones, func(f *catalog.Footers, start, end int) error {
		s.footers, s.isPiece = f, end-start < len(files.zones)
		s.report.begin(f, s.isPiece, files.zones[start:end])
		if s.isPiece {
			defer func(outer *memory.Arena) {
				s.arena.Close()
				s.arena, s.footers, s.access = outer, nil, nil
			}(s.arena)
			s.arena = memory.NewArena(s.query.Memory)
		}
		return s.read(candidates{files.zones[start:end], files.pending[start:end]}, budget, out)
	})
}

// read prunes and reads the row groups of some files, whose footers the scan has.
func (s *scan) read(files candidates, budget *prefetch.Budget, out pipeline.Sink) error {
	groups, err := s.selectRowGroups(files)
	if err != nil {
		return err
	}
	if s.PushAggregates && s.enabled.pruning {
		if groups, err = s.aggregateFromMetadata(groups, out); err != nil {
			return err
		}
	}
	if s.topN != nil {
		groups = s.sortBestFirst(groups)
	}
	toRead := s.withinLimit(groups)
	morsels := s.makeMorsels(toRead)
	s.report.morsels.Add(int64(len(morsels)))
	s.access = s.chooseAccess(toRead, budget)
	source := func(w *pipeline.Worker, push pipeline.Push) func(int) error {
		reader := s.newRowReader(w, push)
		return func(morsel int) error {
			for _, part := range morsels[morsel] {
				if err := reader.readPart(part); err != nil {
					return err
				}
			}
			s.report.morselsDone.Add(1)
			return nil
		}
	}
	err = s.query.RunSized(len(morsels), s.workerBytes(toRead), source, out)
	s.access.stop()
	s.noteIndexWants(toRead)
	// A file that changed under the scan explains any other failure.
	return cmp.Or(closeAll(morsels), err)
}

// slot returns a column's place in a batch, giving it one if it has none.
func (s *scan) slot(id expr.ColumnID) int {
	slot, known := s.slots[id]
	if !known {
		slot = len(s.layout)
		s.slots[id] = slot
		s.layout = append(s.layout, id)
		s.sources = append(s.sources, s.Sources[id])
	}
	return slot
}
