package bind

import (
	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/ident"
	"github.com/shearwater-sql/shearwater/planner/ast"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// index binds CALL index. Whoever may read a column may index it, as their queries would.
func (b *binder) index(bound *plan.Statement, arguments []ast.Expr) {
	if len(arguments) != 2 || ast.LiteralOf(arguments[1], ast.String) == nil {
		b.invalid("index takes the names of a table and of a column in quotes, as in CALL index('trips', 'driver')")
	}
	table, named := fault.Must(b.snapshot(b.tableArgument(arguments[:1]))), ast.LiteralOf(arguments[1], ast.String)
	columns := catalog.Leaves(table.Columns)
	nameOf := func(c *catalog.Column) string { return c.Name }
	at := ident.Index(columns, named.Text, nameOf)
	switch {
	case at < 0 && ident.Index(table.Columns, named.Text, nameOf) >= 0:
		b.invalid("column %q is a struct; name one of its fields, after a dot", named.Text)
	case at < 0:
		names := make([]string, len(columns))
		for i, column := range columns {
			names[i] = column.Name
		}
		b.fail(named.Pos, fault.UndefinedColumn, "column %q does not exist%s", named.Text,
			fault.Suggest(named.Text, names))
	case columns[at].Partition != nil:
		b.invalid("column %q is a partition key, which needs no index", columns[at].Name)
	case columns[at].Type.IsNested():
		b.invalid("column %q is a list or map, which cannot be indexed", columns[at].Name)
	case table.Indexes == nil:
		b.invalid("indexes are kept in the disk cache, which is off; see --cache-dir")
	}
	bound.Root = &plan.BuildIndex{Table: table, Column: columns[at]}
}
