package parquet

import (
	"context"
	"errors"
	"sync"
	"unsafe"

	"github.com/shearwater-sql/shearwater/internal/cache"
	"github.com/shearwater-sql/shearwater/internal/cache/disk"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/parquet/encoding"
)

// A decodedChunk is the table of contents of a chunk's entry in the disk cache. That has a record for
// each page, in the form that the memory cache keeps, so a page is read with no decompressing,
// checking or indexing. It is immutable.
type decodedChunk struct {
	// id is that of the entry's writing.
	id    uint64
	pages []decodedPage
	// dictionary is nil if the chunk has none.
	dictionary *decodedPage
	// index serves as the chunk's offset index, whether or not the file has one.
	index offsetIndex
}

// A decodedPage describes a record, and is stored as it is in memory.
type decodedPage struct {
	header pageHeader
	// offset is the page's in the file, and record is the record's in the entry.
	offset, record int64
	rows, base     int64
	// sizes are those of the record's sections, or -1 for one that is nil.
	sizes                     [sectionCount]int32
	codeWidth                 int32
	aligned, frameOfReference bool
}

// A record is these sections, each padded to sectionAlignment. Fixed values are last, since a dictionary
// adds one.
const (
	repetitionsSection = iota
	definitionsSection
	codesSection
	offsetsSection
	textSection
	fixedSection
	sectionCount

	sectionAlignment = 8
)

type sections [sectionCount][]byte

func padded(size int) int { return (size + sectionAlignment - 1) / sectionAlignment * sectionAlignment }

func (d *decodedPage) recordBytes() (bytes int) {
	for _, size := range d.sizes {
		bytes += padded(max(int(size), 0))
	}
	return bytes
}

func (s *sections) values() values {
	return values{
		fixed:   s[fixedSection],
		strings: encoding.PackedStrings(s[textSection], memory.View[uint32](s[offsetsSection])),
	}
}

// decodedName names the entry for a leaf in a row group.
func (f *File) decodedName(rowGroup int, leaf *Column) disk.Name {
	chunk := rowGroup*len(f.Schema.leaves) + leaf.firstLeaf
	return disk.Name{Kind: disk.DecodedChunk, Source: f.Source, Start: int64(chunk), End: int64(f.FooterSum)}
}

// IsDecoded reports whether the disk cache has a column of a row group, or its first leaf, decoded.
func (f *File) IsDecoded(rowGroup int, c *Column) bool {
	return f.disk().Has(f.decodedName(rowGroup, c))
}

// A decodedReader reads a chunk's entry, which it opens only if the memory cache lacks something.
type decodedReader struct {
	finding, opening sync.Once
	contents         *decodedChunk
	entry            *disk.Reader
}

// decodedChunk returns the contents of the chunk's entry, or nil if it has none. Each call gives the same answer.
func (c *chunkReader) decodedChunk() *decodedChunk {
	c.decoded.finding.Do(func() {
		if !c.file.IsDecoded(c.rowGroup, c.leaf) {
			return
		}
		// On failure the pages are read from the file.
		c.decoded.contents, _ = cache.Load(context.Background(), c.file.cache.Metadata(),
			c.key(cachedDecodedChunk, 0), c.readDecodedChunk)
	})
	return c.decoded.contents
}

func (c *chunkReader) openDecoded() *disk.Reader {
	c.decoded.opening.Do(func() {
		c.decoded.entry = c.file.disk().Open(c.file.decodedName(c.rowGroup, c.leaf), disk.Reused)
	})
	return c.decoded.entry
}

var errNotDecoded = errors.New("the disk cache lacks the page")

func (c *chunkReader) readDecodedChunk() (*decodedChunk, int64, error) {
	entry := c.openDecoded()
	if entry == nil {
		return nil, 0, errNotDecoded
	}
	d := &decodedChunk{id: entry.ID, pages: memory.View[decodedPage](entry.Contents())}
	if len(d.pages) == 0 {
		return nil, 0, errNotDecoded
	}
	if !d.pages[0].header.isData() {
		d.dictionary, d.pages = &d.pages[0], d.pages[1:]
	}
	var row int64
	for i := range d.pages {
		p, x := &d.pages[i], &d.index
		x.firstRows = append(x.firstRows, row)
		x.offsets, x.ends = append(x.offsets, p.offset), append(x.ends, p.offset+p.header.total())
		row += p.rows
	}
	return d, int64((len(d.pages)+1)*int(unsafe.Sizeof(decodedPage{})) + 3*8*cap(d.index.offsets)), nil
}

// loadDecoded returns what assemble makes of a record, or nil if that has to come from the file instead.
func loadDecoded[T any](
	ctx context.Context, c *chunkReader, kind int32, d *decodedPage, assemble func(*sections, *pageMemory) *T,
) (*T, error) {
	value, err := decodeOnce(ctx, c, c.key(kind, d.offset), int64(d.recordBytes()), func(mem *pageMemory) (*T, error) {
		entry := c.openDecoded()
		if entry == nil || entry.ID != c.decoded.contents.id {
			return nil, errNotDecoded
		}
		record := mem.alloc(d.recordBytes())
		if !entry.Read(record, d.record) {
			return nil, errNotDecoded
		}
		var s sections
		for i, size := range d.sizes {
			if size >= 0 {
				s[i], record = record[:size], record[padded(int(size)):]
			}
		}
		return assemble(&s, mem), nil
	})
	if errors.Is(err, errNotDecoded) {
		c.file.cache.Metadata().Remove(c.key(cachedDecodedChunk, 0))
		return nil, nil
	}
	return value, err
}

// loadDecodedPage returns the chunk's ith data page from the disk cache, or nil.
func (c *chunkReader) loadDecodedPage(ctx context.Context, i int) (*page, error) {
	if c.decodedChunk() == nil {
		return nil, nil
	}
	d := &c.decodedChunk().pages[i]
	return loadDecoded(ctx, c, cachedPage, d, func(s *sections, mem *pageMemory) *page {
		return &page{
			pageMemory: mem.owned(), header: new(d.header), rows: d.rows,
			repetitions: s[repetitionsSection], definitions: s[definitionsSection],
			codes: s[codesSection], codeWidth: int(d.codeWidth), values: s.values(),
			aligned: d.aligned, frameOfReference: d.frameOfReference, base: d.base,
			// Reading it from disk again is quicker than decompressing it.
			compacted: true, incompressible: true,
		}
	})
}

// loadDecodedDictionary returns the chunk's dictionary from the disk cache, or nil.
func (c *chunkReader) loadDecodedDictionary(ctx context.Context) (*dictionary, error) {
	if c.decodedChunk() == nil || c.decodedChunk().dictionary == nil {
		return nil, nil
	}
	d := c.decodedChunk().dictionary
	return loadDecoded(ctx, c, cachedDictionary, d, func(s *sections, mem *pageMemory) *dictionary {
		return newDictionary(c.leaf, new(d.header), s.values(), mem)
	})
}
