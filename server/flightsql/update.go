package flightsql

import (
	"errors"
	"io"
	"slices"

	"github.com/shearwater-sql/shearwater/internal/arrowio"
	"github.com/shearwater-sql/shearwater/internal/session"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// update carries out a statement that is not a query. Parameters may be nil. CookieDue is as for saveOptions.
func (s *service) update(call *session.Call, sql string, parameters messageSource, cookieDue bool) (int64, error) {
	ctx := call.Context()
	client, err := s.restoreOptions(ctx)
	if err != nil {
		return 0, err
	}
	statement := session.Statement{SQL: sql}
	var batch messageSource
	if statement.Parameters, batch, err = oneRowOf(parameters); err != nil {
		return 0, err
	}
	if batch != nil {
		return call.ExecBatch(statement, newUpload(batch, s.windowBytes()))
	}
	if statement.Parameters == nil && parameters != nil {
		if isEmpty, err := isEmptyJDBCBatch(call, statement); isEmpty || err != nil {
			return 0, err
		}
	}
	portal, err := call.Plan(statement)
	if err != nil {
		return 0, err
	}
	done, err := portal.Exec()
	if err == nil && done.Setting != nil {
		_, err = s.saveOptions(ctx, client, cookieDue, *done.Setting)
	}
	return done.RowsAffected, err
}

// oneRowOf returns the values of a stream that has one small row, or no columns
// and no rows. Planned as constants, they allow pruning and retries.
// Any other stream is returned whole, as a batch.
func oneRowOf(parameters messageSource) (values []*vector.Vector, batch messageSource, err error) {
	var messages []arrowio.Message
	for size := 0; parameters != nil; {
		next, err := parameters()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, nil, err
		}
		messages = append(messages, next)
		size += len(next.Header) + len(next.Body)
		// The rest of a batch stays with its client until the write is admitted.
		if rows, _, _ := arrowio.Shape([]arrowio.Message{next}); rows > 1 || size > maxParameterBytes {
			return nil, replay(messages, parameters), nil
		}
	}
	switch rows, columns, err := arrowio.Shape(messages); {
	case err != nil || rows == 0 && columns == 0:
		return nil, nil, err
	case rows != 1:
		return nil, replay(messages, nil), nil
	}
	decoded, err := arrowio.Decode(messages)
	return slices.Concat(decoded...), nil, err
}
