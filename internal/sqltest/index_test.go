package sqltest

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/optimization"
	pt "github.com/shearwater-sql/shearwater/internal/parquet/parquettest"
)

const shuffledRows = 4000

// keyOf spreads the numbers of rows over a range, in no order.
func keyOf(id int) int { return id * 1_000_003 % 99_999_989 }

// writeShuffled adds a file to table t, in which key and trace are unique and in no order.
func writeShuffled(t *testing.T, dir string, file int) {
	first := file * shuffledRows
	pt.Write(t, filepath.Join(dir, "t", fmt.Sprintf("%03d.parquet", file)), pt.Options{RowGroupRows: shuffledRows / 2, PageRows: 200}, beside(
		series(t, "id", int64Type, shuffledRows, func(row int) any { return first + row }),
		series(t, "key", int64Type, shuffledRows, func(row int) any { return keyOf(first + row) }),
		series(t, "trace", arrow.BinaryTypes.String, shuffledRows, func(row int) any { return `"` + traceOf(first+row) + `"` })))
}

func traceOf(id int) string {
	return fmt.Sprintf("заказ/%016x/строка", uint64(id+1)*0x9e3779b97f4a7c15)
}

// shuffledLake returns a folder whose table t has some such files, and the settings of a server with a disk cache.
func shuffledLake(t *testing.T, files int) (string, Settings) {
	dir := t.TempDir()
	for file := range files {
		writeShuffled(t, dir, file)
	}
	return dir, Settings{Workers: 2, BatchRows: 100, CacheBytes: 4 << 10, Warm: true, DiskDir: t.TempDir()}
}

func byKey(id int) string { return fmt.Sprint("SELECT id FROM t WHERE key = ", keyOf(id)) }

func (db *Database) expect(sql string, want ...string) {
	db.t.Helper()
	if got := db.Rows(sql); !slices.Equal(got, want) {
		db.t.Errorf("%s: got %q, want %q", sql, got, want)
	}
}

func TestQueriesThatStatisticsCannotPruneBuildAnIndex(t *testing.T) {
	for name, test := range map[string]struct {
		kind string
		sql  func(id int) string
	}{
		"a number": {"key|value index", byKey},
		"a limit":  {"key|value index", func(id int) string { return byKey(id) + " LIMIT 1" }},
		"a list":   {"key|value index", func(id int) string { return fmt.Sprintf("SELECT id FROM t WHERE key IN (-1, %d)", keyOf(id)) }},
		"a join": {"key|value index", func(id int) string {
			return fmt.Sprintf("SELECT id FROM t JOIN (VALUES (-1), (%d), (100000000)) v(k) ON key = k", keyOf(id))
		}},
		"text": {"trace|value index", func(id int) string { return "SELECT id FROM t WHERE trace = '" + traceOf(id) + "'" }},
		"LIKE": {"trace|n-gram index", func(id int) string { return "SELECT id FROM t WHERE trace LIKE '%" + traceOf(id)[12:26] + "%'" }},
		"a position": {"trace|n-gram index", func(id int) string {
			return "SELECT id FROM t WHERE position('" + traceOf(id)[12:26] + "' IN trace) > 0"
		}},
		"a part": {"trace|n-gram index", func(id int) string {
			return "SELECT id FROM t WHERE split_part(trace, '/', 2) = '" + traceOf(id)[11:27] + "'"
		}},
		"a wider join": {"key|value index", func(id int) string {
			return fmt.Sprintf("SELECT id FROM t JOIN (VALUES (-1.5), (%d.0), (100000000)) v(k) ON key = k", keyOf(id))
		}},
		"a pattern": {"trace|n-gram index", func(id int) string { return "SELECT id FROM t WHERE trace ~* '^З.*" + traceOf(id)[12:26] + "'" }},
	} {
		t.Run(name, func(t *testing.T) {
			dir, settings := shuffledLake(t, 4)
			db := Open(t, dir, settings)
			const built = "SELECT column_name, kind FROM system.indexes WHERE files = 4 AND kind <> 'zone map'"
			db.expect(test.sql(15_000), "15000")
			db.expect(built)
			db.expect(test.sql(15_500), "15500")
			db.expect(built, test.kind)

			restarted := Open(t, dir, settings)
			restarted.expect(test.sql(9876), "9876")
			if read := restarted.Analyze(test.sql(9876)).Bytes; read.Read*20 > read.Total {
				t.Errorf("read %s bytes", read)
			}
			restarted.expect("SELECT scans, rows_skipped > 28000 FROM system.indexes WHERE kind <> 'zone map'", "2|true")
		})
	}
}

func TestIdsWithAPrefixForEachFileGetAnIndex(t *testing.T) {
	dir, settings := shuffledLake(t, 0)
	for tenant := range 4 {
		pt.Write(t, filepath.Join(dir, "t", fmt.Sprint(tenant, ".parquet")), pt.Options{PageRows: 200},
			series(t, "key", int64Type, shuffledRows, func(row int) any { return tenant*1e8 + keyOf(row) }))
	}
	db := Open(t, dir, settings)
	for id := range 4 {
		db.expect(fmt.Sprint("SELECT count(*) FROM t WHERE key = ", keyOf(id+50)), "1")
	}
	db.expect("SELECT files FROM system.indexes WHERE kind = 'value index'", "1")
}

func TestNoFilterIsBuiltWhereItCannotHelp(t *testing.T) {
	dir, settings := shuffledLake(t, 4)
	db := Open(t, dir, settings)
	for i := range 4 {
		db.Rows(fmt.Sprint("SELECT key FROM t WHERE id = ", i))
		db.Rows(fmt.Sprint("SELECT count(*) FROM t WHERE key % 1000 = ", i))
		db.Rows("SELECT count(*) FROM t WHERE trace LIKE '%строка%'")
		db.Rows("SELECT count(*) FROM t WHERE trace LIKE '%z%'")
	}
	db.expect("SELECT column_name, kind FROM system.indexes", "id|zone map")
}

func TestAnIndexHidesNoError(t *testing.T) {
	dir, settings := shuffledLake(t, 1)
	db := Open(t, dir, settings)
	db.Rows("CALL index('t', 'trace')")
	fails(t, db, "SELECT id FROM t WHERE split_part(trace, '/', 0) NOT LIKE '%nothing%'", fault.Value, "zero")
	fails(t, db, "SELECT id FROM t WHERE substr(trace, 1, -1) NOT LIKE '%nothing%'", fault.Value, "negative")
}

func TestIndexesAreSmall(t *testing.T) {
	dir, settings := shuffledLake(t, 4)
	db := Open(t, dir, settings)
	db.Rows("CALL index('t', 'TRACE')")
	column := db.Analyze("SELECT max(length(trace)) FROM t").Bytes.Read
	db.expect(fmt.Sprintf("SELECT kind, rows, bytes <= CASE kind WHEN 'value index' THEN 2 * rows ELSE %d END FROM system.indexes", column/4),
		"value index|16000|true", "n-gram index|16000|true")
}

func TestAnAppendIndexesOnlyItsNewFilesAndPacksAreMerged(t *testing.T) {
	dir, settings := shuffledLake(t, 2)
	settings.Warm = false
	db := Open(t, dir, settings)
	db.Rows("CALL index('t', 'key')")
	for file := 2; file < 20; file++ {
		writeShuffled(t, dir, file)
		db.expect(byKey(file*shuffledRows), fmt.Sprint(file*shuffledRows))
		db.Store.Bytes.Store(0)
		db.Rows("CALL index('t', 'key')")
		if read := db.Store.Bytes.Load(); read > 3*8*shuffledRows {
			t.Fatalf("indexing one more file read %d bytes", read)
		}
	}
	db.expect("SELECT files, table_files FROM system.indexes WHERE kind = 'value index'", "20|20")
	if packs := len(entriesIn(t, settings.DiskDir)); packs > 14 {
		t.Errorf("two indexes have %d packs", packs)
	}
}

func TestAQueryExtendsAnIndexToNewFiles(t *testing.T) {
	dir, settings := shuffledLake(t, 2)
	db := Open(t, dir, settings)
	db.Rows("CALL index('t', 'key')")
	writeShuffled(t, dir, 2)
	db.expect(byKey(9000), "9000")
	db.expect("SELECT files FROM system.indexes WHERE kind = 'value index'", "3")
}

func TestAnIndexRulesOutFilesWhoseFootersDoNotFit(t *testing.T) {
	const files = 300
	dir := t.TempDir()
	for file := range files {
		columns := []arrow.RecordBatch{
			series(t, "id", int64Type, 100, func(row int) any { return file*100 + row }),
			series(t, "key", int64Type, 100, func(row int) any { return keyOf(file*100 + row) }),
		}
		for other := range 10 {
			columns = append(columns, series(t, fmt.Sprint("c", other), int64Type, 100, rowNumber))
		}
		pt.Write(t, filepath.Join(dir, "t", fmt.Sprint(file, ".parquet")), pt.Options{RowGroupRows: 50}, beside(columns...))
	}
	settings := Settings{CacheBytes: 1 << 20, DiskDir: t.TempDir()}
	Open(t, dir, settings).Rows("CALL index('t', 'key')")
	// Somewhere among these limits, the index fits and some footers do not.
	for limit := int64(256 << 10); limit < 4<<20; limit += limit / 16 {
		settings.MetadataBytes = limit
		db := Open(t, dir, settings)
		if _, err := db.Query(byKey(12_345)); fault.KindOf(err) == fault.Exhausted {
			continue
		}
		db.expect(byKey(12_345), "12345")
		if db.Analyze(byKey(12_345)).Skipped.ValueIndexes.Files > files*9/10 {
			return
		}
	}
	t.Error("no file was ruled out")
}

func TestAnIndexThatDoesNotPayIsDroppedAndNotSoonRebuilt(t *testing.T) {
	const rare, common = "SELECT count(*) FROM t WHERE trace LIKE '%nothing%'", "SELECT count(*) FROM t WHERE trace LIKE '%строка%'"
	for name, test := range map[string]struct {
		before []string
		lasts  int
	}{
		"it has never paid": {[]string{rare, rare}, 32},
		"it has paid once":  {[]string{rare, rare, rare}, 1000},
		"a user asked":      {[]string{"CALL index('t', 'trace')"}, 1000},
	} {
		t.Run(name, func(t *testing.T) {
			const built = "SELECT count(*) FROM system.indexes WHERE kind = 'n-gram index'"
			dir, settings := shuffledLake(t, 1)
			db := Open(t, dir, settings)
			for _, sql := range append(test.before, slices.Repeat([]string{common}, test.lasts-1)...) {
				db.Rows(sql)
			}
			db.expect(built, "1")
			for _, sql := range []string{common, rare, rare, rare} {
				db.Rows(sql)
			}
			db.expect(built, "0")
		})
	}
}

func TestWhatDerivesFromAFileGoesWithIt(t *testing.T) {
	dir, settings := shuffledLake(t, 3)
	settings.Remote = true
	db := Open(t, dir, settings)
	db.Rows("CALL index('t', 'key')")
	for range 2 {
		db.Rows("SELECT max(trace || key) FROM t")
	}
	holds := func(id int) bool {
		return slices.ContainsFunc(entriesIn(t, settings.DiskDir), func(path string) bool {
			content, _ := os.ReadFile(path)
			return bytes.Contains(content, []byte(traceOf(id)))
		})
	}
	if !holds(0) || !holds(shuffledRows) {
		t.Fatal("nothing was cached")
	}
	must(t, os.Remove(filepath.Join(dir, "t", "000.parquet")))
	restarted := Open(t, dir, settings)
	restarted.catalog.CheckDisk(t.Context(), true)
	restarted.expect("SELECT files, rows FROM system.indexes WHERE kind = 'value index'", "2|8000")
	restarted.expect(byKey(5000), "5000")
	if holds(0) || !holds(shuffledRows) {
		t.Error("the cache has the deleted file's values, or has lost another's")
	}
	must(t, os.RemoveAll(filepath.Join(dir, "t")))
	restarted.catalog.Disk().Tidy()
	if left := entriesIn(t, settings.DiskDir); left != nil {
		t.Errorf("the deleted table has %d entries", len(left))
	}
}

func TestARepeatedWorkloadReadsNothingFromItsFiles(t *testing.T) {
	for _, remote := range []bool{false, true} {
		dir, settings := shuffledLake(t, 3)
		settings.Remote = remote
		db := Open(t, dir, settings)
		for id := range 2 {
			db.Rows(fmt.Sprint("SELECT * FROM t WHERE id = ", id))
		}
		restarted := Open(t, dir, settings)
		restarted.Rows("SELECT count(*) FROM t")
		if !remote {
			restarted.Store.Reads.Store(0) // a local file's footer is as quick to read as a copy
		}
		restarted.expect("SELECT * FROM t WHERE id = 11111", fmt.Sprint("11111|", keyOf(11111), "|", traceOf(11111)))
		if reads := restarted.Store.Reads.Load(); reads > 0 {
			t.Errorf("made %d reads, with remote %t", reads, remote)
		}
	}
}

func TestBackgroundRequestsHaveABudget(t *testing.T) {
	dir, settings := shuffledLake(t, 20)
	settings.Remote = true
	reads := func(budget int) int64 {
		settings.BackgroundRequests, settings.DiskDir = budget, t.TempDir()
		db := Open(t, dir, settings)
		for id := range 2 {
			db.Rows(fmt.Sprint("SELECT * FROM t WHERE id = ", id))
		}
		return db.Store.Reads.Load()
	}
	if one, five, ample := reads(1), reads(5), reads(0); five != one+4 || ample < five+10 {
		t.Errorf("made %d, %d and %d requests", one, five, ample)
	}
}

func TestIndexesShowNothingThatIsWithheld(t *testing.T) {
	dir, settings := shuffledLake(t, 2)
	for _, column := range []string{"key", "trace"} {
		Open(t, dir, settings).Rows("CALL index('t', '" + column + "')")
	}
	as := func(grant catalog.Grant, readable bool) *Database {
		settings.Policy = func(catalog.TableName) (catalog.Grant, bool) { return grant, readable }
		return Open(t, dir, settings)
	}
	const listed = "SELECT DISTINCT column_name FROM system.indexes"
	as(catalog.Grant{}, false).expect(listed)
	hidden := as(catalog.Grant{Hidden: []string{"trace"}}, true)
	hidden.expect(listed, "key")
	fails(t, hidden, "CALL index('t', 'trace')", fault.NotFound, `column "trace" does not exist`)
	filtered := as(catalog.Grant{RowFilter: "id < 100"}, true)
	filtered.expect(listed)
	filtered.expect(byKey(99), "99")
	filtered.expect(byKey(100))
}

func TestMistakesInCallingIndex(t *testing.T) {
	dir := sizedTable(t, 1)
	db := Open(t, dir, Settings{OnDisk: true, CacheBytes: 1 << 20})
	fails(t, db, "CALL index('t')", fault.Invalid, "a table and of a column")
	fails(t, db, "CALL index('u', 'id')", fault.NotFound, `"u"`)
	fails(t, db, "CALL index('t', 'idd')", fault.NotFound, `did you mean "id"`)
	fails(t, db, "CALL index('t', 's')", fault.Invalid, "name one of its fields")
	fails(t, db, "CREATE INDEX ON t (id)", fault.Unsupported, "CALL index")
	fails(t, db, "CALL index('t', 'k')", fault.Invalid, "partition key")
	fails(t, Open(t, dir, Settings{}), "CALL index('t', 'id')", fault.Invalid, "--cache-dir")
	fails(t, Open(t, dir, Settings{OnDisk: true, DiskBytes: 4096, CacheBytes: 1 << 20}), "CALL index('t', 'id')", fault.Exhausted, "--disk-cache-size")
	db.Rows("CALL index('t', 's.a')")
	db.expect("SELECT column_name, kind FROM system.indexes", "s.a|value index")
}

func TestTheDiskCacheHasSwitches(t *testing.T) {
	dir, settings := shuffledLake(t, 1)
	settings.Disabled = optimization.Disabled{optimization.NgramIndexes, optimization.DecodedColumns}
	db := Open(t, dir, settings)
	for id := range 3 {
		db.expect("SELECT id FROM t WHERE trace LIKE '%"+traceOf(id)[10:]+"%'", fmt.Sprint(id))
	}
	if entries := entriesIn(t, settings.DiskDir); entries != nil {
		t.Errorf("there are %d entries", len(entries))
	}
}
