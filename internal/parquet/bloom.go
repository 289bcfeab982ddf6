package parquet

import (
	"context"
	"encoding/binary"
	"math"
	"slices"
	"sort"

	"github.com/cespare/xxhash/v2"

	"github.com/shearwater-sql/shearwater/internal/cache"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/parquet/thrift"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

const (
	bloomBlockSize = 32
	// A filter's header takes under 20 bytes.
	bloomHeaderGuess = 64
)

// A bloomFilter is Parquet's split block bloom filter. A value sets one bit in each word of
// one block.
type bloomFilter struct{ blocks [][8]uint32 }

var bloomSalts = [8]uint32{
	0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d, 0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31,
}

// MayContain returns false only if a trusted bloom filter shows that the column
// holds none of values, which are flat, of its type, and not NULL.
func (g *RowGroupReader) MayContain(ctx context.Context, c *Column, values *vector.Vector) (_ bool, err error) {
	f := g.reader.file
	defer f.annotate(c, &err)
	defer fault.Recover(&err)
	if !f.hasBloomFilter(g.number, c) {
		return true, nil
	}
	chunk := g.chunk(c)
	key := chunk.key(cachedBloomFilter, 0)
	filter, err := cache.Load(ctx, f.cache.Metadata(), key, func() (*bloomFilter, int64, error) {
		return chunk.readBloomFilter(ctx)
	})
	if err != nil || filter == nil {
		return true, err
	}
	for i := range values.Len() {
		if filter.mayHold(c, values, i) {
			return true, nil
		}
	}
	return false, nil
}

// hasBloomFilter reports whether a column has one that can be used.
func (f *File) hasBloomFilter(rowGroup int, c *Column) bool {
	return !c.Type.IsNested() && f.chunksOf(rowGroup, c)[0].bloomAt > 0 && c.hasKnownPlainForm() &&
		f.writer.Value().trust(c).bloom
}

// hasKnownPlainForm reports whether a value's PLAIN encoding, which bloom filters hash, can be rebuilt
// from the value.
func (c *Column) hasKnownPlainForm() bool {
	switch c.conversion {
	case fromInt96, fromInterval, toNull:
		return false
	case fromBigEndian:
		// Without a fixed length, any number of bytes may pad the sign.
		return c.physical == physicalFixed && c.width <= wideDecimalSize
	default:
		return c.physical != physicalBool
	}
}

// readBloomFilter reads the chunk's filter and returns its size. The filter is nil if it is
// malformed or of an unknown kind.
func (c *chunkReader) readBloomFilter(ctx context.Context) (*bloomFilter, int64, error) {
	guess := min(bloomHeaderGuess, c.file.Object.Size-c.bloomAt)
	if !c.file.holds(c.bloomAt, guess) {
		return nil, 0, nil
	}
	header, err := c.readIndex(ctx, c.bloomAt, guess)
	if err != nil {
		return nil, 0, err
	}
	defer header.Release()
	r := thrift.NewReader(header.Bytes)
	var size int64
	var variants [3]int // of algorithm, hash and compression
	for id := range r.Fields() {
		switch id {
		case 1:
			size = r.Int()
		case 2, 3, 4:
			variants[id-2] = r.Variant()
		}
	}
	start := c.bloomAt + int64(r.Offset())
	if r.Err() != nil || variants != [3]int{1, 1, 1} || size%bloomBlockSize != 0 || !c.file.holds(start, size) ||
		c.bloomSize > 0 && int64(c.bloomSize) != int64(r.Offset())+size {
		return nil, 0, nil
	}
	c.account.MustReserve(size)
	defer c.account.Release(size)
	filter := &bloomFilter{make([][8]uint32, size/bloomBlockSize)}
	c.counts.IndexBytes.Add(size)
	return filter, size, c.readAt(ctx, memory.BytesOf(filter.blocks), start)
}

func (b *bloomFilter) has(plain []byte) bool {
	hash := xxhash.Sum64(plain)
	block := &b.blocks[hash>>32*uint64(len(b.blocks))>>32]
	for i, salt := range bloomSalts {
		if block[i]>>(uint32(hash)*salt>>27)&1 == 0 {
			return false
		}
	}
	return true
}

func (b *bloomFilter) hasBits(bits uint64, width int) bool {
	var plain [8]byte
	binary.LittleEndian.PutUint64(plain[:], bits)
	return b.has(plain[:width])
}

// mayHold reports whether the filter may contain values[i], in any encoding that a writer could have hashed.
func (b *bloomFilter) mayHold(c *Column, values *vector.Vector, i int) bool {
	switch layout := c.Type.PhysicalType(); {
	case c.conversion == fromBigEndian:
		plain := make([]byte, c.width)
		return resizeBigEndian(plain, bigEndianDecimal(values, i)) && b.has(plain)
	case layout == types.Strings:
		return b.has(memory.AsBytes(vector.At[string](values, i)))
	case layout == types.Float32s:
		return b.mayHoldFloat(float64(vector.At[float32](values, i)), c.width)
	case layout == types.Float64s:
		return b.mayHoldFloat(vector.At[float64](values, i), c.width)
	case layout == types.Int32s:
		// Some writers extend the sign of an unsigned integer of 8 or 16 bits.
		value := vector.At[int32](values, i)
		return b.hasBits(uint64(value), c.width) ||
			c.Type.Kind == types.Uint8Kind && b.hasBits(uint64(int8(value)), c.width) ||
			c.Type.Kind == types.Uint16Kind && b.hasBits(uint64(int16(value)), c.width)
	default:
		return b.hasBits(vector.At[uint64](values, i), c.width)
	}
}

func (b *bloomFilter) mayHoldFloat(value float64, width int) bool {
	signBit := uint64(1) << (8*width - 1)
	switch {
	case math.IsNaN(value):
		return true // it has too many bit patterns to probe
	case value == 0:
		return b.hasBits(0, width) || b.hasBits(signBit, width)
	case width == 8:
		return b.hasBits(math.Float64bits(value), width)
	case width == 4:
		return b.hasBits(uint64(math.Float32bits(float32(value))), width)
	default:
		half := sort.Search(float16Infinity, func(half int) bool {
			return float64(widenFloat16(uint16(half))) >= math.Abs(value)
		})
		return b.hasBits(uint64(half)|either(value < 0, signBit, 0), width)
	}
}

func bigEndianDecimal(values *vector.Vector, i int) []byte {
	if values.Type.Kind == types.WideDecimalKind {
		digits := []byte(vector.At[string](values, i))
		digits[0] ^= 0x80
		return digits
	}
	digits := slices.Clone(bytesOf(values.Slice(i, i+1)))
	slices.Reverse(digits)
	return digits
}
