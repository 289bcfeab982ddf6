package memory

import (
	"math/bits"
	"sync"

	"github.com/shearwater-sql/shearwater/internal/invariants"
)

const (
	// Slack is how far past its length a Buffer's capacity always reaches, so
	// that decoders may load and store whole words at its end.
	Slack = 64

	minBufferBytes = 256
	// stepsPerDoubling size classes lie between two powers of two, which wastes
	// at most a quarter of a buffer.
	stepsPerDoubling = 4
)

var pools [64 * stepsPerDoubling]sync.Pool

// A Buffer is pooled memory with one owner, who releases it at most once.
type Buffer struct {
	// Bytes has the length that was asked for, and arbitrary contents.
	Bytes []byte

	whole   []byte
	account *Account
}

// Buffer returns n bytes charged to a, or raises an error if they do not fit.
func (a *Account) Buffer(n int) *Buffer {
	class, size := sizeClass(min(n, maxAllocation))
	a.MustReserve(int64(size))
	buffer, pooled := pools[class].Get().(*Buffer)
	if !pooled {
		buffer = &Buffer{whole: Make[byte](size+Slack, size+Slack)}
	}
	if invariants.Enabled {
		buffer.checkTaken(pooled)
	}
	buffer.Bytes, buffer.account = buffer.whole[:n], a
	return buffer
}

// Release recycles the buffer. Nothing may refer to its bytes afterwards.
// Releasing nil does nothing.
func (b *Buffer) Release() {
	if b == nil {
		return
	}
	if invariants.Enabled {
		b = b.retire()
	}
	class, size := sizeClass(len(b.whole) - Slack)
	b.account.Release(int64(size))
	b.Bytes, b.account = nil, nil
	pools[class].Put(b)
}

// sizeClass rounds n up to a pooled size.
func sizeClass(n int) (class, size int) {
	last := max(n, minBufferBytes) - 1
	shift := bits.Len(uint(last)) - bits.Len(stepsPerDoubling)
	steps := last>>shift + 1
	return shift*stepsPerDoubling + steps - stepsPerDoubling, steps << shift
}
