package flightsql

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

	"github.com/shearwater-sql/shearwater/internal/arrowio"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/session"
	"github.com/shearwater-sql/shearwater/proto"
)

// modeHeader chooses among ingestModes for an upload to a path.
const modeHeader = "ingest_mode"

// ingestModes has the modes of an upload, by ADBC's names for them.
var ingestModes = map[string]session.Ingest{
	"create":        {Create: true},
	"append":        {Append: true},
	"replace":       {Create: true, Replace: true},
	"create_append": {Create: true, Append: true},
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

// messagesOf returns the Arrow messages of a DoPut. It skips those that hold only a
// descriptor or the client's own metadata.
func messagesOf(first *flight.FlightData, stream flight.FlightService_DoPutServer) messageSource {
	received := receiverOf(stream.Context())
	return func() (_ arrowio.Message, err error) {
		data := first
		first = nil
		for len(data.GetDataHeader()) == 0 {
			if data, err = stream.Recv(); err != nil {
				return arrowio.Message{}, err
			}
		}
		return arrowio.Message{Header: data.DataHeader, Body: data.DataBody, Account: received.latestAccount()}, nil
	}
}

// put returns the message that answers a DoPut.
func (s *service) put(
	ctx context.Context, descriptor *flight.FlightDescriptor, messages messageSource,
) (protobuf.Message, error) {
	if descriptor == nil {
		return nil, fault.Invalid.Errorf(
			"the upload does not say where it goes; ADBC says so only if there is a record batch, which may be empty")
	}
	command, err := commandOf(descriptor)
	if err != nil {
		return nil, err
	}
	var handle proto.Handle
	if prepared, has := command.(interface{ GetPreparedStatementHandle() []byte }); has {
		if _, err := s.signer.verify(subjectOf(ctx), prepared.GetPreparedStatementHandle(), &handle); err != nil {
			return nil, err
		}
	}
	request := session.Request{Kind: session.WriteRequest}
	var write func(*session.Call, messageSource) (int64, error)
	switch command := command.(type) {
	case *flightpb.CommandPreparedStatementQuery:
		return s.bind(ctx, handle.Sql, messages)
	case *flightpb.CommandPreparedStatementUpdate:
		request.SQL = handle.Sql
		write = func(call *session.Call, rows messageSource) (int64, error) {
			return s.preparedUpdate(call, &handle, rows)
		}
	case *flightpb.CommandStatementUpdate:
		request.SQL = command.Query
		// The stream is left unread, since Java's client waits for the answer before it ends it.
		write = func(call *session.Call, _ messageSource) (int64, error) {
			return s.update(call, command.Query, nil, ignoresUpdateCookies(ctx))
		}
	case *flightpb.CommandStatementIngest:
		request.Operation = uploadTo(command.GetSchema(), command.Table)
		write = func(call *session.Call, rows messageSource) (int64, error) { return s.bulkIngest(call, command, rows) }
	default:
		if descriptor.GetType() != flight.DescriptorPATH {
			return nil, fault.Unsupported.Errorf(
				"an upload goes to a table's path, or with one of Flight SQL's updates")
		}
		request.Operation = uploadTo(descriptor.Path...)
		write = func(call *session.Call, rows messageSource) (int64, error) {
			return s.ingestAtPath(call, descriptor.Path, rows)
		}
	}
	done := new(flightpb.DoPutUpdateResult)
	return done, track(ctx, request, func(call *session.Call) (err error) {
		done.RecordCount, err = write(call, interruptible(call, messages))
		return err
	})
}

// uploadTo names an upload in system.queries and the log.
func uploadTo(path ...string) string {
	return "upload to " + strings.TrimPrefix(strings.Join(path, "."), ".")
}

func (s *service) preparedUpdate(call *session.Call, handle *proto.Handle, parameters messageSource) (int64, error) {
	update := func(parameters messageSource) (int64, error) { return s.update(call, handle.Sql, parameters, true) }
	if handle.Id == "" || !isJava(call.Context()) {
		return update(parameters)
	}
	return s.unlessResent(handle.Id, parameters, update)
}

func (s *service) bulkIngest(
	call *session.Call, command *flightpb.CommandStatementIngest, messages messageSource,
) (int64, error) {
	if command.Temporary {
		return 0, fault.Unsupported.Errorf("temporary tables are not supported")
	}
	if name := cmp.Or(command.GetCatalog(), session.CatalogName); !strings.EqualFold(name, session.CatalogName) {
		return 0, fault.InvalidCatalogName.Errorf(
			"catalog %q does not exist; tables are in %q", name, session.CatalogName)
	}
	const (
		createIfAbsent  = flightpb.CommandStatementIngest_TableDefinitionOptions_TABLE_NOT_EXIST_OPTION_CREATE
		appendIfExists  = flightpb.CommandStatementIngest_TableDefinitionOptions_TABLE_EXISTS_OPTION_APPEND
		replaceIfExists = flightpb.CommandStatementIngest_TableDefinitionOptions_TABLE_EXISTS_OPTION_REPLACE
	)
	asked := command.GetTableDefinitionOptions()
	ingest := session.Ingest{
		Path: []string{command.Table}, Options: command.Options,
		Create:  asked.GetIfNotExist() == createIfAbsent,
		Append:  asked.GetIfExists() == appendIfExists,
		Replace: asked.GetIfExists() == replaceIfExists,
	}
	if command.GetSchema() != "" {
		ingest.Path = []string{command.GetSchema(), command.Table}
	}
	return s.ingest(call, ingest, messages)
}

func (s *service) ingestAtPath(call *session.Call, path []string, messages messageSource) (int64, error) {
	mode := cmp.Or(ingestHeader(call.Context(), modeHeader), "create_append")
	ingest, known := ingestModes[mode]
	if !known {
		return 0, fault.Invalid.Errorf("%s cannot be %.64q; it can be %s",
			modeHeader, mode, strings.Join(slices.Sorted(maps.Keys(ingestModes)), " or "))
	}
	ingest.Path = path
	return s.ingest(call, ingest, messages)
}

// ingest stores an upload. It also takes options from headers, since ADBC has no other way to send them.
func (s *service) ingest(call *session.Call, ingest session.Ingest, messages messageSource) (int64, error) {
	ctx := call.Context()
	if _, err := s.restoreOptions(ctx); err != nil {
		return 0, err
	}
	headers := options{}
	for _, name := range session.IngestOptions {
		if value := ingestHeader(ctx, name); value != "" {
			headers[name] = value
		}
	}
	ingest.Options = overlay(headers, ingest.Options)
	return call.Ingest(ingest, newUpload(messages, s.windowBytes()))
}

// ingestHeader returns an option's header, whose name may have hyphens for underscores,
// since some proxies drop those.
func ingestHeader(ctx context.Context, name string) string {
	return cmp.Or(lastHeader(ctx, strings.ReplaceAll(name, "_", "-")), lastHeader(ctx, name))
}
