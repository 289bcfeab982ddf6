// Package optimizer rewrites a bound plan into one that reads and computes less.
//
// It is rule-based: a fixed series of passes, each a walk of the tree with one purpose and
// a file of its own. Only join ordering and CTE materialization consult cardinality
// estimates. Every pass keeps two promises: the same rows, and no new errors. The second is
// why an expression that may fail never moves to where it would see rows that an earlier
// condition, its guard, rules out. A pass may still avoid an error, by never computing a row
// that the query discards.
//
// To add a pass, write its file, give it a constant in package optimization and a row in
// passes, and add a script named for it to testdata/passes.
package optimizer

import (
	"context"

	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/optimization"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// A pass rewrites a whole plan. It may edit the nodes in place, and returns the new root.
type pass struct {
	// name is the pass's switch, unless it is required.
	name optimization.Optimization
	run  func(*optimizer, plan.Node) plan.Node
	// required means that no plan can run without the pass. Its optional parts have switches of their own.
	required bool
}

// passes run in this order.
var passes = []pass{
	{name: optimization.CTEMaterialization, run: (*optimizer).materializeCTEs},
	{name: "decorrelation", run: (*optimizer).decorrelate, required: true},
	{name: optimization.FilterPushdown, run: (*optimizer).pushFilters},
	{name: "spilling-groups", run: (*optimizer).makeGroupsSpill, required: true},
	{name: optimization.StructFieldPushdown, run: (*optimizer).pushStructFields},
	{name: optimization.ColumnPruning, run: (*optimizer).pruneColumns},
	{name: optimization.JoinOrder, run: (*optimizer).orderJoins},
	{name: optimization.LimitPushdown, run: (*optimizer).pushLimits},
	{name: optimization.TopNFilter, run: (*optimizer).addTopNFilters},
	{name: optimization.LateMaterialization, run: (*optimizer).materializeLate},
	{name: optimization.WindowTopOne, run: (*optimizer).markTopOneWindows},
	{name: optimization.AggregatePushdown, run: (*optimizer).pushAggregates},
	{name: optimization.HashJoin, run: (*optimizer).planHashJoins},
	{name: optimization.DisjunctiveJoin, run: (*optimizer).planDisjunctiveJoins},
	{name: optimization.BandJoin, run: (*optimizer).planBandJoins},
	{name: optimization.RuntimeFilters, run: (*optimizer).addRuntimeFilters},
	{name: optimization.SumRewrite, run: (*optimizer).rewriteSums},
	{name: optimization.Memoization, run: (*optimizer).memoizeFunctions},
	{name: optimization.DictionaryCodes, run: (*optimizer).groupByCodes},
	{name: "output-columns", run: (*optimizer).settleOutputs, required: true},
	{name: optimization.WindowTotals, run: (*optimizer).planWindowTotals},
	{name: optimization.TopNGroups, run: (*optimizer).addGroupFilters},
}

// An optimizer holds what the passes over one plan share.
type optimizer struct {
	*plan.Builder
	ctx context.Context
	// result has the columns that the finished plan must yield, in order.
	result []plan.Column
	// phase is the set of rules that the plan meets so far.
	phase plan.Phase
}

// Optimize returns a plan that the engine can run, with the columns of root. It skips the
// passes that builder's Env disables, and raises its errors (see fault.Raise).
func Optimize(ctx context.Context, root plan.Node, builder *plan.Builder) plan.Node {
	o := &optimizer{Builder: builder, ctx: ctx, result: root.Columns(), phase: plan.Bound}
	for _, p := range passes {
		if p.required || o.enabled(p.name) {
			root = p.run(o, root)
			plan.AssertValid(root, o.phase, string(p.name))
		}
	}
	return root
}

func (o *optimizer) enabled(which optimization.Optimization) bool { return !o.Env.Disabled.Has(which) }

func (o *optimizer) checkCancelled() { fault.Check(o.ctx.Err()) }
