// Package bind gives a syntax tree its meaning: it resolves names, types
// expressions, and builds the plainest plan that yields the right rows.
//
// Every subquery becomes a join whose right side may still refer to its left;
// the optimizer's decorrelation removes those references. What is valid but not
// supported is refused by name. Errors are raised (see fault.Raise), with the
// position of the node at fault, and returned by Bind.
package bind

import (
	"context"
	"slices"
	"strings"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/catalog/delta"
	"github.com/shearwater-sql/shearwater/catalog/system"
	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
	"github.com/shearwater-sql/shearwater/planner/ast"
	"github.com/shearwater-sql/shearwater/planner/parse"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// Inputs are what a statement's names and parameters refer to.
type Inputs struct {
	Catalog *catalog.Catalog
	// DeltaTables has the logs of the tables that are written, for their definitions.
	DeltaTables  *delta.Tables
	Schema, User string
	Parameters   []*vector.Vector
	// ParameterTypes are the types that the client has declared. One that is nil or missing is inferred.
	ParameterTypes []*types.Type
	// Upload has the rows of an Ingest. For a statement it takes the place of
	// Parameters, and has a row of them for each run.
	Upload *Upload
	// Preparing means that the parameters have no values yet.
	Preparing bool
	// Footprint is told how the statement grows.
	Footprint *Footprint
}

// A binder holds the state of binding one statement, including the views that it reads.
type binder struct {
	Inputs
	ctx context.Context
	// source is the text being bound: the statement's, or that of a view within it.
	source *parse.Source
	env    *expr.Env
	build  *plan.Builder

	// snapshots lets all mentions of a table see one state of it.
	snapshots map[string]*catalog.Snapshot
	views     map[catalog.TableName]parsedView
	openViews []catalog.TableName // being expanded, outermost first
	// bigintResults types sum and extract as bigint wherever they are sent as one. Release 0.1.0
	// did, so a view that it stored may pass their quotient where only an integer fits.
	bigintResults bool
	shared        []*sharedCTE
	relations     int
	windowCalls   map[windowCallKey][]boundWindowCall
	sizes         map[any]int // caches countTerms and countFields
	analyzing     bool
	// targetIndexes has the index of each select list, keyed by its first item.
	targetIndexes map[*target]*nameIndex[target]
	// written is the table that the statement changes, if any.
	written *catalog.Target
	// system is nil until the statement needs it.
	system      *system.Reader
	queriesUses int
	parameters
}

var explainFields = []types.Field{{Name: "plan", Type: types.Text}}

func newBinder(ctx context.Context, source *parse.Source, inputs Inputs, builder *plan.Builder) *binder {
	return &binder{
		ctx: ctx, source: source, Inputs: inputs, env: builder.Env, build: builder,
		snapshots: map[string]*catalog.Snapshot{}, views: map[catalog.TableName]parsedView{}, sizes: map[any]int{},
		windowCalls:   map[windowCallKey][]boundWindowCall{},
		targetIndexes: map[*target]*nameIndex[target]{},
	}
}

// standalone returns a binder for an expression that is not part of the statement, such as a row
// filter. It can read no table.
func (b *binder) standalone(source *parse.Source, env *expr.Env) *binder {
	return &binder{Inputs: Inputs{User: b.User, Schema: catalog.Schema}, ctx: b.ctx, source: source, env: env,
		build: b.build, sizes: b.sizes}
}

// Bind returns the logical plan of a statement, before any optimization.
func Bind(
	ctx context.Context, statement *parse.Statement, inputs Inputs, builder *plan.Builder,
) (_ *plan.Statement, err error) {
	defer fault.Recover(&err)
	return newBinder(ctx, statement.Source, inputs, builder).statement(statement.Tree), nil
}

func (b *binder) statement(tree ast.Statement) *plan.Statement {
	bound := &plan.Statement{Env: b.env}
	if explain, ok := tree.(*ast.Explain); ok {
		bound.Explain = b.explainOptions(explain.Options)
		b.analyzing = bound.Explain.Analyze
		tree = explain.Statement
	}
	if b.Upload != nil {
		b.bindBatchParameters(tree)
	}
	switch tree := tree.(type) {
	case *ast.Query:
		b.setResult(bound, b.resultRows(tree))
	case *ast.Describe:
		b.setResult(bound, b.describe(b.resultRows(tree.Query)))
	case *ast.Show:
		b.setResult(bound, b.show(tree))
	case *ast.Set:
		bound.Setting = b.setting(tree)
		bound.Root = &plan.Values{}
	case *ast.CallProcedure:
		b.callProcedure(bound, tree.Call)
	default:
		b.write(bound, tree)
	}
	if bound.Explain != nil {
		bound.Fields = explainFields
	}
	return bound
}

// setResult completes a statement that yields rows.
func (b *binder) setResult(bound *plan.Statement, result relation) {
	bound.Parameters = b.parameterTypes()
	bound.Root = b.defineShared(result.node)
	bound.Fields = result.fields()
}

func (r relation) fields() (fields []types.Field) {
	for _, column := range r.columns {
		fields = append(fields, types.Field{Name: column.name, Type: column.value.Type.Sent()})
	}
	return fields
}

// resultRows binds a query whose rows go to a client or a new table, and casts each
// column to the type that it is sent as.
func (b *binder) resultRows(query *ast.Query) relation {
	rows := b.topLevelQuery(query)
	outputs, changed := make([]plan.Assignment, len(rows.columns)), false
	for i, column := range rows.columns {
		outputs[i] = plan.Assignment{Column: column.value, Value: column.value}
		if sent := column.value.Type.Sent(); sent != column.value.Type {
			outputs[i] = b.build.Assign(column.name, b.at(ast.NoPos)(b.env.Send(column.value)))
			changed = true
			rows.columns[i].value = outputs[i].Column
		}
	}
	if changed {
		rows.node = &plan.Project{Unary: plan.Unary{Input: rows.node}, Outputs: outputs}
	}
	return rows
}

// topLevelQuery binds a query that no other query surrounds.
func (b *binder) topLevelQuery(query *ast.Query) relation {
	return b.requireColumns(b.query(query, &scope{}), query.Pos)
}

// requireColumns rejects an empty select list, which only a subquery may have.
func (b *binder) requireColumns(r relation, pos ast.Pos) relation {
	if len(r.columns) == 0 {
		b.fail(pos, fault.SyntaxError, "syntax error: the select list is empty")
	}
	return r
}

func (b *binder) explainOptions(options []ast.Option) *plan.Explain {
	explain := &plan.Explain{}
	for _, option := range options {
		var value string
		if literal, ok := option.Value.(*ast.Literal); ok {
			value = strings.ToLower(literalText(literal))
		}
		switch name := option.Name; {
		case name == "analyze" && slices.Contains([]string{"", "true", "on", "1"}, value):
			explain.Analyze = true
		case name == "analyze" && slices.Contains([]string{"false", "off", "0"}, value):
			explain.Analyze = false
		case name == "format" && (value == "json" || value == "text"):
			explain.JSON = value == "json"
		default:
			b.refuse(option.Pos, "the EXPLAIN option "+strings.ToUpper(strings.TrimSpace(name+" "+value)))
		}
	}
	return explain
}
