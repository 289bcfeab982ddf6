package join

import (
	"slices"

	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// A rowLayout gives the columns that a join keeps for one input, in memory and on disk: the
// payload, which is needed after keys are matched, and then any keys not among it.
type rowLayout struct {
	input  []plan.Column
	values []*expr.Expr
	types  []*types.Type
	// payload is how many of values are payload columns.
	payload int
	// keys are positions in values.
	keys []int
	// indexes has the positions of those values that are plain columns.
	indexes pipeline.ColumnIndexes
}

func layoutsOf(node *plan.Join) (probe, build *rowLayout) {
	needed := map[expr.ColumnID]bool{}
	for _, column := range slices.Concat(node.Output, columnsOf(node.Condition), columnsOf(node.Test)) {
		needed[column.Column] = true
	}
	for _, e := range node.SearchExpressions() {
		for _, id := range (*e).Columns() {
			needed[id] = true
		}
	}
	probe, build = newRowLayout(node.Left.Columns(), needed), newRowLayout(node.Right.Columns(), needed)
	for _, key := range node.Keys {
		probe.addKey(key.Left)
		build.addKey(key.Right)
	}
	return probe, build
}

// columnsOf returns the distinct columns that e, which may be nil, reads.
func columnsOf(e *expr.Expr) (columns []plan.Column) {
	if e == nil {
		return nil
	}
	seen := map[expr.ColumnID]bool{}
	e.Walk(func(e *expr.Expr) bool {
		if e.Op == expr.OpColumn && !seen[e.Column] {
			columns = append(columns, e)
			seen[e.Column] = true
		}
		return true
	})
	return columns
}

func newRowLayout(input []plan.Column, needed map[expr.ColumnID]bool) *rowLayout {
	l := &rowLayout{input: input, indexes: pipeline.ColumnIndexes{}}
	for _, column := range input {
		if needed[column.Column] {
			l.add(column)
		}
	}
	l.payload = len(l.values)
	return l
}

func (l *rowLayout) add(value *expr.Expr) {
	if value.Op == expr.OpColumn && l.position(value) < 0 {
		l.indexes[value.Column] = len(l.values)
	}
	l.values, l.types = append(l.values, value), append(l.types, value.Type)
}

func (l *rowLayout) addKey(key *expr.Expr) {
	at := -1
	if key.Op == expr.OpColumn {
		at = l.position(key)
	}
	if at < 0 {
		at = len(l.values)
		l.add(key)
	}
	l.keys = append(l.keys, at)
}

// position returns a column's index in values, or -1.
func (l *rowLayout) position(column plan.Column) int {
	if index, found := l.indexes[column.Column]; found {
		return index
	}
	return -1
}

// project returns input with its rows in this layout.
func (l *rowLayout) project(input pipeline.Operator) pipeline.Operator {
	return pipeline.Project(input, l.values, l.input)
}

// keysOf returns the key columns of a batch in this layout.
func (l *rowLayout) keysOf(batch *vector.Batch) []*vector.Vector {
	return pipeline.Pick(batch.Columns, l.keys)
}

// rowsWithKeys returns the build rows that have no NULL key, and so can match. It returns nil if
// that is all of them. Keys compared by IS NOT DISTINCT FROM may be NULL.
func (j *join) rowsWithKeys(arena *memory.Arena, batch *vector.Batch) []int32 {
	var nulls []bool
	for i, key := range j.Keys {
		if !key.NullsEqual {
			nulls = vector.Either(arena, nulls, batch.Columns[j.build.keys[i]].NullFlags(arena))
		}
	}
	if !vector.Any(nulls) {
		return nil
	}
	return vector.RowsWhere(arena, vector.Not(arena, nulls))
}
