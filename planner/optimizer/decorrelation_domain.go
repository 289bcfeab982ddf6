package optimizer

import (
	"math"
	"slices"

	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// A domain is the distinct values of the outer columns that a subquery refers to.
// Joined in at the subquery's leaves and carried up through it, it lets the
// subquery run once for all of them. (Neumann and Kemper's unnesting.)
type domain struct {
	*optimizer
	cte     *plan.CTE
	columns []plan.Column
	outer   plan.ColumnSet
	// wanted is true of the outer rows for which the subquery is to run.
	wanted plan.Column
}

// joinOnDomain decorrelates any join. It materializes the left side, runs the right for
// the domain of its rows, and joins the two on the domain's columns.
func (o *optimizer) joinOnDomain(join *plan.Join, outer plan.ColumnSet, guard *expr.Expr) plan.Node {
	d := &domain{optimizer: o, cte: &plan.CTE{Name: "outer rows"}, outer: outer}
	used := plan.ColumnSet{}
	plan.Walk(join.Right, func(node plan.Node) {
		for _, e := range node.Expressions() {
			used.Add(*e)
		}
	})
	source := &plan.Project{Unary: over(join.Left), Outputs: plan.Keep(join.Left.Columns())}
	compute := func(name string, value *expr.Expr) plan.Column {
		source.Outputs = append(source.Outputs, o.Assign(name, value))
		return source.Outputs[len(source.Outputs)-1].Column
	}
	for _, column := range keepOnly(join.Left.Columns(), used, itself) {
		d.columns = append(d.columns, column)
		// Values such as 0 and -0 are equal but may give different results, so their text is a key too.
		if hasDistinguishableEquals(column.Type) {
			d.columns = append(d.columns, compute(column.Name, fault.Must(o.Env.Cast(column, types.Text))))
		}
	}
	if guard != nil {
		d.wanted = compute("wanted", guard)
		prependCondition(join, d.wanted)
	}
	with := &plan.MaterializedCTE{CTE: d.cte, Source: source, Body: join}
	var copies []plan.Column
	join.Right, copies = d.push(join.Right)
	d.cte.Driver = &plan.CTEScan{CTE: d.cte, Outputs: plan.Keep(with.Source.Columns())}
	join.Left = d.cte.Driver
	prependCondition(join, o.SameRows(d.columns, copies))
	return with
}

// rows returns a new node that yields the domain, and its columns.
func (d *domain) rows() (plan.Node, []plan.Column) {
	scan := &plan.CTEScan{CTE: d.cte, Outputs: d.Rename(d.columns)}
	copies := scan.Columns()
	var rows plan.Node = scan
	if d.wanted != nil {
		scan.Outputs = append(scan.Outputs, d.Assign("wanted", d.wanted))
		rows = filtered(scan, scan.Columns()[len(copies):])
	}
	return &plan.Aggregate{Unary: over(rows), Keys: plan.Keep(copies)}, copies
}

// push moves the domain down into node. It returns a node that yields node's rows for every
// value of the domain, and the copies of the domain's columns that say which value a row is for.
func (d *domain) push(node plan.Node) (plan.Node, []plan.Column) {
	d.checkCancelled()
	if !d.outer.UsedBelow(node) {
		rows, copies := d.rows()
		return &plan.Join{Kind: plan.Inner, Left: node, Right: rows}, copies
	}
	switch n := node.(type) {
	case *plan.Join:
		return d.pushIntoJoin(n)
	case *plan.Union:
		return d.pushIntoUnion(n)
	case *plan.Values:
		union := &plan.Union{Output: n.Output}
		for _, row := range n.Rows {
			project := &plan.Project{Unary: over(&plan.Values{Rows: [][]*expr.Expr{{}}})}
			for _, value := range row {
				project.Outputs = append(project.Outputs, d.Assign("value", value))
			}
			union.Branches = append(union.Branches, project)
		}
		return d.pushIntoUnion(union)
	default:
		input := node.Inputs()[0]
		var copies []plan.Column
		*input, copies = d.push(*input)
		substituting(d.columns, copies).applyTo(node)
		return d.partitionByDomain(node, copies)
	}
}

// partitionByDomain makes a node with one input treat each value of the domain apart.
func (d *domain) partitionByDomain(node plan.Node, copies []plan.Column) (plan.Node, []plan.Column) {
	switch n := node.(type) {
	case *plan.Project:
		passThrough(n, copies)
	case *plan.Window:
		n.PartitionBy = append(n.PartitionBy, copies...)
	case *plan.Aggregate:
		return d.groupByDomain(n, copies)
	case *plan.Limit:
		var order []plan.SortKey
		if sort, sorted := n.Input.(*plan.Sort); sorted {
			order = sort.Keys
			n.Input = sort.Input
		}
		last := int64(math.MaxInt64)
		if n.Count != plan.Unlimited {
			last = n.Offset + min(n.Count, last-n.Offset)
		}
		node = d.KeepRanks(n.Input, "row_number", copies, order, n.Offset, last)
		if order != nil && n.Count != 1 {
			node = &plan.Sort{Unary: over(node), Keys: order}
		}
	}
	return node, copies
}

// groupByDomain adds the domain to the keys of an aggregation, and to each of its grouping sets.
func (d *domain) groupByDomain(n *plan.Aggregate, copies []plan.Column) (plan.Node, []plan.Column) {
	var emptySets []*expr.Expr
	for i, set := range n.Sets {
		if len(set) == 0 {
			emptySets = append(emptySets, expr.Int(int64(i)))
		}
		for k := range copies {
			n.Sets[i] = append(slices.Clip(n.Sets[i]), len(n.Keys)+k)
		}
	}
	var node plan.Node = n
	if emptySets != nil || len(n.Keys) == 0 {
		var isReal *expr.Expr
		copies, isReal = d.padInput(n, copies)
		if len(n.Keys) > 0 {
			rows := d.Call("count")
			rows.Filter = isReal
			n.Calls = append(n.Calls, rows)
			isGrandTotal := fault.Must(d.Env.In(n.SetNumber, emptySets))
			hasRows := fault.Must(d.Env.Compare(expr.Greater, rows.Output, expr.Int(0)))
			node = filtered(n, []*expr.Expr{expr.Or(isGrandTotal, hasRows)})
		}
	}
	keys := d.Rename(copies)
	n.Keys = append(n.Keys, keys...)
	return node, plan.Assigned(keys)
}

// padInput gives an aggregation a row, which its calls ignore, for each value of
// the domain that has none: such a value still has a group, whose count is 0.
func (d *domain) padInput(n *plan.Aggregate, inner []plan.Column) (copies []plan.Column, isReal *expr.Expr) {
	present := d.Assign("present", expr.True)
	marked := plan.Extend(n.Input, present)
	rows, copies := d.rows()
	n.Input = &plan.Join{Kind: plan.LeftOuter, Left: rows, Right: marked, Condition: d.SameRows(copies, inner)}
	isReal = expr.Not(expr.IsNull(present.Column))
	for i, call := range n.Calls {
		n.Calls[i].Filter = expr.And(append([]*expr.Expr{isReal}, expr.Conjuncts(call.Filter)...)...)
	}
	return copies, isReal
}

func (d *domain) pushIntoFullJoin(n *plan.Join) (plan.Node, []plan.Column) {
	var left, right []plan.Column
	n.Left, left = d.push(n.Left)
	n.Right, right = d.push(n.Right)
	substituting(d.columns, left).applyTo(n)
	prependCondition(n, d.SameRows(left, right))
	project := &plan.Project{Unary: over(n), Outputs: plan.Keep(n.Columns())}
	for i := range left {
		either := fault.Must(d.Env.Coalesce([]*expr.Expr{left[i], right[i]}))
		project.Outputs = append(project.Outputs, d.Assign(left[i].Name, either))
	}
	return project, project.Columns()[len(n.Columns()):]
}

func (d *domain) pushIntoJoin(n *plan.Join) (plan.Node, []plan.Column) {
	if n.Kind == plan.FullOuter {
		return d.pushIntoFullJoin(n)
	}
	if n.Kind == plan.RightOuter {
		flip(n)
	}
	// The right side then refers to the left's copies, and is decorrelated in its turn.
	side := &n.Left
	if n.Kind == plan.Inner && !d.outer.UsedBelow(n.Left) && !columnsOf(n.Left).UsedBelow(n.Right) {
		side = &n.Right
	}
	var copies []plan.Column
	*side, copies = d.push(*side)
	plan.Walk(n, substituting(d.columns, copies).applyTo)
	return n, copies
}

func (d *domain) pushIntoUnion(n *plan.Union) (plan.Node, []plan.Column) {
	for i, branch := range n.Branches {
		columns := branch.Columns()
		pushed, copies := d.push(branch)
		n.Branches[i] = &plan.Project{Unary: over(pushed), Outputs: plan.Keep(slices.Concat(columns, copies))}
	}
	copies := plan.Assigned(d.Rename(d.columns))
	n.Output = slices.Concat(n.Output, copies)
	return n, copies
}
