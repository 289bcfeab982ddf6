package expr

import (
	"slices"

	"github.com/shearwater-sql/shearwater/internal/expr/kernel"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
	"github.com/shearwater-sql/shearwater/internal/vector/selection"
)

// evalConnective evaluates AND or OR in three-valued logic.
func (ev *Evaluator) evalConnective(n *node, f rowSubset) (*vector.Vector, error) {
	// A row is settled by FALSE under AND, and by TRUE under OR.
	settled := memory.Zeroed[bool](f.arena, f.len)
	unknown := []bool(nil)
	flip := vector.Bit(n.Op == OpAnd)
	outer := f
	err := ev.eachCondition(n.args, f, func(i int, f rowSubset) (bool, error) {
		var open []int32
		if n.args[i].fallible && i > 0 {
			open = vector.RowsWhere(f.arena, vector.Not(f.arena, settled))
		}
		v, err := ev.eval(n.args[i], f.subset(open))
		if err != nil {
			return false, err
		}
		if open != nil && len(open) < f.len {
			spread := vector.Of(types.Bool, memory.Zeroed[bool](f.arena, f.len), nil)
			spread.Scatter(f.arena, open, v)
			v = spread
		}
		v = v.Flatten(f.arena)
		settle(vector.Bytes(settled), vector.Bytes(vector.Values[bool](v)), vector.Bytes(v.Nulls), flip)
		if v.Nulls != nil {
			if unknown == nil {
				unknown = memory.Zeroed[bool](outer.arena, f.len)
			}
			settle(vector.Bytes(unknown), vector.Bytes(v.Nulls[:f.len]), nil, 0)
		}
		return true, nil
	})
	if err != nil {
		return nil, err
	}
	if unknown != nil {
		unknown = vector.Without(f.arena, unknown, settled)
	}
	if n.Op == OpAnd {
		settled = vector.Not(f.arena, settled)
	}
	return vector.Of(types.Bool, settled, unknown), nil
}

func settle(settled, values, nulls []byte, flip byte) {
	values = values[:len(settled)]
	if len(nulls) == 0 {
		for i, value := range values {
			settled[i] |= value ^ flip
		}
		return
	}
	for i, null := range nulls[:len(settled)] {
		settled[i] |= (values[i] ^ flip) & (null ^ 1)
	}
}

// A branch is the result of one arm of a CASE or COALESCE, with the rows that take it.
type branch struct {
	rows   []int32
	values *vector.Vector
}

func (ev *Evaluator) evalCase(n *node, f rowSubset) (*vector.Vector, error) {
	results := n.args
	taken, err := ev.branchRows(n, f)
	if err != nil {
		return nil, err
	}
	allConstant := !slices.ContainsFunc(results, func(result *node) bool { return result.Op != OpConstant })
	if allConstant && !ev.disabled.caseDictionary {
		// The constant results form a dictionary, which is the same for every batch.
		if n.cached == nil {
			n.cached = kernel.Concat(nil, n.Type, mapped(results, func(result *node) *vector.Vector {
				return result.Value
			}))
		}
		codes := memory.Alloc[int32](f.arena, f.len)
		for code, rows := range taken {
			for _, row := range rows {
				codes[row] = int32(code)
			}
		}
		return vector.Dictionary(n.cached, codes), nil
	}
	var branches []branch
	for i, rows := range taken {
		if len(rows) > 0 {
			values, err := ev.eval(results[i], f.subset(rows))
			if err != nil {
				return nil, err
			}
			branches = append(branches, branch{rows, values})
		}
	}
	return merge(f, n.Type, branches), nil
}

// branchRows returns the rows that take each result of a CASE, until none is left.
func (ev *Evaluator) branchRows(n *node, f rowSubset) ([][]int32, error) {
	var taken [][]int32
	var room []int32
	open, outer := vector.Sequence(f.arena, 0, f.len), f
	err := ev.eachCondition(n.whens, f, func(i int, f rowSubset) (bool, error) {
		if steps := n.whens[i].steps; steps != nil {
			byStep, err := ev.rowsByStep(steps, outer, open)
			if err != nil {
				return false, err
			}
			taken, open = append(taken, byStep[:steps.conditions]...), byStep[steps.conditions]
			return len(open) > 0, nil
		}
		rows, err := ev.selectRows(n.whens[i], f, open)
		if err != nil {
			return false, err
		}
		taken = append(taken, f.keep(outer, rows))
		open = f.narrow(outer, &room, except(f, open, rows))
		return len(open) > 0, nil
	})
	return append(taken, open), err
}

// except returns the set difference of the rows all and some.
func except(f rowSubset, all, some []int32) []int32 {
	if len(some) == 0 {
		return all
	}
	kept := memory.Alloc[bool](f.arena, f.len)
	vector.Fill(kept, true)
	for _, row := range some {
		kept[row] = false
	}
	return selection.Flagged(memory.Alloc[int32](f.arena, len(all)), kept, all)
}

func (ev *Evaluator) evalCoalesce(n *node, f rowSubset) (*vector.Vector, error) {
	var branches []branch
	open := vector.Sequence(f.arena, 0, f.len)
	for _, arg := range n.args {
		values, err := ev.eval(arg, f.subset(open))
		if err != nil {
			return nil, err
		}
		branches = append(branches, branch{open, values})
		open = compose(f.arena, open, vector.RowsWhere(f.arena, values.NullFlags(f.arena)))
		if len(open) == 0 {
			break
		}
	}
	return merge(f, n.Type, branches), nil
}

// merge combines branches that cover the rows of f. Where two have a row, the later one wins.
func merge(f rowSubset, t *types.Type, branches []branch) *vector.Vector {
	if len(branches) == 1 {
		return branches[0].values
	}
	if !t.IsNested() {
		merged := vector.Make(f.arena, t, f.len)
		for _, b := range branches {
			merged.Scatter(f.arena, b.rows, b.values)
		}
		return merged
	}
	codes := memory.Alloc[int32](f.arena, f.len)
	next := int32(0)
	for _, b := range branches {
		for _, row := range b.rows {
			codes[row] = next
			next++
		}
	}
	return vector.Dictionary(
		kernel.Concat(f.arena, t, mapped(branches, func(b branch) *vector.Vector { return b.values })), codes)
}
