package optimizer

import (
	"math"
	"slices"

	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/expr/aggregate"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/optimization"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// makeGroupsSpill rewrites what would hold a whole group or partition in memory, into sorts and windows that
// can stream it from disk. That is slower, so it does nothing while GroupsInMemory is on.
func (o *optimizer) makeGroupsSpill(root plan.Node) plan.Node {
	if o.enabled(optimization.GroupsInMemory) {
		return root
	}
	return rewriteBottomUp(root, func(node plan.Node) plan.Node {
		switch n := node.(type) {
		case *plan.Aggregate:
			return o.sortForPercentiles(n)
		case *plan.Window:
			return o.splitOffLookahead(n)
		default:
			return node
		}
	})
}

// splitOffLookahead moves the calls whose frames reach the end of a partition to windows of their own. One is
// for totals, and the other has the reverse order, in which those frames start at the first row.
func (o *optimizer) splitOffLookahead(n *plan.Window) plan.Node {
	isVolatile := func(e **expr.Expr) bool { return (*e).IsVolatile() }
	if len(n.OrderBy) == 0 || slices.ContainsFunc(n.Expressions(), isVolatile) {
		return n
	}
	columns := n.Columns()
	totals := &plan.Window{PartitionBy: slices.Clone(n.PartitionBy)}
	reversed := &plan.Window{PartitionBy: slices.Clone(n.PartitionBy)}
	n.Calls = slices.DeleteFunc(n.Calls, func(call plan.WindowCall) bool {
		isPlain := aggregate.Is(call.Function.Name) && !call.Function.OrderMatters
		switch {
		case !call.Frame.End.Unbounded:
			return false
		case isPlain && call.Frame.Start.Unbounded:
			totals.Calls = append(totals.Calls, call)
			return true
		case call.Function.Name == "last_value" && (call.Frame.Unit == plan.Rows || call.Frame.Start.Unbounded):
			call.Frame.Unit = plan.Rows
			call.Function, _, _ = aggregate.BindWindow(o.Env, "first_value", call.Args) // it takes the same
		case !isPlain:
			return false
		}
		call.Frame.Start, call.Frame.End = call.Frame.End, call.Frame.Start
		call.Frame.End.Offset = -call.Frame.End.Offset
		reversed.Calls = append(reversed.Calls, call)
		return true
	})
	if totals.Calls == nil && reversed.Calls == nil {
		return n
	}
	var top plan.Node = n
	if reversed.Calls != nil {
		// A sort is stable, so the rows that tie are reversed too only by a key that tells them apart.
		var number plan.Column
		n.Calls, number = o.withRowNumber(n.Calls)
		for _, key := range append(slices.Clip(n.OrderBy), plan.SortKey{Value: number}) {
			key.Descending, key.NullsFirst = !key.Descending, !key.NullsFirst
			reversed.OrderBy = append(reversed.OrderBy, key)
		}
		top = o.byFrameUnit(top, reversed)
	}
	if totals.Calls != nil {
		totals.Input, top = top, totals
	}
	return &plan.Project{Unary: over(top), Outputs: plan.Keep(columns)}
}

func (o *optimizer) withRowNumber(calls []plan.WindowCall) ([]plan.WindowCall, plan.Column) {
	numbered, number := o.Rank(nil, "row_number", nil, nil)
	return append(calls, numbered.Calls...), number
}

// byFrameUnit stacks the calls of a reversed window on input. Its last sort key is only for the frames that
// count rows, since it would leave no row any peers.
func (*optimizer) byFrameUnit(input plan.Node, reversed *plan.Window) plan.Node {
	for _, countsRows := range []bool{true, false} {
		window := &plan.Window{Unary: over(input), PartitionBy: slices.Clone(reversed.PartitionBy)}
		window.OrderBy = slices.Clone(reversed.OrderBy)
		if !countsRows {
			window.OrderBy = window.OrderBy[:len(window.OrderBy)-1]
		}
		for _, call := range reversed.Calls {
			if call.Frame.Unit == plan.Rows == countsRows {
				window.Calls = append(window.Calls, call)
			}
		}
		if window.Calls != nil {
			input = window
		}
	}
	return input
}

// sortForPercentiles numbers each group's values in order, and has the aggregation pick those at the wanted places.
func (o *optimizer) sortForPercentiles(n *plan.Aggregate) plan.Node {
	canSort := func(call plan.AggregateCall) bool {
		f := call.Function
		return len(f.Fractions) > 0 && !slices.ContainsFunc(f.Fractions, math.IsNaN) && !call.Distinct &&
			(!f.Interpolates || call.Args[0].Type.IsNumeric())
	}
	needsInputOrder := func(call plan.AggregateCall) bool { return call.Function.OrderMatters }
	if n.Sets != nil || !slices.ContainsFunc(n.Calls, canSort) || slices.ContainsFunc(n.Calls, needsInputOrder) {
		return n
	}
	result := &plan.Project{Unary: over(n), Outputs: plan.Keep(n.Columns())}
	var keys []*expr.Expr
	for i := range n.Keys {
		n.Keys[i].Value = o.computeBelow(n, n.Keys[i].Value)
		keys = append(keys, n.Keys[i].Value)
	}
	calls := n.Calls
	n.Calls = slices.DeleteFunc(slices.Clone(calls), canSort)
	for i, call := range calls {
		if canSort(call) {
			result.Outputs[len(keys)+i].Value = o.sortedPercentile(n, keys, call)
		}
	}
	return result
}

// computeBelow returns a column of n's input that has a value.
func (o *optimizer) computeBelow(n *plan.Aggregate, value *expr.Expr) plan.Column {
	computed := o.Assign("value", value)
	n.Input = plan.Extend(n.Input, computed)
	return computed.Column
}

// sortedPercentile adds to n what a percentile needs, and returns its result in terms of n's columns.
func (o *optimizer) sortedPercentile(n *plan.Aggregate, keys []*expr.Expr, call plan.AggregateCall) *expr.Expr {
	f, value := call.Function, call.Args[0]
	if f.Interpolates {
		value = fault.Must(o.Env.Cast(value, types.Float64))
	}
	if call.Filter != nil {
		value = fault.Must(o.Env.Case([]*expr.Expr{call.Filter, value}))
	}
	value = o.computeBelow(n, value)
	counted := o.Call("count", value)
	whole := plan.Frame{Start: plan.FrameBound{Unbounded: true}, End: plan.FrameBound{Unbounded: true}}
	n.Input = &plan.Window{Unary: n.Unary, PartitionBy: slices.Clone(keys), Calls: []plan.WindowCall{
		{Function: counted.Function, Args: counted.Args, Frame: whole, Output: counted.Output},
	}}
	var rank plan.Column
	order := plan.SortKey{Value: value, Ordering: plan.Ordering{Descending: f.Descending}}
	n.Input, rank = o.Rank(n.Input, "row_number", keys, []plan.SortKey{order})

	apply := func(function string, args ...*expr.Expr) *expr.Expr { return fault.Must(o.Env.Call(function, args...)) }
	number := func(x float64) *expr.Expr { return expr.Constant(vector.One(types.Float64, x)) }
	count, place := fault.Must(o.Env.Cast(counted.Output, types.Float64)), fault.Must(o.Env.Cast(rank, types.Float64))
	// pick returns what a value is in the row of a place, which counts from 1.
	pick := func(value, at *expr.Expr) *expr.Expr {
		picked := o.Call("min", value)
		picked.Filter = fault.Must(o.Env.Compare(expr.Equal, place, at))
		n.Calls = append(n.Calls, picked)
		return picked.Output
	}
	var results []*expr.Expr
	for _, fraction := range f.Fractions {
		if !f.Interpolates {
			at := apply("greatest", apply("ceil", apply("*", number(fraction), count)), number(1))
			results = append(results, pick(value, at))
			continue
		}
		position := apply("*", number(fraction), apply("-", count, number(1)))
		below := apply("+", apply("floor", position), number(1))
		lower, upper := pick(value, below), pick(value, apply("+", apply("ceil", position), number(1)))
		weight := pick(apply("-", position, apply("floor", position)), below)
		results = append(results, fault.Must(o.Env.Case([]*expr.Expr{
			fault.Must(o.Env.Compare(expr.Greater, weight, number(0))),
			apply("+", lower, apply("*", weight, apply("-", upper, lower))), lower,
		})))
	}
	if f.Type.Equal(value.Type) {
		return results[0]
	}
	return fault.Must(o.Env.Case([]*expr.Expr{expr.Not(expr.IsNull(results[0])), apply("list_value", results...)}))
}
