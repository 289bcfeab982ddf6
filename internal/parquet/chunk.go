package parquet

import (
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/parquet/codec"
)

// A chunk is the footer's metadata of one column chunk: one leaf in one row group. A catalog holds
// millions, so it is small and has no pointers.
type chunk struct {
	start, size      int64
	uncompressedSize int64 // as the writer says, and unchecked
	entries          int64 // values, NULLs and empty lists
	nullCount        int64 // negative if unknown

	offsetIndexAt, columnIndexAt, bloomAt       int64 // 0 if there is none
	offsetIndexSize, columnIndexSize, bloomSize int32

	dataPages      int32 // 0 if unknown
	distinct       int32
	dictionarySize int32 // 0 if unknown

	// The minimum and then the maximum lie in File.bounds from boundsAt.
	boundsAt         uint32
	minSize, maxSize uint16

	codedPages uint16 // how many of dataPages use the dictionary, or else the most that fits

	// encodings is a bit set of the encodings that the pages use, for values or levels.
	encodings uint16
	flags     chunkFlags
	codec     codec.Codec
	physical  physical
}

type chunkFlags uint16

const (
	hasMin chunkFlags = 1 << iota
	hasMax
	// These flags say which fields of the statistics hold the bounds: the current ones, the deprecated
	// ones, or both.
	currentBounds
	deprecatedBounds
	// These flags say whether a bound is exact. With neither flag of a pair, the writer did not say.
	minExact
	minInexact
	maxExact
	maxInexact
	noNaNs
	allDictionaryCoded
)

func (c *chunk) has(flags chunkFlags) bool { return c.flags&flags != 0 }

// checkChunks checks the chunks against the schema and the file, and sums them.
func (f *File) checkChunks(dataEnd int64) error {
	omitsHeader := f.writer.Value().omitsDictionaryHeader()
	for i := range f.chunks {
		c, leaves := &f.chunks[i], f.Schema.leaves
		group, leaf := &f.RowGroups[i/len(leaves)], leaves[i%len(leaves)]
		switch {
		case c.physical != leaf.physical:
			return inColumn(leaf, fault.Damaged.Errorf("a row group disagrees with the schema on its type"))
		case c.entries < group.Rows || c.entries > group.Rows && leaf.repetition == 0:
			return inColumn(leaf,
				fault.Damaged.Errorf("it has %d values in a row group of %d rows", c.entries, group.Rows))
		case group.Rows == 0:
			*c = chunk{nullCount: -1}
		case c.start < int64(len(magic)) || c.size <= 0 || c.size > dataEnd-c.start:
			return inColumn(leaf, fault.Damaged.Errorf("its pages lie outside the file"))
		case omitsHeader:
			const largestHeader = 100
			c.size = min(c.size+largestHeader, dataEnd-c.start)
		}
		group.Bytes += c.size
	}
	return nil
}

// chunksOf returns the chunks of a column's leaves in one row group.
func (f *File) chunksOf(rowGroup int, c *Column) []chunk {
	return f.chunks[rowGroup*len(f.Schema.leaves):][c.firstLeaf:c.endLeaf]
}

// ColumnBytes returns the compressed size of a column in one row group.
func (f *File) ColumnBytes(rowGroup int, c *Column) (bytes int64) {
	chunks := f.chunksOf(rowGroup, c)
	for i := range chunks {
		bytes += chunks[i].size
	}
	return bytes
}

// UncompressedBytes returns the writer's figure for a column's uncompressed size in one row
// group, clamped to what is possible.
func (f *File) UncompressedBytes(rowGroup int, c *Column) (bytes int64) {
	chunks := f.chunksOf(rowGroup, c)
	for i := range chunks {
		bytes += min(max(chunks[i].uncompressedSize, chunks[i].size), maxRows)
	}
	return bytes
}

// DecodedBytes estimates the memory that all of a column's values in one row group take as vectors.
func (f *File) DecodedBytes(rowGroup int, c *Column) (bytes int64) {
	const valueBytes = 8
	chunks := f.chunksOf(rowGroup, c)
	for i := range chunks {
		bytes += min(max(chunks[i].uncompressedSize, valueBytes*min(chunks[i].entries, maxRows)), maxRows)
	}
	return bytes
}

// PageBytes estimates the memory that a reader of a column holds: one page, as stored and decompressed.
func (f *File) PageBytes(rowGroup int, c *Column) (bytes int64) {
	chunks := f.chunksOf(rowGroup, c)
	for i := range chunks {
		// Without a count of the pages, they are taken to be of the usual size.
		whole := min(max(chunks[i].uncompressedSize, 0), maxRows) + chunks[i].size
		bytes += either(chunks[i].dataPages > 0, whole/int64(max(chunks[i].dataPages, 1)), min(whole, 2<<20))
	}
	return bytes
}

// CutBytes estimates the compressed bytes that are decoded twice, if two readers share a column
// that has no offset index. That is one page, except that no page of a list can be skipped.
func (f *File) CutBytes(rowGroup int, c *Column) (bytes int64) {
	for i, chunk := range f.chunksOf(rowGroup, c) {
		pages := int64(max(chunk.dataPages, 1))
		if f.Schema.leaves[c.firstLeaf+i].repetition > 0 {
			pages = 1
		}
		bytes += (chunk.size - int64(chunk.dictionarySize)) / pages
	}
	return bytes
}

// RowBytes estimates the compressed bytes that reading one row of a column takes.
func (f *File) RowBytes(rowGroup int, c *Column) (bytes int64) {
	for _, chunk := range f.chunksOf(rowGroup, c) {
		dictionary := int64(chunk.dictionarySize)
		bytes += (chunk.size - dictionary) / int64(max(chunk.dataPages, 1))
		bytes += either(chunk.has(allDictionaryCoded), dictionary, 0)
	}
	return bytes
}

// DistinctCount returns the writer's count of a column's distinct values in one
// row group, or 0 if there is none. It is only an estimate.
func (f *File) DistinctCount(rowGroup int, c *Column) int64 {
	if c.Type.IsNested() {
		return 0
	}
	return min(int64(f.chunksOf(rowGroup, c)[0].distinct), f.RowGroups[rowGroup].Rows)
}

// HoldsValues guesses from the footer whether any leaf of a column has a value that is not NULL.
func (f *File) HoldsValues(c *Column) bool {
	for group := range f.RowGroups {
		for _, chunk := range f.chunksOf(group, c) {
			if chunk.nullCount != chunk.entries && chunk.entries > 0 || chunk.minSize+chunk.maxSize > 0 {
				return true
			}
		}
	}
	return false
}
