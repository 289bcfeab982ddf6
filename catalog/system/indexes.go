package system

import (
	"context"
	"iter"

	"github.com/shearwater-sql/shearwater/internal/types"
)

// indexes is system.indexes: those that the server has built, of the columns that the user may see.
type indexes struct{}

func (indexes) Fields(*Reader) ([]types.Field, error) {
	var fields []types.Field
	for _, name := range []string{"table_schema", "table_name", "column_name", "kind"} {
		fields = append(fields, types.Field{Name: name, Type: types.Text})
	}
	for _, name := range []string{"files", "table_files", "rows", "bytes", "scans", "rows_skipped"} {
		fields = append(fields, types.Field{Name: name, Type: types.Int64})
	}
	return fields, nil
}

func (indexes) Rows(ctx context.Context, r *Reader, filter Filter) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		for _, name := range r.Catalog.TablesOnDisk(ctx) {
			if !filter([]Row{{name.Schema, name.Table}})[0] {
				continue
			}
			// A table that cannot be read has no use for its indexes, and a query of it says why.
			table, err := r.Catalog.Snapshot(ctx, name)
			if err != nil {
				continue
			}
			for _, x := range table.BuiltIndexes() {
				if !yield(Row{
					name.Schema, name.Table, x.Column, x.Kind,
					x.Files, int64(len(table.Files)), x.Rows, x.Bytes, x.Scans, x.RowsSkipped,
				}) {
					return
				}
			}
		}
	}
}
