package scan

import (
	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/prune"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// Up to maxVerifiedFiles are checked for a change in place before their footers may rule
// them out. With more, those system calls would be most of a lookup's time.
const maxVerifiedFiles = 64

// candidates are zones (files, row groups or runs of pages) that may hold matching rows, each
// with the conjuncts that statistics have not decided.
type candidates struct {
	zones   []int32
	pending []conjunctSet
}

func allZones(arena *memory.Arena, n int, pending conjunctSet) candidates {
	c := candidates{vector.Sequence(arena, 0, n), memory.Alloc[conjunctSet](arena, n)}
	vector.Fill(c.pending, pending)
	return c
}

func (c *candidates) add(zone int32, pending conjunctSet) {
	c.zones, c.pending = append(c.zones, zone), append(c.pending, pending)
}

// pruneZones evaluates conjuncts in order on the statistics that describe gives. It drops the
// zones that no row passes, and clears a pending conjunct that every row passes. It overwrites
// c.
func (s *scan) pruneZones(
	arena *memory.Arena, c candidates, conjuncts conjunctSet, describe func(zones []int32) prune.Zones,
) candidates {
	for index := range conjuncts.all() {
		kept := candidates{c.zones[:0], c.pending[:0]}
		for i, verdict := range prune.Evaluate(arena, s.conjuncts[index].predicate, describe(c.zones)) {
			switch verdict {
			case prune.NoRow:
			case prune.Maybe:
				kept.add(c.zones[i], c.pending[i])
			case prune.EveryRow:
				kept.add(c.zones[i], c.pending[i]&^(1<<index))
			}
		}
		c = kept
	}
	return c
}

// pruneByStatistics is pruneZones for the bounds of files or row groups. It counts what each conjunct rules out.
func (s *scan) pruneByStatistics(c candidates, conjuncts conjunctSet, describe func([]int32) prune.Zones) candidates {
	for index := range conjuncts.all() {
		before := len(c.zones)
		c = s.pruneZones(s.arena, c, 1<<index, describe)
		s.yields[index].pruned += before - len(c.zones)
	}
	return c
}

// selectRowGroups prunes the row groups of some files, whose footers the scan has, by min/max statistics.
func (s *scan) selectRowGroups(files candidates) (groups candidates, err error) {
	groups = candidates{
		memory.Alloc[int32](s.arena, len(files.zones))[:0], memory.Alloc[conjunctSet](s.arena, len(files.zones))[:0],
	}
	s.verified = s.Table.Manifest == nil && len(files.zones) <= maxVerifiedFiles
	for i, index := range files.zones {
		file := s.footers.Files[index]
		if file.Err != nil {
			return groups, file.Err
		}
		if s.verified {
			if err := file.Parquet.Verify(s.query.Context); err != nil {
				return groups, err
			}
		}
		for id := file.FirstRowGroup; id < file.EndRowGroup; id++ {
			if s.footers.RowGroups[id].Rows > 0 && s.Span.Has(s.footers.RowGroups[id]) {
				groups.add(id, files.pending[i])
			}
		}
	}
	byStatistics := s.conjunctsUsing(func(c *catalog.Column) bool {
		return s.enabled.rowGroupStats && c.Partition == nil
	})
	for index, conjunct := range s.conjuncts {
		if s.enabled.pruning && len(conjunct.slots) == 0 {
			byStatistics |= 1 << index
		}
	}
	before := len(groups.zones)
	groups = s.pruneByStatistics(groups, byStatistics, func(zones []int32) prune.Zones {
		return s.describeRowGroups(s.arena, zones)
	})
	s.report.groupsByStatistics += int64(before - len(groups.zones))
	return s.pruneRowGroupsByIndexes(groups), nil
}
