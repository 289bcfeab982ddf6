package parquet

import (
	"context"
	"slices"

	"github.com/shearwater-sql/shearwater/internal/cache"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/parquet/thrift"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// An offsetIndex locates a chunk's data pages. It is empty if the file has no valid one; the
// pages can still be found by walking their headers.
type offsetIndex struct {
	firstRows, offsets, ends []int64
}

// pageOf returns the number of the page that holds row.
func (x *offsetIndex) pageOf(row int64) int {
	i, found := slices.BinarySearch(x.firstRows, row)
	return either(found, i, i-1)
}

// endRow returns the row after page i, in a row group of the given size.
func (x *offsetIndex) endRow(i int, rows int64) int64 {
	if i+1 < len(x.firstRows) {
		return x.firstRows[i+1]
	}
	return rows
}

var noOffsetIndex = new(offsetIndex)

func (c *chunkReader) loadOffsetIndex(ctx context.Context) (*offsetIndex, error) {
	if !c.file.holds(c.offsetIndexAt, int64(c.offsetIndexSize)) {
		return noOffsetIndex, nil
	}
	return c.offsetIndex.get(func() (*offsetIndex, error) {
		key := c.key(cachedOffsetIndex, 0)
		x, err := cache.Load(ctx, c.file.cache.Metadata(), key, func() (*offsetIndex, int64, error) {
			buffer, err := c.readIndex(ctx, c.offsetIndexAt, int64(c.offsetIndexSize))
			if err != nil {
				return nil, 0, err
			}
			defer buffer.Release()
			x := c.parseOffsetIndex(thrift.NewReader(buffer.Bytes))
			return x, 3 * 8 * int64(cap(x.offsets)), nil
		})
		if err == nil {
			c.countKnownPages(int64(len(x.offsets)))
		}
		return x, err
	})
}

func (c *chunkReader) parseOffsetIndex(r *thrift.Reader) *offsetIndex {
	x := new(offsetIndex)
	end, lastRow := c.start, int64(-1)
	for id := range r.Fields() {
		if id != 1 {
			continue
		}
		for range r.Elements() {
			offset, size, row := int64(-1), int64(-1), int64(-1)
			readIntegers(r, &offset, &size, &row)
			if offset < end || size <= 0 || size > c.end()-offset || row <= lastRow || row >= c.rows ||
				lastRow < 0 && row != 0 {
				return noOffsetIndex
			}
			end = offset + size
			lastRow = row
			x.firstRows = append(x.firstRows, row)
			x.offsets = append(x.offsets, offset)
			x.ends = append(x.ends, end)
		}
	}
	return either(r.Err() == nil, x, noOffsetIndex)
}

// PageStarts returns the first row of each page of a column, or of its first
// leaf, or nil if there is no offset index. The caller must not change them.
func (g *RowGroupReader) PageStarts(ctx context.Context, c *Column) (_ []int64, err error) {
	defer g.reader.file.annotate(c, &err)
	defer fault.Recover(&err)
	chunk := g.chunk(g.leavesOf(c)[0])
	if d := chunk.decodedChunk(); d != nil {
		return d.index.firstRows, nil
	}
	x, err := chunk.loadOffsetIndex(ctx)
	if err != nil {
		return nil, err
	}
	return x.firstRows, nil
}

// WalkPageStarts is PageStarts for a column that has no offset index. It reads every page's header, unless
// that is cached. It returns nil for a list, whose headers do not count rows.
func (g *RowGroupReader) WalkPageStarts(ctx context.Context, c *Column) (starts []int64, err error) {
	defer g.reader.file.annotate(c, &err)
	defer fault.Recover(&err)
	p := pager{chunkReader: g.chunk(g.leavesOf(c)[0])}
	defer p.readBuffer.release()
	for p.nextOffset = p.start; p.leaf.repetition == 0 && p.nextRow < p.rows; {
		h, remembered, err := p.readHeader(ctx, &p.readBuffer, p.nextOffset)
		if err != nil {
			return nil, err
		}
		if h.isData() && h.entries > 0 {
			starts = append(starts, p.nextRow)
		}
		if err := p.skipPage(ctx, h, remembered, false); err != nil {
			return nil, err
		}
	}
	return starts, nil
}

// PageBounds returns the first row of each page of a column, and bounds with a
// zone for each. Both are nil if the page index is absent, distrusted or
// contradicts itself. They never expire, and the caller must not change them.
func (g *RowGroupReader) PageBounds(ctx context.Context, c *Column) (firstRows []int64, _ *vector.Bounds, err error) {
	f := g.reader.file
	defer f.annotate(c, &err)
	defer fault.Recover(&err)
	if c.Type.IsNested() || !f.writer.Value().trust(c).current {
		return nil, nil, nil
	}
	chunk := g.chunk(c)
	if !chunk.file.holds(chunk.columnIndexAt, int64(chunk.columnIndexSize)) {
		return nil, nil, nil
	}
	x, err := chunk.loadOffsetIndex(ctx)
	if err != nil || x.firstRows == nil {
		return nil, nil, err
	}
	key := chunk.key(cachedPageBounds, 0)
	bounds, err := cache.Load(ctx, f.cache.Metadata(), key, func() (*vector.Bounds, int64, error) {
		buffer, err := chunk.readIndex(ctx, chunk.columnIndexAt, int64(chunk.columnIndexSize))
		if err != nil {
			return nil, 0, err
		}
		defer buffer.Release()
		// Bounds of text point into the index, which therefore cannot be pooled.
		index := slices.Clone(buffer.Bytes)
		const perZone = 48
		return chunk.parseColumnIndex(thrift.NewReader(index), x), int64(len(index) + perZone*len(x.firstRows)), nil
	})
	if err != nil || bounds == nil {
		return nil, nil, err
	}
	return x.firstRows, bounds, nil
}

// PrunableBounds is PageBounds, except that it reads nothing for a column of one page,
// whose bounds would repeat the footer's.
func (g *RowGroupReader) PrunableBounds(ctx context.Context, c *Column) (firstRows []int64, _ *vector.Bounds, _ error) {
	if !g.reader.file.HasPrunablePages(g.number, c) {
		return nil, nil, nil
	}
	return g.PageBounds(ctx, c)
}

// HasPrunablePages reports whether a column has a usable page index in a row group, and may have several pages.
func (f *File) HasPrunablePages(rowGroup int, c *Column) bool {
	return f.IndexStatuses(rowGroup, c).PageIndex == Usable && f.chunksOf(rowGroup, c)[0].dataPages != 1
}

// The fields of a column index that are lists with an element for each page.
const (
	nullPagesField  = 1
	minValuesField  = 2
	maxValuesField  = 3
	nullCountsField = 5
	nanCountsField  = 8
)

func (c *chunkReader) parseColumnIndex(r *thrift.Reader, x *offsetIndex) *vector.Bounds {
	pages := len(x.firstRows)
	raw, nullPages := make([]rawStats, pages), make([]bool, pages)
	var has [nanCountsField + 1]bool
	for id := range r.Fields() {
		if id < nullPagesField || id > maxValuesField && id != nullCountsField && id != nanCountsField {
			continue
		}
		for i, n := range r.Elements() {
			has[id] = true
			if n != pages {
				return nil
			}
			switch id {
			case nullPagesField:
				nullPages[i] = r.Bool()
			case minValuesField:
				raw[i].min = r.Binary()
			case maxValuesField:
				raw[i].max = r.Binary()
			case nullCountsField:
				raw[i].nullCount = r.Int()
			case nanCountsField:
				raw[i].facts = either(r.Int() == 0, vector.NoNaNs, 0)
			}
		}
	}
	if r.Err() != nil || !has[nullPagesField] {
		return nil
	}
	b := c.file.newBoundsBuilder(nil, c.leaf, pages)
	for i, z := range raw {
		z.rows = x.endRow(i, c.rows) - x.firstRows[i]
		switch {
		case !has[nullCountsField]:
			z.nullCount = either(nullPages[i], z.rows, -1)
		case nullPages[i] != (z.nullCount == z.rows) && (b.trust.nullCount || z.nullCount == 0):
			return nil
		}
		if nullPages[i] {
			z.min, z.max = nil, nil
		}
		if !b.set(i, z) {
			return nil
		}
	}
	return b.Bounds
}
