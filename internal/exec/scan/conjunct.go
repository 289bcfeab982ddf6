package scan

import (
	"cmp"
	"fmt"
	"iter"
	"math/bits"
	"slices"

	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// A conjunct is the terms of a filter that are pruned by, and evaluated, together.
type conjunct struct {
	predicate *expr.Expr
	slots     []int
	// optional marks a runtime or prune-only filter. A later operator applies its predicate
	// anyway and reports any failure, so the scan may drop it.
	optional bool
}

// A conjunctSet has a bit for each conjunct.
type conjunctSet uint64

const (
	maxConjuncts = 64
	// rowFilterConjunct is the index of a row-level security filter, which sees every row
	// first.
	rowFilterConjunct = 0
)

func (set conjunctSet) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for rest := set; rest != 0; rest &= rest - 1 {
			if !yield(rest.first()) {
				return
			}
		}
	}
}

func (set conjunctSet) first() int { return bits.TrailingZeros64(uint64(set)) }

// planConjuncts orders the filter. Terms that cannot fail go first, cheapest first. The rest
// keep their written order, so that x <> 0 still guards 10 / x.
func (s *scan) planConjuncts() {
	var safe, risky []*expr.Expr
	for _, term := range s.Filter {
		if term.MayFail() || term.IsVolatile() || s.mayFailToRead(term) {
			risky = append(risky, term)
		} else {
			safe = append(safe, term)
		}
	}
	for _, terms := range GroupByColumns(safe) {
		s.addConjunct(expr.And(terms...), false)
	}
	if s.enabled.pruning {
		s.addRuntimeFilters()
	}
	slices.SortStableFunc(s.conjuncts, func(a, b conjunct) int { return cmp.Compare(s.cost(a), s.cost(b)) })
	if s.RowFilter != nil {
		s.conjuncts = slices.Insert(s.conjuncts, rowFilterConjunct, conjunct{
			predicate: s.RowFilter, slots: s.slotsOf(s.RowFilter),
		})
		s.movable.first = rowFilterConjunct + 1
	}
	s.movable.end = min(len(s.conjuncts), maxConjuncts-1)
	for _, term := range risky {
		s.addConjunct(term, false)
	}
	if s.enabled.pruning {
		for _, hint := range s.PruningFilters {
			s.addConjunct(hint, true)
		}
	}
	if len(s.conjuncts) > maxConjuncts {
		var rest []*expr.Expr
		for _, conjunct := range s.conjuncts[maxConjuncts-1:] {
			if !conjunct.optional {
				rest = append(rest, conjunct.predicate)
			}
		}
		s.conjuncts = s.conjuncts[:maxConjuncts-1]
		s.addConjunct(expr.And(rest...), false)
	}
	s.yields = make([]conjunctYield, len(s.conjuncts))
}

// mayFailToRead reports whether reading a column of e involves a conversion that can fail.
func (s *scan) mayFailToRead(e *expr.Expr) bool {
	return slices.ContainsFunc(e.Columns(), func(id expr.ColumnID) bool {
		return s.Table.KnownFooters().MayFail(s.Sources[id])
	})
}

// addRuntimeFilters adds the runtime filters that joins have published, and the bound of a
// top-N.
func (s *scan) addRuntimeFilters() {
	for _, runtimeFilter := range s.RuntimeFilters {
		// Its column would be converted before the conjuncts that keep bad values out.
		if s.mayFailToRead(runtimeFilter.Target) {
			continue
		}
		current := s.query.RuntimeFilter(runtimeFilter)
		if runtimeFilter.Order != nil {
			if s.enabled.topN {
				s.topN = &topNBound{runtimeFilter, current, s.slotsOf(runtimeFilter.Target)}
				s.enabled.restrictForTopN()
			}
			continue
		}
		for _, term := range expr.Conjuncts(current.Load()) {
			s.addConjunct(s.withoutCast(bindRuntimeFilter(term, runtimeFilter)), true)
		}
	}
}

// withoutCast restates a list of a join's keys in the narrower type of the scan's column, since bloom filters
// and indexes hold values of that type.
func (s *scan) withoutCast(term *expr.Expr) *expr.Expr {
	if term.Op != expr.OpIn || term.Args[0].Op != expr.OpCall || !term.Args[0].Function.Lossless {
		return term
	}
	keys := make([]*expr.Expr, term.Value.Len())
	for i := range keys {
		keys[i] = expr.Constant(term.Value.Slice(i, i+1))
	}
	if narrowed, err := s.query.Env.In(term.Args[0], keys); err == nil {
		return narrowed
	}
	return term
}

// bindRuntimeFilter restates a runtime filter's predicate in the columns of the scan.
func bindRuntimeFilter(predicate *expr.Expr, runtimeFilter *plan.RuntimeFilter) *expr.Expr {
	return predicate.Replace(func(e *expr.Expr) *expr.Expr {
		if e.Op == expr.OpColumn {
			return runtimeFilter.Target
		}
		return nil
	})
}

func (s *scan) addConjunct(predicate *expr.Expr, optional bool) {
	s.conjuncts = append(s.conjuncts, conjunct{predicate, s.slotsOf(predicate), optional})
}

func (s *scan) slotsOf(e *expr.Expr) (slots []int) {
	for _, id := range e.Columns() {
		slots = append(slots, s.slot(id))
	}
	return slots
}

// GroupByColumns groups the terms that use the same columns, such as the two ends of a range.
func GroupByColumns(terms []*expr.Expr) (groups [][]*expr.Expr) {
	index := map[string]int{}
	for _, term := range terms {
		key := fmt.Sprint(slices.Sorted(slices.Values(term.Columns())))
		if _, seen := index[key]; !seen {
			index[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[key]] = append(groups[index[key]], term)
	}
	return groups
}

// cost estimates a conjunct's cost as the bytes that it reads, discounted if it is likely to
// be selective.
func (s *scan) cost(conjunct conjunct) (bytes int64) {
	for _, slot := range conjunct.slots {
		if source := s.sources[slot]; source.Partition == nil {
			bytes += s.Table.KnownFooters().ColumnBytes(source)
		}
	}
	if p := conjunct.predicate; p.Op == expr.OpIn || p.Op == expr.OpCompare && p.Comparison == expr.Equal {
		return bytes / 4
	}
	return bytes
}
