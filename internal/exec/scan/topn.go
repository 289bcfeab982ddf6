package scan

import (
	"slices"
	"sync/atomic"

	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/prune"
	"github.com/shearwater-sql/shearwater/internal/vector"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// A topNBound is the runtime filter of a top-N: a predicate that only the rows which can still
// be among the best N pass. It tightens while the scan runs.
type topNBound struct {
	*plan.RuntimeFilter
	current *atomic.Pointer[expr.Expr]
	slots   []int
}

// A topNFilter is one worker's evaluator of the bound, as it last saw it.
type topNFilter struct {
	predicate *expr.Expr
	evaluator *expr.Evaluator
}

func (c *topNFilter) close() {
	if c.evaluator != nil {
		c.evaluator.Close()
	}
}

// countPruned returns how many leading zones of bounds have no row that passes the current
// bound. It also brings the worker's topNFilter up to date.
func (r *rowReader) countPruned(bounds *vector.Bounds) (count int) {
	predicate := r.topN.current.Load()
	if predicate == nil {
		return 0
	}
	if predicate != r.topNFilter.predicate {
		r.topNFilter.close()
		bound := bindRuntimeFilter(predicate, r.topN.RuntimeFilter)
		r.topNFilter = topNFilter{predicate, r.worker.Env.NewEvaluator(r.worker.Memory, bound, r.layout)}
	}
	zones := prune.Zones{Len: len(bounds.Facts), Column: func(expr.ColumnID) prune.ColumnStats {
		return prune.ColumnStats{Bounds: bounds}
	}}
	for _, verdict := range prune.Evaluate(r.worker.Arena, predicate, zones) {
		if verdict != prune.NoRow {
			break
		}
		count++
	}
	return count
}

// bestFirst returns the zones in the order of the best value that each may hold.
func (t *topNBound) bestFirst(arena *memory.Arena, bounds *vector.Bounds) []int32 {
	best, sign := bounds.Min, 1
	if t.Order.Descending {
		best = bounds.Max
		sign = -1
	}
	compare := vector.NewComparer(best, best)
	const nullsFirst, unbounded, bounded, nullsLast = 0, 1, 2, 3
	rank := func(zone int32) int {
		switch onlyNulls := bounds.Facts[zone]&vector.OnlyNulls != 0; {
		case onlyNulls && t.Order.NullsFirst:
			return nullsFirst
		case onlyNulls:
			return nullsLast
		case best.IsNull(int(zone)):
			return unbounded
		default:
			return bounded
		}
	}
	zones := vector.Sequence(arena, 0, best.Len())
	slices.SortStableFunc(zones, func(a, b int32) int {
		if order := rank(a) - rank(b); order != 0 {
			return order
		}
		return sign * compare(int(a), int(b))
	})
	return zones
}

// sortBestFirst orders row groups by the best sort key that each may hold.
func (s *scan) sortBestFirst(c candidates) (ordered candidates) {
	if len(c.zones) == 0 {
		return c
	}
	bounds := prune.Bounds(s.arena, s.topN.Target, s.describeRowGroups(s.arena, c.zones))
	for _, i := range s.topN.bestFirst(s.arena, bounds) {
		ordered.add(c.zones[i], c.pending[i])
	}
	return ordered
}

// orderSpans sorts the spans, one for each of zones, by the best sort key that each may hold.
func (g *rowGroup) orderSpans(arena *memory.Arena, zones prune.Zones) {
	bounds := prune.Bounds(arena, g.topN.Target, zones)
	// The bounds are copied, since they outlive the arena.
	g.sortKeyBounds = &vector.Bounds{
		Min: bounds.Min.Clone(nil), Max: bounds.Max.Clone(nil),
		Facts: slices.Clone(bounds.Facts), NullCounts: slices.Clone(bounds.NullCounts),
	}
	ordered := make([]span, len(g.spans))
	for i, zone := range g.topN.bestFirst(arena, bounds) {
		ordered[i] = g.spans[zone]
		ordered[i].zone = zone
	}
	g.spans = ordered
}

// splitsForTopN reports whether row groups are split although the scan reads its best zones first. The bound
// tightens fastest if one worker reads a row group, so that is only for many cores that would be idle.
func (s *scan) splitsForTopN(groups []*rowGroup) bool {
	return s.fewRowGroups && s.query.Workers >= maxPartsEach && !slices.ContainsFunc(groups, (*rowGroup).needsRequests)
}

// readForTopN reads a part of the current row group, best span first, for as long as its rows may
// enter the top N.
func (r *rowReader) readForTopN(part int) error {
	g, arena := r.group, r.worker.Arena
	if r.countPruned(prune.Bounds(arena, r.topN.Target, r.describeRowGroups(arena, []int32{g.id}))) > 0 {
		r.skipRowGroup(g)
		return nil
	}
	if err := r.access.open(r.worker, g); err != nil {
		return err
	}
	// Column readers only move forward, so each span gets new ones, and r.spans stays empty.
	for spans := g.spansOf(part); len(spans) > 0; spans = r.skipPruned(spans[1:]) {
		r.closeColumns()
		if err := r.readUntilPruned(spans[0]); err != nil {
			return err
		}
	}
	return nil
}

// skipRowGroup passes over a row group that the bound has ruled out. If it was opened ahead,
// another layer may have counted it as skipped already.
func (r *rowReader) skipRowGroup(g *rowGroup) {
	r.access.beforeSkip(r.worker, g)
	opened := true
	g.opening.Do(func() { opened = false })
	if !opened || len(g.spans) > 0 {
		g.prunedByTopN.Store(true)
	}
}

// readUntilPruned reads a span, and checks it against the bound before each batch.
func (r *rowReader) readUntilPruned(span span) error {
	for start := span.Start; start < span.End; {
		if err := r.worker.Yield(); err != nil {
			return err
		}
		if r.countPruned(r.group.sortKeyBounds.Take(r.worker.Arena, []int32{span.zone})) > 0 {
			r.report.rowsByTopN.Add(span.End - start)
			return nil
		}
		rows := r.withinPages(start, min(span.End-start, int64(r.group.batchRows)))
		if _, err := r.readRows(start, int(rows), span.pending); err != nil {
			return err
		}
		start += rows
	}
	return nil
}

// skipPruned drops the leading spans that the bound rules out. It tests many at once, which
// costs little more than one; usually the first span that was read has ruled out all the rest.
func (r *rowReader) skipPruned(spans []span) []span {
	const atOnce = 64
	arena := r.worker.Arena
	for len(spans) > 0 {
		zones := memory.Alloc[int32](arena, min(len(spans), atOnce))
		for i := range zones {
			zones[i] = spans[i].zone
		}
		pruned := r.countPruned(r.group.sortKeyBounds.Take(arena, zones))
		for _, span := range spans[:pruned] {
			r.report.rowsByTopN.Add(span.End - span.Start)
		}
		spans = spans[pruned:]
		if pruned < len(zones) {
			break
		}
		arena.Reset()
	}
	return spans
}
