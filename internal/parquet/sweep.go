package parquet

import (
	"cmp"
	"context"
	"slices"

	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/storage/prefetch"
)

// A Sweeper is background work that reads whole column chunks.
type Sweeper struct {
	// Memory is charged for what is read.
	Memory *memory.Account
	// Prefetch caps what is fetched ahead.
	Prefetch *prefetch.Budget
	// Spend, unless nil, is called before each request to an object store, and may refuse it.
	Spend func() error
	// NoCompaction is as in Reader.
	NoCompaction bool
}

// Sweep calls visit with a reader for each of some columns of a row group, which visit is to read from start
// to end. Remote ones are fetched in few large requests. Only Warm brings their pages into the memory cache.
func (f *File) Sweep(
	ctx context.Context, s Sweeper, rowGroup int, columns []*Column, visit func(*RowGroupReader, *Column) error,
) error {
	var bytes int64
	for _, c := range columns {
		bytes += f.ColumnBytes(rowGroup, c)
	}
	// Small columns share requests. Large ones take turns, since each can fill the prefetcher.
	for together := range slices.Chunk(columns, either(bytes <= maxRequestBytes, max(len(columns), 1), 1)) {
		if err := f.sweepTogether(ctx, s, rowGroup, together, visit); err != nil {
			return err
		}
	}
	return nil
}

func (f *File) sweepTogether(
	ctx context.Context, s Sweeper, rowGroup int, columns []*Column, visit func(*RowGroupReader, *Column) error,
) (err error) {
	r := f.NewReader(s.Memory, nil)
	r.NoCompaction, r.isSweep, r.spend = s.NoCompaction, true, s.Spend
	defer func() { err = cmp.Or(r.Close(), err) }()
	g := r.RowGroup(rowGroup)
	defer g.Close()
	if f.IsRemote() {
		defer f.disk().Flush()
		r.UsePrefetcher(prefetch.New(ctx, s.Memory, s.Prefetch), 0)
		g.planSweep(columns).Start()
	}
	for _, c := range columns {
		if err := visit(g, c); err != nil {
			return err
		}
	}
	return nil
}

// planSweep returns the requests for all that the disk cache lacks of some columns.
func (g *RowGroupReader) planSweep(columns []*Column) prefetch.Plan {
	var ranges []prefetch.Range
	for _, c := range columns {
		for _, leaf := range g.leavesOf(c) {
			for _, whole := range g.reader.file.remoteRanges(g.number, leaf) {
				for start := whole.Start; start < whole.End; start += maxRequestBytes {
					ranges = append(ranges, prefetch.Range{
						Start: start, End: min(start+maxRequestBytes, whole.End), Use: whole.Use,
						Sequential: start > whole.Start,
					})
				}
			}
		}
	}
	return g.reader.prefetched.Plan(ranges, maxRequestBytes)
}
