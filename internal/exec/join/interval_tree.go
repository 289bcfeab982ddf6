package join

import (
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// leafRows is how many of a band's rows share a leaf of its intervalTree.
const leafRows = 16

// An intervalTree finds, among a band's rows, those whose interval reaches a value. Without it, one long
// or open interval would make a candidate of every row that starts later.
type intervalTree struct {
	// highs has the end of each build row's interval.
	highs *vector.Vector
	// levels have the row with the highest end in each leaf, then in each pair of leaves, and so on.
	levels [][]int32
}

func newIntervalTree(arena *memory.Arena, rowIDs []int32, highs *vector.Vector) *intervalTree {
	t, compare := &intervalTree{highs: highs}, operandComparer(highs, highs, true)
	for below, fanout := rowIDs, leafRows; t.levels == nil || len(below) > 1; fanout = 2 {
		level := memory.Alloc[int32](arena, (len(below)+fanout-1)/fanout)
		for i, row := range below {
			if i%fanout == 0 || compare(int(row), int(level[i/fanout])) > 0 {
				level[i/fanout] = row
			}
		}
		t.levels, below = append(t.levels, level), level
	}
	return t
}

// seek returns the part of the positions from start up to end that lies in the first leaf with a row
// that reaches. It is empty, at end, if there is none.
func (t *intervalTree) seek(start, end int32, reaches func(row int32) bool) (first, stop int32) {
	level, node := 0, int(start/leafRows)
	for !reaches(t.levels[level][node]) {
		node++
		if (node<<level)*leafRows >= int(end) {
			return end, end
		}
		if node%2 == 0 {
			level, node = level+1, node/2
		}
	}
	for level > 0 {
		level, node = level-1, 2*node
		if !reaches(t.levels[level][node]) {
			node++
		}
	}
	return min(max(start, int32(node*leafRows)), end), int32(min((node+1)*leafRows, int(end)))
}

// seeker returns a pairCursor's seek, given the value of some of a batch's n rows.
func (t *intervalTree) seeker(arena *memory.Arena, n int, rows []int32, values *vector.Vector) seekFunc {
	valueOf, compare := memory.Alloc[int32](arena, n), operandComparer(t.highs, values, true)
	for i, row := range rows {
		valueOf[row] = int32(i)
	}
	return func(row, start, end int32) (first, stop int32) {
		return t.seek(start, end, func(build int32) bool { return compare(int(build), int(valueOf[row])) >= 0 })
	}
}
