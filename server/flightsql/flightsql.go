// Package flightsql is the Arrow Flight SQL front end. It translates Flight's calls into
// those of package session, which plans, admits and runs every statement.
//
// The server keeps no state for a client. What must outlast a call is held by the client,
// signed (signer.go): a prepared statement with its parameters, a ticket, a session's
// options (cookie.go). GetFlightInfo plans a query only to learn its schema
// (flight_info.go). DoGet plans it again on a fresh snapshot (do_get.go), and hands gRPC the
// engine's own buffers (codec.go). A client that stops reading puts backpressure on its own
// query and no other, and one that leaves cancels it. Large requests and uploads wait for memory
// before they are read (receive.go).
//
// A write is carried out by the one call that submits it (update.go, do_put.go). No ticket
// holds one, so fetching a result never changes anything.
//
// Workarounds for particular drivers are in quirks.go and quirks_resend.go.
//
// The package implements Flight's service directly, since the Flight SQL layer in arrow-go
// copies each record twice and cannot tell when gRPC has finished with one.
package flightsql

import (
	"cmp"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	flightpb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/grpc"

	"github.com/shearwater-sql/shearwater/internal/session"
	"github.com/shearwater-sql/shearwater/server"
)

const (
	// writeBufferBytes lets a whole record leave in one system call.
	writeBufferBytes = 1 << 20
	// A stream's window is how much gRPC buffers for it, and is 1/windowDivisor of the budget within these
	// bounds. It is fixed because gRPC would otherwise answer requests with pings, to size a window that
	// they never fill.
	windowDivisor                  = 1024
	minWindowBytes, maxWindowBytes = 128 << 10, 1 << 20
	// maxUploadWindowBytes is the bound on a server that is written to. It keeps
	// a gigabit link full across 100 ms, and a client sending while files are written.
	maxUploadWindowBytes = 16 << 20
)

// Config sets up the front end.
type Config struct {
	Sessions *session.Service
	// SigningKey signs tickets, handles and cookies. Servers that share it honour
	// each other's. If it is empty, they last until this server stops.
	SigningKey []byte
	// KeepAlive is the longest that a result stays silent; zero means server.DefaultKeepAlive.
	KeepAlive time.Duration
}

// service implements Flight's calls. Those that it lacks answer Unimplemented.
type service struct {
	flight.BaseFlightServer
	sessions  *session.Service
	keepAlive time.Duration
	signer    signer
	intake    *intake

	recentOptions *recentOptions
	lastBatches   *lastBatches
	schemas       schemaCache
}

// New returns the front end, for server.New.
func New(config Config) server.Protocol {
	return &service{
		sessions: config.Sessions, keepAlive: cmp.Or(config.KeepAlive, server.DefaultKeepAlive),
		signer: newSigner(config.SigningKey), intake: newIntake(config.Sessions),
		recentOptions: newRecentOptions(), lastBatches: newLastBatches(), schemas: newSchemaCache(),
	}
}

// ServerOptions implements server.Protocol.
func (s *service) ServerOptions() []grpc.ServerOption {
	return []grpc.ServerOption{
		grpc.ForceServerCodecV2(newCodec()),
		grpc.WriteBufferSize(writeBufferBytes),
		grpc.StaticStreamWindowSize(int32(s.windowBytes())),
		// A connection's window is renewed as data arrives, read or not, and so bounds no memory.
		grpc.StaticConnWindowSize(maxUploadWindowBytes),
		grpc.MaxRecvMsgSize(smallMessageBytes), // of health checks; see receiver for the rest
		grpc.StreamInterceptor(s.intercept),
	}
}

func (s *service) windowBytes() int64 {
	window := max(s.sessions.MemoryLimit()/windowDivisor, minWindowBytes)
	if s.sessions.IsWritable() {
		return min(window, maxUploadWindowBytes)
	}
	return min(window, maxWindowBytes)
}

// Register implements server.Protocol.
func (s *service) Register(registrar grpc.ServiceRegistrar) string {
	registrar.RegisterService(asStreams(flightpb.FlightService_ServiceDesc), s)
	return flightpb.FlightService_ServiceDesc.ServiceName
}
