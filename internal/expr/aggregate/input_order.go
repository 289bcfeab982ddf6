package aggregate

import (
	"cmp"
	"math"
	"slices"

	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// RunBits is how many low bits of a sequence number count the rows within one run. A run is
// a part of the input that one State receives in order, with no other rows in between.
const RunBits = 32

// A segmentJoiner concatenates exported segments into results. Each span is one group's segments.
type segmentJoiner func(r *resultRequest, exported []*vector.Vector, spans []types.Span) *vector.Vector

// InInputOrder returns a variant of string_agg or array_agg that keeps input order across workers. It
// takes an extra last argument, a bigint, which is each batch's sequence number. It sorts runs of
// rows, not single rows, so groups that had rows in the same run must not be merged into one.
func (f *Function) InInputOrder() *Function {
	return &Function{
		Name: f.Name, Type: f.Type, Grows: true, Inputs: f.Inputs + 1,
		newState: func(account *memory.Account) State {
			return &orderedState{
				latest: perGroup[int32]{account: account}, segments: perGroup[segment]{account: account},
				contents: f.NewState(account), run: noRun,
			}
		},
		result: func(r *resultRequest) (*vector.Vector, error) {
			s := r.state.(*orderedState)
			numbers, spans := s.segmentsOf(r.arena, r.groups)
			for _, span := range spans {
				slices.SortFunc(numbers[span.Start:][:span.Len], func(a, b int32) int {
					return cmp.Compare(s.segments.of[a].sequence, s.segments.of[b].sequence)
				})
			}
			return f.joinSegments(r, s.contents.Export(r.arena, numbers), spans), nil
		},
	}
}

const noRun = -1

// A segment is the rows that one group had in one run.
type segment struct {
	sequence int64 // of the first batch that added to it
	previous int32 // the group's segment before it, plus one
}

// An orderedState keeps each group as a chain of segments, which are the groups of another State.
type orderedState struct {
	latest   perGroup[int32] // each group's last segment, plus one
	segments perGroup[segment]
	contents State
	// run is the current run. Its segments are those from firstOpen on.
	run       int64
	firstOpen int32
}

func (s *orderedState) Resize(groups int) {
	s.latest.Resize(groups)
	if groups == 0 {
		s.segments.Resize(0)
		s.contents.Resize(0)
		s.run = noRun
	}
}

func (s *orderedState) Collected(group int) (values int) {
	if contents, collects := s.contents.(Collector); collects {
		for at := s.latest.of[group]; at > 0; at = s.segments.of[at-1].previous {
			values += contents.Collected(int(at - 1))
		}
	}
	return values
}

func (s *orderedState) newSegment(group int32, sequence int64) {
	count := len(s.segments.of) + 1
	if count > math.MaxInt32 {
		fault.Raise(fault.ProgramLimitExceeded.Errorf("too many rows to keep in order"))
	}
	s.segments.Resize(count)
	s.segments.of[count-1] = segment{sequence, s.latest.of[group]}
	s.latest.of[group] = int32(count)
}

// openSegments returns each row's segment in the current run, and the arguments without the sequence number.
func (s *orderedState) openSegments(
	arena *memory.Arena, groups []int32, args []*vector.Vector,
) ([]int32, []*vector.Vector) {
	last := len(args) - 1
	sequence := vector.At[int64](args[last], 0)
	if run := sequence >> RunBits; run != s.run {
		s.run, s.firstOpen = run, int32(len(s.segments.of))
	}
	numbers := memory.Alloc[int32](arena, len(groups))
	for i, group := range groups {
		if s.latest.of[group] <= s.firstOpen {
			s.newSegment(group, sequence)
		}
		numbers[i] = s.latest.of[group] - 1
	}
	s.contents.Resize(len(s.segments.of))
	return numbers, args[:last]
}

func (s *orderedState) Add(arena *memory.Arena, groups []int32, args []*vector.Vector) {
	if len(groups) > 0 {
		numbers, args := s.openSegments(arena, groups, args)
		s.contents.Add(arena, numbers, args)
	}
}

func (s *orderedState) AddTo(arena *memory.Arena, group int32, args []*vector.Vector, n int) {
	if n > 0 {
		numbers, args := s.openSegments(arena, []int32{group}, args)
		s.contents.AddTo(arena, numbers[0], args, n)
	}
}

// segmentsOf returns the segments of groups one after another, and the span of each group's.
func (s *orderedState) segmentsOf(arena *memory.Arena, groups []int32) ([]int32, []types.Span) {
	spans := memory.Alloc[types.Span](arena, len(groups))
	total := int32(0)
	for i, group := range groups {
		start := total
		for next := s.latest.of[group]; next > 0; next = s.segments.of[next-1].previous {
			total++
		}
		spans[i] = types.Span{Start: start, Len: total - start}
	}
	numbers := memory.Alloc[int32](arena, int(total))
	for i, span := range spans {
		at := span.Start + span.Len
		for next := s.latest.of[groups[i]]; next > 0; next = s.segments.of[next-1].previous {
			at--
			numbers[at] = next - 1
		}
	}
	return numbers, spans
}

// Export gives each group as a list of segments: a sequence number, and then the contents.
func (s *orderedState) Export(arena *memory.Arena, groups []int32) []*vector.Vector {
	numbers, spans := s.segmentsOf(arena, groups)
	sequences := memory.Alloc[int64](arena, len(numbers))
	for i, number := range numbers {
		sequences[i] = s.segments.of[number].sequence
	}
	columns := append([]*vector.Vector{vector.Of(types.Int64, sequences, nil)}, s.contents.Export(arena, numbers)...)
	fields := make([]types.Field, len(columns))
	for i, column := range columns {
		fields[i].Type = column.Type
	}
	segments := vector.Make(arena, types.StructOf(fields...), len(numbers))
	lists := vector.Of(types.ListOf(segments.Type), spans, nil)
	segments.Children, lists.Children = columns, []*vector.Vector{segments}
	return []*vector.Vector{lists}
}

func (s *orderedState) Import(arena *memory.Arena, groups []int32, exported []*vector.Vector) {
	lists := exported[0].Flatten(arena)
	spans := vector.Values[types.Span](lists)
	columns := lists.Children[0].Children
	sequences := vector.Values[int64](columns[0])
	first := len(s.segments.of)
	for i, span := range spans {
		for _, sequence := range sequences[span.Start:][:span.Len] {
			s.newSegment(groups[i], sequence)
		}
	}
	s.run = noRun
	s.contents.Resize(len(s.segments.of))
	contents := make([]*vector.Vector, len(columns)-1)
	for i, column := range columns[1:] {
		contents[i] = column.Elements(arena, spans)
	}
	s.contents.Import(arena, vector.Sequence(arena, first, len(s.segments.of)-first), contents)
}
