package sqltest

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/shearwater-sql/shearwater/internal/optimization"
	pt "github.com/shearwater-sql/shearwater/internal/parquet/parquettest"
)

// bytesFor runs a query, and returns how much it read from storage.
func bytesFor(db *Database, sql string) int64 {
	db.Store.Bytes.Store(0)
	db.Rows(sql)
	return db.Store.Bytes.Load()
}

func TestColumnsInUseAreWarmed(t *testing.T) {
	dir := sizedTable(t, 2)
	lookup := func(column string, k, id int) string {
		return fmt.Sprintf("SELECT %s FROM t WHERE k = %d AND id = %d", column, k, id)
	}
	for name, test := range map[string]struct {
		before     []string
		cacheBytes int64
		column     string
		warmed     bool
	}{
		"after two lookups":      {[]string{lookup("x", 0, 5), lookup("x", 0, 25_000)}, 64 << 20, "x", true},
		"a field of a struct":    {[]string{lookup("s.a", 0, 5), lookup("s.a", 0, 25_000)}, 64 << 20, "s.a", true},
		"after one":              {[]string{lookup("x", 0, 5)}, 64 << 20, "x", false},
		"after one of two scans": {[]string{lookup("x", 0, 5) + " UNION ALL " + lookup("x", 0, 25_000)}, 64 << 20, "x", false},
		"another column":         {[]string{lookup("x", 0, 5), lookup("x", 0, 25_000)}, 64 << 20, "s.a", false},
		"after previews":         {[]string{"SELECT * FROM t LIMIT 5", "SELECT * FROM t LIMIT 5"}, 64 << 20, "x", false},
		"without room":           {[]string{lookup("x", 0, 5), lookup("x", 0, 25_000)}, 2 << 20, "x", false},
	} {
		db := Open(t, dir, Settings{CacheBytes: test.cacheBytes, Warm: true})
		for _, sql := range test.before {
			db.Rows(sql)
		}
		cached := db.cache.Bytes()
		db.Store.Bytes.Store(0)
		claimed := db.Analyze(lookup(test.column, 1, 33_333))
		if warmed := db.Store.Bytes.Load() == claimed.IndexBytes; warmed != test.warmed || !warmed && cached > 3<<19 {
			t.Errorf("%s: the lookup read %d bytes, with %d cached", name, db.Store.Bytes.Load(), cached)
		}
	}
}

func TestOneQueryCachesNothingHoweverOftenItReads(t *testing.T) {
	db := Open(t, sizedTable(t, 1), Settings{CacheBytes: 64 << 20, Warm: true})
	db.Rows("SELECT sum(x) FROM t UNION ALL SELECT sum(x + 1) FROM t")
	if db.cache.Bytes() != 0 {
		t.Errorf("%d bytes are cached", db.cache.Bytes())
	}
}

func TestZoneMapsAreBuiltWhereThereIsNoPageIndex(t *testing.T) {
	const rows, batch = 20_000, 500
	unlessGap := func(row int, value any) any {
		if row/batch == 7 || row%11 == 0 {
			return "null"
		}
		return value
	}
	dir := t.TempDir()
	pt.Write(t, filepath.Join(dir, "t.parquet"), pt.Options{PageRows: 1000, Dictionary: true}, beside(
		series(t, "id", int64Type, rows, rowNumber),
		series(t, "shuffled", int64Type, rows, func(row int) any { return row * 7919 % rows }),
		series(t, "name", arrow.BinaryTypes.String, rows, func(row int) any { return unlessGap(row, fmt.Sprintf(`"n%03d"`, row/100)) }),
		series(t, "long", arrow.BinaryTypes.String, rows, func(row int) any { return fmt.Sprintf(`"%0300d"`, row/100) }),
		series(t, "f", arrow.PrimitiveTypes.Float64, rows, func(row int) any {
			if row == 123 {
				return `"NaN"`
			}
			return unlessGap(row, row)
		})))
	for filter, zonesRead := range map[string]int64{
		"id = 12345":                    1,
		"id BETWEEN 499 AND 1000":       3,
		"name = 'n151'":                 1,
		"name LIKE 'n03%'":              1,
		"f > 19600":                     2, // and the zone of the NaN
		"f IS NOT NULL":                 rows/batch - 1,
		"shuffled = 77 AND id >= 19000": 2,
		"shuffled = 77":                 rows / batch,
		"long > '" + strings.Repeat("0", 298) + "5'": rows / batch,
	} {
		sql := "SELECT id FROM t WHERE " + filter
		want, db := Open(t, dir, Settings{NoPruning: true}).Rows(sql), Open(t, dir, Settings{
			Workers: 2, BatchRows: batch, CacheBytes: 64 << 20, OnDisk: true, Disabled: optimization.Disabled{optimization.ValueIndexes, optimization.NgramIndexes},
		})
		for _, column := range []string{"id", "shuffled", "name", "long", "f"} {
			db.Rows("CALL index('t', '" + column + "')")
		}
		for run := range 3 {
			if got := db.Rows(sql); !slices.Equal(got, want) || len(want) == 0 && !strings.HasPrefix(filter, "shuffled") {
				t.Errorf("%.40s: run %d gave %d rows, want %d", filter, run, len(got), len(want))
			}
		}
		if skipped := db.Analyze(sql).Skipped.ZoneMaps.Rows; skipped != rows-zonesRead*batch {
			t.Errorf("%.40s: skipped %d rows, want %d", filter, skipped, rows-zonesRead*batch)
		}
	}
}

func TestTheMostSelectiveConjunctMovesFirst(t *testing.T) {
	const rows = 400_000
	dir := t.TempDir()
	// Small is planned first, as the cheaper to read, but passes every row.
	pt.Write(t, filepath.Join(dir, "t.parquet"), pt.Options{PageRows: 4096}, beside(
		series(t, "small", arrow.PrimitiveTypes.Int32, rows, func(row int) any { return row % 100 * 2 }),
		series(t, "large", int64Type, rows, func(row int) any { return row * 7919 % rows * 2 })))
	db := Open(t, dir, Settings{})
	const filter = "small <> 1 AND large BETWEEN 3 AND 3"
	read, large := bytesFor(db, "SELECT count(*) FROM t WHERE "+filter), bytesFor(db, "SELECT sum(large) FROM t")
	if read > large+large/8 {
		t.Errorf("read %d bytes, of which the column that removes every row has %d", read, large)
	}
}

func TestLargeDictionariesOfIntegersAreCachedAsValues(t *testing.T) {
	const rows = 40_000
	value := func(scale int) func(int) any {
		return func(row int) any {
			if row%13 == 0 {
				return "null"
			}
			return (row*7919%10_000 - 5000) * scale
		}
	}
	dir := t.TempDir()
	pt.Write(t, filepath.Join(dir, "t.parquet"), pt.Options{PageRows: 3000, Dictionary: true}, beside(
		series(t, "near", int64Type, rows, value(1)),
		series(t, "narrow", arrow.PrimitiveTypes.Int32, rows, value(3)),
		series(t, "far", int64Type, rows, value(1<<30))))
	plain, cached := Open(t, dir, Settings{}), Open(t, dir, Settings{CacheBytes: 64 << 20})
	// The first of these leave a chunk with some pages cached, and others not.
	for _, sql := range []string{"SELECT * FROM t LIMIT 5000", "SELECT * FROM t", "SELECT * FROM t WHERE near % 7 = 0 AND narrow > 0"} {
		for run := range 3 {
			if !slices.Equal(cached.Rows(sql), plain.Rows(sql)) {
				t.Errorf("%s: run %d differs", sql, run)
			}
		}
	}
}

func TestRowsThatPassAfterALongGapAllArrive(t *testing.T) {
	const rows = 2000
	dir := t.TempDir()
	pt.Write(t, filepath.Join(dir, "t.parquet"), pt.Options{PageRows: 30}, beside(
		series(t, "id", int64Type, rows, rowNumber),
		series(t, "phase", int64Type, rows, func(row int) any { return row / 300 % 3 })))
	for _, filter := range []string{"phase = 2", "phase = 2 AND id % 10 > 0"} {
		sql := "SELECT id FROM t WHERE " + filter
		want := Open(t, dir, Settings{NoPruning: true}).Rows(sql)
		if got := Open(t, dir, Settings{BatchRows: 8}).Rows(sql); len(want) == 0 || !slices.Equal(got, want) {
			t.Errorf("%s: got %d rows, want %d", filter, len(got), len(want))
		}
	}
}
