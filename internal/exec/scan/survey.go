package scan

import (
	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/internal/exec/flow"
	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// Survey returns, in order, the row groups that a scan would open: those that
// partition values, the table's log and footers leave. It reads none of them.
func Survey(q *flow.Query, node *plan.Scan, prune bool) ([]catalog.RowGroup, error) {
	s := &scan{Scan: node, query: q, report: NewReport(node.Table), prune: prune, arena: memory.NewArena(q.Memory), slots: map[expr.ColumnID]int{}}
	defer s.arena.Close()
	s.planSteps()
	left, err := s.selectRowGroups()
	if err != nil {
		return nil, refreshOnFailure(node.Table, err)
	}
	groups := make([]catalog.RowGroup, len(left.zones))
	for i, id := range left.zones {
		groups[i] = s.footers.RowGroups[id]
	}
	return groups, nil
}
