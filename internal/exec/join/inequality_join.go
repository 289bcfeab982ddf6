package join

import (
	"cmp"
	"slices"
	"sort"

	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/vector"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// A band is the index of an inequality join. It sorts each key's build rows so that each probe row is
// compared with only a range of them: x BETWEEN low AND high takes two binary searches instead
// of a pass over all rows.
//
// Rows are sorted by the build operand of AtMost, which gives the end of a range. The running
// maximum of the build operand of AtLeast is sorted too, and gives the start. The range may hold
// rows that do not match, so the join's condition is still applied. A tree skips long stretches of them.
type band struct {
	// rowIDs are the build rows with no NULL operand, except of an open inequality. Those of key k are
	// from starts[k] up to starts[k+1], sorted.
	starts, rowIDs []int32
	// lows holds AtMost's operand and highest the running maximum of AtLeast's, for each of
	// rowIDs. Either is nil if the join lacks that inequality.
	lows, highest *vector.Vector
	// tree is nil unless the join has both.
	tree *intervalTree
}

// newBand sorts the table's rows for an inequality join. It returns nil if the join has no
// inequality, or if an operand cannot be evaluated for some row.
func (t *joinTable) newBand(arena *memory.Arena) (*band, error) {
	if t.AtMost == nil && t.AtLeast == nil || t.rows < 2 {
		return nil, nil
	}
	all := pairs{len: t.rows, build: vector.Sequence(arena, 0, t.rows)}
	var operands [2]*vector.Vector
	var nulls []bool
	for i, inequality := range []*plan.Inequality{t.AtMost, t.AtLeast} {
		if inequality != nil {
			operand, err := t.evaluateOperand(arena, inequality.Right, nil, all)
			if operand == nil {
				return nil, err
			}
			operands[i] = operand
			if !inequality.IsOpen {
				nulls = vector.Either(arena, nulls, operand.Nulls)
			}
		}
	}
	b := &band{starts: memory.Alloc[int32](arena, t.numbers+1), rowIDs: memory.Alloc[int32](arena, t.rows)[:0]}
	for key := range t.numbers {
		b.starts[key] = int32(len(b.rowIDs))
		for row := t.starts[key]; row < t.starts[key+1]; row++ {
			id := row
			if t.rowIDs != nil {
				id = t.rowIDs[row]
			}
			if nulls == nil || !nulls[id] {
				b.rowIDs = append(b.rowIDs, id)
			}
		}
	}
	b.starts[t.numbers] = int32(len(b.rowIDs))
	lows, highs := operands[0], operands[1]
	var highest []int32
	if highs != nil {
		highest = memory.Alloc[int32](arena, len(b.rowIDs))
	}
	tasks := min(t.numbers, 4*t.query.Workers, t.rows/minParallelRows+1)
	err := t.query.RunTasks(tasks, func(w *pipeline.Worker, task int) error {
		b.sortKeys(w, t.numbers*task/tasks, t.numbers*(task+1)/tasks, lows, highs, highest)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if lows != nil {
		b.lows = vector.Dictionary(lows, b.rowIDs).Flatten(arena)
	}
	if highs != nil {
		b.highest = vector.Dictionary(highs, highest).Flatten(arena)
	}
	if lows != nil && highs != nil {
		b.tree = newIntervalTree(arena, b.rowIDs, highs)
	}
	return b, nil
}

// sortKeys sorts the rows of the keys from first up to end by lows, or else by highs. Unless highs is nil,
// it then sets highest to the row that has the running maximum.
func (b *band) sortKeys(w *pipeline.Worker, first, end int, lows, highs *vector.Vector, highest []int32) {
	order, steps := cmp.Or(lows, highs), uint16(0)
	compare := operandComparer(order, order, lows == nil)
	byOrder := func(i, k int32) int {
		if steps++; steps == 0 {
			fault.Check(w.Yield())
		}
		return cmp.Or(compare(int(i), int(k)), cmp.Compare(i, k))
	}
	for key := first; key < end; key++ {
		slices.SortFunc(b.rowIDs[b.starts[key]:b.starts[key+1]], byOrder)
	}
	if highs == nil {
		return
	}
	compare = operandComparer(highs, highs, true)
	for key := first; key < end; key++ {
		for i := b.starts[key]; i < b.starts[key+1]; i++ {
			highest[i] = b.rowIDs[i]
			if i > b.starts[key] && compare(int(b.rowIDs[i]), int(highest[i-1])) < 0 {
				highest[i] = highest[i-1]
			}
		}
	}
}

// operandComparer compares operands, of which a NULL is an open end: above all values, or else below.
func operandComparer(a, b *vector.Vector, isAbove bool) func(i, k int) int {
	compare := vector.NewComparer(a, b)
	if a.Nulls == nil && b.Nulls == nil {
		return compare
	}
	return func(i, k int) int {
		switch aIsOpen, bIsOpen := a.IsNull(i), b.IsNull(k); {
		case !aIsOpen && !bIsOpen:
			return compare(i, k)
		case aIsOpen == bIsOpen:
			return 0
		case aIsOpen == isAbove:
			return 1
		default:
			return -1
		}
	}
}

// evaluateOperand evaluates one operand of an inequality. On a data error it returns nil and no
// error, because another condition may rule out the offending row.
func (t *joinTable) evaluateOperand(
	arena *memory.Arena, operand *expr.Expr, probe []*vector.Vector, rows pairs,
) (*vector.Vector, error) {
	columns := columnsOf(operand)
	input := t.newProjection(columns).of(arena, probe, t.columns, rows)
	values, err := expr.Evaluate(arena, operand, plan.ColumnIDs(columns), input)
	switch {
	case err == nil:
		return values.Flatten(arena), nil
	case fault.KindOf(err) == fault.Value:
		return nil, nil
	default:
		return nil, err
	}
}

// bandCursor returns a cursor that pairs each row of keyed with the range of its key's rows that may match it.
func (t *joinTable) bandCursor(arena *memory.Arena, probe *vector.Batch, keyed pairs) (*pairCursor, error) {
	b := t.band
	c := newPairCursor(arena, keyed, b.starts, b.rowIDs)
	search := func(inequality *plan.Inequality, ascending *vector.Vector, passed int, bounds []int32) error {
		if inequality == nil {
			return nil
		}
		values, err := t.evaluateOperand(arena, inequality.Left, probe.Columns, keyed)
		if values == nil {
			return err
		}
		compare := operandComparer(ascending, values, inequality == t.AtLeast)
		for i, first := range c.next {
			// A NULL finds just the open ends.
			if values.IsNull(i) && !inequality.IsOpen {
				c.end[i] = first
				continue
			}
			isPast := func(k int) bool { return compare(int(first)+k, i) >= passed }
			bounds[i] = first + int32(sort.Search(int(c.end[i]-first), isPast))
		}
		if inequality == t.AtLeast && b.tree != nil && c.longestRange() > 2*leafRows {
			c.seek = b.tree.seeker(arena, probe.Len, c.rows, values)
		}
		return nil
	}
	if err := search(t.AtMost, b.lows, 1, c.end); err != nil {
		return nil, err
	}
	return c, search(t.AtLeast, b.highest, 0, c.next)
}
