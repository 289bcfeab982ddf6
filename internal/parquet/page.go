package parquet

import (
	"bytes"
	"context"
	"encoding/binary"
	"hash/crc32"

	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/parquet/codec"
	"github.com/shearwater-sql/shearwater/internal/parquet/encoding"
)

// A page is a data page, decompressed and checked. It is immutable.
//
// It is a series of entries, each a value, a NULL or an empty list. A leaf that
// is in no list has one for each row.
type page struct {
	*pageMemory
	header *pageHeader
	// rows is how many rows begin in the page.
	rows int64
	// undecoded is how many of the last rows cannot be read, after partial decompression.
	undecoded int64
	// repetitions has each entry's level, for a leaf in a list.
	repetitions []uint8
	// definitions is the encoded levels, or nil if every entry is a value.
	definitions []byte

	// The values are either dictionary codes, still encoded, or decoded values.
	codes     []byte
	codeWidth int
	values    values

	// aligned means that NULL entries also take a slot among the codes or values; see compact.
	aligned bool
	// frameOfReference means that codes are offsets from base, and not a dictionary's.
	frameOfReference bool
	base             int64
	// compacted means that the page shares no memory with its body in the file.
	compacted bool
	// incompressible means that compressing the cached page has been tried, and saved too little.
	incompressible bool
}

func (p *page) isCoded() bool { return p.codes != nil && !p.frameOfReference }

func (p *page) continuesRow() bool { return len(p.repetitions) > 0 && p.repetitions[0] != 0 }

// readStored returns the body of the page at offset, as it is in the file.
func (c *chunkReader) readStored(ctx context.Context, w *readBuffer, offset int64, h *pageHeader) ([]byte, error) {
	stored, err := w.read(ctx, c.Reader, offset+h.size, h.compressedSize)
	if err == nil && h.hasChecksum && crc32.ChecksumIEEE(stored) != h.checksum {
		return nil, fault.Damaged.Errorf("the page at offset %d fails its checksum", offset)
	}
	return stored, err
}

// readBody returns the body of the page at offset, decompressed into mem.
func (c *chunkReader) readBody(
	ctx context.Context, w *readBuffer, offset int64, h *pageHeader, mem *pageMemory,
) ([]byte, error) {
	stored, err := c.readStored(ctx, w, offset, h)
	if err != nil {
		return nil, err
	}
	defer w.consumed(offset + h.total())
	body := mem.alloc(int(h.uncompressedSize))
	levels := copy(body, stored[:h.repetitionSize+h.definitionSize])
	return body, either(h.uncompressed, codec.None, c.codec).Decompress(body[levels:], stored[levels:])
}

var errTooManyValues = fault.Damaged.Errorf("a page has more values than its column")

func (c *chunkReader) loadPage(ctx context.Context, w *readBuffer, offset int64, h *pageHeader) (*page, error) {
	if h.entries > c.entries {
		return nil, errTooManyValues
	}
	return decodeOnce(ctx, c, c.key(cachedPage, offset), h.uncompressedSize, func(mem *pageMemory) (*page, error) {
		if mem.pooled || c.NoCompaction {
			return c.readPage(ctx, w, offset, h, mem)
		}
		scratch := &pageMemory{account: c.account, pooled: true}
		defer scratch.release()
		p, err := c.readPage(ctx, w, offset, h, scratch)
		if err != nil {
			return nil, err
		}
		d, err := c.dictionaryOf(ctx, p)
		if err != nil {
			return nil, err
		}
		return p.compact(c, d, mem)
	})
}

func (c *chunkReader) readPage(
	ctx context.Context, w *readBuffer, offset int64, h *pageHeader, mem *pageMemory,
) (*page, error) {
	body, err := c.readBody(ctx, w, offset, h, mem)
	if err != nil {
		return nil, err
	}
	return decodePage(c.leaf, h, body, mem)
}

// dictionaryOf returns the dictionary that a page's codes refer to, or nil if it has none.
func (c *chunkReader) dictionaryOf(ctx context.Context, p *page) (*dictionary, error) {
	if !p.isCoded() {
		return nil, nil
	}
	var w readBuffer
	defer w.release()
	return c.loadDictionary(ctx, &w)
}

func decodePage(leaf *Column, h *pageHeader, body []byte, mem *pageMemory) (*page, error) {
	p := &page{pageMemory: mem.owned(), header: h, rows: h.entries}
	entries := int(h.entries)
	repetitions, body, err := h.cutLevels(body, leaf.repetition, h.repetitionEncoding, h.repetitionSize, mem)
	if err != nil {
		return nil, err
	}
	definitions, body, err := h.cutLevels(body, leaf.defined, h.definitionEncoding, h.definitionSize, mem)
	if err != nil {
		return nil, err
	}

	count := entries
	if leaf.defined > 0 {
		levels := encoding.NewLevels(definitions, leaf.defined)
		count = levels.Count(entries, int32(leaf.defined))
		if levels.Err() != nil {
			return nil, levels.Err()
		}
		if count < entries {
			p.definitions = definitions
		}
	}
	if leaf.repetition > 0 {
		levels := encoding.NewLevels(repetitions, leaf.repetition)
		p.repetitions = mem.alloc(entries)
		levels.ReadBytes(p.repetitions)
		if levels.Err() != nil {
			return nil, levels.Err()
		}
		p.rows = int64(bytes.Count(p.repetitions, []byte{0}))
	}

	switch {
	case leaf.conversion == toNull:
	case !isDictionaryCoded(h.encoding):
		if p.values, err = decodeValues(leaf, h.encoding, body, count, mem.alloc); err != nil {
			return nil, err
		}
	case count == 0:
		p.codes = []byte{}
	case len(body) == 0 || body[0] > 32:
		return nil, fault.Damaged.Errorf("a page's dictionary codes have an impossible width")
	default:
		p.codes = body[1:]
		p.codeWidth = int(body[0])
	}
	return p, nil
}

// cutLevels splits encoded levels off the start of a page's body. highest is their maximum.
func (h *pageHeader) cutLevels(
	body []byte, highest uint8, how, size int64, mem *pageMemory,
) (levels, rest []byte, err error) {
	switch {
	case h.kind == dataPageV2:
		return body[:size], body[size:], nil
	case highest == 0:
		return nil, body, nil
	case how == hybridEncoding:
		return cutSized(body)
	case how == bitPackedEncoding:
		return encoding.RepackLevels(mem.alloc, body, int(h.entries), highest)
	default:
		return nil, nil, fault.Damaged.Errorf("levels cannot have encoding %d", how)
	}
}

// cutSized splits a run of bytes with a 32-bit length prefix off the start of body.
func cutSized(body []byte) (sized, rest []byte, err error) {
	if len(body) < 4 || int(binary.LittleEndian.Uint32(body)) > len(body)-4 {
		return nil, nil, encoding.ErrShort
	}
	end := 4 + int(binary.LittleEndian.Uint32(body))
	return body[4:end], body[end:], nil
}
