// Package aggregate is SQL's aggregate functions, and the signatures of its window functions.
//
// A Function accumulates rows in a State, which holds many groups side by side in flat
// slices, and later finalizes its results from it. Functions that need the same partial
// aggregates, as sum and avg do, can share one State. Every State can be exported as
// vectors and imported into another: that one mechanism merges the work of several
// cores, spills to disk, rolls groups up and slides a window's frame.
package aggregate

import (
	"context"

	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// A Function is an aggregate or window function, bound to its arguments' types.
type Function struct {
	Name string
	Type *types.Type
	// IgnoresDuplicates means that DISTINCT changes nothing.
	IgnoresDuplicates bool
	// OrderMatters means that the result depends on the order of the rows.
	OrderMatters bool
	// Grows means that a group's state grows with its rows, so that it is costly to merge.
	Grows bool
	// Descending is the direction of WITHIN GROUP. The binder sets it.
	Descending bool
	// Fractions are those that a percentile asks for, with NaN for a NULL. Interpolates means that it is continuous.
	Fractions    []float64
	Interpolates bool
	// Inputs is how many of the arguments a State reads. The rest are constants.
	Inputs int

	// stateName is the same for functions that can share a State, and empty for one that cannot.
	stateName    string
	newState     func(account *memory.Account) State
	result       func(r *resultRequest) (*vector.Vector, error)
	joinSegments segmentJoiner // for string_agg and array_agg; see InInputOrder
}

// A State is a Function's partial aggregate for each of many groups, which are
// numbered from 0. One goroutine changes it at a time; while none does, any
// number may call Export and Function.Result. Vectors that it is given may have
// any form, and are not kept. It raises its errors with fault.Raise.
type State interface {
	// Resize sets the number of groups. Those that it adds have no rows, so a size
	// of 0 starts afresh.
	Resize(groups int)
	// Add adds row i of args to groups[i], for each of groups.
	Add(arena *memory.Arena, groups []int32, args []*vector.Vector)
	// AddTo adds all n rows of args to one group.
	AddTo(arena *memory.Arena, group int32, args []*vector.Vector, n int)
	// Export returns a row for each of groups, valid until arena is reset.
	Export(arena *memory.Arena, groups []int32) []*vector.Vector
	// Import merges row i of an export into groups[i], as if its input rows came after the group's own. A
	// group may occur more than once.
	Import(arena *memory.Arena, groups []int32, exported []*vector.Vector)
}

// NewState returns a state of no groups. It charges account, which the caller closes.
func (f *Function) NewState(account *memory.Account) State { return f.newState(account) }

// SharesState reports whether, given the same inputs, f and other can read one State.
func (f *Function) SharesState(other *Function) bool {
	return f.stateName != "" && f.stateName == other.stateName
}

// Merge adds the rows of from[i] in source to into[i] in target, for each i. The
// two may be one state: all groups are read before any is changed.
func Merge(arena *memory.Arena, target State, into []int32, source State, from []int32) {
	target.Import(arena, into, source.Export(arena, from))
}

// A resultRequest asks for the final values of some groups of a State.
type resultRequest struct {
	*Function
	ctx    context.Context
	arena  *memory.Arena
	state  State
	groups []int32
}

// Result returns f's value for each of groups, as a flat vector that is valid
// until arena is reset. It leaves the state as it was.
func (f *Function) Result(
	ctx context.Context, arena *memory.Arena, state State, groups []int32,
) (*vector.Vector, error) {
	return f.result(&resultRequest{Function: f, ctx: ctx, arena: arena, state: state, groups: groups})
}

// exportedResult is the finalizer of a function whose exported state is already its result.
func exportedResult(r *resultRequest) (*vector.Vector, error) {
	return r.state.Export(r.arena, r.groups)[0], nil
}

// finalize builds a result vector from the value of each group, which is NULL unless known.
func finalize[T any](
	r *resultRequest, valueOf func(group int32) (value T, known bool, err error),
) (*vector.Vector, error) {
	values, nulls := memory.Alloc[T](r.arena, len(r.groups)), memory.Alloc[bool](r.arena, len(r.groups))
	for i, group := range r.groups {
		value, known, err := valueOf(group)
		if err != nil {
			return nil, err
		}
		values[i], nulls[i] = value, !known
	}
	return vector.Of(r.Type, values, anyOrNil(nulls)), nil
}

func anyOrNil(flags []bool) []bool {
	if vector.Any(flags) {
		return flags
	}
	return nil
}

// A rowByRow wraps a State so that AddTo goes through the general path, Add.
type rowByRow struct{ State }

func (s rowByRow) AddTo(arena *memory.Arena, group int32, args []*vector.Vector, n int) {
	s.Add(arena, repeated(arena, group, n), args)
}

// updateRowByRow switches off the single-group fast path, AddTo, of f's states.
func (f *Function) updateRowByRow() {
	newState, result := f.newState, f.result
	f.newState = func(account *memory.Account) State { return rowByRow{newState(account)} }
	f.result = func(r *resultRequest) (*vector.Vector, error) {
		r.state = r.state.(rowByRow).State
		return result(r)
	}
}
