// Package indexer adds a table's files to its indexes: in the background, or for CALL index.
package indexer

import (
	"cmp"
	"context"
	"slices"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/catalog/index"
	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/exec/scan"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/parquet"
	"github.com/shearwater-sql/shearwater/internal/storage"
	"github.com/shearwater-sql/shearwater/internal/storage/prefetch"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// Extend adds to an index the files that a scan wanted, on the calling goroutine. It calls pause between
// short steps, and gives way to a statement that builds the same index.
func Extend(
	table *catalog.Snapshot, want scan.IndexWant, sweeper parquet.Sweeper, batchRows int, pause func(),
) (err error) {
	ctx := context.Background()
	build, err := want.Index.Begin(ctx, batchRows)
	if err != nil {
		return err
	}
	defer build.End(sweeper.Memory)
	builder := build.NewBuilder(sweeper, 1, func() {
		if build.IsWanted() {
			fault.Raise(index.ErrWanted)
		}
		pause()
	})
	defer func() { err = cmp.Or(err, builder.Close()) }()
	files := slices.Compact(slices.Sorted(slices.Values(want.Files)))
	known := table.KnownFooters()
	for _, file := range files {
		// A footer that found no room in memory has to be read again.
		if known.Files[file].Parquet == nil && storage.IsURL(table.Files[file].Path) {
			if err := sweeper.Spend(); err != nil {
				return err
			}
		}
	}
	return table.EachPiece(ctx, sweeper.Memory, files, func(footers *catalog.Footers, start, end int) error {
		for _, chunk := range lackingChunks(build, footers, want.Column, files[start:end]) {
			// A query that needs a damaged chunk will report it.
			err := builder.Add(ctx, chunk.Chunk, footers.Source(want.Column, chunk.file))
			if err != nil && fault.KindOf(err) != fault.Damaged {
				return err
			}
		}
		return nil
	})
}

type fileChunk struct {
	index.Chunk
	file int32
}

// lackingChunks returns the chunks of a column, in some files, that are yet to be added to an index.
func lackingChunks(
	build *index.Build, footers *catalog.Footers, column *catalog.Column, files []int32,
) (all []fileChunk) {
	for _, file := range files {
		footer := footers.Files[file]
		for group := range footer.EndRowGroup - footer.FirstRowGroup {
			if chunk, indexable := footers.Chunk(column, file, group); indexable && build.Lacks(chunk) {
				all = append(all, fileChunk{chunk, file})
			}
		}
	}
	return all
}

// Build adds all of a table's files to each index that suits a column, on a query's workers.
func Build(q *pipeline.Query, budget *prefetch.Budget, table *catalog.Snapshot, column *catalog.Column) error {
	for kind := range index.KindCount {
		if x := table.Indexes.Of(column.Field, kind); x != nil {
			x.Request()
			if err := buildIndex(q, budget, table, column, x); err != nil {
				return err
			}
		}
	}
	return nil
}

func buildIndex(
	q *pipeline.Query, budget *prefetch.Budget, table *catalog.Snapshot, column *catalog.Column, x *index.Index,
) (err error) {
	build, err := x.Begin(q.Context, q.BatchRows)
	if err != nil {
		return err
	}
	defer build.End(q.Memory)
	files := vector.Sequence(nil, 0, len(table.Files))
	return table.EachPiece(q.Context, q.Memory, files, func(footers *catalog.Footers, start, end int) error {
		for _, file := range files[start:end] {
			if err := footers.Files[file].Err; err != nil {
				return err
			}
		}
		chunks := lackingChunks(build, footers, column, files[start:end])
		closings := make([]error, q.Workers)
		err := q.Run(len(chunks), func(w *pipeline.Worker, _ pipeline.Push) func(int) error {
			sweeper := parquet.Sweeper{Memory: w.Memory, Prefetch: budget}
			builder := build.NewBuilder(sweeper, min(q.Workers, len(chunks)), func() {
				if err := w.Yield(); err != nil {
					fault.Raise(err)
				}
			})
			w.Defer(func() { closings[w.Index] = builder.Close() })
			ctx := prefetch.OnWait(w.Context, w.ReleaseCore)
			return func(i int) error {
				return builder.Add(ctx, chunks[i].Chunk, footers.Source(column, chunks[i].file))
			}
		}, pipeline.Discard)
		return cmp.Or(err, cmp.Or(closings...))
	})
}
