package session

import (
	"slices"

	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/optimization"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
	"github.com/shearwater-sql/shearwater/planner"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// A Statement is SQL, with what a client says about how to run it.
type Statement struct {
	SQL string
	// ParameterTypes are the types that the client declares. One that is nil or missing is inferred.
	ParameterTypes []*types.Type
	// Parameters has a vector of one row for each parameter.
	Parameters []*vector.Vector
	// ResultFields, if set, returns the fields to which the result is cast, given its own.
	// It is for types that a protocol or a driver lacks.
	ResultFields func([]types.Field) []types.Field
	// Part, if set, limits a query to one of the parts that Portal.Split returned.
	Part *Part
	// PlannedBefore means that a server, perhaps another replica, has accepted the statement.
	// If a table seems to be missing, the catalog is then refreshed before that is reported.
	PlannedBefore bool
}

func (s *Statement) resultFields(fields []types.Field) []types.Field {
	if s.ResultFields == nil {
		return fields
	}
	return s.ResultFields(fields)
}

// A StatementKind says how a statement is run.
type StatementKind uint8

const (
	// QueryStatement returns rows and changes nothing. Portal.Query runs it.
	QueryStatement StatementKind = iota
	// UpdateStatement is a write, a change to a view, or a CALL. Portal.Exec runs it.
	UpdateStatement
	// SetStatement is a SET or RESET. Portal.Exec runs it.
	SetStatement
)

func kindOf(planned *plan.Statement) StatementKind {
	switch {
	case planned.Setting != nil:
		return SetStatement
	case planned.HasSideEffects():
		return UpdateStatement
	default:
		return QueryStatement
	}
}

// A Description is what planning tells a client about a statement.
type Description struct {
	Kind StatementKind
	// Fields are the columns of a query's result. The caller must not change them.
	Fields []types.Field
	// Parameters are the types of the parameters. Only Prepare finds them.
	Parameters []*types.Type
}

func describe(planned *plan.Statement) Description {
	return Description{Kind: kindOf(planned), Fields: planned.Fields, Parameters: planned.Parameters}
}

// Prepare describes a statement whose parameters have no values yet.
func (c *Call) Prepare(statement Statement) (Description, error) {
	if err := c.checkActive(); err != nil {
		return Description{}, err
	}
	planned, err := planner.Prepare(c.ctx, statement.SQL, statement.in(c.plannerSession()))
	if err != nil {
		return Description{}, err
	}
	d := describe(planned)
	d.Fields = statement.resultFields(d.Fields)
	return d, nil
}

// in returns session with the statement's declared parameter types.
func (s *Statement) in(session planner.Session) planner.Session {
	session.ParameterTypes = s.ParameterTypes
	return session
}

// A Portal is a statement that is planned, with its parameters' values, and ready to run once.
// The term is PostgreSQL's.
type Portal struct {
	call *Call
	// session is what the statement was planned in.
	session planner.Session
	first   *plan.Statement
	// replan plans the statement again, on fresh snapshots.
	replan planFunc
	// isPart means that the statement has a Part.
	isPart bool
	hasRun bool
}

var errHasRun = fault.Internal.Errorf("internal error: a planned statement was run twice")

// Describe returns the statement's kind and fields, which hold however often it is planned again.
func (p *Portal) Describe() Description { return describe(p.first) }

// start uses up the portal's one run.
func (p *Portal) start() error {
	if p.hasRun {
		return errHasRun
	}
	p.hasRun = true
	return p.call.checkActive()
}

type planFunc func() (*plan.Statement, error)

// Plan plans a statement against the current snapshots of its tables. Nothing runs or changes yet.
func (c *Call) Plan(statement Statement) (*Portal, error) {
	session := statement.in(c.plannerSession())
	portal, err := c.newPortal(session, func() (*plan.Statement, error) {
		if statement.Part != nil {
			return c.planPart(&statement, session)
		}
		planned, err := c.plan(&statement, session)
		if statement.PlannedBefore && fault.KindOf(err) == fault.NotFound {
			c.catalog.RefreshNames()
			return c.plan(&statement, session)
		}
		return planned, err
	})
	if err == nil {
		portal.isPart = statement.Part != nil
	}
	return portal, err
}

func (c *Call) plan(statement *Statement, session planner.Session) (*plan.Statement, error) {
	if c.spillsGroups {
		session.Disabled = append(slices.Clip(session.Disabled), optimization.GroupsInMemory)
	}
	planned, err := planner.Plan(c.ctx, statement.SQL, session, statement.Parameters...)
	if err != nil {
		return nil, err
	}
	return planned, planner.Widen(planned, statement.resultFields(planned.Fields))
}

// newPortal calls planWith for the first attempt, and keeps it for later ones.
func (c *Call) newPortal(session planner.Session, planWith planFunc) (*Portal, error) {
	if err := c.checkActive(); err != nil {
		return nil, err
	}
	replan := func() (*plan.Statement, error) {
		planned, err := planWith()
		if hook := c.service.config.AfterPlanning; hook != nil && err == nil {
			hook(planned)
		}
		return planned, err
	}
	first, err := replan()
	if err != nil {
		return nil, err
	}
	return &Portal{call: c, session: session, first: first, replan: replan}, nil
}
