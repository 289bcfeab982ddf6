package catalog

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/shearwater-sql/shearwater/catalog/index"
	"github.com/shearwater-sql/shearwater/catalog/listing"
	"github.com/shearwater-sql/shearwater/catalog/resident"
	"github.com/shearwater-sql/shearwater/internal/cache/disk"
	"github.com/shearwater-sql/shearwater/internal/ident"
	"github.com/shearwater-sql/shearwater/internal/parquet"
	"github.com/shearwater-sql/shearwater/internal/types"
)

// A Snapshot is a table at one moment. It is immutable.
type Snapshot struct {
	Name    string
	Fields  []types.Field
	Columns []*Column // parallel to Fields
	Files   []File
	// Pending are the paths of new files that are still being written, and so are
	// not among Files.
	Pending []string
	// Omitted is what else a plain table leaves out, besides hidden names and files that are not Parquet.
	Omitted []listing.Omission
	// Lookalikes are the paths of those Files that are named like copies, but are not known to be.
	Lookalikes []string
	// Rows estimates the table's rows, and Bytes is their compressed size.
	Rows, Bytes int64
	// Manifest is nil for a plain table. Otherwise its files are parallel to Files.
	Manifest *Manifest
	// Disk is the table's folder in the disk cache, and Indexes are those in it. Both are nil if there is none.
	Disk    *disk.Folder
	Indexes *index.Set

	// RowFilter, unless empty, is the SQL condition that limits which rows this user
	// sees. It may refer to Hidden columns, which are not among Columns.
	RowFilter string
	Hidden    []*Column

	root         string          // the table's path
	commonSchema *parquet.Schema // that of a plain table's _common_metadata, or nil
	leftovers    []string        // the paths of those Omitted that may hold rows
	resident     *resident.Entry // nil for a snapshot of no catalog
	ids          *fileIDs
	footers      *footerSet
	stale        *atomic.Bool
	filename     func() *Column
}

// A File is one of a table's data files.
type File struct {
	// Path is one that the table's store accepts.
	Path string
	Size int64
	// Rows counts deleted rows too. It is negative if only the footer says.
	Rows int64
	// Deleted, unless nil, returns the numbers of the file's rows that are no longer
	// in the table. The caller must not change them.
	Deleted func(ctx context.Context) (*roaring64.Bitmap, error)
}

func (t *table) newSnapshot(files []File, footers *Footers) *Snapshot {
	s := &Snapshot{
		Name: t.name, Files: files, Disk: t.disk, Indexes: t.indexes,
		root: t.path, resident: t.resident, ids: new(fileIDs), footers: new(footerSet), stale: new(atomic.Bool),
	}
	s.footers.known.Store(footers)
	s.filename = sync.OnceValue(s.newFilenameColumn)
	return s
}

// setUnread records what a plain table's folder holds besides its Files.
func (s *Snapshot) setUnread(pending []string, omitted []listing.Omission, lookalikes []string) {
	s.Pending, s.Omitted, s.Lookalikes = pending, omitted, lookalikes
	s.leftovers = nil
	for _, omission := range omitted {
		if !omission.IsHarmless() {
			s.leftovers = append(s.leftovers, omission.Path)
		}
	}
}

// NotNull returns the names of the Columns that are declared NOT NULL.
func (s *Snapshot) NotNull() (names []string) {
	for _, column := range s.Columns {
		if column.NotNull() {
			names = append(names, column.Name)
		}
	}
	return names
}

// Invalidate makes the table's next use list its files again.
func (s *Snapshot) Invalidate() { s.stale.Store(true) }

// logTypeChanges logs each column whose type differs from that in previous, which may be nil.
func (s *Snapshot) logTypeChanges(previous *Snapshot) {
	if previous == nil {
		return
	}
	was := map[string]*types.Type{}
	for _, field := range previous.Fields {
		was[field.Name] = field.Type
	}
	for _, field := range s.Fields {
		if old := was[field.Name]; old != nil && !old.Equal(field.Type) {
			slog.Warn("a column's type has changed",
				"table", s.Name, "column", field.Name, "from", old.String(), "to", field.Type.String())
		}
	}
}

// hasField reports whether one of Fields has a name, in any case.
func (s *Snapshot) hasField(name string) bool {
	return ident.Index(s.Fields, name, func(f types.Field) string { return f.Name }) >= 0
}
