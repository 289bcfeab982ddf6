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

	// memory is charged for the probes.
	memory *memory.Account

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
	x.memory = s.query.Memory.Child()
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
			probe = x.views[key.indexSlot].ProbeValues(x.memory, key.values)
		} else {
			probe = x.views[key.indexSlot].ProbeText(x.memory, key.text)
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

// A level is files or row groups, as the indexes prune them.
type level struct {
	describe func(zones []int32) prune.Zones
	rows     func(zone int32) int64
	mayHold  func(probe *index.Probe, column *catalog.Column, zone int32) bool
	skipped  func(zones int64) Skipped
}

// pruneByFilters prunes zones by the value indexes, and then by the n-gram indexes too.
func (s *scan) pruneByFilters(c candidates, l level) candidates {
	rows := func() (rows int64) {
		for _, zone := range c.zones {
			rows += l.rows(zone)
		}
		return rows
	}
	for _, kind := range filterKinds {
		if s.indexes.conjuncts[kind] == 0 {
			continue
		}
		count, before := len(c.zones), rows()
		c = s.pruneZones(s.arena, c, s.indexes.conjuncts[kind], func(zones []int32) prune.Zones {
			return s.withFilters(s.arena, l.describe(zones), kind, func(p *index.Probe, c *catalog.Column, i int) bool {
				return l.mayHold(p, c, zones[i])
			})
		})
		skipped := before - rows()
		s.indexes.offered[kind].Add(skipped)
		s.report.byIndex[kind].add(l.skipped(int64(count-len(c.zones))), skipped)
	}
	return c
}

// pruneFilesByIndexes prunes files, if some footers do not fit in memory and would have to be read again.
func (s *scan) pruneFilesByIndexes(c candidates) candidates {
	footers := s.Table.KnownFooters()
	if !footers.HasOutlines() {
		return c
	}
	return s.pruneByFilters(c, level{
		describe: s.describeFiles,
		rows:     footers.RowsOf,
		mayHold: func(probe *index.Probe, column *catalog.Column, file int32) bool {
			chunk, indexable := footers.Chunk(column, file, 0)
			return !indexable || probe.FileMayHold(chunk)
		},
		skipped: func(files int64) Skipped { return Skipped{Files: files} },
	})
}

// pruneRowGroupsByIndexes prunes row groups before any is opened.
func (s *scan) pruneRowGroupsByIndexes(c candidates) candidates {
	return s.pruneByFilters(c, level{
		describe: func(groups []int32) prune.Zones { return s.describeRowGroups(s.arena, groups) },
		rows:     func(id int32) int64 { return s.footers.RowGroups[id].Rows },
		mayHold: func(probe *index.Probe, column *catalog.Column, id int32) bool {
			group := s.footers.RowGroups[id]
			chunk, indexable := s.footers.Chunk(column, group.File, group.Index)
			return !indexable || probe.MayHold(chunk, 0, group.Rows)
		},
		skipped: func(groups int64) Skipped { return Skipped{RowGroups: groups} },
	})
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

// closeIndexes frees the probes, and tells each index that the scan consulted whether it paid. Several of
// one kind each count what they skipped together, but for a filter that ruled out next to nothing.
func (s *scan) closeIndexes() {
	x := &s.indexes
	if x.memory == nil {
		return
	}
	defer x.memory.Close()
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
