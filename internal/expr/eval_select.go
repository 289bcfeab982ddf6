package expr

import (
	"github.com/shearwater-sql/shearwater/internal/invariants"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
	"github.com/shearwater-sql/shearwater/internal/vector/selection"
)

// Select returns the selection vector of a boolean expression: the rows for which it is
// true, ascending. The result is never nil.
func (ev *Evaluator) Select(arena *memory.Arena, batch *vector.Batch) (rows []int32, _ error) {
	if invariants.Enabled {
		defer func() { checkSelection(ev.root, batch, rows) }()
	}
	return ev.selectRows(ev.root, ev.begin(arena, batch), nil)
}

// selectRows returns the candidates for which n is true. Nil candidates are all the rows of f.
func (ev *Evaluator) selectRows(n *node, f rowSubset, candidates []int32) ([]int32, error) {
	if len(candidates) == f.len {
		candidates = nil
	}
	count := f.len
	if candidates != nil {
		count = len(candidates)
	}
	switch {
	case count == 0:
		return []int32{}, nil
	case ev.dictionaryResults(n, f, count) != nil:
		return n.selectByCodes(f, candidates, count), nil
	case n.steps != nil:
	case !ev.disabled.rangeFilters && n.asRangeFilter() != nil:
		return ev.selectByRange(n.filter, f, candidates)
	case n.Op == OpAnd:
		return ev.selectAnd(n, f, candidates)
	case n.Op == OpOr:
		return ev.selectOr(n, f, candidates)
	}
	v, err := ev.compute(n, f.subset(candidates))
	if err != nil {
		return nil, err
	}
	return compose(f.arena, candidates, vector.RowsWhere(f.arena, v.Flatten(f.arena).TrueFlags(f.arena))), nil
}

func (n *node) selectByCodes(f rowSubset, candidates []int32, count int) []int32 {
	a := &n.result
	if a.passing == nil {
		arena := n.cache.arena
		a.passing = selection.NewCodes(memory.Alloc[bool](arena, a.values.Len()+selection.Spare),
			a.values.TrueFlags(arena))
	}
	switch a.passing.Count {
	case 0:
		return []int32{}
	case a.values.Len():
		return f.explicitRows(candidates)
	default:
		return a.passing.Pick(memory.Alloc[int32](f.arena, count), f.column(n.column).Codes, candidates)
	}
}

// explicitRows returns rows or, if that is nil, the numbers of all the rows.
func (f rowSubset) explicitRows(rows []int32) []int32 {
	if rows == nil {
		return vector.Sequence(f.arena, 0, f.len)
	}
	return rows
}

func (ev *Evaluator) selectAnd(n *node, f rowSubset, rows []int32) ([]int32, error) {
	if n.conjuncts == nil {
		n.conjuncts = n.args
		if !ev.disabled.rangeFilters {
			n.conjuncts = fuseRanges(n.args)
		}
	}
	var room []int32
	outer := f
	err := ev.eachCondition(n.conjuncts, f, func(i int, f rowSubset) (bool, error) {
		passed, err := ev.selectRows(n.conjuncts[i], f, rows)
		rows = f.narrow(outer, &room, passed)
		return len(rows) > 0, err
	})
	return rows, err
}

func (ev *Evaluator) selectOr(n *node, f rowSubset, candidates []int32) ([]int32, error) {
	var room []int32
	chosen, outer := memory.Zeroed[bool](f.arena, f.len), f
	err := ev.eachCondition(n.args, f, func(i int, f rowSubset) (bool, error) {
		if n.args[i].fallible && i > 0 {
			all := f.explicitRows(candidates)
			unchosen := selection.Unflagged(memory.Alloc[int32](f.arena, len(all)), chosen, all)
			candidates = f.narrow(outer, &room, unchosen)
		}
		rows, err := ev.selectRows(n.args[i], f, candidates)
		for _, row := range rows {
			chosen[row] = true
		}
		return true, err
	})
	if err != nil {
		return nil, err
	}
	return vector.RowsWhere(f.arena, chosen), nil
}

func (ev *Evaluator) selectByRange(filter *rangeFilter, f rowSubset, candidates []int32) ([]int32, error) {
	operand := filter.operand
	if operand.Op == OpColumn && f.rows == nil && f.fullColumn(operand.column).IsFlat() {
		return filter.apply(f.arena, f.fullColumn(operand.column), candidates), nil
	}
	v, err := ev.eval(operand, f.subset(candidates))
	if err != nil {
		return nil, err
	}
	return compose(f.arena, candidates, filter.apply(f.arena, v.Flatten(f.arena), nil)), nil
}

// fuseRanges merges the conjuncts that bound the same column into one range check, in the
// place of the first. They cannot fail, so testing one early changes no outcome.
func fuseRanges(conjuncts []*node) []*node {
	var fused []*node
	places := map[int]int{}
	for _, n := range conjuncts {
		if filter := n.asRangeFilter(); filter == nil || filter.negated || filter.operand.Op != OpColumn {
			fused = append(fused, n)
		} else if at, bounded := places[n.column]; bounded {
			both := &node{
				Expr: &Expr{Op: OpAnd, Type: types.Bool}, args: []*node{fused[at], n}, column: n.column, cache: n.cache,
			}
			both.filter = fused[at].filter.intersect(filter)
			fused[at] = both
		} else {
			places[n.column] = len(fused)
			fused = append(fused, n)
		}
	}
	return fused
}
