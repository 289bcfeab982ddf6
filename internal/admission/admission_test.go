package admission

import (
	"testing"

	"github.com/shearwater-sql/shearwater/planner/plan"
)

// futureNode is a kind of node that admission has never heard of.
type futureNode struct{ *plan.Values }

func TestOnlyKnownNodesAreLight(t *testing.T) {
	for leaf, want := range map[plan.Node]bool{&plan.Values{}: true, &plan.Scan{}: false, &plan.UploadScan{}: false, futureNode{}: false} {
		root := &plan.Limit{Unary: plan.Unary{Input: &plan.Sort{Unary: plan.Unary{Input: leaf}}}}
		if got := isLight(root); got != want {
			t.Errorf("over a %T: got %t", leaf, got)
		}
	}
}
