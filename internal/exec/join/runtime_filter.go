package join

import (
	"slices"

	"github.com/shearwater-sql/shearwater/internal/exec/hashtable"
	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/optimization"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

const (
	// maxInListKeys is the most keys that a runtime filter lists. Each costs a look-up in the
	// Parquet bloom filter of every row group whose bounds enclose it.
	maxInListKeys = 256
	// A bitmap or bloom filter is built only for scans with at least this many rows for each
	// build row.
	minScannedPerBuildRow = 2
)

// hasRuntimeFilters reports whether a key's values are pushed down to scans on the probe side.
func (j *join) hasRuntimeFilters(key int) bool {
	return len(j.Keys[key].RuntimeFilters) > 0 && !j.Keys[key].Right.Type.IsNested()
}

// filterColumn returns the placeholder column that stands for a key in its runtime filters.
func (j *join) filterColumn(key int) *expr.Expr {
	return expr.Col(plan.RuntimeFilterColumn, "key", j.Keys[key].Right.Type)
}

// publishRuntimeFilters gives scans a predicate on each key: its min/max range, and its test in
// memberships, if any.
func (j *join) publishRuntimeFilters(memberships []*expr.Expr) {
	for i, key := range j.Keys {
		keys := j.stats.keyRanges[i]
		if keys.low == nil {
			continue
		}
		bound := func(comparison expr.Comparison, value *vector.Vector) *expr.Expr {
			args := []*expr.Expr{j.filterColumn(i), expr.Constant(value)}
			return &expr.Expr{Op: expr.OpCompare, Type: types.Bool, Comparison: comparison, Args: args}
		}
		predicate := expr.And(bound(expr.GreaterOrEqual, keys.low), bound(expr.LessOrEqual, keys.high))
		if memberships != nil && memberships[i] != nil {
			predicate = expr.And(predicate, memberships[i])
		}
		for _, filter := range key.RuntimeFilters {
			j.query.RuntimeFilter(filter).Store(predicate)
		}
	}
}

// clearRuntimeFilters withdraws the join's filters, so that their memory is freed before the
// query ends.
func (j *join) clearRuntimeFilters() {
	for _, key := range j.Keys {
		for _, filter := range key.RuntimeFilters {
			j.query.RuntimeFilter(filter).Store(nil)
		}
	}
}

// membershipTasks returns a task for each filtered key, which stores the key's membership test
// in memberships.
func (j *join) membershipTasks(b *buildSide, memberships []*expr.Expr) (tasks []task) {
	for i, keys := range j.stats.keyRanges {
		if keys.low != nil {
			tasks = append(tasks, func(w *pipeline.Worker) (err error) {
				memberships[i], err = j.membership(w, b, i)
				return err
			})
		}
	}
	return tasks
}

// membership returns a test that all of a key's build values pass: an IN list if they are few,
// or else a bitmap or bloom filter. It returns nil if no test is worth its cost.
func (j *join) membership(w *pipeline.Worker, b *buildSide, key int) (*expr.Expr, error) {
	chunks, rows := b.orderedChunks(), b.rows.Load()
	// valuesOf returns the key's values in a chunk, none NULL.
	valuesOf := func(arena *memory.Arena, batch *vector.Batch) *vector.Vector {
		v := batch.Columns[j.build.keys[key]]
		if matchable := j.rowsWithKeys(arena, batch); matchable != nil {
			return v.Take(arena, matchable).Flatten(arena)
		}
		return v
	}

	column, scratch := j.filterColumn(key), b.account.Child()
	defer scratch.Close()
	distinct := hashtable.NewTable(scratch, []*types.Type{column.Type}, j.query.Env.Disabled)
	if err := eachChunk(w, chunks, func(arena *memory.Arena, batch *vector.Batch, _ int) {
		if distinct.Len() <= maxInListKeys {
			v := valuesOf(arena, batch)
			distinct.Insert(arena, []*vector.Vector{v}, v.Len())
		}
	}); err != nil {
		return nil, err
	}
	if distinct.Len() <= maxInListKeys && j.query.Enabled(optimization.RuntimeFilterInList) {
		return inList(column, distinct.Keys(w.Arena, 0, distinct.Len())[0]), nil
	}

	isOurs := func(filter *plan.RuntimeFilter) bool { return slices.Contains(j.Keys[key].RuntimeFilters, filter) }
	isFiltered := func(scan *plan.Scan) bool { return slices.ContainsFunc(scan.RuntimeFilters, isOurs) }
	if j.scannedRows(isFiltered) < minScannedPerBuildRow*rows {
		return nil, nil
	}
	f := j.newKeyFilter(b.account, j.stats.keyRanges[key], rows)
	if f == nil {
		return nil, nil
	}
	ranges := j.rangesOf(int(rows))
	err := eachChunkInRanges(w, chunks, ranges, func(arena *memory.Arena, batch *vector.Batch, _ int) {
		if v := valuesOf(arena, batch); v.Len() > 0 {
			f.add(arena, v, ranges > 1)
		}
	})
	if err != nil || f.isFull() {
		return nil, err
	}
	return keyFilterCall(f, column), nil
}

// inList returns the expression "e IN (values)". The values are distinct; it keeps a sorted
// copy.
func inList(e *expr.Expr, values *vector.Vector) *expr.Expr {
	values = values.Flatten(nil)
	compare, order := vector.NewComparer(values, values), vector.Sequence(nil, 0, values.Len())
	slices.SortFunc(order, func(a, b int32) int { return compare(int(a), int(b)) })
	sorted := vector.Dictionary(values, order).Clone(nil)
	sorted.Nulls = nil
	return &expr.Expr{Op: expr.OpIn, Type: types.Bool, Args: []*expr.Expr{e}, Value: sorted}
}
