package session

import (
	"cmp"
	"context"
	"slices"

	"github.com/shearwater-sql/shearwater/internal/exec"
	"github.com/shearwater-sql/shearwater/internal/exec/spool"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/result"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/planner"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// ErrColumnsChanged ends a query whose client has already been told of other columns.
var ErrColumnsChanged = fault.Changed.Errorf(
	"the columns of the result have changed since the query was planned; run it again")

var errNotAQuery = fault.Invalid.Errorf("the statement returns no rows, so it must be executed as an update")

// Query waits for admission, and runs a QueryStatement into sink. It starts over if files change,
// or memory runs out, before any rows have been sent.
func (p *Portal) Query(sink result.Sink) error { return p.call.withSpool(sink, p.query) }

// withSpool runs queries into a spool for sink, and waits until their rows have been sent.
func (c *Call) withSpool(sink result.Sink, run func(*spool.Spool) error) (err error) {
	out := spool.New(c.ctx, &clientSink{Sink: sink, call: c}, c.permit, c.account, c.service.engine.NewSpace())
	defer func() { err = cmp.Or(err, out.Close()) }()
	return run(out)
}

func (p *Portal) query(out *spool.Spool) error {
	if kindOf(p.first) != QueryStatement {
		return errNotAQuery
	}
	if err := p.start(); err != nil {
		return err
	}
	c, sent := p.call, out.Chunks()
	ctx := exec.WithOptions(c.ctx, func(o *exec.Options) { o.Brake = out })
	err := p.retryRead(ctx, func(ctx context.Context, planned *plan.Statement) (final bool, err error) {
		if !slices.EqualFunc(planned.Fields, p.first.Fields, types.Field.Equal) {
			return true, ErrColumnsChanged
		}
		err = c.permit.Run(ctx, planned, out, func(ctx context.Context, sink result.Sink) error {
			return c.service.engine.Run(ctx, planned, planner.SystemReader(p.session), sink)
		})
		return out.Chunks() > sent, err
	})
	if p.isPart && fault.KindOf(err) == fault.Misconfigured {
		// A file that a log names is missing if the part's version has been vacuumed.
		if _, replanErr := p.replan(); fault.KindOf(replanErr) == fault.Changed {
			return replanErr
		}
	}
	return err
}

// A clientSink records the rows that a call sends, and the time that it waits to send them.
type clientSink struct {
	result.Sink
	call *Call
}

func (s *clientSink) Send(chunk result.Chunk) error {
	return s.call.SendRows(chunk.Rows, func() error { return s.Sink.Send(chunk) })
}
