package arrowio

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	arrowmemory "github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

func batchOf(columns ...*vector.Vector) *vector.Batch {
	return &vector.Batch{Len: columns[0].Len(), Columns: columns}
}

func fieldsOf(batch *vector.Batch) (fields []types.Field) {
	for _, column := range batch.Columns {
		fields = append(fields, types.Field{Name: "c", Type: column.Type})
	}
	return fields
}

// encode returns the records of batches as a client would read them, and checks
// that each is small enough and that all memory comes back.
func encode(t *testing.T, batches ...*vector.Batch) (records []arrow.RecordBatch, err error) {
	t.Helper()
	budget := memory.NewBudget(512 << 20)
	encoder := NewEncoder(budget, fieldsOf(batches[0]), func(record arrow.RecordBatch) error {
		defer record.Release()
		var stream bytes.Buffer
		if err := ipc.NewWriter(&stream, ipc.WithSchema(record.Schema())).Write(record); err != nil {
			return err
		}
		if record.NumRows() > 1 && stream.Len() > RecordBytes+64<<10 {
			t.Errorf("a record of %d rows has %d bytes", record.NumRows(), stream.Len())
		}
		reader, err := ipc.NewReader(&stream)
		if err != nil {
			return err
		}
		read, err := reader.Read()
		records = append(records, read)
		return err
	})
	defer func() {
		encoder.Close()
		if budget.Used() != 0 {
			t.Errorf("%d bytes were not released", budget.Used())
		}
	}()
	for _, batch := range batches {
		if err := encoder.Append(batch); err != nil {
			return nil, err
		}
	}
	err = encoder.Flush()
	return records, err
}

// checkEncoding compares the encoding of batches with what Arrow's builders make.
func checkEncoding(t *testing.T, batches ...*vector.Batch) []arrow.RecordBatch {
	t.Helper()
	builder := array.NewRecordBuilder(arrowmemory.DefaultAllocator, Schema(fieldsOf(batches[0])))
	for _, batch := range batches {
		for i, column := range batch.Columns {
			for row := range batch.Len {
				appendRow(builder.Field(i), column, row)
			}
		}
	}
	want := builder.NewRecordBatch()
	records, err := encode(t, batches...)
	if err != nil {
		t.Fatal(err)
	}
	rows := int64(0)
	for _, record := range records {
		for i, got := range record.Columns() {
			if expected := array.NewSlice(want.Column(i), rows, rows+record.NumRows()); !array.Equal(got, expected) {
				t.Fatalf("%s from row %d:\n got %.300v\nwant %.300v", got.DataType(), rows, got, expected)
			}
		}
		rows += record.NumRows()
	}
	if rows != want.NumRows() {
		t.Fatalf("got %d rows, want %d", rows, want.NumRows())
	}
	return records
}

func TestAgreesWithArrowBuilders(t *testing.T) {
	for seed := range uint64(400) {
		g := generator{rand.New(rand.NewPCG(seed, 0))}
		fields, longest := g.fields(1+g.IntN(5), 2), []int{3, 20, 300}[seed%3]
		if seed%100 == 0 {
			fields, longest = g.fields(12, 2), 6000
		}
		checkEncoding(t, generate(1+g.IntN(6), func() *vector.Batch {
			batch := &vector.Batch{Len: g.IntN(longest)}
			for _, field := range fields {
				batch.Columns = append(batch.Columns, g.vector(field.Type, batch.Len))
			}
			return batch
		})...)
	}
}

func TestSplitsByBytes(t *testing.T) {
	skewed := slices.Repeat([]string{"short"}, 1000)
	for i := range 20 {
		skewed[500+i] = strings.Repeat("x", 300<<10)
	}
	skewed[7] = strings.Repeat("y", 5<<20)
	longList := vector.One(types.ListOf(types.Int64), types.Span{Len: 10_000})
	longList.Children = []*vector.Vector{vector.Of(types.Int64, make([]int64, 10_000), nil)}

	for name, column := range map[string]*vector.Vector{
		"skewed text":   vector.Of(types.Text, skewed, nil),
		"constant text": vector.One(types.Text, strings.Repeat("z", 10_000)).Repeat(0, 500),
		"constant list": longList.Repeat(0, 120),
	} {
		if records := checkEncoding(t, batchOf(column)); len(records) < 4 || len(records) > 40 {
			t.Errorf("%s: %d records", name, len(records))
		}
	}
}

func TestGathersSmallBatches(t *testing.T) {
	batch := batchOf(vector.Of(types.Int64, make([]int64, 1000), nil))
	if records := checkEncoding(t, slices.Repeat([]*vector.Batch{batch}, 300)...); len(records) != 3 {
		t.Errorf("2.4 MB made %d records", len(records))
	}
}

func TestSendsNothingFromUnderNulls(t *testing.T) {
	nulls := []bool{true, false}
	records := checkEncoding(t, batchOf(
		vector.Of(types.Int64, []int64{7, 8}, nulls),
		vector.Of(types.Text, []string{"secret", "open"}, nulls),
		vector.Of(types.Int64, []int64{1, 2}, []bool{false, false})))
	columns := records[0].Columns()
	if got := columns[0].(*array.Int64).Int64Values(); got[0] != 0 {
		t.Errorf("integers are %v", got)
	}
	if got := columns[1].(*array.String).ValueBytes(); string(got) != "open" {
		t.Errorf("text is %q", got)
	}
	if len(columns[2].NullBitmapBytes()) != 0 {
		t.Error("a column without NULLs has a bitmap")
	}
}

func TestRefusesWhatItCannotSend(t *testing.T) {
	nullKey := vector.One(types.MapOf(types.Text, types.Text), types.Span{Len: 1})
	nullKey.Children = []*vector.Vector{vector.AllNull(nil, nullKey.Type.Element(), 1)}
	nullKey.Children[0].Nulls = nil
	for want, column := range map[fault.Kind]*vector.Vector{
		fault.Unsupported: nullKey,
		fault.Value:       vector.One(types.Interval, types.Duration{Micros: math.MaxInt64 / 999}),
	} {
		if _, err := encode(t, batchOf(column)); fault.KindOf(err) != want {
			t.Errorf("%s: got %v", column.Type, err)
		}
	}
	large := batchOf(vector.One(types.Binary, memory.AsString(make([]byte, 2<<20))))
	encoder := NewEncoder(memory.NewBudget(1<<20), fieldsOf(large), nil)
	defer encoder.Close()
	if err := encoder.Append(large); fault.KindOf(err) != fault.Exhausted {
		t.Errorf("a row larger than the budget: got %v", err)
	}
}

func TestRecordOutlivesEncoderAndItsError(t *testing.T) {
	budget, stop := memory.NewBudget(1<<20), errors.New("stop")
	batch := batchOf(vector.One(types.Text, "kept"))
	var kept arrow.RecordBatch
	encoder := NewEncoder(budget, fieldsOf(batch), func(record arrow.RecordBatch) error {
		kept = record
		return stop
	})
	if err := errors.Join(encoder.Append(batch), encoder.Flush()); !errors.Is(err, stop) {
		t.Fatalf("got %v", err)
	}
	encoder.Close()
	if budget.Used() == 0 || kept.Column(0).ValueStr(0) != "kept" {
		t.Errorf("the record lost its memory: %v", kept)
	}
	kept.Release()
	if budget.Used() != 0 {
		t.Errorf("%d bytes were not released", budget.Used())
	}
}

func TestSchemaNamesSQLTypes(t *testing.T) {
	for want, typ := range map[string]*types.Type{
		"decimal(9, 2) DECIMAL 9 2":                      types.DecimalOf(9, 2),
		"decimal256(50, 0) DECIMAL 50 0":                 types.DecimalOf(50, 0),
		"timestamp[us, tz=UTC] TIMESTAMP WITH TIME ZONE": types.TimestampTZ,
		"timestamp[ns] TIMESTAMP":                        types.TimestampOf(types.Nanos, false),
		"time32[ms] TIME":                                types.TimeOf(types.Millis),
		"time64[ns] TIME":                                types.TimeOf(types.Nanos),
		"utf8 VARCHAR":                                   types.Unknown,
		"utf8 UUID":                                      types.UUID,
		"uint32 UINTEGER":                                types.Uint32,
		"list<item: int8, nullable> ARRAY":               types.ListOf(types.Int8),
	} {
		field := Schema([]types.Field{{Name: "c", Type: typ}}).Field(0)
		if got := field.Type.String() + " " + strings.Join(field.Metadata.Values(), " "); got != want || !field.Nullable {
			t.Errorf("%s: got %q, want %q", typ, got, want)
		}
	}
}

func BenchmarkEncoder(b *testing.B) {
	const rows = 4096
	g := generator{rand.New(rand.NewPCG(1, 0))}
	text := func(n, longest int) *vector.Vector {
		return vector.Of(types.Text, generate(n, func() string { return g.text(types.Text, longest) }), nil)
	}
	codes := generate(rows, func() int32 { return g.Int32N(100) })
	for _, c := range []struct {
		name   string
		column *vector.Vector
	}{
		{"bigint", g.flat(types.Int64, rows, nil)},
		{"bigint with nulls", g.flat(types.Int64, rows, generate(rows, func() bool { return g.IntN(10) == 0 }))},
		{"indexed bigint", vector.Dictionary(g.flat(types.Int64, 100, nil), codes)},
		{"decimal", g.flat(types.DecimalOf(15, 2), rows, nil)},
		{"short text", text(rows, 16)},
		{"long text", text(rows, 100)},
		{"dictionary text", vector.Dictionary(text(100, 16), codes)},
	} {
		b.Run(c.name, func(b *testing.B) {
			batch := batchOf(c.column)
			encoder := NewEncoder(memory.NewBudget(1<<30), fieldsOf(batch), discard)
			defer encoder.Close()
			b.ReportAllocs()
			for b.Loop() {
				if err := encoder.Append(batch); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows), "ns/row")
		})
	}
}

func BenchmarkOneRow(b *testing.B) {
	batch := batchOf(vector.One(types.Int64, int64(1)), vector.One(types.Text, "one"), vector.One(types.Float64, 1.0))
	budget, fields := memory.NewBudget(1<<30), fieldsOf(batch)
	b.ReportAllocs()
	for b.Loop() {
		encoder := NewEncoder(budget, fields, discard)
		if err := errors.Join(encoder.Append(batch), encoder.Flush()); err != nil {
			b.Fatal(err)
		}
		encoder.Close()
	}
}

func discard(record arrow.RecordBatch) error {
	record.Release()
	return nil
}

func TestCopiesTextThatLiesEndToEnd(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	page := strings.Repeat("abcdefghijklmnopqrstuvwxyz", 10_000)
	for _, gapEvery := range []int{1, 2, 50, 1 << 30} {
		values, rest := make([]string, 3000), page
		for i := range values {
			if random.IntN(gapEvery) == 0 {
				rest = rest[4:]
			}
			n := random.IntN(40)
			values[i], rest = rest[:n], rest[n:]
		}
		batch := batchOf(vector.Of(types.Text, values, nil))
		checkEncoding(t, batch, batch)
	}
}

func TestARareLongEntryDoesNotShortenRecords(t *testing.T) {
	base := vector.Of(types.Text, []string{"y", strings.Repeat("n", 31)}, nil)
	batches := slices.Repeat([]*vector.Batch{batchOf(vector.Dictionary(base, make([]int32, 4096)))}, 40)
	if records := checkEncoding(t, batches...); len(records) != 1 {
		t.Errorf("800 KiB took %d records", len(records))
	}
}

func TestFollowsDictionariesFromBatchToBatch(t *testing.T) {
	short := vector.Of(types.Text, []string{"a", "", "sixteen letters!"}, nil)
	longer := vector.Of(types.Text, []string{"seventeen letters", "hidden", "b"}, []bool{false, true, false})
	tooLong := vector.Of(types.Text, []string{"c", strings.Repeat("d", 32), "e"}, nil)
	var batches []*vector.Batch
	for _, base := range []*vector.Vector{short, longer, tooLong, short, tooLong, longer} {
		for _, repeats := range []int{1, 20, 1} {
			batches = append(batches, batchOf(vector.Dictionary(base, slices.Repeat([]int32{2, 0, 1}, repeats))))
		}
		batches = append(batches, batchOf(base))
	}
	checkEncoding(t, batches...)
}
