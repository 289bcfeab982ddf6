package join_test

import (
	"testing"

	"github.com/shearwater-sql/shearwater/internal/exec/exectest"
	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// inequality compares the first column of each side.
func (e *example) inequality() *plan.Inequality {
	return &plan.Inequality{Left: e.Left.Columns()[0], Right: e.Right.Columns()[0]}
}

func TestInequalityJoinAgreesWithNestedLoops(t *testing.T) {
	r := exectest.NewRandom(3)
	exectest.Matrix(t, func(t *testing.T, q *pipeline.Query) {
		for _, kind := range kinds {
			columns := []*types.Type{types.Int32, types.Int64}
			e := newExample(kind, columns...)
			e.left, e.right = r.Batches(columns, 30, 20), r.Batches(columns, 40, 20)
			e.Condition, e.AtLeast = e.compare(expr.Less, 0), e.inequality()
			e.check(t, q)
			e.Condition, e.AtMost = e.compare(expr.Equal, 0), e.inequality()
			e.check(t, q)
		}
	}, fastPaths...)
}

func TestInequalityJoinTestsOnlyNearbyRows(t *testing.T) {
	const rows = 300
	for banded, want := range map[bool]int{true: rows, false: rows * rows} {
		e, tested := newExample(plan.Inner, types.Int64, types.Int64), 0
		e.left, e.right = integers(rows, serial, serial), integers(rows, serial, serial)
		e.Condition = watched(e, false, func(n int) { tested += n })
		if banded {
			e.AtMost, e.AtLeast = e.inequality(), e.inequality()
		}
		count(t, e.operator(exectest.NewQuery(t, exectest.Options{})))
		if tested != want {
			t.Errorf("with a band: %t; tested %d pairs, want %d", banded, tested, want)
		}
	}
}

func TestOneLongIntervalDoesNotMakeEveryLaterRowACandidate(t *testing.T) {
	const rows = 2000
	e, tested := newExample(plan.Inner, types.Int64, types.Int64), 0
	e.left = integers(rows, serial, serial)
	e.right = integers(rows, serial, func(i int64) int64 { return max(i, rows*(1-i)) })
	e.Condition = watched(e, false, func(n int) { tested += n })
	e.AtMost, e.AtLeast = e.inequality(), &plan.Inequality{Left: e.Left.Columns()[0], Right: e.Right.Columns()[1]}
	count(t, e.operator(exectest.NewQuery(t, exectest.Options{})))
	if tested < rows || tested > 32*rows {
		t.Errorf("tested %d pairs", tested)
	}
}
