package exec

import (
	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// union implements UNION ALL: it yields the branches one after another.
func (b *builder) union(node *plan.Union) pipeline.Operator {
	branches := make([]pipeline.Operator, len(node.Branches))
	for i, branch := range node.Branches {
		if i == 0 {
			branches[i] = b.build(branch)
		} else {
			branches[i] = b.buildAhead(branch)
		}
	}
	return func(out pipeline.Sink) error {
		for _, branch := range branches {
			if err := branch(out); err != nil {
				return err
			}
		}
		return nil
	}
}
