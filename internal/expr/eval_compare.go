package expr

import (
	"cmp"
	"strings"

	"github.com/shearwater-sql/shearwater/internal/expr/kernel"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// CompareVectors compares flat vectors of one type, row by row. If b has a
// single row, that is compared with all of a's.
func CompareVectors(arena *memory.Arena, op Comparison, a, b *vector.Vector) *vector.Vector {
	results := memory.Alloc[bool](arena, a.Len())
	bNulls := b.Nulls
	if b.Len() == 1 {
		bNulls = b.Repeat(0, a.Len()).NullFlags(arena)
	}
	switch a.Type.PhysicalType() {
	case types.Int32s:
		compareOrdered(op, results, vector.Values[int32](a), vector.Values[int32](b))
	case types.Int64s:
		compareOrdered(op, results, vector.Values[int64](a), vector.Values[int64](b))
	case types.Uint64s:
		compareOrdered(op, results, vector.Values[uint64](a), vector.Values[uint64](b))
	case types.Strings:
		compareTexts(op, results, vector.Values[string](a), vector.Values[string](b))
	case types.Float32s:
		compareFloats[float32](op, results, a, b)
	case types.Float64s:
		compareFloats[float64](op, results, a, b)
	default:
		compareGenerally(op, results, a, b)
	}
	nulls := vector.Either(arena, a.Nulls, bNulls)
	if op != NotDistinct || nulls == nil {
		return vector.Of(types.Bool, results, nulls)
	}
	for i, null := range nulls {
		if null {
			results[i] = a.IsNull(i) == b.IsNull(min(i, b.Len()-1))
		}
	}
	return vector.Of(types.Bool, results, nil)
}

// acceptedOrders says whether a comparison holds for less, equal and greater.
var acceptedOrders = [...][3]bool{
	Equal: {false, true, false}, NotDistinct: {false, true, false}, NotEqual: {true, false, true},
	Less: {true, false, false}, LessOrEqual: {true, true, false},
	Greater: {false, false, true}, GreaterOrEqual: {false, true, true},
}

func compareOrdered[T cmp.Ordered](op Comparison, results []bool, a, b []T) {
	// The other three comparisons are these, negated.
	flip := op == GreaterOrEqual || op == LessOrEqual || op == NotEqual
	switch accepted := acceptedOrders[op]; {
	case accepted[0] == accepted[2]:
		equalRows(results, a, b, flip)
	case accepted[1] == accepted[2]:
		lessRows(results, a, b, flip)
	default:
		lessRows(results, b, a, flip)
	}
}

// compareTexts is compareOrdered with two short cuts for a constant. It tests for the empty string by length, and
// orders most texts by their first byte, without a call.
func compareTexts(op Comparison, results []bool, a, b []string) {
	isEquality := op == Equal || op == NotEqual
	switch {
	case len(b) == 1 && b[0] == "" && isEquality:
		flip := op == NotEqual
		for i, text := range a[:len(results)] {
			results[i] = text == "" != flip
		}
	case len(b) == 1 && b[0] != "" && !isEquality && op != NotDistinct:
		ifEqual, ifLess := op == LessOrEqual || op == GreaterOrEqual, op == Less || op == LessOrEqual
		bound, first := b[0], b[0][0]
		for i, text := range a[:len(results)] {
			switch {
			case text == "":
				results[i] = ifLess
			case text[0] != first:
				results[i] = text[0] < first == ifLess
			default:
				order := strings.Compare(text, bound)
				results[i] = order == 0 && ifEqual || order != 0 && order < 0 == ifLess
			}
		}
	default:
		compareOrdered(op, results, a, b)
	}
}

// equalRows tests a == b for each row, and negates that if flip. A single b serves every row.
func equalRows[T comparable](results []bool, a, b []T, flip bool) {
	a = a[:len(results)]
	if len(b) == 1 {
		y := b[0]
		for i, x := range a {
			results[i] = x == y != flip
		}
		return
	}
	for i, y := range b[:len(a)] {
		results[i] = a[i] == y != flip
	}
}

// lessRows tests a < b for each row, and negates that if flip. A single a or b serves every row.
func lessRows[T cmp.Ordered](results []bool, a, b []T, flip bool) {
	switch n := len(results); {
	case len(a) < n:
		x := a[0]
		for i, y := range b[:n] {
			results[i] = x < y != flip
		}
	case len(b) < n:
		y := b[0]
		for i, x := range a[:n] {
			results[i] = x < y != flip
		}
	default:
		for i, x := range a[:n] {
			results[i] = x < b[i] != flip
		}
	}
}

// compareFloats compares floats natively, unless there may be a NaN, which SQL orders differently.
func compareFloats[T float32 | float64](op Comparison, results []bool, a, b *vector.Vector) {
	if left, right := vector.Values[T](a), vector.Values[T](b); kernel.AllFinite(left) && kernel.AllFinite(right) {
		compareOrdered(op, results, left, right)
	} else {
		compareGenerally(op, results, a, b)
	}
}

func compareGenerally(op Comparison, results []bool, a, b *vector.Vector) {
	order := vector.NewComparer(a, b)
	accepted := acceptedOrders[op]
	last := b.Len() - 1
	for i := range results {
		results[i] = accepted[order(i, min(i, last))+1]
	}
}
