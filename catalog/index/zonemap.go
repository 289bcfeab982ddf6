package index

import (
	"encoding/binary"

	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// A zone map's synopsis is empty if nothing is known of the zone, and otherwise this header, followed by the
// bytes of the least value and then those of the greatest.
type boundsHeader struct {
	Facts     vector.Facts
	HasBounds bool
	Nulls     uint32
	LeastSize uint16
}

// maxBoundBytes is the most bytes of text that a zone keeps as a bound.
const maxBoundBytes = 256

// encodeBounds returns the synopsis of a zone's values.
func encodeBounds(arena *memory.Arena, v *vector.Vector) []byte {
	nulls := v.NullFlags(arena)
	h := boundsHeader{Nulls: uint32(vector.Count(nulls))}
	var least, greatest []byte
	switch int(h.Nulls) {
	case v.Len():
		h.Facts = vector.OnlyNulls
	case 0:
		h.Facts = vector.NoNulls
	default:
		v = v.Take(arena, vector.RowsWhere(arena, vector.Not(arena, nulls)))
	}
	if h.Facts != vector.OnlyNulls {
		v = distinctIfCheap(arena, v).Flatten(arena)
		// NaN sorts highest, and hides the greatest number.
		if low, high := vector.ExtremeRows(v); !v.IsNaN(high) {
			h.Facts |= vector.NoNaNs
			least, greatest = bytesAt(v, low), bytesAt(v, high)
			h.HasBounds = max(len(least), len(greatest)) <= maxBoundBytes
		}
	}
	if !h.HasBounds {
		least, greatest = nil, nil
	}
	h.LeastSize = uint16(len(least))
	synopsis, _ := binary.Append(nil, binary.LittleEndian, h) // it has a fixed size
	return append(append(synopsis, least...), greatest...)
}

// distinctIfCheap returns each value of v once, if a small dictionary makes that cheap.
func distinctIfCheap(arena *memory.Arena, v *vector.Vector) *vector.Vector {
	switch {
	case v.IsConstant():
		return v.Slice(0, 1)
	case v.IsFlat() || v.Base.Len() > v.Len():
		return v
	}
	used := memory.Zeroed[bool](arena, v.Base.Len())
	for _, code := range v.Codes {
		used[code] = true
	}
	return vector.Dictionary(v.Base, vector.RowsWhere(arena, used))
}

func bytesAt(v *vector.Vector, row int) []byte {
	if v.Type.PhysicalType() == types.Strings {
		return memory.AsBytes(vector.At[string](v, row))
	}
	return v.Slice(row, row+1).Raw()
}

func setBytesAt(v *vector.Vector, row int, value []byte) {
	if v.Type.PhysicalType() == types.Strings {
		vector.Values[string](v)[row] = memory.AsString(value)
	} else {
		copy(v.Slice(row, row+1).Raw(), value)
	}
}

// decodeBounds returns the bounds of some zones. Those of text point into the synopses.
func decodeBounds(t *types.Type, synopses [][]byte) *vector.Bounds {
	b := vector.UnknownBounds(nil, t, len(synopses))
	unknown := make([]bool, len(synopses))
	b.Min, b.Max = vector.Make(nil, t, len(synopses)), vector.Make(nil, t, len(synopses))
	for zone, synopsis := range synopses {
		var h boundsHeader
		size, err := binary.Decode(synopsis, binary.LittleEndian, &h)
		if err == nil {
			b.Facts[zone], b.NullCounts[zone] = h.Facts, int64(h.Nulls)
		}
		unknown[zone] = !h.HasBounds
		if h.HasBounds {
			setBytesAt(b.Min, zone, synopsis[size:][:h.LeastSize])
			setBytesAt(b.Max, zone, synopsis[size+int(h.LeastSize):])
		}
	}
	if vector.Any(unknown) {
		b.Min.Nulls, b.Max.Nulls = unknown, unknown
	}
	return b
}
