package catalog

import (
	"context"
	"maps"
	"slices"

	"github.com/shearwater-sql/shearwater/catalog/index"
	"github.com/shearwater-sql/shearwater/internal/cache/disk"
	"github.com/shearwater-sql/shearwater/internal/types"
)

// A BuiltIndex describes an index that the server has built.
type BuiltIndex struct {
	Column string `json:"column"`
	Kind   string `json:"kind"`
	index.Extent
	index.Usage
}

// BuiltIndexes returns the indexes of the snapshot's Columns. Under a row filter it returns none, since
// their counts are of rows that the user may not see.
func (s *Snapshot) BuiltIndexes() (built []BuiltIndex) {
	if s.RowFilter != "" {
		return nil
	}
	for _, x := range s.Indexes.Built(leafFields(s.Columns)) {
		if extent := x.View().Extent(); extent.Rows > 0 {
			built = append(built, BuiltIndex{x.Column.Name, x.Kind.String(), extent, x.Usage()})
		}
	}
	return built
}

func leafFields(columns []*Column) (fields []types.Field) {
	for _, column := range Leaves(columns) {
		fields = append(fields, column.Field)
	}
	return fields
}

// TablesOnDisk returns the tables that the user may see and that have anything in the disk cache.
func (c *Catalog) TablesOnDisk(ctx context.Context) (found []TableName) {
	for _, schema := range c.SchemaNames(ctx) {
		tables, _ := c.schemas[schema].current(ctx) // a query of that schema says what is wrong
		for _, name := range slices.Sorted(maps.Keys(tables)) {
			if c.isVisible(TableName{schema, name}) && !tables[name].disk.IsEmpty() {
				found = append(found, TableName{schema, name})
			}
		}
	}
	return found
}

// Chunk returns a column in one row group of a file, and reports whether an index can have it. The file's footer
// may be an outline.
func (f *Footers) Chunk(c *Column, file, rowGroup int32) (_ index.Chunk, indexable bool) {
	footer := f.footerOrOutline(int(file))
	if footer == nil || footer.Source == (disk.Source{}) {
		return index.Chunk{}, false
	}
	source := c.mapping.Source(footer, file)
	return index.Chunk{File: footer, Column: source.Stored, RowGroup: int(rowGroup)}, index.CanHold(source)
}
