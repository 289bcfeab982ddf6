package bind

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/expr/aggregate"
	"github.com/shearwater-sql/shearwater/internal/expr/types"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// takesUnit lists the functions whose first argument may be a bare word, as in
// timestampadd(day, 1, t).
var takesUnit = []string{"timestampadd", "timestampdiff", "dateadd", "datediff", "datepart"}

func (c *clause) call(node *pg.FuncCall) *expr.Expr {
	name := c.builtinName(node.Funcname)
	refuseIf(node.FuncVariadic, "VARIADIC")
	switch {
	case node.Over != nil:
		return c.window(name, node)
	case aggregate.Is(name):
		return c.grouping(node.Location).aggregate(name, node, c)
	case aggregate.IsWindow(name):
		c.invalid(node.Location, "window function %s needs an OVER clause", name)
	}

	var e *expr.Expr
	switch {
	case isGenerator(name):
		e = c.generate(node)
	case name == "convert" && len(node.Args) == 2 && c.bareWord(node.Args[1]) != "":
		e = c.convert(node.Args[0], c.bareWord(node.Args[1]), node.Location)
	case slices.Contains(takesUnit, name) && len(node.Args) > 0 && c.bareWord(node.Args[0]) != "":
		e = c.function(node.Location, name, append([]*expr.Expr{expr.Literal(c.bareWord(node.Args[0]))}, c.expressions(node.Args[1:])...)...)
	default:
		e = c.function(node.Location, name, c.expressions(node.Args)...)
	}
	if node.AggStar || node.AggDistinct || node.AggFilter != nil || len(node.AggOrder) > 0 {
		c.invalid(node.Location, "%s is not an aggregate, so it takes no *, DISTINCT, ORDER BY or FILTER", name)
	}
	return e
}

// bareWord returns the one word that node is, or nothing.
func (c *clause) bareWord(node *pg.Node) string {
	if path := words(node.GetColumnRef().GetFields()); len(path) == 1 {
		return strings.ToLower(path[0])
	}
	return ""
}

func isGenerator(name string) bool { return name == string(plan.Unnest) || name == string(plan.Series) }

// generate binds a function that returns a set, in a select list.
func (c *clause) generate(node *pg.FuncCall) *expr.Expr {
	if c.windows == nil {
		c.invalid(node.Location, "a function that returns a set is not allowed in %s", c.name)
	}
	generators := c.generators(node)
	if len(generators) != 1 {
		c.invalid(node.Location, "unnest takes one list, except in FROM")
	}
	// Those of one select list advance together, unless one feeds another.
	if run := recent[*plan.Generate](c.stages); len(run) > 0 && !slices.ContainsFunc(run[0].Generators, func(g plan.Generator) bool {
		return plan.SetOf(generators[0].Args...)[g.Output.Column]
	}) {
		run[0].Generators = append(run[0].Generators, generators...)
	} else {
		c.stages.add(&plan.Generate{Generators: generators})
	}
	return generators[0].Output
}

func (c *clause) generators(node *pg.FuncCall) (generators []plan.Generator) {
	args := c.expressions(node.Args)
	if c.builtinName(node.Funcname) == string(plan.Series) {
		return []plan.Generator{c.series(args, node.Location)}
	}
	if len(args) == 0 {
		c.invalid(node.Location, "unnest takes a list")
	}
	for _, list := range args {
		generators = append(generators, c.unnest(list, node.Location))
	}
	return generators
}

func (c *clause) unnest(list *expr.Expr, location int32) plan.Generator {
	if list.Type.Kind != types.ListKind {
		c.invalid(location, "expected a list, not %s", list.Type)
	}
	return plan.Generator{Kind: plan.Unnest, Args: []*expr.Expr{list}, Output: c.build.New(string(plan.Unnest), list.Type.Element())}
}

func (c *clause) series(args []*expr.Expr, location int32) plan.Generator {
	if len(args) == 2 {
		args = append(args, expr.Int(1))
	}
	if len(args) != 3 {
		c.invalid(location, "generate_series takes a start, a stop and perhaps a step")
	}
	var t, step *types.Type
	switch ends := c.construct(location, args[:2], c.env.Coalesce).Type; {
	case ends.IsInteger():
		t, step = types.Int64, types.Int64
	case ends.Kind == types.TimestampKind || ends.Kind == types.DateKind:
		t, step = types.TimestampOf(types.Micros, ends.Zoned), types.Interval
	default:
		refuse("generate_series over " + ends.String())
	}
	must := c.at(location)
	return plan.Generator{
		Kind: plan.Series, Output: c.build.New(string(plan.Series), t),
		Args: []*expr.Expr{must(c.env.Cast(args[0], t)), must(c.env.Cast(args[1], t)), must(c.env.Coerce(c.expecting(step, args[2]), step))},
	}
}
