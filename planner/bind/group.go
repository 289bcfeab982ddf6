package bind

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/expr/aggregate"
	"github.com/shearwater-sql/shearwater/internal/expr/types"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// A grouping is the aggregation of one query. Whether there is one is known only
// once its select list is bound, since one aggregate there is enough.
type grouping struct {
	*binder
	node plan.Aggregate
	keys expr.Index // the values of node.Keys
	// before binds what is computed for each input row: keys and arguments.
	before *clause
	// probe binds an expression as before would, to see whether it is a key.
	probe       *clause
	written     map[*pg.Node]plan.Column
	complexKeys bool
	groupBy     bool
	// ungrouped is the first use of a column that no key covers.
	ungrouped func()
	calls     map[string][]int // indexes into node.Calls, by name
	sources   []*pg.FuncCall   // of node.Calls
	inputs    plan.ColumnSet   // nil until needed
}

func (b *binder) newGrouping(input *scope) *grouping {
	g := &grouping{
		binder: b, before: b.newClause("GROUP BY", input, &stages{}), probe: b.newClause("GROUP BY", input, nil),
		written: map[*pg.Node]plan.Column{}, calls: map[string][]int{},
	}
	g.probe.memo = map[*pg.Node]memoized{}
	return g
}

func (c *clause) grouping(location int32) *grouping {
	if c.scope.grouping == nil {
		c.invalid(location, "an aggregate is not allowed in %s", c.name)
	}
	return c.scope.grouping
}

// over returns input aggregated, if the query aggregates.
func (g *grouping) over(input plan.Node, having bool) plan.Node {
	if !g.groupBy && !having && len(g.node.Calls) == 0 {
		return input
	}
	if g.ungrouped != nil {
		g.ungrouped()
	}
	g.node.Input = g.before.stages.over(input)
	g.before.shareIfJoined(g.node.Input)
	return &g.node
}

// see returns a column of the scope as its expressions see it.
func (s *scope) see(column entry, location int32) *expr.Expr {
	g := s.grouping
	if g == nil {
		return column.value
	}
	// The value is more than a column if it is a field, or was merged by USING.
	return column.value.Replace(func(e *expr.Expr) *expr.Expr {
		if i := g.keys.Find(e); i >= 0 {
			return g.node.Keys[i].Column
		}
		if e.Op == expr.OpColumn && g.ungrouped == nil {
			g.ungrouped = func() {
				g.invalid(location, "column %q must appear in GROUP BY or be used in an aggregate", column.name)
			}
		}
		return nil
	})
}

// keyFor returns the key that an expression is, or nil. It compares before
// anything within is replaced or simplified away.
func (g *grouping) keyFor(node *pg.Node) plan.Column {
	if g == nil || !g.complexKeys || node.GetColumnRef() != nil || node.GetAConst() != nil {
		return nil
	}
	if key := g.written[node]; key != nil {
		return key
	}
	if value, err := g.tryProbe(node); err == nil && (value.Op != expr.OpConstant || g.probe.memo[node].mentions > 0) {
		if i := g.keys.Find(value); i >= 0 {
			return g.node.Keys[i].Column
		}
	}
	return nil
}

func (g *grouping) tryProbe(node *pg.Node) (_ *expr.Expr, err error) {
	defer fault.Recover(&err)
	return g.probe.expression(node), nil
}

// addKey returns the index of the key that an item of GROUP BY stands for.
func (g *grouping) addKey(item *pg.Node, targets []target) int {
	t := target{node: item}
	if found := g.before.referredTo(item, targets); found != nil && !g.isInputColumn(item) {
		t = targets[found[0]]
	}
	value := g.settled(g.before.target(t))
	i := g.keys.Find(value)
	if i < 0 {
		i, g.node.Keys = g.keys.Add(value), append(g.node.Keys, g.build.Assign(cmp.Or(t.name, nameFor(value)), value))
	}
	g.written[t.node] = g.node.Keys[i].Column
	g.complexKeys = g.complexKeys || t.node != nil && t.node.GetColumnRef() == nil || value.Op != expr.OpColumn
	return i
}

func (g *grouping) isInputColumn(item *pg.Node) bool {
	ref := item.GetColumnRef()
	return ref != nil && g.before.scope.finder(nil).find(g.path(ref)[0]) != nil
}

func (g *grouping) inputColumns() plan.ColumnSet {
	if g.inputs == nil {
		g.inputs = plan.ColumnSet{}
		for _, column := range g.before.scope.columns {
			g.inputs.Add(column.value)
		}
	}
	return g.inputs
}

// aggregate returns the column that holds an aggregate of each group.
func (g *grouping) aggregate(name string, node *pg.FuncCall, caller *clause) plan.Column {
	c := g.before
	c.name, c.aliases = "the arguments of an aggregate", nil
	args, order := c.aggregateArguments(name, node), c.sortKeys(node.AggOrder, c.expression)
	if node.AggWithinGroup != aggregate.IsOrderedSet(name) || node.AggWithinGroup && len(order) != 1 {
		c.invalid(node.Location, "WITHIN GROUP (ORDER BY one expression) goes with percentile_cont, percentile_disc and mode, and only with them")
	}
	if node.AggWithinGroup {
		for _, fraction := range args {
			c.expecting(types.Float64, fraction)
		}
		args = append([]*expr.Expr{order[0].Value}, args...)
	}
	if len(plan.SetOf(args...)) > 0 && len(c.stages.nodes) == 0 && !slices.ContainsFunc(args, g.inputColumns().Touches) {
		refuse("an aggregate of only an outer query's columns")
	}

	call := g.newAggregateCall(name, args, node.Location)
	call.Distinct = node.AggDistinct && !call.Function.IgnoresDuplicates
	if node.AggWithinGroup {
		call.Function.Descending = order[0].Descending
	} else if call.Function.OrderMatters {
		call.OrderBy = order
	}
	if node.AggFilter != nil {
		call.Filter = c.condition(node.AggFilter)
	}
	merges := caller.mergesEquals(&plan.Aggregate{Calls: []plan.AggregateCall{call}})
	for _, i := range g.calls[call.Output.Name] {
		if (merges || g.sources[i] == node) && sameCall(g.node.Calls[i], call) {
			return g.node.Calls[i].Output
		}
	}
	g.calls[call.Output.Name] = append(g.calls[call.Output.Name], len(g.node.Calls))
	g.node.Calls, g.sources = append(g.node.Calls, call), append(g.sources, node)
	return call.Output
}

// mergesEquals reports whether the call that node makes may take the result of any equal
// one. A volatile call may only in ORDER BY; elsewhere, only its own, by an alias.
func (c *clause) mergesEquals(node plan.Node) bool {
	return c.name == "ORDER BY" || !computesVolatile(node)
}

func (c *clause) aggregateArguments(name string, node *pg.FuncCall) []*expr.Expr {
	if name == "count" && len(node.Args) == 0 && !node.AggStar || node.AggStar && name != "count" {
		c.invalid(node.Location, "count takes * or an argument, and no other function takes *")
	}
	args := c.expressions(node.Args)
	if name == "count" && !node.AggDistinct && len(args) == 1 && args[0].Op == expr.OpConstant && !args[0].Value.IsNull(0) {
		return nil
	}
	return args
}

func (b *binder) newAggregateCall(name string, args []*expr.Expr, location int32) plan.AggregateCall {
	function, args := b.bindFunction(aggregate.Bind, name, args, location)
	call := plan.AggregateCall{Function: function, Args: args}
	call.Output = b.build.New(plan.Abbreviate(call.String()), function.Type)
	return call
}

type functionBinder func(*expr.Env, string, []*expr.Expr) (*aggregate.Function, []*expr.Expr, error)

func (b *binder) bindFunction(bind functionBinder, name string, args []*expr.Expr, location int32) (function *aggregate.Function, coerced []*expr.Expr) {
	b.construct(location, args, func(args []*expr.Expr) (_ *expr.Expr, err error) {
		function, coerced, err = bind(b.env, name, slices.Clone(args))
		return nil, err
	})
	return function, coerced
}

func sameCall(a, b plan.AggregateCall) bool {
	return a.Function.Name == b.Function.Name && a.Function.Descending == b.Function.Descending && a.Distinct == b.Distinct &&
		sameExpressions(a.Args, b.Args) && sameKeys(a.OrderBy, b.OrderBy) && sameOptional(a.Filter, b.Filter)
}

func sameExpressions(a, b []*expr.Expr) bool { return slices.EqualFunc(a, b, (*expr.Expr).Equal) }

func sameOptional(a, b *expr.Expr) bool { return a == b || a != nil && b != nil && a.Equal(b) }

func sameKeys(a, b []plan.SortKey) bool {
	return slices.EqualFunc(a, b, func(x, y plan.SortKey) bool { return x.Ordering == y.Ordering && x.Value.Equal(y.Value) })
}
