package flightsql

import (
	"crypto/sha256"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/shearwater-sql/shearwater/internal/arrowio"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/result"
	"github.com/shearwater-sql/shearwater/internal/session"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
	"github.com/shearwater-sql/shearwater/proto"
)

// emitFunc takes ownership of a record.
type emitFunc = func(arrow.RecordBatch) error

// A response is the answer to a statement or a metadata command, planned but not yet
// computed. Every call takes its schema from here, since clients insist that they all agree.
type response struct {
	schema *arrow.Schema
	// stream produces the rows. It never changes anything.
	stream func(emitFunc) error
	// exec is set for any statement but a query, and carries it out. IsSet means that it is a SET.
	exec  func() (session.Result, error)
	isSet bool
	// split, if set, divides a query. There are no parts if it cannot be divided.
	split func(session.PartCount) ([]session.Part, error)
}

// noRows returns a response with no columns and no rows. Exec may be nil.
func noRows(exec func() (session.Result, error)) response {
	return response{schema: arrowio.Schema(nil), stream: emitNothing, exec: exec}
}

func emitNothing(emitFunc) error { return nil }

// newStatement returns SQL as a client with these options runs it.
func newStatement(sql string, o options) session.Statement {
	return session.Statement{SQL: sql, ResultFields: func(fields []types.Field) []types.Field {
		return sentFields(o, fields)
	}}
}

// planTicket returns the response that a ticket stands for.
func (s *service) planTicket(call *session.Call, ticket *proto.Ticket) (response, error) {
	if err := applyOptions(call.Context(), ticket.Options); err != nil {
		return response{}, err
	}
	if len(ticket.Command) > 0 {
		return s.metadata(call, ticket.Command, ticket.Options)
	}
	rows, err := parameterRows(ticket.Parameters)
	if err != nil {
		return response{}, err
	}
	statement := newStatement(ticket.Sql, ticket.Options)
	if len(rows) != 1 {
		return planBatch(call, statement, rows, ticket.Parameters)
	}
	statement.Parameters = rows[0]
	statement.PlannedBefore = ticket.Id != ""
	if statement.Part, err = s.openPart(ticket.Part); err != nil {
		return response{}, err
	}
	return planStatement(call, statement)
}

func planStatement(call *session.Call, statement session.Statement) (response, error) {
	portal, err := call.Plan(statement)
	if err != nil {
		return response{}, err
	}
	described := portal.Describe()
	if described.Kind != session.QueryStatement {
		answer := noRows(portal.Exec)
		answer.isSet = described.Kind == session.SetStatement
		return answer, nil
	}
	return response{
		schema: arrowio.Schema(described.Fields), split: portal.Split,
		stream: func(emit emitFunc) error { return portal.Query(result.ArrowSink(emit)) },
	}, nil
}

// planBatch plans a statement for no rows of parameters, or several. Bound has them as they were sent.
func planBatch(
	call *session.Call, statement session.Statement, rows [][]*vector.Vector, bound []*proto.ArrowMessage,
) (response, error) {
	described, err := call.Prepare(statement)
	switch {
	case err != nil:
		return response{}, err
	case described.Kind != session.QueryStatement && len(rows) == 0 && described.Parameters == nil:
		return planStatement(call, statement)
	case described.Kind == session.UpdateStatement:
		return noRows(func() (session.Result, error) {
			count, err := call.ExecBatch(statement, newUpload(replay(messagesIn(bound), nil), 0))
			return session.Result{RowsAffected: count}, err
		}), nil
	case described.Kind == session.SetStatement:
		return response{}, fault.Invalid.Errorf("SET takes no parameters")
	case len(rows) == 0:
		return response{schema: arrowio.Schema(described.Fields), stream: emitNothing}, nil
	}
	batch, err := call.PlanQueryBatch(statement, rows)
	if err != nil {
		return response{}, err
	}
	return response{
		schema: arrowio.Schema(batch.Fields),
		stream: func(emit emitFunc) error { return batch.Query(result.ArrowSink(emit)) },
	}, nil
}

func serialize(schema *arrow.Schema) []byte {
	return flight.SerializeSchema(schema, memory.DefaultAllocator)
}

func digest(schema []byte) []byte {
	sum := sha256.Sum256(schema)
	return sum[:]
}
