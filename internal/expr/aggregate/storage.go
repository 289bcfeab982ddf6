package aggregate

import (
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// A perGroup holds a T for each group. The zero T stands for no rows.
type perGroup[T any] struct {
	account *memory.Account
	of      []T
}

func (c *perGroup[T]) Resize(groups int) {
	before := len(c.of)
	c.of = memory.Grow(c.account, c.of, groups)
	// Clearing dropped groups frees what they refer to. Added groups are zero already, but writing first
	// avoids the two page faults of reading a fresh page and then writing it.
	clear(c.of[min(before, groups):max(before, groups)])
}

// Reserve preallocates a state for a number of groups, if the state supports that.
func Reserve(state State, groups int) {
	if s, canReserve := state.(interface{ reserve(groups int) }); canReserve {
		s.reserve(groups)
	}
}

// A Collector is a State that keeps its rows' values, so that its groups differ in size.
type Collector interface {
	// Collected returns how many values a group has, in some unit of the state's own.
	Collected(group int) int
}

// FixedBytes returns how much of the states' memory is in blocks that are never copied in order to grow.
func FixedBytes(states []State) (bytes int64) {
	for _, state := range states {
		if s, isChained := state.(interface{ fixedBytes() int64 }); isChained {
			bytes += s.fixedBytes()
		}
	}
	return bytes
}

// Recycle returns the pooled memory of states that will not be used again.
func Recycle(states []State) {
	for _, state := range states {
		if s, hasPooled := state.(interface{ recycle() }); hasPooled {
			s.recycle()
		}
	}
}

func (c *perGroup[T]) reserve(groups int) {
	c.of = memory.Grow(c.account, c.of, max(groups, len(c.of)))[:len(c.of)]
}

// gather returns copies of the values of groups. T holds no pointers.
func (c *perGroup[T]) gather(arena *memory.Arena, groups []int32) []T {
	copies := memory.Alloc[T](arena, len(groups))
	vector.Gather(copies, c.of, groups)
	return copies
}

// pairType is the vector type that carries 16 opaque bytes of exported state.
var pairType = types.DecimalOf(types.MaxPrecision, 0)

// encodeEach exports each of values as its bytes, without copying them.
func encodeEach[T any](arena *memory.Arena, values []T) *vector.Vector {
	encoded := memory.Alloc[string](arena, len(values))
	for i := range values {
		encoded[i] = memory.AsString(memory.BytesOf(values[i : i+1]))
	}
	return vector.Of(types.Binary, encoded, nil)
}

// decodeEach undoes encodeEach. An empty string is the zero T.
func decodeEach[T any](arena *memory.Arena, encoded *vector.Vector) []T {
	values := memory.Zeroed[T](arena, encoded.Len())
	for i, s := range flat[string](arena, encoded) {
		copy(memory.BytesOf(values[i:i+1]), s)
	}
	return values
}

func flat[T any](arena *memory.Arena, v *vector.Vector) []T {
	return vector.Values[T](v.Flatten(arena))
}

// nonNull returns the values of v that are not NULL, and the groups of their rows.
// groups may be nil.
func nonNull[T any](arena *memory.Arena, groups []int32, v *vector.Vector) ([]int32, []T) {
	v = v.Flatten(arena)
	if !vector.Any(v.Nulls) {
		return groups, vector.Values[T](v)
	}
	return dropNulls(arena, groups, v.Nulls), dropNulls(arena, vector.Values[T](v), v.Nulls)
}

func dropNulls[T any](arena *memory.Arena, values []T, nulls []bool) []T {
	if values == nil || nulls == nil {
		return values
	}
	kept := memory.Alloc[T](arena, len(values))
	count := 0
	for i, null := range vector.Bytes(nulls)[:len(values)] {
		kept[count] = values[i]
		count += 1 - int(null)
	}
	return kept[:count]
}

// repeated returns the group numbers of n rows that are all in one group.
func repeated(arena *memory.Arena, group int32, n int) []int32 {
	groups := memory.Alloc[int32](arena, n)
	vector.Fill(groups, group)
	return groups
}

const (
	// Slices of up to maxSlabSlice elements are carved from slabs, so that a group costs
	// no allocation of its own.
	maxSlabSlice = 256
	maxSlabSize  = 32 << 10
)

// A groupSlices holds a growing slice for each group. T holds no pointers.
type groupSlices[T any] struct {
	perGroup[[]T]
	// held is the account that is charged for the elements.
	held     *memory.Account
	slab     []T
	slabSize int
}

func newGroupSlices[T any](account *memory.Account) groupSlices[T] {
	return groupSlices[T]{perGroup: perGroup[[]T]{account: account}, held: account.Child()}
}

func (r *groupSlices[T]) Resize(groups int) {
	r.perGroup.Resize(groups)
	if groups == 0 {
		r.held.Close()
		r.held = r.account.Child()
		r.slab = nil
		r.slabSize = 0
	}
}

func (r *groupSlices[T]) Collected(group int) int { return len(r.of[group]) }

// extend adds n zeros to a group's slice, and returns them.
func (r *groupSlices[T]) extend(group int32, n int) []T {
	slice := r.of[group]
	if len(slice)+n > cap(slice) {
		slice = r.move(slice, max(len(slice)+n, 2*cap(slice)))
	}
	r.of[group] = slice[:len(slice)+n]
	return slice[len(slice) : len(slice)+n]
}

func (r *groupSlices[T]) move(slice []T, capacity int) []T {
	if cap(slice) > maxSlabSlice {
		return memory.Grow(r.held, slice, capacity)[:len(slice)]
	}
	if capacity > maxSlabSlice {
		return append(memory.Grow[T](r.held, nil, capacity)[:0], slice...)
	}
	if capacity > len(r.slab) {
		r.slabSize = min(max(2*r.slabSize, maxSlabSlice), maxSlabSize)
		r.slab = memory.Grow[T](r.held, nil, r.slabSize)
	}
	room := r.slab[:0:capacity]
	r.slab = r.slab[capacity:]
	return append(room, slice...)
}

// A valueStore keeps copies of values. Its memory is left to the garbage collector rather
// than pooled, so results that refer to it outlive it.
type valueStore struct {
	*vector.Builder
	held *memory.Account
}

func newValueStore(account *memory.Account, t *types.Type) valueStore {
	held := account.Child()
	return valueStore{vector.NewBuilder(memory.NewArena(held), t), held}
}

func (l valueStore) take(arena *memory.Arena, rows []int32) *vector.Vector {
	return vector.Dictionary(l.Vector(), rows).Flatten(arena)
}

// A mergeable is a partial aggregate of fixed size, which holds no pointers.
type mergeable[T any] interface{ merged(other T) T }

// mergeableStates implements Resize, Export and Import for a mergeable in each group.
type mergeableStates[T mergeable[T]] struct{ perGroup[T] }

func (s *mergeableStates[T]) Export(arena *memory.Arena, groups []int32) []*vector.Vector {
	return []*vector.Vector{encodeEach(arena, s.gather(arena, groups))}
}

func (s *mergeableStates[T]) Import(arena *memory.Arena, groups []int32, exported []*vector.Vector) {
	for i, other := range decodeEach[T](arena, exported[0]) {
		s.of[groups[i]] = s.of[groups[i]].merged(other)
	}
}
