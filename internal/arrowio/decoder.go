package arrowio

import (
	"io"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	arrowmemory "github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

const (
	maxDecodedRows = 10_000
	// maxDecodedBytes bounds a stream's decoded size. Dictionaries, views, runs and shared parts of a
	// header let a few bytes stand for very many.
	maxDecodedBytes = 128 << 20
	maxNesting      = 32
	// fieldCost and valueCost estimate the bytes that a field or vector takes, and one value.
	fieldCost, valueCost = 256, 32
)

// A Message is one message of an Arrow IPC stream.
type Message struct {
	Header, Body []byte
	// Account, if set, is charged for the message. A Reader closes it, and charges its own.
	Account *memory.Account
}

// Decode returns the rows of a small, untrusted Arrow stream. Each
// value is a flat vector of one row, at the precision that was sent, and may
// refer to the messages. The values of a union keep their several types.
func Decode(messages []Message) (rows [][]*vector.Vector, err error) {
	defer catch(&err)
	d := &decoder{budget: maxDecodedBytes}
	stream := newStream(d, nil, func() (next Message, err error) {
		if len(messages) == 0 {
			return next, io.EOF
		}
		next, messages = messages[0], messages[1:]
		return next, nil
	})
	for record := stream.record(); record != nil; record = stream.record() {
		if record.NumRows() > int64(maxDecodedRows-len(rows)) {
			reject(fault.ProgramLimitExceeded.Errorf("there are more than %d rows", maxDecodedRows))
		}
		for row := range int(record.NumRows()) {
			rows = append(rows, d.row(record, row))
		}
	}
	return rows, nil
}

// Shape returns the size of the table in a stream, from its headers alone.
func Shape(messages []Message) (rows int64, columns int, err error) {
	defer catch(&err)
	d := &decoder{budget: maxDecodedBytes}
	for _, message := range messages {
		switch kind, content := open(message.Header); kind {
		case schemaMessage:
			columns = d.count(content, schemaFields)
		case recordMessage:
			rows += min(max(content.GetInt64Slot(entry(recordRows), 0), 0), math.MaxInt32)
		}
	}
	return rows, columns, nil
}

// completeNulls gives arrays of the null type the empty buffer that Arrow's
// validation requires and its reader leaves out.
func completeNulls(data arrow.ArrayData) {
	switch data.DataType().ID() {
	case arrow.NULL:
		data.Reset(arrow.Null, data.Len(), []*arrowmemory.Buffer{nil}, nil, data.Len(), 0)
	case arrow.DICTIONARY:
		completeNulls(data.Dictionary())
	}
	for _, child := range data.Children() {
		completeNulls(child)
	}
}

// A decoder validates and converts Arrow data, within a memory budget.
type decoder struct {
	budget int64
	// rowBudget is added to the budget when a message proves to hold rows.
	rowBudget int64
	// These count the string and binary view columns in a record, and in each dictionary.
	views           int
	dictionaryViews map[int64]int
}

func (d *decoder) row(record arrow.RecordBatch, row int) []*vector.Vector {
	values := make([]*vector.Vector, record.NumCols())
	for i, column := range record.Columns() {
		value := cell{column, row}.resolve()
		values[i] = d.vector(sqlType(value.array.DataType(), types.Text), []cell{value})
	}
	return values
}

func (d *decoder) charge(bytes int64) {
	if bytes < 0 {
		malformed("a length is negative")
	}
	d.budget -= bytes
	if d.budget < 0 {
		reject(fault.ProgramLimitExceeded.Errorf("the values expand to over %d MiB more than was sent",
			maxDecodedBytes>>20))
	}
}

// A rejection is the panic that ends decoding with an error. In this package any other
// panic is also blamed on the input, and reported as malformed data.
type rejection struct{ err error }

func catch(err *error) {
	switch cause := recover().(type) {
	case nil:
	case rejection:
		*err = cause.err
	case error:
		*err = cause
		if fault.KindOf(cause) == fault.Internal {
			*err = fault.Invalid.Errorf(malformedFormat, cause)
		}
	default:
		*err = fault.Invalid.Errorf(malformedFormat, cause)
	}
}

const malformedFormat = "the Arrow data is malformed: %v"

func reject(err error) { panic(rejection{err}) }

func rejectOutOfRange(t *types.Type) {
	reject(types.OverflowOf(t).Errorf("a value is out of range for %s", t))
}

func malformed(cause any) { reject(fault.Invalid.Errorf(malformedFormat, cause)) }

func check(err error) {
	if err != nil {
		malformed(err)
	}
}

func refuseIf(condition bool, what string) {
	if condition {
		reject(fault.Unsupported.Errorf("%s is not supported", what))
	}
}
