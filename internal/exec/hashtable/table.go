// Package hashtable maps the keys of groups and joins to dense numbers.
//
// A Table first turns each key column into lanes of integers: a number is its own lane, text is
// interned and gives its number, and NULL is a lane of flags. It then bit-packs the lanes by
// frame of reference, in as few bits as the values seen so far need, and repacks when a value
// falls outside them. Whatever its types, a key so becomes one word or a few, which the table
// finds in one of these ways:
//
//   - a perfect hash, an array indexed by the packed key, if keys are dense;
//   - a rank bitmap, if keys are less dense and were all prescanned;
//   - a search of the stored keys, for as long as they arrive sorted;
//   - otherwise a hash index with linear probing.
//
// In front of these, a run of equal keys is looked up once, and so is each value of a dictionary
// vector.
package hashtable

import (
	"math"

	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/optimization"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
	"github.com/shearwater-sql/shearwater/internal/vector/hash"
)

// Absent is the number of a key that a table lacks.
const Absent = -1

// Hash returns a hash of the key in each of n rows. The columns may have any form. Keys that are
// not distinct in SQL hash alike. All 64 bits are well mixed, and independent of where a Table
// puts the key.
func Hash(arena *memory.Arena, columns []*vector.Vector, n int) []uint64 {
	return hash.Rows(arena, columns, n)
}

// A Table numbers distinct keys 0, 1, 2... in order of first sight. NULL equals
// NULL. One goroutine inserts; when it has finished, any number may read.
type Table struct {
	account *memory.Account
	columns []column
	caches  []codeCache
	use     fastPaths

	count    int
	expected int // keys, as Reserve was told
	rowsSeen int

	stats  []laneStats // of each lane
	layout layout
	packed []uint64 // layout.words for each key
	// sorted means that packed is in ascending order, and has no index.
	sorted bool
	// perfectHash holds a key's number plus one, indexed by the packed key. If it is nil, index
	// finds the keys.
	perfectHash []int32
	index       index
	// ranks, if set, replaces packed and index. perfectHash is then indexed by a key's rank; if
	// it is nil, the rank is the key's number.
	ranks rankBitmap

	// prescanned means that layout fits every key that will be inserted.
	prescanned bool
	// hasFillers means that each lane's filler has been chosen.
	hasFillers bool
}

// fastPaths say which optimizations a table may use.
type fastPaths struct {
	perfectHash, rankBitmap, prescan, sortedKeys, keyRuns, shortKeys, singleText, dictionaries bool
}

// NewTable returns an empty table of keys with the given columns. It charges
// account, which the caller closes.
func NewTable(account *memory.Account, columnTypes []*types.Type, disabled optimization.Disabled) *Table {
	t := &Table{account: account, caches: make([]codeCache, len(columnTypes)), use: fastPaths{
		perfectHash:  !disabled.Has(optimization.PerfectHash),
		rankBitmap:   !disabled.Has(optimization.RankBitmap),
		prescan:      !disabled.Has(optimization.KeyPrescan),
		sortedKeys:   !disabled.Has(optimization.SortedKeys),
		keyRuns:      !disabled.Has(optimization.KeyRuns),
		shortKeys:    !disabled.Has(optimization.ShortKeys),
		singleText:   !disabled.Has(optimization.SingleTextKey),
		dictionaries: !disabled.Has(optimization.DictionaryKeys),
	}}
	for _, typ := range columnTypes {
		c, stats := newColumn(account, typ, len(t.stats))
		if c.interner != nil {
			c.interner.cacheCodes = t.use.dictionaries
		}
		t.columns = append(t.columns, c)
		t.stats = append(t.stats, stats...)
	}
	return t
}

// Len returns the number of distinct keys.
func (t *Table) Len() int { return t.count }

// WorkingSet returns about how many bytes inserting reads at random. It is 0 while keys ascend.
func (t *Table) WorkingSet() int64 {
	const cacheLine = 64
	bytes := min(len(t.perfectHash)*4, t.count*cacheLine)
	if t.index.slots != nil {
		bytes = t.count*indexBytesPerKey + len(t.packed)*8
	}
	for _, c := range t.columns {
		if c.interner != nil {
			bytes += c.interner.workingSet()
		}
	}
	return int64(bytes)
}

// Range returns bounds on the keys so far of a table whose key is one integer column.
func (t *Table) Range() (low, high int64) { return t.stats[0].low, t.stats[0].high }

// Reset removes all keys from a table that was not prescanned. It keeps the memory and the
// layout, for more keys of the same kind.
func (t *Table) Reset() {
	if t.perfectHash != nil {
		for _, key := range t.packed {
			t.perfectHash[key] = 0
		}
	}
	clear(t.index.slots)
	t.count, t.expected, t.packed = 0, 0, t.packed[:0]
	for i, c := range t.columns {
		t.caches[i].base = nil
		if c.interner != nil {
			c.interner.reset()
		}
		if c.originals != nil {
			c.originals.Reset()
			c.originalText.Reset()
		}
	}
}

// Reserve tells the table how many keys to expect, which saves it from growing.
func (t *Table) Reserve(keys int) { t.expected = keys }

// singleInterner returns the interner of a table whose key is one interned column, or else nil.
// The interner's numbers then serve as the key numbers.
func (t *Table) singleInterner() *interner {
	if len(t.columns) != 1 || !t.use.singleText {
		return nil
	}
	return t.columns[0].interner
}

// Insert returns the number of the key in each of n rows, adding those that are
// new. The columns may have any form.
func (t *Table) Insert(arena *memory.Arena, columns []*vector.Vector, n int) []int32 {
	t.rowsSeen += n
	if !t.use.keyRuns {
		return t.insert(arena, columns, n)
	}
	return lookUpByRuns(arena, columns, n, func(columns []*vector.Vector, n int) []int32 {
		return t.insert(arena, columns, n)
	})
}

func (t *Table) insert(arena *memory.Arena, columns []*vector.Vector, n int) []int32 {
	if n == 0 {
		return nil
	}
	if t.count+n > math.MaxInt32 {
		fault.Raise(fault.ProgramLimitExceeded.Errorf("more than %d distinct keys are held in memory", math.MaxInt32))
	}
	before := t.count
	var numbers []int32
	if single := t.singleInterner(); single != nil {
		single.index.reserve(t.account, t.expected)
		numbers = t.caches[0].numbers(arena, single, columns[0], true)
		t.count = len(single.entries)
	} else {
		numbers = t.insertLanes(arena, t.lanes(arena, columns, t.caches, true), n)
	}
	t.keepOriginals(arena, columns, numbers, before)
	return numbers
}

func (t *Table) insertLanes(arena *memory.Arena, lanes []lane, n int) []int32 {
	if t.sorted {
		if numbers := t.insertSorted(arena, lanes, n); numbers != nil {
			return numbers
		}
	}
	numbers := memory.Alloc[int32](arena, n)
	t.makeRoom(arena, lanes, n)
	packed := t.layout.pack(arena, lanes, n)
	t.growPacked(n)
	if t.perfectHash != nil {
		t.insertPerfect(packed, numbers)
	} else {
		t.inStrides(arena, packed, numbers, t.inserter())
	}
	t.packed = t.packed[:t.count*t.layout.words]
	return numbers
}

// growPacked makes packed long enough for n more keys, and for those expected.
func (t *Table) growPacked(n int) {
	t.packed = memory.Grow(t.account, t.packed, max(t.count+n, t.expected)*t.layout.words)
}

// keepOriginals copies the first value of each new key, for the columns that cannot be decoded
// from their lanes.
func (t *Table) keepOriginals(arena *memory.Arena, columns []*vector.Vector, numbers []int32, before int) {
	var firsts []int32
	for i, c := range t.columns {
		if c.originals == nil || t.count == before {
			continue
		}
		if firsts == nil {
			firsts = memory.Alloc[int32](arena, t.count-before)[:0]
			for row, number := range numbers {
				if int(number) == before+len(firsts) {
					firsts = append(firsts, int32(row))
				}
			}
		}
		c.originals.Append(columns[i].Take(arena, firsts))
	}
}

// Keys returns the keys numbered from start up to end, as KeysAt does.
func (t *Table) Keys(arena *memory.Arena, start, end int) []*vector.Vector {
	return t.KeysAt(arena, vector.Sequence(arena, start, end-start))
}

// KeysAt returns the keys with the given numbers, as columns that are valid
// until arena is reset.
func (t *Table) KeysAt(arena *memory.Arena, numbers []int32) []*vector.Vector {
	packed, columns := t.packedAt(arena, numbers), make([]*vector.Vector, len(t.columns))
	for i := range columns {
		columns[i] = t.decode(arena, &t.columns[i], numbers, packed)
	}
	return columns
}

// KeyAt returns one column of KeysAt.
func (t *Table) KeyAt(arena *memory.Arena, numbers []int32, column int) *vector.Vector {
	return t.decode(arena, &t.columns[column], numbers, t.packedAt(arena, numbers))
}

func (t *Table) packedAt(arena *memory.Arena, numbers []int32) []uint64 {
	words := t.layout.words
	if n := len(numbers); n > 0 && isSequence(numbers) {
		return t.packed[int(numbers[0])*words:][:n*words]
	}
	packed := memory.Alloc[uint64](arena, len(numbers)*words)
	for word := range words {
		for i, number := range numbers {
			packed[i*words+word] = t.packed[int(number)*words+word]
		}
	}
	return packed
}

func isSequence(numbers []int32) bool {
	for i, number := range numbers {
		if number != numbers[0]+int32(i) {
			return false
		}
	}
	return true
}

func (t *Table) decode(arena *memory.Arena, c *column, numbers []int32, packed []uint64) *vector.Vector {
	switch {
	case len(numbers) == 0:
		return vector.AllNull(arena, c.typ, 0)
	case c.originals != nil:
		return vector.Dictionary(c.originals.Vector(), numbers).Flatten(arena)
	case t.singleInterner() != nil:
		return internedValues(arena, c.interner, c.typ, numbers)
	default:
		return c.decode(arena, t, packed)
	}
}

func filled(arena *memory.Arena, n int, number int32) []int32 {
	numbers := memory.Alloc[int32](arena, n)
	vector.Fill(numbers, number)
	return numbers
}
