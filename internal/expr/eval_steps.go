package expr

import (
	"cmp"
	"slices"
	"sort"

	"github.com/shearwater-sql/shearwater/internal/expr/kernel"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// minSteps is the fewest conditions for which a search beats testing each.
const minSteps = 16

// A stepTable says which of many conditions a value passes first, where all compare one operand with
// constants, as in a CASE that maps codes or an OR of ranges.
//
// The constants, in order, cut the operand's values into regions, in each of which every condition is
// constant. Region 2i+1 is constant i, and region 2i is what lies between that and the one before.
type stepTable struct {
	operand   *node
	constants *vector.Vector
	// first has, for each region, the index of the first condition that holds there, or else conditions.
	first      []int32
	conditions int
	// taken is room for the result of rowsByStep.
	taken [][]int32
}

// A regionSpan is the regions from start up to end.
type regionSpan struct{ start, end int }

// stepOperand returns the one operand that a condition compares with constants, or nil.
func stepOperand(e *Expr) *Expr {
	switch {
	case e.Op == OpIn || e.Op == OpCompare && e.Comparison != NotDistinct && e.Args[1].IsValue():
		if operand := e.Args[0]; !operand.Type.IsNested() && !operand.IsVolatile() {
			return operand
		}
	case e.Op == OpAnd || e.Op == OpOr:
		operand := stepOperand(e.Args[0])
		differs := func(arg *Expr) bool { return !operand.Equal(stepOperand(arg)) }
		if operand != nil && !slices.ContainsFunc(e.Args[1:], differs) {
			return operand
		}
	}
	return nil
}

// leadingSteps returns how many of conditions have the first one's operand, or 1 if they are too few.
func leadingSteps(conditions []*Expr) (count int) {
	if len(conditions) < minSteps {
		return 1
	}
	operand := stepOperand(conditions[0])
	for count = 1; operand != nil && count < len(conditions) && operand.Equal(stepOperand(conditions[count])); {
		count++
	}
	if count < minSteps {
		return 1
	}
	return count
}

// compileConditions compiles the arguments of an OR, those of an AND, or the WHENs of a CASE. Each long run
// with one operand becomes one node, which has a stepTable and is true if any of them is, or for AND if all are.
func (ev *Evaluator) compileConditions(conditions []*Expr, op Op) (nodes []*node) {
	for len(conditions) > 0 {
		count := 1
		if !ev.disabled.stepSearch {
			count = leadingSteps(conditions)
		}
		if run := conditions[:count]; count == 1 {
			nodes = append(nodes, ev.compile(run[0]))
		} else {
			whole := &Expr{Op: op, Type: types.Bool, Args: run}
			if op == OpAnd {
				run = []*Expr{whole}
			}
			operand := ev.compile(stepOperand(conditions[0]))
			n := ev.newNode(whole, []*node{operand})
			n.steps = newStepTable(operand, run)
			nodes = append(nodes, n)
		}
		conditions = conditions[count:]
	}
	return nodes
}

func newStepTable(operand *node, conditions []*Expr) *stepTable {
	var constants []*vector.Vector
	for _, condition := range conditions {
		constants = appendConstants(constants, condition)
	}
	t := &stepTable{operand: operand, conditions: len(conditions)}
	t.constants = sortedDistinct(kernel.Concat(nil, operand.Type, constants))
	t.first = slices.Repeat([]int32{int32(len(conditions))}, t.regions())
	// open leads from a region to the next that has no condition yet, as in a union-find.
	open := vector.Sequence(nil, 0, t.regions()+1)
	nextOpen := func(region int) int {
		for int(open[region]) != region {
			open[region] = open[open[region]]
			region = int(open[region])
		}
		return region
	}
	for i, condition := range conditions {
		for _, span := range t.spansOf(condition) {
			for region := nextOpen(span.start); region < span.end; region = nextOpen(region) {
				t.first[region] = int32(i)
				open[region]++
			}
		}
	}
	return t
}

func appendConstants(constants []*vector.Vector, e *Expr) []*vector.Vector {
	switch e.Op {
	case OpIn:
		return append(constants, e.Value)
	case OpCompare:
		return append(constants, e.Args[1].Value)
	default:
		for _, arg := range e.Args {
			constants = appendConstants(constants, arg)
		}
		return constants
	}
}

func (t *stepTable) regions() int { return 2*t.constants.Len() + 1 }

// spansOf returns the regions in which a condition is true. They may overlap, and are in no order.
func (t *stepTable) spansOf(e *Expr) (spans []regionSpan) {
	switch e.Op {
	case OpIn:
		for _, region := range t.locate(nil, e.Value) {
			spans = append(spans, regionSpan{int(region), int(region) + 1})
		}
	case OpOr:
		for _, arg := range e.Args {
			spans = append(spans, t.spansOf(arg)...)
		}
	case OpAnd:
		for _, arg := range e.Args {
			spans = append(spans, t.complement(t.spansOf(arg))...)
		}
		return t.complement(spans)
	default:
		comparison, at := e.Comparison, int(t.locate(nil, e.Args[1].Value)[0])
		if comparison == Less || comparison == LessOrEqual || comparison == NotEqual {
			spans = append(spans, regionSpan{0, at})
		}
		if comparison == Equal || comparison == LessOrEqual || comparison == GreaterOrEqual {
			spans = append(spans, regionSpan{at, at + 1})
		}
		if comparison == Greater || comparison == GreaterOrEqual || comparison == NotEqual {
			spans = append(spans, regionSpan{at + 1, t.regions()})
		}
	}
	return spans
}

func (t *stepTable) complement(spans []regionSpan) (gaps []regionSpan) {
	slices.SortFunc(spans, func(a, b regionSpan) int { return cmp.Compare(a.start, b.start) })
	covered := 0
	for _, span := range append(spans, regionSpan{t.regions(), t.regions()}) {
		if span.start > covered {
			gaps = append(gaps, regionSpan{covered, span.start})
		}
		covered = max(covered, span.end)
	}
	return gaps
}

// locate returns the region of each row of a flat vector. That of a NULL is arbitrary.
func (t *stepTable) locate(arena *memory.Arena, v *vector.Vector) []int32 {
	regions := memory.Alloc[int32](arena, v.Len())
	switch v.Type.PhysicalType() {
	case types.Int32s:
		locateOrdered(regions, vector.Values[int32](v), vector.Values[int32](t.constants))
	case types.Int64s:
		locateOrdered(regions, vector.Values[int64](v), vector.Values[int64](t.constants))
	case types.Strings:
		locateOrdered(regions, vector.Values[string](v), vector.Values[string](t.constants))
	default:
		order := vector.NewComparer(v, t.constants)
		for i := range regions {
			at, found := sort.Find(t.constants.Len(), func(j int) int { return order(i, j) })
			regions[i] = int32(2*at) + int32(vector.Bit(found))
		}
	}
	return regions
}

func locateOrdered[T int32 | int64 | string](regions []int32, values, constants []T) {
	for i, value := range values {
		at, found := slices.BinarySearch(constants, value)
		regions[i] = int32(2*at) + int32(vector.Bit(found))
	}
}

// firstPassed returns, for each row of f, the index of the first condition that it passes, or else their
// count. It also flags the rows whose operand is NULL.
func (ev *Evaluator) firstPassed(t *stepTable, f rowSubset) (first []int32, nulls []bool, _ error) {
	v, err := ev.eval(t.operand, f)
	if err != nil {
		return nil, nil, err
	}
	v = v.Flatten(f.arena)
	first = t.locate(f.arena, v)
	vector.Gather(first, t.first, first)
	for i, isNull := range v.Nulls {
		if isNull {
			first[i] = int32(t.conditions)
		}
	}
	return first, v.Nulls, nil
}

func (ev *Evaluator) evalSteps(t *stepTable, f rowSubset) (*vector.Vector, error) {
	first, nulls, err := ev.firstPassed(t, f)
	passes := memory.Alloc[bool](f.arena, len(first))
	for i, condition := range first {
		passes[i] = int(condition) < t.conditions
	}
	return vector.Of(types.Bool, passes, nulls), err
}

// rowsByStep returns the rows of open that first pass each condition, and then those that pass none.
func (ev *Evaluator) rowsByStep(t *stepTable, f rowSubset, open []int32) ([][]int32, error) {
	first, _, err := ev.firstPassed(t, f.subset(open))
	if err != nil {
		return nil, err
	}
	counts := memory.Zeroed[int32](f.arena, t.conditions+1)
	for _, condition := range first {
		counts[condition]++
	}
	t.taken = t.taken[:0]
	room := memory.Alloc[int32](f.arena, len(open))
	for _, count := range counts {
		t.taken, room = append(t.taken, room[:0:count]), room[count:]
	}
	for i, condition := range first {
		t.taken[condition] = append(t.taken[condition], open[i])
	}
	return t.taken, nil
}
