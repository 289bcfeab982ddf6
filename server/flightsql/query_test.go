package flightsql

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/flight"
	flightpb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	protobuf "google.golang.org/protobuf/proto"

	"github.com/shearwater-sql/shearwater/internal/auth"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/proto"
	"github.com/shearwater-sql/shearwater/server"
)

func TestEveryWayToRunAQuery(t *testing.T) {
	f := start(t)
	for sql, want := range map[string]string{
		"SELECT * FROM people":                      "1 Ani;2 (null)",
		"SELECT * FROM people WHERE id > 5":         "",
		"SELECT count(*), max(name) FROM people":    "2 Ani",
		"\n\tSELECT 'é' AS a, NULL AS a, 1.50 AS c": "é (null) 1.5",
	} {
		f.expect(f.fetch(f.client.Execute(t.Context(), sql)), want)

		schema, rows, err := f.get([]byte(sql))
		if err != nil {
			t.Fatal(err)
		}
		f.expect(rows, want)

		prepared := must(f.client.Prepare(t.Context(), sql))
		if !prepared.DatasetSchema().Equal(schema) || prepared.ParameterSchema().NumFields() != 0 {
			t.Errorf("prepared %s with parameters %s, but sent %s", prepared.DatasetSchema(), prepared.ParameterSchema(), schema)
		}
		for range 2 {
			f.expect(f.fetch(prepared.Execute(t.Context())), want)
		}
		if err := prepared.Close(t.Context()); err != nil {
			t.Error(err)
		}
	}
}

func TestFailedQueries(t *testing.T) {
	f := start(t)
	for _, c := range []struct {
		sql     string
		code    codes.Code
		mention string
	}{
		{"SELECT FROM FROM", codes.InvalidArgument, "FROM"},
		{"SELECT namx FROM people", codes.NotFound, "name"},
		{"SELECT * FROM broken", codes.DataLoss, "broken.parquet"},
		{"SELECT 1 / (n - 99999) > 1 AND n < 0 FROM numbers WHERE n > 99990", codes.InvalidArgument, "zero"},
		{"SELECT " + strings.Repeat("é", 100_000), codes.NotFound, "é"},
		{"SELECT 1 \xff", codes.InvalidArgument, "UTF-8"},
		{strings.Repeat(" ", maxRequestBytes), codes.ResourceExhausted, "larger than the limit"},
	} {
		_, _, err := f.get([]byte(c.sql))
		f.expectStatus(err, c.code, c.mention)
	}
	_, err := f.client.ExecuteUpdate(t.Context(), "DELETE FROM people")
	f.expectStatus(err, codes.PermissionDenied, "read-only")
	f.expectAlive()
}

func TestStatuses(t *testing.T) {
	s := &service{sessions: start(t).sessions}
	intercept := func(handler grpc.StreamHandler) error {
		return s.intercept(nil, server.StreamWithContext(t.Context(), nil), &grpc.StreamServerInfo{FullMethod: healthpb.Health_Watch_FullMethodName}, handler)
	}
	for want, cause := range map[codes.Code]error{
		codes.Aborted:          fmt.Errorf("reading: %w", fault.Changed.Errorf("moved")),
		codes.Canceled:         fault.Damaged.Errorf("reading: %w", context.Canceled),
		codes.DeadlineExceeded: context.DeadlineExceeded,
		codes.Unavailable:      status.Error(codes.Unavailable, "closing"),
		codes.NotFound:         fault.NotFound.Errorf("first \xff%s last", strings.Repeat("海", 5000)),
	} {
		err := intercept(func(any, grpc.ServerStream) error { return cause })
		message := status.Convert(err).Message()
		if status.Code(err) != want || !utf8.ValidString(message) || len(message) > maxMessageBytes+len("…") || !strings.HasSuffix(cause.Error(), message[len(message)-5:]) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	panics := func(any, grpc.ServerStream) error { panic("expected by the test") }
	err := intercept(panics)
	if status.Code(err) != codes.Internal {
		t.Errorf("a panic became %v", err)
	}
	for kind := range fault.Denied + 1 {
		if faultCodes[kind] == codes.OK {
			t.Errorf("fault kind %d has no code", kind)
		}
	}
}

func TestTicketsCannotBeAlteredOrMoved(t *testing.T) {
	f := start(t)
	ticket := must(f.client.Execute(t.Context(), "SELECT name FROM people")).Endpoint[0].Ticket.Ticket
	_, _, err := f.get([]byte(strings.Replace(string(ticket), "people", "pe_ple", 1)))
	f.expectStatus(err, codes.InvalidArgument, "not issued by this server")
	_, _, err = start(t).get(ticket)
	f.expectStatus(err, codes.InvalidArgument, "not issued by this server")
}

func TestSignaturesBindKindUserAndTime(t *testing.T) {
	const user = "user:ana"
	s := newSigner(nil)
	good := must(s.sign(user, &proto.Handle{Sql: "SELECT 1"}, time.Now().Add(time.Minute)))
	altered := func(alter func(*proto.Signed)) []byte {
		var signed proto.Signed
		if err := protobuf.Unmarshal(good, &signed); err != nil {
			t.Fatal(err)
		}
		alter(&signed)
		return must(protobuf.Marshal(&signed))
	}
	must(s.verify(user, altered(func(*proto.Signed) {}), new(proto.Handle)))
	for _, c := range []struct {
		signed  []byte
		as      protobuf.Message
		mention string
	}{
		{must(s.sign(user, &proto.Handle{}, time.Now().Add(-time.Minute))), new(proto.Handle), "expired"},
		{good, new(proto.Ticket), "not issued"},
		{good, new(proto.Session), "not issued"},
		{altered(func(signed *proto.Signed) { signed.Expires++ }), new(proto.Handle), "not issued"},
		{altered(func(signed *proto.Signed) { signed.Subject = []byte("other") }), new(proto.Handle), "not issued"},
	} {
		if _, err := s.verify(user, c.signed, c.as); err == nil || !strings.Contains(err.Error(), c.mention) {
			t.Errorf("got %v, want %q", err, c.mention)
		}
	}
}

func TestTicketFailsRetryablyOnAnotherSchema(t *testing.T) {
	f := start(t)
	caller := context.WithValue(t.Context(), sessionKey{}, must(f.sessions.Login(t.Context(), auth.Credentials{}, nil)))
	told := must(f.client.Execute(t.Context(), "SELECT 1 AS a")).Schema
	for sql, want := range map[string]codes.Code{"SELECT 2 AS a": codes.OK, "SELECT 1 AS b": codes.Aborted, "SELECT 'x' AS a": codes.Aborted} {
		info := must((&service{signer: newSigner(f.key)}).flightInfo(caller, nil, told, &proto.Ticket{Sql: sql}))
		_, _, err := f.get(info.Endpoint[0].Ticket.Ticket)
		f.expectStatus(err, want, "")
	}
}

func TestConnectingAndLeaving(t *testing.T) {
	f := start(t)
	ctx := must(f.client.Client.AuthenticateBasicToken(t.Context(), "any", "thing"))
	f.expect(f.fetch(f.client.Execute(ctx, "SELECT 1")), "1")

	handshake := must(f.client.Client.Handshake(metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer any")))
	if err := handshake.Send(&flight.HandshakeRequest{}); err != nil {
		t.Fatal(err)
	}
	must(handshake.Recv())
	if err := errors.Join(handshake.CloseSend(), drain(handshake, new(flight.HandshakeResponse))); err != nil {
		t.Fatal(err)
	}
	if len(must(handshake.Header()).Get("authorization")) != 1 || len(handshake.Trailer().Get("authorization")) != 1 {
		t.Error("the token is not in both header and trailer")
	}

	listed := must(f.client.Client.ListActions(t.Context(), &flight.Empty{}))
	for _, want := range []string{
		"CreatePreparedStatement", "ClosePreparedStatement", "CancelFlightInfo", "RenewFlightEndpoint",
		"SetSessionOptions", "GetSessionOptions", "CloseSession",
	} {
		f.expect(must(listed.Recv()).Type, want)
	}
	_, err := f.client.BeginTransaction(t.Context())
	f.expectStatus(err, codes.Unimplemented, "BeginTransaction")
	f.expect(must(f.client.CloseSession(t.Context(), &flight.CloseSessionRequest{})).Status.String(), "CLOSED")
}

func drain(stream grpc.ClientStream, into any) error {
	for {
		if err := stream.RecvMsg(into); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// rawCodec sends bytes as they are, and discards what comes back.
type rawCodec struct{}

func (rawCodec) Marshal(v any) (mem.BufferSlice, error) {
	return mem.BufferSlice{mem.SliceBuffer(v.([]byte))}, nil
}
func (rawCodec) Unmarshal(mem.BufferSlice, any) error { return nil }
func (rawCodec) Name() string                         { return "proto" }

// malformedRequests puts every Flight SQL message, empty or damaged, wherever a
// request can hold one.
func malformedRequests() [][]byte {
	random := rand.New(rand.NewPCG(1, 0))
	commands := [][]byte{nil, {0xff}, []byte("\x0a\x7fshort"), must(pack(&proto.Signed{}))}
	for _, message := range []protobuf.Message{
		&flightpb.CommandStatementQuery{Query: "SELECT 1"},
		&flightpb.CommandStatementUpdate{},
		&flightpb.CommandStatementIngest{},
		&flightpb.CommandPreparedStatementQuery{PreparedStatementHandle: []byte{0x0a, 0xff}},
		&flightpb.TicketStatementQuery{},
		&flightpb.CommandGetTables{TableNameFilterPattern: new(`[(\`), IncludeSchema: true},
		&flightpb.CommandGetSqlInfo{Info: []uint32{1 << 31}},
		&flightpb.ActionCreatePreparedStatementRequest{},
	} {
		whole := must(pack(message))
		damaged := slices.Clone(whole)
		damaged[len(damaged)-1-random.IntN(3)] ^= 0x80
		commands = append(commands, whole, damaged, whole[:random.IntN(len(whole))])
	}
	requests := slices.Clone(commands[:3])
	for _, command := range commands {
		descriptor := &flight.FlightDescriptor{Type: flight.DescriptorCMD, Cmd: command}
		for _, request := range []protobuf.Message{
			descriptor,
			&flight.Ticket{Ticket: command},
			&flight.FlightData{FlightDescriptor: descriptor, DataHeader: command},
		} {
			requests = append(requests, must(protobuf.Marshal(request)))
		}
		for _, action := range actions {
			requests = append(requests, must(protobuf.Marshal(&flight.Action{Type: action.name, Body: command})))
		}
	}
	return requests
}

func TestMalformedMessagesOnEveryCall(t *testing.T) {
	f := start(t)
	connection := must(grpc.NewClient(f.address, grpc.WithTransportCredentials(insecure.NewCredentials())))
	defer connection.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	registry := grpc.NewServer()
	name := New(Config{Sessions: f.sessions}).Register(registry)
	service := registry.GetServiceInfo()[name]
	if len(service.Methods) < 10 {
		t.Fatalf("methods: %v", service.Methods)
	}
	for _, method := range service.Methods {
		for _, request := range append(malformedRequests(), nil) {
			stream := must(connection.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true},
				"/arrow.flight.protocol.FlightService/"+method.Name, grpc.ForceCodecV2(rawCodec{})))
			if request != nil {
				_ = stream.SendMsg(request) // the server may have refused already
			}
			err := errors.Join(stream.CloseSend(), drain(stream, nil))
			// gRPC itself reports as Internal what it cannot decode.
			if code := status.Code(err); code == codes.Unknown || code == codes.Unavailable || code == codes.DeadlineExceeded ||
				err != nil && strings.Contains(err.Error(), "internal error") {
				t.Errorf("%s of %q: %v", method.Name, request, err)
			}
		}
	}
	f.expectAlive()
}
