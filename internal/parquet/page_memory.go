package parquet

import (
	"context"
	"math"

	"github.com/shearwater-sql/shearwater/internal/cache"
	"github.com/shearwater-sql/shearwater/internal/invariants"
	"github.com/shearwater-sql/shearwater/internal/memory"
)

// A pageMemory holds the memory of one decoded page or dictionary. For the cache it comes from
// the Go heap, and the query is charged only while decoding. Otherwise it is pooled, and has
// one owner who releases it.
type pageMemory struct {
	account *memory.Account
	pooled  bool
	buffers []*memory.Buffer
	heap    int64
	// blocks are what alloc took from the heap. Only the invariants build lists them.
	blocks [][]byte
}

// alloc is an encoding.Allocator.
func (m *pageMemory) alloc(n int) []byte {
	if m.pooled {
		buffer := m.account.Buffer(n)
		m.buffers = append(m.buffers, buffer)
		return buffer.Bytes
	}
	m.charge(int64(n + memory.Slack))
	block := memory.Make[byte](n+memory.Slack, n+memory.Slack)
	if invariants.Enabled {
		invariants.Uninitialized.Fill(block)
		m.blocks = append(m.blocks, block)
	}
	return block[:n]
}

// clone returns a copy of b, which is nil only if b is.
func (m *pageMemory) clone(b []byte) []byte {
	if b == nil {
		return nil
	}
	return append(m.alloc(len(b))[:0], b...)
}

// charge reserves memory that is about to be taken from the Go heap.
func (m *pageMemory) charge(bytes int64) {
	m.account.MustReserve(bytes)
	m.heap += bytes
}

// release frees the memory. It does nothing for nil, which is the pageMemory of a cached page.
func (m *pageMemory) release() {
	if m == nil {
		return
	}
	for _, buffer := range m.buffers {
		buffer.Release()
	}
	if m.heap > 0 {
		m.account.Release(m.heap)
	}
	m.buffers = nil
	m.heap = 0
}

// handTo leaves the release of a page's memory to arena.
func (m *pageMemory) handTo(arena *memory.Arena) {
	if m == nil {
		return
	}
	for _, buffer := range m.buffers {
		arena.Adopt(buffer)
	}
	m.buffers = nil
}

// owned returns m if it is pooled, and so must be released by its user, and otherwise nil.
func (m *pageMemory) owned() *pageMemory { return either(m.pooled, m, nil) }

// A cached page takes at most 1/pageBudgetDivisor of the budget. It is charged to nobody if it is
// evicted while a worker reads it.
const pageBudgetDivisor = 64

// shouldCache reports whether to cache a page of the given uncompressed size. Filling the
// cache costs more than reading a local page again, so a local page is admitted only when a
// second query misses it. One sweep of a table thus pays nothing. A page that is decoded on disk
// saves too little to evict another.
func (c *chunkReader) shouldCache(key cache.Key, size int64) bool {
	tier := c.file.cache.Data()
	switch {
	case !tier.Admits(size) || size > c.account.Limit()/pageBudgetDivisor:
		return false
	case c.isSweep:
		return c.cachesAll
	case c.decodedChunk() != nil:
		return tier.HasMissed(key, c.QueryID) && tier.Room() > tier.Capacity()/2
	default:
		return tier.HasMissed(key, c.QueryID) || c.file.NeedsRequests(c.rowGroup, c.leaf)
	}
}

// decodeOnce decodes a page of the given uncompressed size: through the cache if it should be
// cached, and otherwise into pooled memory.
func decodeOnce[T any](
	ctx context.Context, c *chunkReader, key cache.Key, size int64, decode func(*pageMemory) (*T, error),
) (*T, error) {
	tier := c.file.cache.Data()
	if !c.shouldCache(key, size) {
		if !c.isSweep {
			tier.RecordMiss(key, c.QueryID)
		}
		tier = nil
	}
	return cache.Load(ctx, tier, key, func() (value *T, _ int64, err error) {
		m := &pageMemory{account: c.account, pooled: tier == nil}
		defer func() {
			if value == nil || !m.pooled {
				m.release()
			}
		}()
		value, err = decode(m)
		if invariants.Enabled {
			invariants.Freeze(m.blocks...)
		}
		// If the file may have changed, the page must not be cached: a query served from the cache would never
		// notice. The size returned is too large for any cache tier.
		if !m.pooled && c.file.Verify(ctx) != nil {
			return value, math.MaxInt64, err
		}
		const overhead = 256
		return value, m.heap + overhead, err
	})
}
