package index

import "math/bits"

// A filter is a blocked bloom filter. The high bits of a hash choose one of its blocks, and the low bits
// choose some bits of that. The number of blocks is a power of two, and their width makes up its size.
type filter struct {
	blockBits uint8
	width     uint32
	bytes     []byte
}

const (
	// A block has from minBlockBytes to twice that, unless there is only one. Narrower blocks would fill
	// unevenly, and wider ones make a lookup read more.
	minBlockBytes = 32
	// minFilterBytes is the size of the filter of a few rows.
	minFilterBytes = 8

	// A value sets valueProbes bits, which at 16 bits a row passes one absent value in about a thousand.
	valueProbes = 8
	// N-grams are many and have about four bits each, but a search tests several.
	ngramProbes = 2
)

// filterShape returns the shape of the largest filter that takes at most some bytes.
func filterShape(bytes int64) (blockBits uint8, width uint32) {
	bytes = max(bytes, minFilterBytes)
	blockBits = uint8(max(bits.Len64(uint64(bytes/minBlockBytes)), 1) - 1)
	return blockBits, uint32(bytes >> blockBits)
}

func blockOf(hash uint64, blockBits uint8) uint64 { return hash >> (64 - blockBits) }

// probeSalts are the first bits of the square roots of the first primes, made odd.
var probeSalts = [valueProbes]uint32{
	0x6a09e667, 0xbb67ae85, 0x3c6ef373, 0xa54ff53b, 0x510e527f, 0x9b05688d, 0x1f83d9ab, 0x5be0cd19,
}

func bitOf(hash uint64, salt, width uint32) uint64 {
	return uint64(uint32(hash)*salt) * uint64(8*width) >> 32
}

func (f *filter) add(hash uint64, probes int) {
	block := f.bytes[blockOf(hash, f.blockBits)*uint64(f.width):]
	for _, salt := range probeSalts[:probes] {
		bit := bitOf(hash, salt, f.width)
		block[bit/8] |= 1 << (bit % 8)
	}
}

// blockHas reports whether a hash may have been added to the filter that has block as its own.
func blockHas(block []byte, hash uint64, probes int) bool {
	for _, salt := range probeSalts[:probes] {
		bit := bitOf(hash, salt, uint32(len(block)))
		if block[bit/8]>>(bit%8)&1 == 0 {
			return false
		}
	}
	return true
}
