package catalog

import (
	"slices"
	"sync/atomic"

	"github.com/shearwater-sql/shearwater/internal/cache"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// A Dictionary numbers the distinct values of a column in all the files of a snapshot, and has
// each row's number, its code. It is immutable.
//
// Equal values have equal codes, so a query can group by the codes. They are small, dense
// integers, which index an array where the values would need a hash table.
type Dictionary struct {
	// Codes has a flat vector of integers for each file. A NULL has a NULL code.
	Codes []*vector.Vector
	// Integers has the value of each code, unless the column is text or bytes.
	Integers *vector.Vector
	// Otherwise the value of code i is Text from Offsets[i] up to Offsets[i+1]. That leaves the
	// garbage collector no pointers to follow.
	Text    string
	Offsets []int64
}

// Len returns the number of codes.
func (d *Dictionary) Len() int {
	if d.Integers != nil {
		return d.Integers.Len()
	}
	return len(d.Offsets) - 1
}

// Decode sets each row of out to the value of that row's code.
func (d *Dictionary) Decode(arena *memory.Arena, codes []int32, out *vector.Vector) {
	if out.Nulls != nil {
		codes = append(memory.Alloc[int32](arena, len(codes))[:0], codes...)
		for i, isNull := range out.Nulls {
			if isNull {
				codes[i] = 0
			}
		}
	}
	switch out.Type.PhysicalType() {
	case types.Strings:
		texts := vector.Values[string](out)
		for i, code := range codes {
			texts[i] = d.Text[d.Offsets[code]:d.Offsets[code+1]]
		}
	case types.Int32s:
		vector.Gather(vector.Values[int32](out), vector.Values[int32](d.Integers), codes)
	default:
		vector.Gather(vector.Values[int64](out), vector.Values[int64](d.Integers), codes)
	}
}

// A DictionarySlot says where the cache has a column's Dictionary. It is safe for concurrent use.
type DictionarySlot struct {
	// Uses counts the queries that could have used the dictionary since it was last built.
	Uses atomic.Int32
	// Declined is set once a dictionary has proved of no use to the column.
	Declined atomic.Bool

	place atomic.Pointer[cachePlace]
}

type cachePlace struct {
	tier *cache.Tier
	key  cache.Key
}

// Set records that the dictionary has been cached under a key that no other slot has.
func (s *DictionarySlot) Set(tier *cache.Tier, key cache.Key) { s.place.Store(&cachePlace{tier, key}) }

// Get returns the dictionary, or nil if it has not been built or has been evicted.
func (s *DictionarySlot) Get() *Dictionary {
	place := s.place.Load()
	if place == nil {
		return nil
	}
	return cache.Get[Dictionary](place.tier, place.key)
}

// DictionarySlot returns the slot for a column's dictionary, or nil if the column cannot have one
// or would gain nothing from it. These must be the footers of all the table's files.
func (f *Footers) DictionarySlot(c *Column) *DictionarySlot {
	return f.dictionaries.Get(c, func() *DictionarySlot {
		isUnusable := func(file Footer) bool { return file.Parquet == nil }
		if c.Partition != nil || slices.ContainsFunc(f.Files, isUnusable) || !f.hasSparseValues(c) {
			return nil
		}
		return new(DictionarySlot)
	})
}

// hasSparseValues reports whether a column is text, bytes, or integers that may lie too far apart
// to index an array themselves.
func (f *Footers) hasSparseValues(c *Column) bool {
	physical := c.Type.PhysicalType()
	if physical != types.Int32s && physical != types.Int64s {
		return physical == types.Strings
	}
	extremes := func(bounds *vector.Vector) (least, greatest int64) {
		if physical == types.Int32s {
			return vector.Extremes(vector.Values[int32](bounds))
		}
		return vector.Extremes(vector.Values[int64](bounds))
	}
	bounds := f.Bounds(c)
	if len(f.RowGroups) == 0 || vector.Any(bounds.Min.Nulls) || vector.Any(bounds.Max.Nulls) {
		return true
	}
	least, _ := extremes(bounds.Min)
	_, greatest := extremes(bounds.Max)
	const maxDenseSpread = 4 // values for each row
	return uint64(greatest-least)/maxDenseSpread > uint64(f.Rows)
}
