package join

import (
	"slices"

	"github.com/shearwater-sql/shearwater/internal/exec/hashtable"
	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/optimization"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

const (
	// Below minShards workers, copying columns and building runtime filters keeps the others
	// busy. Above maxShards, a probe batch has too few rows for each shard.
	minShards, maxShards = 4, 16
	// minShardBatches is the least work that is worth a shard.
	minShardBatches = 16
	// Sharding costs every probe row another hash, so it pays only up to this many probe rows
	// for each build row and worker.
	maxProbePerBuildRow = 2
	// Integer keys that span at most denseSpan values a row get a rank bitmap. Workers
	// build that together, and sharding would make the keys sparse.
	denseSpan = 12
)

// shardCount returns how many shards the index should have, so that workers can build it in
// parallel.
func (j *join) shardCount(chunks []chunk, rows int, probeRows int64) int {
	count := min(j.query.Workers, rows/j.query.BatchRows/minShardBatches, maxShards)
	if count < minShards || !j.query.Enabled(optimization.ShardedJoinBuild) ||
		probeRows > int64(maxProbePerBuildRow*rows*j.query.Workers) {
		return 1
	}
	if len(j.Keys) == 1 {
		// The first and last chunks give a good estimate of the span, whether keys are sorted or
		// random.
		first, last := chunks[0].Columns[j.build.keys[0]], chunks[len(chunks)-1].Columns[j.build.keys[0]]
		layout := first.Type.PhysicalType()
		if layout == types.Int32s && spanOf[int32](first, last) <= uint64(denseSpan*rows) ||
			layout == types.Int64s && spanOf[int64](first, last) <= uint64(denseSpan*rows) {
			return 1
		}
	}
	return count
}

func spanOf[T int32 | int64](a, b *vector.Vector) uint64 {
	values := slices.Concat(vector.Values[T](a), vector.Values[T](b))
	return uint64(slices.Max(values)) - uint64(slices.Min(values))
}

// splitIntoShards distributes the rows of chunks among count shards, by the hashes of their
// keys.
func (b *buildSide) splitIntoShards(chunks []chunk, count int) ([]*shard, error) {
	shards := make([]*shard, count)
	keyTypes := pipeline.Pick(b.build.types, b.build.keys)
	for i := range shards {
		keys := hashtable.NewTable(b.account, keyTypes, b.query.Env.Disabled)
		shards[i] = &shard{chunks: slices.Clone(chunks), keys: keys}
	}
	if count > 1 {
		if err := b.runBatches(len(chunks), func(w *pipeline.Worker, _ pipeline.Push) func(int) error {
			kept := b.locals[w.Index].open(b.account).values
			return func(at int) error {
				batch := chunks[at].Batch
				for i, rows := range rowsByShard(w.Arena, b.build.keysOf(batch), batch.Len, count) {
					keptRows := memory.Alloc[int32](kept, len(rows))
					copy(keptRows, rows)
					shards[i].chunks[at].Batch = batch.Take(kept, keptRows)
				}
				return nil
			}
		}, pipeline.Discard); err != nil {
			return nil, err
		}
	}
	first := 0
	for _, s := range shards {
		for _, chunk := range s.chunks {
			s.rows += chunk.Len
		}
		s.first = first
		first += s.rows
	}
	return shards, nil
}

// rowsByShard returns which of n rows belong to each shard, ascending.
func rowsByShard(arena *memory.Arena, columns []*vector.Vector, n, shards int) [][]int32 {
	var counts [maxShards]int
	rows := memory.Alloc[int32](arena, n*shards)
	for row, hash := range hashtable.Hash(arena, columns, n) {
		shard := int(hash >> 32 * uint64(shards) >> 32)
		rows[shard*n+counts[shard]] = int32(row)
		counts[shard]++
	}
	lists := make([][]int32, shards)
	for shard := range lists {
		lists[shard] = rows[shard*n:][:counts[shard]]
	}
	return lists
}
