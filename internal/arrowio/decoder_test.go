package arrowio

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	arrowmemory "github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/fault"
)

type messageList []Message

func (*messageList) Start() error { return nil }
func (*messageList) Close() error { return nil }
func (l *messageList) WritePayload(payload ipc.Payload) error {
	var body bytes.Buffer
	err := payload.SerializeBody(&body)
	*l = append(*l, Message{Header: slices.Clone(payload.Meta().Bytes()), Body: body.Bytes()})
	return err
}

// streamOf returns a stream of one column, whose values are given in JSON.
func streamOf(t testing.TB, dataType arrow.DataType, values string, options ...ipc.Option) []Message {
	t.Helper()
	column, _, err := array.FromJSON(arrowmemory.DefaultAllocator, dataType, strings.NewReader(values))
	if err != nil {
		t.Fatal(dataType, err)
	}
	var messages messageList
	schema := arrow.NewSchema([]arrow.Field{{Name: "0", Type: dataType, Nullable: true, Metadata: arrow.MetadataFrom(map[string]string{"k": "v"})}}, nil)
	writer := ipc.NewWriterWithPayloadWriter(&messages, append(options, ipc.WithSchema(schema))...)
	if err := writer.Write(array.NewRecordBatch(schema, []arrow.Array{column}, int64(column.Len()))); err != nil {
		t.Fatal(dataType, err)
	}
	return messages
}

var (
	arrowText, arrowInt = arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int64
	alternatives        = []arrow.Field{{Name: "s", Type: arrowText, Nullable: true}, {Name: "n", Type: arrowInt, Nullable: true}}
)

var decodedValues = []struct {
	arrow.DataType
	sent, want string
}{
	{arrow.Null, `[null]`, "unknown NULL"},
	{arrow.FixedWidthTypes.Boolean, `[true, null]`, "boolean true; boolean NULL"},
	{arrow.PrimitiveTypes.Int8, `[-128]`, "tinyint -128"},
	{arrow.PrimitiveTypes.Int16, `[-32768]`, "smallint -32768"},
	{arrow.PrimitiveTypes.Int32, `[-7]`, "integer -7"},
	{arrowInt, `[9007199254740993]`, "bigint 9007199254740993"},
	{arrow.PrimitiveTypes.Uint8, `[255]`, "utinyint 255"},
	{arrow.PrimitiveTypes.Uint16, `[65535]`, "usmallint 65535"},
	{arrow.PrimitiveTypes.Uint32, `[4294967295]`, "uinteger 4294967295"},
	{arrow.PrimitiveTypes.Uint64, `[18446744073709551615]`, "ubigint 18446744073709551615"},
	{arrow.FixedWidthTypes.Float16, `[1.5]`, "real 1.5"},
	{arrow.PrimitiveTypes.Float32, `[0.1]`, "real 0.1"},
	{arrow.PrimitiveTypes.Float64, `[0.1]`, "double precision 0.1"},
	{&arrow.Decimal32Type{Precision: 5, Scale: 2}, `["-1.25"]`, "decimal(5,2) -1.25"},
	{&arrow.Decimal64Type{Precision: 12, Scale: 3}, `["1.125"]`, "decimal(12,3) 1.125"},
	{&arrow.Decimal128Type{Precision: 30, Scale: 1}, `["-12345678901234567890123.5"]`, "decimal(30,1) -12345678901234567890123.5"},
	{&arrow.Decimal128Type{Precision: 3, Scale: -2}, `["1200"]`, "decimal(5,0) 1200"},
	{&arrow.Decimal256Type{Precision: 50, Scale: 2}, `["-3.25"]`, "decimal(50,2) -3.25"},
	{arrowText, `["é", null]`, "text é; text NULL"},
	{arrow.BinaryTypes.LargeString, `["a"]`, "text a"},
	{arrow.BinaryTypes.StringView, `["a", "longer than twelve bytes"]`, "text a; text longer than twelve bytes"},
	{arrow.BinaryTypes.Binary, `["/wA="]`, `bytea \xff00`},
	{arrow.BinaryTypes.LargeBinary, `["/wA="]`, `bytea \xff00`},
	{arrow.BinaryTypes.BinaryView, `["/wA="]`, `bytea \xff00`},
	{&arrow.FixedSizeBinaryType{ByteWidth: 2}, `["/wA="]`, `bytea \xff00`},
	{extensions.NewUUIDType(), `["00000000-0000-0000-0000-0000000000ff"]`, "uuid 00000000-0000-0000-0000-0000000000ff"},
	{arrow.FixedWidthTypes.Date32, `["2024-02-29"]`, "date 2024-02-29"},
	{arrow.FixedWidthTypes.Date64, `[-1, 86400000]`, "date 1969-12-31; date 1970-01-02"},
	{arrow.FixedWidthTypes.Time32s, `["01:02:03"]`, "time(3) 01:02:03"},
	{arrow.FixedWidthTypes.Time64ns, `["01:02:03.000000004"]`, "time(9) 01:02:03.000000004"},
	{&arrow.TimestampType{Unit: arrow.Second}, `[1]`, "timestamp(3) 1970-01-01 00:00:01"},
	{&arrow.TimestampType{Unit: arrow.Nanosecond, TimeZone: "Asia/Tokyo"}, `[1]`, "timestamptz(9) 1970-01-01 00:00:00.000000001+00"},
	{arrow.FixedWidthTypes.Duration_ms, `[1500]`, "interval 00:00:01.5"},
	{arrow.FixedWidthTypes.MonthInterval, `[{"months": 14}]`, "interval 1 year 2 mons"},
	{arrow.FixedWidthTypes.DayTimeInterval, `[{"days": 2, "milliseconds": 1}]`, "interval 2 days 00:00:00.001"},
	{arrow.FixedWidthTypes.MonthDayNanoInterval, `[{"months": 1, "days": 2, "nanoseconds": 3000}]`, "interval 1 mon 2 days 00:00:00.000003"},
	{&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrowText}, `["a", null, "b", "a"]`, "text a; text NULL; text b; text a"},
	{arrow.RunEndEncodedOf(arrow.PrimitiveTypes.Int32, arrowInt), `[1, 1, null]`, "bigint 1; bigint 1; bigint NULL"},
	{arrow.DenseUnionOf(alternatives, []arrow.UnionTypeCode{3, 7}), `[[7, 1], [3, "a"], [7, null]]`, "bigint 1; text a; bigint NULL"},
	{arrow.SparseUnionOf(alternatives, []arrow.UnionTypeCode{3, 7}), `[[7, 1], [3, "a"]]`, "bigint 1; text a"},
	{arrow.ListOf(arrowInt), `[[1, null], [], null, [2]]`, "bigint[] {1,NULL}; bigint[] {}; bigint[] NULL; bigint[] {2}"},
	{arrow.ListOf(arrow.Null), `[[]]`, "text[] {}"},
	{arrow.LargeListViewOf(arrowText), `[["a"], ["b", "c"]]`, "text[] {a}; text[] {b,c}"},
	{arrow.FixedSizeListOf(2, arrowInt), `[[1, 2], [3, 4]]`, "bigint[] {1,2}; bigint[] {3,4}"},
	{arrow.MapOf(arrowText, arrowInt), `[[{"key": "a", "value": 1}]]`, `map(text, bigint) {"(a,1)"}`},
	{arrow.StructOf(alternatives...), `[{"s": "a", "n": 1}, null]`, "struct(s text, n bigint) (a,1); struct(s text, n bigint) NULL"},
}

func TestDecodeKeepsEveryValueExactly(t *testing.T) {
	for _, c := range decodedValues {
		rows, err := Decode(streamOf(t, c.DataType, c.sent))
		var got []string
		for _, row := range rows {
			got = append(got, row[0].Type.String()+" "+expr.Format(row[0], 0, nil))
		}
		if strings.Join(got, "; ") != c.want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", c.DataType, got, err, c.want)
		}
	}
}

func TestDecodeRefusesWhatItCannotKeep(t *testing.T) {
	deep := arrowInt
	for range maxNesting + 1 {
		deep = arrow.ListOf(deep)
	}
	badText := streamOf(t, arrowText, `["abc"]`)
	badText[1].Body[bytes.Index(badText[1].Body, []byte("abc"))] = 0xff
	repeated := streamOf(t, &arrow.DictionaryType{IndexType: arrowInt, ValueType: arrowText}, `["`+strings.Repeat("x", 1<<20)+`"]`)
	bomb := streamOf(t, arrowInt, `[1]`, ipc.WithZstd())
	binary.LittleEndian.PutUint64(bomb[1].Body, 1<<40) // the length once decompressed
	for mention, messages := range map[string][]Message{
		"microseconds":  streamOf(t, arrow.FixedWidthTypes.Duration_ns, `[1]`),
		"out of range":  streamOf(t, &arrow.TimestampType{Unit: arrow.Second}, `[9223372036854775807]`),
		"range for tim": streamOf(t, arrow.FixedWidthTypes.Time32s, `[-1]`),
		"10000 rows":    streamOf(t, arrow.Null, "["+strings.Repeat("null,", maxDecodedRows)+"null]"),
		"nested":        streamOf(t, deep, `[]`),
		"more than was": bomb,
		"within a list": streamOf(t, arrow.ListOf(arrow.DenseUnionOf(alternatives, []arrow.UnionTypeCode{0, 1})), `[[]]`),
		"UTF-8":         badText,
		"expand":        append(repeated, slices.Repeat(repeated[2:], 200)...),
		"malformed":     repeated[1:],
	} {
		if _, err := Decode(messages); err == nil || !strings.Contains(err.Error(), mention) || fault.KindOf(err) == fault.Internal {
			t.Errorf("got %v, want an error about %q", err, mention)
		}
	}
}

// Every word of every message in turn claims to be a huge length, and then is damaged at random.
func TestDecodeSurvivesDamage(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var before, after runtime.MemStats
	for _, c := range decodedValues {
		runtime.ReadMemStats(&before)
		messages := streamOf(t, c.DataType, c.sent)
		for _, message := range messages {
			for _, part := range [][]byte{message.Header, message.Body} {
				for at := 0; at+4 <= len(part); at += 4 {
					intact := binary.LittleEndian.Uint32(part[at:])
					for _, word := range []uint32{1<<31 - 1, 1 << 28, 0, -uint32(4 * random.IntN(20)), intact ^ 1<<random.IntN(16)} {
						binary.LittleEndian.PutUint32(part[at:], word)
						rows, err := Decode(messages)
						if err != nil && fault.KindOf(err) == fault.Internal {
							t.Errorf("%s: %v", c.DataType, err)
						}
						for _, value := range slices.Concat(rows...) {
							expr.Format(value, 0, nil)
						}
						if _, err := readAll(nil, messages); err != nil && fault.KindOf(err) == fault.Internal {
							t.Errorf("%s: %v", c.DataType, err)
						}
					}
					binary.LittleEndian.PutUint32(part[at:], intact)
				}
			}
		}
		runtime.ReadMemStats(&after)
		if after.TotalAlloc-before.TotalAlloc > maxDecodedBytes {
			t.Errorf("%s: allocated %d bytes", c.DataType, after.TotalAlloc-before.TotalAlloc)
		}
	}
}
