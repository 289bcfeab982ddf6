package bind

import (
	"maps"
	"slices"
	"strings"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/planner/ast"
	"github.com/shearwater-sql/shearwater/planner/parse"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// A procedure completes the plan of the CALL that names it. It has no effect yet, since a statement
// may be bound many times or never run.
type procedure func(b *binder, bound *plan.Statement, arguments []ast.Expr)

var procedures = map[string]procedure{
	"cancel": (*binder).cancel, "optimize": (*binder).optimize, "refresh": (*binder).refresh,
	"index": (*binder).index, "vacuum": (*binder).vacuum,
}

func (b *binder) callProcedure(bound *plan.Statement, call *ast.Call) {
	name := b.builtinName(call.Name, call.Pos)
	complete, exists := procedures[name]
	if !exists {
		b.fail(call.Pos, fault.UndefinedFunction, "procedure %q does not exist%s", name,
			fault.Suggest(name, slices.Sorted(maps.Keys(procedures))))
	}
	b.refuseIf(call.Star || call.Distinct || call.OrderBy != nil, call.Pos, "*, DISTINCT or ORDER BY in a CALL")
	complete(b, bound, call.Args)
}

func (b *binder) refresh(bound *plan.Statement, arguments []ast.Expr) {
	refresh := &plan.Refresh{}
	if len(arguments) > 0 {
		refresh.Table = new(b.tableArgument(arguments))
	}
	bound.Root = refresh
}

func (b *binder) optimize(bound *plan.Statement, arguments []ast.Expr) {
	named := slices.IndexFunc(arguments, is[*ast.NamedArg])
	if named < 0 {
		named = len(arguments)
	}
	write := b.copyOnWrite(plan.Optimize, b.destination(b.tableArgument(arguments[:named]), ast.NoPos))
	given := options{}
	for _, argument := range arguments[named:] {
		option, ok := argument.(*ast.NamedArg)
		if !ok {
			b.fail(argument.Position(), fault.SyntaxError, "what follows the table must be named, as in sort_by => 'a'")
		}
		b.addOption(given, ast.Option{Pos: option.Pos, Name: strings.ToLower(option.Name), Value: option.Value})
	}
	if len(given) > 0 {
		_, repartitions := given[partitionBy]
		b.refuseIf(repartitions, ast.NoPos, "changing "+partitionBy+" without CREATE OR REPLACE TABLE")
		write.Relayout = new(b.applyLayoutOptions(write, given).Layout)
	}
	bound.Root = write
}

func (b *binder) vacuum(bound *plan.Statement, arguments []ast.Expr) {
	bound.Root = b.cleanUpWrite(plan.Vacuum, b.destination(b.tableArgument(arguments), ast.NoPos))
}

// tableArgument reads a procedure's one argument: a string that holds a table's
// name as FROM would spell it.
func (b *binder) tableArgument(arguments []ast.Expr) catalog.TableName {
	if len(arguments) != 1 || ast.LiteralOf(arguments[0], ast.String) == nil {
		b.invalid("the procedure takes the name of one table in quotes, such as 'trips' or 'sales.orders'")
	}
	argument := ast.LiteralOf(arguments[0], ast.String)
	text := argument.Text
	path, isName := parse.DottedName(text)
	if !isName {
		path = []string{text}
	}
	return b.tableName(path, argument.Pos)
}
