package window

import (
	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/vector"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// candidateValues returns a builder of e for every row, and then a NULL.
func (p *partitions) candidateValues(e *expr.Expr) (values *vector.Builder, null int32) {
	values = vector.NewBuilder(p.arena, e.Type)
	values.Reserve(p.rows.Len + 2) // a default may follow
	p.appendAll(values, e)
	values.AppendNull()
	return values, int32(p.rows.Len)
}

// leadOrLag implements lead if direction is 1, and lag if it is -1.
func (p *partitions) leadOrLag(args []*expr.Expr, direction int) result {
	choices, null := p.candidateValues(args[0])
	// The defaults follow the NULL: one for all rows if stride is 0, or one for each row if it
	// is 1.
	stride := 0
	if otherwise := args[2]; otherwise.Op == expr.OpConstant {
		choices.Append(otherwise.Value)
	} else {
		stride = 1
		p.appendAll(choices, otherwise)
	}
	values := choices.Vector()
	return func(start, end int) *vector.Vector {
		offsets := p.evaluate(args[1], start, end).Flatten(p.worker.Arena)
		rows := memory.Alloc[int32](p.worker.Arena, end-start)
		for i, offset := range vector.Values[int64](offsets) {
			row := start + i
			first, last := p.partition.around(row)
			switch at := row + direction*int(min(max(offset, -int64(null)), int64(null))); {
			case offsets.Nulls != nil && offsets.Nulls[i]:
				rows[i] = null
			case at < int(first) || at >= int(last):
				rows[i] = null + 1 + int32(stride*row)
			default:
				rows[i] = int32(at)
			}
		}
		return vector.Dictionary(values, rows)
	}
}

// valueInFrame implements first_value, last_value and nth_value. It returns the call's first
// argument at the row that choose picks from each frame, or NULL if that row is outside the
// frame.
func (p *partitions) valueInFrame(call *plan.WindowCall, choose func(start int, from, to []int32) []int32) result {
	if passed := p.before.states[call]; passed != nil {
		return func(start, end int) *vector.Vector { return passed[0].Repeat(0, end-start) }
	}
	choices, null := p.candidateValues(call.Args[0])
	values, frames := choices.Vector(), p.framer(call.Frame)
	return func(start, end int) *vector.Vector {
		from, to := frames(start, end)
		rows := choose(start, from, to)
		for i, row := range rows {
			if row >= to[i] {
				rows[i] = null
			}
		}
		return vector.Dictionary(values, rows)
	}
}

func lastRows(_ int, from, to []int32) []int32 {
	for i := range from {
		from[i] = max(from[i], to[i]-1)
	}
	return from
}

func (p *partitions) nthRows(call *plan.WindowCall, start int, from, to []int32) []int32 {
	positions := p.evaluate(call.Args[1], start, start+len(from)).Flatten(p.worker.Arena)
	var passed int64
	if _, isFixed := fixedRow(p.node, call); isFixed {
		passed = p.before.rows
	}
	for i, n := range vector.Values[int64](positions) {
		if isPositive("nth_value", positions, i, n) {
			from[i] += int32(min(n-1-passed, int64(to[i]-from[i])))
		} else {
			from[i] = to[i]
		}
	}
	return from
}
