package window

import (
	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

func numbering[T int64 | float64](p *partitions, t *types.Type, fill func(start int, numbers []T)) result {
	return func(start, end int) *vector.Vector {
		numbers := memory.Alloc[T](p.worker.Arena, end-start)
		fill(start, numbers)
		return vector.Of(t, numbers, nil)
	}
}

// size returns the number of rows in the partition that has those from first up to end.
func (p *partitions) size(first, end int32) int64 {
	return p.before.rows + int64(end-first) + p.rowsAfter
}

func (p *partitions) rowNumbers(start int, numbers []int64) {
	for i := range numbers {
		first, _ := p.partition.around(start + i)
		numbers[i] = p.before.rows + int64(start+i+1) - int64(first)
	}
}

// rowsBeforePeers counts the rows of a partition that precede a peer group, given where each starts.
func (p *partitions) rowsBeforePeers(first, firstPeer int32) int64 {
	if firstPeer == 0 {
		return p.before.rows - p.before.peers
	}
	return p.before.rows + int64(firstPeer-first)
}

func (p *partitions) ranks(start int, ranks []int64) {
	peers := p.peerGroups()
	for i := range ranks {
		first, _ := p.partition.around(start + i)
		firstPeer, _ := peers.around(start + i)
		ranks[i] = p.rowsBeforePeers(first, firstPeer) + 1
	}
}

func (p *partitions) denseRanks(start int, ranks []int64) {
	peers := p.peerGroups()
	for i := range ranks {
		first, _ := p.partition.around(start + i)
		ranks[i] = p.before.peerGroups + int64(peers.of[start+i]-peers.of[first]) + 1
	}
}

func (p *partitions) percentRanks(start int, fractions []float64) {
	peers := p.peerGroups()
	for i := range fractions {
		first, end := p.partition.around(start + i)
		firstPeer, _ := peers.around(start + i)
		fractions[i] = float64(p.rowsBeforePeers(first, firstPeer)) / float64(max(p.size(first, end)-1, 1))
	}
}

func (p *partitions) cumeDist(start int, fractions []float64) {
	peers := p.peerGroups()
	for i := range fractions {
		first, end := p.partition.around(start + i)
		_, endOfPeers := peers.around(start + i)
		fractions[i] = float64(p.before.rows+int64(endOfPeers-first)) / float64(p.size(first, end))
	}
}

// ntile implements ntile(buckets), evaluating buckets at each partition's first row. Leftover
// rows go to the earliest buckets.
func (p *partitions) ntile(buckets *expr.Expr) result {
	return func(start, end int) *vector.Vector {
		arena := p.worker.Arena
		firsts := memory.Alloc[int32](arena, end-start)
		vector.Gather(firsts, p.partition.starts, p.partition.of[start:end])
		counts := p.evaluateAt(buckets, firsts).Flatten(arena)
		tiles := memory.Zeroed[int32](arena, end-start)
		for i, count := range vector.Values[int64](counts) {
			if !isPositive("ntile", counts, i, count) {
				continue
			}
			first, last := p.partition.around(start + i)
			row, rows := p.before.rows+int64(start+i)-int64(first), p.size(first, last)
			size, larger := rows/min(count, rows), rows%min(count, rows)
			tiles[i] = int32(1 + max(row/(size+1), (row-larger)/size))
		}
		return vector.Of(types.Int32, tiles, counts.Nulls)
	}
}

// isPositive checks row i of a function's flat argument, whose value is n. It returns false for
// NULL, and raises an error unless n is positive.
func isPositive(function string, argument *vector.Vector, i int, n int64) bool {
	if argument.Nulls != nil && argument.Nulls[i] {
		return false
	}
	if n <= 0 {
		condition := fault.InvalidArgumentForNthValue
		if function == "ntile" {
			condition = fault.InvalidArgumentForNtile
		}
		fault.Raise(condition.Errorf("argument of %s must be greater than zero", function))
	}
	return true
}
