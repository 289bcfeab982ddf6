package optimizer

import (
	"slices"

	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

const (
	// maxAlternatives bounds the indexes of one join.
	maxAlternatives = 32
	// The columns of a row's NOT IN are taken in up to maxNullGroups, each of which triples the alternatives.
	maxNullGroups = 3
)

// planDisjunctiveJoins gives alternatives to each join on an OR of equalities, and to each test of a row by
// IN whose NULLs matter. Either would otherwise try every pair of rows.
func (*optimizer) planDisjunctiveJoins(root plan.Node) plan.Node {
	return visitJoinConditions(root, func(join *plan.Join, condition *expr.Expr, isOwn bool) {
		if join.Alternatives != nil || hasAtMostOneRow(join.Right) {
			return
		}
		left, right := columnsOf(join.Left), columnsOf(join.Right)
		if isOwn && join.Test != nil {
			join.Alternatives = alternativesOfTest(join.Test, left, right)
			join.OnlyFirstMatches = join.Alternatives != nil
		}
		for _, conjunct := range expr.Conjuncts(condition) {
			if join.Alternatives == nil && conjunct.Op == expr.OpOr && len(conjunct.Args) <= maxAlternatives {
				join.Alternatives = alternativesOfOr(conjunct, left, right)
			}
		}
		for i := range join.Alternatives {
			for _, key := range join.Keys {
				key.RuntimeFilters = nil
				join.Alternatives[i].Keys = append(slices.Clip(join.Alternatives[i].Keys), key)
			}
		}
	})
}

// alternativesOfOr returns an alternative for each branch, or nil if they would rule out little.
func alternativesOfOr(or *expr.Expr, left, right plan.ColumnSet) (alternatives []plan.Alternative) {
	hasKeys := false
	for _, branch := range or.Args {
		a := plan.Alternative{Left: implied(branch, within(left)), Right: implied(branch, within(right))}
		for _, conjunct := range expr.Conjuncts(branch) {
			if key, isKey := keyOf(conjunct, left, right); isKey {
				a.Keys, hasKeys = append(a.Keys, key), true
			}
		}
		if a.Keys == nil && a.Left == nil && a.Right == nil {
			return nil
		}
		alternatives = append(alternatives, a)
	}
	if !hasKeys {
		return nil
	}
	return alternatives
}

// alternativesOfTest returns the ways in which equalities can all be other than false, or nil if the test
// is something else. In each group of them, all are true, or one has a NULL on the left, or one on the right.
func alternativesOfTest(test *expr.Expr, left, right plan.ColumnSet) []plan.Alternative {
	var groups [][]plan.JoinKey
	for i, conjunct := range expr.Conjuncts(test) {
		key, isKey := keyOf(conjunct, left, right)
		switch {
		case !isKey || key.NullsEqual:
			return nil
		case i < maxNullGroups:
			groups = append(groups, []plan.JoinKey{key})
		default:
			groups[maxNullGroups-1] = append(groups[maxNullGroups-1], key)
		}
	}
	if groups == nil {
		return nil
	}
	alternatives := []plan.Alternative{{}}
	for _, keys := range groups {
		var leftNulls, rightNulls []*expr.Expr
		for _, key := range keys {
			leftNulls, rightNulls = append(leftNulls, expr.IsNull(key.Left)), append(rightNulls, expr.IsNull(key.Right))
		}
		var longer []plan.Alternative
		for _, a := range alternatives {
			equal, nullLeft, nullRight := a, a, a
			equal.Keys = slices.Concat(a.Keys, keys)
			nullLeft.Keys, nullRight.Keys = slices.Clone(a.Keys), slices.Clone(a.Keys)
			nullLeft.Left = conjunction(append(expr.Conjuncts(a.Left), expr.Or(leftNulls...))...)
			nullRight.Right = conjunction(append(expr.Conjuncts(a.Right), expr.Or(rightNulls...))...)
			longer = append(longer, equal, nullLeft, nullRight)
		}
		alternatives = longer
	}
	return alternatives
}
