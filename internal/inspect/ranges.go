package inspect

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/types/decimal"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

const (
	// MaxRanges is how many row groups are sampled for a column's Ranges.
	MaxRanges = 32
	// maxBoundRunes is where the text of a bound is cut.
	maxBoundRunes = 32
)

// A Range is the values of a column in one row group.
type Range struct {
	RowGroup int `json:"row_group"`
	// Known is false if the row group has no usable statistics. The rest is then empty.
	Known bool   `json:"known"`
	Min   string `json:"min"`
	Max   string `json:"max"`
	// From and To place Min and Max between 0 and 1, the extremes of all the ranges.
	From float64 `json:"from"`
	To   float64 `json:"to"`
}

// measureRanges sets the column's overlap and ranges from its zone map.
func (c *Column) measureRanges(bounds *vector.Bounds) {
	known, overlap := bounds.Overlap()
	c.Ranged = len(known)
	c.Overlap = math.Round(overlap*10) / 10
	groups := len(bounds.Facts)
	c.Ranges = make([]Range, min(groups, MaxRanges))
	var drawn []int32
	for i := range c.Ranges {
		zone := i * (groups - 1) / max(len(c.Ranges)-1, 1)
		c.Ranges[i].RowGroup = zone
		_, c.Ranges[i].Known = slices.BinarySearch(known, int32(zone))
		if c.Ranges[i].Known {
			drawn = append(drawn, int32(zone))
		}
	}
	if drawn == nil {
		return
	}
	taken := bounds.Take(nil, drawn)
	ends := vector.Concat(nil, []*vector.Vector{taken.Min, taken.Max}, 2*len(drawn))
	positions := scale(numbersFor(ends))
	next := 0
	for i := range c.Ranges {
		if r := &c.Ranges[i]; r.Known {
			r.Min, r.Max = formatBound(ends, next), formatBound(ends, len(drawn)+next)
			r.From, r.To = positions[next], positions[len(drawn)+next]
			next++
		}
	}
}

func formatBound(values *vector.Vector, row int) string {
	text := expr.Format(values, row, time.UTC)
	if start := fmt.Sprintf("%.*s", maxBoundRunes, text); start != text {
		return start + "…"
	}
	return text
}

// scale maps numbers onto 0 to 1, with infinities at the ends.
func scale(numbers []float64) []float64 {
	low, high := math.MaxFloat64, -math.MaxFloat64
	for _, n := range numbers {
		if !math.IsInf(n, 0) {
			low, high = min(low, n), max(high, n)
		}
	}
	for i, n := range numbers {
		numbers[i] = 0.5
		if low < high {
			numbers[i] = min(max((n/2-low/2)/(high/2-low/2), 0), 1)
		}
	}
	return numbers
}

// numbersFor returns numbers that are spaced much as some flat values are.
func numbersFor(values *vector.Vector) []float64 {
	numbers := make([]float64, values.Len())
	shared := 0
	if values.Type.PhysicalType() == types.Strings {
		texts := vector.Values[string](values)
		first, last := slices.Min(texts), slices.Max(texts)
		for shared < len(first) && first[shared] == last[shared] {
			shared++
		}
	}
	for i := range numbers {
		numbers[i] = numberFor(values, i, shared)
	}
	return numbers
}

// numberFor returns the number for one value. It skips the prefix of shared bytes that all texts have.
func numberFor(values *vector.Vector, i, shared int) float64 {
	switch values.Type.PhysicalType() {
	case types.Strings:
		var next [8]byte
		copy(next[:], vector.At[string](values, i)[shared:])
		return float64(binary.BigEndian.Uint64(next[:]))
	case types.Bools:
		return float64(vector.Bytes(vector.Values[bool](values))[i])
	case types.Int128s:
		return decimal.Float(vector.At[types.Int128](values, i), 0)
	case types.Durations:
		return 0
	default:
		return vector.Magnitude(values, i)
	}
}
