package main

import (
	"context"
	"math/rand/v2"
	"net"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

const (
	headStart      = 3 * time.Second
	longestThought = 200 * time.Millisecond
	// windowBytes is gRPC's flow control window. It is small, so that a client that stops reading soon
	// blocks the server.
	windowBytes = 256 << 10
)

// A client runs one action at a time, on a connection of its own.
type client struct {
	*run
	id     int
	token  string
	random *rand.Rand
	picked int
	// batches has the state of each batch that the client has tried to write to the ledger, by number.
	batches map[int64]batchState

	connection *grpc.ClientConn
	socket     atomic.Pointer[net.TCPConn]
}

// thinkingTime gives one client for each action a head start, so that each is queued before the queue is full.
func (c *client) thinkingTime() time.Duration {
	if c.picked == 0 && c.id >= len(actions) {
		return headStart + c.upTo(longestThought)
	}
	return c.upTo(longestThought)
}

func (c *client) upTo(longest time.Duration) time.Duration {
	return time.Duration(c.random.Int64N(int64(longest)))
}

// GetRequestMetadata implements credentials.PerRPCCredentials.
func (c *client) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"authorization": "Bearer " + c.token}, nil
}

// RequireTransportSecurity implements credentials.PerRPCCredentials.
func (*client) RequireTransportSecurity() bool { return false }

// sql returns the client's connection, and opens it if need be.
func (c *client) sql() *flightsql.Client {
	if c.connection == nil {
		dial := func(ctx context.Context, address string) (net.Conn, error) {
			socket, err := new(net.Dialer).DialContext(ctx, "tcp", address)
			if err == nil {
				c.socket.Store(socket.(*net.TCPConn))
			}
			return socket, err
		}
		// It fails only for options that are wrong.
		c.connection, _ = grpc.NewClient("passthrough:///"+c.server.address, grpc.WithContextDialer(dial),
			grpc.WithPerRPCCredentials(c),
			grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithStaticStreamWindowSize(windowBytes),
			grpc.WithStaticConnWindowSize(4*windowBytes))
	}
	return &flightsql.Client{Client: flight.NewClientFromConn(c.connection, nil), Alloc: memory.DefaultAllocator}
}

func (c *client) disconnect() {
	if c.connection != nil {
		c.connection.Close()
		c.connection = nil
	}
}

// drop ends the connection with a TCP reset.
func (c *client) drop() {
	if socket := c.socket.Load(); socket != nil {
		_ = socket.SetLinger(0) // it may have gone already
		socket.Close()
	}
	c.disconnect()
}

// query passes each record of a result to take, and stops if that fails.
func (c *client) query(ctx context.Context, sql string, take func(arrow.RecordBatch) error) error {
	info, err := c.sql().Execute(ctx, sql)
	if err != nil {
		return err
	}
	return fetch(ctx, c.sql(), info, take)
}

func fetch(
	ctx context.Context, from *flightsql.Client, info *flight.FlightInfo, take func(arrow.RecordBatch) error,
) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	reader, err := from.DoGet(ctx, info.Endpoint[0].Ticket)
	if err != nil {
		return err
	}
	defer reader.Release()
	for reader.Next() {
		// A record of no rows only keeps the stream alive.
		if record := reader.RecordBatch(); record.NumRows() > 0 {
			if err := take(record); err != nil {
				return err
			}
		}
	}
	return reader.Err()
}

func (c *client) update(ctx context.Context, sql string) error {
	_, err := c.sql().ExecuteUpdate(ctx, sql)
	return err
}
