package expr

import (
	"cmp"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/shearwater-sql/shearwater/internal/expr/sieve"
	"github.com/shearwater-sql/shearwater/internal/expr/types"
	"github.com/shearwater-sql/shearwater/internal/expr/vector"
	"github.com/shearwater-sql/shearwater/internal/memory"
)

// compareVectors compares flat vectors of one type, row by row. If b has a
// single row, that is compared with all of a's.
func compareVectors(arena *memory.Arena, op Comparison, a, b *vector.Vector) *vector.Vector {
	results, bNulls := memory.Alloc[bool](arena, a.Len()), b.Nulls
	if b.Len() == 1 {
		bNulls = b.Repeat(0, a.Len()).NullFlags(arena)
	}
	switch a.Type.Layout() {
	case types.Int32s:
		compareOrdered(op, results, vector.Values[int32](a), vector.Values[int32](b))
	case types.Int64s:
		compareOrdered(op, results, vector.Values[int64](a), vector.Values[int64](b))
	case types.Uint64s:
		compareOrdered(op, results, vector.Values[uint64](a), vector.Values[uint64](b))
	case types.Strings:
		compareOrdered(op, results, vector.Values[string](a), vector.Values[string](b))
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

// equalRows takes a single b for every row.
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

// lessRows takes a single a or b for every row.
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

// compareFloats leaves it to the general path if there may be a NaN.
func compareFloats[T float32 | float64](op Comparison, results []bool, a, b *vector.Vector) {
	if left, right := vector.Values[T](a), vector.Values[T](b); surelyFinite(left) && surelyFinite(right) {
		compareOrdered(op, results, left, right)
	} else {
		compareGenerally(op, results, a, b)
	}
}

func compareGenerally(op Comparison, results []bool, a, b *vector.Vector) {
	order, accepted, last := vector.NewComparer(a, b), acceptedOrders[op], b.Len()-1
	for i := range results {
		results[i] = accepted[order(i, min(i, last))+1]
	}
}

// A probe sets found to whether each row of a flat vector is in some set.
type probe func(v *vector.Vector, found []bool)

// newProbe returns the probe for values that are sorted and distinct.
func newProbe(arena *memory.Arena, values *vector.Vector) probe {
	switch values.Type.Layout() {
	case types.Int32s:
		return integerProbe(arena, vector.Values[int32](values))
	case types.Int64s:
		return integerProbe(arena, vector.Values[int64](values))
	case types.Strings:
		return hashProbe(arena, vector.Values[string](values), sketchTexts, func(s string) uint64 { return maphash.String(hashSeed, s) })
	default:
		return func(v *vector.Vector, found []bool) {
			order := vector.NewComparer(v, values)
			for i := range found {
				_, found[i] = sort.Find(values.Len(), func(j int) int { return order(i, j) })
			}
		}
	}
}

func integerProbe[T int32 | int64](arena *memory.Arena, members []T) probe {
	// A bitmap of this span stays in the core's cache.
	const widestBitmap = 1 << 21
	if len(members) == 0 || uint64(members[len(members)-1])-uint64(members[0]) >= widestBitmap {
		return hashProbe(arena, members, sketchIntegers[T], func(n T) uint64 { return mix(uint64(n)) })
	}
	low := uint64(members[0])
	set := sieve.NewBitmap(low, uint64(members[len(members)-1])-low, func(words int) []uint64 { return memory.Zeroed[uint64](arena, words) })
	sieve.Add(set, members)
	return func(v *vector.Vector, found []bool) { sieve.Test(set, vector.Values[T](v), found) }
}

// mix is seeded, so that no list can be made to collide.
func mix(n uint64) uint64 {
	hi, lo := bits.Mul64(n^mixSeed, goldenRatio)
	return hi ^ lo
}

var mixSeed = rand.Uint64()

// A sketch is sketchBits of a value that are far cheaper than its hash.
const sketchBits = 13

func sketchIntegers[T int32 | int64](sketches []uint16, values []T) {
	for i, n := range values {
		sketches[i] = uint16(uint64(n) * goldenRatio >> (64 - sketchBits))
	}
}

func sketchTexts(sketches []uint16, values []string) {
	for i, s := range values {
		word := uint64(len(s))
		if s != "" {
			word = word<<24 | uint64(s[0])<<16 | uint64(s[len(s)/2])<<8 | uint64(s[len(s)-1])
		}
		sketches[i] = uint16(word * goldenRatio >> (64 - sketchBits))
	}
}

// hashProbe looks up only the values whose sketch is some member's.
func hashProbe[T comparable](arena *memory.Arena, members []T, sketch func([]uint16, []T), hash func(T) uint64) probe {
	const fewMembers = 6 // for which comparing with each is quicker than hashing
	if len(members) <= fewMembers {
		return func(v *vector.Vector, found []bool) {
			for i, value := range vector.Values[T](v) {
				found[i] = slices.Contains(members, value)
			}
		}
	}
	// Each slot holds a member's position plus one, and at most a quarter are used.
	slots := memory.Zeroed[int32](arena, 4<<bits.Len(uint(len(members))))
	find := func(value T) *int32 {
		for at := hash(value); ; at++ {
			if slot := &slots[at&uint64(len(slots)-1)]; *slot == 0 || members[*slot-1] == value {
				return slot
			}
		}
	}
	possible, sketches := memory.Zeroed[bool](arena, 1<<sketchBits), memory.Alloc[uint16](arena, max(len(members), 256))
	sketch(sketches, members)
	for i, member := range members {
		*find(member), possible[sketches[i]] = int32(i+1), true
	}
	return func(v *vector.Vector, found []bool) {
		for values := range slices.Chunk(vector.Values[T](v), len(sketches)) {
			sketch(sketches, values)
			for i, value := range values {
				found[i] = possible[sketches[i]] && *find(value) != 0
			}
			found = found[len(values):]
		}
	}
}
