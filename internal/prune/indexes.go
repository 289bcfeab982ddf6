package prune

import (
	"slices"

	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// maxSubstrings is the most texts that are looked up for one test.
const maxSubstrings = 64

// requireValue narrows the outcomes of a test that is true only where e is one of some values.
func (v *evaluator) requireValue(possible []outcomes, e *expr.Expr, values *vector.Vector) {
	switch {
	case e.Op == expr.OpColumn:
		if mayHold := v.column(e.Column).MayHoldValue; mayHold != nil && mayBeTrue(possible) {
			ruleOut(possible, mayHold(values))
		}
	case e.Type.Kind == types.TextKind: // as in lower(email) = 'x'
		v.requireSubstrings(possible, e, func() [][]string {
			return [][]string{vector.Values[string](values.Flatten(v.arena))}
		})
	}
}

// requireSubstrings narrows the outcomes of a test that is true only where e contains, ignoring case, one
// text from each element of substrings.
func (v *evaluator) requireSubstrings(possible []outcomes, e *expr.Expr, substrings func() [][]string) {
	for e.Op == expr.OpCall && e.Function.IsExcerpt {
		e = e.Args[0]
	}
	if e.Op != expr.OpColumn || v.column(e.Column).MayHoldText == nil {
		return
	}
	lookups := 0
	for _, choices := range substrings() {
		if lookups += len(choices); lookups > maxSubstrings || !mayBeTrue(possible) {
			return
		}
		ruleOut(possible, v.mayHoldAny(v.column(e.Column).MayHoldText, choices))
	}
}

// mayHoldAny reports for each zone whether it may hold one of some texts. It returns nil if it cannot tell.
func (v *evaluator) mayHoldAny(mayHold func(text string) []bool, texts []string) []bool {
	some := memory.Zeroed[bool](v.arena, v.zones.Len)
	for _, text := range texts {
		may := mayHold(text)
		if may == nil {
			return nil
		}
		for zone := range some {
			some[zone] = some[zone] || may[zone]
		}
	}
	return some
}

func mayBeTrue(possible []outcomes) bool {
	return slices.ContainsFunc(possible, func(may outcomes) bool { return may&isTrue != 0 })
}

// ruleOut makes a test false, where it might have been true, in the zones that lack what it needs.
func ruleOut(possible []outcomes, mayHold []bool) {
	for zone, may := range mayHold {
		if !may && possible[zone]&isTrue != 0 {
			possible[zone] = possible[zone]&^isTrue | isFalse
		}
	}
}
