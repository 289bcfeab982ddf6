package encoding

import (
	"encoding/binary"
	"math"
	"unicode/utf8"
	"unsafe"

	"github.com/shearwater-sql/shearwater/internal/chars"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
)

const lengthSize = 4

var errText = fault.Damaged.Errorf("a text value is not valid UTF-8")

// Strings indexes the byte arrays of one page for random access. It holds no pointer per value, and so
// costs the garbage collector nothing.
type Strings struct {
	data []byte
	// Value i lies from offsets[i]+prefix up to offsets[i+1]. The constructors
	// check that this is within data.
	offsets []uint32
	prefix  uint32
}

func newOffsets(alloc Allocator, n int) []uint32 {
	offsets := memory.View[uint32](alloc(4 * (n + 1)))
	offsets[0] = 0
	return offsets
}

// PlainStrings indexes n PLAIN byte arrays, each of which follows its length. If they are text, it
// checks that they are UTF-8, and may overwrite the lengths in src.
func PlainStrings(alloc Allocator, src []byte, n int, text bool) (Strings, error) {
	if n > len(src)/lengthSize {
		return Strings{}, ErrShort
	}
	s := Strings{src, newOffsets(alloc, n), lengthSize}
	// Text is checked a block at a time, while the walk has it in the CPU's cache.
	const block = 256
	for first := 0; first < n; first += block {
		end := min(first+block, n)
		lengthBits, ok := findEnds(s.offsets[first+1:end+1], src, int(s.offsets[first]))
		if !ok {
			return Strings{}, ErrShort
		}
		if !text {
			continue
		}
		// Once every byte of the lengths is ASCII, the block is valid UTF-8 exactly when each
		// value is.
		if lengthBits&0x80808080 != 0 {
			for _, at := range s.offsets[first:end] {
				binary.LittleEndian.PutUint32(src[at:], 0)
			}
		}
		if !chars.Valid(src[s.offsets[first]:s.offsets[end]]) {
			return Strings{}, errText
		}
	}
	return s, nil
}

// findEnds walks the length-prefixed values from src[at:], and stores where each ends. It returns the
// bitwise OR of their lengths.
func findEnds(ends []uint32, src []byte, at int) (lengthBits uint32, ok bool) {
	base, lastLength := unsafe.Pointer(unsafe.SliceData(src)), len(src)-lengthSize
	lengthAt := func(at int) uint32 { return binary.LittleEndian.Uint32((*[lengthSize]byte)(unsafe.Add(base, at))[:]) }
	if at > lastLength {
		return 0, false
	}
	// While lengths repeat, as those of keys and codes do, no load waits for the one before.
	i := 0
	lengthBits = lengthAt(at)
	for step := lengthSize + int(lengthBits); i < len(ends) && at <= lastLength && lengthAt(at) == lengthBits; i++ {
		at += step
		ends[i] = uint32(at)
	}
	for ; i < len(ends); i++ {
		if at > lastLength {
			return 0, false
		}
		length := lengthAt(at)
		at += lengthSize + int(length)
		ends[i] = uint32(at)
		lengthBits |= length
	}
	return lengthBits, at <= len(src)
}

// FixedStrings locates the values of width bytes that fill src.
func FixedStrings(alloc Allocator, src []byte, width int) Strings {
	offsets := newOffsets(alloc, len(src)/width)
	for i := range offsets {
		offsets[i] = uint32(i * width)
	}
	return Strings{data: src, offsets: offsets}
}

// DeltaLengthStrings locates the n values of DELTA_LENGTH_BYTE_ARRAY data.
func DeltaLengthStrings(alloc Allocator, src []byte, n int) (Strings, error) {
	offsets := newOffsets(alloc, n)
	src, err := Deltas(memory.View[int32](offsets)[1:], src)
	if err != nil {
		return Strings{}, err
	}
	end := 0
	for i, length := range offsets {
		end += int(length)
		if end > len(src) {
			return Strings{}, ErrShort
		}
		offsets[i] = uint32(end)
	}
	return Strings{data: src[:end], offsets: offsets}, nil
}

// DeltaStrings rebuilds the n values of DELTA_BYTE_ARRAY data, each of which
// is a prefix of the one before and a suffix of its own.
func DeltaStrings(alloc Allocator, src []byte, n int) (Strings, error) {
	prefixes := memory.View[int32](alloc(4 * n))
	src, err := Deltas(prefixes, src)
	if err != nil {
		return Strings{}, err
	}
	suffixes, err := DeltaLengthStrings(alloc, src, n)
	if err != nil {
		return Strings{}, err
	}
	total, previous := 0, 0
	for i, prefix := range prefixes {
		if prefix < 0 || int(prefix) > previous {
			return Strings{}, errDelta
		}
		previous = int(prefix) + len(suffixes.At(i))
		total += previous
		if total > math.MaxInt32 {
			return Strings{}, fault.ProgramLimitExceeded.Errorf("a page expands to more than 2 GiB")
		}
	}
	s := Strings{data: alloc(total), offsets: newOffsets(alloc, n)}
	start, end := 0, 0
	for i, prefix := range prefixes {
		copy(s.data[end:], s.data[start:start+int(prefix)])
		start = end
		end += int(prefix)
		end += copy(s.data[end:], suffixes.At(i))
		s.offsets[i+1] = uint32(end)
	}
	return s, nil
}

// CheckText checks that values which lie end to end are each valid UTF-8.
func (s *Strings) CheckText() error {
	if !chars.Valid(s.data) {
		return errText
	}
	for _, start := range s.offsets {
		if int(start) < len(s.data) && !utf8.RuneStart(s.data[start]) {
			return errText
		}
	}
	return nil
}

// Clone returns a copy that does not refer to the page. Its values lie end to end, so
// that many can be copied at once.
func (s *Strings) Clone(alloc Allocator) Strings {
	if s.offsets == nil {
		return Strings{}
	}
	n := len(s.offsets) - 1
	data, offsets := alloc(int(s.offsets[n]) - n*int(s.prefix))[:0], newOffsets(alloc, n)
	for i := range n {
		data = append(data, s.At(i)...)
		offsets[i+1] = uint32(len(data))
	}
	return Strings{data: data, offsets: offsets}
}

// Packed returns the bytes of values that lie end to end, as Clone leaves them, and where each begins.
func (s *Strings) Packed() (data []byte, offsets []uint32) { return s.data, s.offsets }

// PackedStrings is the inverse of Packed. It does not check the offsets.
func PackedStrings(data []byte, offsets []uint32) Strings {
	return Strings{data: data, offsets: offsets}
}

// Len returns the number of values.
func (s *Strings) Len() int { return max(len(s.offsets)-1, 0) }

// Bytes returns the memory that the values take.
func (s *Strings) Bytes() int64 { return int64(len(s.data) + 4*len(s.offsets)) }

// At returns value i, without copying it.
func (s *Strings) At(i int) string {
	return between(s.base(), s.offsets[i]+s.prefix, s.offsets[i+1])
}

// Read fills dst with the values from first on, without copying them.
func (s *Strings) Read(dst []string, first int) {
	base, prefix, start := s.base(), s.prefix, s.offsets[first]
	for i, end := range s.offsets[first+1:][:len(dst)] {
		dst[i] = between(base, start+prefix, end)
		start = end
	}
}

// Pick fills dst with the values at the offsets in picks from first.
func (s *Strings) Pick(dst []string, first int, picks []int32) {
	base, prefix, offsets := s.base(), s.prefix, s.offsets[first:]
	dst = dst[:len(picks)]
	for i, pick := range picks {
		dst[i] = between(base, offsets[pick]+prefix, offsets[pick+1])
	}
}

func (s *Strings) base() unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(s.data)) }

// between returns the string from start up to end. It builds the header itself, as
// unsafe.String would check it again. The slack after the data keeps even an empty last value
// within its allocation.
func between(base unsafe.Pointer, start, end uint32) string {
	header := struct {
		data   unsafe.Pointer
		length int
	}{unsafe.Add(base, start), int(end - start)}
	return *(*string)(unsafe.Pointer(&header))
}

// Fixed returns the bytes of values that are contiguous, and fails unless each has the given width.
func (s *Strings) Fixed(width int) ([]byte, error) {
	for i, offset := range s.offsets {
		if int(offset) != i*width {
			return nil, errDelta
		}
	}
	return s.data, nil
}
