package window

import (
	"slices"

	"github.com/shearwater-sql/shearwater/internal/expr/aggregate"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/vector"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// A stream computes a large partition on all workers, a piece of its sorted rows each.
// Workers sort their pieces and compute the calls at the same time. In between they take turns: each
// joins the carry of the piece before to its own rows, and sums those up in a carry for the next.
type stream struct {
	reach
	account *memory.Account
	carry   *carry
}

// A carry is what one piece hands to the next.
type carry struct {
	prefix
	account *memory.Account
	// tail has the rows that follow prefix, and is nil if there are none. The first emitted of them
	// are there only to be looked back at.
	tail    *vector.Batch
	emitted int
}

// A prefix sums up the rows of a partition that come before a piece of it.
type prefix struct {
	rows int64
	// The piece's first row follows peerGroups whole groups, and peers rows of its own.
	peerGroups, peers int64
	// states has the exported state of each aggregate whose frame starts at the first row, and the
	// result of each such first_value or nth_value whose row has passed.
	states statesByCall
}

type statesByCall map[*plan.WindowCall][]*vector.Vector

// next returns a piece of the sorted rows, with the carried rows before it, and the rows of it that
// are now due. The partition has total rows in all. Call it for each piece in order.
func (s *stream) next(
	e *workerState, arena *memory.Arena, sorted *vector.Batch, total int64,
) (_ *partitions, from, to int) {
	in := s.carry
	if in.tail != nil {
		sorted = concatenate(arena, in.tail, sorted)
	}
	p := newPartitions(e, arena, sorted)
	p.before, p.rowsAfter = in.prefix, total-in.rows-int64(sorted.Len)
	p.before.states = in.states.clone(arena)
	from, to = in.emitted, sorted.Len
	if s.carry = new(carry); p.rowsAfter > 0 {
		to = max(s.completeRows(p), from)
		s.carry = s.carryAfter(p, sorted, to)
	}
	in.account.Close()
	return p, from, to
}

// carryAfter returns the carry of a piece whose first rows have been emitted.
func (s *stream) carryAfter(p *partitions, sorted *vector.Batch, emitted int) *carry {
	out, dropped := &carry{account: s.account.Child()}, s.needlessRows(p, emitted)
	if s.peers || s.ranks {
		groups := p.peerGroups()
		first := groups.len()
		if dropped < sorted.Len {
			first = int(groups.of[dropped])
		}
		if s.peers {
			dropped = int(groups.starts[first]) // the tail starts with a whole peer group
		}
		out.peerGroups, out.peers = p.before.peerGroups+int64(first), int64(dropped)-int64(groups.starts[first])
		if first == 0 {
			out.peers += p.before.peers
		}
	}
	out.rows, out.emitted = p.before.rows+int64(dropped), emitted-dropped
	held := memory.NewArena(out.account)
	if dropped < sorted.Len {
		out.tail = concatenate(held, sorted.Slice(dropped, sorted.Len))
	}
	out.states = statesByCall{}
	for i := range p.node.Calls {
		call := &p.node.Calls[i]
		switch row, isFixed := fixedRow(p.node, call); {
		case isFixed && row < p.before.rows:
			out.states[call] = p.before.states[call]
		case isFixed && row < out.rows:
			at := int(row - p.before.rows)
			out.states[call] = []*vector.Vector{p.evaluate(call.Args[0], at, at+1)}
		case aggregate.Is(call.Function.Name) && p.node.EffectiveFrame(call.Frame).Start.Unbounded:
			out.states[call] = p.stateOfFirst(call, dropped)
		}
	}
	out.states = out.states.clone(held)
	return out
}

// stateOfFirst returns the exported state of an aggregate over the prefix and the first rows.
func (p *partitions) stateOfFirst(call *plan.WindowCall, rows int) []*vector.Vector {
	a, only := p.newAggregation(call), []int32{0}
	state := a.newState(1)
	a.addPrefix(state, only)
	inputs, _ := slices.BinarySearch(a.inputs.sources, int32(rows))
	p.inBatches(inputs, func(start, end int) {
		state.AddTo(p.worker.Arena, 0, a.inputs.Slice(start, end).Columns, end-start)
	})
	return state.Export(p.arena, only)
}

// addPrefix merges the state of the rows before the piece into each of groups.
func (a *aggregation) addPrefix(state aggregate.State, groups []int32) {
	if a.prefixState == nil {
		return
	}
	repeated := make([]*vector.Vector, len(a.prefixState))
	for i, column := range a.prefixState {
		repeated[i] = column.Repeat(0, len(groups))
	}
	state.Import(a.worker.Arena, groups, repeated)
}

func concatenate(arena *memory.Arena, batches ...*vector.Batch) *vector.Batch {
	whole := &vector.Batch{}
	for _, batch := range batches {
		whole.Len += batch.Len
	}
	for i, first := range batches[0].Columns {
		column := vector.NewBuilder(arena, first.Type)
		column.Reserve(whole.Len)
		for _, batch := range batches {
			column.Append(batch.Columns[i])
		}
		whole.Columns = append(whole.Columns, column.Vector())
	}
	return whole
}

func (states statesByCall) clone(arena *memory.Arena) statesByCall {
	clones := make(statesByCall, len(states))
	for call, columns := range states {
		for _, column := range columns {
			clones[call] = append(clones[call], column.Clone(arena))
		}
	}
	return clones
}
