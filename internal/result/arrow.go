package result

import (
	"bytes"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/shearwater-sql/shearwater/internal/arrowio"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/types"
)

// An ArrowSink is a Sink that is called with each Arrow record, and must release it.
type ArrowSink func(arrow.RecordBatch) error

// NewEncoder implements Sink.
func (ArrowSink) NewEncoder(account *memory.Account, fields []types.Field, emit func(Chunk) error) Encoder {
	return arrowio.NewEncoder(account, fields, func(record arrow.RecordBatch) error {
		return emit(Chunk{Data: record, Rows: record.NumRows(), Bytes: arrowio.SizeOf(record)})
	})
}

// Send implements Sink.
func (send ArrowSink) Send(chunk Chunk) error { return send(chunk.Data.(arrow.RecordBatch)) }

// Save implements Sink, with Arrow's stream format.
func (ArrowSink) Save(to io.Writer, chunk Chunk) error {
	record := chunk.Data.(arrow.RecordBatch)
	writer := ipc.NewWriter(to, ipc.WithSchema(record.Schema()))
	return errors.Join(writer.Write(record), writer.Close())
}

// Restore implements Sink.
func (ArrowSink) Restore(saved []byte) (Data, error) {
	reader, err := ipc.NewReader(bytes.NewReader(saved))
	if err != nil {
		return nil, err
	}
	return reader.Read()
}
