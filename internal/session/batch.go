package session

import (
	"slices"

	"github.com/shearwater-sql/shearwater/internal/exec/spool"
	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/result"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
	"github.com/shearwater-sql/shearwater/planner"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// A QueryBatch runs a query for each row of parameters in turn, and joins the results as
// UNION ALL would. It keeps no plans, which may be many and large.
type QueryBatch struct {
	// Fields are the columns of the joined result.
	Fields []types.Field

	call    *Call
	sql     string
	session planner.Session
	rows    [][]*vector.Vector
	// common are Fields before the statement's ResultFields were applied.
	common []types.Field
}

// PlanQueryBatch finds the columns that hold a query's result for every row of parameters.
// There must be at least one row.
func (c *Call) PlanQueryBatch(statement Statement, rows [][]*vector.Vector) (*QueryBatch, error) {
	b := &QueryBatch{call: c, sql: statement.SQL, session: statement.in(c.plannerSession()), rows: rows}
	for _, row := range rows {
		planned, err := planner.Plan(c.ctx, b.sql, b.session, row...)
		if err != nil {
			return nil, err
		}
		if b.common, err = commonFields(b.common, planned.Fields); err != nil {
			return nil, err
		}
	}
	b.Fields = statement.resultFields(b.common)
	return b, nil
}

// Query is Portal.Query for each row of parameters.
func (b *QueryBatch) Query(sink result.Sink) error {
	return b.call.withSpool(sink, func(out *spool.Spool) error {
		for _, row := range b.rows {
			portal, err := b.call.newPortal(b.session, func() (*plan.Statement, error) { return b.plan(row) })
			if err != nil {
				return err
			}
			if err := portal.query(out); err != nil {
				return err
			}
		}
		return nil
	})
}

// plan returns the plan for one row of parameters, cast to the batch's Fields.
func (b *QueryBatch) plan(row []*vector.Vector) (*plan.Statement, error) {
	planned, err := planner.Plan(b.call.ctx, b.sql, b.session, row...)
	if err != nil {
		return nil, err
	}
	common, err := commonFields(b.common, planned.Fields)
	if err != nil || !slices.EqualFunc(common, b.common, types.Field.Equal) {
		return nil, ErrColumnsChanged
	}
	return planned, planner.Widen(planned, b.Fields)
}

// commonFields returns fields that hold the values of both a, which may be nil, and b.
func commonFields(a, b []types.Field) ([]types.Field, error) {
	if a == nil {
		return b, nil
	}
	if !slices.EqualFunc(a, b, func(x, y types.Field) bool { return x.Name == y.Name }) {
		return nil, ErrColumnsChanged
	}
	common := slices.Clone(a)
	for i, field := range b {
		t, exists := expr.CommonType(a[i].Type, field.Type)
		if !exists {
			return nil, fault.DatatypeMismatch.Errorf(
				"column %q is %s for one row of parameters and %s for another", field.Name, a[i].Type, field.Type)
		}
		common[i].Type = t
	}
	return common, nil
}
