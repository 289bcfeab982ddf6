package flightsql

import (
	"encoding/binary"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"google.golang.org/grpc/encoding"
	protocodec "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
)

// The numbers of FlightData's fields.
const (
	dataHeaderField = 2
	dataBodyField   = 1000
)

// codec is gRPC's protobuf codec, except that it also takes a loan of an Arrow payload,
// which it encodes as FlightData without copying the body.
type codec struct{ encoding.CodecV2 }

func newCodec() codec { return codec{encoding.GetCodecV2(protocodec.Name)} }

// Marshal encodes a message.
func (c codec) Marshal(message any) (mem.BufferSlice, error) {
	if l, ok := message.(*loan); ok {
		return l.encode()
	}
	return c.CodecV2.Marshal(message)
}

// A loan is a payload whose buffers gRPC holds, as it may long after a send has
// returned. The payload is released when gRPC has freed them all. If the
// connection breaks first, gRPC drops them instead: the collector then takes the
// memory, and the budget was repaid when the query closed its account.
type loan struct {
	payload *ipc.Payload
	held    atomic.Int32
	// repaid is closed when the payload is released.
	repaid chan struct{}

	pieces mem.BufferSlice
	copied []byte // small pieces that are not yet in pieces
}

// lend returns a message for gRPC to send, which owns the payload.
func lend(payload *ipc.Payload) *loan { return &loan{payload: payload, repaid: make(chan struct{})} }

// encode returns the payload as FlightData, without copying its large buffers.
func (l *loan) encode() (mem.BufferSlice, error) {
	payload := l.payload
	l.held.Store(1)
	defer l.Put(nil)

	var body byteCounter
	if err := payload.SerializeBody(&body); err != nil {
		return nil, err
	}
	header := payload.Meta()
	defer header.Release()
	// There is room for the tags, and for all that Write copies.
	l.copied = make([]byte, 0, header.Len()+2*binary.MaxVarintLen64+body.copied)
	l.copied = protowire.AppendTag(l.copied, dataHeaderField, protowire.BytesType)
	l.copied = protowire.AppendBytes(l.copied, header.Bytes())
	if body.all > 0 {
		l.copied = protowire.AppendTag(l.copied, dataBodyField, protowire.BytesType)
		l.copied = protowire.AppendVarint(l.copied, uint64(body.all))
	}
	err := payload.SerializeBody(l)
	l.endCopied()
	return l.pieces, err
}

// Write adds a piece of the body. Unlike other writers it keeps the slice,
// which is the payload's own.
func (l *loan) Write(piece []byte) (int, error) {
	// gRPC never reports that it has freed a small buffer, so it cannot be lent one.
	if mem.IsBelowBufferPoolingThreshold(len(piece)) {
		l.copied = append(l.copied, piece...)
		return len(piece), nil
	}
	l.endCopied()
	l.held.Add(1)
	lent := piece
	l.pieces = append(l.pieces, mem.NewBuffer(&lent, l))
	return len(piece), nil
}

func (l *loan) endCopied() {
	if len(l.copied) > 0 {
		l.pieces = append(l.pieces, mem.SliceBuffer(l.copied))
		l.copied = l.copied[len(l.copied):]
	}
}

// Put is how gRPC returns a piece.
func (l *loan) Put(*[]byte) {
	if l.held.Add(-1) == 0 {
		l.payload.Release()
		close(l.repaid)
	}
}

// Get completes mem.BufferPool. gRPC does not call it for a buffer that exists.
func (*loan) Get(length int) *[]byte { return mem.NopBufferPool{}.Get(length) }

type byteCounter struct{ all, copied int }

func (c *byteCounter) Write(p []byte) (int, error) {
	c.all += len(p)
	if mem.IsBelowBufferPoolingThreshold(len(p)) {
		c.copied += len(p)
	}
	return len(p), nil
}
