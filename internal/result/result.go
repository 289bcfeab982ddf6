// Package result is the contract between the engine and whatever receives a query's rows.
//
// A protocol supplies a Sink. Each of the query's workers encodes its own batches with an
// Encoder of that sink's, in parallel, into chunks in the protocol's format. The chunks
// are then put back in the order of the rows, and sent one at a time.
package result

import (
	"io"

	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// A Sink encodes a query's rows, and sends them to a client.
type Sink interface {
	// NewEncoder returns one worker's encoder, which charges its buffers to account and
	// passes each finished chunk to emit. Emit takes ownership of the chunk even if it fails.
	// Workers call NewEncoder concurrently, and call it again if the query is retried.
	NewEncoder(account *memory.Account, fields []types.Field, emit func(Chunk) error) Encoder
	// Send takes ownership of the next chunk, and returns once it has left memory, unless it is small.
	// Calls do not overlap. Blocking is backpressure on the query, and an error ends it.
	Send(Chunk) error
	// Save writes a chunk that is to wait on disk, and Restore reads it back. They may be called during a Send.
	Save(io.Writer, Chunk) error
	Restore(saved []byte) (Data, error)
}

// An Encoder turns batches into chunks. One goroutine uses it at a time.
type Encoder interface {
	// Append encodes a batch, which is valid only during the call.
	Append(*vector.Batch) error
	// Flush emits the rows that are not yet in a chunk.
	Flush() error
	// Close frees whatever was not emitted.
	Close()
}

// SmallChunkBytes is the size of a chunk that a network takes at once, whether or not the client is reading.
const SmallChunkBytes = 32 << 10

// A Chunk is some consecutive rows of a result, encoded.
type Chunk struct {
	Data        Data
	Rows, Bytes int64
}

// Data is a chunk's content, of a type that only its Sink knows.
type Data interface {
	// Release frees the buffers.
	Release()
}
