package join

import (
	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/optimization"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// minRangeBatches is the least work that is worth handing to another core.
const minRangeBatches = 4

// A chunkVisitor receives a chunk with the number of its first row, and an arena that lasts for the call.
type chunkVisitor func(arena *memory.Arena, batch *vector.Batch, first int)

// rangesOf returns into how many ranges a pass over build rows is divided. With few workers it is one,
// since the passes of a build keep them all busy.
func (j *join) rangesOf(rows int) int {
	if j.query.Workers < minShards || !j.query.Enabled(optimization.ShardedJoinBuild) {
		return 1
	}
	return max(min(rows/j.query.BatchRows/minRangeBatches, 2*j.query.Workers), 1)
}

// eachChunk visits each chunk in order.
func eachChunk(w *pipeline.Worker, chunks []chunk, visit chunkVisitor) error {
	first := 0
	for _, chunk := range chunks {
		if err := w.WithScratchArena(func() error { visit(w.Arena, chunk.Batch, first); return nil }); err != nil {
			return err
		}
		first += chunk.Len
	}
	return nil
}

// eachChunkInRanges divides the chunks into ranges, and visits those on any idle cores.
func eachChunkInRanges(w *pipeline.Worker, chunks []chunk, ranges int, visit chunkVisitor) error {
	if ranges == 1 {
		return eachChunk(w, chunks, visit)
	}
	firsts := make([]int, len(chunks)+1)
	for i, chunk := range chunks {
		firsts[i+1] = firsts[i] + chunk.Len
	}
	return w.ParallelFor(ranges, func(part, _ int) error {
		arena := memory.NewArena(w.Query.Memory)
		defer arena.Close()
		for i := part * len(chunks) / ranges; i < (part+1)*len(chunks)/ranges; i++ {
			visit(arena, chunks[i].Batch, firsts[i])
			arena.Reset()
		}
		return w.Context.Err()
	})
}
