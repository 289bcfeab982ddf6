package plan

import (
	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/internal/expr"
)

// A Command is the Root of a statement that reads and writes no rows, which PostgreSQL calls
// a utility statement. The session runs it, once, without the engine.
type Command interface {
	Node
	isCommand()
}

// command is embedded in every Command.
type command struct{}

func (command) isCommand() {}

// Columns implements Node.
func (command) Columns() []Column { return nil }

// Inputs implements Node.
func (command) Inputs() []*Node { return nil }

// Expressions implements Node.
func (command) Expressions() []**expr.Expr { return nil }

// CreateView stores a view.
type CreateView struct {
	command
	Target    catalog.Address
	View      catalog.View
	OrReplace bool
}

func (c *CreateView) String() string { return "Create view " + c.Target.Name.String() }

// DropView removes the view that Target names.
type DropView struct {
	command
	Target catalog.Address
	// View is the view's exact name, which may differ in case from that of a table that hides it.
	View     string
	IfExists bool
}

func (d *DropView) String() string { return "Drop view " + d.Target.Name.String() }

// Refresh makes the catalog look at a table's files again, or at every table's if Table is nil.
type Refresh struct {
	command
	Table *catalog.TableName
}

func (r *Refresh) String() string {
	if r.Table == nil {
		return "Refresh"
	}
	return "Refresh " + r.Table.String()
}

// BuildIndex adds all of a table's files to the indexes of a column. It alone needs the engine's workers.
type BuildIndex struct {
	command
	Table  *catalog.Snapshot
	Column *catalog.Column
}

func (b *BuildIndex) String() string { return "Index " + b.Table.Name + " by " + b.Column.Name }

// CancelQuery ends a running query.
type CancelQuery struct {
	command
	// ID is the query's id in system.queries. It is text, and refers to no column.
	ID *expr.Expr
}

func (*CancelQuery) String() string { return "Cancel query" }

// NoOp stands for a statement that IF EXISTS or IF NOT EXISTS has left with nothing to do.
type NoOp struct{ command }

func (*NoOp) String() string { return "No-op" }
