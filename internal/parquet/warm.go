package parquet

import (
	"context"

	"github.com/shearwater-sql/shearwater/internal/cache"
	"github.com/shearwater-sql/shearwater/internal/fault"
)

// WasWarmed reports whether Warm has recently been called for a column of a row group. Its
// pages may have been evicted since.
func (f *File) WasWarmed(rowGroup int, c *Column) bool {
	return f.cache.Data().HasMissed(f.key(warmedChunk, rowGroup, c), cache.NoQuery)
}

// RecordUse records that a query has read a column of a row group, and reports whether another recently did.
func (f *File) RecordUse(rowGroup int, c *Column, query cache.QueryID) (again bool) {
	tier, key := f.cache.Data(), f.key(usedChunk, rowGroup, c)
	again = tier.HasMissed(key, query)
	tier.RecordMiss(key, query)
	return again
}

// Warm brings a column's pages and page index into the cache, calling pause before each
// page. The reader must be one of File.Sweep.
func (g *RowGroupReader) Warm(ctx context.Context, c *Column, pause func()) (err error) {
	defer fault.Recover(&err)
	f := g.reader.file
	f.cache.Data().RecordMiss(f.key(warmedChunk, g.number, c), cache.NoQuery)
	for _, leaf := range g.leavesOf(c) {
		p := pager{chunkReader: g.chunk(leaf), wanted: []RowRange{{0, g.rows}}}
		p.cachesAll = true
		p.nextOffset = p.start
		if err := p.visitAll(ctx, pause); err != nil {
			return err
		}
	}
	// An index grows severalfold when parsed, and must not evict what queries have asked for.
	const margin = 16
	first := g.chunk(g.leavesOf(c)[0])
	if f.cache.Metadata().Room()/margin > int64(first.offsetIndexSize)+int64(first.columnIndexSize) {
		_, _, err = g.PrunableBounds(ctx, c)
	}
	return err
}

func (p *pager) visitAll(ctx context.Context, pause func()) error {
	defer p.readBuffer.release()
	for p.nextRow < p.rows || p.mayContinue() {
		pause()
		visited, err := p.seek(ctx, p.nextRow)
		if err != nil {
			return err
		}
		visited.release()
	}
	return nil
}
