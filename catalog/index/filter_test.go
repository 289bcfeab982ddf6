package index

import (
	"math/rand/v2"
	"testing"
)

func TestAFilterHasWhatWasAddedAndLittleElse(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, rows := range []int64{100, 4096, 8191, 100_000} {
		blockBits, width := filterShape(valueBytes * rows)
		f := filter{blockBits, width, make([]byte, width<<blockBits)}
		has := func(hash uint64) bool {
			return blockHas(f.bytes[blockOf(hash, blockBits)*uint64(width):][:width], hash, valueProbes)
		}
		for range rows {
			hash := random.Uint64()
			if f.add(hash, valueProbes); !has(hash) {
				t.Fatal("a value is missing")
			}
		}
		const absent = 200_000
		passed := 0
		for range absent {
			if has(random.Uint64()) {
				passed++
			}
		}
		if int64(len(f.bytes)) > valueBytes*rows || passed > absent/400 {
			t.Errorf("%d rows take %d bytes, and pass %d absent values", rows, len(f.bytes), passed)
		}
	}
}
