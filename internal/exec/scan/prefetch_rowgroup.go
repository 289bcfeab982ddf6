package scan

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/parquet"
	"github.com/shearwater-sql/shearwater/internal/prune"
	"github.com/shearwater-sql/shearwater/internal/storage/prefetch"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// A groupPrefetch decides which pages of one remote row group to request, and when.
//
// The row group takes one round trip for all its indexes, unless they are cached, and one for
// the pages that are certain or cheap. Other pages are requested when rows pass: the first time
// only those that are needed, and the second time the rest of the column.
type groupPrefetch struct {
	access *prefetchAccess
	group  *rowGroup
	// position is the row group's index in the order of reading.
	position int
	isOpen   atomic.Bool

	// The row group's mu guards these.
	state []fetchState // by slot; nil until pruning is done
	done  []bool       // by part
}

// A fetchState is how much of a column has been requested.
type fetchState uint8

const (
	notRequested fetchState = iota
	missedOnce
	requestedWhole
)

func (p *groupPrefetch) open(ctx context.Context, arena *memory.Arena) error {
	defer p.isOpen.Store(true)
	return p.group.open(ctx, arena)
}

// isReadable reports whether the row group has been pruned, and not yet closed. The caller holds its mu.
func (p *groupPrefetch) isReadable() bool { return p.state != nil && p.group.reader != nil }

// loadIndexes fetches, in one round trip, all the indexes that pruning and splitting will use.
func (p *groupPrefetch) loadIndexes(ctx context.Context, arena *memory.Arena) {
	g := p.group
	isPrunable := g.isPrunable()
	if !isPrunable && g.parts == 1 && g.Rows == g.footers.RowGroups[g.id].Rows {
		return
	}
	var bounded, probed []*parquet.Column
	if isPrunable && g.enabled.pageIndex {
		bounded = g.storedAt(g.filterSlots(g.pending))
	}
	if isPrunable && g.enabled.bloomFilters {
		// A dry run of the evaluator shows which bloom filters the filter can use.
		describe := g.describeWith(arena, func(stats *prune.ColumnStats, column catalog.Source) {
			stats.MayContain = func(*vector.Vector) bool {
				probed = append(probed, column.Stored)
				return true
			}
		})
		g.pruneZones(arena, candidates{[]int32{g.id}, []conjunctSet{g.pending}}, g.pending, describe)
	}
	g.recordError(g.reader.LoadIndexes(ctx, g.stored(), bounded, probed))
}

// likelySpans returns the spans that will probably be read: for a top-N, only the best.
func (p *groupPrefetch) likelySpans() []span {
	g := p.group
	if g.topN != nil {
		return g.spans[:1]
	}
	return g.spans
}

// plan returns the requests that would fetch each slot's pages in the spans for which needs
// holds.
func (p *groupPrefetch) plan(spans []span, needs func(slot int, s span) bool) prefetch.Plan {
	g := p.group
	var wants []parquet.Want
	for slot, source := range g.columns {
		want := parquet.Want{Column: source.Stored}
		for _, s := range spans {
			if source.Stored != nil && needs(slot, s) {
				want.Rows = append(want.Rows, s.RowRange)
			}
		}
		if want.Rows != nil {
			slices.SortFunc(want.Rows, func(a, b parquet.RowRange) int { return cmp.Compare(a.Start, b.Start) })
			wants = append(wants, want)
		}
	}
	return g.reader.Plan(wants)
}

// speculate requests every page that the page index has left, if they are few, so
// that a lookup takes one round trip. Otherwise it requests the dictionaries that
// may yet rule them out.
func (p *groupPrefetch) speculate() {
	g := p.group
	// If the filter can run from the cache, waiting for it costs nothing.
	if p.plan(p.likelySpans(), g.isCertain).Bytes() == 0 {
		return
	}
	all := p.plan(p.likelySpans(), func(int, span) bool { return true })
	if p.access.maySpeculate(all.Bytes()) {
		all.Start()
	} else {
		g.reader.PlanDictionaries(g.storedAt(g.filterSlots(g.pendingAnywhere()))).Start()
	}
}

// requestCertain requests the pages that will be read whatever the filter finds, once pruning
// is done.
func (p *groupPrefetch) requestCertain() {
	g := p.group
	g.mu.Lock()
	defer g.mu.Unlock()
	p.state = make([]fetchState, len(g.columns))
	p.done = make([]bool, g.parts)
	for slot := range p.state {
		uncertain := slices.ContainsFunc(g.spans, func(s span) bool { return !g.isCertain(slot, s) })
		if g.topN == nil && (!uncertain || p.access.dense[slot].Load()) {
			p.state[slot] = requestedWhole
		}
	}
	needs := func(slot int, s span) bool { return p.state[slot] == requestedWhole || g.isCertain(slot, s) }
	p.plan(p.likelySpans(), needs).Start()
}

// requestWhole requests all that is left of some columns, if the row group is open.
func (p *groupPrefetch) requestWhole(slots []int) {
	g := p.group
	g.mu.Lock()
	defer g.mu.Unlock()
	if p.isReadable() {
		for _, slot := range slots {
			p.state[slot] = requestedWhole
		}
		p.plan(g.spans, func(slot int, _ span) bool { return slices.Contains(slots, slot) }).Start()
	}
}

// load is rowReader.load for a prefetched row group. It first requests together all the pages
// that w needs and that are not on their way.
func (p *groupPrefetch) load(r *rowReader, w *rowRange, slots []int) error {
	missing, again := p.requestMissing(w, slots)
	if again != nil {
		p.requestWhole(again)
	}
	if missing != nil {
		p.access.recordMisses(missing)
	}
	opened, err := r.readOrOpen(w, slots)
	if err != nil {
		return err
	}
	// Columns are not read in parallel, since a helper would hold a core while it waited.
	if err := r.readEach(w, opened); err != nil {
		return err
	}
	// Yield takes back the core that the worker gave up to wait.
	return r.worker.Yield()
}

// requestMissing requests the pages that w needs and nobody has requested. It returns their
// slots, and those of them that have been missed before.
func (p *groupPrefetch) requestMissing(w *rowRange, slots []int) (missing, again []int) {
	g := p.group
	rows := span{RowRange: parquet.RowRange{Start: w.start, End: w.start + int64(w.n)}}
	if len(w.selection) > 0 {
		rows.Start = w.start + int64(w.selection[0])
		rows.End = w.start + int64(w.selection[len(w.selection)-1]) + 1
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, slot := range slots {
		if p.state[slot] == requestedWhole || w.batch.Columns[slot] != nil || slices.Contains(missing, slot) ||
			p.plan([]span{rows}, func(other int, _ span) bool { return other == slot }).Bytes() == 0 {
			continue
		}
		missing = append(missing, slot)
		if p.state[slot] == missedOnce {
			again = append(again, slot)
		}
		p.state[slot] = missedOnce
	}
	if missing != nil {
		p.plan([]span{rows}, func(slot int, _ span) bool { return slices.Contains(missing, slot) }).Start()
	}
	return missing, again
}

// releasePart marks a part as read, and frees what was prefetched for the rows before the
// first unread part.
func (p *groupPrefetch) releasePart(part int) {
	g := p.group
	g.mu.Lock()
	defer g.mu.Unlock()
	if !p.isReadable() {
		return
	}
	p.done[part] = true
	if first := slices.Index(p.done, false); first > 0 && first < len(g.partStarts) {
		g.file.ReleaseBefore(g.partStarts[first])
	}
}
