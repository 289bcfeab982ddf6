package scan

import (
	"slices"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/prune"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// selectFiles prunes files by partition values, and then by the statistics in the table's log.
func (s *scan) selectFiles() candidates {
	byPartition := s.conjunctsUsing(func(c *catalog.Column) bool { return s.enabled.partitions && c.Partition != nil })
	files := s.candidateFiles(byPartition)
	c := candidates{files, memory.Alloc[conjunctSet](s.arena, len(files))}
	vector.Fill(c.pending, 1<<len(s.conjuncts)-1)

	c = s.pruneZones(s.arena, c, byPartition, s.describeFiles)
	s.report.filesByPartition = int64(len(s.Table.Files) - len(c.zones))

	before := len(c.zones)
	if s.enabled.fileStats {
		byBounds := s.conjunctsUsing(func(c *catalog.Column) bool { return c.FileBounds != nil })
		c = s.pruneByStatistics(c, byBounds, s.describeFiles)
		c = s.pruneEachFile(c, s.conjunctsUsing(func(c *catalog.Column) bool { return c.MayContain != nil }))
	}
	s.report.filesByStatistics = int64(before - len(c.zones))
	return s.pruneFilesByIndexes(c)
}

// conjunctsUsing returns the conjuncts that can prune by a column of some kind.
func (s *scan) conjunctsUsing(kind func(*catalog.Column) bool) (conjuncts conjunctSet) {
	for index, conjunct := range s.conjuncts {
		if slices.ContainsFunc(conjunct.slots, func(slot int) bool { return kind(s.sources[slot]) }) {
			conjuncts |= 1 << index
		}
	}
	return conjuncts
}

// candidateFiles returns, in order, the files worth testing one by one. It prunes blocks of a
// partition key's index, using the single-key conjunct that leaves the fewest files.
func (s *scan) candidateFiles(byPartition conjunctSet) []int32 {
	if s.Files != nil {
		return slices.Clone(s.Files)
	}
	if !s.enabled.partitionIndex {
		return vector.Sequence(s.arena, 0, len(s.Table.Files))
	}
	var best [][]int32
	count := len(s.Table.Files)
	for index := range byPartition.all() {
		conjunct := s.conjuncts[index]
		if len(conjunct.slots) > 1 || s.sources[conjunct.slots[0]].Index() == nil {
			continue
		}
		key := s.sources[conjunct.slots[0]].Index()
		zones := prune.Zones{Len: len(key.Blocks), Column: func(expr.ColumnID) prune.ColumnStats {
			return prune.ColumnStats{Bounds: key.Bounds}
		}}
		var blocks [][]int32
		var files int
		for i, verdict := range prune.Evaluate(s.arena, conjunct.predicate, zones) {
			if verdict != prune.NoRow {
				blocks = append(blocks, key.Blocks[i])
				files += len(key.Blocks[i])
			}
		}
		if files < count {
			best, count = blocks, files
		}
	}
	// Sorting most of the files would cost more than testing all of them.
	if count > len(s.Table.Files)/4 {
		return vector.Sequence(s.arena, 0, len(s.Table.Files))
	}
	files := slices.Concat(best...)
	slices.Sort(files)
	return files
}

// pruneEachFile prunes files one at a time, by asking the table's log which values each may
// hold.
func (s *scan) pruneEachFile(c candidates, conjuncts conjunctSet) (kept candidates) {
	if conjuncts == 0 {
		return c
	}
	arena := memory.NewArena(s.query.Memory)
	defer arena.Close()
	for i, file := range c.zones {
		describe := func(files []int32) prune.Zones {
			return prune.Zones{Len: len(files), Column: func(id expr.ColumnID) (stats prune.ColumnStats) {
				if mayContain := s.Sources[id].MayContain; mayContain != nil {
					stats.MayContain = func(values *vector.Vector) bool { return mayContain(int(file), values) }
				}
				return stats
			}}
		}
		one := candidates{[]int32{file}, []conjunctSet{c.pending[i]}}
		left := s.pruneZones(arena, one, conjuncts&c.pending[i], describe)
		if len(left.zones) > 0 {
			kept.add(file, left.pending[0])
		}
		arena.Reset()
	}
	return kept
}
