package scan

import (
	"context"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/prune"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// pruneWithin prunes the row group's spans by its bloom filters, the indexes of its pages and its
// dictionaries, in that order.
func (g *rowGroup) pruneWithin(ctx context.Context, arena *memory.Arena) {
	if g.enabled.bloomFilters && !g.passesBloomFilters(ctx, arena) {
		g.report.groupsByBloom.Add(1)
		return
	}
	g.prunePages(ctx, arena)
	if len(g.spans) == 0 {
		return
	}
	g.access.beforeDictionaries(g)
	if g.enabled.dictionaries && !g.passesDictionaries(ctx, arena) {
		g.report.groupsByDictionary.Add(1)
		// A dictionary is data, which an index would have spared.
		g.neededData = true
		for number := range g.pending.all() {
			g.yields[number].barren.Add(g.Rows)
		}
	}
}

// isPrunable reports whether there is anything to prune the row group by.
func (g *rowGroup) isPrunable() bool { return g.enabled.pruning && (g.pending != 0 || g.topN != nil) }

func (g *rowGroup) passesBloomFilters(ctx context.Context, arena *memory.Arena) bool {
	return g.mayMatch(arena, func(stats *prune.ColumnStats, column catalog.Source) {
		stats.MayContain = func(values *vector.Vector) bool {
			stored := column.AsStored(arena, values)
			if stored == nil {
				return true
			}
			may, err := g.reader.MayContain(ctx, column.Stored, stored)
			g.recordError(err)
			return may || err != nil
		}
	})
}

func (g *rowGroup) passesDictionaries(ctx context.Context, arena *memory.Arena) bool {
	return g.mayMatch(arena, func(stats *prune.ColumnStats, column catalog.Source) {
		stats.Dictionary = func() *vector.Vector { return g.smallDictionary(ctx, arena, column) }
	})
}

// An addStats adds what an index knows to the statistics of a stored column.
type addStats func(*prune.ColumnStats, catalog.Source)

// mayMatch evaluates the pending conjuncts on the whole row group again, with the further
// statistics that add supplies. It empties spans if no row can match.
func (g *rowGroup) mayMatch(arena *memory.Arena, add addStats) bool {
	pending := g.pendingAnywhere()
	left := g.pruneZones(arena, candidates{[]int32{g.id}, []conjunctSet{pending}}, pending, g.describeWith(arena, add))
	if len(left.zones) == 0 {
		g.spans = nil
	}
	for i := range g.spans {
		g.spans[i].pending &= left.pending[0]
	}
	return g.spans != nil
}

func (g *rowGroup) pendingAnywhere() (pending conjunctSet) {
	for _, span := range g.spans {
		pending |= span.pending
	}
	return pending
}

// describeWith describes the row group by its bounds, and by what add adds to them.
func (g *rowGroup) describeWith(arena *memory.Arena, add addStats) func([]int32) prune.Zones {
	return func(groups []int32) prune.Zones {
		zones := g.describeRowGroups(arena, groups)
		return prune.Zones{Len: zones.Len, Column: func(id expr.ColumnID) prune.ColumnStats {
			stats := zones.Column(id)
			if column := g.columns[g.slots[id]]; column.Stored != nil {
				add(&stats, column)
			}
			return stats
		}}
	}
}

// smallDictionary returns a column's dictionary if it holds all its values, and
// testing it costs little beside testing the rows.
func (g *rowGroup) smallDictionary(ctx context.Context, arena *memory.Arena, column catalog.Source) *vector.Vector {
	const alwaysSmall = 4096
	dictionary, err := g.reader.CompleteDictionary(ctx, column.Stored)
	g.recordError(err)
	if dictionary == nil || int64(dictionary.Len()) > max(alwaysSmall, g.Rows/16) {
		return nil
	}
	// A value that cannot be converted is an error only if a row that is wanted has it.
	if dictionary, err = column.Convert(arena, dictionary); err != nil {
		return nil
	}
	return dictionary.Flatten(arena)
}
