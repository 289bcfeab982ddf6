package sqltest

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	pt "github.com/shearwater-sql/shearwater/internal/parquet/parquettest"
)

func TestWhatFitsWithOneWorkerFitsWithMany(t *testing.T) {
	const from = " FROM generate_series(1, 600000) g(i)"
	for _, workers := range []int{1, 32} {
		db := Open(t, t.TempDir(), Settings{Workers: workers, MemoryLimit: 8 << 20})
		for sql, want := range map[string]string{
			"SELECT max(x) FROM (SELECT sum(1) OVER (ORDER BY -i) AS x" + from + ") q":                                                   "600000",
			"SELECT max(x) FROM (SELECT lag(i) OVER (PARTITION BY i % 2 ORDER BY i) AS x" + from + ") q":                                 "599998",
			"SELECT max(x) FROM (SELECT count(*) OVER (ORDER BY i ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING) AS x" + from + ") q": "599999",
			"SELECT median(i + j)" + from + ", generate_series(0, 2) h(j)":                                                               "300001.5",
			"SELECT sum(cardinality(l)) FROM (SELECT array_agg(i) AS l" + from + " GROUP BY i % 5000) q":                                 "600000",
		} {
			if got := db.Rows(sql); got[0] != want {
				t.Errorf("%s with %d workers gave %s, want %s", sql, workers, got, want)
			}
		}
		const wide = "SELECT length(s) FROM (SELECT repeat('x', 4000) || i AS s FROM generate_series(1, 40000) g(i)) q ORDER BY s OFFSET 39999"
		if got := Open(t, t.TempDir(), Settings{Workers: workers, MemoryLimit: 28 << 20}).Rows(wide); got[0] != "4004" {
			t.Errorf("a sort of wide rows with %d workers gave %s", workers, got)
		}
	}
}

func TestWideRowsThatLieTogetherAreReadAPageAtATime(t *testing.T) {
	dir := t.TempDir()
	texts := series(t, "s", arrow.BinaryTypes.String, 20_000, func(row int) any {
		if row/200 == 7 {
			return fmt.Sprintf(`"%d%s"`, row, strings.Repeat("x", 100_000))
		}
		return fmt.Sprintf(`"%d"`, row)
	})
	pt.Write(t, filepath.Join(dir, "t.parquet"), pt.Options{PageRows: 5}, texts)
	db := Open(t, dir, Settings{MemoryLimit: 12 << 20, Workers: 4})
	for _, from := range []string{"t", "(SELECT lead(s, 0) OVER (ORDER BY left(s, 4)::int) AS s FROM t) q"} {
		if got := db.Rows("SELECT max(length(s)), count(s) FROM " + from); got[0] != "100004|20000" {
			t.Error(from, got)
		}
	}
}

func TestTablesWhoseFootersDoNotFitAreScannedInPieces(t *testing.T) {
	dir := t.TempDir()
	for file := range 240 {
		ids := series(t, "id", arrow.PrimitiveTypes.Int64, 200, func(row int) any { return (file*77%240)*200 + row })
		texts := series(t, "s", arrow.BinaryTypes.String, 200, func(row int) any { return fmt.Sprintf(`"w%d-%d"`, file, row) })
		path := filepath.Join(dir, []string{"t", "u"}[file%2], fmt.Sprintf("p=%d/%03d.parquet", file%7, file))
		pt.Write(t, path, pt.Options{RowGroupRows: 2}, beside(ids, texts))
	}
	whole := Open(t, dir, Settings{})
	small := Open(t, dir, Settings{Workers: 4, MemoryLimit: 4 << 20, MetadataBytes: 1 << 20})
	for range 2 {
		for _, sql := range []string{
			"SELECT count(*), min(id), max(s) FROM t", "SELECT p, sum(id), count(s) FROM u GROUP BY p ORDER BY p",
			"SELECT * FROM t WHERE id = 30802", "SELECT * FROM u WHERE p = 3 AND id % 1000 = 1", "SELECT id FROM t LIMIT 3 OFFSET 20000",
			"SELECT * FROM u ORDER BY id DESC LIMIT 5", "SELECT count(*) FROM t JOIN u ON t.id = u.id + 200",
		} {
			if got, want := small.Rows(sql), whole.Rows(sql); len(want) == 0 || !slices.Equal(got, want) {
				t.Errorf("%s gave %q, want %q", sql, got, want)
			}
		}
	}
	if stats := small.Analyze("SELECT sum(id) FROM t"); stats.RowGroups.Read != 12000 {
		t.Errorf("read %+v", stats.RowGroups)
	}
}

func TestATrickleOfInsertsIsCompacted(t *testing.T) {
	const inserts = 160
	db := Open(t, t.TempDir(), Settings{Writable: true, Compact: true, CacheBytes: 1})
	db.Rows("CREATE TABLE t (n int)")
	for n := range inserts {
		db.Rows(fmt.Sprintf("INSERT INTO t VALUES (%d)", n))
		if n%50 == 0 {
			db.Rows("DELETE FROM t WHERE n < 0") // this stops a compaction, which must start again
		}
	}
	isMerged := func() bool { return db.Rows("SELECT count(DISTINCT filename) < 70 FROM t")[0] == "true" }
	for deadline := time.Now().Add(20 * time.Second); !isMerged(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the files were not merged")
		}
	}
	db.Rows("DELETE FROM t WHERE n < 0")
	if got, want := db.Rows("SELECT n FROM t"), db.Rows(fmt.Sprintf("SELECT * FROM generate_series(0, %d)", inserts-1)); !slices.Equal(got, want) {
		t.Errorf("the rows are %s", strings.Join(got, " "))
	}
	db.Rows("DROP TABLE t")
}

func TestAnInputThatRunsAheadFailsOnlyIfItIsNeeded(t *testing.T) {
	db := Open(t, thousand(t), Settings{Workers: 8})
	const failing = "SELECT sum(1 / (i - 5)) FROM generate_series(1, 9) g(i)"
	const endless = "SELECT count(*) FROM generate_series(1, 1000000000000) n WHERE n % 7 = 9"
	const streamed = `SELECT v FROM (SELECT count(*) AS v FROM t UNION ALL
		SELECT 100 / (i - 900000) FROM generate_series(1, 1000000) g(i)) u JOIN (VALUES (0), (1)) k(k) ON v >= k LIMIT 3`
	for range 20 {
		if got := db.Rows("SELECT count(*) FROM t UNION ALL " + failing + " UNION ALL " + endless + " LIMIT 1"); !slices.Equal(got, []string{"1000"}) {
			t.Fatal(got)
		}
		if got := db.Rows(streamed); len(got) != 3 {
			t.Fatal(got)
		}
		if _, err := db.Query("SELECT count(*) FROM t UNION ALL " + failing + " UNION ALL " + endless); err == nil || !strings.Contains(err.Error(), "zero") {
			t.Fatal(err)
		}
	}
}
