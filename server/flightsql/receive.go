package flightsql

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
	protobuf "google.golang.org/protobuf/proto"

	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/session"
)

const (
	// maxRequestBytes admits a FlightInfo, which holds a statement twice. SQL
	// somewhat past its limit reaches the planner, whose refusal is clearer.
	maxRequestBytes = 2*(session.MaxSQLBytes+maxParameterBytes) + 1<<20
	// A message of up to smallMessageBytes is never held back. gRPC buffers that much in any case.
	smallMessageBytes = 64 << 10
	// Large requests may take 1/requestsDivisor of the budget at once. Each is held requestCopies times:
	// as it came, unpacked, verified, and in the answer.
	requestsDivisor = 8
	requestCopies   = 4
	// Messages of rows may take 1/rowsDivisor of the budget: one of them, or all together.
	rowsDivisor = 4
	// A large message is read pieceBytes at a time. It is dropped if one takes pieceTimeout while others wait.
	pieceBytes   = 512 << 10
	pieceTimeout = 10 * time.Second
)

var errSlowMessage = fault.Exhausted.Errorf(
	"the client stopped in the middle of a message, whose memory others were waiting for")

// An intake holds back large messages until there is memory for them.
type intake struct {
	sessions       *session.Service
	requests, rows *memory.Gate
	maxRowsBytes   int
}

func newIntake(sessions *session.Service) *intake {
	limit := sessions.MemoryLimit()
	in := &intake{
		sessions: sessions, maxRowsBytes: maxRequestBytes,
		requests: memory.NewGate(limit / requestsDivisor), rows: memory.NewGate(limit / rowsDivisor),
	}
	if sessions.IsWritable() {
		in.maxRowsBytes = int(max(maxRequestBytes, min(limit/rowsDivisor, math.MaxInt32)))
	}
	return in
}

// A transportStream is the bytes of an RPC, as grpc.ServerTransportStreamFromContext gives them. gRPC's own
// RecvMsg buffers a whole message before anyone learns its size.
type transportStream interface {
	ReadMessageHeader(header []byte) error
	Read(n int) (mem.BufferSlice, error)
}

// A receiver is an RPC's stream, which receives messages through an intake.
type receiver struct {
	grpc.ServerStream
	*intake
	ctx       context.Context
	transport transportStream
	// isSingle means that the client sends one message.
	isSingle bool
	received int

	// mu guards the rest, as a receive may be left behind when its RPC ends.
	mu sync.Mutex
	// The first message is the request, and is held until the RPC ends. Any other is held until the next.
	request, latest reservation
	isClosed        bool
}

// A reservation is the memory for one message.
type reservation struct {
	pass    *memory.Pass
	account *memory.Account
}

func (r reservation) release() {
	r.account.Close()
	r.pass.Leave()
}

type receiverKey struct{}

// receiverOf returns the receiver of an RPC.
func receiverOf(ctx context.Context) *receiver { return ctx.Value(receiverKey{}).(*receiver) }

// newReceiver returns a stream whose context is derived from ctx. The caller closes it.
func (in *intake) newReceiver(ctx context.Context, stream grpc.ServerStream, isSingle bool) *receiver {
	transport := grpc.ServerTransportStreamFromContext(ctx).(transportStream)
	r := &receiver{ServerStream: stream, intake: in, transport: transport, isSingle: isSingle}
	r.ctx = context.WithValue(ctx, receiverKey{}, r)
	return r
}

func (r *receiver) Context() context.Context { return r.ctx }

func (r *receiver) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.isClosed = true
	r.request.release()
	r.latest.release()
}

// latestAccount returns the account that is charged for the latest message of rows, which may be nil.
func (r *receiver) latestAccount() *memory.Account {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.latest.account
}

// SendMsg first lets other requests in, since this client may be slow to read.
func (r *receiver) SendMsg(message any) error {
	r.letOthersIn()
	return r.ServerStream.SendMsg(message)
}

// letOthersIn gives up the request's place in the gate. Its memory stays charged.
func (r *receiver) letOthersIn() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.request.pass.Leave()
}

// RecvMsg waits for the next message, and for the memory to hold it.
func (r *receiver) RecvMsg(message any) error {
	r.replace(&r.latest, reservation{})
	data, hasBody := message.(*flight.FlightData)
	maxBytes := maxRequestBytes
	if hasBody {
		maxBytes = r.maxRowsBytes
	}
	encoded, err := r.next(maxBytes)
	switch {
	case r.isSingle && errors.Is(err, io.EOF):
		return fault.ProtocolViolation.Errorf("the call has no request")
	case err != nil:
		return err
	}
	if hasBody {
		err = decodeFlightData(encoded, data)
	} else {
		err = protobuf.Unmarshal(encoded, message.(protobuf.Message))
	}
	if err != nil {
		return fault.ProtocolViolation.Errorf("cannot decode the request: %w", err)
	}
	return nil
}

func (r *receiver) replace(held *reservation, next reservation) {
	r.mu.Lock()
	defer r.mu.Unlock()
	held.release()
	if *held = next; r.isClosed {
		next.release()
	}
}

// nextSize reads the prefix of a gRPC message: a flag for compression, which no codec here allows, and a length.
func (r *receiver) nextSize() (int, error) {
	var prefix [5]byte
	if err := r.transport.ReadMessageHeader(prefix[:]); err != nil {
		return 0, err
	}
	if prefix[0] != 0 {
		return 0, fault.ProtocolViolation.Errorf("the message is compressed, but the call names no encoding")
	}
	return int(binary.BigEndian.Uint32(prefix[1:])), nil
}

func (r *receiver) next(maxBytes int) ([]byte, error) {
	size, err := r.nextSize()
	if err != nil {
		return nil, err
	}
	if size > maxBytes {
		return nil, status.Errorf(codes.ResourceExhausted,
			"the message is larger than the limit (%d bytes, and the most is %d)", size, maxBytes)
	}
	r.received++
	if size <= smallMessageBytes {
		encoded := newMessageBuffer(size)
		if err := r.read(encoded); err != nil {
			return nil, err
		}
		return encoded, r.awaitEndOfSingle()
	}
	gate, held, bytes := r.rows, &r.latest, int64(size)
	if r.received == 1 {
		gate, held, bytes = r.requests, &r.request, requestCopies*bytes
	}
	pass, err := gate.Enter(r.ctx, bytes)
	if err != nil {
		return nil, err
	}
	account := r.sessions.NewAccount(r.ctx)
	if r.received > 1 {
		account.MarkUnrepeatable()
	}
	err = account.Reserve(bytes)
	if r.replace(held, reservation{pass, account}); err != nil {
		return nil, err
	}
	encoded := newMessageBuffer(size)
	return encoded, r.readInPieces(encoded, gate)
}

// newMessageBuffer returns room for a message. The body of FlightData comes last and is a multiple of
// eight bytes long, so aligning the message's end aligns the body, as Arrow's arrays should be.
func newMessageBuffer(size int) []byte {
	padding := -size & 7
	return memory.Make[byte](padding+size, padding+size)[padding:]
}

func (r *receiver) read(into []byte) error {
	pieces, err := r.transport.Read(len(into))
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fault.ProtocolViolation.Errorf("the call ended in the middle of a message")
	}
	pieces.CopyTo(into)
	pieces.Free()
	return err
}

// awaitEndOfSingle checks that a client which is to send one message has sent no more.
func (r *receiver) awaitEndOfSingle() error {
	if !r.isSingle {
		return nil
	}
	if _, err := r.nextSize(); !errors.Is(err, io.EOF) {
		return cmp.Or(err, fault.ProtocolViolation.Errorf("the call has more than one request"))
	}
	return nil
}

func (r *receiver) readInPieces(into []byte, gate *memory.Gate) error {
	// Only the end of the RPC interrupts a read, so they run on a goroutine which can be left behind.
	done, timeout := make(chan error, 1), time.NewTicker(pieceTimeout)
	defer timeout.Stop()
	var pieces atomic.Int32
	go func() {
		for piece := range slices.Chunk(into, pieceBytes) {
			if err := r.read(piece); err != nil {
				done <- err
				return
			}
			pieces.Add(1)
		}
		done <- r.awaitEndOfSingle()
	}()
	for {
		select {
		case err := <-done:
			return err
		case <-timeout.C:
			if pieces.Swap(0) == 0 && gate.IsAwaited() {
				return errSlowMessage
			}
		}
	}
}

// decodeFlightData is protobuf.Unmarshal, except that the body is not copied.
func decodeFlightData(encoded []byte, into *flight.FlightData) error {
	var body, others []byte
	for len(encoded) > 0 {
		number, kind, size := protowire.ConsumeField(encoded)
		switch {
		case size < 0:
			return protowire.ParseError(size)
		case number == dataBodyField && kind == protowire.BytesType:
			_, _, tagSize := protowire.ConsumeTag(encoded)
			body, _ = protowire.ConsumeBytes(encoded[tagSize:])
		case len(others)+size > maxRequestBytes:
			return fmt.Errorf("only rows may make a request larger than %d bytes", maxRequestBytes)
		default:
			others = append(others, encoded[:size]...)
		}
		encoded = encoded[size:]
	}
	err := protobuf.Unmarshal(others, into)
	into.DataBody = body
	return err
}
