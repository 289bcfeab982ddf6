package flightsql

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc"

	"github.com/shearwater-sql/shearwater/internal/arrowio"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/result"
)

// A recordStream sends one result. It holds the schema back until there is a
// record to follow it, so that a small result leaves in one packet.
type recordStream struct {
	ctx    context.Context
	stream grpc.ServerStream
	schema *arrow.Schema
	codec  []ipc.Option

	// mutex guards the rest, and is held while sending.
	mutex     sync.Mutex
	started   bool // the schema has been sent
	lastSent  time.Time
	heartbeat *time.Timer // nil once the result has ended
}

// streamResponse sends a response down a stream, which is never silent for longer than
// keepAlive: an HTTP/2 proxy answers pings itself, and ends a stream that has no data.
func streamResponse(
	ctx context.Context, stream grpc.ServerStream, answer response, codec []ipc.Option, keepAlive time.Duration,
) error {
	r := &recordStream{ctx: ctx, stream: stream, schema: answer.schema, codec: codec}
	r.mutex.Lock()
	r.heartbeat = time.AfterFunc(keepAlive, func() { _ = r.beat(keepAlive) }) // the next record fails too
	r.mutex.Unlock()
	defer r.stopHeartbeat()
	if err := answer.stream(r.emit); err != nil {
		return err
	}
	r.stopHeartbeat()
	return r.start()
}

// emit sends a record, and takes ownership of it. It blocks while the client is not reading.
func (r *recordStream) emit(record arrow.RecordBatch) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.send(record)
}

// beat sends a heartbeat, a record of no rows, if one is due. A message that is
// only metadata would be smaller, but Arrow's Go client fails on one.
func (r *recordStream) beat(interval time.Duration) (err error) {
	defer fault.Recover(&err)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.heartbeat == nil {
		return nil
	}
	if time.Since(r.lastSent) >= interval {
		builder := array.NewRecordBuilder(memory.DefaultAllocator, r.schema)
		defer builder.Release()
		if err := r.send(builder.NewRecordBatch()); err != nil {
			return err
		}
	}
	r.heartbeat.Reset(interval - time.Since(r.lastSent))
	return nil
}

func (r *recordStream) stopHeartbeat() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.heartbeat != nil {
		r.heartbeat.Stop()
		r.heartbeat = nil
	}
}

func (r *recordStream) send(record arrow.RecordBatch) error {
	defer func() { r.lastSent = time.Now() }()
	isSmall := arrowio.SizeOf(record) <= result.SmallChunkBytes
	payload, err := ipc.GetRecordBatchPayload(record, r.codec...)
	record.Release() // the payload holds the buffers now
	if err != nil {
		return err
	}
	first := !r.started
	if err := cmp.Or(r.ctx.Err(), r.start()); err != nil {
		payload.Release()
		return err
	}
	message := lend(&payload)
	if first {
		err = r.stream.SendMsg(message) // gRPC queues the first without waiting
	} else {
		// Only the end of the RPC interrupts a send, so that runs on a goroutine which can be left behind.
		sent := make(chan error, 1)
		go func() { sent <- r.sendGuarded(message) }()
		select {
		case err = <-sent:
		case <-r.ctx.Done():
			return r.ctx.Err()
		}
	}
	if err != nil || isSmall {
		return err
	}
	// The call stays charged for the record until it has left, so unread results cannot pile up unseen.
	select {
	case <-message.repaid:
		return nil
	case <-r.ctx.Done():
		return r.ctx.Err()
	}
}

func (r *recordStream) sendGuarded(message *loan) (err error) {
	defer fault.Recover(&err)
	return r.stream.SendMsg(message)
}

// start sends the schema, the first time.
func (r *recordStream) start() error {
	if r.started {
		return nil
	}
	r.started = true
	payload := ipc.GetSchemaPayload(withWarnings(r.ctx, r.schema), memory.DefaultAllocator)
	return r.stream.SendMsg(lend(&payload))
}
