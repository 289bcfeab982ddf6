//go:build !purego

package selection

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

// block is how many rows the assembly tests at once. The bit mask of rejected rows indexes a table of
// the others' positions. A whole block of row numbers is always stored, and the next store overwrites
// the surplus.
const block = 8

//nolint:unused // the assembly reads it
var survivors = func() (table [1 << block][block]uint8) {
	for rejected := range table {
		positions := table[rejected][:0]
		for position := range uint8(block) {
			if rejected>>position&1 == 0 {
				positions = append(positions, position)
			}
		}
	}
	return table
}()

// blockRows returns how many of n rows the assembly can take.
func blockRows(n int) int { return (n - n%block) * bit(cpu.X86.HasAVX2 && cpu.X86.HasPOPCNT) }

// withinBlocks is Within in assembly. It handles the first done rows, and picks count of them.
func withinBlocks[T uint32 | uint64](dst []int32, values []T, least, span T) (count, done int) {
	done = blockRows(len(values))
	if done == 0 {
		return 0, 0
	}
	// AVX2 compares only signed integers. Flipping the top bit makes that an unsigned comparison.
	const top32, top64 = 1 << 31, 1 << 63
	if unsafe.Sizeof(least) == 4 {
		return within32(&dst[0], unsafe.Pointer(&values[0]), done, uint64(least)^top32, uint64(span)^top32), done
	}
	return within64(&dst[0], unsafe.Pointer(&values[0]), done, uint64(least)^top64, uint64(span)^top64), done
}

// betweenBlocks is Between in assembly. It handles the first done rows, and picks count of them.
func betweenBlocks[T float32 | float64](dst []int32, values []T, least, greatest T, nan bool) (count, done int) {
	done = blockRows(len(values))
	if done == 0 {
		return 0, 0
	}
	if unsafe.Sizeof(least) == 4 {
		return between32(&dst[0], unsafe.Pointer(&values[0]), done, float32(least), float32(greatest), bit(nan)-1), done
	}
	return between64(&dst[0], unsafe.Pointer(&values[0]), done, float64(least), float64(greatest), bit(nan)-1), done
}

// setBlocks is Set in assembly. It handles the first done rows, and picks count of them.
func setBlocks(dst []int32, flags []bool) (count, done int) {
	done = blockRows(len(flags))
	if done == 0 {
		return 0, 0
	}
	return set8(&dst[0], unsafe.Pointer(&flags[0]), done), done
}

// fewCodes have their bits in one register of AVX2.
const fewCodes = 256

// codesInRegisters returns the most codes that the assembly can look up without a gather.
func codesInRegisters() int {
	if cpu.X86.HasAVX512F {
		return 64 * len(codeBits{})
	}
	return fewCodes
}

// pickBlocks is Pick in assembly. It handles the first done rows, and picks count of them.
func (c *Codes) pickBlocks(dst, codes []int32) (count, done int) {
	done = blockRows(len(codes))
	switch {
	case done < 2*block:
		return 0, 0
	case c.bits != nil && !cpu.X86.HasAVX512F:
		return fewCodedBits32(&dst[0], unsafe.Pointer(&codes[0]), done, c.bits), done
	case c.bits != nil:
		done -= done % (2 * block)
		return codedBits32(&dst[0], unsafe.Pointer(&codes[0]), done, c.bits), done
	default:
		padded := c.flags[:len(c.flags)+Spare]
		return coded32(&dst[0], unsafe.Pointer(&codes[0]), done, &padded[0], uint64(len(c.flags)-1)), done
	}
}

// codedBits32 takes two blocks at once, with AVX-512. It looks codes up in registers, and needs no gather.
//
//go:noescape
func codedBits32(dst *int32, values unsafe.Pointer, n int, bits *codeBits) int

//go:noescape
func fewCodedBits32(dst *int32, values unsafe.Pointer, n int, bits *codeBits) int

//go:noescape
func set8(dst *int32, values unsafe.Pointer, n int) int

//go:noescape
func coded32(dst *int32, values unsafe.Pointer, n int, flags *bool, last uint64) int

//go:noescape
func within32(dst *int32, values unsafe.Pointer, n int, least, span uint64) int

//go:noescape
func within64(dst *int32, values unsafe.Pointer, n int, least, span uint64) int

//go:noescape
func between32(dst *int32, values unsafe.Pointer, n int, least, greatest float32, rejectNaN int) int

//go:noescape
func between64(dst *int32, values unsafe.Pointer, n int, least, greatest float64, rejectNaN int) int
