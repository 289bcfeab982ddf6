package expr

import (
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
	"github.com/shearwater-sql/shearwater/internal/vector/hash"
	"github.com/shearwater-sql/shearwater/internal/vector/selection"
)

// A setLookup sets found to whether each row of a flat vector is in an IN list.
type setLookup func(v *vector.Vector, found []bool)

// newSetLookup returns the lookup for values that are sorted and distinct.
func (ev *Evaluator) newSetLookup(values *vector.Vector) setLookup {
	if ev.disabled.setLookups {
		return binarySearchLookup(values)
	}
	switch values.Type.PhysicalType() {
	case types.Int32s:
		return integerLookup(ev.longLived, vector.Values[int32](values))
	case types.Int64s:
		return integerLookup(ev.longLived, vector.Values[int64](values))
	case types.Strings:
		hashText := func(s string) uint64 { return maphash.String(hashSeed, s) }
		return hashLookup(ev.longLived, vector.Values[string](values), fingerprintTexts, hashText)
	default:
		return binarySearchLookup(values)
	}
}

func binarySearchLookup(values *vector.Vector) setLookup {
	return func(v *vector.Vector, found []bool) {
		order := vector.NewComparer(v, values)
		for i := range found {
			_, found[i] = sort.Find(values.Len(), func(j int) int { return order(i, j) })
		}
	}
}

func integerLookup[T int32 | int64](arena *memory.Arena, members []T) setLookup {
	// A bitmap of this span stays in the core's cache.
	const maxBitmapSpan = 1 << 21
	if len(members) == 0 || uint64(members[len(members)-1])-uint64(members[0]) >= maxBitmapSpan {
		return hashLookup(arena, members, fingerprintIntegers[T], func(n T) uint64 { return mix(uint64(n)) })
	}
	low := uint64(members[0])
	set := selection.NewBitmap(low, uint64(members[len(members)-1])-low, func(words int) []uint64 {
		return memory.Zeroed[uint64](arena, words)
	})
	selection.Add(set, members, false)
	return func(v *vector.Vector, found []bool) { selection.Test(set, vector.Values[T](v), found) }
}

// mix hashes an integer. It is seeded, so that no list can be made to collide.
func mix(n uint64) uint64 {
	hi, lo := bits.Mul64(n^mixSeed, hash.GoldenRatio)
	return hi ^ lo
}

var mixSeed = rand.Uint64()

// fingerprintBits is the size of a fingerprint: a few bits of a value, far cheaper than its hash, that
// prefilter lookups.
const fingerprintBits = 13

func fingerprintIntegers[T int32 | int64](fingerprints []uint16, values []T) {
	for i, n := range values {
		fingerprints[i] = uint16(uint64(n) * hash.GoldenRatio >> (64 - fingerprintBits))
	}
}

func fingerprintTexts(fingerprints []uint16, values []string) {
	for i, s := range values {
		word := uint64(len(s))
		if s != "" {
			word = word<<24 | uint64(s[0])<<16 | uint64(s[len(s)/2])<<8 | uint64(s[len(s)-1])
		}
		fingerprints[i] = uint16(word * hash.GoldenRatio >> (64 - fingerprintBits))
	}
}

// hashLookup returns a lookup in an open-addressed hash table. It hashes only the values
// whose fingerprint is some member's.
func hashLookup[T comparable](
	arena *memory.Arena, members []T, fingerprint func([]uint16, []T), hashOf func(T) uint64,
) setLookup {
	const maxLinearMembers = 6 // for which comparing with each is quicker than hashing
	if len(members) <= maxLinearMembers {
		return func(v *vector.Vector, found []bool) {
			for i, value := range vector.Values[T](v) {
				found[i] = slices.Contains(members, value)
			}
		}
	}
	// Each slot holds a member's position plus one, and at most a quarter are used.
	slots := memory.Zeroed[int32](arena, 4<<bits.Len(uint(len(members))))
	find := func(value T) *int32 {
		for at := hashOf(value); ; at++ {
			if slot := &slots[at&uint64(len(slots)-1)]; *slot == 0 || members[*slot-1] == value {
				return slot
			}
		}
	}
	possible := memory.Zeroed[bool](arena, 1<<fingerprintBits)
	fingerprints := memory.Alloc[uint16](arena, max(len(members), 256))
	fingerprint(fingerprints, members)
	for i, member := range members {
		*find(member) = int32(i + 1)
		possible[fingerprints[i]] = true
	}
	return func(v *vector.Vector, found []bool) {
		for values := range slices.Chunk(vector.Values[T](v), len(fingerprints)) {
			fingerprint(fingerprints, values)
			for i, value := range values {
				found[i] = possible[fingerprints[i]] && *find(value) != 0
			}
			found = found[len(values):]
		}
	}
}
