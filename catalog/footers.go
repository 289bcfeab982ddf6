package catalog

import (
	"github.com/shearwater-sql/shearwater/catalog/evolution"
	"github.com/shearwater-sql/shearwater/catalog/index"
	"github.com/shearwater-sql/shearwater/catalog/internal/memo"
	"github.com/shearwater-sql/shearwater/internal/cache/disk"
	"github.com/shearwater-sql/shearwater/internal/parquet"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// Footers are those of a snapshot's files that have been read. They are immutable.
//
// A plain table reads them all to know its columns, and keeps those that fit in memory. For a table
// with a log, a footer is read only when a query first fails to prune its file.
type Footers struct {
	// Files are parallel to the snapshot's.
	Files []Footer
	// RowGroups are those of all files that were read, in order.
	RowGroups []RowGroup
	// Rows and Bytes (compressed) are the totals of RowGroups.
	Rows, Bytes int64

	// outlines, unless nil, is parallel to Files. It has those of a plain table's footers that did not fit.
	outlines []*parquet.File

	bounds  memo.Map[*Column, *vector.Bounds]
	sizes   memo.Map[*Column, int64]
	mayFail memo.Map[*Column, bool]

	dictionaries memo.Map[*Column, *DictionarySlot]
}

// A Footer is one file's metadata, or the error of reading it.
type Footer struct {
	// Parquet is nil if the footer has not been read, or could not be. Err then
	// says why, and fails every query that cannot rule the file out.
	Parquet *parquet.File
	Err     error
	// The file's row groups are the table's from FirstRowGroup up to EndRowGroup.
	FirstRowGroup, EndRowGroup int32
}

// A RowGroup locates one row group of a table.
type RowGroup struct {
	File, Index int32
	// FirstRow is the number of its first row within the file.
	FirstRow, Rows int64
}

func newFooters(files []Footer, outlines []*parquet.File) *Footers {
	f := &Footers{Files: files, outlines: outlines}
	for i := range files {
		file := &files[i]
		file.FirstRowGroup = int32(len(f.RowGroups))
		file.EndRowGroup = file.FirstRowGroup
		if file.Parquet == nil {
			continue
		}
		var row int64
		for index, group := range file.Parquet.RowGroups {
			located := RowGroup{File: int32(i), Index: int32(index), FirstRow: row, Rows: group.Rows}
			f.RowGroups = append(f.RowGroups, located)
			row += group.Rows
			f.Bytes += group.Bytes
		}
		f.Rows += row
		file.EndRowGroup = int32(len(f.RowGroups))
	}
	return f
}

// Source returns how a file whose footer was read supplies a column.
func (f *Footers) Source(c *Column, file int32) Source {
	return c.mapping.Source(f.Files[file].Parquet, file)
}

// Bounds returns a stored column's zone map: its statistics for each of RowGroups.
func (f *Footers) Bounds(c *Column) *vector.Bounds {
	return f.bounds.Get(c, func() *vector.Bounds {
		all := &vector.Bounds{}
		lower, upper := vector.NewBuilder(nil, c.Type), vector.NewBuilder(nil, c.Type)
		for i, file := range f.Files {
			if file.Parquet == nil {
				continue
			}
			bounds := f.Source(c, int32(i)).Bounds(nil)
			lower.Append(bounds.Min)
			upper.Append(bounds.Max)
			all.Facts = append(all.Facts, bounds.Facts...)
			all.NullCounts = append(all.NullCounts, bounds.NullCounts...)
		}
		all.Min, all.Max = lower.Vector(), upper.Vector()
		return all
	})
}

// ColumnBytes returns the compressed size of a column in all of RowGroups.
func (f *Footers) ColumnBytes(c *Column) int64 {
	return f.sizes.Get(c, func() (bytes int64) {
		for _, group := range f.RowGroups {
			if stored := f.Source(c, group.File).Stored; stored != nil {
				bytes += f.Files[group.File].Parquet.ColumnBytes(int(group.Index), stored)
			}
		}
		return bytes
	})
}

// MayFail reports whether some file holds a column in a type whose values may fail to convert.
func (f *Footers) MayFail(c *Column) bool {
	return f.mayFail.Get(c, func() bool {
		for i := range f.Files {
			file := f.footerOrOutline(i)
			if file != nil && len(file.RowGroups) > 0 &&
				c.mapping.Source(file, int32(i)).Compatibility() >= evolution.Cast {
				return true
			}
		}
		return false
	})
}

func (f *Footers) footerOrOutline(file int) *parquet.File {
	if f.outlines != nil && f.outlines[file] != nil {
		return f.outlines[file]
	}
	return f.Files[file].Parquet
}

// HasOutlines reports whether some footers did not fit in memory, though their files are known.
func (f *Footers) HasOutlines() bool { return f.outlines != nil }

// RowsOf returns how many rows a file has, or zero if neither its footer nor its outline is known.
func (f *Footers) RowsOf(file int32) (rows int64) {
	if footer := f.footerOrOutline(int(file)); footer != nil {
		for _, group := range footer.RowGroups {
			rows += group.Rows
		}
	}
	return rows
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
