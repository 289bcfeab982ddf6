package selection

import (
	"bytes"

	"github.com/shearwater-sql/shearwater/internal/memory"
)

// Spare is the padding that the flags of Codes need, since the assembly reads past the last.
const Spare = 3

// Codes are the codes of a dictionary that pass a filter.
type Codes struct {
	flags []bool
	// Count is how many pass.
	Count int
	// If isRange, the passing codes are those from least to least+span, wrapping around.
	isRange     bool
	least, span uint32
	// bits has the flags again, if they are few enough to be held in registers.
	bits *codeBits
}

// codeBits has a bit for each code of a dictionary that is small enough.
type codeBits [64]uint64

// NewCodes returns the set of flagged codes. room is its storage, and must be longer than flags by Spare.
func NewCodes(room, flags []bool) *Codes {
	c := &Codes{flags: room[:copy(room, flags)]}
	set := memory.BytesOf(flags)
	c.Count = bytes.Count(set, []byte{1})
	if c.Count == 0 || c.Count == len(flags) {
		return c
	}
	// They are a range if those that differ from the first are all in one run.
	start := bytes.IndexByte(set, set[0]^1)
	length := c.Count
	c.least, c.span = uint32(start), uint32(length-1)
	if flags[0] {
		length = len(flags) - c.Count
		c.least = uint32(start + length)
		c.span = ^uint32(length)
	}
	c.isRange = bytes.IndexByte(set[start:start+length], set[0]) < 0
	if !c.isRange && len(flags) <= codesInRegisters() {
		c.bits = new(codeBits)
		for code, flag := range set {
			c.bits[code/64] |= uint64(flag) << (code % 64)
		}
	}
	return c
}

// Pick selects the rows whose dictionary code passes the filter.
func (c *Codes) Pick(dst, codes, rows []int32) []int32 {
	if c.isRange {
		return Within(dst, memory.View[uint32](codes), rows, c.least, c.span)
	}
	count, flags := 0, c.flags
	if rows == nil {
		var row int
		for count, row = c.pickBlocks(dst[:len(codes)], codes); row < len(codes); row++ {
			dst[count] = int32(row)
			count += bit(flags[codes[row]])
		}
	}
	for _, row := range rows {
		dst[count] = row
		count += bit(flags[codes[row]])
	}
	return dst[:count]
}
