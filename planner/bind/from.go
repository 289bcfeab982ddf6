package bind

import (
	"fmt"
	"strings"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/catalog/system"
	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/planner/ast"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// oneRow returns one row with no columns, which is the input of a query that has no FROM.
func oneRow() plan.Node { return &plan.Values{Rows: [][]*expr.Expr{{}}} }

// from binds the items of FROM as a cross join. Each may refer laterally to those before it.
func (b *binder) from(items []ast.TableExpr, outer *scope) relation {
	if len(items) == 0 {
		return relation{node: oneRow()}
	}
	all := b.fromItem(items[0], outer, nil)
	for _, item := range items[1:] {
		next := b.fromItem(item, outer, all.columns)
		all = relation{newJoin(plan.Inner, all.node, next.node),
			b.concatColumns(all.columns, next.columns, item.Position())}
	}
	return all
}

// fromItem binds one item of FROM. Lateral are the columns of the items before it.
func (b *binder) fromItem(item ast.TableExpr, outer *scope, lateral []scopeColumn) relation {
	b.countRelation()
	switch node := item.(type) {
	case *ast.Table:
		return b.aliased(b.table(node, outer), node.Alias)
	case *ast.DerivedTable:
		if node.Lateral {
			outer = &scope{outer: outer, columns: lateral}
		}
		return b.aliased(b.query(node.Query, outer), node.Alias)
	case *ast.TableFunction:
		return b.aliased(b.functionInFrom(node, &scope{outer: outer, columns: lateral}), node.Alias)
	case *ast.Join:
		return b.aliased(b.join(node, outer, lateral), node.Alias)
	default:
		panic(fmt.Sprintf("no rule binds a %T", item))
	}
}

// table binds a name in FROM: a CTE, a virtual table, a table or a view, in that order.
func (b *binder) table(ref *ast.Table, s *scope) relation {
	path := ref.Path
	if len(path) == 1 {
		if cte := s.findCTE(path[0]); cte != nil {
			return b.useCTE(cte, ref.Pos)
		}
	}
	name := b.tableName(path, ref.Pos)
	if system.HasSchema(name.Schema) {
		return b.virtualTable(name, ref.Pos).qualifiedAs(name)
	}
	var r relation
	snapshot, err := b.snapshot(name)
	if err == nil {
		r = b.withFilename(b.scan(snapshot))
	} else if fault.KindOf(err) == fault.NotFound {
		r, err = b.view(name, err)
	}
	if err != nil && len(b.openViews) > 0 {
		fault.Raise(err) // a position in the view would mean nothing to the client
	} else if err != nil {
		b.raise(ref.Pos, err)
	}
	return r.qualifiedAs(name)
}

// qualifiedAs lets a table's name qualify the columns of r.
func (r relation) qualifiedAs(name catalog.TableName) relation {
	for i := range r.columns {
		r.columns[i].schema = name.Schema
		r.columns[i].table = name.Table
	}
	return r
}

// tableName resolves [[catalog.]schema.]table, with the session's schema as the default.
func (b *binder) tableName(path []string, pos ast.Pos) catalog.TableName {
	if len(path) > 3 {
		b.fail(pos, fault.SyntaxError, "the name %q has too many parts", strings.Join(path, "."))
	}
	if len(path) == 3 && !strings.EqualFold(path[0], catalog.Name) {
		b.fail(pos, fault.InvalidCatalogName, "catalog %q does not exist; tables are in %q", path[0], catalog.Name)
	}
	name := catalog.TableName{Schema: b.Schema, Table: path[len(path)-1]}
	if len(path) > 1 {
		name.Schema = path[len(path)-2]
	}
	return name
}

// snapshot returns the state of a table that the whole statement reads.
func (b *binder) snapshot(name catalog.TableName) (*catalog.Snapshot, error) {
	snapshot, err := b.Catalog.Snapshot(b.ctx, name)
	// A write must not store stale rows: their source may be deleted next.
	if err == nil && b.written != nil && !b.Preparing && b.snapshots[snapshot.Name] == nil &&
		snapshot.Name != b.written.Name.String() {
		snapshot, err = b.Catalog.Newest(b.ctx, name)
	}
	if err != nil {
		return nil, err
	}
	if b.snapshots[snapshot.Name] == nil {
		b.snapshots[snapshot.Name] = snapshot
		b.Footprint.addTable(snapshot)
	}
	return b.snapshots[snapshot.Name], nil
}

// scan returns the scan of a table, with the user's row-level security filter.
func (b *binder) scan(table *catalog.Snapshot) *plan.Scan {
	scan := b.build.Scan(table)
	if table.RowFilter != "" {
		scan.RowFilter = b.rowFilter(scan)
	}
	return scan
}

// withFilename returns the columns of a scan, to which it adds the table's filename if it has one.
func (b *binder) withFilename(scan *plan.Scan) relation {
	r := relationOf(scan)
	if source := scan.Table.Filename(); source != nil {
		column := b.build.ScanColumn(scan, source)
		scan.Output = append(scan.Output, column)
		r.columns = append(r.columns, scopeColumn{name: source.Name, value: column, virtual: true})
	}
	return r
}
