package parquet

import (
	"context"
	"sync"

	"github.com/shearwater-sql/shearwater/internal/cache"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// A dictionary is the values to which a chunk's codes refer. It is immutable.
type dictionary struct {
	*pageMemory
	header *pageHeader
	values *vector.Vector
	// withNull returns the values with a NULL appended. It returns the same vector each time, so that the
	// address can key a cache.
	withNull func() *vector.Vector
	// extent returns the minimum and the span of the values, as rangeOf does.
	extent func() (least int64, span uint64)
}

// loadDictionary returns the chunk's dictionary, reading it through w if it must.
func (c *chunkReader) loadDictionary(ctx context.Context, w *readBuffer) (*dictionary, error) {
	return c.dictionary.get(func() (*dictionary, error) {
		d, err := c.findDictionary(ctx, w)
		if err == nil {
			c.countPage(c.start, d.header)
		}
		return d, err
	})
}

func (c *chunkReader) findDictionary(ctx context.Context, w *readBuffer) (*dictionary, error) {
	key := c.key(cachedDictionary, c.start)
	if d := cache.Get[dictionary](c.file.cache.Data(), key); d != nil {
		return d, nil
	}
	if d, err := c.loadDecodedDictionary(ctx); d != nil || err != nil {
		return d, err
	}
	h, _, err := c.readHeader(ctx, w, c.start)
	switch {
	case err != nil:
		return nil, err
	case h.kind != dictionaryPage:
		return nil, errNoDictionary
	}
	return decodeOnce(ctx, c, key, h.uncompressedSize, func(mem *pageMemory) (*dictionary, error) {
		decoded, err := c.readDictionaryValues(ctx, w, h, mem)
		if err != nil {
			return nil, err
		}
		return newDictionary(c.leaf, h, decoded, mem), nil
	})
}

var errNoDictionary = fault.Damaged.Errorf("a page refers to a dictionary that is not there")

func (c *chunkReader) readDictionaryValues(
	ctx context.Context, w *readBuffer, h *pageHeader, mem *pageMemory,
) (values, error) {
	if h.encoding != plainEncoding && h.encoding != plainDictionaryEncoding {
		return values{}, unsupportedEncoding(h.encoding)
	}
	body, err := c.readBody(ctx, w, c.start, h, mem)
	if err != nil {
		return values{}, err
	}
	return decodeValues(c.leaf, plainEncoding, body, int(h.entries), mem.alloc)
}

func newDictionary(leaf *Column, h *pageHeader, decoded values, mem *pageMemory) *dictionary {
	n := int(h.entries)
	var padded *vector.Vector // with room for the NULL
	layout, fixed := leaf.Type.PhysicalType(), decoded.fixed
	if layout == types.Strings {
		mem.charge(int64((n + 1) * layout.Width()))
		strings := make([]string, n+1)
		if n > 0 {
			decoded.strings.Read(strings[:n], 0)
		}
		padded = vector.Of(leaf.Type, strings, nil)
	} else {
		// One more value fits in the slack.
		decoded.fixed = decoded.fixed[:(n+1)*layout.Width()]
		clear(decoded.fixed[n*layout.Width():])
		padded = decoded.read(nil, leaf.Type, 0, selection{n: n + 1}, nil)
	}
	mem.charge(int64(n + 1))
	d := &dictionary{pageMemory: mem.owned(), header: h, values: padded.Slice(0, n)}
	d.withNull = sync.OnceValue(func() *vector.Vector {
		padded.Nulls = make([]bool, n+1)
		padded.Nulls[n] = true
		return padded
	})
	d.extent = sync.OnceValues(func() (int64, uint64) { return rangeOf(layout, fixed) })
	return d
}

// CompleteDictionary returns every value that a column can have in the row
// group, ending with NULL if it can be NULL. Some may not occur, and some may be
// equal. It returns nil, having read nothing, unless the footer shows that every
// page is dictionary-coded. The result is valid until g is closed.
func (g *RowGroupReader) CompleteDictionary(ctx context.Context, c *Column) (_ *vector.Vector, err error) {
	f := g.reader.file
	defer f.annotate(c, &err)
	defer fault.Recover(&err)
	if c.Type.IsNested() || c.conversion == toNull || !f.chunksOf(g.number, c)[0].has(allDictionaryCoded) {
		return nil, nil
	}
	var w readBuffer
	defer w.release()
	chunk := g.chunk(c)
	d, err := chunk.loadDictionary(ctx, &w)
	switch {
	case err != nil:
		return nil, err
	case c.defined == 0 || chunk.nullCount == 0 && f.writer.Value().trust(c).noNulls:
		return d.values, nil
	default:
		return d.withNull(), nil
	}
}
