package flightsql

import (
	"bytes"
	"context"
	"net"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	arrowmemory "github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	protobuf "google.golang.org/protobuf/proto"

	"github.com/shearwater-sql/shearwater/internal/arrowio"
)

// wideQuery returns 100 MB, which no buffer on the way can hold.
var wideQuery = "SELECT n, '" + strings.Repeat("x", 1000) + "' FROM numbers"

func TestCodecLendsLargeBuffersAndCopiesSmall(t *testing.T) {
	for rows, lent := range map[int]bool{1: false, 10_001: true} {
		checked := arrowmemory.NewCheckedAllocator(allocator)
		builder := array.NewRecordBuilder(checked, arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int8, Nullable: true}}, nil))
		builder.Field(0).(*array.Int8Builder).AppendValues(slices.Repeat([]int8{7}, rows), nil)
		builder.Field(0).AppendNull()
		record := builder.NewRecordBatch()
		values := record.Column(0).Data().Buffers()[1].Bytes()
		payload := must(ipc.GetRecordBatchPayload(record))
		builder.Release()
		record.Release()
		var body bytes.Buffer
		if err := payload.SerializeBody(&body); err != nil {
			t.Fatal(err)
		}
		want := must(protobuf.Marshal(&flight.FlightData{DataHeader: payload.Meta().Bytes(), DataBody: body.Bytes()}))

		pieces := must(newCodec().Marshal(lend(&payload)))
		if !bytes.Equal(pieces.Materialize(), want) {
			t.Errorf("%d rows are not encoded as protobuf would", rows)
		}
		shared := false
		for _, piece := range pieces {
			shared = shared || &piece.ReadOnlyData()[0] == &values[0]
		}
		if held := checked.CurrentAlloc() > 0; shared != lent || held != lent {
			t.Errorf("%d rows: shared %t, held %t", rows, shared, held)
		}
		pieces.Free()
		checked.AssertSize(t, 0)
	}
}

// readNumbers reads the rest of wideQuery, and checks that every row is intact.
func (f *fixture) readNumbers(reader *flight.Reader) {
	f.Helper()
	defer reader.Release()
	seen := make([]bool, numbersRows)
	for reader.Next() {
		for _, n := range reader.RecordBatch().Column(0).(*array.Int64).Int64Values() {
			seen[n] = true
		}
	}
	if missing := slices.Index(seen, false); missing >= 0 || reader.Err() != nil {
		f.Errorf("row %d is missing: %v", missing, reader.Err())
	}
}

// stall starts wideQuery and reads none of it.
func (f *fixture) stall(ctx context.Context, client *flightsql.Client) *flight.Reader {
	return must(client.DoGet(ctx, &flight.Ticket{Ticket: []byte(wideQuery)}))
}

func TestStalledClientsStallOnlyThemselves(t *testing.T) {
	f := start(t)
	var stalled []*flight.Reader
	for range 2*testWorkers + 1 {
		stalled = append(stalled, f.stall(t.Context(), f.client))
	}
	f.readNumbers(f.stall(t.Context(), f.connect()))
	f.expectAlive()
	// A query may buffer a sixteenth of the budget. Its workers and gRPC hold a few records more.
	if each := f.budget.Peak() / int64(len(stalled)+1); each > f.budget.Limit()/16+8*arrowio.RecordBytes {
		t.Errorf("each query held %d bytes", each)
	}
	// Its buffers have been waiting in gRPC while others were recycled.
	f.readNumbers(stalled[0])
}

func TestVanishedClientsLeaveNothingBehind(t *testing.T) {
	f := start(t)
	f.readNumbers(f.stall(t.Context(), f.client))
	bytesBefore, goroutinesBefore := f.budget.Used(), runtime.NumGoroutine()

	for _, breakConnection := range []bool{false, true} {
		dialed := make(chan net.Conn, 8)
		client := f.connect(grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) {
			connection, err := new(net.Dialer).DialContext(ctx, "tcp", address)
			dialed <- connection
			return connection, err
		}))
		ctx, cancel := context.WithCancel(t.Context())
		f.stall(ctx, client)
		f.eventually("the query holds memory", func() bool { return f.budget.Used() > bytesBefore+1<<20 })
		if breakConnection {
			(<-dialed).Close()
		} else {
			cancel()
		}
		f.eventually("its memory is released", func() bool { return f.budget.Used() <= bytesBefore })
		cancel()
		client.Close()
		f.eventually("its goroutines end", func() bool { return runtime.NumGoroutine() <= goroutinesBefore })
	}
}

func TestStopWaitsUntilItsDeadline(t *testing.T) {
	f := start(t)
	finishing, stalled := f.stall(t.Context(), f.client), f.stall(t.Context(), f.client)
	deadline, expire := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		f.server.Stop(deadline)
	}()
	f.eventually("new calls are refused", func() bool {
		_, err := f.client.GetCatalogs(t.Context())
		return status.Code(err) == codes.Unavailable
	})
	f.readNumbers(finishing)
	expire()
	<-stopped
	for stalled.Next() {
		continue
	}
	if stalled.Err() == nil {
		t.Error("a result that was cut short looks complete")
	}
}
