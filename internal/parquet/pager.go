package parquet

import (
	"context"
	"sort"

	"github.com/shearwater-sql/shearwater/internal/cache"
	"github.com/shearwater-sql/shearwater/internal/fault"
)

// A RowRange is the rows of a row group from Start up to End.
type RowRange struct{ Start, End int64 }

var (
	errIndexMismatch = fault.Damaged.Errorf("the offset index disagrees with the pages on where rows are")
	errRowCount      = fault.Damaged.Errorf("the pages do not hold the rows that the footer counts")
)

// A pager moves forward through the pages of one chunk, fetching only those
// that it is asked for.
type pager struct {
	*chunkReader
	wanted     []RowRange
	readBuffer readBuffer
	// likelyEnd, unless zero, is the row after the last that will probably be read.
	likelyEnd int64
	// index is nil until it is needed, and empty if there is none.
	index *offsetIndex

	// nextOffset is the file offset of the next page. The others count what precedes it.
	nextOffset, nextRow int64
	pagesPassed         int
	entriesPassed       int64 // unless pages were passed by the index
}

func (p *pager) indexed() bool { return p.index != nil && p.index.offsets != nil }

// seek returns the page in which row begins, which is not before nextRow; or,
// for a leaf in a list that has no index, simply the next page.
func (p *pager) seek(ctx context.Context, row int64) (*page, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if d := p.decodedChunk(); d != nil {
		p.index = &d.index
	}
	// Reading straight through, or a chunk of one page, needs no index.
	if p.index == nil && p.dataPages != 1 && (row > p.nextRow || p.wanted != nil && !p.wantsAllFrom(row)) {
		var err error
		if p.index, err = p.loadOffsetIndex(ctx); err != nil {
			return nil, err
		}
	}
	if p.indexed() {
		return p.jump(ctx, row)
	}
	return p.walk(ctx, row)
}

// firstWanted returns the first wanted range that ends after row.
func (p *pager) firstWanted(row int64) RowRange {
	i := sort.Search(len(p.wanted), func(i int) bool { return p.wanted[i].End > row })
	if i == len(p.wanted) {
		return RowRange{p.rows, p.rows}
	}
	return p.wanted[i]
}

func (p *pager) wantsAllFrom(row int64) bool {
	r := p.firstWanted(row)
	return r.Start <= row && r.End >= p.rows
}

// jump finds the page of row through the offset index.
func (p *pager) jump(ctx context.Context, row int64) (*page, error) {
	x := p.index
	i := x.pageOf(row)
	if i < p.pagesPassed || i == p.pagesPassed && x.firstRows[i] != p.nextRow {
		return nil, errIndexMismatch
	}
	p.nextOffset = x.offsets[i]
	p.nextRow = x.firstRows[i]
	p.pagesPassed = i
	found := p.cachedPage()
	if found == nil {
		var err error
		if found, err = p.loadDecodedPage(ctx, i); err != nil {
			return nil, err
		}
	}
	if found == nil {
		last := i
		for last+1 < len(x.offsets) && x.ends[last] < x.ends[i]+maxReadAhead &&
			p.firstWanted(x.firstRows[last+1]).Start < x.endRow(last+1, p.rows) {
			last++
		}
		p.readBuffer.until = x.ends[last]
		// The index gives the size, so header and body take one read.
		if _, err := p.readBuffer.read(ctx, p.Reader, x.offsets[i], x.ends[i]-x.offsets[i]); err != nil {
			return nil, err
		}
		h, _, err := p.readHeader(ctx, &p.readBuffer, p.nextOffset)
		if err != nil {
			return nil, err
		}
		if !h.isData() {
			return nil, errIndexMismatch
		}
		found = p.loadPrefix(ctx, h, p.likelyEnd-p.nextRow)
		if found == nil {
			if found, err = p.loadPage(ctx, &p.readBuffer, p.nextOffset, h); err != nil {
				return nil, err
			}
		}
	}
	if found.rows != x.endRow(i, p.rows)-p.nextRow || found.continuesRow() {
		found.release()
		return nil, errIndexMismatch
	}
	return p.accept(found)
}

func (p *pager) cachedPage() *page {
	return cache.Get[page](p.file.cache.Data(), p.key(cachedPage, p.nextOffset))
}

// walk finds the page of row by reading one header after another.
func (p *pager) walk(ctx context.Context, row int64) (*page, error) {
	// Only its levels say how many rows a page of a list has, so none can be skipped.
	inList := p.leaf.repetition > 0
	streaming := (row == p.nextRow || p.dataPages == 1 || inList) && p.wantsAllFrom(min(row, p.rows-1))
	p.readBuffer.until = either(streaming, p.end(), 0)
	for {
		var h *pageHeader
		found, remembered := p.cachedPage(), true
		if found != nil {
			h = found.header
		} else {
			var err error
			if h, remembered, err = p.readHeader(ctx, &p.readBuffer, p.nextOffset); err != nil {
				return nil, err
			}
		}
		if h.isData() && (inList || row < p.nextRow+h.entries) {
			if found == nil {
				var err error
				if found, err = p.loadPage(ctx, &p.readBuffer, p.nextOffset, h); err != nil {
					return nil, err
				}
			}
			return p.accept(found)
		}
		if err := p.skipPage(ctx, h, remembered, streaming); err != nil {
			return nil, err
		}
	}
}

// skipPage moves past a page that holds no wanted row, without decoding it.
func (p *pager) skipPage(ctx context.Context, h *pageHeader, remembered, streaming bool) error {
	if h.kind == dictionaryPage && p.nextOffset != p.start {
		return fault.Damaged.Errorf("a dictionary follows another page")
	}
	if !remembered {
		if err := p.rememberHeader(ctx, p.nextOffset, h); err != nil {
			return err
		}
	}
	if h.kind == dictionaryPage && streaming && p.leaf.conversion != toNull {
		// The first page is wanted, and the read buffer is already over its dictionary.
		if _, err := p.loadDictionary(ctx, &p.readBuffer); err != nil {
			return err
		}
	} else if !remembered {
		p.counts.IndexBytes.Add(min(max(h.size, headerGuess), h.total()))
	}
	p.advance(h, h.entries)
	return ctx.Err()
}

func (p *pager) advance(h *pageHeader, rows int64) {
	p.nextOffset += h.total()
	if h.isData() {
		p.nextRow += rows
		p.entriesPassed += h.entries
		p.pagesPassed++
		p.countKnownPages(int64(p.pagesPassed))
	}
}

// accept advances the pager past a page that it has found, and returns that page.
func (p *pager) accept(found *page) (*page, error) {
	p.countPage(p.nextOffset, found.header)
	orphaned := p.nextRow == 0 && found.continuesRow()
	p.advance(found.header, found.rows)
	if p.nextRow > p.rows || orphaned {
		found.release()
		return nil, errRowCount
	}
	return found, nil
}

// mayContinue reports whether the next page may continue the last row begun.
func (p *pager) mayContinue() bool { return !p.indexed() && p.entriesPassed < p.entries }
