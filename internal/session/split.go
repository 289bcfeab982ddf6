package session

import (
	"context"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/internal/exec/split"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/planner"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// A Part is some of a query's rows, which any server of its table can produce.
type Part = split.Part

// A PartCount says how many parts are wanted.
type PartCount = split.Count

// Split divides a query into parts that together give its rows. There are none if it cannot
// be divided. Like planning, it reads only metadata, and so does not wait for admission.
func (p *Portal) Split(count PartCount) (parts []Part, err error) {
	c := p.call
	if err := c.checkActive(); err != nil {
		return nil, err
	}
	err = p.retryRead(c.ctx, func(ctx context.Context, planned *plan.Statement) (final bool, err error) {
		parts, err = c.service.engine.Split(ctx, planned, count)
		return false, err
	})
	return parts, err
}

// planPart plans a query so that it gives the rows of its Part. It tries the table as this
// server knows it, then as it is now, and then as it was when the query was split.
func (c *Call) planPart(statement *Statement, session planner.Session) (*plan.Statement, error) {
	part := statement.Part
	session.Now = part.Now
	attempt := func() (*plan.Statement, error) {
		planned, err := c.plan(statement, session)
		if err != nil {
			return nil, err
		}
		return planned, part.Restrict(c.ctx, planned)
	}
	planned, err := attempt()
	if mayBeStale(err) {
		session.Catalog.RefreshNames()
		_ = session.Catalog.Refresh(c.ctx, catalog.ParseTableName(part.Table)) // the attempt meets its error too
		planned, err = attempt()
	}
	if mayBeStale(err) && part.Version != nil {
		session.Catalog = session.Catalog.At(part.Table, *part.Version)
		if past, pastErr := attempt(); !mayBeStale(pastErr) {
			return past, pastErr
		}
	}
	if kind := fault.KindOf(err); kind == fault.NotFound || kind == fault.Invalid {
		return nil, fault.SerializationFailure.Errorf("the query no longer fits its table; run it again: %w", err)
	}
	return planned, err
}

// mayBeStale reports whether err is an error that another state of the catalog might not give.
func mayBeStale(err error) bool {
	kind := fault.KindOf(err)
	return err != nil && kind != fault.Internal && kind != fault.Exhausted
}
