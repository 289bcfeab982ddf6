package server

import (
	"cmp"
	"context"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/flight"
	flightpb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/internal/activity"
	"github.com/shearwater-sql/shearwater/planner/plan"
	"github.com/shearwater-sql/shearwater/proto"
)

// ListFlights lists the tables whose names match the criteria, if there are any.
func (s *service) ListFlights(criteria *flight.Criteria, stream flight.FlightService_ListFlightsServer) error {
	return s.track(stream.Context(), &proto.Ticket{Sql: "(ListFlights)"}, activity.Metadata, func(ctx context.Context) error {
		return s.listFlights(ctx, criteria, func(info *flight.FlightInfo) error {
			return activity.From(ctx).AwaitClient(func() error { return stream.Send(info) })
		})
	})
}

func (s *service) listFlights(ctx context.Context, criteria *flight.Criteria, send func(*flight.FlightInfo) error) error {
	filter := &flightpb.CommandGetTables{}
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
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if err := send(info); err != nil {
			return err
		}
	}
	return nil
}
