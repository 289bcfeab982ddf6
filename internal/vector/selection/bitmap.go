package selection

import (
	"math/bits"
	"sync/atomic"
)

// A Bitmap is a set of integers that lie close together.
type Bitmap struct {
	low, size uint64
	// words has a bit for each of size integers from low. One more bit stays clear, and is the one tested
	// for values out of range.
	words []uint64
}

// NewBitmap returns an empty set of the integers from low up to span above it.
// Alloc returns zeros.
func NewBitmap(low, span uint64, alloc func(words int) []uint64) *Bitmap {
	return &Bitmap{low, span + 1, alloc(int((span+1)/64 + 1))}
}

// Add adds values, which lie within the set's range. It may be called concurrently if isShared is set.
func Add[T int32 | int64](b *Bitmap, values []T, isShared bool) {
	SetEach(b.words, 6, values, b.low, isShared)
}

// SetEach sets the bit of each value less low, in words that have 1<<shift bits in use.
func SetEach[T int32 | int64 | uint64](words []uint64, shift uint, values []T, low uint64, isShared bool) {
	shift &= 63
	within := uint64(1)<<shift - 1
	if !isShared {
		for _, value := range values {
			at := uint64(value) - low
			words[at>>shift] |= 1 << (at & within & 63)
		}
		return
	}
	// Neighbouring values often share a word, and then one atomic write.
	var word, mask uint64
	for _, value := range values {
		at := uint64(value) - low
		if at>>shift != word {
			SetBits(&words[word], mask, true)
			word, mask = at>>shift, 0
		}
		mask |= 1 << (at & within & 63)
	}
	SetBits(&words[word], mask, true)
}

// SetBits sets a mask's bits in a word, atomically if isShared is set.
func SetBits(word *uint64, mask uint64, isShared bool) {
	if !isShared {
		*word |= mask
	} else if atomic.LoadUint64(word)&mask != mask {
		atomic.OrUint64(word, mask)
	}
}

// Test sets found to whether each of values is in the set.
func Test[T int32 | int64](b *Bitmap, values []T, found []bool) {
	low, size, words := b.low, b.size, b.words
	found = found[:len(values)]
	for i, value := range values {
		at := min(uint64(value)-low, size)
		found[i] = words[at/64]&(1<<(at%64)) != 0
	}
}

// IsFull reports whether the set has every integer of its range.
func (b *Bitmap) IsFull() bool {
	count := 0
	for _, word := range b.words {
		count += bits.OnesCount64(word)
	}
	return uint64(count) == b.size
}
