package optimizer

import (
	"cmp"

	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// planBandJoins lets each join sort its build side and search it, in place of trying every pair of rows
// that have the same keys.
func (*optimizer) planBandJoins(root plan.Node) plan.Node {
	return visitJoinConditions(root, func(join *plan.Join, condition *expr.Expr, _ bool) {
		if join.Alternatives == nil && !hasAtMostOneRow(join.Right) {
			addBand(join, condition)
		}
	})
}

// addBand bounds a join's search by the first inequality of each direction between its sides.
func addBand(join *plan.Join, condition *expr.Expr) {
	left, right := columnsOf(join.Left), columnsOf(join.Right)
	for _, conjunct := range expr.Conjuncts(condition) {
		conjunct, open := withoutOpenEnd(conjunct)
		isLess := conjunct.Comparison == expr.Less || conjunct.Comparison == expr.LessOrEqual
		isGreater := conjunct.Comparison == expr.Greater || conjunct.Comparison == expr.GreaterOrEqual
		if conjunct.Op != expr.OpCompare || !isLess && !isGreater {
			continue
		}
		if a, b, across := sidesOf(conjunct, left, right); across && (open == nil || open.Equal(b)) {
			bound := &join.AtLeast
			if isLess == (b == conjunct.Args[0]) {
				bound = &join.AtMost
			}
			*bound = cmp.Or(*bound, &plan.Inequality{Left: a, Right: b, IsOpen: open != nil})
		}
	}
}

// withoutOpenEnd takes apart "test OR open IS NULL". Any other condition is returned as it is.
func withoutOpenEnd(condition *expr.Expr) (test, open *expr.Expr) {
	if condition.Op == expr.OpOr && len(condition.Args) == 2 {
		for i, arg := range condition.Args {
			if arg.Op == expr.OpIsNull {
				return condition.Args[1-i], arg.Args[0]
			}
		}
	}
	return condition, nil
}
