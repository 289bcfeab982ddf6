package join

import (
	"fmt"
	"math/bits"
	"sync/atomic"

	"github.com/shearwater-sql/shearwater/internal/exec/hashtable"
	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/expr/kernel"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/optimization"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
	"github.com/shearwater-sql/shearwater/internal/vector/selection"
)

const (
	// A bitmap may take bitmapBitsPerRow for each build row, or minBitmapBits, which fit in the
	// CPU's cache, if that is more.
	bitmapBitsPerRow = 256
	minBitmapBits    = 2 << 20
	// bloomBitsPerRow gives a false-positive rate of about 1% or less.
	bloomBitsPerRow = 12
	// Past maxFilterBits, a filter misses the cache as often as the table would.
	maxFilterBits = 128 << 20
)

// A keyFilter is a set of build keys that may have false positives. It is filled, and then
// any number of goroutines may test. Both take flat vectors.
type keyFilter interface {
	// add may be called concurrently if isShared is set.
	add(arena *memory.Arena, v *vector.Vector, isShared bool)
	test(arena *memory.Arena, v *vector.Vector, passes []bool)
	// isFull reports whether every value in the keys' range passes, which makes the filter
	// useless.
	isFull() bool
}

// newKeyFilter returns an empty filter for rows values within e: a bitmap for dense integers, or
// else a bloom filter. It returns nil if that would be too large.
func (j *join) newKeyFilter(account *memory.Account, e keyRange, rows int64) keyFilter {
	var dense keyFilter
	if j.query.Enabled(optimization.RuntimeFilterBitmap) {
		maxSpan := uint64(min(max(bitmapBitsPerRow*rows, minBitmapBits), maxFilterBits))
		switch e.low.Type.PhysicalType() {
		case types.Int32s:
			dense = newBitmap[int32](account, e, maxSpan)
		case types.Int64s:
			dense = newBitmap[int64](account, e, maxSpan)
		default:
		}
	}
	if dense != nil || rows*bloomBitsPerRow > maxFilterBits || !j.query.Enabled(optimization.RuntimeFilterBloom) {
		return dense
	}
	return bloom(memory.Grow[uint64](account, nil, 1<<bits.Len64(uint64(rows*bloomBitsPerRow/64))))
}

// keyFilterCount gives each filter's function a unique name, because expressions compare
// functions by name.
var keyFilterCount atomic.Int64

// keyFilterCall returns the expression that tests arg with f.
func keyFilterCall(f keyFilter, arg *expr.Expr) *expr.Expr {
	return &expr.Expr{Op: expr.OpCall, Type: types.Bool, Args: []*expr.Expr{arg}, Function: &kernel.Function{
		Name: fmt.Sprintf("join_filter_%d", keyFilterCount.Add(1)), Infallible: true,
		Kernel: func(arena *memory.Arena, args []*vector.Vector, out *vector.Vector) error {
			f.test(arena, args[0], vector.Values[bool](out))
			return nil
		},
	}}
}

// A bitmap is an exact filter, with one bit for each integer in the keys' range.
type bitmap[T int32 | int64] struct{ *selection.Bitmap }

// newBitmap returns an empty bitmap over e, or nil if e spans more than maxSpan values.
func newBitmap[T int32 | int64](account *memory.Account, e keyRange, maxSpan uint64) keyFilter {
	low := uint64(vector.At[T](e.low, 0))
	span := uint64(vector.At[T](e.high, 0)) - low
	if span >= maxSpan {
		return nil
	}
	allocate := func(words int) []uint64 { return memory.Grow[uint64](account, nil, words) }
	return bitmap[T]{selection.NewBitmap(low, span, allocate)}
}

func (b bitmap[T]) add(_ *memory.Arena, v *vector.Vector, isShared bool) {
	selection.Add(b.Bitmap, vector.Values[T](v), isShared)
}

func (b bitmap[T]) test(_ *memory.Arena, v *vector.Vector, passes []bool) {
	selection.Test(b.Bitmap, vector.Values[T](v), passes)
}

func (b bitmap[T]) isFull() bool { return b.IsFull() }

// A bloom filter sets four bits of one word for each value, so that a test is a
// single load. Its length is a power of two.
type bloom []uint64

func (b bloom) locate(hash uint64) (word *uint64, mask uint64) {
	return &b[hash>>32&uint64(len(b)-1)], 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63) | 1<<(hash>>18&63)
}

func (b bloom) add(arena *memory.Arena, v *vector.Vector, isShared bool) {
	for _, hash := range hashtable.Hash(arena, []*vector.Vector{v}, v.Len()) {
		word, mask := b.locate(hash)
		selection.SetBits(word, mask, isShared)
	}
}

func (b bloom) test(arena *memory.Arena, v *vector.Vector, passes []bool) {
	for i, hash := range hashtable.Hash(arena, []*vector.Vector{v}, v.Len()) {
		word, mask := b.locate(hash)
		passes[i] = *word&mask == mask
	}
}

func (bloom) isFull() bool { return false }
