package plan

import (
	"strings"
	"testing"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/invariants"
	"github.com/shearwater-sql/shearwater/internal/types"
)

func TestValidateFindsEachDefect(t *testing.T) {
	builder := &Builder{Env: &expr.Env{}}
	a, b, flag := builder.New("a", types.Int64), builder.New("b", types.Text), builder.New("flag", types.Bool)
	rows := func(columns ...Column) Node { return &Values{Output: columns} }
	over := func(columns ...Column) Unary { return Unary{rows(columns...)} }
	reused, shared := rows(a), &CTE{}
	miscounted := builder.Call("count")
	miscounted.Output = b
	for want, root := range map[string]Node{
		"is in the tree twice":                 &Union{Branches: []Node{reused, reused}},
		"column a (1) is already defined":      &Join{Left: rows(a), Right: rows(a)},
		"column flag (3) is not available":     &Filter{over(a), flag},
		"column b (2) is not available":        &Join{Left: rows(a), Right: rows(), Output: []Column{b}},
		"CTE Scan  [a]: column a (1) is not":   &CTEScan{shared, Keep([]Column{a})},
		"Scan t [a]: column a (1) is not":      &Scan{Table: &catalog.Snapshot{Name: "t"}, Output: []Column{a}},
		"column a has type boolean, not":       &Filter{over(a), expr.Col(a.Column, "a", types.Bool)},
		"a condition has type bigint":          &Filter{over(a), a},
		"argument 1 has type bigint":           &Filter{over(a), &expr.Expr{Op: expr.OpNot, Type: types.Bool, Args: []*expr.Expr{a}}},
		"the value of b has type bigint":       &Project{Unary: over(a), Outputs: []Assignment{{b, a}}},
		"there are 0 values for 1 columns":     &Values{[]Column{a}, [][]*expr.Expr{{}}},
		"the value of flag has type text":      &Union{[]Node{rows(b)}, []Column{flag}},
		"the offset or count is negative":      &Limit{over(), -1, 1},
		"a key has type bigint, not text":      &Join{Left: rows(a), Right: rows(b), Keys: []JoinKey{{Left: a, Right: b}}},
		"column a (1) is not available":        &Join{Left: rows(a), Right: rows(), AtMost: &Inequality{Left: a, Right: a}},
		"if and only if it is a mark join":     &Join{Left: rows(), Right: rows(), Marker: flag},
		"a null-aware join needs one key":      &Join{Left: rows(), Right: rows(), NullAware: true},
		"column b has type text, not bigint":   &Aggregate{Unary: over(), Calls: []AggregateCall{miscounted}},
		"a grouping set has an unknown key":    &Aggregate{Unary: over(), Sets: [][]int{{0}}},
		"the join does not say what it yields": &Join{Left: rows(), Right: rows()},
	} {
		if err := Validate(root, Executable); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}

	correlated := &Join{Left: rows(flag), Right: &Filter{over(a), flag}}
	if err := Validate(correlated, Bound); err != nil {
		t.Error(err)
	}
	if Validate(correlated, Decorrelated) == nil {
		t.Error("a correlated join passed for a decorrelated one")
	}
	if violation := invariants.Catch(func() { AssertValid(correlated, Decorrelated, "a pass") }); (violation != "") != invariants.Enabled {
		t.Errorf("got %q", violation)
	}
}
