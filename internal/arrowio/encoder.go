// Package arrowio turns vectors into the Arrow records that clients receive, and
// the parameters and rows that they send into vectors.
//
// Encoding is the only copy that a result's bytes get. Rows go from whatever
// form their vector has straight into pooled buffers, the network writes from
// those buffers, and releasing the record recycles them.
//
// Records use only the types that every Flight SQL client can read: no
// dictionaries, views, 64-bit offsets or extensions.
//
// What clients send may be of any type, and is untrusted. Every length in a
// message's header is checked before Arrow's reader sees it, and what the data expands
// to is charged to a budget. Decode takes a few rows of parameters, a value at a
// time; a Reader takes an upload of any length, mostly a column at a time.
package arrowio

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

const (
	// RecordBytes is the most that a record of several rows usually holds. It fits a
	// core's cache, and is well under the 4 MiB that gRPC clients accept.
	RecordBytes = 1 << 20
	// A client that stops reading leaves a record in memory, so a record takes at most
	// 1/recordsPerBudget of the budget, or minRecordBytes.
	recordsPerBudget = 512
	minRecordBytes   = 128 << 10
	// Each array of a record has a fixed cost. So a record of very many grows until each has
	// wantedArrayBytes, or with their headers and padding it has maxMessageBytes.
	wantedArrayBytes   = 2 << 10
	arrayOverheadBytes = 96
	maxMessageBytes    = 4<<20 - 64<<10
	// maxRowBytes keeps a row within Arrow's offsets and one gRPC message.
	maxRowBytes = math.MaxInt32 - RecordBytes
	// earlyGrowth bounds how far buffers outgrow their rows before the first
	// record has filled, since most results are small.
	earlyGrowth = 16
)

// An Encoder gathers rows into records. One goroutine uses it at a time. After
// an error it can only be closed.
type Encoder struct {
	schema  *arrow.Schema
	emit    func(arrow.RecordBatch) error
	scratch *memory.Arena
	columns []column
	// maxBytes is the most that a record of several rows holds.
	maxBytes int

	rows, bytes int  // gathered since the last record
	streaming   bool // a record has filled, so more probably will
}

// NewEncoder returns an encoder of rows with these fields, whose buffers are
// charged to account. Emit owns each record and must release it, at any time
// and from any goroutine.
func NewEncoder(account *memory.Account, fields []types.Field, emit func(arrow.RecordBatch) error) *Encoder {
	schema := Schema(fields)
	columns := make([]column, len(fields))
	for i, field := range fields {
		columns[i] = newColumn(field.Type, schema.Field(i).Type)
	}
	usual := int(min(max(account.Limit()/recordsPerBudget, minRecordBytes), RecordBytes))
	arrays := countArrays(columns)
	return &Encoder{
		schema: schema, emit: emit, scratch: memory.NewArena(account), columns: columns,
		maxBytes: max(usual, min(arrays*wantedArrayBytes, maxMessageBytes-arrays*arrayOverheadBytes)),
	}
}

func countArrays(columns []column) int {
	count := len(columns)
	for i := range columns {
		count += countArrays(columns[i].children)
	}
	return count
}

// Append copies the rows of batch, and emits the records that they fill.
func (e *Encoder) Append(batch *vector.Batch) (err error) {
	defer fault.Recover(&err)
	return e.append(batch)
}

func (e *Encoder) append(batch *vector.Batch) error {
	if batch.Len == 0 {
		return nil
	}
	e.scratch.Reset()
	size := 1 // never zero, even with no columns
	for i := range e.columns {
		size += e.columns[i].stage(e.scratch, batch.Columns[i], batch.Len == 1)
	}
	if size > e.maxBytes && batch.Len > 1 {
		return e.appendInParts(batch, min(size/e.maxBytes+1, batch.Len))
	}
	if size > maxRowBytes {
		return fault.ProgramLimitExceeded.Errorf("a row of the result is too large to send: the limit is 2 GiB")
	}
	if err := e.makeRoom(size); err != nil {
		return err
	}
	growth := e.growth(size)
	for i := range e.columns {
		e.columns[i].write(e.scratch, growth)
	}
	e.rows += batch.Len
	e.bytes += size
	// If another batch of this size would not fit, emit the record now, while it is in the CPU's cache.
	return e.makeRoom(size)
}

func (e *Encoder) appendInParts(batch *vector.Batch, parts int) error {
	for part := range parts {
		if err := e.append(batch.Slice(batch.Len*part/parts, batch.Len*(part+1)/parts)); err != nil {
			return err
		}
	}
	return nil
}

func (e *Encoder) makeRoom(size int) error {
	if e.bytes+size <= e.maxBytes {
		return nil
	}
	e.streaming = true
	return e.Flush()
}

// growth estimates the record's final size as a multiple of its size with size more bytes, so that a
// stream's buffers are allocated once.
func (e *Encoder) growth(size int) float64 {
	untilFull := max(float64(e.maxBytes)/float64(e.bytes+size), 1)
	switch {
	case e.streaming:
		return untilFull
	case e.rows == 0:
		return 1
	default:
		return min(untilFull, earlyGrowth)
	}
}

// Flush emits the rows gathered so far, if there are any.
func (e *Encoder) Flush() error {
	if e.rows == 0 {
		return nil
	}
	arrays := make([]arrow.Array, len(e.columns))
	for i := range e.columns {
		data := e.columns[i].finish()
		arrays[i] = array.MakeFromData(data)
		data.Release()
	}
	record := array.NewRecordBatch(e.schema, arrays, int64(e.rows))
	releaseAll(arrays)
	e.rows, e.bytes = 0, 0
	return e.emit(record)
}

// Close discards the rows that were not flushed. Emitted records stay valid.
func (e *Encoder) Close() {
	for i := range e.columns {
		e.columns[i].discard()
	}
	e.rows, e.bytes = 0, 0
	e.scratch.Close()
}

func releaseAll[T interface{ Release() }](references []T) {
	for _, reference := range references {
		reference.Release()
	}
}

// SizeOf returns the bytes in a record's buffers.
func SizeOf(record arrow.RecordBatch) (bytes int64) {
	for _, column := range record.Columns() {
		bytes += int64(column.Data().SizeInBytes())
	}
	return bytes
}
