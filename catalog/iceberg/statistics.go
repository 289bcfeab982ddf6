package iceberg

import (
	"iter"
	"math"
	"unsafe"

	"github.com/apache/iceberg-go"

	"github.com/shearwater-sql/shearwater/internal/vector"
)

// statistics are what a manifest says of one field. A table has them for every
// column of every file, so they are packed, and decoded when a query filters by it.
type statistics struct {
	cells  []cell
	bounds []byte // every cell's lower and upper bound, end to end
}

type cell struct {
	file         int32
	lower, upper uint8 // their sizes; 0 if there is none
	facts        vector.Facts
	countsNaNs   bool
}

// addStatistics records the statistics of the data file that is added next.
func (m *manifest) addStatistics(file iceberg.DataFile) {
	lowers, uppers := file.LowerBoundValues(), file.UpperBoundValues()
	nullCounts, nanCounts := file.NullValueCounts(), file.NaNValueCounts()
	for id := range file.ValueCounts() {
		s := m.statistics[id]
		if s == nil {
			s = new(statistics)
			m.statistics[id] = s
		}
		c := cell{file: int32(len(m.data)), lower: s.keep(lowers[id]), upper: s.keep(uppers[id])}
		switch nulls, counted := nullCounts[id]; {
		case counted && nulls == 0:
			c.facts = vector.NoNulls
		case counted && nulls == file.Count() && lowers[id] == nil && uppers[id] == nil:
			c.facts = vector.OnlyNulls
		}
		var nans int64
		nans, c.countsNaNs = nanCounts[id]
		if c.countsNaNs && nans == 0 {
			c.facts |= vector.NoNaNs
		}
		s.cells = append(s.cells, c)
	}
}

func (s *statistics) keep(bound []byte) (size uint8) {
	if len(bound) > math.MaxUint8 {
		return 0
	}
	s.bounds = append(s.bounds, bound...)
	return uint8(len(bound))
}

// all yields each cell with its bounds. s may be nil.
func (s *statistics) all() iter.Seq2[cell, interval] {
	return func(yield func(cell, interval) bool) {
		if s == nil {
			return
		}
		rest := s.bounds
		next := func(size uint8) (bound []byte) {
			if size > 0 {
				bound, rest = rest[:size], rest[size:]
			}
			return bound
		}
		for _, c := range s.cells {
			if !yield(c, interval{next(c.lower), next(c.upper)}) {
				return
			}
		}
	}
}

func (m *manifest) statisticsBytes() (bytes int64) {
	for _, s := range m.statistics {
		bytes += int64(cap(s.cells)*int(unsafe.Sizeof(cell{})) + cap(s.bounds))
	}
	return bytes
}
