package sqltest

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/shearwater-sql/shearwater/internal/fault"
	pt "github.com/shearwater-sql/shearwater/internal/parquet/parquettest"
)

const groupRows = 20_000

// sizedTable returns a folder whose table t has some partitions of two row groups.
// Its four leaves are the same size, and id ascends within each partition.
func sizedTable(t *testing.T, partitions int) string {
	point := arrow.StructOf(arrow.Field{Name: "a", Type: int64Type, Nullable: true}, arrow.Field{Name: "b", Type: int64Type, Nullable: true})
	record := beside(
		series(t, "id", int64Type, 2*groupRows, rowNumber),
		series(t, "x", int64Type, 2*groupRows, func(row int) any { return row * 7919 % 1000 }),
		series(t, "s", point, 2*groupRows, func(row int) any { return fmt.Sprintf(`{"a": %d, "b": 1}`, row) }))
	dir := t.TempDir()
	for k := range partitions {
		pt.Write(t, filepath.Join(dir, "t", fmt.Sprint("k=", k), "a.parquet"), pt.Options{RowGroupRows: groupRows, PageRows: 1000, PageIndex: true}, record)
	}
	return dir
}

func discard(arrow.RecordBatch) error { return nil }

func TestStorageConfirmsWhatExplainClaims(t *testing.T) {
	db := Open(t, sizedTable(t, 4), Settings{})
	db.Rows("SELECT count(*) FROM t") // which reads the footers
	for _, test := range []struct {
		sql              string
		files, rowGroups int64
		share            float64 // of the table's bytes
	}{
		{"SELECT * FROM t", 4, 8, 1},
		{"SELECT x FROM t", 4, 8, 1. / 4},
		{"SELECT s.b FROM t", 4, 8, 1. / 4},
		{"SELECT (q.s).b FROM (SELECT * FROM t) q WHERE k = 1", 1, 2, 1. / 16},
		{"SELECT x FROM t WHERE id >= 0", 4, 8, 1. / 4},
		{"SELECT x FROM t WHERE id >= 20000", 4, 4, 1. / 8},
		{"SELECT * FROM t WHERE k = 2 AND id = 5", 1, 1, 1. / 160},
		{"SELECT s.b FROM t WHERE s.a = 5", 4, 4, 1. / 80},
		{"SELECT * FROM t WHERE k = 0 AND id % 20000 = 5", 1, 2, 1./16 + 3./320},
		{"SELECT * FROM t LIMIT 10", 1, 1, 1. / 160},
		{"SELECT * FROM t WHERE k = 3 ORDER BY id DESC LIMIT 10", 1, 1, 1. / 160},
		{"SELECT count(*), min(id), max(x) FROM t", 0, 0, 0},
		{"SELECT DISTINCT k FROM t", 0, 0, 0},
	} {
		db.Store.Opens.Store(0)
		db.Store.Bytes.Store(0)
		claimed := db.Analyze(test.sql)
		if claimed.Files.Read != test.files || claimed.RowGroups.Read != test.rowGroups {
			t.Errorf("%s: %q, want %d files and %d row groups", test.sql, claimed.Lines(), test.files, test.rowGroups)
		}
		if want := test.share * float64(claimed.Bytes.Total); float64(claimed.Bytes.Read) < want*0.99 || float64(claimed.Bytes.Read) > want*1.01 {
			t.Errorf("%s: claims %d bytes, want about %.0f", test.sql, claimed.Bytes.Read, want)
		}
		if read := db.Store.Bytes.Load(); read != claimed.Bytes.Read+claimed.IndexBytes {
			t.Errorf("%s: read %d bytes, but claims %d and %d of indexes", test.sql, read, claimed.Bytes.Read, claimed.IndexBytes)
		}
		if opens := db.Store.Opens.Load(); opens < test.files || test.files == 0 && opens > 0 {
			t.Errorf("%s: opened %d files, but claims %d", test.sql, opens, test.files)
		}
	}
}

func TestLimitStopsAFilteredScan(t *testing.T) {
	if got := Open(t, sizedTable(t, 4), Settings{}).Analyze("SELECT id FROM t WHERE x = 7 LIMIT 3"); got.RowGroups.Read != 1 {
		t.Errorf("read %s row groups, want 1", got.RowGroups)
	}
}

func TestCachedQueriesClaimTheSameAndReadNothing(t *testing.T) {
	const sql = "SELECT x FROM t WHERE id BETWEEN 500 AND 2500"
	db := Open(t, sizedTable(t, 2), Settings{CacheBytes: 64 << 20})
	first := db.Analyze(sql)
	first.IndexBytes = 0 // these alone count only when they are not cached
	once := db.Budget.Used()
	db.Rows(sql)
	if db.Budget.Used() <= once {
		t.Error("pages were cached on their first use, or not on their second")
	}
	db.Store.Bytes.Store(0)
	if second := db.Analyze(sql); !reflect.DeepEqual(second, first) || db.Store.Bytes.Load() != 0 {
		t.Errorf("claimed %+v, then %+v and read %d bytes", first, second, db.Store.Bytes.Load())
	}
}

// The client is slow, so that in both runs all the rows are in flight that can be.
func TestTenTimesTheDataStreamsInTheSameMemory(t *testing.T) {
	dir := sizedTable(t, 80)
	peak := func(partitions int) int64 {
		db := Open(t, dir, Settings{})
		must(t, db.Stream(t.Context(), fmt.Sprint("SELECT * FROM t WHERE k < ", partitions), func(arrow.RecordBatch) error {
			time.Sleep(10 * time.Millisecond)
			return nil
		}))
		return db.Budget.Peak()
	}
	if small, large := peak(8), peak(80); large > small+small/10 {
		t.Errorf("the peak grew from %d to %d bytes", small, large)
	}
}

// Database.Stream checks the budget after each query.
func TestTheBudgetIsReturnedHoweverAQueryEnds(t *testing.T) {
	dir := sizedTable(t, 4)
	gone := errors.New("the client has gone")
	for _, sql := range []string{
		"SELECT * FROM t",
		"SELECT * FROM t ORDER BY x, id",
		"SELECT id, k, sum(x) FROM t GROUP BY 1, 2",
		"SELECT a.*, b.x FROM t a JOIN t b USING (id, k)",
		"SELECT id, sum(x) OVER (PARTITION BY k ORDER BY id) FROM t",
	} {
		for _, spillBytes := range []int64{0, 256 << 10} {
			db := Open(t, dir, Settings{Workers: 3, SpillBytes: spillBytes})
			must(t, db.Stream(t.Context(), sql, discard))
			fails(t, db, "SELECT 1 / (id - 30000) FROM ("+sql+") q", fault.Value, "division by zero")
			if err := db.Stream(t.Context(), sql, func(arrow.RecordBatch) error { return gone }); !errors.Is(err, gone) {
				t.Errorf("%s: got %v, want the client's error", sql, err)
			}
			ctx, cancel := context.WithCancel(t.Context())
			if err := db.Stream(ctx, sql, func(arrow.RecordBatch) error { cancel(); return nil }); !errors.Is(err, context.Canceled) {
				t.Errorf("%s: got %v, want a cancellation", sql, err)
			}
			cancel()
		}
	}
	fails(t, Open(t, dir, Settings{MemoryLimit: 4 << 20}), "SELECT string_agg(repeat('x', 100), '') FROM t", fault.Exhausted, "memory")
}

func TestTheLastWeekPrunes(t *testing.T) {
	// A row a day for a hundred days, the last of them half a day ago.
	now := time.Now()
	for _, zone := range []string{"", "UTC"} {
		dir := write(t, pt.Options{RowGroupRows: 10}, nil, series(t, "x", &arrow.TimestampType{Unit: arrow.Millisecond, TimeZone: zone}, 100, func(row int) any {
			return now.Add(time.Duration(row-100)*24*time.Hour + 12*time.Hour).UnixMilli()
		}))
		if got := Open(t, dir, Settings{}).Analyze(query("x >= now() - interval '7 days'")); got.RowGroups.Read != 1 || got.Rows != 7 {
			t.Errorf("read %s row groups and found %d rows, want 1 and 7", got.RowGroups, got.Rows)
		}
	}
}
