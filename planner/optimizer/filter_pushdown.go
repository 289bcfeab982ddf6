package optimizer

import (
	"slices"

	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// conditions are the conjuncts that filter pushdown carries down a plan.
type conditions struct {
	// required must be applied, in this order.
	required []*expr.Expr
	// pruneOnly are applied further up, behind their guards. A scan uses them only to skip rows.
	pruneOnly []*expr.Expr
}

// split divides conditions into those that can move below a node and those that stay above it.
// Restate rewrites one in the columns of the node's input, or returns nil if it cannot. One that
// may fail does not overtake one that stays, which may be its guard; it moves only for pruning.
func (c conditions) split(restate func(*expr.Expr) *expr.Expr) (passed conditions, stayed []*expr.Expr) {
	for _, conjunct := range c.required {
		var below *expr.Expr
		if !conjunct.IsVolatile() {
			below = restate(conjunct)
		}
		switch {
		case below == nil:
			stayed = append(stayed, conjunct)
			passed.required = append(passed.required, expr.Conjuncts(implied(conjunct, restate))...)
		case len(stayed) > 0 && below.MayFail():
			stayed = append(stayed, conjunct)
			passed.pruneOnly = append(passed.pruneOnly, below)
		default:
			passed.required = append(passed.required, expr.Conjuncts(below)...)
		}
	}
	for _, conjunct := range c.pruneOnly {
		if below := restate(conjunct); below != nil {
			passed.pruneOnly = append(passed.pruneOnly, below)
		}
	}
	return passed, stayed
}

// within returns a restate function that accepts, unchanged, the expressions that use only columns.
func within(columns plan.ColumnSet) func(*expr.Expr) *expr.Expr {
	return func(e *expr.Expr) *expr.Expr {
		if columns.Covers(e) {
			return e
		}
		return nil
	}
}

type filterPusher struct {
	*optimizer
	// cteFilters has the filter of each scan of a materialized CTE. Their OR is pushed into its source.
	cteFilters map[*plan.CTE][]*expr.Expr
	// driverFilters has the conditions on each CTE's Driver, which move into its source instead.
	driverFilters map[*plan.CTE]conditions
}

// pushFilters moves each condition as near to the scans as it can go (predicate pushdown).
// On the way it turns outer joins into inner ones, and mark joins into semi and anti joins.
func (o *optimizer) pushFilters(root plan.Node) plan.Node {
	return (&filterPusher{o, map[*plan.CTE][]*expr.Expr{}, map[*plan.CTE]conditions{}}).push(root, conditions{})
}

// push returns node with the conditions applied, at it or below.
func (p *filterPusher) push(node plan.Node, c conditions) plan.Node {
	p.checkCancelled()
	if slices.ContainsFunc(c.required, neverTrue) {
		return &plan.Values{Output: node.Columns()}
	}
	switch n := node.(type) {
	case *plan.Filter:
		c.required = slices.Concat(factorConjuncts(n.Predicate), c.required)
		return p.push(n.Input, c)
	case *plan.Scan:
		n.Filter, n.PruningFilters = deduplicate(c.required), deduplicate(c.pruneOnly)
		return n
	case *plan.VirtualScan:
		n.PruningFilters = deduplicate(where(slices.Concat(c.required, c.pruneOnly), isSafe))
	case *plan.Project:
		return p.pushThrough(n, c, substitutionOf(n.Outputs).through)
	case *plan.Sort, *plan.Generate:
		return p.pushThrough(n, c, within(columnsOf(*n.Inputs()[0])))
	case *plan.Aggregate:
		if keys := commonKeys(n); len(keys) > 0 {
			return p.pushThrough(n, c, onlyForEquals(substitutionOf(keys).through))
		}
	case *plan.Window:
		if keys := where(n.PartitionBy, isColumn); len(keys) > 0 {
			return p.pushThrough(n, c, onlyForEquals(within(plan.SetOf(keys...))))
		}
	case *plan.Union:
		return p.pushIntoUnion(n, c)
	case *plan.Join:
		return p.pushIntoJoin(n, c)
	case *plan.MaterializedCTE:
		n.Body = p.push(n.Body, c)
		if n.CTE.Driver != nil {
			n.Source = p.push(n.Source, p.driverFilters[n.CTE])
			return n
		}
		wanted := expr.Or(p.cteFilters[n.CTE]...)
		if size(wanted) > maxInlinedTerms {
			wanted = expr.True
		}
		n.Source = p.push(n.Source, conditions{required: factorConjuncts(wanted)})
		return n
	case *plan.CTEScan:
		if n == n.CTE.Driver {
			var stayed []*expr.Expr
			p.driverFilters[n.CTE], stayed = c.split(substitutionOf(n.Outputs).apply)
			return filtered(n, stayed)
		}
		safe := where(c.required, isSafe)
		p.cteFilters[n.CTE] = append(p.cteFilters[n.CTE], substitutionOf(n.Outputs).apply(expr.And(safe...)))
	}
	rewriteInputs(node, func(input plan.Node) plan.Node { return p.push(input, conditions{}) })
	return filtered(node, c.required)
}

// pushThrough moves below node the conditions that restate accepts, and applies the rest above it.
func (p *filterPusher) pushThrough(node plan.Node, c conditions, restate func(*expr.Expr) *expr.Expr) plan.Node {
	passed, stayed := c.split(restate)
	return filtered(rewriteInputs(node, func(input plan.Node) plan.Node { return p.push(input, passed) }), stayed)
}

func (p *filterPusher) pushIntoUnion(n *plan.Union, c conditions) plan.Node {
	c, stayed := c.split(within(columnsOf(n)))
	for i, branch := range n.Branches {
		passed, _ := c.split(substituting(n.Output, branch.Columns()).apply)
		n.Branches[i] = p.push(branch, passed)
	}
	n.Branches = slices.DeleteFunc(n.Branches, func(branch plan.Node) bool {
		_, maxRows := rowBounds(branch)
		return maxRows == 0
	})
	return filtered(n, stayed)
}
