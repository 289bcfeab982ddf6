package parquet

import (
	"github.com/shearwater-sql/shearwater/internal/cache/disk"
	"github.com/shearwater-sql/shearwater/internal/storage/prefetch"
)

// IsRemote reports whether the file is in an object store, where each read is a round trip.
func (f *File) IsRemote() bool { return f.store.IsRemote(f.Object) }

// NeedsRequests reports whether reading a column of a row group, or pruning by it, may take round trips.
// Once the disk cache has it, it is read as if it were local.
func (f *File) NeedsRequests(rowGroup int, c *Column) bool {
	for _, leaf := range f.Schema.leaves[c.firstLeaf:c.endLeaf] {
		if f.remoteRanges(rowGroup, leaf) != nil {
			return true
		}
	}
	return false
}

// remoteRanges returns those of a chunk's pages, page index and bloom filter that only an object store has.
func (f *File) remoteRanges(rowGroup int, leaf *Column) (ranges []prefetch.Range) {
	if !f.IsRemote() {
		return nil
	}
	c := &f.chunksOf(rowGroup, leaf)[0]
	add := func(offset, size int64) {
		if f.holds(offset, size) && !f.hasOnDisk(offset, size) {
			use := prefetch.Interval{End: f.RowGroups[rowGroup].Rows}
			ranges = append(ranges, prefetch.Range{Start: offset, End: offset + size, Use: use})
		}
	}
	if !f.IsDecoded(rowGroup, leaf) {
		add(c.start, c.size)
	}
	add(c.offsetIndexAt, int64(c.offsetIndexSize))
	add(c.columnIndexAt, int64(c.columnIndexSize))
	add(c.bloomAt, max(int64(c.bloomSize), bloomHeaderGuess))
	return ranges
}

// hasOnDisk reports whether the disk cache has some bytes of a remote file.
func (f *File) hasOnDisk(offset, size int64) bool {
	return f.disk().Covers(disk.Name{Kind: disk.FileBytes, Source: f.Source, Start: offset, End: offset + size})
}
