package arrowio

import (
	"fmt"
	"io"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

const (
	// partRows is how many rows of a record are converted at once.
	partRows = 4096
	// A byte of a message holds eight booleans, and may be compressed further.
	maxValuesPerByte = 64
)

// A Reader reads an untrusted Arrow stream of any length. One
// goroutine uses it at a time, but the parts that it returns may go to others.
type Reader struct {
	// Fields have the types that hold the stream's values exactly.
	Fields []types.Field

	stream *stream
	rest   Part // of the current record
}

// A Part is some consecutive rows of a stream, not yet converted.
type Part struct {
	fields     []types.Field
	record     arrow.RecordBatch
	start, end int
	budget     int64
}

// NewReader reads the schema of the stream that receive yields, until io.EOF. Any
// other error of receive is returned as it is. The latest record and dictionaries
// are charged to account, which the caller closes.
func NewReader(account *memory.Account, receive func() (Message, error)) (_ *Reader, err error) {
	defer catch(&err)
	r, d := &Reader{}, &decoder{}
	r.stream = newStream(d, account, func() (Message, error) {
		next, err := receive()
		d.budget = maxDecodedBytes
		d.rowBudget = maxValuesPerByte * int64(len(next.Body))
		r.rest.budget = maxDecodedBytes + int64(len(next.Body))
		return next, err
	})
	for _, field := range r.stream.arrow.Schema().Fields() {
		name := validText(field.Name)
		err := inColumn(name, func() {
			_, isUnion := field.Type.(arrow.UnionType)
			refuseIf(isUnion, "a union")
			r.Fields = append(r.Fields, types.Field{Name: name, Type: sqlType(field.Type, types.Unknown)})
		})
		if err != nil {
			return nil, err
		}
	}
	r.rest.fields = r.Fields
	return r, nil
}

// Next returns the next rows, or io.EOF after the last.
func (r *Reader) Next() (_ Part, err error) {
	defer catch(&err)
	for r.rest.start == r.rest.end {
		r.rest.record = nil // let it be collected during the wait
		r.rest.record = r.stream.record()
		if r.rest.record == nil {
			return Part{}, io.EOF
		}
		r.rest.start, r.rest.end = 0, int(r.rest.record.NumRows())
	}
	part := r.rest
	part.end = min(part.end, part.start+partRows)
	r.rest.start = part.end
	return part, nil
}

// Decode converts the rows to a batch. Numbers and the bytes of text point into the received message;
// the rest is in arena.
func (p Part) Decode(arena *memory.Arena) (*vector.Batch, error) {
	c := converter{&decoder{budget: p.budget}, arena}
	batch := &vector.Batch{Len: p.end - p.start, Columns: make([]*vector.Vector, len(p.fields))}
	for i, field := range p.fields {
		convert := func() { batch.Columns[i] = c.convert(field.Type, p.record.Column(i), p.start, p.end) }
		if err := inColumn(field.Name, convert); err != nil {
			return nil, err
		}
	}
	return batch, nil
}

// inColumn runs work, and adds the column's name to its error.
func inColumn(name string, work func()) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("column %q: %w", name, err)
		}
	}()
	defer catch(&err)
	work()
	return nil
}

// PartOf returns all the rows of a record that this process has encoded, and so can
// trust. Fields are those that Fields gives for its schema.
func PartOf(record arrow.RecordBatch, fields []types.Field) Part {
	return Part{fields: fields, record: record, end: int(record.NumRows()), budget: math.MaxInt64}
}
