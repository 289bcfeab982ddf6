package scan

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/catalog/index"
	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/prune"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// An index pays for itself in a scan if it rules out 1/payingDivisor of what it is asked about.
const payingDivisor = 10

// indexes are those that the server has built of a scan's filtered columns.
type indexes struct {
	views map[indexSlot]*index.View
	// These are by kind. conjuncts has those that read a column with such an index, and offered counts the
	// rows that reached it.
	conjuncts [index.KindCount]conjunctSet
	offered   [index.KindCount]atomic.Int64

	mu        sync.Mutex
	probes    map[probeKey]*index.Probe
	consulted map[indexSlot]bool
}

// An indexSlot names an index of one of the scan's columns.
type indexSlot struct {
	kind index.Kind
	slot int
}

// A probeKey names a search of an index, for the values of an expression or for text.
type probeKey struct {
	indexSlot
	values *vector.Vector
	text   string
}

// findIndexes finds the indexes of the columns that the conjuncts read.
func (s *scan) findIndexes() {
	if s.Table.Indexes == nil {
		return
	}
	x := &s.indexes
	x.views, x.probes, x.consulted = map[indexSlot]*index.View{}, map[probeKey]*index.Probe{}, map[indexSlot]bool{}
	for number, conjunct := range s.conjuncts {
		for _, slot := range conjunct.slots {
			for kind := range index.KindCount {
				if view := s.indexOf(indexSlot{kind, slot}).View(); view != nil {
					x.views[indexSlot{kind, slot}] = view
					x.conjuncts[kind] |= 1 << number
				}
			}
		}
	}
}

// indexOf returns an index, which may be empty, or nil if the scan can have none such.
func (s *scan) indexOf(at indexSlot) *index.Index {
	if !s.enabled.indexes[at.kind] || s.sources[at.slot].Partition != nil {
		return nil
	}
	return s.Table.Indexes.Of(s.sources[at.slot].Field, at.kind)
}

// probe returns a search, which all the scan's workers share. It is nil if the index cannot tell.
func (s *scan) probe(key probeKey) *index.Probe {
	x := &s.indexes
	x.mu.Lock()
	defer x.mu.Unlock()
	probe, known := x.probes[key]
	if !known {
		if key.kind == index.Values {
			probe = x.views[key.indexSlot].ProbeValues(s.query.Memory, key.values)
		} else {
			probe = x.views[key.indexSlot].ProbeText(s.query.Memory, key.text)
		}
		x.probes[key] = probe
		x.consulted[key.indexSlot] = x.consulted[key.indexSlot] || probe != nil
	}
	return probe
}

// A zoneTest asks a probe of a column about one zone.
type zoneTest func(probe *index.Probe, column *catalog.Column, zone int) (mayHold bool)

// withFilters adds to the statistics of zones the value and n-gram indexes, up to one kind.
func (s *scan) withFilters(arena *memory.Arena, zones prune.Zones, upTo index.Kind, test zoneTest) prune.Zones {
	ask := func(key probeKey) []bool {
		probe := s.probe(key)
		if probe == nil {
			return nil
		}
		mayHold := memory.Alloc[bool](arena, zones.Len)
		for zone := range mayHold {
			mayHold[zone] = test(probe, s.sources[key.slot], zone)
		}
		return mayHold
	}
	return prune.Zones{Len: zones.Len, Column: func(id expr.ColumnID) prune.ColumnStats {
		stats := zones.Column(id)
		if at := (indexSlot{index.Values, s.slots[id]}); at.kind <= upTo && s.indexes.views[at] != nil {
			stats.MayHoldValue = func(values *vector.Vector) []bool { return ask(probeKey{at, values, ""}) }
		}
		if at := (indexSlot{index.Ngrams, s.slots[id]}); at.kind <= upTo && s.indexes.views[at] != nil {
			stats.MayHoldText = func(text string) []bool { return ask(probeKey{at, nil, text}) }
		}
		return stats
	}}
}

// filterKinds are the kinds of index that are probed.
var filterKinds = []index.Kind{index.Values, index.Ngrams}

// pruneFilesByIndexes prunes the files whose footers do not fit in memory, and would have to be read again.
func (s *scan) pruneFilesByIndexes(c candidates) candidates {
	footers := s.Table.KnownFooters()
	if !footers.HasOutlines() {
		return c
	}
	rows := func(files []int32) (rows int64) {
		for _, file := range files {
			rows += footers.RowsOf(file)
		}
		return rows
	}
	for _, kind := range filterKinds {
		files, before := len(c.zones), rows(c.zones)
		c = s.pruneZones(s.arena, c, s.indexes.conjuncts[kind], func(files []int32) prune.Zones {
			return s.withFilters(s.arena, s.describeFiles(files), kind,
				func(probe *index.Probe, column *catalog.Column, zone int) bool {
					chunk, indexable := footers.Chunk(column, files[zone], 0)
					return !indexable || probe.FileMayHold(chunk)
				})
		})
		skipped := before - rows(c.zones)
		s.indexes.offered[kind].Add(skipped)
		s.report.byIndex[kind].add(Skipped{Files: int64(files - len(c.zones))}, skipped)
	}
	return c
}

// pruneRowGroupsByIndexes prunes row groups before any is opened.
func (s *scan) pruneRowGroupsByIndexes(c candidates) candidates {
	rows := func(groups []int32) (rows int64) {
		for _, id := range groups {
			rows += s.footers.RowGroups[id].Rows
		}
		return rows
	}
	for _, kind := range filterKinds {
		if s.indexes.conjuncts[kind] == 0 {
			continue
		}
		groups, before := len(c.zones), rows(c.zones)
		c = s.pruneZones(s.arena, c, s.indexes.conjuncts[kind], func(groups []int32) prune.Zones {
			return s.withFilters(s.arena, s.describeRowGroups(s.arena, groups), kind,
				func(probe *index.Probe, column *catalog.Column, zone int) bool {
					group := s.footers.RowGroups[groups[zone]]
					chunk, indexable := s.footers.Chunk(column, group.File, group.Index)
					return !indexable || probe.MayHold(chunk, 0, group.Rows)
				})
		})
		skipped := before - rows(c.zones)
		s.indexes.offered[kind].Add(skipped)
		s.report.byIndex[kind].add(Skipped{RowGroups: int64(groups - len(c.zones))}, skipped)
	}
	return c
}

// indexedChunk returns a column of the row group, and the view that has it in some kind of index, or nil.
func (g *rowGroup) indexedChunk(at indexSlot) (index.Chunk, *index.View) {
	view := g.indexes.views[at]
	if view == nil {
		return index.Chunk{}, nil
	}
	chunk, indexable := g.footers.Chunk(g.sources[at.slot], g.File, g.Index)
	if !indexable || !view.Covers(chunk) {
		return chunk, nil
	}
	return chunk, view
}

// builtZoneMap returns the zone map that the server has built of a column. The bounds are nil if there is none.
func (g *rowGroup) builtZoneMap(slot int) (starts []int64, _ *vector.Bounds) {
	at := indexSlot{index.ZoneMap, slot}
	chunk, view := g.indexedChunk(at)
	if view == nil || !g.canPruneBy(slot, g.pending) {
		return nil, nil
	}
	bounds := view.Bounds(chunk)
	if bounds == nil {
		return nil, nil
	}
	g.indexes.mu.Lock()
	defer g.indexes.mu.Unlock()
	g.indexes.consulted[at] = true
	return view.ZoneStarts(chunk), bounds
}

// filterStarts returns where the zones begin of a column's value or n-gram index, if the scan searches it.
func (g *rowGroup) filterStarts(at indexSlot) []int64 {
	chunk, view := g.indexedChunk(at)
	if view == nil || !g.indexes.wasConsulted(at) {
		return nil
	}
	return view.ZoneStarts(chunk)
}

func (x *indexes) wasConsulted(at indexSlot) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.consulted[at]
}

// canPruneBy reports whether min/max statistics of a slot could decide one of some conjuncts.
func (s *scan) canPruneBy(slot int, conjuncts conjunctSet) bool {
	for number := range conjuncts.all() {
		conjunct := s.conjuncts[number]
		if slices.Contains(conjunct.slots, slot) && PruningObstacle(conjunct.predicate) == nil {
			return true
		}
	}
	return false
}

// recordIndexUse tells each index that the scan consulted whether it paid. Several of one kind share
// what they skipped, but for a filter that ruled out next to nothing.
func (s *scan) recordIndexUse() {
	x := &s.indexes
	tested, ruledOut := map[indexSlot]int{}, map[indexSlot]int{}
	for key, probe := range x.probes {
		if probe != nil {
			some, out := probe.Zones()
			tested[key.indexSlot] += some
			ruledOut[key.indexSlot] += out
		}
	}
	for at, consulted := range x.consulted {
		offered, skipped := x.offered[at.kind].Load(), s.report.byIndex[at.kind].allRows.Load()
		if ruledOut[at]*payingDivisor < tested[at] {
			skipped = 0
		}
		if consulted && offered > 0 {
			x.views[at].RecordUse(skipped*payingDivisor >= offered, skipped)
		}
	}
}
