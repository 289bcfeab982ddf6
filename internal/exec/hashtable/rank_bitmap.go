package hashtable

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/vector"
	"github.com/shearwater-sql/shearwater/internal/vector/selection"
)

// A rank bitmap is used if keys span up to rankedSpan values a row, or ampleSpan where memory is
// plentiful. Each value of the span takes two bits.
const rankedSpan, ampleSpan = 80, 256

// A Visitor receives n rows of key columns.
type Visitor func(arena *memory.Arena, columns []*vector.Vector, n int)

// A rankBitmap is a bitmap of packed keys that also gives each key's rank, the number of keys
// below it. Each word has 32 bits of the bitmap in its low half, and the count of keys in
// earlier words in its high half. The last word is empty.
//
// It is a sixteenth of the size of a perfect hash. Unlike a hash index it keeps nearby keys
// together, so a join of two sorted tables reads it sequentially.
type rankBitmap []uint64

// PrescanKeys shows an empty table all the rows that will be inserted, through each, which it may call
// twice. If isShared is set, each may visit rows concurrently. The table can then choose its layout once,
// and a smaller one. Keys can be looked up afterwards, but not read back.
//
// If it returns a Ranking, the table has all the keys already. Otherwise the same rows must be inserted.
func (t *Table) PrescanKeys(isShared bool, each func(Visitor) error) (*Ranking, error) {
	if !t.use.prescan || slices.ContainsFunc(t.columns, func(c column) bool { return c.interner != nil }) {
		return nil, nil
	}
	rows, err := t.observeAll(each)
	if err != nil || rows == 0 {
		return nil, err
	}
	fields := make([]field, len(t.stats))
	for i := range fields {
		fields[i] = t.stats[i].field(0, 0)
	}
	t.layout = newLayout(fields)
	t.prescanned = true
	switch highest := t.layout.highest; {
	case t.layout.words > 1:
	case highest < uint64(min(smallArray, t.maxArrayLen(rows))):
		t.perfectHash = zeros[int32](t.account, int(highest)+2)
	case t.use.rankBitmap &&
		highest < uint64(max(rankedSpan*int64(rows), min(ampleSpan*int64(rows), t.account.Limit()/16))):
		return t.rank(isShared, each)
	}
	return nil, nil
}

// observeAll widens each lane's range to all the rows, and counts them.
func (t *Table) observeAll(each func(Visitor) error) (rows int, err error) {
	var mu sync.Mutex
	var fillers sync.Once
	err = each(func(arena *memory.Arena, columns []*vector.Vector, n int) {
		fillers.Do(func() { t.lanes(arena, columns, nil, true) })
		lanes := t.lanes(arena, columns, nil, false)
		bounds := memory.Alloc[int64](arena, 2*len(lanes))
		for i := range lanes {
			bounds[2*i], bounds[2*i+1] = lanes[i].bounds()
		}
		mu.Lock()
		defer mu.Unlock()
		for i := range t.stats {
			t.stats[i].low, t.stats[i].high = min(t.stats[i].low, bounds[2*i]), max(t.stats[i].high, bounds[2*i+1])
		}
		rows += n
	})
	return rows, err
}

// rank builds the rank bitmap from all the keys.
func (t *Table) rank(isShared bool, each func(Visitor) error) (*Ranking, error) {
	words := zeros[uint64](t.account, int(t.layout.highest/32)+2)
	err := each(func(arena *memory.Arena, columns []*vector.Vector, n int) {
		selection.SetEach(words, 5, t.layout.pack(arena, t.lanes(arena, columns, nil, false), n), 0, isShared)
	})
	count := 0
	for i, word := range words {
		words[i] |= uint64(count) << 32
		count += bits.OnesCount64(word)
	}
	t.ranks, t.count = words, count
	return &Ranking{t, sync.OnceFunc(t.numberByRank)}, err
}

// numberByRank makes the array that maps ranks to numbers, in which each key still has its rank.
func (t *Table) numberByRank() {
	t.perfectHash = zeros[int32](t.account, t.count+1)
	for rank := range t.perfectHash[:t.count] {
		t.perfectHash[rank] = int32(rank + 1)
	}
}

// A Ranking belongs to a table whose keys are numbered by rank. Its methods may be called concurrently.
type Ranking struct {
	table *Table
	// allocate calls numberByRank once. If that raises an error, so does every call.
	allocate func()
}

// Ranks returns the rank of the key in each of n rows, which were prescanned.
func (r *Ranking) Ranks(arena *memory.Arena, columns []*vector.Vector, n int) []int32 {
	t, ranks := r.table, memory.Alloc[int32](arena, n)
	if n > 0 {
		findRanks(t.ranks, t.layout.pack(arena, t.lanes(arena, columns, nil, false), n), 0, ranks)
	}
	return ranks
}

// Renumber gives the keys with these ranks the numbers from first on. That costs nothing, then or in a
// look-up, if they are the numbers that the keys have.
func (r *Ranking) Renumber(ranks []int32, first int) {
	if len(ranks) == 0 || int(ranks[0]) == first && isSequence(ranks) {
		return
	}
	t := r.table
	r.allocate()
	for i, rank := range ranks {
		t.perfectHash[rank] = int32(first + i + 1)
	}
}

// findRanks stores the rank of each key values[i] - origin in numbers, or Absent.
func findRanks[T int32 | int64 | uint64](words rankBitmap, values []T, origin int64, numbers []int32) {
	numbers = numbers[:len(values)]
	last := uint64(len(words)-1) * 32
	for i, value := range values {
		key := atMost(uint64(int64(value)-origin), last)
		word := words[key/32]
		// The key's own bit is now the sign.
		upTo := uint32(word) << (^key % 32)
		numbers[i] = (int32(word>>32)+int32(bits.OnesCount32(upTo)))&(int32(upTo)>>31) - 1
	}
}
