package exec

import (
	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/invariants"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// validated checks each batch that a node's operator yields, in the invariants build.
func validated(node plan.Node, operator pipeline.Operator) pipeline.Operator {
	var columns []*types.Type
	for _, column := range node.Columns() {
		columns = append(columns, column.Type)
	}
	return func(out pipeline.Sink) error {
		return operator(func(w *pipeline.Worker) pipeline.Push {
			push := out(w)
			return func(batch *vector.Batch) error {
				if batch.Len < 1 || batch.Len > w.BatchRows {
					invariants.Failf("%.200s yielded a batch of %d rows, and the most is %d",
						node, batch.Len, w.BatchRows)
				}
				if err := batch.Validate(columns); err != nil {
					invariants.Failf("%.200s yielded an invalid batch: %v", node, err)
				}
				return push(batch)
			}
		})
	}
}

// checkNoLeak checks, in the invariants build, that a query which has succeeded holds no memory
// except the records that its client has yet to release.
func (b *builder) checkNoLeak(statement *plan.Statement) {
	if held := b.query.Memory.Used(); held != 0 {
		invariants.Failf("%d bytes are still charged after %.2000q", held, plan.Describe(statement.Root, nil))
	}
}
