package bind

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/planner/ast"
	"github.com/shearwater-sql/shearwater/planner/parse"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

const maxViewDepth = 32

// A parsedView is a view with its syntax tree. All references to the view in a statement share one.
type parsedView struct {
	*catalog.View
	statement *parse.Statement
	// needsBigints is set once it is known to bind only with binder.bigintResults.
	needsBigints bool
}

func (b *binder) createView(bound *plan.Statement, stmt *ast.CreateView) {
	b.refuseIf(b.source.Parameters > 0, ast.NoPos, "a parameter in a view")
	d := b.destinationOf(stmt.Name)
	switch {
	case d.Exists:
		b.raise(d.pos, fault.Exists.Errorf("table %q already exists", d.Name))
	case d.View != nil && !stmt.OrReplace:
		b.raise(d.pos, fault.Exists.Errorf("view %q already exists", d.Name))
	}
	b.enterView(d.Name)
	rows := b.renameRelation(b.topLevelQuery(stmt.Query), stmt.Name.Base(), stmt.Columns)
	view := catalog.View{SQL: string(stmt.SQL)}
	if b.Schema != d.Name.Schema {
		view.Schema = b.Schema
	}
	seen := map[string]bool{}
	for _, column := range rows.columns {
		if seen[column.name] {
			b.fail(d.pos, fault.DuplicateColumn, "the view would have two columns named %q", column.name)
		}
		seen[column.name] = true
		if len(stmt.Columns) > 0 {
			view.Columns = append(view.Columns, column.name)
		}
	}
	fault.Must(parse.Parse(view.SQL))
	bound.Root = &plan.CreateView{Target: d.Address(), View: view, OrReplace: stmt.OrReplace}
}

// enterView records that a view is being expanded, and rejects a cycle or too deep a nesting.
func (b *binder) enterView(name catalog.TableName) {
	if slices.Contains(b.openViews, name) {
		fault.Raise(fault.Misconfigured.Errorf("view %q refers to itself", name))
	}
	b.openViews = append(b.openViews, name)
	checkLimit(len(b.openViews), maxViewDepth, "views within each other")
}

// view binds a view's query in place. It uses the user's own catalog, so that the view prunes as
// its query would and shows no more. It returns absent if there is no such view.
func (b *binder) view(name catalog.TableName, absent error) (relation, error) {
	view, name, err := b.Catalog.View(b.ctx, name)
	if view == nil {
		return relation{}, cmp.Or(err, absent)
	}
	rows, err := b.expandView(view, name)
	if parsed := b.views[name]; isMismatch(err) && parsed.View != nil && !parsed.needsBigints {
		parsed.needsBigints = true
		b.views[name] = parsed
		if rows, err := b.expandView(view, name); err == nil {
			return rows, nil
		}
	}
	switch {
	case fault.KindOf(err) == fault.Unsupported && !b.Catalog.HasPolicy():
		return rows, fmt.Errorf("in view %q: %w", name, err)
	case !isMismatch(err):
		return rows, err
	case b.Catalog.HasPolicy():
		// The cause may name a table or column that is withheld.
		slog.Debug("a user cannot read a view", "view", name, "user", b.User, "error", err)
		return rows,
			fault.Denied.Errorf("view %q needs a table or column that has changed, or that you may not see", name)
	default:
		return rows, fault.Misconfigured.Errorf("view %q no longer fits what it reads: %w", name, err)
	}
}

// isMismatch reports whether err says that a query's names or types do not fit its tables.
func isMismatch(err error) bool {
	return fault.KindOf(err) == fault.NotFound || fault.KindOf(err) == fault.Invalid
}

// asBigintIfAsked applies binder.bigintResults to the result of a function.
func (b *binder) asBigintIfAsked(e *expr.Expr) *expr.Expr {
	if !b.bigintResults || e.Type.Sent().Kind != types.Int64Kind {
		return e
	}
	return fault.Must(b.env.Cast(e, types.Int64))
}

// expandView binds a view's query with the view's own text and default schema.
func (b *binder) expandView(view *catalog.View, name catalog.TableName) (rows relation, err error) {
	defer fault.Recover(&err)
	if b.views[name].View == nil {
		b.Footprint.AddText(view.SQL)
		statement, err := parse.View(view.SQL)
		if err != nil {
			return rows, err
		}
		b.views[name] = parsedView{View: view, statement: statement}
	}
	parsed := b.views[name]
	query, isQuery := parsed.statement.Tree.(*ast.Query)
	if !isQuery || parsed.statement.Parameters > 0 {
		return rows, fault.Invalid.Errorf("its SQL is not a query without parameters")
	}
	defer func(source *parse.Source, schema string, open []catalog.TableName, bigints bool) {
		b.source = source
		b.Schema = schema
		b.openViews = open
		b.bigintResults = bigints
	}(b.source, b.Schema, b.openViews, b.bigintResults)
	b.bigintResults = b.bigintResults || parsed.needsBigints
	b.enterView(name)
	b.source = parsed.statement.Source
	b.Schema = cmp.Or(parsed.Schema, name.Schema)

	rows = b.renameRelation(b.topLevelQuery(query), name.Table, nil)
	// If a * has grown or shrunk, the names would fall on other columns.
	if parsed.Columns != nil && len(parsed.Columns) != len(rows.columns) {
		return relation{},
			fault.Invalid.Errorf("it names %d columns, and its query has %d", len(parsed.Columns), len(rows.columns))
	}
	for i, column := range parsed.Columns {
		rows.columns[i].name = column
	}
	return rows, nil
}
