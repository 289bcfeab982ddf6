package prune

import (
	"cmp"
	"sort"
	"strings"

	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

func (v *evaluator) comparison(e *expr.Expr) []outcomes {
	left, right := e.Args[0], e.Args[1]
	possible := v.compare(v.bounds(left), e.Comparison, v.bounds(right))
	isEquality := e.Comparison == expr.Equal || e.Comparison == expr.NotDistinct
	if isEquality && right.Op == expr.OpConstant && !right.Value.IsNull(0) {
		for zone, may := range possible {
			if may&isTrue != 0 && !v.mayContain(left, right.Value) {
				possible[zone] = may&^isTrue | isFalse
			}
		}
		v.requireValue(possible, left, right.Value)
	}
	if left.Op == expr.OpCall && left.Function.Substrings != nil && rejectsZero(e) { // as in strpos(url, 'x') > 0
		v.requireSubstrings(possible, left.Args[0], left.Function.Substrings)
	}
	return possible
}

// rejectsZero reports whether a comparison of an integer with a constant is false for 0.
func rejectsZero(e *expr.Expr) bool {
	right := e.Args[1]
	if !right.IsValue() || !right.Type.Equal(types.Int32) {
		return false
	}
	order := cmp.Compare(0, expr.ValueOf[int32](right))
	return accepted[e.Comparison]&ordersBetween(order, order) == 0
}

// mayContain asks the bloom filter of e, if it is a column with one, for any of the values.
func (v *evaluator) mayContain(e *expr.Expr, values *vector.Vector) bool {
	return e.Op != expr.OpColumn || v.column(e.Column).MayContain == nil || v.column(e.Column).MayContain(values)
}

// orders is a set of the ways in which two values may compare.
type orders uint8

const (
	less orders = 1 << iota
	equal
	greater
)

var accepted = [...]orders{
	expr.Equal: equal, expr.NotEqual: less | greater, expr.NotDistinct: equal,
	expr.Less: less, expr.LessOrEqual: less | equal, expr.Greater: greater, expr.GreaterOrEqual: greater | equal,
}

func (v *evaluator) compare(a *vector.Bounds, comparison expr.Comparison, b *vector.Bounds) []outcomes {
	lowest, highest := boundComparer(a.Min, b.Max, -1), boundComparer(a.Max, b.Min, 1)
	return v.each(func(zone int) outcomes {
		var may orders
		if (a.Facts[zone]|b.Facts[zone])&vector.OnlyNulls == 0 {
			may = ordersBetween(lowest(zone, zone), highest(zone, zone))
			// NaN is above the other side, unless that is NaN too.
			if mayBeNaN(a, zone) {
				may |= greater | nanMeets(b, zone)
			}
			if mayBeNaN(b, zone) {
				may |= less | nanMeets(a, zone)
			}
		}
		possible := when(may&accepted[comparison] != 0, isTrue) | when(may&^accepted[comparison] != 0, isFalse)
		aNull, bNull := a.Facts[zone]&vector.NoNulls == 0, b.Facts[zone]&vector.NoNulls == 0
		if comparison == expr.NotDistinct {
			aValue, bValue := a.Facts[zone]&vector.OnlyNulls == 0, b.Facts[zone]&vector.OnlyNulls == 0
			return possible | when(aNull && bNull, isTrue) | when(aNull && bValue || bNull && aValue, isFalse)
		}
		return possible | when(aNull || bNull, isNull)
	})
}

// boundComparer compares bounds, giving ifUnknown where either is unknown.
func boundComparer(a, b *vector.Vector, ifUnknown int) vector.Comparer {
	compare := vector.NewComparer(a, b)
	if a.Nulls == nil && b.Nulls == nil {
		return compare
	}
	return func(i, k int) int {
		if a.IsNull(i) || b.IsNull(k) {
			return ifUnknown
		}
		return compare(i, k)
	}
}

// ordersBetween returns how two values may compare, given the comparisons of their extremes.
func ordersBetween(lowest, highest int) (may orders) {
	if lowest < 0 {
		may |= less
	}
	if lowest <= 0 && highest >= 0 {
		may |= equal
	}
	if highest > 0 {
		may |= greater
	}
	return may
}

// mayBeNaN reports whether a zone may hold a NaN beyond its bounds.
func mayBeNaN(b *vector.Bounds, zone int) bool {
	return b.Min.Type.IsFloat() && b.Facts[zone]&vector.NoNaNs == 0
}

// nanMeets returns equal if a zone of b may hold a NaN, since NaN equals NaN.
func nanMeets(b *vector.Bounds, zone int) orders {
	if mayBeNaN(b, zone) || b.Max.IsNaN(zone) {
		return equal
	}
	return 0
}

// inList returns the outcomes of e IN set. The set is sorted.
func (v *evaluator) inList(e *expr.Expr, set *vector.Vector) []outcomes {
	b := v.bounds(e)
	fromMin, fromMax := boundComparer(set, b.Min, 1), boundComparer(set, b.Max, -1)
	spread := boundComparer(b.Min, b.Max, -1)
	return v.each(func(zone int) outcomes {
		possible := when(b.Facts[zone]&vector.NoNulls == 0, isNull)
		if b.Facts[zone]&vector.OnlyNulls != 0 {
			return possible
		}
		first := sort.Search(set.Len(), func(i int) bool { return fromMin(i, zone) >= 0 })
		end := sort.Search(set.Len(), func(i int) bool { return fromMax(i, zone) > 0 })
		found := first < end && v.mayContain(e, set.Slice(first, end))
		possible |= when(found, isTrue) | when(!found || spread(zone, zone) != 0, isFalse)
		if mayBeNaN(b, zone) {
			possible |= isFalse | when(set.Len() > 0 && set.IsNaN(set.Len()-1), isTrue)
		}
		return possible
	})
}

// hasPrefix returns the outcomes of a call that is true only of text that starts with a prefix.
func (v *evaluator) hasPrefix(e *expr.Expr) []outcomes {
	b, prefix := v.bounds(e.Args[0]), e.Function.Prefix
	// Cutting every value to the length of the prefix keeps their order.
	order := func(bound *vector.Vector, zone, ifUnknown int) int {
		if bound.IsNull(zone) {
			return ifUnknown
		}
		text := vector.At[string](bound, zone)
		return strings.Compare(text[:min(len(prefix), len(text))], prefix)
	}
	nulls := v.nullFacts(e)
	return v.each(func(zone int) outcomes {
		possible := when(nulls[zone]&vector.NoNulls == 0, isNull)
		if nulls[zone]&vector.OnlyNulls != 0 {
			return possible
		}
		may := ordersBetween(order(b.Min, zone, -1), order(b.Max, zone, 1))
		return possible | when(may&equal != 0, isTrue) | when(may != equal || !e.Function.PrefixSuffices, isFalse)
	})
}
