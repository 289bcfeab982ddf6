package write

import (
	"slices"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/catalog/delta"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// An oldFile is a data file of the write's snapshot that is still live.
type oldFile struct {
	delta.File
	// index is its place in the snapshot.
	index int32
}

// oldFiles returns the snapshot's files that are still live, in its order. It fails if the table's
// columns have changed since the snapshot, as rewriting its rows would then lose values.
func (w *write) oldFiles() ([]oldFile, error) {
	sameField := func(a types.Field, b delta.Column) bool { return a.Equal(b.Field) }
	if s := w.Snapshot; s.Manifest == nil || s.IsRestricted() ||
		!slices.EqualFunc(s.Fields, w.tx.Definition().Columns, sameField) {
		return nil, w.changed()
	}
	files, err := w.tx.Files()
	if err != nil {
		return nil, err
	}
	live := make(map[string]delta.File, len(files))
	for _, file := range files {
		live[file.Path] = file
	}
	var old []oldFile
	for i, entry := range w.Snapshot.Manifest.Files {
		if file, found := live[entry.Path]; found {
			old = append(old, oldFile{file, int32(i)})
		}
	}
	return old, nil
}

// scan returns a scan of every column of some files.
func (w *write) scan(builder *plan.Builder, files []oldFile) *plan.Scan {
	scan := builder.Scan(w.Snapshot)
	scan.Files = indexesOf(files)
	return scan
}

// remove removes files from the table, after checking that each of their rows was deleted or written
// again. It counts rows by footers, as another writer's log may be wrong.
func (w *write) remove(files []oldFile, accountedFor int64) error {
	indexes := indexesOf(files)
	q := w.query
	err := w.Snapshot.EachPiece(q.Context, q.Memory, indexes, func(f *catalog.Footers, start, end int) error {
		for _, index := range indexes[start:end] {
			for _, group := range f.Files[index].Parquet.RowGroups {
				accountedFor -= group.Rows
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, file := range files {
		w.tx.Remove(file.Path)
	}
	if accountedFor != 0 {
		return fault.Damaged.Errorf(
			"the files of table %q do not have as many rows as its log says, so it was left as it is", w.Name)
	}
	return nil
}

// indexesOf returns the places of files in the snapshot, in order.
func indexesOf(files []oldFile) []int32 {
	indexes := make([]int32, len(files))
	for i, file := range files {
		indexes[i] = file.index
	}
	slices.Sort(indexes)
	return indexes
}
