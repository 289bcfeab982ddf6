package prune

import (
	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// outcomes is a set of the truth values that a predicate may take in a zone.
type outcomes uint8

const (
	isTrue outcomes = 1 << iota
	isFalse
	isNull
	anything = isTrue | isFalse | isNull
)

// outcomes returns the truth values that a boolean expression may take in each zone.
func (v *evaluator) outcomes(e *expr.Expr) []outcomes {
	if values := v.exactValues(e); values != nil {
		return v.outcomesOf(values)
	}
	possible := v.byOperator(e)
	ofDictionary := v.byDictionary(e)
	for zone := range possible {
		possible[zone] &= ofDictionary
	}
	return possible
}

func (v *evaluator) byOperator(e *expr.Expr) []outcomes {
	switch e.Op {
	case expr.OpAnd:
		return v.combine(e.Args, isFalse, isTrue)
	case expr.OpOr:
		return v.combine(e.Args, isTrue, isFalse)
	case expr.OpNot:
		possible := v.outcomes(e.Args[0])
		for zone, may := range possible {
			possible[zone] = may&isNull | when(may&isTrue != 0, isFalse) | when(may&isFalse != 0, isTrue)
		}
		return possible
	case expr.OpIsNull:
		facts := v.bounds(e.Args[0]).Facts
		return v.each(func(zone int) outcomes {
			return when(facts[zone]&vector.NoNulls == 0, isTrue) | when(facts[zone]&vector.OnlyNulls == 0, isFalse)
		})
	case expr.OpIn:
		possible := v.inList(e.Args[0], e.Value)
		v.requireValue(possible, e.Args[0], e.Value)
		return possible
	case expr.OpCompare:
		return v.comparison(e)
	default:
		var possible []outcomes
		if e.Op == expr.OpCall && e.Function.Prefix != "" {
			possible = v.hasPrefix(e)
		} else {
			possible = v.compare(v.bounds(e), expr.Equal, v.bounds(expr.True))
		}
		if e.Op == expr.OpCall && e.Function.Substrings != nil {
			v.requireSubstrings(possible, e.Args[0], e.Function.Substrings)
		}
		return possible
	}
}

func when(condition bool, then outcomes) outcomes {
	if condition {
		return then
	}
	return 0
}

func (v *evaluator) each(outcome func(zone int) outcomes) []outcomes {
	possible := memory.Alloc[outcomes](v.arena, v.zones.Len)
	for zone := range possible {
		possible[zone] = outcome(zone)
	}
	return possible
}

// outcomesOf returns the outcome that each row of a boolean vector is.
func (v *evaluator) outcomesOf(values *vector.Vector) []outcomes {
	values = values.Flatten(v.arena)
	possible := memory.Alloc[outcomes](v.arena, values.Len())
	for row, value := range vector.Values[bool](values) {
		possible[row] = when(value, isTrue) | when(!value, isFalse)
	}
	for row, null := range values.Nulls {
		if null {
			possible[row] = isNull
		}
	}
	return possible
}

// combine returns the outcomes of an AND or an OR. One decisive argument, which is false for
// AND, settles the result. It is neutral only if every argument is.
func (v *evaluator) combine(args []*expr.Expr, decisive, neutral outcomes) []outcomes {
	possible := v.each(func(int) outcomes { return neutral })
	for _, arg := range args {
		for zone, b := range v.outcomes(arg) {
			a := possible[zone]
			mayBeNull := (a|b)&isNull != 0 && a&^decisive != 0 && b&^decisive != 0
			possible[zone] = (a|b)&decisive | a&b&neutral | when(mayBeNull, isNull)
		}
	}
	return possible
}

// byDictionary returns the outcomes of e over the dictionary of its one column.
func (v *evaluator) byDictionary(e *expr.Expr) (all outcomes) {
	columns := e.Columns()
	if len(columns) != 1 || v.column(columns[0]).Dictionary == nil || e.IsVolatile() {
		return anything
	}
	dictionary := v.column(columns[0]).Dictionary()
	if dictionary == nil {
		return anything
	}
	values, err := v.evaluateOn(e, columns[0], dictionary)
	if err != nil {
		return anything
	}
	values = values.Flatten(v.arena)
	if vector.Any(values.Nulls) {
		all = isNull
		values = values.Take(v.arena, vector.RowsWhere(v.arena, vector.Not(v.arena, values.Nulls))).Flatten(v.arena)
	}
	passing := vector.Count(vector.Values[bool](values))
	return all | when(passing > 0, isTrue) | when(passing < values.Len(), isFalse)
}
