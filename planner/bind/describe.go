package bind

import (
	"slices"

	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

func (b *binder) show(what string) relation {
	switch what {
	case "tables":
		return b.informationTable("tables", nowhere)
	case "schemas":
		return b.informationTable("schemata", nowhere)
	default:
		if value, isOption := b.option(what); isOption {
			return b.list(texts(what), [][]any{{value}})
		}
		refuse("SHOW " + b.statement.Name(what))
		return relation{}
	}
}

// describe lists the columns of a table or query.
func (b *binder) describe(r relation) relation {
	var rows [][]any
	for _, column := range r.columns {
		rows = append(rows, []any{column.name, column.value.Type.String(), yesOrNo(!isNotNull(r.node, column.value))})
	}
	return b.list(texts("column_name", "data_type", "is_nullable"), rows)
}

// isNotNull reports whether a value is a table's NOT NULL column, which node only selects.
func isNotNull(node plan.Node, value *expr.Expr) bool {
	if value.Op != expr.OpColumn {
		return false
	}
	switch node := node.(type) {
	case *plan.Scan:
		return node.Sources[value.Column] != nil && node.Sources[value.Column].NotNull()
	case *plan.Project:
		return slices.ContainsFunc(node.Outputs, func(a plan.Assignment) bool { return a.Column.Column == value.Column && isNotNull(node.Input, a.Value) })
	default:
		return false
	}
}
