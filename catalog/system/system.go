// Package system has the virtual tables, whose rows are computed and not stored:
// information_schema, system.queries and system.indexes.
//
// A virtual table reads the catalog of the user who queries it, which lacks whatever
// that user may not see, so none needs access rules of its own. To add a table,
// implement VirtualTable and list it in the registry.
package system

import (
	"context"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/types"
)

// A VirtualTable computes its rows when a query reads it.
type VirtualTable interface {
	// Fields returns the table's columns. It fails if the table is not available to r.
	Fields(r *Reader) ([]types.Field, error)
	// Rows yields the table's rows as it computes them, less any that it found filter to rule out.
	// The caller applies the query's conditions again, and must not change the rows.
	Rows(ctx context.Context, r *Reader, filter Filter) iter.Seq[Row]
}

// A Row has a cell for each column: nil for NULL, or a string, int (for an integer),
// int64, float64 or time.Time.
type Row = []any

// A Filter is the query's conditions, pushed down to a virtual table so that it can
// skip costly rows. It is given the first columns of some candidate rows, the same
// number for each, and reports for each whether it may pass.
type Filter func(prefixes []Row) (mayPass []bool)

// registry has every virtual table, by schema and then by name, both in lower case.
// It is set by init because some of its tables describe the others.
var registry map[string]map[string]VirtualTable

func init() {
	registry = map[string]map[string]VirtualTable{
		catalog.InformationSchema: informationSchema,
		catalog.SystemSchema:      {catalog.Queries.Table: queries{}, "indexes": indexes{}},
	}
}

// HasSchema reports whether a name, in any case, is that of a schema of virtual tables.
func HasSchema(name string) bool { return registry[strings.ToLower(name)] != nil }

// A Reader is one statement's access to the virtual tables. It is safe for concurrent use.
type Reader struct {
	// Catalog is as the statement's user sees it.
	Catalog *catalog.Catalog
	// ViewFields returns the columns of a view, which only the binder can work out.
	ViewFields func(ctx context.Context, view catalog.TableName) ([]types.Field, error)

	// queries keeps the rows of system.queries, so that all its uses in a statement agree.
	queries     []Row
	listQueries sync.Once
}

// A Table is a virtual table that a Reader has opened.
type Table struct {
	Name   catalog.TableName
	Fields []types.Field

	source VirtualTable
	reader *Reader
}

// Open finds a virtual table, given its name in any case. It computes no rows.
func (r *Reader) Open(name catalog.TableName) (*Table, error) {
	exact := catalog.TableName{Schema: strings.ToLower(name.Schema), Table: strings.ToLower(name.Table)}
	tables := registry[exact.Schema]
	source, exists := tables[exact.Table]
	if !exists {
		names := slices.Sorted(maps.Keys(tables))
		hint := fault.Suggest(exact.Table, names)
		if exact.Schema == catalog.SystemSchema {
			hint = ", which has only " + strings.Join(names, " and ")
		}
		return nil, fault.UndefinedTable.Errorf("table %q does not exist in %s%s", exact.Table, exact.Schema, hint)
	}
	fields, err := source.Fields(r)
	if err != nil {
		return nil, err
	}
	return &Table{Name: exact, Fields: fields, source: source, reader: r}, nil
}

// Rows computes the table's rows. It may leave out those that filter rules out.
func (t *Table) Rows(ctx context.Context, filter Filter) iter.Seq[Row] {
	return t.source.Rows(ctx, t.reader, filter)
}
