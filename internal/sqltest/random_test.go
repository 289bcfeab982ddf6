package sqltest

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/shearwater-sql/shearwater/internal/exec/explain"
	"github.com/shearwater-sql/shearwater/internal/exec/scan"
	pt "github.com/shearwater-sql/shearwater/internal/parquet/parquettest"
)

var seeds = flag.Uint64("seeds", 30, "how many random tables to query")

// A question is a query of a model, and the rows that it must give.
type question struct {
	sql  string
	want []string
}

func TestPruningAgreesWithANaiveFilter(t *testing.T) {
	used, ran := map[string]bool{}, uint64(0)
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			g := generator{rand.New(rand.NewPCG(seed, 1))}
			m := g.table(t, pick(g, 5, 60, 300, 1000), 1+g.IntN(4), g.oneIn(3), g.layout)
			databases := []*Database{
				Open(t, m.dir, Settings{Workers: 1 + g.IntN(3), BatchRows: pick(g, 7, 64, 0)}),
				Open(t, m.dir, Settings{Workers: 1 + g.IntN(3), BatchRows: pick(g, 7, 64, 0), CacheBytes: 1 << 24, Warm: g.oneIn(2)}),
				Open(t, m.dir, Settings{Workers: 2, BatchRows: 7, CacheBytes: 8 << 10, Warm: true}),
				Open(t, m.dir, Settings{NoPruning: true}),
				Open(t, m.dir, without(someOptimizations(seed)...)),
			}
			for range 12 {
				for _, q := range g.questions(m, g.predicate(m, g.IntN(4))) {
					q.ask(t, databases)
					for _, layer := range layersUsed(databases[1].Analyze(q.sql)) {
						used[layer] = true
					}
				}
			}
			ran++
		})
	}
	for _, layer := range []string{partitions, statistics, bloomFilters, pageIndex, dictionaries, threshold, metadata} {
		if ran == *seeds && !used[layer] {
			t.Errorf("the layer %q never skipped anything, so it was not tested", layer)
		}
	}
}

func TestRowGroupsSplitAmongWorkers(t *testing.T) {
	for seed := range max(2, *seeds/200) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			g := generator{rand.New(rand.NewPCG(seed, 2))}
			m := g.table(t, 310_000+g.IntN(100_000), 2, false, func(rows int) pt.Options {
				layout := g.layout(rows)
				layout.RowGroupRows, layout.PageIndex, layout.Codec = 0, seed%3 != 1, compress.Codecs.Snappy
				return layout
			})
			databases := []*Database{
				Open(t, m.dir, Settings{Workers: 3}),
				Open(t, m.dir, Settings{Workers: 2, CacheBytes: 1 << 26, Warm: true}),
				Open(t, m.dir, without(someOptimizations(seed)...)),
			}
			for range 3 {
				// Few rows pass, and from everywhere.
				p := g.predicate(m, g.IntN(2))
				sparse := apply(m.columns[0].term(), "%s %% 97 = 0", truths, func(id exact) any { return units(id)%97 == 0 })
				for _, q := range g.questions(m, connect(sparse.sql+" AND "+p.sql, false, sparse, p)) {
					q.ask(t, databases)
				}
			}
			question{"SELECT count(*), sum(id) FROM t WHERE id >= 1", []string{fmt.Sprint(m.rows-1, "|", m.rows*(m.rows-1)/2)}}.ask(t, databases)
		})
	}
}

// The layers of pruning.
const (
	partitions   = "partitions"
	statistics   = "statistics"
	bloomFilters = "bloom filters"
	pageIndex    = "page index"
	dictionaries = "dictionaries"
	threshold    = "threshold"
	metadata     = "metadata"
	zoneMaps     = "zone maps"
	valueIndexes = "value indexes"
	ngramIndexes = "n-gram indexes"
)

func layersUsed(f explain.ScanStats) (layers []string) {
	for layer, skipped := range map[string]scan.Skipped{
		partitions: f.Skipped.Partitions, statistics: f.Skipped.Statistics, bloomFilters: f.Skipped.BloomFilters, pageIndex: f.Skipped.PageIndex,
		dictionaries: f.Skipped.Dictionaries, threshold: f.Skipped.TopN, metadata: {RowGroups: f.FromMetadata},
		zoneMaps: f.Skipped.ZoneMaps, valueIndexes: f.Skipped.ValueIndexes, ngramIndexes: f.Skipped.NgramIndexes,
	} {
		if skipped != (scan.Skipped{}) {
			layers = append(layers, layer)
		}
	}
	return layers
}

var negativeZero = regexp.MustCompile(`-0(\||$)`)

func (q question) ask(t *testing.T, databases []*Database) {
	t.Helper()
	for i, db := range databases {
		got := db.Rows(q.sql)
		if strings.HasPrefix(q.sql, "SELECT count(") {
			// Either zero is the least of both.
			got, q.want = []string{negativeZero.ReplaceAllString(got[0], "0$1")}, []string{negativeZero.ReplaceAllString(q.want[0], "0$1")}
		}
		if !slices.Equal(got, q.want) {
			t.Fatalf("database %d: %.2000s\n got %d rows: %.100q\nwant %d rows: %.100q", i, q.sql, len(got), got[:min(len(got), 8)], len(q.want), q.want[:min(len(q.want), 8)])
		}
	}
}

// questions returns queries of each shape over the rows that pass p.
func (g generator) questions(m *model, p term) []question {
	var rows []int
	for row := range m.rows {
		if p.at(row) == true {
			rows = append(rows, row)
		}
	}
	from, c := " FROM t WHERE "+p.sql, pick(g, m.columns...)
	offset, count := pick(g, 0, 0, 3, g.IntN(m.rows)), 1+g.IntN(20)
	page := func(rows []int) []string { return m.lines(rows[min(offset, len(rows)):min(offset+count, len(rows))]) }
	limit := fmt.Sprintf(" LIMIT %d OFFSET %d", count, offset)
	orderBy, sorted := g.sorted(g.operand(m), rows)
	return []question{
		{"SELECT *" + from, m.lines(rows)},
		{"SELECT *" + from + limit, page(rows)},
		{"SELECT *" + from + orderBy + limit, page(sorted)},
		{fmt.Sprintf("SELECT count(*), count(%[1]s), min(%[1]s), max(%[1]s)", c.name) + from, []string{c.summary(rows)}},
	}
}

func (m *model) lines(rows []int) []string {
	arrays := m.arrays()
	return formatEach(len(rows), func(i int) string { return Line(arrays, rows[i]) })
}

func (g generator) sorted(key term, rows []int) (orderBy string, sorted []int) {
	direction, nulls := pick(g, 1, -1), pick(g, 1, -1)
	sorted = slices.Clone(rows)
	slices.SortFunc(sorted, func(i, k int) int {
		switch a, b := key.at(i), key.at(k); {
		case a == nil && b == nil:
			return i - k
		case a == nil:
			return nulls
		case b == nil:
			return -nulls
		default:
			return cmp.Or(direction*order(a, b), i-k)
		}
	})
	return " ORDER BY " + key.sql + map[int]string{-1: " DESC"}[direction] + map[int]string{1: " NULLS LAST", -1: " NULLS FIRST"}[nulls] + ", id", sorted
}

// summary returns the count of rows, and the count and extremes of their values.
func (c *column) summary(rows []int) string {
	present := slices.DeleteFunc(slices.Clone(rows), func(row int) bool { return c.values[row] == nil })
	if len(present) == 0 {
		return fmt.Sprint(len(rows), "|0|NULL|NULL")
	}
	byValue := func(i, k int) int { return order(c.values[i], c.values[k]) }
	values := []arrow.Array{c.array}
	return fmt.Sprintf("%d|%d|%s|%s", len(rows), len(present), Line(values, slices.MinFunc(present, byValue)), Line(values, slices.MaxFunc(present, byValue)))
}
