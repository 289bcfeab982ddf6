package scan

import (
	"slices"
	"sync/atomic"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/catalog/index"
	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/prune"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

const (
	// An index is wanted for a conjunct that was tested in vain on at least minBarrenBatches.
	minBarrenBatches = 4
	// A zone map can skip single batches, so it is wanted if 1/zoneMapDivisor of them were in vain. A filter skips
	// only whole pages, so it is wanted if all but 1/filterDivisor were.
	zoneMapDivisor, filterDivisor = 4, 8
	// A column is not sorted if each match costs minUnsortedBatches in vain, which is more than two pages.
	minUnsortedBatches = 12
)

// An IndexWant is an index that would have let a scan skip much of some files, had it covered them.
type IndexWant struct {
	Index  *index.Index
	Column *catalog.Column
	Files  []int32
}

// A conjunctYield is what reading has shown of a conjunct.
type conjunctYield struct {
	// barren counts the rows of the batches in which no row passed, and fruitful those of the others.
	barren, fruitful atomic.Int64
	// pruned counts the files and row groups that the files' own statistics ruled out by it.
	pruned int
}

// noteIndexWants adds to the report the indexes that lacked some of the row groups that were opened.
func (s *scan) noteIndexWants(groups []*rowGroup) {
	if s.Table.Indexes == nil || len(s.conjuncts) == 0 {
		return
	}
	groups = slices.DeleteFunc(slices.Clone(groups), func(g *rowGroup) bool { return !g.neededData })
	for _, at := range s.usefulIndexes(groups) {
		want := IndexWant{Index: s.indexOf(at), Column: s.sources[at.slot]}
		if want.Index == nil {
			continue
		}
		want.Files = s.filesLacking(at, groups)
		s.report.addWant(want)
	}
}

// filesLacking returns the files of those row groups that an index should cover and does not.
func (s *scan) filesLacking(at indexSlot, groups []*rowGroup) (files []int32) {
	for _, g := range groups {
		chunk, indexable := s.footers.Chunk(s.sources[at.slot], g.File, g.Index)
		if indexable && at.kind.Lacks(s.indexes.views[at], chunk, s.query.BatchRows) {
			files = append(files, g.File)
		}
	}
	return files
}

// usefulIndexes returns the indexes that the scan consulted, and those that would probably have paid.
func (s *scan) usefulIndexes(groups []*rowGroup) (useful []indexSlot) {
	add := func(at indexSlot) {
		if !slices.Contains(useful, at) {
			useful = append(useful, at)
		}
	}
	for at, consulted := range s.indexes.consulted {
		if consulted {
			add(at)
		}
	}
	for number, conjunct := range s.conjuncts {
		yield := &s.yields[number]
		barren, fruitful := yield.barren.Load(), yield.fruitful.Load()
		if barren < minBarrenBatches*int64(s.query.BatchRows) {
			continue
		}
		if barren*zoneMapDivisor >= barren+fruitful && PruningObstacle(conjunct.predicate) == nil {
			for _, slot := range conjunct.slots {
				add(indexSlot{index.ZoneMap, slot})
			}
		}
		if fruitful*filterDivisor <= barren+fruitful && !s.seemsSorted(number, groups) {
			s.eachFilterAsked(conjunct.predicate, add)
		}
	}
	return useful
}

// seemsSorted reports whether a conjunct's column seems to be sorted, so that bounds serve it better than a filter. Ids
// with a prefix for each tenant seem so too, until a zone map has failed to spare the reading.
func (s *scan) seemsSorted(conjunct int, groups []*rowGroup) bool {
	yield := &s.yields[conjunct]
	lacksZoneMap := func(slot int) bool {
		at := indexSlot{index.ZoneMap, slot}
		return s.indexOf(at) != nil && s.filesLacking(at, groups) != nil
	}
	wastesLittle := yield.barren.Load() < minUnsortedBatches*max(yield.fruitful.Load(), int64(s.query.BatchRows))
	return yield.pruned >= len(groups) &&
		(wastesLittle || slices.ContainsFunc(s.conjuncts[conjunct].slots, lacksZoneMap))
}

// eachFilterAsked finds the filters that could prune by a predicate, from a dry run of the evaluator.
func (s *scan) eachFilterAsked(predicate *expr.Expr, visit func(indexSlot)) {
	prune.Evaluate(s.arena, predicate, prune.Zones{Len: 1, Column: func(id expr.ColumnID) prune.ColumnStats {
		return prune.ColumnStats{
			MayHoldValue: func(values *vector.Vector) []bool {
				if index.CanSeek(values, s.Sources[id].Type) {
					visit(indexSlot{index.Values, s.slots[id]})
				}
				return nil
			},
			MayHoldText: func(text string) []bool {
				if index.HasNgrams(text) {
					visit(indexSlot{index.Ngrams, s.slots[id]})
				}
				return nil
			},
		}
	}})
}

// addWant adds a want to the report, or its files to that of an earlier piece of the scan.
func (r *Report) addWant(want IndexWant) {
	if want.Files == nil {
		return
	}
	at := slices.IndexFunc(r.wants, func(other IndexWant) bool { return other.Index == want.Index })
	if at < 0 {
		r.wants = append(r.wants, want)
	} else {
		r.wants[at].Files = append(r.wants[at].Files, want.Files...)
	}
}

// IndexWants returns the indexes that a scan which has ended lacked. A file may be listed several times.
func (r *Report) IndexWants() []IndexWant { return r.wants }
