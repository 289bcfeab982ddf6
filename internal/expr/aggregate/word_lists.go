package aggregate

import (
	"unsafe"

	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

const (
	// A group's blocks double from minBlockWords to maxBlockWords, and slabs up to maxSlabWords.
	minBlockWords, maxBlockWords = 4, 1 << 10
	slabBits                     = 15
	maxSlabWords                 = 1 << slabBits
)

// A word is an integer that stands for a value. Values of 32-bit integer types are their own.
type word interface{ int32 | int64 }

// linkWords returns how many words the link between two blocks takes.
func linkWords[W word]() int16 { return int16(8 / unsafe.Sizeof(W(0))) }

// A wordListState keeps every value of each group, for the percentiles of a type that fits in 64
// bits. It keeps them as words that sort as the values do, in a chain of blocks for each group, so
// that none is ever moved.
type wordListState[W word] struct {
	perGroup[wordBlock] // each group's last block
	typ, exported       *types.Type
	arena               *memory.Arena // holds slabs
	slabs               [][]W
	free                int // the words left in the last slab
	// slabWords is the size of all the slabs, and largest is the room that the largest group has in them.
	slabWords, largest int64
}

// A wordBlock is part of a slab. It starts with a link to the group's previous block, which is
// full, and values follow. The zero wordBlock is that of a group without values.
type wordBlock struct {
	next       int64 // the address of the first unused word: a slab, and then slabBits of offset
	room, size int16 // in words
	// earlier is the number of values in earlier blocks.
	earlier int32
}

func newWordListState(t *types.Type) func(*memory.Account) State {
	return func(account *memory.Account) State {
		blocks, arena := perGroup[wordBlock]{account: account}, memory.NewArena(account)
		if t.PhysicalType() == types.Int32s {
			return &wordListState[int32]{perGroup: blocks, typ: t, exported: int32List, arena: arena}
		}
		return &wordListState[int64]{perGroup: blocks, typ: t, exported: int64List, arena: arena}
	}
}

var int32List, int64List = types.ListOf(types.Int32), types.ListOf(types.Int64)

func (*wordListState[W]) count(b wordBlock) int {
	return int(b.earlier) + max(int(b.size-b.room-linkWords[W]()), 0)
}

func (s *wordListState[W]) Resize(groups int) {
	s.perGroup.Resize(groups)
	if groups == 0 {
		s.arena.Reset()
		s.slabs, s.free, s.slabWords, s.largest = s.slabs[:0], 0, 0, 0
	}
}

func (s *wordListState[W]) Collected(group int) int { return s.count(s.of[group]) }

// fixedBytes leaves out the largest group, since a group is exported whole.
func (s *wordListState[W]) fixedBytes() int64 {
	return max(s.slabWords-s.largest, 0) * int64(unsafe.Sizeof(W(0)))
}

func (s *wordListState[W]) recycle() { s.arena.Close() }

func (s *wordListState[W]) wordsAt(address int64) []W {
	return s.slabs[address>>slabBits][address%maxSlabWords:]
}

func (s *wordListState[W]) linkAt(block int64) *int64 {
	return &memory.View[int64](s.wordsAt(block)[:linkWords[W]()])[0]
}

// grow starts another block after b, which is full.
func (s *wordListState[W]) grow(b *wordBlock) {
	size := min(max(2*int(b.size), minBlockWords), maxBlockWords)
	if size > s.free {
		s.free = max(size, min(256<<min(len(s.slabs), slabBits), maxSlabWords))
		s.slabs = append(s.slabs, memory.Alloc[W](s.arena, s.free))
		s.slabWords += int64(s.free)
	}
	last := len(s.slabs) - 1
	start := int64(last<<slabBits + len(s.slabs[last]) - s.free)
	s.free -= size
	*s.linkAt(start) = (b.next-int64(b.size))<<16 | int64(b.size)
	count, link := s.count(*b), linkWords[W]()
	s.largest = max(s.largest, int64(checkedLength(count+size)))
	*b = wordBlock{next: start + int64(link), room: int16(size) - link, size: int16(size), earlier: int32(count)}
}

func (s *wordListState[W]) Add(arena *memory.Arena, groups []int32, args []*vector.Vector) {
	groups, words := sortableWords[W](arena, groups, args[0])
	for i, word := range words[:len(groups)] {
		b := &s.of[groups[i]]
		if b.room == 0 {
			s.grow(b)
		}
		s.slabs[b.next>>slabBits][uint64(b.next)%maxSlabWords] = word
		b.next++
		b.room--
	}
}

func (s *wordListState[W]) AddTo(arena *memory.Arena, group int32, args []*vector.Vector, _ int) {
	_, words := sortableWords[W](arena, nil, args[0])
	s.append(group, words)
}

func (s *wordListState[W]) append(group int32, words []W) {
	for b := &s.of[group]; len(words) > 0; {
		if b.room == 0 {
			s.grow(b)
		}
		n := copy(s.wordsAt(b.next)[:b.room], words)
		b.next += int64(n)
		b.room -= int16(n)
		words = words[n:]
	}
}

// read copies a group's words to the start of into, in no order, and returns how many there are.
func (s *wordListState[W]) read(into []W, group int32) (n int) {
	b := s.of[group]
	for start, used := b.next-int64(b.size-b.room), int64(b.size-b.room); used > 0; {
		n += copy(into[n:], s.wordsAt(start)[linkWords[W]():used])
		link := *s.linkAt(start)
		start, used = link>>16, link&(1<<16-1)
	}
	return n
}

func (s *wordListState[W]) Export(arena *memory.Arena, groups []int32) []*vector.Vector {
	spans, total := memory.Alloc[types.Span](arena, len(groups)), 0
	for i, group := range groups {
		spans[i] = types.Span{Start: int32(total), Len: int32(s.count(s.of[group]))}
		total += int(spans[i].Len)
	}
	words := memory.Alloc[W](arena, int(checkedLength(total)))
	for i, group := range groups {
		s.read(words[spans[i].Start:], group)
	}
	lists := vector.Of(s.exported, spans, nil)
	lists.Children = []*vector.Vector{vector.Of(s.exported.Element(), words, nil)}
	return []*vector.Vector{lists}
}

func (s *wordListState[W]) Import(arena *memory.Arena, groups []int32, exported []*vector.Vector) {
	lists := exported[0].Flatten(arena)
	words := vector.Values[W](lists.Children[0])
	for i, span := range vector.Values[types.Span](lists) {
		s.append(groups[i], words[span.Start:][:span.Len])
	}
}

// sortsAsWord reports whether sortableWords takes a type.
func sortsAsWord(t *types.Type) bool {
	return fitsWord(t) && t.PhysicalType() != types.Bools && t.PhysicalType() != types.Uint64s
}

// sortableWords returns integers that sort as the values of v do, less the NULLs, and the groups
// of their rows. groups may be nil.
func sortableWords[W word](arena *memory.Arena, groups []int32, v *vector.Vector) ([]int32, []W) {
	switch v.Type.PhysicalType() {
	case types.Float32s:
		groups, values := nonNull[float32](arena, groups, v)
		return groups, memory.View[W](floatRanks(arena, values))
	case types.Float64s:
		groups, values := nonNull[float64](arena, groups, v)
		return groups, memory.View[W](floatRanks(arena, values))
	default:
		return nonNull[W](arena, groups, v)
	}
}
