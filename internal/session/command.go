package session

import (
	"context"

	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/vector"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// runCommand carries out a plan.Command. Only building an index needs a slot, so a query can be
// cancelled however busy the server is.
func (c *Call) runCommand(ctx context.Context, statement *plan.Statement) error {
	switch command := statement.Root.(type) {
	case *plan.CreateView:
		return c.createView(ctx, command)
	case *plan.DropView:
		return c.dropView(ctx, command)
	case *plan.Refresh:
		if command.Table == nil {
			return c.catalog.RefreshAll(ctx)
		}
		return c.catalog.Refresh(ctx, *command.Table)
	case *plan.BuildIndex:
		if err := c.permit.Admit(ctx); err != nil {
			return err
		}
		return c.service.engine.BuildIndex(ctx, statement)
	case *plan.CancelQuery:
		return c.cancelQuery(command)
	case *plan.NoOp:
		return nil
	default:
		return fault.Internal.Errorf("no command runs a %T", command)
	}
}

func (c *Call) createView(ctx context.Context, command *plan.CreateView) error {
	target, err := c.catalog.TargetAt(command.Target)
	if err != nil {
		return err
	}
	return target.CreateView(ctx, command.View, command.OrReplace)
}

func (c *Call) dropView(ctx context.Context, command *plan.DropView) error {
	target, err := c.catalog.TargetAt(command.Target)
	if err != nil {
		return err
	}
	err = target.DropView(ctx, command.View)
	if command.IfExists && fault.KindOf(err) == fault.NotFound {
		return nil
	}
	return err
}

func (c *Call) cancelQuery(command *plan.CancelQuery) error {
	id, err := expr.Evaluate(nil, command.ID, nil, &vector.Batch{Len: 1})
	if err != nil {
		return err
	}
	if id.IsNull(0) {
		return fault.Invalid.Errorf("cancel takes the id of one query, as system.queries gives it, in quotes")
	}
	return c.catalog.System().Cancel(vector.At[string](id, 0))
}
