package sqltest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/shearwater-sql/shearwater/internal/optimization"
)

// smallNumbers returns a subquery of rows (id, k, x, y, s) that depend on seed. All but id repeat and have NULLs.
func smallNumbers(rows, seed int) string {
	value := func(factor, modulus int) string {
		return fmt.Sprintf("nullif((i * i * %d + i * %d) %% 1009 %% %d, %d)", factor, seed+1, modulus, seed%modulus)
	}
	return fmt.Sprintf("(SELECT i AS id, %s AS k, %s AS x, %s AS y, 'w' || %s AS s FROM generate_series(1, %d) g(i))",
		value(3, 3), value(5, 40), value(7, 23), value(11, 31), rows)
}

// expectSameWithout checks that queries give under each of settings what they give without some optimizations.
func expectSameWithout(t *testing.T, off optimization.Disabled, queries []string, settings ...Settings) {
	t.Helper()
	plain := Open(t, t.TempDir(), Settings{Disabled: off})
	for _, s := range settings {
		db := Open(t, t.TempDir(), s)
		for _, sql := range queries {
			if got, want := sortedRows(db, sql), sortedRows(plain, sql); !slices.Equal(got, want) {
				t.Fatalf("%s\nunder %+v gave %d rows, want %d:\n%.300q\n%.300q", sql, s, len(got), len(want), got, want)
			}
		}
	}
}

var searchSettings = []Settings{{}, {Workers: 4, BatchRows: 4}, {Workers: 2, BatchRows: 16, SpillBytes: 1}}

func TestSearchedJoinsGiveThePairsOfNestedLoops(t *testing.T) {
	var queries []string
	for seed := range 100 {
		g := generator{rand.New(rand.NewPCG(uint64(seed), 16))}
		a, b := smallNumbers(pick(g, 0, 7, 90), seed)+" a", smallNumbers(pick(g, 0, 1, 150, 150), seed+5)+" b"
		on := pick(g,
			"a.x = b.x OR a.y = b.y", "a.x = b.y OR a.s = b.s AND a.k = b.k OR a.id = b.id",
			"a.k = b.k AND (a.x = b.x OR a.y = b.x AND b.y > 5)", "a.x = b.x OR a.x IS NULL OR b.x IS NULL",
			"a.k = b.k AND b.x BETWEEN a.x AND a.x + 2", "a.k = b.k AND a.x BETWEEN b.y AND b.x", "a.k = b.k AND a.s < b.s",
			"a.k = b.k AND a.x >= b.y AND (a.x < b.x OR b.x IS NULL)", "(b.y IS NULL OR b.y <= a.y) AND (b.x IS NULL OR b.x > a.x)",
			"a.k = b.k AND (a.s <= b.s OR b.s IS NULL)", "a.x > b.x OR b.y IS NULL", "a.x > b.x OR a.x IS NULL",
		)
		inner := fmt.Sprintf("(SELECT %s FROM %s%s)", pick(g, "b.x, b.y, b.k", "b.id, b.y, 1"), b, pick(g, "", " WHERE b.x + b.y > 9", " WHERE b.k = a.k"))
		queries = append(queries,
			fmt.Sprintf("SELECT a.id, b.id FROM %s %s JOIN %s ON %s", a, pick(g, "", "LEFT", "RIGHT", "FULL"), b, on),
			fmt.Sprintf("SELECT a.id FROM %s WHERE %s EXISTS (SELECT FROM %s WHERE %s)", a, pick(g, "", "NOT"), b, on),
			fmt.Sprintf("SELECT a.id, (a.x, a.y, a.k) IN %s FROM %s", inner, a),
			fmt.Sprintf("SELECT a.id FROM %s WHERE (a.x, a.y, a.k) NOT IN %s", a, inner),
		)
	}
	// A few long or open intervals lie among many short ones.
	for _, high := range []string{"id + id % 3 + 300 * (id % 97 / 96)", "nullif(id % 211, 5) * 0 + id + 1"} {
		a, b := smallNumbers(700, 1)+" a", fmt.Sprintf("(SELECT *, %s AS high FROM %s s) b", high, smallNumbers(600, 2))
		on := "a.id >= b.id AND (a.id < b.high OR b.high IS NULL) AND a.x + b.x <> 40"
		queries = append(queries,
			fmt.Sprintf("SELECT a.id, b.id FROM %s FULL JOIN %s ON %s", a, b, on),
			fmt.Sprintf("SELECT a.id, b.id FROM %s JOIN %s ON a.k = b.k AND a.id BETWEEN b.id AND b.high", a, b),
			fmt.Sprintf("SELECT a.id FROM %s WHERE NOT EXISTS (SELECT FROM %s WHERE %s AND a.y < b.y)", a, b, on))
	}
	expectSameWithout(t, optimization.Disabled{optimization.DisjunctiveJoin, optimization.BandJoin}, queries, searchSettings...)
}

func TestLongConditionsAreSearched(t *testing.T) {
	var queries []string
	for seed := range 60 {
		g := generator{rand.New(rand.NewPCG(uint64(seed), 17))}
		operand, constant := "x", func() string { return fmt.Sprint(g.IntN(44) - 2) }
		switch seed % 3 {
		case 1:
			operand, constant = "s", func() string { return fmt.Sprintf("'w%d'", g.IntN(35)) }
		case 2:
			operand = "CASE WHEN y = 3 THEN 'NaN' WHEN y = 4 THEN -0.0::float8 ELSE x::float8 END"
		}
		var tests, pairs, branches, values []string
		for i := range pick(g, 9, 20, 70) {
			test := pick(g, operand+" = "+constant(), operand+" BETWEEN "+constant()+" AND "+constant(), constant()+" = "+operand)
			if g.oneIn(12) {
				test = operand + pick(g, " < ", " >= ", " <> ") + pick(g, constant(), constant(), "NULL")
			}
			tests, branches = append(tests, test), append(branches, fmt.Sprintf("WHEN %s THEN %d + id", test, i))
			values = append(values, fmt.Sprintf("WHEN %s THEN %d", constant(), i))
			pairs = append(pairs, fmt.Sprintf("(%s = %s AND k = %d)", operand, constant(), g.IntN(3)))
		}
		from := smallNumbers(200, seed) + " q"
		for _, any := range []string{strings.Join(tests, " OR "), strings.Join(pairs, " OR ")} {
			queries = append(queries, fmt.Sprintf("SELECT id, %s FROM %s", any, from), fmt.Sprintf("SELECT id FROM %s WHERE %s", from, any),
				fmt.Sprintf("SELECT id FROM %s WHERE NOT (%s)", from, any))
		}
		queries = append(queries, fmt.Sprintf("SELECT id, CASE %s END, CASE %s %s ELSE -1 END FROM %s",
			strings.Join(branches, " "), operand, strings.Join(values, " "), from))
	}
	expectSameWithout(t, optimization.Disabled{optimization.StepSearch, optimization.RowInSearch}, queries, searchSettings[:2]...)
}

func TestWindowsInPiecesAreThoseOfWholePartitions(t *testing.T) {
	var queries []string
	for seed := range 120 {
		g := generator{rand.New(rand.NewPCG(uint64(seed), 18))}
		partition := pick(g, "", "PARTITION BY k ", "PARTITION BY id < 20 ", "PARTITION BY y ")
		key := "ORDER BY x" + pick(g, "", " DESC", " NULLS FIRST")
		between := " BETWEEN " + pick(g, "UNBOUNDED PRECEDING", "3 PRECEDING", "CURRENT ROW") + " AND " +
			pick(g, "CURRENT ROW", "2 FOLLOWING", "UNBOUNDED FOLLOWING")
		byRows, byPeers := partition+key+", id ROWS"+between, partition+key+pick(g, " RANGE", " GROUPS")+between
		queries = append(queries, fmt.Sprintf("SELECT id, %s OVER (%s), %s OVER (%s) FROM %s q",
			pick(g, "sum(y)", "lag(s, 2)", "lead(y, 30)", "first_value(s)", "last_value(y)", "nth_value(y, 4)", "row_number()", "ntile(7)"), byRows,
			pick(g, "sum(y)", "max(s)", "count(*)", "rank()", "dense_rank()", "percent_rank()", "cume_dist()", "first_value(x)"), byPeers,
			smallNumbers(pick(g, 1, 60, 400), seed)))
	}
	for seed := range 20 {
		queries = append(queries, fmt.Sprintf(`SELECT %s median(x), count(*), percentile_disc(0.%d) WITHIN GROUP (ORDER BY s DESC),
			percentile_cont(ARRAY[0, 0.25, 1]) WITHIN GROUP (ORDER BY y), median(y) FILTER (WHERE x > 30) FROM %s q %s`,
			[]string{"", "k,"}[seed%2], seed, smallNumbers(seed*seed, seed), []string{"", "GROUP BY k"}[seed%2]))
	}
	onDisk := Settings{Workers: 3, BatchRows: 5, SpillBytes: 1, Disabled: optimization.Disabled{optimization.GroupsInMemory}}
	expectSameWithout(t, optimization.Disabled{optimization.StreamingWindow}, queries, Settings{Workers: 4, BatchRows: 3}, onDisk)
}

func TestNothingOrdinaryIsQuadratic(t *testing.T) {
	// Testing every pair would take half an hour, and so time the test out.
	const rows = "(SELECT i AS id, i % 2 AS k, nullif(i, 7) AS x FROM generate_series(1, 1000000) g(i))"
	db := Open(t, t.TempDir(), Settings{Workers: 2})
	for tail, want := range map[string]string{
		"WHERE (a.id, a.x) NOT IN (SELECT b.id + 5, b.x + 5 FROM t b)":                                              "5",
		"JOIN t b ON a.k = b.k AND b.id BETWEEN a.id AND a.id + 2":                                                  "1999998",
		"JOIN t b ON a.k = b.k AND a.id >= b.id AND (a.id < b.x + 2 OR b.x + 2 IS NULL)":                            "1499996",
		"JOIN t b ON a.id = b.id OR a.x = b.id + 1":                                                                 "1999998",
		"LEFT JOIN LATERAL (SELECT id FROM t b WHERE b.id < a.id ORDER BY id DESC LIMIT 1) l ON true WHERE a.x < 9": "7",
		"JOIN t b ON b.id = (SELECT max(c.id) FROM t c WHERE c.id < a.id) WHERE a.x < 9":                            "6",
	} {
		sql := fmt.Sprintf("WITH t AS %s SELECT count(*) FROM t a %s", rows, tail)
		if got := db.Rows(sql); got[0] != want {
			t.Errorf("%s gave %s, want %s", tail, got, want)
		}
	}
}
