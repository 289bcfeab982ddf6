package catalog

import (
	"github.com/shearwater-sql/shearwater/catalog/index"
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
