package memory

import (
	"strings"
	"sync"
	"unsafe"

	"github.com/shearwater-sql/shearwater/internal/invariants"
)

const (
	// Blocks double up to maxBlockBytes, so that an arena that holds little
	// costs little.
	minBlockBytes = 4 << 10
	maxBlockBytes = 256 << 10
	alignment     = 16
	// A slab holds the string headers of two full batches.
	slabStrings = 8192
	stringSize  = int64(unsafe.Sizeof(""))
)

type slab [slabStrings]string

var slabs = sync.Pool{New: func() any { return new(slab) }}

// An Arena hands out memory that stays valid until the next Reset. One
// goroutine uses it at a time. A nil Arena allocates from the Go heap, which
// suits constants and other values that live as long as they are referred to.
type Arena struct {
	account *Account

	blocks     []*Buffer
	usedBlocks int
	free       []byte

	// String headers hold pointers, so they live where the collector sees them.
	slabs       []*slab
	usedSlabs   int
	freeStrings []string
	heapStrings int64
	// staleStrings is how many of the slabs' headers were in use at the last Reset.
	staleStrings int

	adopted []*Buffer
}

// NewArena returns an empty arena that charges account.
func NewArena(account *Account) *Arena { return &Arena{account: account} }

// Account returns the account that the arena charges.
func (a *Arena) Account() *Account {
	if a == nil {
		return nil
	}
	return a.account
}

// InUse returns about how many bytes have been handed out since the last Reset, apart from string
// headers.
func (a *Arena) InUse() int64 {
	bytes := -len(a.free)
	for _, buffer := range a.blocks[:a.usedBlocks] {
		bytes += len(buffer.Bytes)
	}
	for _, buffer := range a.adopted {
		bytes += len(buffer.Bytes)
	}
	return int64(bytes)
}

// Alloc returns n elements with arbitrary contents. T is string, or holds no
// pointers.
func Alloc[T any](a *Arena, n int) (s []T) {
	if invariants.Enabled {
		defer func() { poisonFresh(s) }()
	}
	if a == nil || n == 0 {
		return make([]T, n)
	}
	if _, isString := any((*T)(nil)).(*string); isString {
		return unsafe.Slice((*T)(unsafe.Pointer(&a.strings(n)[0])), n)
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&a.bytes(int(sizeOf[T](n)))[0])), n)
}

// Zeroed is Alloc with every element zero.
func Zeroed[T any](a *Arena, n int) []T {
	s := Alloc[T](a, n)
	clear(s)
	return s
}

// Copy returns s held in the arena.
func (a *Arena) Copy(s string) string {
	if a == nil || s == "" {
		return strings.Clone(s)
	}
	held := a.take(len(s))
	copy(held, s)
	return AsString(held)
}

// CopyEach replaces each of texts with a copy in the arena.
func (a *Arena) CopyEach(texts []string) {
	for len(texts) > 0 {
		run, count := texts[0], 1
		if a != nil {
			run, count = Contiguous(texts)
		}
		held := a.Copy(run)
		for i, text := range texts[:count] {
			texts[i], held = held[:len(text)], held[len(text):]
		}
		texts = texts[count:]
	}
}

// Contiguous returns the leading texts that are adjacent in memory, as one string, and their
// count. Strings from Arrow and from the cache often are. The result may span separate
// allocations, so only copy it, and only while texts is live.
//
//go:nocheckptr
func Contiguous(texts []string) (run string, count int) {
	const maxRunBytes = 16 << 10
	start, size := unsafe.StringData(texts[0]), len(texts[0])
	for count = 1; size < maxRunBytes && count < len(texts); count++ {
		if uintptr(unsafe.Pointer(unsafe.StringData(texts[count]))) != uintptr(unsafe.Pointer(start))+uintptr(size) {
			break
		}
		size += len(texts[count])
	}
	return unsafe.String(start, size), count
}

// AsString views b as a string. The bytes must not change while it is in use.
func AsString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// AsBytes views s as bytes, which must not be written.
func AsBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// Adopt takes over a buffer that the current batch still refers to, and
// releases it at the next Reset.
func (a *Arena) Adopt(buffer *Buffer) {
	if a != nil && buffer != nil {
		a.adopted = append(a.adopted, buffer)
	}
}

func (a *Arena) bytes(n int) []byte {
	// Blocks end on an aligned address, so the length that is left gives the padding.
	a.free = a.free[len(a.free)%alignment:]
	return a.take(n)
}

func (a *Arena) take(n int) []byte {
	if n > maxBlockBytes/2 {
		buffer := a.account.Buffer(n)
		a.Adopt(buffer)
		return buffer.Bytes
	}
	for n > len(a.free) {
		if a.usedBlocks == len(a.blocks) {
			size := min(minBlockBytes<<min(len(a.blocks), 8), maxBlockBytes)
			_, size = sizeClass(max(size, n))
			a.blocks = append(a.blocks, a.account.Buffer(size))
		}
		a.free = a.blocks[a.usedBlocks].Bytes
		a.usedBlocks++
	}
	taken := a.free[:n:n]
	a.free = a.free[n:]
	return taken
}

func (a *Arena) strings(n int) []string {
	if n > slabStrings {
		a.account.MustReserve(sizeOf[string](n))
		a.heapStrings += int64(n)
		return make([]string, n)
	}
	if n > len(a.freeStrings) {
		if a.usedSlabs == len(a.slabs) {
			a.account.MustReserve(slabStrings * stringSize)
			a.slabs = append(a.slabs, slabs.Get().(*slab))
		}
		a.freeStrings = a.slabs[a.usedSlabs][:]
		a.usedSlabs++
	}
	taken := a.freeStrings[:n:n]
	a.freeStrings = a.freeStrings[n:]
	return taken
}

// Reset invalidates everything handed out, and keeps the blocks for reuse.
func (a *Arena) Reset() {
	if a == nil {
		return
	}
	if invariants.Enabled {
		a.poisonUsed()
	}
	for _, buffer := range a.adopted {
		buffer.Release()
	}
	if a.heapStrings > 0 {
		a.account.Release(a.heapStrings * stringSize)
	}
	used := a.usedSlabs*slabStrings - len(a.freeStrings)
	a.clearStrings(used, a.staleStrings)
	*a = Arena{account: a.account, blocks: a.blocks, slabs: a.slabs, adopted: a.adopted[:0], staleStrings: used}
}

// clearStrings clears the slabs' headers from start up to end. A stale one keeps its text alive,
// which may be a whole page that the cache has evicted. Those that each batch overwrites need no clearing.
func (a *Arena) clearStrings(start, end int) {
	for start < end {
		rest := a.slabs[start/slabStrings][start%slabStrings:]
		rest = rest[:min(len(rest), end-start)]
		clear(rest)
		start += len(rest)
	}
}

// Close is Reset that also returns the blocks to their pools.
func (a *Arena) Close() {
	if a == nil {
		return
	}
	a.Reset()
	a.clearStrings(0, a.staleStrings)
	for _, block := range a.blocks {
		block.Release()
	}
	for _, s := range a.slabs {
		slabs.Put(s)
	}
	a.account.Release(int64(len(a.slabs)) * slabStrings * stringSize)
	a.blocks, a.slabs, a.staleStrings = nil, nil, 0
}
