package server

import (
	"context"
	"crypto/rand"
	"maps"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	flightpb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/internal/activity"
	"github.com/shearwater-sql/shearwater/internal/arrowio"
	"github.com/shearwater-sql/shearwater/internal/exec/split"
	"github.com/shearwater-sql/shearwater/planner/plan"
	"github.com/shearwater-sql/shearwater/proto"
)

// descriptionLifetime covers a driver that prepares only in order to execute.
// DoGet checks the schema in any case.
const descriptionLifetime = time.Second

// A description is what a descriptor asks for, planned but not carried out.
type description struct {
	session *session
	ticket  *proto.Ticket
	schema  []byte
	setting *plan.Setting
	act     func() (int64, error)
	split   func(split.Count) ([]split.Part, error)
	// prepared means that the client was offered a cookie, if this is a SET.
	prepared bool
}

// GetFlightInfo plans a query, or carries out any other statement: some clients
// never fetch a result that they expect to be empty, and others fetch it twice.
func (s *service) GetFlightInfo(ctx context.Context, descriptor *flight.FlightDescriptor) (info *flight.FlightInfo, err error) {
	d, err := s.request(ctx, descriptor)
	if err != nil {
		return nil, err
	}
	err = s.track(ctx, d.ticket, activity.Plan, func(ctx context.Context) (err error) {
		info, err = s.submit(ctx, descriptor, d)
		return err
	})
	return info, err
}

func (s *service) submit(ctx context.Context, descriptor *flight.FlightDescriptor, d *description) (*flight.FlightInfo, error) {
	err := s.describe(ctx, d)
	if err == nil && d.setting != nil {
		d.ticket.ChangedSession, err = s.change(ctx, d.session, d.prepared, *d.setting)
	}
	if err != nil {
		return nil, err
	}
	if d.split != nil && wantsSplit(d.ticket.Options) {
		return s.splitInfo(ctx, descriptor, d)
	}
	if d.act == nil {
		return s.flightInfo(ctx, descriptor, d.schema, d.ticket)
	}
	// The ticket holds no statement, and the answer is ready before anything changes.
	info, err := s.flightInfo(ctx, descriptor, d.schema, &proto.Ticket{})
	if err == nil {
		info.TotalRecords, err = d.act()
	}
	return info, err
}

// PollFlightInfo is complete at once, because a query runs while it is fetched. It
// gives no descriptor to poll with, so a write is never asked for again.
func (s *service) PollFlightInfo(ctx context.Context, descriptor *flight.FlightDescriptor) (*flight.PollInfo, error) {
	info, err := s.GetFlightInfo(ctx, descriptor)
	return &flight.PollInfo{Info: info, Progress: new(1.0)}, err
}

// GetSchema returns the schema that GetFlightInfo would. For a statement whose
// parameters are not yet bound, it returns the one that preparing it did.
func (s *service) GetSchema(ctx context.Context, descriptor *flight.FlightDescriptor) (*flight.SchemaResult, error) {
	d, err := s.request(ctx, descriptor)
	if err != nil {
		return nil, err
	}
	if len(d.ticket.Command) == 0 && len(d.ticket.Parameters) == 0 {
		statement, err := s.prepareSQL(ctx, d.ticket.Sql, d.ticket.Options)
		if err != nil {
			return nil, err
		}
		return &flight.SchemaResult{Schema: serialize(arrowio.Schema(sentFields(d.ticket.Options, statement.Fields)))}, nil
	}
	err = s.describe(ctx, d)
	return &flight.SchemaResult{Schema: d.schema}, err
}

// request reads a descriptor. It has the schema only if that takes no planning.
func (s *service) request(ctx context.Context, descriptor *flight.FlightDescriptor) (*description, error) {
	command, err := commandOf(descriptor)
	if err != nil {
		return nil, err
	}
	n, err := s.session(ctx)
	if err != nil {
		return nil, err
	}
	d := &description{session: n, ticket: &proto.Ticket{Options: n.options()}}
	switch command := command.(type) {
	case *flightpb.CommandStatementQuery:
		d.ticket.Sql = command.Query
	case *flightpb.CommandPreparedStatementQuery:
		var handle proto.Handle
		_, err = s.signer.verify(ctx, command.PreparedStatementHandle, &handle)
		d.ticket.Sql, d.ticket.Parameters, d.prepared = handle.Sql, handle.Parameters, true
		if known := handle.Description; time.Since(time.Unix(0, known.GetTime())) < descriptionLifetime && maps.Equal(known.Options, d.ticket.Options) {
			d.schema = known.Schema
		}
	case *flightpb.CommandGetSqlInfo:
		d.ticket.Command, err = descriptor.Cmd, offerCookie(ctx)
	default:
		d.ticket.Command = descriptor.Cmd
	}
	return d, err
}

// describe completes a request.
func (s *service) describe(ctx context.Context, d *description) error {
	if d.schema != nil && !wantsSplit(d.ticket.Options) {
		return nil
	}
	answer, err := s.plan(ctx, d.ticket)
	if err == nil {
		d.schema, d.setting, d.act, d.split = serialize(answer.schema), answer.setting, answer.act, answer.split
	}
	return err
}

// flightInfo has one endpoint with no location, which is all that some clients
// can read.
func (s *service) flightInfo(ctx context.Context, descriptor *flight.FlightDescriptor, schema []byte, ticket *proto.Ticket) (*flight.FlightInfo, error) {
	ticket.Id, ticket.SchemaDigest = rand.Text(), digest(schema)
	endpoint, err := s.endpoint(ctx, ticket)
	return newFlightInfo(descriptor, schema, endpoint), err
}

func newFlightInfo(descriptor *flight.FlightDescriptor, schema []byte, endpoints ...*flight.FlightEndpoint) *flight.FlightInfo {
	return &flight.FlightInfo{Schema: schema, FlightDescriptor: descriptor, Endpoint: endpoints, TotalRecords: -1, TotalBytes: -1}
}

func (s *service) endpoint(ctx context.Context, ticket *proto.Ticket) (*flight.FlightEndpoint, error) {
	lifetime, notes := ticketLifetime, []byte(nil)
	if ticket.Part != nil {
		lifetime, notes = partLifetime, []byte(repeatable)
	}
	expires := time.Now().Add(lifetime).Truncate(time.Second)
	signed, err := s.signer.sign(ctx, ticket, expires)
	if err != nil {
		return nil, err
	}
	packed, err := pack(&flightpb.TicketStatementQuery{StatementHandle: signed})
	return &flight.FlightEndpoint{Ticket: &flight.Ticket{Ticket: packed}, ExpirationTime: timestamppb.New(expires), AppMetadata: notes}, err
}

// verifyTicket returns the ticket that endpoint gave the caller.
func (s *service) verifyTicket(ctx context.Context, packed []byte) (*proto.Ticket, error) {
	message, _ := unpack(packed) // anything but a ticket fails to verify
	query, _ := message.(*flightpb.TicketStatementQuery)
	ticket := new(proto.Ticket)
	_, err := s.signer.verify(ctx, query.GetStatementHandle(), ticket)
	return ticket, err
}

func (s *service) renew(ctx context.Context, request *flight.RenewFlightEndpointRequest) (*flight.FlightEndpoint, error) {
	ticket, err := s.verifyTicket(ctx, request.GetEndpoint().GetTicket().GetTicket())
	if err != nil {
		return nil, err
	}
	return s.endpoint(ctx, ticket)
}

// ListFlights lists the tables whose names match the criteria, if there are any.
func (s *service) ListFlights(criteria *flight.Criteria, stream flight.FlightService_ListFlightsServer) error {
	ctx, filter := stream.Context(), &flightpb.CommandGetTables{}
	if len(criteria.Expression) > 0 {
		filter.TableNameFilterPattern = new(strings.ToValidUTF8(string(criteria.Expression), "\uFFFD"))
	}
	names, err := s.tableNames(ctx, filter)
	if err != nil {
		return err
	}
	n, err := s.session(ctx)
	if err != nil {
		return err
	}
	for _, name := range names {
		if name.Schema == catalog.SystemSchema {
			continue // a client that copies every flight wants the data
		}
		schema := schemaUse{table: name.TableName}.serialized(s.columns(ctx, name, n.options()))
		path := []string{name.Schema, strings.ToValidUTF8(name.Table, "\uFFFD")}
		descriptor := &flight.FlightDescriptor{Type: flight.DescriptorPATH, Path: path}
		if name.Schema == overlay(defaultOptions, n.options())[plan.SchemaOption] {
			descriptor.Path = path[1:]
		}
		info, err := s.flightInfo(ctx, descriptor, schema, &proto.Ticket{Sql: selectAll(path...), Options: n.options()})
		if err != nil {
			return err
		}
		if err := stream.Send(info); err != nil {
			return err
		}
	}
	return nil
}
