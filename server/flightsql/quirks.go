package flightsql

import (
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc/metadata"

	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/session"
	"github.com/shearwater-sql/shearwater/internal/types"
)

// This file has the workarounds for particular drivers, which are told apart by their user agents.

// isJava reports whether the caller uses Arrow's Java client, as the JDBC driver does.
func isJava(ctx context.Context) bool { return userAgentHas(ctx, "grpc-java") }

// ignoresUpdateCookies reports whether the caller uses Arrow's Go client, as ADBC does.
// That drops the cookies that answer an update, so it must have had one before a SET.
func ignoresUpdateCookies(ctx context.Context) bool { return userAgentHas(ctx, "grpc-go") }

// gotCookieOnConnecting reports whether the caller is ADBC, which asks for SqlInfo as it
// connects, and is offered a cookie then.
func gotCookieOnConnecting(ctx context.Context) bool { return userAgentHas(ctx, "ADBC") }

// losesStatusToTrailers reports whether the caller is ADBC. It makes details of an error's trailers,
// and an error with details has no vendor code, which is where programs find the gRPC status.
func losesStatusToTrailers(ctx context.Context) bool { return userAgentHas(ctx, "ADBC") }

// maxOpenEndpoints is well within the streams that may wait for their client without a slot.
const maxOpenEndpoints = 32

// opensAllEndpoints reports whether the caller is ADBC, which starts all of a result's endpoints at once,
// and reads them in order.
func opensAllEndpoints(ctx context.Context) bool { return userAgentHas(ctx, "ADBC") }

func userAgentHas(ctx context.Context, product string) bool {
	return strings.Contains(strings.Join(metadata.ValueFromIncomingContext(ctx, "user-agent"), " "), product)
}

// isEmptyJDBCBatch reports whether an update that came with no parameters is JDBC's way
// of sending a batch of no rows.
func isEmptyJDBCBatch(call *session.Call, statement session.Statement) (bool, error) {
	if !isJava(call.Context()) {
		return false, nil
	}
	described, err := call.Prepare(statement)
	return described.Kind == session.UpdateStatement && described.Parameters != nil, err
}

// These options record the driver in a ticket, and cannot be set. Before version 19, JDBC
// has the user agent of any other Java client.
const (
	// signedOption is set for a Java client.
	signedOption = "signed"
	// jdbcOption is set if it also prepares its statement, which JDBC always does.
	jdbcOption = "jdbc"
)

// preparedOptions returns the options under which a prepared statement runs.
func preparedOptions(o options) options {
	if o[signedOption] == "" {
		return o
	}
	return overlay(o, options{jdbcOption: "true"})
}

// sentFields returns fields as a client with these options is sent them.
func sentFields(o options, fields []types.Field) []types.Field {
	if o[signedOption] == "" {
		return fields
	}
	return javaFields(fields, false, o[jdbcOption] != "")
}

// javaFields replaces the types that JDBC misreads. The driver takes an unsigned integer for a
// signed one, and inside a list, map or struct it gives a date, time or instant as a bare count.
func javaFields(fields []types.Field, areNested, isJDBC bool) []types.Field {
	sent := slices.Clone(fields)
	for i, field := range sent {
		switch t := field.Type; {
		case t.IsNested():
			nested := *t
			nested.Fields = javaFields(t.Fields, true, isJDBC)
			sent[i].Type = &nested
		case t.IsUnsigned():
			sent[i].Type = t.Signed()
		case !areNested || !isJDBC:
		case t.Zoned:
			sent[i].Type = types.TimestampOf(t.Unit, false)
		case t.Kind == types.DateKind || t.Kind == types.TimeKind:
			sent[i].Type = types.Text
		}
	}
	return sent
}

// mayBeOldJDBC reports whether the caller is in Java, and does not name itself as JDBC does from version 19.
func mayBeOldJDBC(ctx context.Context) bool {
	return isJava(ctx) && !userAgentHas(ctx, "JDBC Flight SQL Driver")
}

// listedFields returns a table's fields as a listing gives them, which agrees with announcedSchema.
func listedFields(ctx context.Context, o options, fields []types.Field) []types.Field {
	if !mayBeOldJDBC(ctx) {
		return sentFields(o, fields)
	}
	listed := javaFields(fields, false, false)
	for i, field := range listed {
		if field.Type.Zoned {
			listed[i].Type = types.TimestampOf(field.Type.Unit, false)
		}
	}
	return listed
}

// announcedSchema returns a serialized schema as it is announced ahead of the result.
//
// JDBC before version 19 cannot getObject a column that is announced with a time zone, so
// it is told of none. The stream keeps the zone, without which it refuses to make an Instant.
func announcedSchema(ctx context.Context, o options, serialized []byte) []byte {
	if o[jdbcOption] == "" || serialized == nil || !mayBeOldJDBC(ctx) {
		return serialized
	}
	fields := fault.Must(flight.DeserializeSchema(serialized, memory.DefaultAllocator)).Fields()
	for i, field := range fields {
		if t, isTimestamp := field.Type.(*arrow.TimestampType); isTimestamp {
			fields[i].Type = &arrow.TimestampType{Unit: t.Unit}
		}
	}
	return serialize(arrow.NewSchema(fields, nil))
}

// declaredType returns the type to declare for a parameter. Only JDBC heeds it, and silently
// converts each value to it, so it must lose as little as it can.
func declaredType(t *types.Type) *types.Type {
	switch {
	case t.IsInteger():
		return types.Int64
	case t.IsFloat():
		return types.Float64
	case t.Kind == types.DecimalKind:
		return types.DecimalOf(types.MaxPrecision, t.Scale)
	// JDBC writes milliseconds, whatever unit is declared.
	case t.Kind == types.TimestampKind:
		return types.TimestampOf(types.Millis, t.Zoned)
	case t.Kind == types.TimeKind:
		return types.TimeOf(types.Millis)
	// It cannot write an interval, but text takes the type that its context needs.
	case t.Kind == types.IntervalKind:
		return types.Text
	case t.Kind == types.ListKind:
		return types.ListOf(declaredType(t.Element()))
	default:
		return t
	}
}
