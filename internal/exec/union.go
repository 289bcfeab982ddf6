package exec

import (
	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// union implements UNION ALL: it yields the branches one after another.
func (b *builder) union(node *plan.Union) pipeline.Operator {
	branches := make([]pipeline.Operator, len(node.Branches))
	for i, branch := range node.Branches {
		if i > 0 {
			b.early = aggregateOf(branch)
		}
		branches[i] = b.build(branch)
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

// aggregateOf returns the aggregation whose groups a branch yields, or nil. It can run ahead, as it reads
// all its input in any case. What streams cannot, since a LIMIT might stop it before it meets an error.
func aggregateOf(branch plan.Node) *plan.Aggregate {
	switch node := branch.(type) {
	case *plan.Aggregate:
		return node
	case *plan.Project, *plan.Filter, *plan.Limit, *plan.Sort:
		return aggregateOf(*node.Inputs()[0])
	default:
		return nil
	}
}
