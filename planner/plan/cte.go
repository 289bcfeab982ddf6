package plan

import (
	"github.com/shearwater-sql/shearwater/internal/expr"
)

// MaterializedCTE computes Source once, and keeps its rows for the CTEScan nodes in Body.
type MaterializedCTE struct {
	CTE          *CTE
	Source, Body Node
}

// CTE identifies one common table expression.
type CTE struct {
	Name string
	// Driver, if set, is the one scan whose rows matter. The others only find which values a correlated
	// subquery must run for.
	Driver *CTEScan
}

// Columns implements Node.
func (w *MaterializedCTE) Columns() []Column { return w.Body.Columns() }

// Inputs implements Node.
func (w *MaterializedCTE) Inputs() []*Node { return []*Node{&w.Source, &w.Body} }

// Expressions implements Node.
func (*MaterializedCTE) Expressions() []**expr.Expr { return nil }

// CTEScan yields the rows of an enclosing MaterializedCTE, in their order. Each output's
// Value is a column of its Source.
type CTEScan struct {
	CTE     *CTE
	Outputs []Assignment
}

// Columns implements Node.
func (r *CTEScan) Columns() []Column { return Assigned(r.Outputs) }

// Inputs implements Node.
func (*CTEScan) Inputs() []*Node { return nil }

// Expressions implements Node.
func (*CTEScan) Expressions() []**expr.Expr { return nil }
