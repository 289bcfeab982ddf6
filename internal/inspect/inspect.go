// Package inspect says, from footers alone, how well a table can be pruned and
// what would make it better.
//
// It works from the snapshot that its user is given, so a hidden column is in no
// figure. Of a table with a row filter it tells only the columns: every count and
// range would describe rows that the user may not see.
package inspect

import (
	"context"
	"slices"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/ident"
	"github.com/shearwater-sql/shearwater/internal/parquet"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// A Request says what to inspect.
type Request struct {
	// Table is empty for all of them.
	Table string `json:"table,omitempty"`
	// Column, if given, is the only one described, and the one to sort by.
	Column string `json:"column,omitempty"`
}

// A Table is the report on one table.
type Table struct {
	Name string `json:"name"`
	// Error is why nothing else could be found.
	Error string `json:"error,omitempty"`
	// Size is nil, and Columns have only names and types, under a row filter.
	Size    *Size    `json:"size,omitempty"`
	Columns []Column `json:"columns,omitempty"`
	// Indexes are those that the server has built of Columns.
	Indexes []catalog.BuiltIndex `json:"indexes,omitempty"`
	// Flags are what slows queries down, and Fix is a statement that mends them all.
	Flags []Flag `json:"flags,omitempty"`
	Fix   string `json:"fix,omitempty"`
}

// Size is how much a table holds. Rows include those that a log marks as deleted.
type Size struct {
	Rows      int64 `json:"rows"`
	Bytes     int64 `json:"bytes"`
	Files     int   `json:"files"`
	RowGroups int   `json:"row_groups"`
}

// A Column is a column, or a field of a struct.
type Column struct {
	Name      string `json:"name"`
	Type      string `json:"type"`
	Partition bool   `json:"partition_key,omitempty"`
	// Bytes are compressed.
	Bytes       int64    `json:"bytes"`
	Encodings   []string `json:"encodings,omitempty"`
	Codecs      []string `json:"codecs,omitempty"`
	Statistics  Coverage `json:"statistics"`
	PageIndex   Coverage `json:"page_index"`
	BloomFilter Coverage `json:"bloom_filter"`
	// Overlap is how many row groups the range of one overlaps on average, itself included.
	// Ranged is how many row groups have a known range.
	Overlap float64 `json:"overlap"`
	Ranged  int     `json:"ranged_row_groups"`
	// Ranges are those of evenly spaced row groups, in order.
	Ranges []Range `json:"ranges,omitempty"`

	nested bool
}

// Coverage counts the row groups that hold a column, by whether their statistics, page
// index or bloom filter can be used.
type Coverage struct {
	Usable     int `json:"usable"`
	Distrusted int `json:"distrusted"`
	Missing    int `json:"missing"`
}

func (c *Coverage) add(status parquet.IndexStatus) {
	switch status {
	case parquet.Usable:
		c.Usable++
	case parquet.Distrusted:
		c.Distrusted++
	default:
		c.Missing++
	}
}

// Tables inspects the tables of a request. Unless one was named, a table that
// cannot be read has an Error.
func Tables(ctx context.Context, tables *catalog.Catalog, request Request) ([]Table, error) {
	if request.Table != "" {
		table, err := inspect(ctx, tables, resolve(tables.SchemaNames(ctx), request.Table), request.Column)
		return []Table{table}, err
	}
	found := []Table{}
	for _, schema := range tables.SchemaNames(ctx) {
		names, err := tables.TableNames(ctx, schema)
		if err != nil {
			found = append(found, Table{Name: schema + ".*", Error: err.Error()})
		}
		for _, listed := range names {
			name := catalog.TableName{Schema: schema, Table: listed}
			table, err := inspect(ctx, tables, name, request.Column)
			if err != nil {
				table = Table{Name: name.String(), Error: err.Error()}
			}
			found = append(found, table)
		}
	}
	return found, ctx.Err()
}

// resolve parses a table's name. A dot is part of the name, unless a schema's comes before it.
func resolve(schemas []string, text string) catalog.TableName {
	name := catalog.ParseTableName(text)
	if !ident.Contains(schemas, name.Schema) {
		return catalog.TableName{Schema: catalog.Schema, Table: text}
	}
	return name
}

func inspect(ctx context.Context, tables *catalog.Catalog, name catalog.TableName, only string) (t Table, err error) {
	defer fault.Recover(&err)
	snapshot, err := tables.Snapshot(ctx, name)
	if err != nil {
		return t, err
	}
	t.Name = snapshot.Name
	columns := catalog.Leaves(snapshot.Columns)
	chosen, err := findColumn(columns, only)
	if err != nil {
		return t, err
	}
	if chosen != nil {
		columns = []*catalog.Column{chosen}
	}
	if snapshot.RowFilter != "" {
		for _, column := range columns {
			t.Columns = append(t.Columns, Column{Name: column.Name, Type: column.Type.String()})
		}
		return t, nil
	}
	footers, err := allFooters(ctx, snapshot)
	if err != nil {
		return t, err
	}
	t.Size = &Size{Rows: footers.Rows, Files: len(footers.Files), RowGroups: len(footers.RowGroups)}
	for _, column := range snapshot.Columns {
		t.Size.Bytes += footers.ColumnBytes(column)
	}
	for _, column := range columns {
		t.Columns = append(t.Columns, describe(footers, column))
	}
	t.Indexes = slices.DeleteFunc(snapshot.BuiltIndexes(), func(x catalog.BuiltIndex) bool {
		return chosen != nil && x.Column != chosen.Name
	})
	// Advice rests on the sizes of whole files, and a copy would lack what is hidden.
	if !snapshot.IsRestricted() {
		a := &advisor{snapshot: snapshot, footers: footers}
		a.advise(t.Columns, chosen)
		t.Flags = a.flags
		if a.flags != nil {
			t.Fix = a.rewrite.statement(ctx, tables, name, snapshot)
		}
	}
	return t, nil
}

func allFooters(ctx context.Context, snapshot *catalog.Snapshot) (*catalog.Footers, error) {
	footers, err := snapshot.Footers(ctx, vector.Sequence(nil, 0, len(snapshot.Files)))
	for i := 0; err == nil && i < len(footers.Files); i++ {
		err = footers.Files[i].Err
	}
	if err != nil && snapshot.IsRestricted() {
		return nil, catalog.Conceal(snapshot.Name, fault.Damaged.Errorf("%w", err))
	}
	return footers, err
}

// findColumn returns the column that a name matches. An empty name may match none.
func findColumn(columns []*catalog.Column, name string) (*catalog.Column, error) {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	if i := ident.Index(columns, name, func(c *catalog.Column) string { return c.Name }); i >= 0 {
		return columns[i], nil
	}
	if name == "" {
		return nil, nil
	}
	return nil, fault.UndefinedColumn.Errorf("column %q does not exist%s", name, fault.Suggest(name, names))
}

func describe(footers *catalog.Footers, column *catalog.Column) Column {
	c := Column{
		Name: column.Name, Type: column.Type.String(), Partition: column.Partition != nil,
		Bytes: footers.ColumnBytes(column), nested: column.Type.IsNested(),
	}
	for _, group := range footers.RowGroups {
		if stored := footers.Source(column, group.File).Stored; stored != nil && group.Rows > 0 {
			file := footers.Files[group.File].Parquet
			indexes := file.IndexStatuses(int(group.Index), stored)
			c.Statistics.add(indexes.Statistics)
			c.PageIndex.add(indexes.PageIndex)
			c.BloomFilter.add(indexes.BloomFilter)
			c.Encodings, c.Codecs = file.Storage(int(group.Index), stored, c.Encodings, c.Codecs)
		}
	}
	if !c.nested && len(footers.RowGroups) > 0 {
		c.measureRanges(footers.Bounds(column))
	}
	return c
}
