package scan

import (
	"context"
	"slices"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/catalog/index"
	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/parquet"
	"github.com/shearwater-sql/shearwater/internal/prune"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// pageZones cut a row group wherever a page of a filtered column begins, or a zone of one of its indexes. That
// aligns columns whose pages differ.
type pageZones struct {
	*rowGroup
	arena *memory.Arena
	// starts has the first row of each zone.
	starts []int64
	bounds map[expr.ColumnID]zoneMap
	// has says which kinds of index have some of the row group.
	has [index.KindCount]bool
}

// A zoneMap is a column's page index or, if isBuilt, the zone map that the server has built in its place.
type zoneMap struct {
	starts  []int64
	bounds  *vector.Bounds
	isBuilt bool
}

// prunePages prunes by the page index, and then by each kind of the server's indexes. The zones that survive
// become the row group's spans.
func (g *rowGroup) prunePages(ctx context.Context, arena *memory.Arena) {
	pending := g.spans[0].pending
	z := g.cutIntoZones(ctx, arena, g.filterSlots(pending))
	left := allZones(arena, len(z.starts), pending)
	if len(z.starts) > 1 {
		left = g.pruneZones(arena, left, pending, func(zones []int32) prune.Zones { return z.describe(zones, false) })
	}
	rows := z.rows(left.zones)
	g.report.rowsByPageIndex.Add(g.Rows - rows)
	if rows == 0 {
		g.report.groupsByPageIndex.Add(1)
	}
	for kind := range index.KindCount {
		if !z.has[kind] || rows == 0 {
			continue
		}
		left = g.pruneZones(arena, left, pending&g.indexes.conjuncts[kind], func(zones []int32) prune.Zones {
			return z.describeWithIndexes(zones, kind)
		})
		g.indexes.offered[kind].Add(rows)
		before := rows
		rows = z.rows(left.zones)
		skipped := Skipped{Rows: before - rows}
		if rows == 0 {
			skipped = Skipped{RowGroups: 1}
		}
		g.report.byIndex[kind].add(skipped, before-rows)
	}
	g.spans = z.spansOf(left)
	if g.topN != nil && len(g.spans) > 0 {
		g.orderSpans(arena, z.describe(left.zones, false))
	}
}

func (g *rowGroup) cutIntoZones(ctx context.Context, arena *memory.Arena, slots []int) *pageZones {
	z := &pageZones{rowGroup: g, arena: arena, starts: []int64{0}, bounds: map[expr.ColumnID]zoneMap{}}
	for _, slot := range slots {
		if _, seen := z.bounds[g.layout[slot]]; seen || g.columns[slot].Stored == nil {
			continue
		}
		m := g.zoneMapOf(ctx, arena, slot)
		z.bounds[g.layout[slot]] = m
		z.starts = append(z.starts, m.starts...)
		z.has[index.ZoneMap] = z.has[index.ZoneMap] || m.isBuilt
		for _, kind := range filterKinds {
			starts := g.filterStarts(indexSlot{kind, slot})
			z.starts = append(z.starts, starts...)
			z.has[kind] = z.has[kind] || starts != nil
		}
	}
	slices.Sort(z.starts)
	z.starts = slices.DeleteFunc(slices.Compact(z.starts), func(row int64) bool { return row >= g.Rows })
	return z
}

// zoneMapOf returns a column's zone map, in the table's type. Its bounds are nil if there is none.
func (g *rowGroup) zoneMapOf(ctx context.Context, arena *memory.Arena, slot int) zoneMap {
	if g.enabled.pageIndex {
		starts, bounds, err := g.reader.PrunableBounds(ctx, g.columns[slot].Stored)
		g.recordError(err)
		if bounds != nil {
			return zoneMap{starts, g.columns[slot].ConvertBounds(arena, bounds), false}
		}
	}
	starts, bounds := g.builtZoneMap(slot)
	return zoneMap{starts, bounds, bounds != nil}
}

func (z *pageZones) rangeOf(zone int32) parquet.RowRange {
	if int(zone)+1 < len(z.starts) {
		return parquet.RowRange{Start: z.starts[zone], End: z.starts[zone+1]}
	}
	return parquet.RowRange{Start: z.starts[zone], End: z.Rows}
}

func (z *pageZones) rows(zones []int32) (rows int64) {
	for _, zone := range zones {
		r := z.rangeOf(zone)
		rows += r.End - r.Start
	}
	return rows
}

// describe gives the bounds of some zones, from the page index, and if useBuilt also from built zone maps.
func (z *pageZones) describe(zones []int32, useBuilt bool) prune.Zones {
	return prune.Zones{Len: len(zones), Column: func(id expr.ColumnID) prune.ColumnStats {
		rows := memory.Alloc[int32](z.arena, len(zones))
		m := z.bounds[id]
		if m.bounds == nil || m.isBuilt && !useBuilt {
			vector.Fill(rows, z.id)
			return z.describeRowGroups(z.arena, rows).Column(id)
		}
		for i, zone := range zones {
			rows[i] = int32(pageOf(m.starts, z.starts[zone]))
		}
		return prune.ColumnStats{Bounds: m.bounds.Take(z.arena, rows)}
	}}
}

// describeWithIndexes adds what the server's indexes know, up to one kind.
func (z *pageZones) describeWithIndexes(zones []int32, upTo index.Kind) prune.Zones {
	return z.withFilters(z.arena, z.describe(zones, true), upTo,
		func(probe *index.Probe, column *catalog.Column, zone int) bool {
			chunk, indexable := z.footers.Chunk(column, z.File, z.Index)
			r := z.rangeOf(zones[zone])
			return !indexable || probe.MayHold(chunk, r.Start, r.End)
		})
}

// spansOf joins neighbouring zones that need the same conjuncts. A top-N reads zones out of order, so for
// that each stays a span of its own.
func (z *pageZones) spansOf(left candidates) (spans []span) {
	for i, zone := range left.zones {
		next := span{RowRange: z.rangeOf(zone), pending: left.pending[i]}
		last := len(spans) - 1
		if last >= 0 && z.topN == nil && spans[last].End == next.Start && spans[last].pending == next.pending {
			spans[last].End = next.End
		} else {
			spans = append(spans, next)
		}
	}
	return spans
}
