package aggregate

import (
	"math"
	"math/rand/v2"

	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

const (
	// A group of minSampledWords or more is first narrowed down by a sample, of one word in
	// sampleDivisor and at most maxSample.
	minSampledWords = 1024
	sampleDivisor   = 16
	maxSample       = 4096
)

// A wordRanker is a ranker of a wordListState. Its rows are those of the words that it has picked.
type wordRanker[W word] struct {
	// quickselect has the group's words from rank first onwards, though maybe not to the last.
	quickselect[W]
	first  int
	sample quickselect[W]
	// narrowed means that narrow has been tried on this group.
	narrowed bool

	state  *wordListState[W]
	group  int32
	picked []uint64
}

func (s *wordListState[W]) newRanker(r *resultRequest, picksEach int) ranker {
	longest := 0
	for _, group := range r.groups {
		longest = max(longest, s.count(s.of[group]))
	}
	return &wordRanker[W]{
		quickselect: newQuickselect[W](r, longest),
		sample:      newQuickselect[W](r, min(longest/sampleDivisor, maxSample)),
		state:       s, picked: memory.Alloc[uint64](r.arena, 1+picksEach*len(r.groups))[:1],
	}
}

func (w *wordRanker[W]) load(group int32) int {
	w.group, w.first, w.narrowed = group, 0, false
	w.start(w.state.count(w.state.of[group]))
	return w.state.read(w.keys, group)
}

func (w *wordRanker[W]) at(rank int) int32 {
	if !w.narrowed && len(w.keys) >= minSampledWords {
		w.narrow(rank)
	}
	if rank < w.first || rank >= w.first+len(w.keys) {
		w.load(w.group)
	}
	w.narrowed = true
	w.place(rank - w.first)
	w.picked = append(w.picked, uint64(w.keys[rank-w.first]))
	return int32(len(w.picked) - 1)
}

// narrow keeps only the words between two that very probably lie either side of a rank, as Floyd
// and Rivest's selection does. That takes one pass, where quickselect takes about three.
func (w *wordRanker[W]) narrow(rank int) {
	keys, size := w.keys, min(len(w.keys)/sampleDivisor, maxSample)
	w.cancel.spend(len(keys))
	w.sample.start(size)
	step := len(keys) / size
	for i, offset := 0, rand.IntN(step); i < size; i++ {
		w.sample.keys[i] = keys[i*step+offset]
	}
	bound := func(at int, otherwise int64) int64 {
		if at < 0 || at >= size {
			return otherwise
		}
		w.sample.place(at)
		return int64(w.sample.keys[at])
	}
	// The margin is at least two and a half standard deviations.
	middle, margin := int(int64(rank)*int64(size)/int64(len(keys))), int(1.25*math.Sqrt(float64(size)))+1
	low, high := bound(middle-margin, math.MinInt64), bound(middle+margin, math.MaxInt64)
	below, kept := 0, 0
	for _, key := range keys {
		keys[kept] = key
		below += int(vector.Bit(int64(key) < low))
		kept += int(vector.Bit(uint64(int64(key)-low) <= uint64(high-low)))
	}
	w.first = below
	w.start(kept)
	if low == high {
		vector.Fill(w.placed, true)
	}
}

func (w *wordRanker[W]) values(arena *memory.Arena, p picks) *vector.Vector {
	w.picked[0] = 0 // what lies under a NULL
	return vector.Dictionary(fromWords(arena, w.state.typ, w.picked), p.rows).Flatten(arena).WithNulls(arena, p.nulls)
}
