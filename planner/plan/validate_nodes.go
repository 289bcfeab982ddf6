package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/types"
)

// validateNode checks the rules that are particular to node's kind.
func (v *validator) validateNode(node Node) error {
	switch node := node.(type) {
	case *Scan:
		return areConditions(slices.Concat(node.Filter, node.PruningFilters, []*expr.Expr{node.RowFilter})...)
	case *VirtualScan:
		return areConditions(node.PruningFilters...)
	case *Values:
		return forAll(node.Rows, func(row []*expr.Expr) error { return sameTypes(row, node.Output) })
	case *Filter:
		return areConditions(node.Predicate)
	case *Project:
		return forAll(node.Outputs, Assignment.validate)
	case *CTEScan:
		return forAll(node.Outputs, Assignment.validate)
	case *Memoize:
		return node.Output.validate()
	case *Limit:
		return require(node.Offset >= 0 && node.Count >= Unlimited, "the offset or count is negative")
	case *Union:
		return forAll(node.Branches, func(branch Node) error { return sameTypes(branch.Columns(), node.Output) })
	case *Join:
		return v.validateJoin(node)
	case *Aggregate:
		return errors.Join(
			forAll(node.Keys, Assignment.validate),
			forAll(node.Calls, AggregateCall.validate),
			forAll(slices.Concat(node.Sets...), func(key int) error {
				return require(key >= 0 && key < len(node.Keys), "a grouping set has an unknown key")
			}),
		)
	case *WindowTotals:
		return forAll(node.Calls, AggregateCall.validate)
	case *Window:
		return forAll(node.Calls, func(c WindowCall) error { return validateCall(c.Output, c.Function.Type, c.Filter) })
	default:
		return nil
	}
}

func (v *validator) validateJoin(j *Join) error {
	left, right := []scope{scopeOf(j.Left.Columns())}, []scope{scopeOf(j.Right.Columns())}
	sides := func(l, r *expr.Expr) error {
		return errors.Join(resolve([]*expr.Expr{l}, left), resolve([]*expr.Expr{r}, right),
			sameType("a key", l.Type, r.Type))
	}
	bounds := slices.DeleteFunc([]*Inequality{j.AtMost, j.AtLeast}, func(i *Inequality) bool { return i == nil })
	return errors.Join(
		areConditions(j.Condition, j.Test, j.Guard, j.Marker),
		forAll(j.Keys, func(k JoinKey) error { return sides(k.Left, k.Right) }),
		forAll(j.Alternatives, func(a Alternative) error {
			return errors.Join(areConditions(a.Left, a.Right), resolve(expr.Conjuncts(a.Left), left),
				resolve(expr.Conjuncts(a.Right), right),
				forAll(a.Keys, func(k JoinKey) error { return sides(k.Left, k.Right) }))
		}),
		forAll(bounds, func(i *Inequality) error { return sides(i.Left, i.Right) }),
		require((j.Marker != nil) == (j.Kind == Mark), "a join has a marker if and only if it is a mark join"),
		require(!j.NullAware || len(j.Keys) == 1 && j.Condition == nil,
			"a null-aware join needs one key and no condition"),
		require(v.phase < Executable || j.Output != nil, "the join does not say what it yields"),
	)
}

func (a Assignment) validate() error {
	return sameType("the value of "+a.Column.Name, a.Value.Type, a.Column.Type)
}

func (c AggregateCall) validate() error { return validateCall(c.Output, c.Function.Type, c.Filter) }

func validateCall(output Column, result *types.Type, filter *expr.Expr) error {
	return errors.Join(sameType("column "+output.Name, output.Type, result), areConditions(filter))
}

// areConditions checks that those of exprs that are not nil are boolean.
func areConditions(exprs ...*expr.Expr) error {
	return forAll(exprs, func(e *expr.Expr) error {
		if e == nil {
			return nil
		}
		return sameType("a condition", e.Type, types.Bool)
	})
}

func sameTypes(values []*expr.Expr, columns []Column) error {
	if len(values) != len(columns) {
		return fmt.Errorf("there are %d values for %d columns", len(values), len(columns))
	}
	for i, value := range values {
		if err := (Assignment{columns[i], value}).validate(); err != nil {
			return err
		}
	}
	return nil
}

func sameType(what string, got, want *types.Type) error {
	if !got.Equal(want) {
		return fmt.Errorf("%s has type %s, not %s", what, got, want)
	}
	return nil
}

func require(holds bool, problem string) error {
	if !holds {
		return errors.New(problem)
	}
	return nil
}

// forAll returns the first error that check finds among items.
func forAll[T any](items []T, check func(T) error) error {
	for _, item := range items {
		if err := check(item); err != nil {
			return err
		}
	}
	return nil
}
