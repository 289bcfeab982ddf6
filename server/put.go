package server

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/flight"
	flightpb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	protobuf "google.golang.org/protobuf/proto"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/internal/activity"
	"github.com/shearwater-sql/shearwater/internal/arrowio"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/planner"
	"github.com/shearwater-sql/shearwater/planner/plan"
	"github.com/shearwater-sql/shearwater/proto"
)

// modeHeader chooses among ingestModes for an upload to a path.
const modeHeader = "ingest_mode"

// ingestModes go by ADBC's names.
var ingestModes = map[string]planner.Ingest{
	"create": {Create: true}, "append": {Append: true}, "replace": {Create: true, Replace: true}, "create_append": {Create: true, Append: true},
}

// DoPut binds parameters, runs an update, or stores rows.
func (s *service) DoPut(stream flight.FlightService_DoPutServer) error {
	first, err := stream.Recv()
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	answer, err := s.put(stream.Context(), first.GetFlightDescriptor(), messagesOf(first, stream))
	if err != nil {
		return err
	}
	encoded, err := protobuf.Marshal(answer)
	if err != nil {
		return err
	}
	return stream.Send(&flight.PutResult{AppMetadata: encoded})
}

// messagesOf passes over what holds only a descriptor or the client's own metadata.
func messagesOf(first *flight.FlightData, stream flight.FlightService_DoPutServer) source {
	return func() (_ arrowio.Message, err error) {
		data := first
		for first = nil; len(data.GetDataHeader()) == 0; {
			if data, err = stream.Recv(); err != nil {
				return arrowio.Message{}, err
			}
		}
		return arrowio.Message{Header: data.DataHeader, Body: data.DataBody}, nil
	}
}

func (s *service) put(ctx context.Context, descriptor *flight.FlightDescriptor, messages source) (protobuf.Message, error) {
	if descriptor == nil {
		return nil, fault.Invalid.Errorf("the upload does not say where it goes; ADBC says so only if there is a record batch, which may be empty")
	}
	command, err := commandOf(descriptor)
	if err != nil {
		return nil, err
	}
	var handle proto.Handle
	if prepared, has := command.(interface{ GetPreparedStatementHandle() []byte }); has {
		if _, err := s.signer.verify(ctx, prepared.GetPreparedStatementHandle(), &handle); err != nil {
			return nil, err
		}
	}
	var (
		sql   string
		write func(context.Context, source) (int64, error)
	)
	switch command := command.(type) {
	case *flightpb.CommandPreparedStatementQuery:
		return s.bind(ctx, handle.Sql, messages)
	case *flightpb.CommandPreparedStatementUpdate:
		sql, write = handle.Sql, func(ctx context.Context, rows source) (int64, error) { return s.preparedUpdate(ctx, &handle, rows) }
	case *flightpb.CommandStatementUpdate:
		// Arrow's Go client would ignore a first cookie here. Java's waits for
		// the answer before it ends its stream, so that is left unread.
		sql, write = command.Query, func(ctx context.Context, _ source) (int64, error) {
			return s.update(ctx, command.Query, nil, userAgentHas(ctx, "grpc-go"))
		}
	case *flightpb.CommandStatementIngest:
		sql = uploadTo(command.GetSchema(), command.Table)
		write = func(ctx context.Context, rows source) (int64, error) { return s.bulkIngest(ctx, command, rows) }
	default:
		if descriptor.GetType() != flight.DescriptorPATH {
			return nil, fault.Unsupported.Errorf("an upload goes to a table's path, or with one of Flight SQL's updates")
		}
		sql = uploadTo(descriptor.Path...)
		write = func(ctx context.Context, rows source) (int64, error) {
			return s.ingestAtPath(ctx, descriptor.Path, rows)
		}
	}
	done := new(flightpb.DoPutUpdateResult)
	return done, s.track(ctx, &proto.Ticket{Sql: sql}, activity.Write, func(ctx context.Context) (err error) {
		done.RecordCount, err = write(ctx, awaited(ctx, messages))
		return err
	})
}

// uploadTo stands for the SQL of an upload.
func uploadTo(path ...string) string {
	return "(upload to " + strings.TrimPrefix(strings.Join(path, "."), ".") + ")"
}

func (s *service) preparedUpdate(ctx context.Context, handle *proto.Handle, parameters source) (int64, error) {
	update := func(parameters source) (int64, error) { return s.update(ctx, handle.Sql, parameters, true) }
	if handle.Id == "" || !userAgentHas(ctx, "grpc-java") {
		return update(parameters)
	}
	return s.unlessResent(handle.Id, parameters, update)
}

func (s *service) bulkIngest(ctx context.Context, command *flightpb.CommandStatementIngest, messages source) (int64, error) {
	if command.Temporary {
		return 0, fault.Unsupported.Errorf("temporary tables are not supported")
	}
	if name := cmp.Or(command.GetCatalog(), catalog.Name); !strings.EqualFold(name, catalog.Name) {
		return 0, fault.NotFound.Errorf("catalog %q does not exist; tables are in %q", name, catalog.Name)
	}
	asked := command.GetTableDefinitionOptions()
	ingest := planner.Ingest{
		Path: []string{command.Table}, Options: command.Options,
		Create:  asked.GetIfNotExist() == flightpb.CommandStatementIngest_TableDefinitionOptions_TABLE_NOT_EXIST_OPTION_CREATE,
		Append:  asked.GetIfExists() == flightpb.CommandStatementIngest_TableDefinitionOptions_TABLE_EXISTS_OPTION_APPEND,
		Replace: asked.GetIfExists() == flightpb.CommandStatementIngest_TableDefinitionOptions_TABLE_EXISTS_OPTION_REPLACE,
	}
	if command.GetSchema() != "" {
		ingest.Path = []string{command.GetSchema(), command.Table}
	}
	return s.ingest(ctx, ingest, messages)
}

func (s *service) ingestAtPath(ctx context.Context, path []string, messages source) (int64, error) {
	mode := cmp.Or(ingestHeader(ctx, modeHeader), "create_append")
	ingest, known := ingestModes[mode]
	if !known {
		return 0, fault.Invalid.Errorf("%s cannot be %.64q; it can be %s", modeHeader, mode, strings.Join(slices.Sorted(maps.Keys(ingestModes)), " or "))
	}
	ingest.Path = path
	return s.ingest(ctx, ingest, messages)
}

// ingest also takes options from headers, since ADBC has no other way to send them.
func (s *service) ingest(ctx context.Context, ingest planner.Ingest, messages source) (int64, error) {
	n, err := s.session(ctx)
	if err != nil {
		return 0, err
	}
	session, err := s.plannerSession(ctx, n.options())
	if err != nil {
		return 0, err
	}
	headers := options{}
	for _, name := range planner.IngestOptions {
		if value := ingestHeader(ctx, name); value != "" {
			headers[name] = value
		}
	}
	ingest.Options = overlay(headers, ingest.Options)
	return s.upload(ctx, messages, func(rows planner.Upload) (*plan.Statement, error) {
		return planner.PlanIngest(ctx, ingest, session, rows)
	})
}

// ingestHeader also reads a name with hyphens: some proxies drop those with underscores.
func ingestHeader(ctx context.Context, name string) string {
	return cmp.Or(lastHeader(ctx, strings.ReplaceAll(name, "_", "-")), lastHeader(ctx, name))
}
