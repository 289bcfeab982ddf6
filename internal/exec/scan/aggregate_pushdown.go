package scan

import (
	"slices"

	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/parquet"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// aggregateFromMetadata pushes one row for each row group whose footer answers all the pushed
// aggregates, and returns the row groups that must be read.
func (s *scan) aggregateFromMetadata(c candidates, out pipeline.Sink) (rest candidates, err error) {
	bounds := make([]*vector.Bounds, len(s.PushedAggregates))
	for i, aggregate := range s.PushedAggregates {
		if aggregate.Of != nil {
			bounds[i] = s.footers.Bounds(s.Sources[aggregate.Of.Column])
		}
	}
	answered := memory.Alloc[int32](s.arena, len(c.zones))[:0]
	for i, group := range c.zones {
		exact := c.pending[i] == 0 && s.Table.Files[s.footers.RowGroups[group].File].Deleted == nil
		for k, aggregate := range s.PushedAggregates {
			exact = exact && isExact(aggregate.Kind, bounds[k], int(group))
		}
		if exact {
			answered = append(answered, group)
		} else {
			rest.add(group, c.pending[i])
		}
	}
	if err := s.verifyFiles(answered); err != nil {
		return rest, err
	}
	s.report.groupsFromMetadata += int64(len(answered))

	batch := &vector.Batch{Len: len(answered)}
	stats := RowGroupStats(s.arena, s.Scan, s.footers, answered)
	for _, key := range s.Output {
		batch.Columns = append(batch.Columns, stats.Column(key.Column).Value)
	}
	for i, aggregate := range s.PushedAggregates {
		batch.Columns = append(batch.Columns, s.aggregateRowGroups(aggregate.Kind, bounds[i], answered))
	}
	return rest, s.query.Emit(batch, out)
}

// verifyFiles fails if the file of any of groups has changed since its footer was read. A plain
// table needs no check: its listing notices such a change, and the totals are those of the files
// as listed. A table's log notices nothing that is done to its files.
func (s *scan) verifyFiles(groups []int32) error {
	if s.Table.Manifest == nil {
		return nil
	}
	// Each file takes a system call, so many files are shared among the workers.
	const perMorsel = 256
	return s.query.Run((len(groups)+perMorsel-1)/perMorsel, func(w *pipeline.Worker, _ pipeline.Push) func(int) error {
		return func(morsel int) error {
			files := make([]*parquet.File, 0, perMorsel)
			for _, group := range groups[morsel*perMorsel : min(len(groups), (morsel+1)*perMorsel)] {
				files = append(files, s.footers.Files[s.footers.RowGroups[group].File].Parquet)
			}
			if err := parquet.VerifyAll(w.Context, slices.Compact(files)); err != nil {
				return err
			}
			return w.Yield()
		}
	}, pipeline.Discard)
}

// isExact reports whether a row group's statistics give the exact value of an aggregate.
func isExact(kind plan.PushedAggregateKind, bounds *vector.Bounds, group int) bool {
	if kind == plan.RowCount {
		return true
	}
	facts := bounds.Facts[group]
	switch {
	case kind == plan.ValueCount:
		return bounds.NullCounts[group] >= 0
	case facts&vector.OnlyNulls != 0:
		return bounds.Min.IsNull(group) && bounds.Max.IsNull(group)
	case kind == plan.Minimum:
		// NaN is the highest number, so it cannot be the least beside another.
		return facts&vector.ExactMin != 0
	default:
		return facts&vector.ExactMax != 0 && (!bounds.Max.Type.IsFloat() || facts&vector.NoNaNs != 0)
	}
}

// aggregateRowGroups returns an aggregate's partial result for each of groups, from its
// statistics.
func (s *scan) aggregateRowGroups(kind plan.PushedAggregateKind, bounds *vector.Bounds, groups []int32) *vector.Vector {
	switch kind {
	case plan.Minimum:
		return vector.Dictionary(bounds.Min, groups)
	case plan.Maximum:
		return vector.Dictionary(bounds.Max, groups)
	default:
		counts := memory.Alloc[int64](s.arena, len(groups))
		for i, group := range groups {
			counts[i] = s.footers.RowGroups[group].Rows
			if kind == plan.ValueCount {
				counts[i] -= bounds.NullCounts[group]
			}
		}
		return vector.Of(types.Int64, counts, nil)
	}
}

var one = vector.One(types.Int64, int64(1))

// aggregateInput returns an aggregate's partial result for each single row of batch.
func (s *scan) aggregateInput(arena *memory.Arena, aggregate plan.PushedAggregate, batch *vector.Batch) *vector.Vector {
	if aggregate.Kind == plan.RowCount {
		return one.Repeat(0, batch.Len)
	}
	column := batch.Columns[s.slots[aggregate.Of.Column]]
	if aggregate.Kind != plan.ValueCount {
		return column
	}
	nulls := column.NullFlags(arena)
	if nulls == nil {
		return one.Repeat(0, batch.Len)
	}
	counts := memory.Alloc[int64](arena, batch.Len)
	for i, null := range vector.Bytes(nulls) {
		counts[i] = int64(1 - null)
	}
	return vector.Of(types.Int64, counts, nil)
}
