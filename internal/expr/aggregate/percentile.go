package aggregate

import (
	"math"

	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// picks are the rows of a ranker that were chosen as results. A NULL result has none.
type picks struct {
	rows  []int32
	nulls []bool
}

func newPicks(arena *memory.Arena, n int) picks {
	p := picks{memory.Zeroed[int32](arena, n), memory.Alloc[bool](arena, n)}
	vector.Fill(p.nulls, true)
	return p
}

func (p picks) set(i int, row int32) { p.rows[i], p.nulls[i] = row, false }

func modeOfValues(r *resultRequest) (*vector.Vector, error) {
	values, modes := r.state.(*listState).newRowRanker(r), newPicks(r.arena, len(r.groups))
	for i, group := range r.groups {
		if values.load(group) > 0 {
			modes.set(i, values.mode(r.Descending))
		}
	}
	return values.values(r.arena, modes), nil
}

// percentiles are the fractions that a call asks for.
type percentiles struct {
	// fractions has NaN for a NULL.
	fractions  []float64
	continuous bool
	// asList means that the result is a list, with a value for each fraction.
	asList bool
}

func (p percentiles) result(r *resultRequest) (*vector.Vector, error) {
	each := len(p.fractions)
	lower, upper := newPicks(r.arena, len(r.groups)*each), newPicks(r.arena, len(r.groups)*each)
	weights := memory.Zeroed[float64](r.arena, len(r.groups)*each)
	values, empty := r.state.(rankable).newRanker(r, 2*each), memory.Alloc[bool](r.arena, len(r.groups))
	for i, group := range r.groups {
		n := values.load(group)
		empty[i] = n == 0
		at := func(position float64) int32 {
			if r.Descending {
				return values.at(n - 1 - int(position))
			}
			return values.at(int(position))
		}
		for k, fraction := range p.fractions {
			switch out := i*each + k; {
			case n == 0 || math.IsNaN(fraction):
			case p.continuous:
				position := fraction * float64(n-1)
				lower.set(out, at(math.Floor(position)))
				upper.set(out, at(math.Ceil(position)))
				weights[out] = position - math.Floor(position)
			default:
				lower.set(out, at(max(math.Ceil(fraction*float64(n))-1, 0)))
			}
		}
	}
	v := values.values(r.arena, lower)
	if p.continuous {
		v = interpolable(r.arena, v)
		if err := interpolate(v, interpolable(r.arena, values.values(r.arena, upper)), weights); err != nil {
			return nil, err
		}
	}
	if !p.asList {
		return v, nil
	}
	spans := memory.Alloc[types.Span](r.arena, len(r.groups))
	for i := range spans {
		spans[i] = types.Span{Start: int32(i * each), Len: int32(each)}
	}
	lists := vector.Of(r.Type, spans, anyOrNil(empty))
	lists.Children = []*vector.Vector{v}
	return lists, nil
}

// interpolable returns a flat vector of integers as doubles, and any other as it is.
func interpolable(arena *memory.Arena, v *vector.Vector) *vector.Vector {
	if !v.Type.IsInteger() {
		return v
	}
	doubles := memory.Alloc[float64](arena, v.Len())
	for i, value := range vector.Values[int32](v) {
		doubles[i] = float64(value)
	}
	return vector.Of(types.Float64, doubles, v.Nulls)
}

// interpolate moves each of lower towards upper, by its weight.
func interpolate(lower, upper *vector.Vector, weights []float64) (err error) {
	if lower.Type.Kind == types.IntervalKind {
		from, to := vector.Values[types.Duration](lower), vector.Values[types.Duration](upper)
		for i := 0; i < len(weights) && err == nil; i++ {
			from[i], err = betweenIntervals(from[i], to[i], weights[i])
		}
		return err
	}
	from, to := vector.Values[float64](lower), vector.Values[float64](upper)
	for i, weight := range weights {
		if weight > 0 {
			from[i] += weight * (to[i] - from[i])
		}
	}
	return nil
}

func allNull(r *resultRequest) (*vector.Vector, error) {
	return vector.AllNull(r.arena, r.Type, len(r.groups)), nil
}
