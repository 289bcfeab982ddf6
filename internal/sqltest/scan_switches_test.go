package sqltest

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/shearwater-sql/shearwater/internal/exec"
	"github.com/shearwater-sql/shearwater/internal/exec/scan"
	"github.com/shearwater-sql/shearwater/internal/optimization"
	pt "github.com/shearwater-sql/shearwater/internal/parquet/parquettest"
)

// switchTables returns a folder with the table t of sizedTable, and others that each suit some fast paths.
func switchTables(t *testing.T) string {
	dir := sizedTable(t, 2)
	table := func(name string, options pt.Options, columns ...arrow.RecordBatch) {
		pt.Write(t, filepath.Join(dir, name+".parquet"), options, beside(columns...))
	}
	even := series(t, "even", int64Type, 1000, func(row int) any { return row % 100 * 2 })
	table("bloom", pt.Options{Bloom: true}, even)
	table("coded", pt.Options{Dictionary: true}, even)
	const rows = 200_000
	table("unindexed", pt.Options{PageRows: 4096},
		series(t, "id", int64Type, rows, rowNumber),
		series(t, "small", arrow.PrimitiveTypes.Int32, rows, func(row int) any { return row % 100 * 2 }),
		series(t, "shuffled", int64Type, rows, func(row int) any { return row * 7919 % rows * 2 }))
	table("indexed", pt.Options{PageRows: 4096, PageIndex: true}, series(t, "id", int64Type, rows, rowNumber))
	table("large_pages", pt.Options{PageRows: 20_000, PageIndex: true, Codec: compress.Codecs.Zstd},
		series(t, "id", int64Type, 40_000, rowNumber),
		series(t, "s", arrow.BinaryTypes.String, 40_000, func(row int) any { return fmt.Sprintf(`"%0100d"`, row) }))
	writer := Open(t, dir, Settings{Writable: true})
	writer.Rows("CREATE TABLE logged AS SELECT 1 AS id")
	writer.Rows("INSERT INTO logged VALUES (2)")
	return dir
}

func TestEachPruningLayerHasASwitch(t *testing.T) {
	dir := switchTables(t)
	for o, test := range map[optimization.Optimization]struct {
		sql     string
		skipped func(scan.Layers) int64
	}{
		optimization.PartitionPruning: {
			"SELECT sum(x) FROM t WHERE k = 1", func(l scan.Layers) int64 { return l.Partitions.Files }},
		optimization.FilePruning: {
			"SELECT id FROM logged WHERE id = 2", func(l scan.Layers) int64 { return l.Statistics.Files }},
		optimization.RowGroupPruning: {
			"SELECT x FROM t WHERE id = 5", func(l scan.Layers) int64 { return l.Statistics.RowGroups + l.BloomFilters.RowGroups }},
		optimization.BloomFilterPruning: {
			"SELECT * FROM bloom WHERE even = 7", func(l scan.Layers) int64 { return l.BloomFilters.RowGroups }},
		optimization.PageIndexPruning: {
			"SELECT x FROM t WHERE id = 5", func(l scan.Layers) int64 { return l.PageIndex.Rows }},
		optimization.DictionaryPruning: {
			"SELECT * FROM coded WHERE even = 7", func(l scan.Layers) int64 { return l.Dictionaries.RowGroups }},
		optimization.ZoneMapIndexes: {
			"SELECT small FROM unindexed WHERE id = 5", func(l scan.Layers) int64 { return l.ZoneMaps.Rows }},
		optimization.ValueIndexes: {
			"SELECT small FROM unindexed WHERE shuffled = 6", func(l scan.Layers) int64 { return l.ValueIndexes.Rows }},
		optimization.TopNPruning: {
			"SELECT id FROM indexed ORDER BY id DESC LIMIT 3", func(l scan.Layers) int64 { return l.TopN.Rows }},
	} {
		var want []string
		for _, disabled := range []optimization.Disabled{nil, {o}, {optimization.Pruning}} {
			settings := Settings{Disabled: disabled}
			if o == optimization.ZoneMapIndexes || o == optimization.ValueIndexes {
				settings.CacheBytes, settings.Warm, settings.OnDisk = 64<<20, true, true
			}
			db := Open(t, dir, settings)
			db.Rows(test.sql) // indexes are built after the second query
			got := db.Rows(test.sql)
			if disabled == nil {
				want = got
			}
			if skipped := test.skipped(db.Analyze(test.sql).Skipped); (skipped > 0) != (disabled == nil) || !slices.Equal(got, want) {
				t.Errorf("%s without %v: skipped %d, and gave %q for %q", o, disabled, skipped, got, want)
			}
		}
	}
}

func TestEachFastPathOfTheScanSavesSomething(t *testing.T) {
	dir := switchTables(t)
	for o, test := range map[optimization.Optimization]struct {
		sql      string
		settings Settings
		cost     func(db *Database, sql string) int64
	}{
		optimization.LazyColumnReads:     {"SELECT x FROM t WHERE id % 20000 = 5", Settings{}, bytesFor},
		optimization.AdaptiveFilterOrder: {"SELECT id FROM unindexed WHERE small <> 1 AND shuffled BETWEEN 3 AND 3", Settings{}, bytesFor},
		optimization.AdaptiveBatchSize: {"SELECT id FROM unindexed WHERE shuffled = 8", Settings{}, func(db *Database, sql string) (yields int64) {
			ctx := exec.WithOptions(t.Context(), func(o *exec.Options) { o.OnYield = func() { yields++ } })
			must(t, db.Stream(ctx, sql, discard))
			return yields
		}},
		optimization.PartialDecompression: {"SELECT s FROM large_pages WHERE id = 10", Settings{}, func(db *Database, sql string) int64 {
			db.Rows(sql)
			return db.Budget.Peak()
		}},
		optimization.PageCompaction: {"SELECT sum(id) FROM indexed", Settings{CacheBytes: 64 << 20}, func(db *Database, sql string) int64 {
			db.Rows(sql)
			db.Rows(sql)
			return db.cache.Bytes()
		}},
		optimization.Prefetching: {"SELECT sum(x) FROM t WHERE id % 2 = 0", Settings{}, func(db *Database, sql string) int64 {
			db.Store.Store = remoteStore{}
			db.Rows(sql)
			return db.Store.Reads.Load()
		}},
		optimization.CacheWarming: {"SELECT x FROM t WHERE id = 33333", Settings{CacheBytes: 64 << 20, Warm: true}, func(db *Database, sql string) int64 {
			db.Rows("SELECT x FROM t WHERE id = 5")
			db.Rows("SELECT x FROM t WHERE id = 6")
			return bytesFor(db, sql)
		}},
	} {
		on := Open(t, dir, test.settings)
		test.settings.Disabled = optimization.Disabled{o}
		off := Open(t, dir, test.settings)
		if with, without := test.cost(on, test.sql), test.cost(off, test.sql); with >= without {
			t.Errorf("%s: costs %d, and %d without it", o, with, without)
		}
		if with, without := on.Rows(test.sql), off.Rows(test.sql); !slices.Equal(with, without) {
			t.Errorf("%s: gives %q, and %q without it", o, with, without)
		}
	}
}

// A scan with no filter reads the offset index only to find where to split a row group.
func TestRowGroupSplittingHasASwitch(t *testing.T) {
	const sql = "SELECT sum(id) FROM indexed"
	dir := switchTables(t)
	for _, disabled := range []optimization.Disabled{nil, {optimization.RowGroupSplitting}} {
		db := Open(t, dir, Settings{Workers: 2, Disabled: disabled})
		isSplit := db.Analyze(sql).IndexBytes > 0
		if got := db.Rows(sql); isSplit != (disabled == nil) || got[0] != "19999900000" {
			t.Errorf("without %v: split is %t, and the sum is %q", disabled, isSplit, got)
		}
	}
}

// The store decides that a file is remote, so prefetching can be tested on local files, and
// together with each of the other switches.
func TestRemoteFilesGiveTheSameAnswers(t *testing.T) {
	dir := switchTables(t)
	local := Open(t, dir, Settings{})
	matrix := []Settings{{Workers: 3}, {CacheBytes: 1 << 20}}
	for _, o := range optimization.All {
		matrix = append(matrix, Settings{Disabled: optimization.Disabled{o}})
	}
	for _, settings := range matrix {
		settings.Remote = true
		remote := Open(t, dir, settings)
		for _, sql := range []string{
			"SELECT * FROM t WHERE k = 1 AND id = 25000",
			"SELECT * FROM t WHERE x = 7 ORDER BY id DESC, k LIMIT 3",
			"SELECT sum(id) FROM unindexed WHERE shuffled < 100",
			"SELECT count(*), sum(id) FROM indexed WHERE id % 3 = 1",
			"SELECT * FROM bloom WHERE even = 7 UNION ALL SELECT * FROM coded WHERE even = 7",
		} {
			if got, want := remote.Rows(sql), local.Rows(sql); !slices.Equal(got, want) {
				t.Errorf("%s with %+v: got %q, want %q", sql, settings, got, want)
			}
		}
	}
}

// These two save only time, so the test is that each answer stays the same.
func TestPartitionIndexAndParallelColumnReadsChangeNoAnswer(t *testing.T) {
	dir := t.TempDir()
	for part := range 120 {
		row := fmt.Sprintf(`[{"a":%d,"b":%d}]`, part, -part)
		writeRows(t, dir, fmt.Sprintf("part=%d/a.parquet", part), row, "a", int64Type, "b", int64Type)
	}
	for _, disabled := range []optimization.Disabled{nil, {optimization.PartitionIndex}, {optimization.ParallelColumnReads}} {
		db := Open(t, dir, Settings{Workers: 3, Disabled: disabled})
		if got := db.Rows("SELECT a, b FROM t WHERE part = 17"); !slices.Equal(got, []string{"17|-17"}) {
			t.Errorf("without %v: got %q", disabled, got)
		}
	}
}
