// Package planner turns SQL text into a plan, in three steps: parse reads it,
// bind gives every name a meaning and every expression a type, and optimizer finds
// a plan that reads less and does less.
package planner

import (
	"cmp"
	"context"
	"time"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/catalog/delta"
	"github.com/shearwater-sql/shearwater/catalog/system"
	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/optimization"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
	"github.com/shearwater-sql/shearwater/planner/bind"
	"github.com/shearwater-sql/shearwater/planner/optimizer"
	"github.com/shearwater-sql/shearwater/planner/parse"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// MaxSQLBytes is the size of the longest statement.
const MaxSQLBytes = parse.MaxBytes

// A Session is what a statement's meaning depends on besides its text.
type Session struct {
	Catalog *catalog.Catalog
	// DeltaTables, if set, keeps the logs of written tables between statements.
	DeltaTables *delta.Tables
	// Zone is the session's time zone; nil means UTC.
	Zone *time.Location
	// Schema is where a table is looked for if its name has none; empty means public.
	Schema string
	// User is the value of current_user.
	User string
	// Now is when the statement began; zero means when it is planned.
	Now time.Time
	// ParameterTypes are the types that the client declares. One that is nil or missing is inferred.
	ParameterTypes []*types.Type
	// Disabled are the optimizations that the statement is planned and run without.
	Disabled optimization.Disabled
	// Memory, if set, is charged for large statements.
	Memory bind.Memory
}

// Plan plans one statement against the current snapshots of its tables. Each
// parameter is a flat vector of one row. Text takes the type that its context
// needs, as a quoted literal does; any other value keeps its own.
func Plan(ctx context.Context, sql string, session Session, parameters ...*vector.Vector) (*plan.Statement, error) {
	return session.plan(ctx, sql, bind.Inputs{Parameters: parameters})
}

// Prepare is Plan before the parameters have values: it finds the types of the
// parameters and of the result. A statement that has none can be run as it is.
func Prepare(ctx context.Context, sql string, session Session) (*plan.Statement, error) {
	return session.plan(ctx, sql, bind.Inputs{Preparing: true})
}

// SystemReader returns the virtual tables, and any relation's columns, as the session sees them.
// Each run of a plan takes a new one.
func SystemReader(session Session) *system.Reader {
	return bind.SystemReader(session.complete(bind.Inputs{}), session.env())
}

// An Upload describes the rows that a client is sending.
type Upload = bind.Upload

// An Ingest says which table an upload goes to, and how.
type Ingest = bind.Ingest

// IngestOptions are the names of the options of an Ingest.
var IngestOptions = bind.IngestOptions

// PlanBatch plans an INSERT or DELETE as one write for every row of parameters.
// All of its runs see the tables as they were before the first.
func PlanBatch(ctx context.Context, sql string, session Session, parameters Upload) (*plan.Statement, error) {
	return session.plan(ctx, sql, bind.Inputs{Upload: &parameters})
}

// PlanIngest plans the write that stores an upload's rows in a table.
func PlanIngest(ctx context.Context, ingest Ingest, session Session, rows Upload) (*plan.Statement, error) {
	return session.build(ctx, bind.Inputs{Upload: &rows}, ingest.Bind)
}

func (s Session) plan(ctx context.Context, sql string, inputs bind.Inputs) (*plan.Statement, error) {
	parseAndBind := func(ctx context.Context, inputs bind.Inputs, builder *plan.Builder) (*plan.Statement, error) {
		inputs.Footprint.AddText(sql)
		parsed, err := parse.Parse(sql)
		if err != nil {
			return nil, err
		}
		return bind.Bind(ctx, parsed, inputs, builder)
	}
	return s.build(ctx, inputs, parseAndBind)
}

func (s Session) env() *expr.Env {
	return &expr.Env{Zone: cmp.Or(s.Zone, time.UTC), Now: cmp.Or(s.Now, time.Now()), Disabled: s.Disabled}
}

// complete adds to inputs what the session supplies.
func (s Session) complete(inputs bind.Inputs) bind.Inputs {
	inputs.Catalog = s.Catalog
	inputs.DeltaTables = s.DeltaTables
	inputs.Schema = cmp.Or(s.Schema, catalog.Schema)
	inputs.User = s.User
	inputs.ParameterTypes = s.ParameterTypes
	return inputs
}

type bindFunc func(context.Context, bind.Inputs, *plan.Builder) (*plan.Statement, error)

func (s Session) build(
	ctx context.Context, inputs bind.Inputs, bindWith bindFunc,
) (statement *plan.Statement, err error) {
	inputs.Footprint = bind.NewFootprint(s.Memory)
	defer func() { inputs.Footprint.Settle(statement) }()
	defer fault.Recover(&err)
	builder := &plan.Builder{Env: s.env()}
	statement, err = bindWith(ctx, s.complete(inputs), builder)
	if err != nil || statement.Parameters != nil {
		return statement, err
	}
	plan.AssertValid(statement.Root, plan.Bound, "binding")
	query := &statement.Root
	switch root := statement.Root.(type) {
	case plan.Command:
		return statement, nil
	case *plan.Write:
		query = &root.Input
	}
	*query = optimizer.Optimize(ctx, *query, builder)
	return statement, nil
}
