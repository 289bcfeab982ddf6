package expr

import (
	"slices"

	"github.com/shearwater-sql/shearwater/internal/expr/kernel"
	"github.com/shearwater-sql/shearwater/internal/optimization"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// maxLinearRows is the longest list of rows for which linear comparison beats a search.
const maxLinearRows = 16

// AnyRow is Or for a list that may compare rows, as (a, b) IN ((1, 2), ...) and (a = 1 AND b = 2) OR ... do.
// Each long run of matches that compare the same operands with constants becomes a set lookup.
func (env *Env) AnyRow(matches []*Expr) (*Expr, error) {
	if len(matches) <= maxLinearRows || !env.Enabled(optimization.RowInSearch) {
		return Or(matches...), nil
	}
	var alternatives []*Expr
	for len(matches) > 0 {
		operands, constants := commonOperands(matches)
		count, alternative := 1, matches[0]
		if operands != nil && len(constants[0]) > maxLinearRows {
			var err error
			count = len(constants[0])
			if alternative, err = env.rowLookup(matches[:count], operands, constants); err != nil {
				return nil, err
			}
		}
		alternatives, matches = append(alternatives, alternative), matches[count:]
	}
	return Or(alternatives...), nil
}

func (env *Env) rowLookup(matches, operands []*Expr, constants [][]*vector.Vector) (*Expr, error) {
	each := Or(matches...)
	subject, err := env.Call("row", operands...)
	if err != nil {
		return nil, err
	}
	rows := vector.Make(nil, subject.Type, len(matches))
	conjuncts := []*Expr(nil)
	for i, operand := range operands {
		// These per-column INs are redundant, but unlike the row lookup they can prune.
		column := kernel.Concat(nil, operand.Type, constants[i])
		rows.Children = append(rows.Children, column)
		conjuncts = append(conjuncts, inSet(operand, sortedDistinct(column)))
	}
	// If an operand is NULL, only comparing row by row distinguishes NULL from false.
	found, err := env.Case([]*Expr{Or(mapped(operands, IsNull)...), each, inSet(subject, sortedDistinct(rows))})
	if err != nil {
		return nil, err
	}
	return And(append(conjuncts, found)...), nil
}

// commonOperands returns the operands that the first match compares with constants, and each one's constant in
// all the leading matches that compare the same. It returns nil if one may fail or is volatile.
func commonOperands(matches []*Expr) (operands []*Expr, constants [][]*vector.Vector) {
	isPlain := func(e *Expr) bool {
		return e.Op == OpCompare && equalityConstants(e) != nil && !e.Args[0].MayFail() && !e.Args[0].IsVolatile()
	}
	for _, match := range matches {
		if match.Op != OpAnd || slices.ContainsFunc(match.Args, func(e *Expr) bool { return !isPlain(e) }) {
			break
		}
		own := mapped(match.Args, func(equality *Expr) *Expr { return equality.Args[0] })
		if operands == nil {
			operands, constants = own, make([][]*vector.Vector, len(own))
		} else if !slices.EqualFunc(own, operands, (*Expr).Equal) {
			break
		}
		for i, equality := range match.Args {
			constants[i] = append(constants[i], equalityConstants(equality))
		}
	}
	return operands, constants
}
