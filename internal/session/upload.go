package session

import (
	"errors"
	"io"

	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
	"github.com/shearwater-sql/shearwater/planner"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// ErrCannotRewind is what Upload.Rewind returns if it has not kept the rows that were read.
// The write then fails with its conflict, and is not retried.
var ErrCannotRewind = errors.New("the upload cannot be read again")

// An Upload is a stream of rows from a client. One goroutine uses it at a time.
type Upload interface {
	// Rewind starts reading at the first row, and returns the rows' fields. It is called
	// before each attempt at the write, always with the same account for what it holds.
	Rewind(account *memory.Account) ([]types.Field, error)
	// Next waits for more rows, of any number, which stay valid until arena is reset.
	// It must return once the call's context ends. It returns io.EOF only if the client
	// has ended the stream itself, since the write is then committed.
	Next(arena *memory.Arena) (*vector.Batch, error)
}

// Ingest stores an upload's rows in a table, in one commit, and returns their count.
func (c *Call) Ingest(ingest Ingest, rows Upload) (int64, error) {
	session := c.plannerSession()
	return c.execUpload(session, rows, func(described planner.Upload) (*plan.Statement, error) {
		return planner.PlanIngest(c.ctx, ingest, session, described)
	})
}

// ExecBatch runs an INSERT or DELETE for every row of parameters, in one commit, and returns its count.
func (c *Call) ExecBatch(statement Statement, parameters Upload) (int64, error) {
	session := statement.in(c.plannerSession())
	return c.execUpload(session, parameters, func(described planner.Upload) (*plan.Statement, error) {
		return planner.PlanBatch(c.ctx, statement.SQL, session, described)
	})
}

func (c *Call) execUpload(
	session planner.Session, upload Upload, planWith func(planner.Upload) (*plan.Statement, error),
) (int64, error) {
	account := c.account.Child()
	defer account.Close()
	portal, err := c.newPortal(session, func() (*plan.Statement, error) {
		fields, err := upload.Rewind(account)
		if err != nil {
			return nil, err
		}
		return planWith(planner.Upload{Fields: fields})
	})
	if err != nil {
		return 0, err
	}
	done, err := portal.exec(func(arena *memory.Arena) (*vector.Batch, error) {
		batch, err := upload.Next(arena)
		if errors.Is(err, io.EOF) {
			return nil, c.ctx.Err()
		}
		return batch, err
	})
	return done.RowsAffected, err
}
