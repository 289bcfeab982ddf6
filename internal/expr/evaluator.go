package expr

import (
	"math/bits"
	"slices"

	"github.com/shearwater-sql/shearwater/internal/expr/kernel"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/invariants"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/optimization"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// An Evaluator computes one expression for batch after batch. One goroutine uses
// it at a time. What it returns is valid until the arena is reset, the batch
// ends or the evaluator is next used, whichever comes first.
type Evaluator struct {
	root      *node
	columnIDs []ColumnID

	// longLived is the arena for what outlives a batch, other than the results for dictionaries.
	longLived *memory.Arena
	caches    map[int]*dictionaryCache
	// singleBatch means that longLived is the caller's arena, and serves for everything.
	singleBatch bool
	disabled    disabledPaths
	// scratch has the arenas that no long list of conditions is using.
	scratch []*memory.Arena
}

// disabledPaths are the fast paths that are switched off for an evaluator.
type disabledPaths struct{ dictionaries, rangeFilters, setLookups, caseDictionary, stepSearch bool }

// The special values of node.column, for a node that does not depend on exactly one column.
const (
	noColumn    = -1
	manyColumns = -2
)

// A node is an expression with one evaluator's cached state for it.
type node struct {
	*Expr
	args []*node
	// column is the position of the only column on which the node depends.
	column             int
	fallible, volatile bool
	cache              *dictionaryCache // of that column, if the node's results may be cached
	result             dictionaryResult

	cached    *vector.Vector   // a constant broadcast, or the results of a CASE of constants
	filter    *rangeFilter     // for a comparison with a constant
	lookup    setLookup        // for an IN
	conjuncts []*node          // of an AND, as Select tests them
	steps     *stepTable       // for a run of conditions, in place of args
	whens     []*node          // of a CASE, whose args are then its results
	vectors   []*vector.Vector // room for the arguments' values
}

// NewEvaluator returns an evaluator for batches that have the columns columnIDs, in that
// order. Those that e does not use may be nil in a batch.
func (env *Env) NewEvaluator(account *memory.Account, e *Expr, columnIDs []ColumnID) *Evaluator {
	ev := &Evaluator{columnIDs: columnIDs, longLived: memory.NewArena(account)}
	ev.disabled = disabledPaths{
		dictionaries:   !env.Enabled(optimization.DictionaryEvaluation),
		rangeFilters:   !env.Enabled(optimization.RangeFilters),
		setLookups:     !env.Enabled(optimization.InSetLookup),
		caseDictionary: !env.Enabled(optimization.CaseDictionary),
		stepSearch:     !env.Enabled(optimization.StepSearch),
	}
	ev.root = ev.compile(e)
	return ev
}

// Evaluate computes e for one batch, with every fast path. The result lives in arena.
func Evaluate(arena *memory.Arena, e *Expr, columnIDs []ColumnID, batch *vector.Batch) (_ *vector.Vector, err error) {
	defer fault.Recover(&err)
	ev := &Evaluator{columnIDs: columnIDs, longLived: arena, singleBatch: true}
	ev.root = ev.compile(e)
	return ev.Eval(arena, batch)
}

// Close releases the evaluator's memory.
func (ev *Evaluator) Close() {
	ev.longLived.Close()
	for _, arena := range ev.scratch {
		arena.Close()
	}
	for _, d := range ev.caches {
		d.arena.Close()
	}
}

func (ev *Evaluator) compile(e *Expr) *node {
	switch e.Op {
	case OpAnd, OpOr:
		return ev.newNode(e, ev.compileConditions(e.Args, e.Op))
	case OpCase:
		var conditions []*Expr
		for i := 0; i+1 < len(e.Args); i += 2 {
			conditions = append(conditions, e.Args[i])
		}
		whens, results := ev.compileConditions(conditions, OpOr), mapped(caseResults(e.Args), ev.compile)
		n := ev.newNode(e, slices.Concat(whens, results))
		n.whens, n.args = whens, results
		return n
	default:
		return ev.newNode(e, mapped(e.Args, ev.compile))
	}
}

func (ev *Evaluator) newNode(e *Expr, args []*node) *node {
	n := &node{Expr: e, column: noColumn, args: args}
	switch e.Op {
	case OpColumn:
		n.column = slices.Index(ev.columnIDs, e.Column)
		if n.column < 0 {
			panic("expr: the batch lacks column " + e.String())
		}
		return n
	case OpCall:
		n.fallible, n.volatile = !e.Function.Infallible, e.Function.Volatile
	default:
	}
	for _, arg := range n.args {
		n.fallible, n.volatile = n.fallible || arg.fallible, n.volatile || arg.volatile
		if n.column == noColumn {
			n.column = arg.column
		} else if arg.column != noColumn && arg.column != n.column {
			n.column = manyColumns
		}
	}
	if n.column >= 0 && !n.volatile && !ev.disabled.dictionaries {
		n.cache = ev.cacheFor(n.column)
	}
	return n
}

// A rowSubset is the rows of a batch that a selection vector picks, renumbered from zero.
type rowSubset struct {
	arena *memory.Arena
	// columns are the batch's columns from position first on.
	columns []*vector.Vector
	first   int
	rows    []int32 // of the batch; nil means all
	len     int
}

// subset returns the given rows of f, which ascend. Nil means all.
func (f rowSubset) subset(rows []int32) rowSubset {
	if rows != nil && len(rows) < f.len {
		f.rows, f.len = compose(f.arena, f.rows, rows), len(rows)
	}
	return f
}

// compose composes two selection vectors: it returns outer[p] for each p of positions. A nil outer is
// the identity.
func compose(arena *memory.Arena, outer, positions []int32) []int32 {
	if outer == nil {
		return positions
	}
	rows := memory.Alloc[int32](arena, len(positions))
	vector.Gather(rows, outer, positions)
	return rows
}

// fullColumn returns all the batch's rows of a column.
func (f rowSubset) fullColumn(position int) *vector.Vector { return f.columns[position-f.first] }

func (f rowSubset) column(position int) *vector.Vector {
	if f.rows == nil {
		return f.fullColumn(position)
	}
	return f.fullColumn(position).Take(f.arena, f.rows)
}

func (ev *Evaluator) begin(arena *memory.Arena, batch *vector.Batch) rowSubset {
	for position, d := range ev.caches {
		d.observe(batch.Columns[position])
	}
	return rowSubset{arena: arena, columns: batch.Columns, len: batch.Len}
}

// Eval returns the expression's value for each row, in any form.
func (ev *Evaluator) Eval(arena *memory.Arena, batch *vector.Batch) (*vector.Vector, error) {
	return ev.eval(ev.root, ev.begin(arena, batch))
}

func (ev *Evaluator) eval(n *node, f rowSubset) (*vector.Vector, error) {
	switch {
	case f.len == 0:
		return vector.AllNull(f.arena, n.Type, 0), nil
	case ev.dictionaryResults(n, f, f.len) != nil:
		return f.column(n.column).Rebase(n.result.values), nil
	default:
		return ev.compute(n, f)
	}
}

// compute evaluates a node for the rows of f, which must not be empty.
func (ev *Evaluator) compute(n *node, f rowSubset) (result *vector.Vector, err error) {
	if invariants.Enabled {
		defer func() { checkResult(n, f.len, result, err) }()
	}
	if n.steps != nil {
		return ev.evalSteps(n.steps, f)
	}
	switch n.Op {
	case OpColumn:
		return f.column(n.column), nil
	case OpConstant:
		return n.Value.Repeat(0, f.len), nil
	case OpAnd, OpOr:
		return ev.evalConnective(n, f)
	case OpCase:
		return ev.evalCase(n, f)
	case OpCoalesce:
		return ev.evalCoalesce(n, f)
	default:
		return ev.evalEagerly(n, f)
	}
}

// evalEagerly evaluates a node that needs all its arguments for all its rows.
func (ev *Evaluator) evalEagerly(n *node, f rowSubset) (_ *vector.Vector, err error) {
	args, constant := n.vectors[:0], !n.volatile
	for _, arg := range n.args {
		v := arg.Value
		if arg.Op != OpConstant {
			if v, err = ev.eval(arg, f); err != nil {
				return nil, err
			}
			constant = constant && v.IsConstant()
		}
		args = append(args, v)
	}
	n.vectors = args
	if !constant {
		return ev.applyOp(n, f.arena, args, f.len)
	}
	for i, v := range args {
		args[i], _ = v.Locate(0)
	}
	one, err := ev.applyOp(n, f.arena, args, 1)
	if err != nil || f.len == 1 && n.column == noColumn {
		return one, err
	}
	return one.Repeat(0, f.len), nil
}

// applyOp applies a node to its evaluated arguments, of which constants have a single row.
func (ev *Evaluator) applyOp(n *node, arena *memory.Arena, args []*vector.Vector, rows int) (*vector.Vector, error) {
	switch n.Op {
	case OpCall:
		return ev.callKernel(n, arena, args, rows)
	case OpIsNull:
		nulls := args[0].NullFlags(arena)
		if nulls == nil {
			return False.Value.Repeat(0, rows), nil
		}
		return vector.Of(types.Bool, nulls, nil), nil
	case OpNot:
		v := args[0].Flatten(arena)
		return vector.Of(types.Bool, vector.Not(arena, vector.Values[bool](v)), v.Nulls), nil
	case OpIn:
		if n.lookup == nil {
			n.lookup = ev.newSetLookup(n.Value)
		}
		v := args[0].Flatten(arena)
		found := memory.Alloc[bool](arena, rows)
		n.lookup(v, found)
		return vector.Of(types.Bool, found, v.Nulls), nil
	default:
		left, right := args[0], args[1]
		if n.args[0].Op == OpConstant {
			left = left.Repeat(0, rows)
		}
		if right.IsConstant() {
			right = right.Base
		}
		return CompareVectors(arena, n.Comparison, left.Flatten(arena), right.Flatten(arena)), nil
	}
}

func (ev *Evaluator) callKernel(n *node, arena *memory.Arena, args []*vector.Vector, rows int) (*vector.Vector, error) {
	var nulls []bool
	for i, arg := range n.args {
		switch {
		case arg.Op != OpConstant:
			args[i] = args[i].Flatten(arena)
		case n.Function.Captured>>i&1 == 0:
			args[i] = ev.broadcast(arg, rows)
		default:
			continue
		}
		if !n.Function.SeesNulls {
			nulls = vector.Either(arena, nulls, args[i].Nulls)
		}
	}
	out := kernel.NewOutput(arena, n.Type, rows, nulls)
	return out, n.Function.Kernel(arena, args, out)
}

// broadcast returns a constant repeated as a flat vector of that many rows.
func (ev *Evaluator) broadcast(constant *node, rows int) *vector.Vector {
	if rows == 1 {
		return constant.Value
	}
	if constant.cached == nil || constant.cached.Len() < rows {
		capacity := rows
		if !ev.singleBatch {
			capacity = 1 << bits.Len(uint(rows-1))
		}
		constant.cached = constant.Value.Repeat(0, capacity).Flatten(ev.longLived)
	}
	return constant.cached.Slice(0, rows)
}
