package parquet

import (
	"context"
	"errors"

	"github.com/shearwater-sql/shearwater/internal/cache/disk"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
)

// errSplitRows means that a row of a list spans pages, which no index can describe.
var errSplitRows = errors.New("a page begins within a row")

// BytesToKeep estimates what KeepOnDisk would add to the disk cache for a column of a row group.
func (f *File) BytesToKeep(rowGroup int, c *Column) (bytes int64) {
	if f.disk() == nil {
		return 0
	}
	for _, leaf := range f.Schema.leaves[c.firstLeaf:c.endLeaf] {
		if f.lacksDecoded(rowGroup, leaf) {
			bytes += f.UncompressedBytes(rowGroup, leaf)
		} else if f.NeedsRequests(rowGroup, leaf) {
			bytes += f.ColumnBytes(rowGroup, leaf)
		}
	}
	return bytes
}

func (f *File) lacksDecoded(rowGroup int, leaf *Column) bool {
	return f.RowGroups[rowGroup].Rows > 0 && f.disk().IsWorthAnEntry(f.UncompressedBytes(rowGroup, leaf)) &&
		!f.IsDecoded(rowGroup, leaf) && !f.cache.Data().HasMissed(f.key(undecodableChunk, rowGroup, leaf), 0)
}

// KeepOnDisk puts a column in the disk cache: decoded, or if it is small and remote, as it is. It calls pause
// before each page. The reader must be one of File.Sweep.
func (g *RowGroupReader) KeepOnDisk(ctx context.Context, c *Column, pause func()) (err error) {
	defer fault.Recover(&err)
	f := g.reader.file
	for _, leaf := range g.leavesOf(c) {
		chunk := g.chunk(leaf)
		if f.lacksDecoded(g.number, leaf) {
			err = chunk.writeDecoded(ctx, pause)
		}
		if errors.Is(err, errSplitRows) {
			f.cache.Data().RecordMiss(f.key(undecodableChunk, g.number, leaf), 0)
		} else if err != nil {
			return err
		}
		// The store keeps whatever is read through it.
		for _, r := range f.remoteRanges(g.number, leaf) {
			if err = chunk.fetch(ctx, r.Start, r.End); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *chunkReader) fetch(ctx context.Context, start, end int64) error {
	buffer := c.account.Buffer(int(min(end-start, maxRequestBytes)))
	defer buffer.Release()
	for ; start < end; start += maxRequestBytes {
		if err := c.readAt(ctx, buffer.Bytes[:min(end-start, maxRequestBytes)], start); err != nil {
			return err
		}
	}
	return nil
}

// A decodedWriter makes a chunk's entry.
type decodedWriter struct {
	*chunkReader
	entry      *disk.Writer
	readBuffer readBuffer
	pages      []decodedPage
	dictionary *dictionary
}

func (c *chunkReader) writeDecoded(ctx context.Context, pause func()) error {
	f := c.file
	name := f.decodedName(c.rowGroup, c.leaf)
	entry, err := f.disk().Create(name, disk.Reused, f.UncompressedBytes(c.rowGroup, c.leaf))
	if err != nil {
		return err
	}
	defer entry.Close()
	w := &decodedWriter{chunkReader: c, entry: entry, readBuffer: readBuffer{until: c.end()}}
	defer w.release()
	var rows int64
	for offset, entries := c.start, int64(0); entries < c.entries; {
		pause()
		h, _, err := c.readHeader(ctx, &w.readBuffer, offset)
		switch {
		case err != nil:
		case h.kind == dictionaryPage && offset == c.start && c.leaf.conversion != toNull:
			err = w.addDictionary(ctx, h)
		case h.isData() && h.entries > 0:
			if err = w.addPage(ctx, offset, h); err == nil {
				entries += h.entries
				rows += w.pages[len(w.pages)-1].rows
			}
		}
		if err != nil {
			return err
		}
		offset += h.total()
	}
	if rows != c.rows {
		return errRowCount
	}
	// What was read from a file that has since been written must not be kept.
	if err := f.Verify(ctx); err != nil {
		return err
	}
	f.cache.Metadata().Remove(c.key(cachedDecodedChunk, 0))
	return entry.Commit(memory.BytesOf(w.pages))
}

func (w *decodedWriter) release() {
	w.readBuffer.release()
	if w.dictionary != nil {
		w.dictionary.release()
	}
}

func (w *decodedWriter) addDictionary(ctx context.Context, h *pageHeader) error {
	mem := &pageMemory{account: w.account, pooled: true}
	w.dictionary = &dictionary{pageMemory: mem} // so that it is released, whatever follows
	decoded, err := w.readDictionaryValues(ctx, &w.readBuffer, h, mem)
	if err != nil {
		return err
	}
	decoded.strings = decoded.strings.Clone(mem.alloc)
	w.add(w.start, &page{header: h, values: decoded})
	w.dictionary = newDictionary(w.leaf, h, decoded, mem)
	return nil
}

func (w *decodedWriter) addPage(ctx context.Context, offset int64, h *pageHeader) error {
	if h.entries > w.entries {
		return errTooManyValues
	}
	mem := &pageMemory{account: w.account, pooled: true}
	defer mem.release()
	p, err := w.readPage(ctx, &w.readBuffer, offset, h, mem)
	var d *dictionary
	switch {
	case err != nil:
		return err
	case p.continuesRow():
		return errSplitRows
	case p.isCoded() && w.dictionary == nil:
		return errNoDictionary
	case p.isCoded():
		d = w.dictionary
	}
	if p, err = p.compact(w.chunkReader, d, mem); err == nil {
		w.add(offset, p)
	}
	return err
}

// add appends the record of a compacted page.
func (w *decodedWriter) add(offset int64, p *page) {
	text, offsets := p.values.strings.Packed()
	s := sections{p.repetitions, p.definitions, p.codes, memory.BytesOf(offsets), text, p.values.fixed}
	d := decodedPage{
		header: *p.header, offset: offset, rows: p.rows, base: p.base, codeWidth: int32(p.codeWidth),
		aligned: p.aligned, frameOfReference: p.frameOfReference,
	}
	for i, section := range s {
		d.sizes[i] = either(section == nil, -1, int32(len(section)))
	}
	buffer := w.account.Buffer(d.recordBytes())
	defer buffer.Release()
	record := buffer.Bytes[:0]
	for _, section := range s {
		record = append(append(record, section...), make([]byte, padded(len(section))-len(section))...)
	}
	d.record = w.entry.Append(record)
	w.pages = append(w.pages, d)
}
