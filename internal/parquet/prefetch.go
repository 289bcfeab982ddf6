package parquet

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/shearwater-sql/shearwater/internal/cache"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/storage/prefetch"
)

const (
	// maxRequestBytes bounds one request. Transferring that much takes about as long as a round trip.
	maxRequestBytes = 2 << 20
	// pageGuess is the assumed size of a page: writers' default limit.
	pageGuess = 1 << 20
)

// UsePrefetcher routes the reads of r, which is to read one row group, through p. Lower
// priorities are fetched first.
func (r *Reader) UsePrefetcher(p *prefetch.Prefetcher, priority int) {
	r.prefetched = p.NewFile(r.readDirectly, priority)
}

// ReleaseBefore frees what was prefetched only for the rows before row.
func (r *Reader) ReleaseBefore(row int64) {
	if r.prefetched != nil {
		r.prefetched.Release(row)
	}
}

// A Want is the rows of a column that are to be prefetched. The ranges ascend.
type Want struct {
	Column *Column
	Rows   []RowRange
}

// Plan returns the requests for the pages of wants that are neither cached nor requested. It
// reads nothing, and is exact only for columns whose offset indexes are loaded. The reader
// must use a prefetcher.
func (g *RowGroupReader) Plan(wants []Want) prefetch.Plan {
	var ranges []prefetch.Range
	leaves := 1
	for _, want := range wants {
		leaves += len(g.leavesOf(want.Column))
	}
	// Each leaf has a few ranges in memory while it is read.
	maxBytes := min(max(g.reader.prefetched.Allowance()/int64(4*leaves), prefetch.RequestBytes), maxRequestBytes)
	for _, want := range wants {
		for _, leaf := range g.leavesOf(want.Column) {
			if len(want.Rows) > 0 && g.chunk(leaf).decodedChunk() == nil {
				ranges = g.chunk(leaf).appendRanges(ranges, want.Rows, maxBytes)
			}
		}
	}
	return g.reader.prefetched.Plan(ranges, maxBytes)
}

// PlanDictionaries returns the requests that CompleteDictionary needs for columns.
func (g *RowGroupReader) PlanDictionaries(columns []*Column) prefetch.Plan {
	var ranges []prefetch.Range
	for _, column := range columns {
		c := g.chunk(g.leavesOf(column)[0])
		if !column.Type.IsNested() && c.has(allDictionaryCoded) && c.dictionarySize > 0 && !c.hasDictionary() {
			ranges = append(ranges, c.byteRange(c.start, c.start+int64(c.dictionarySize), c.everyRow()))
		}
	}
	return g.reader.prefetched.Plan(ranges, maxRequestBytes)
}

func (c *chunkReader) everyRow() RowRange { return RowRange{0, c.rows} }

// byteRange returns the range from start to end, extended to cover the guess with which a page
// header is first read.
func (c *chunkReader) byteRange(start, end int64, rows RowRange) prefetch.Range {
	return prefetch.Range{Start: start, End: min(max(end, start+headerGuess), c.end()), Use: prefetch.Interval(rows)}
}

func (c *chunkReader) hasDictionary() bool {
	return c.dictionary.value.Load() != nil || c.decodedChunk() != nil ||
		cache.Get[dictionary](c.file.cache.Data(), c.key(cachedDictionary, c.start)) != nil
}

// mayBeCoded reports whether a data page may be dictionary-encoded. Writers use the dictionary until
// it is full, and never after.
func (c *chunkReader) mayBeCoded(page int) bool {
	return c.dataPages == 0 || page < int(c.codedPages) || c.codedPages == math.MaxUint16
}

func overlaps(wanted []RowRange, rows RowRange) bool {
	i, _ := slices.BinarySearchFunc(wanted, rows.Start+1, func(r RowRange, row int64) int {
		return cmp.Compare(r.End, row)
	})
	return i < len(wanted) && wanted[i].Start < rows.End
}

func (c *chunkReader) appendRanges(ranges []prefetch.Range, wanted []RowRange, maxBytes int64) []prefetch.Range {
	x := c.offsetIndex.value.Load()
	if x == nil || x.offsets == nil {
		return c.appendUnindexed(ranges, wanted, maxBytes)
	}
	needsDictionary := false
	for i := x.pageOf(wanted[0].Start); i < len(x.offsets) && x.firstRows[i] < wanted[len(wanted)-1].End; i++ {
		if rows := (RowRange{x.firstRows[i], x.endRow(i, c.rows)}); overlaps(wanted, rows) {
			needsDictionary = needsDictionary || c.mayBeCoded(i)
			if cache.Get[page](c.file.cache.Data(), c.key(cachedPage, x.offsets[i])) == nil {
				ranges = append(ranges, c.byteRange(x.offsets[i], x.ends[i], rows))
			}
		}
	}
	if needsDictionary && x.offsets[0] > c.start && !c.hasDictionary() {
		ranges = append(ranges, c.byteRange(c.start, x.offsets[0], c.everyRow()))
	}
	return ranges
}

// appendUnindexed is appendRanges for a chunk with no offset index. It follows the page
// headers as far as they are cached, and assumes that rows are spread evenly over the rest.
func (c *chunkReader) appendUnindexed(ranges []prefetch.Range, wanted []RowRange, maxBytes int64) []prefetch.Range {
	offset, row, lastRow := c.start, int64(0), wanted[len(wanted)-1].End
	for row < lastRow && offset < c.end() {
		h, rows, isCached := c.knownPage(offset)
		if h == nil {
			break
		}
		if !isCached && (!h.isData() || overlaps(wanted, RowRange{row, row + rows})) {
			ranges = append(ranges, c.byteRange(offset, offset+h.total(),
				either(h.isData(), RowRange{row, row + rows}, c.everyRow())))
		}
		offset += h.total()
		row += rows
	}
	if row >= lastRow {
		return ranges
	}
	rowBytes := float64(c.end()-offset) / float64(c.rows-row)
	end := min(c.end(), offset+int64(rowBytes*float64(lastRow-row))+int64(c.dictionarySize)+pageGuess)
	for start := offset; start < end; start += maxBytes {
		ranges = append(ranges, prefetch.Range{
			Start:      start,
			End:        min(start+maxBytes, end),
			Use:        prefetch.Interval{Start: row + int64(float64(start-offset)/rowBytes), End: c.rows},
			Sequential: start > offset,
		})
	}
	return ranges
}

// knownPage returns the header of the page at offset if its rows can be told
// without a read, and whether its body is at hand too.
func (c *chunkReader) knownPage(offset int64) (_ *pageHeader, rows int64, isCached bool) {
	if p := cache.Get[page](c.file.cache.Data(), c.key(cachedPage, offset)); p != nil {
		return p.header, p.rows, true
	}
	switch h := cache.Get[pageHeader](c.file.cache.Metadata(), c.key(cachedHeader, offset)); {
	case h == nil || h.isData() && c.leaf.repetition > 0:
		return nil, 0, false
	case h.isData():
		return h, h.entries, false
	default:
		return h, 0, c.hasDictionary()
	}
}

// LoadIndexes loads, in one round trip, the offset indexes of columns, the page bounds of bounded and
// the bloom filters of probed. If that needs a request and the columns are small, their pages are
// fetched too.
func (g *RowGroupReader) LoadIndexes(ctx context.Context, columns, bounded, probed []*Column) (err error) {
	defer fault.Recover(&err)
	f := g.reader.file
	var ranges, whole []prefetch.Range
	add := func(c *chunkReader, cached bool, offset, size int64) {
		if !cached && c.file.holds(offset, size) {
			ranges = append(ranges, prefetch.Range{
				Start: offset, End: offset + size, Use: prefetch.Interval{End: c.rows},
			})
		}
	}
	tier := f.cache.Metadata()
	var chunks []*chunkReader
	for _, column := range columns {
		for _, leaf := range g.leavesOf(column) {
			c := g.chunk(leaf)
			chunks = append(chunks, c)
			if c.decodedChunk() == nil {
				whole = append(whole, c.byteRange(c.start, c.end(), c.everyRow()))
			}
			if c.decodedChunk() == nil || slices.Contains(bounded, leaf) {
				add(c, tier.Has(c.key(cachedOffsetIndex, 0)), c.offsetIndexAt, int64(c.offsetIndexSize))
			}
			if slices.Contains(bounded, leaf) && f.writer.Value().trust(leaf).current {
				add(c, tier.Has(c.key(cachedPageBounds, 0)), c.columnIndexAt, int64(c.columnIndexSize))
			}
			if slices.Contains(probed, leaf) && f.hasBloomFilter(g.number, leaf) {
				add(c, tier.Has(c.key(cachedBloomFilter, 0)), c.bloomAt, max(int64(c.bloomSize), bloomHeaderGuess))
			}
		}
	}
	var wholeBytes int64
	for _, r := range whole {
		wholeBytes += r.Size()
	}
	if len(ranges) > 0 && wholeBytes <= prefetch.RequestBytes {
		ranges = append(ranges, whole...)
	}
	g.reader.prefetched.Plan(ranges, maxRequestBytes).Start()
	for _, c := range chunks {
		if _, err := g.PageStarts(ctx, c.leaf); err != nil {
			return err
		}
	}
	for _, column := range bounded {
		if _, _, err := g.PageBounds(ctx, column); err != nil {
			return err
		}
	}
	return nil
}
