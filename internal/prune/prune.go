// Package prune decides from statistics which rows need not be read.
//
// One evaluator serves partition pruning, zone maps (min/max statistics), the page
// index, bloom filters, dictionaries and the server's own indexes. It evaluates a predicate over a series of
// zones, which may be files, row groups or runs of rows between page boundaries,
// from whatever is known of each column there: its one value, its bounds, its
// bloom filter, its dictionary.
//
// For each zone it tracks which of true, false and NULL the predicate may yield.
// Keeping the three apart is what makes NOT safe: "may be true" has no negation,
// but "may be false" is its mirror. Every rule errs towards more outcomes, so
// whatever is not understood is read.
package prune

import (
	"math"

	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// A Verdict says for which of a zone's rows a predicate is true.
type Verdict uint8

// The verdicts.
const (
	Maybe Verdict = iota
	NoRow
	EveryRow
)

// Zones are sets of rows, such as files or row groups, with their statistics.
type Zones struct {
	Len int
	// Column returns a column's statistics. One evaluation calls it at most once for each column.
	Column func(id expr.ColumnID) ColumnStats
}

// ColumnStats is what is known of one column in each zone. Any part may be nil.
type ColumnStats struct {
	// Value holds the value that all rows of a zone share.
	Value  *vector.Vector
	Bounds *vector.Bounds
	// MayContain reports whether any zone may hold one of the values.
	MayContain func(values *vector.Vector) bool
	// Dictionary returns every value, NULL included, that any zone may hold, or nil.
	Dictionary func() *vector.Vector
	// MayHoldValue reports for each zone whether it may hold one of the values, and MayHoldText whether
	// any of its values may contain the text, ignoring case. Either returns nil if it cannot tell.
	MayHoldValue func(values *vector.Vector) []bool
	MayHoldText  func(text string) []bool
}

// An evaluator interprets expressions over the statistics of zones, in place of their rows.
type evaluator struct {
	arena *memory.Arena
	zones Zones
	stats map[expr.ColumnID]ColumnStats
}

func newEvaluator(arena *memory.Arena, zones Zones) *evaluator {
	return &evaluator{arena, zones, map[expr.ColumnID]ColumnStats{}}
}

func (v *evaluator) column(id expr.ColumnID) ColumnStats {
	stats, asked := v.stats[id]
	if !asked {
		stats = v.zones.Column(id)
		v.stats[id] = stats
	}
	return stats
}

// Evaluate returns a verdict on predicate for each zone.
func Evaluate(arena *memory.Arena, predicate *expr.Expr, zones Zones) []Verdict {
	verdicts := memory.Zeroed[Verdict](arena, zones.Len)
	if zones.Len == 0 {
		return verdicts
	}
	v := newEvaluator(arena, zones)
	possible := v.outcomes(predicate)
	for _, column := range repeatedFloats(predicate) {
		v.separateNaN(predicate, column, possible)
	}
	for zone, may := range possible {
		switch {
		case may&isTrue == 0:
			verdicts[zone] = NoRow
		case may == isTrue:
			verdicts[zone] = EveryRow
		}
	}
	return verdicts
}

// repeatedFloats returns the first few floating-point columns that predicate
// mentions more than once.
func repeatedFloats(predicate *expr.Expr) (repeated []*expr.Expr) {
	const maxColumns = 4
	mentions := map[expr.ColumnID]int{}
	predicate.Walk(func(e *expr.Expr) bool {
		if e.Op == expr.OpColumn && e.Type.IsFloat() {
			mentions[e.Column]++
			if mentions[e.Column] == 2 && len(repeated) < maxColumns {
				repeated = append(repeated, e)
			}
		}
		return true
	})
	return repeated
}

// separateNaN narrows possible by evaluating a column's numbers and its NaNs apart.
// Few writers count NaNs, and without this x BETWEEN 5 AND 7 could never skip
// values from 1 to 3: a NaN might pass the first test, and a number the second.
func (v *evaluator) separateNaN(predicate, column *expr.Expr, possible []outcomes) {
	stats := v.column(column.Column)
	if stats.Bounds == nil {
		return
	}
	defer func() { v.stats[column.Column] = stats }()

	numbers := *stats.Bounds
	numbers.Facts = v.mapFacts(numbers.Facts, func(f vector.Facts) vector.Facts { return f | vector.NoNaNs })
	v.stats[column.Column] = ColumnStats{Bounds: &numbers}
	ofNumbers := v.outcomes(predicate)

	nan := vector.One(types.Float64, math.NaN())
	if column.Type.Kind == types.Float32Kind {
		nan = vector.One(types.Float32, float32(math.NaN()))
	}
	v.stats[column.Column] = ColumnStats{Value: nan.Repeat(0, v.zones.Len)}
	ofNaN := v.outcomes(predicate)

	for zone := range possible {
		possible[zone] &= ofNumbers[zone] | ofNaN[zone]
	}
}
