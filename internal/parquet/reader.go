package parquet

import (
	"context"
	"math"
	"sync"
	"sync/atomic"

	"github.com/shearwater-sql/shearwater/internal/cache"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/storage"
	"github.com/shearwater-sql/shearwater/internal/storage/prefetch"
)

// Counts are the pages and bytes that the readers of one scan have needed.
type Counts struct {
	// PagesRead counts data pages, cached or not, each once. PagesTotal counts
	// those of the chunks that were read or given to CountPages, as far as is
	// known without reading more.
	PagesRead, PagesTotal atomic.Int64
	// BytesRead is the size in the file of those pages and their dictionaries.
	BytesRead atomic.Int64
	// IndexBytes is what was read from storage in order to skip: page indexes,
	// bloom filters and the headers of pages that were passed over.
	IndexBytes atomic.Int64
}

// A Reader reads one file for one scan, opening it only if the cache lacks
// something. It is safe for concurrent use.
type Reader struct {
	// QueryID, if it is set before any read, is the query that the reader serves.
	QueryID cache.QueryID
	// NoCompaction, if set before any read, has pages cached in the encoding that they were written in.
	NoCompaction bool

	file    *File
	account *memory.Account
	counts  *Counts
	// prefetched is nil unless UsePrefetcher has been called.
	prefetched *prefetch.File
	// These are set by File.Sweep.
	isSweep bool
	spend   func() error

	mu     sync.Mutex
	handle storage.File
}

// NewReader returns a reader that charges account, and adds to counts unless
// that is nil.
func (f *File) NewReader(account *memory.Account, counts *Counts) *Reader {
	if counts == nil {
		counts = new(Counts)
	}
	return &Reader{file: f, account: account, counts: counts}
}

// Close fails with fault.Changed if the file was written while it was open, in
// which case nothing that was read can be trusted.
func (r *Reader) Close() error {
	r.ReleaseBefore(math.MaxInt64)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.handle == nil {
		return nil
	}
	err := r.handle.Close()
	r.handle = nil
	if err != nil {
		r.file.cache.Forget(r.file.Object)
	}
	return err
}

func (r *Reader) open(ctx context.Context) (_ storage.File, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.handle == nil {
		r.handle, err = r.file.store.Open(ctx, r.file.Object)
	}
	return r.handle, err
}

func (r *Reader) readAt(ctx context.Context, p []byte, offset int64) error {
	if r.prefetched != nil {
		return r.prefetched.ReadAt(ctx, p, offset)
	}
	return r.readDirectly(ctx, p, offset)
}

func (r *Reader) readDirectly(ctx context.Context, p []byte, offset int64) error {
	if r.spend != nil && r.file.IsRemote() && !r.file.hasOnDisk(offset, int64(len(p))) {
		if err := r.spend(); err != nil {
			return err
		}
	}
	handle, err := r.open(ctx)
	if err != nil {
		return err
	}
	return handle.ReadAt(ctx, p, offset)
}

// A RowGroupReader holds what the readers of one row group share: dictionaries
// and indexes, each loaded once. It is safe for concurrent use.
type RowGroupReader struct {
	reader *Reader
	number int
	rows   int64

	mu     sync.Mutex
	chunks map[*Column]*chunkReader
}

// RowGroup returns a reader of row group i.
func (r *Reader) RowGroup(i int) *RowGroupReader {
	return &RowGroupReader{reader: r, number: i, rows: r.file.RowGroups[i].Rows, chunks: map[*Column]*chunkReader{}}
}

// Close releases the dictionaries. Nothing that was read may be used afterwards.
func (g *RowGroupReader) Close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, c := range g.chunks {
		if d := c.dictionary.value.Load(); d != nil {
			d.release()
		}
		c.decoded.entry.Close()
	}
	clear(g.chunks)
}

// CountPages adds the data pages of columns to Counts.PagesTotal.
func (g *RowGroupReader) CountPages(columns []*Column) {
	for _, column := range columns {
		for _, leaf := range g.leavesOf(column) {
			c := g.chunk(leaf)
			c.countKnownPages(max(int64(c.dataPages), min(g.rows, 1)))
		}
	}
}

func (g *RowGroupReader) leavesOf(c *Column) []*Column {
	return g.reader.file.Schema.leaves[c.firstLeaf:c.endLeaf]
}

func (g *RowGroupReader) chunk(leaf *Column) *chunkReader {
	g.mu.Lock()
	defer g.mu.Unlock()
	c := g.chunks[leaf]
	if c == nil {
		c = &chunkReader{
			Reader: g.reader, chunk: &g.reader.file.chunksOf(g.number, leaf)[0], leaf: leaf, rowGroup: g.number,
			rows: g.rows,
		}
		g.chunks[leaf] = c
	}
	return c
}

// A chunkReader is the shared state of one leaf in one row group.
type chunkReader struct {
	*Reader
	*chunk
	leaf     *Column
	rowGroup int
	rows     int64
	// cachesAll has pages cached on their first use.
	cachesAll bool

	dictionary  lazy[dictionary]
	offsetIndex lazy[offsetIndex]
	decoded     decodedReader

	counting   sync.Mutex
	counted    map[int64]struct{} // pages, by offset
	pagesRead  int64
	pagesKnown int64
}

// lazy is a value that is loaded once, or again after a failure.
type lazy[T any] struct {
	value   atomic.Pointer[T]
	loading sync.Mutex
}

func (l *lazy[T]) get(load func() (*T, error)) (*T, error) {
	l.loading.Lock()
	defer l.loading.Unlock()
	if value := l.value.Load(); value != nil {
		return value, nil
	}
	value, err := load()
	if err == nil {
		l.value.Store(value)
	}
	return value, err
}

// The kinds of cache entry.
const (
	cachedPage = iota
	cachedDictionary
	cachedHeader
	cachedOffsetIndex
	cachedPageBounds
	cachedBloomFilter
	cachedDecodedChunk
	// These keys have no value. A recorded miss marks a chunk as warmed, as used by a query, or as one that
	// cannot be kept decoded.
	warmedChunk
	usedChunk
	undecodableChunk
)

func (c *chunkReader) key(kind int32, offset int64) cache.Key {
	key := c.file.key(kind, c.rowGroup, c.leaf)
	key.Offset = offset
	return key
}

func (f *File) key(kind int32, rowGroup int, c *Column) cache.Key {
	return cache.Key{Object: f.Object, Part: int32(rowGroup*len(f.Schema.leaves) + c.firstLeaf), Kind: kind}
}

func (c *chunkReader) end() int64 { return c.start + c.size }

// countKnownPages records that the chunk has at least n data pages.
func (c *chunkReader) countKnownPages(n int64) {
	c.counting.Lock()
	defer c.counting.Unlock()
	c.raisePagesKnown(n)
}

func (c *chunkReader) raisePagesKnown(n int64) {
	if n > c.pagesKnown {
		c.counts.PagesTotal.Add(n - c.pagesKnown)
		c.pagesKnown = n
	}
}

// countPage counts the page at offset, unless another worker has.
func (c *chunkReader) countPage(offset int64, h *pageHeader) {
	c.counting.Lock()
	defer c.counting.Unlock()
	if _, again := c.counted[offset]; again {
		return
	}
	if c.counted == nil {
		c.counted = map[int64]struct{}{}
	}
	c.counted[offset] = struct{}{}
	c.counts.BytesRead.Add(h.total())
	if h.kind != dictionaryPage {
		c.pagesRead++
		c.raisePagesKnown(c.pagesRead)
		c.counts.PagesRead.Add(1)
	}
}

// readIndex reads metadata into a buffer that the caller releases.
func (c *chunkReader) readIndex(ctx context.Context, offset, size int64) (*memory.Buffer, error) {
	buffer := c.account.Buffer(int(size))
	if err := c.readAt(ctx, buffer.Bytes, offset); err != nil {
		buffer.Release()
		return nil, err
	}
	c.counts.IndexBytes.Add(size)
	return buffer, nil
}
