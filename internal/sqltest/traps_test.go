package sqltest

import (
	"encoding/json"
	"maps"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	pt "github.com/shearwater-sql/shearwater/internal/parquet/parquettest"
)

// A trap is a file, with one column x, on which a careless reader loses rows.
type trap struct {
	typ     arrow.DataType
	values  string
	options pt.Options
	// always applies to both copies of the file, and lie to one.
	always, lie []edit
	// sql gives want from either copy. A bare condition selects x.
	sql, want string
	// layer skips for this query of the honest copy, so it is at work there.
	layer, skips string
}

type edit = func(*pt.Footer)

var (
	int64Type   = arrow.PrimitiveTypes.Int64
	doubleType  = arrow.PrimitiveTypes.Float64
	textType    = arrow.BinaryTypes.String
	decimalType = &arrow.Decimal128Type{Precision: 19, Scale: 2}

	nan      = pt.Plain(math.NaN())
	longText = strings.Repeat("z", 5000)
	pairs    = pt.Options{PageIndex: true, PageRows: 2}
	bloom    = pt.Options{Bloom: true}
)

// claims sets fields of the statistics of a row group; nil removes one.
func claims(group int, fields pt.Struct) []edit {
	return []edit{func(f *pt.Footer) {
		maps.Copy(f.Statistics(group, 0), fields)
		maps.DeleteFunc(f.Statistics(group, 0), func(_ int, value any) bool { return value == nil })
	}}
}

func bounds(low, high []byte) []edit {
	return claims(0, pt.Struct{pt.Min: low, pt.Max: high, pt.DeprecatedMin: nil, pt.DeprecatedMax: nil})
}

func deprecated(low, high []byte) []edit {
	return claims(0, pt.Struct{pt.Min: nil, pt.Max: nil, pt.DeprecatedMin: low, pt.DeprecatedMax: high})
}

func by(writer string, edits ...edit) []edit {
	return append(edits, func(f *pt.Footer) { f.SetWriter(writer) })
}

func ordered(order int, edits ...edit) []edit {
	return append(edits, func(f *pt.Footer) { f.Struct[pt.ColumnOrders] = []any{pt.Struct{order: pt.Struct{}}} })
}

func page(field, page int, value any) []edit {
	return []edit{func(f *pt.Footer) { f.ColumnIndex(0, 0)[field].([]any)[page] = value }}
}

func binaryValues(values ...[]byte) string {
	encoded, _ := json.Marshal(values)
	return string(encoded)
}

func query(sql string) string {
	if regexp.MustCompile(`^(SELECT|WITH|CREATE|CALL) `).MatchString(sql) {
		return sql
	}
	return "SELECT x FROM t WHERE " + sql
}

// write returns a folder whose table t has the records.
func write(t testing.TB, options pt.Options, edits []edit, records ...arrow.RecordBatch) string {
	dir := t.TempDir()
	pt.Write(t, filepath.Join(dir, "t.parquet"), options, records...)
	pt.Rewrite(t, filepath.Join(dir, "t.parquet"), func(f *pt.Footer) {
		for _, edit := range edits {
			edit(f)
		}
	})
	return dir
}

// answers checks a query's rows, joined by commas, throughout Matrix.
func answers(t *testing.T, dir, sql, want string) {
	t.Helper()
	for _, settings := range Matrix() {
		db := Open(t, dir, settings)
		for range settings.runs() {
			if got := strings.Join(db.Rows(query(sql)), ","); got != want {
				t.Errorf("%s with %+v: got %.100q, want %.100q", sql, settings, got, want)
			}
		}
	}
}

func skips(t *testing.T, db *Database, sql, layer string) {
	t.Helper()
	if figures := db.Analyze(query(sql)); !slices.Contains(layersUsed(figures), layer) {
		t.Errorf("%s: nothing was skipped by %s: %q", sql, layer, figures.Lines())
	}
}

func spring(t *testing.T, traps map[string]trap) {
	for name, trap := range traps {
		t.Run(name, func(t *testing.T) {
			record := pt.Column(t, "x", trap.typ, trap.values)
			honest := write(t, trap.options, trap.always, record)
			answers(t, honest, trap.sql, trap.want)
			answers(t, write(t, trap.options, slices.Concat(trap.always, trap.lie), record), trap.sql, trap.want)
			skips(t, Open(t, honest, Settings{}), trap.skips, trap.layer)
		})
	}
}

func TestFloats(t *testing.T) {
	const totalOrder = 2
	noNaNs, negativeZero := claims(0, pt.Struct{pt.NaNCount: int64(0)}), pt.Plain(math.Copysign(0, -1))
	spring(t, map[string]trap{
		"NaN differs from equal bounds": {typ: doubleType, values: `[3, "NaN", 3]`, sql: "x != 3", want: "NaN", layer: statistics, skips: "x = 4"},
		"NaN is above the bounds":       {typ: doubleType, values: `[1, "NaN"]`, sql: "x > 2", want: "NaN", layer: statistics, skips: "x BETWEEN 2 AND 9"},
		"NaN fails what the bounds pass": {typ: doubleType, values: `[1, "NaN"]`, sql: "SELECT count(*) FROM t WHERE x = 1", want: "1",
			layer: statistics, skips: "x < 1"},
		"NaN in a list":      {typ: doubleType, values: `[1, "NaN"]`, sql: "x IN (7, 'NaN')", want: "NaN", layer: statistics, skips: "x IN (7, 8)"},
		"NaN is the maximum": {typ: doubleType, values: `[1, "NaN"]`, sql: "SELECT max(x) FROM t", want: "NaN", layer: metadata, skips: "SELECT count(x) FROM t"},
		"NaN leads a top-k": {typ: doubleType, values: `[8, 9, 1, "NaN"]`, options: pt.Options{RowGroupRows: 2},
			sql: "SELECT x FROM t ORDER BY x DESC LIMIT 1", want: "NaN", layer: threshold, skips: "SELECT x FROM t ORDER BY x LIMIT 1"},
		"NaN in a page":    {typ: doubleType, values: `[1, "NaN", 8, 9]`, options: pairs, sql: "x > 8", want: "NaN,9", layer: pageIndex, skips: "x < 2"},
		"no NaN counted":   {typ: doubleType, values: `[3, 3]`, always: noNaNs, sql: "x = 3", want: "3,3", layer: statistics, skips: "x != 3"},
		"a NaN bound":      {typ: doubleType, values: `["NaN", 1]`, lie: bounds(nan, pt.Plain(1.0)), sql: "x < 5", want: "1", layer: statistics, skips: "x < 0"},
		"zero of any sign": {typ: doubleType, values: `[0]`, lie: bounds(negativeZero, negativeZero), sql: "x = 0", want: "0", layer: statistics, skips: "x < 0"},
		"zero as text": {typ: doubleType, values: `["-0", 0]`, lie: bounds(pt.Plain(0.0), pt.Plain(0.0)), sql: "CAST(x AS text) = '-0'", want: "-0",
			layer: statistics, skips: "x < 0"},
		"only NaN, in total order": {typ: doubleType, values: `["NaN", "NaN", 1]`, options: pt.Options{RowGroupRows: 2}, always: ordered(totalOrder, bounds(nan, nan)...),
			sql: "x = 'NaN'", want: "NaN,NaN", layer: statistics, skips: "x < 0"},
		"half floats": {typ: arrow.FixedWidthTypes.Float16, values: `[-2, 1]`, sql: "x < 0", want: "-2", layer: statistics, skips: "x < -2"},
		"infinity less itself": {typ: doubleType, values: `["-Inf", 1]`, always: noNaNs, sql: "x + 'Infinity' = 'NaN'", want: "-Infinity",
			layer: statistics, skips: "x > 1"},
	})
}

func TestOrderingAndBounds(t *testing.T) {
	const accents, int96Order = `["aé", "az", "b"]`, 3
	noOrders := func(f *pt.Footer) { delete(f.Struct, pt.ColumnOrders) }
	signedBytes := bounds([]byte("aé"), []byte("b"))
	instant := func(day int32, hour time.Duration) []byte {
		return append(pt.Plain(int64(hour*time.Hour)), pt.Plain(2440588+day)...)
	}
	asInt96 := func(f *pt.Footer) {
		f.At(pt.SchemaElements, 1)[1], f.ChunkMetadata(0, 0)[1] = int32(3), int32(3)
		delete(f.At(pt.SchemaElements, 1), 2)
	}
	text := func(lie []edit) trap {
		return trap{typ: textType, values: accents, lie: lie, sql: "x = 'az'", want: "az", layer: statistics, skips: "x = 'c'"}
	}
	integers := func(lie []edit) trap {
		return trap{typ: int64Type, values: `[1, 5]`, lie: lie, sql: "x = 5", want: "5", layer: statistics, skips: "x = 6"}
	}
	spring(t, map[string]trap{
		"deprecated text bounds": text(deprecated([]byte("aé"), []byte("b"))),
		"no column orders":       text(append(signedBytes, noOrders)),
		"an unknown order":       text(ordered(9, signedBytes...)),
		"inverted":               integers(bounds(pt.Plain[int64](4), pt.Plain[int64](2))),
		"the wrong width":        integers(bounds(pt.Plain[int32](1), pt.Plain[int32](2))),
		"impossible null count":  integers(claims(0, pt.Struct{pt.NullCount: int64(3), pt.Max: pt.Plain[int64](2)})),
		"deprecated signed bounds": {typ: int64Type, values: `[-1, 5]`, always: append(deprecated(pt.Plain[int64](-1), pt.Plain[int64](5)), noOrders),
			sql: "x < 0", want: "-1", layer: statistics, skips: "x > 5"},
		"unsigned": {typ: arrow.PrimitiveTypes.Uint32, values: `[0, 4000000000, 7]`, lie: deprecated(pt.Plain[uint32](4000000000), pt.Plain[uint32](7)),
			sql: "x = 4000000000", want: "4000000000", layer: statistics, skips: "x > 4000000000"},
		"a negative decimal": {typ: &arrow.Decimal128Type{Precision: 4}, values: `["-1", "5"]`, lie: deprecated([]byte{0, 5}, []byte{0, 5}),
			sql: "x < 0", want: "-1", layer: statistics, skips: "x < -1"},
		"only a minimum": {typ: textType, values: `["a", "` + longText + `"]`, sql: "x > 'b'", want: longText, layer: statistics, skips: "x < 'a'"},
		"a truncated bound": {typ: textType, values: `["A123456789"]`, always: claims(0, pt.Struct{pt.MinIsExact: true, pt.MaxIsExact: true}),
			lie: claims(0, pt.Struct{pt.Min: []byte("A1"), pt.Max: []byte("A2"), pt.MinIsExact: false, pt.MaxIsExact: nil}),
			sql: "SELECT min(x), max(x) FROM t", want: "A123456789|A123456789", layer: metadata, skips: "SELECT min(x), max(x) FROM t"},
		"a bound cut within a character": {typ: textType, values: `["aé"]`, lie: bounds([]byte("a\xc3"), []byte("a\xc4")),
			sql: "left(x, 2) = 'aé' AND x LIKE 'aé%'", want: "aé", layer: statistics, skips: "x LIKE 'ab%'"},
		"a row group without a maximum": {typ: textType, values: `["a", "b", "` + longText + `"]`, options: pt.Options{RowGroupRows: 2},
			always: claims(0, pt.Struct{pt.MaxIsExact: true}), sql: "SELECT max(x) FROM t", want: longText, layer: metadata, skips: "SELECT max(x) FROM t"},
		"INT96": {typ: &arrow.FixedSizeBinaryType{ByteWidth: 12}, values: binaryValues(instant(0, 1), instant(1, 0), instant(2, 2)),
			always: ordered(int96Order, append(bounds(instant(0, 1), instant(2, 2)), asInt96)...), lie: ordered(1, bounds(instant(1, 0), instant(2, 2))...),
			sql: "SELECT count(*) FROM t WHERE x = '1970-01-01 01:00'", want: "1", layer: statistics, skips: "x = '1970-01-05'"},
		"an escape in a prefix":       {typ: textType, values: `["a%b", "a%c"]`, sql: `x LIKE 'a\%b%'`, want: "a%b", layer: statistics, skips: `x LIKE 'a\_%'`},
		"a prefix that is not enough": {typ: textType, values: `["ab1", "ab2"]`, sql: "x NOT LIKE 'ab%2'", want: "ab1", layer: statistics, skips: "x NOT LIKE 'ab%'"},
		"a cast that reorders":        {typ: int64Type, values: `[2, 9, 10]`, sql: "CAST(x AS text) = '9'", want: "9", layer: statistics, skips: "CAST(x AS double precision) < 2"},
		"a fraction":                  {typ: int64Type, values: `[2, 3]`, sql: "x < 2.5", want: "2", layer: statistics, skips: "x < 1.5"},
		"overlapping pages":           {typ: int64Type, values: `[1, 6, 2, 7, 8, 9]`, options: pairs, sql: "x BETWEEN 2 AND 6", want: "6,2", layer: pageIndex, skips: "x = 6"},
		"only an offset index": {typ: int64Type, values: `[1, 2, 3, 4]`, options: pairs, lie: []edit{func(f *pt.Footer) { delete(f.Chunk(0, 0), 6) }},
			sql: "x = 3", want: "3", layer: pageIndex, skips: "x = 3"},
	})
}

func TestNulls(t *testing.T) {
	uncounted := func(group int) []edit { return claims(group, pt.Struct{pt.NullCount: nil}) }
	spring(t, map[string]trap{
		"first in a top-k": {typ: int64Type, values: `[0, 1, 2, null, 100, 101, 7]`, options: pt.Options{RowGroupRows: 3}, lie: uncounted(1),
			sql: "SELECT x FROM t ORDER BY x NULLS FIRST LIMIT 1", want: "NULL", layer: threshold, skips: "SELECT x FROM t ORDER BY x NULLS FIRST LIMIT 1"},
		"the filter is still needed": {typ: int64Type, values: `[5, null]`, lie: uncounted(0), sql: "x > 0", want: "5", layer: statistics, skips: "x > 5"},
		"counting":                   {typ: int64Type, values: `[5, null]`, lie: uncounted(0), sql: "SELECT count(x) FROM t", want: "1", layer: metadata, skips: "SELECT count(x) FROM t"},
		"IS NULL": {typ: int64Type, values: `[5, null, 6]`, options: pt.Options{RowGroupRows: 2}, lie: uncounted(0), sql: "x IS NULL", want: "NULL",
			layer: statistics, skips: "x IS NULL"},
		"NOT of unknown":     {typ: int64Type, values: `[5, null]`, sql: "NOT (x > 9)", want: "5", layer: statistics, skips: "NOT (x < 9)"},
		"IS DISTINCT FROM":   {typ: int64Type, values: `[5, null]`, sql: "x IS DISTINCT FROM 5", want: "NULL", layer: statistics, skips: "x IS NOT DISTINCT FROM 6"},
		"NOT IN with a NULL": {typ: int64Type, values: `[5, 5]`, sql: "x NOT IN (1, NULL)", want: "", layer: statistics, skips: "x NOT IN (1, 5)"},
		"a false null page": {typ: int64Type, values: `[50, 50, 60, 60]`, options: pairs, lie: page(pt.NullPages, 0, true), sql: "x = 50", want: "50,50",
			layer: pageIndex, skips: "x = 50"},
		"a null page has no bounds": {typ: int64Type, values: `[0, 1, null, null]`, options: pairs, sql: "x IS NULL OR x = 1", want: "1,NULL,NULL", layer: pageIndex, skips: "x = 0"},
		"pages without null counts": {typ: int64Type, values: `[1, null, 2, 3]`, options: pairs, lie: []edit{func(f *pt.Footer) { delete(f.ColumnIndex(0, 0), pt.PageNullCounts) }},
			sql: "x IS NULL", want: "NULL", layer: pageIndex, skips: "x IS NULL"},
		"a NULL struct": {typ: arrow.StructOf(arrow.Field{Name: "a", Type: int64Type, Nullable: true}), values: `[null, {"a": 1}]`, lie: claims(0, pt.Struct{pt.NullCount: int64(0)}),
			sql: "x.a IS NULL", want: "NULL", layer: statistics, skips: "x.a = 2"},
	})
}

func TestBloomFiltersAndDictionaries(t *testing.T) {
	coded := pt.Options{Dictionary: true}
	fallingBack := pt.Options{Dictionary: true, DictionaryBytes: 8, PageRows: 2, RowGroupRows: 4}
	found := func(typ arrow.DataType, values, present, absent string) trap {
		return trap{typ: typ, values: values, options: bloom, sql: "SELECT count(*) FROM t WHERE x = " + present, want: "1", layer: bloomFilters, skips: "x = " + absent}
	}
	spring(t, map[string]trap{
		"a decimal's width": found(decimalType, `["1", "2", "3", "5", "6"]`, "5", "4"),
		"8 bits":            found(arrow.PrimitiveTypes.Int8, `[-9, -3, 9]`, "-3", "3"),
		"16 bits":           found(arrow.PrimitiveTypes.Int16, `[-9, -3, 9]`, "-3", "3"),
		"unsigned":          found(arrow.PrimitiveTypes.Uint32, `[0, 4000000000]`, "4000000000", "3"),
		"text":              found(textType, `["a", "é", "日"]`, "'é'", "'b'"),
		"the other zero":    found(doubleType, `[-1, "-0", 1]`, "0", "0.5"),
		"any NaN":           found(doubleType, `[-1, "NaN", 1]`, "-CAST('NaN' AS double precision)", "0.5"),
		"milliseconds":      found(&arrow.TimestampType{Unit: arrow.Millisecond}, `[0, 1000, 5000]`, "TIMESTAMP '1970-01-01 00:00:01'", "TIMESTAMP '1970-01-01 00:00:02'"),
		"only equality":     {typ: int64Type, values: `[1, 5]`, options: bloom, sql: "x <> 3 AND x NOT IN (2, 4)", want: "1,5", layer: bloomFilters, skips: "x IN (2, 4)"},
		"a plain page after the dictionary": {typ: textType, values: `["a", "zz", "m", "m", "a", "z"]`, options: fallingBack, sql: "x = 'm'", want: "m,m",
			layer: dictionaries, skips: "x = 'm'"},
		"no encoding statistics": {typ: textType, values: `["a", "zz", "m", "m", "a", "z"]`, options: fallingBack,
			lie: []edit{func(f *pt.Footer) { delete(f.ChunkMetadata(0, 0), pt.EncodingStats) }}, sql: "x = 'm'", want: "m,m", layer: dictionaries, skips: "x = 'm'"},
		"NULL is in no dictionary": {typ: textType, values: `["a", null, "z"]`, options: coded, sql: "x IS NULL", want: "NULL", layer: dictionaries, skips: "x = 'm'"},
		"NULL through a function": {typ: textType, values: `["a", null, "z"]`, options: coded, sql: "coalesce(x, 'm') = 'm'", want: "NULL",
			layer: dictionaries, skips: "coalesce(x, 'n') = 'm'"},
		"an entry that fails": {typ: int64Type, values: `[0, 5, 20]`, options: coded, sql: "x <> 0 AND 10 / x > 1", want: "5", layer: dictionaries, skips: "x % 5 = 1"},
	})
}

func TestWritersThatLie(t *testing.T) {
	five := []byte{0, 0, 0, 0, 0, 0, 0, 1, 0xf4}
	decimals := func(writer string) trap {
		return trap{typ: decimalType, values: `["-1", "5"]`, lie: by(writer, bounds(five, five)...), sql: "x < 0", want: "-1.00", layer: statistics, skips: "x < -1"}
	}
	text := func(writer string) trap {
		return trap{typ: textType, values: `["a", "bc"]`, lie: by(writer, bounds([]byte("a"), []byte("b"))...), sql: "x = 'bc'", want: "bc", layer: statistics, skips: "x = 'c'"}
	}
	unsigned := func(writer string) trap {
		return trap{typ: arrow.PrimitiveTypes.Uint64, values: `[1, 7]`, lie: by(writer, bounds(pt.Plain[uint64](1), pt.Plain[uint64](1))...),
			sql: "x = 7", want: "7", layer: statistics, skips: "x = 8"}
	}
	// The first row group is given the second's filter, which lacks its values.
	filter := func(writer string) trap {
		borrow := func(f *pt.Footer) {
			f.ChunkMetadata(0, 0)[14], f.ChunkMetadata(0, 0)[15] = f.ChunkMetadata(1, 0)[14], f.ChunkMetadata(1, 0)[15]
		}
		return trap{typ: int64Type, values: `[1, 5, 2, 6]`, options: pt.Options{Bloom: true, RowGroupRows: 2}, lie: by(writer, borrow), sql: "x = 5", want: "5",
			layer: bloomFilters, skips: "x = 5"}
	}
	spring(t, map[string]trap{
		"Polars decimals":        decimals("Polars"),
		"parquet-go decimals":    decimals("github.com/parquet-go/parquet-go version 0.32.0(build )"),
		"Arrow C++ 3 decimals":   decimals("parquet-cpp-arrow version 3.0.0"),
		"Arrow C++ dictionaries": text("parquet-cpp-arrow version 10.0.1"),
		"hyparquet maximums":     text("hyparquet"),
		"parquet-mr 1.7 text":    text("parquet-mr version 1.7.0"),
		"parquet-mr 1.9 order":   unsigned("parquet-mr version 1.9.0 (build 1)"),
		"parquet-cpp 1.2 order":  unsigned("parquet-cpp version 1.2.0"),
		"Polars unsigned":        unsigned("Polars"),
		"Trino filters":          filter("parquet-mr-trino version 450 (build n/a)"),
		"arrow-go filters":       filter("parquet-go version 18.4.0"),
		"arrow-rs decimals": {typ: arrow.BinaryTypes.Binary, values: binaryValues([]byte{5}, []byte{1, 0}),
			always: append(bounds([]byte{5}, []byte{1, 0}), func(f *pt.Footer) { maps.Copy(f.At(pt.SchemaElements, 1), pt.Struct{6: int32(5), 8: int32(9)}) }),
			lie:    by("parquet-rs version 55.1.0", bounds([]byte{5}, []byte{5})...), sql: "x > 5", want: "256", layer: statistics, skips: "x > 256"},
		"Polars floats": {typ: doubleType, values: `[-1, "NaN", 1]`, lie: by("Polars", bounds(pt.Plain(1.0), pt.Plain(1.0))...), sql: "x < 0", want: "-1",
			layer: statistics, skips: "x < -1"},
		"Polars null counts": {typ: textType, values: `[null, "x"]`, lie: by("Polars", claims(0, pt.Struct{pt.NullCount: int64(2), pt.Min: nil, pt.Max: nil})...),
			sql: "SELECT count(x) FROM t WHERE x IS NOT NULL", want: "1", layer: metadata, skips: "SELECT count(x) FROM t"},
		"Arrow C++ null counts": {typ: textType, values: `[null, "x"]`, lie: by("parquet-cpp-arrow version 5.0.0", claims(0, pt.Struct{pt.NullCount: int64(0)})...),
			sql: "x IS NULL", want: "NULL", layer: metadata, skips: "SELECT count(x) FROM t"},
		"NULLs beneath a list": {typ: arrow.ListOf(int64Type), values: `[null, [1]]`, lie: claims(0, pt.Struct{pt.NullCount: int64(0)}), sql: "x IS NULL", want: "NULL",
			layer: metadata, skips: "SELECT count(*) FROM t"},
	})
}

func TestFilesThatPolarsWrote(t *testing.T) {
	for _, test := range [][3]string{{"decimal", "d < 0", "100"}, {"float", "f < 0", "100"}, {"null-count", "s IS NULL", "200"}, {"null-count", "s IS NOT NULL", "200"}} {
		answers(t, pt.Shared(t, "false-statistics"), `SELECT count(*) FROM "polars-`+test[0]+`" WHERE `+test[1], test[2])
	}
}

func TestUnitsAndZones(t *testing.T) {
	const second = "TIMESTAMP '1970-01-01 00:00:01"
	spring(t, map[string]trap{
		"a finer literal": {typ: &arrow.TimestampType{Unit: arrow.Millisecond}, values: `[1000, 1001]`, sql: "x < " + second + ".0005'", want: "1970-01-01 00:00:01",
			layer: statistics, skips: "x > " + second + ".0015'"},
		"a coarser literal": {typ: &arrow.TimestampType{Unit: arrow.Nanosecond}, values: `[1000000000, 1000000001]`, sql: "x > " + second + "'",
			want: "1970-01-01 00:00:01.000000001", layer: statistics, skips: "x < " + second + "'"},
		"a literal out of range": {typ: &arrow.TimestampType{Unit: arrow.Nanosecond}, values: `[0, 1000000000]`, sql: "x BETWEEN " + second + "' AND '9999-12-31'::timestamp",
			want: "1970-01-01 00:00:01", layer: statistics, skips: "x > " + second + "'"},
	})

	// In New York, clocks went back from 02:00 to 01:00 at 06:00 UTC.
	dir := write(t, pt.Options{RowGroupRows: 3}, nil, pt.Column(t, "x", &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"},
		`["2024-11-03T05:30:00Z", "2024-11-03T05:59:00Z", "2024-11-03T06:10:00Z", "2024-12-01T20:00:00Z"]`))
	for _, test := range [][3]string{
		{"Asia/Singapore", "x = '2024-12-02 04:00'", "2024-12-01 20:00:00+00"},
		{"Asia/Singapore", "CAST(x AS date) = '2024-12-02'", "2024-12-01 20:00:00+00"},
		{"America/New_York", "CAST(x AS timestamp) = '2024-11-03 01:59'", "2024-11-03 05:59:00+00"},
		{"UTC", "x AT TIME ZONE 'America/New_York' > '2024-11-03 01:45' AND x < '2024-12-01'", "2024-11-03 05:59:00+00"},
	} {
		db := Open(t, dir, Settings{})
		var err error
		db.Zone, err = time.LoadLocation(test[0])
		must(t, err)
		question{query(test[1]), test[2:]}.ask(t, []*Database{db})
		if strings.HasPrefix(test[1], "x = ") {
			skips(t, db, test[1], statistics)
		}
	}
}
