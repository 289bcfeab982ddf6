package exec

import (
	"context"
	"errors"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/internal/exec/split"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// Split divides a query into parts, as split.Divide does. There are none if it cannot be divided.
func (e *Engine) Split(ctx context.Context, statement *plan.Statement, count split.Count) ([]split.Part, error) {
	if !split.CanDivide(statement) {
		return nil, nil
	}
	var parts []split.Part
	err := e.execute(ctx, statement, func(b *builder) (err error) {
		parts, err = split.Divide(b.query, statement, count)
		return err
	})
	if errors.Is(err, catalog.ErrFootersDoNotFit) {
		return nil, nil
	}
	return parts, err
}
