package sorter

import (
	"slices"

	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

const (
	// A partition of largeRanges is worth sharing among the workers.
	largeRanges = 8
	// A consumer is taken to need pieceOverhead times a piece's bytes.
	pieceOverhead = 4
)

// A blockRef is one block of a run.
type blockRef struct{ run, block, fence int32 }

// A cutter chooses the cuts of a merge. It visits the blocks of all runs in the order of their first rows,
// and cuts before a block whenever it has passed enough rows for a range.
type cutter struct {
	*merge
	Partitioning
	fenceRows *vector.Batch
	// passed counts each run's blocks so far.
	passed []int32
	// inRange and inMorsel are what has been passed since the last cut, and since the last that ended a morsel.
	inRange, inMorsel extent
}

type extent struct{ blocks, rows, bytes int64 }

func (e *extent) add(r *run, block int32) {
	rows := int64(r.starts[block+1] - r.starts[block])
	e.blocks, e.rows, e.bytes = e.blocks+1, e.rows+rows, e.bytes+r.offsets[block+1]-r.offsets[block]
}

// fills reports whether an extent is enough for some ranges. Every run costs a range two searches,
// so a range has a few blocks for each.
func (c *cutter) fills(e extent, ranges int64) bool {
	return e.bytes >= ranges*c.runBytes ||
		e.rows >= ranges*int64(rangeBatches*c.BatchRows) && e.blocks >= ranges*2*int64(len(c.runs))
}

func (m *merge) chooseCuts(w *pipeline.Worker, partitioning Partitioning) {
	m.fences = newRowStore(m.account)
	var owners []int32
	for i, r := range m.runs {
		m.fences.append(m.sortState.fences(w.Arena, r))
		owners = append(owners, slices.Repeat([]int32{int32(i)}, r.blocks())...)
	}
	c := &cutter{merge: m, Partitioning: partitioning, fenceRows: m.fences.rows(), passed: make([]int32, len(m.runs))}
	blocks, next := make([]blockRef, len(owners)), make([]int32, len(m.runs))
	for i, fence := range m.sorted(w, m.keys, c.fenceRows.Columns, c.fenceRows.Len, unlimited) {
		blocks[i] = blockRef{owners[fence], next[owners[fence]], fence}
		next[owners[fence]]++
	}
	comparePartitions := m.comparer(c.fenceRows.Columns[:c.Keys], c.fenceRows.Columns)
	for len(blocks) > 0 {
		var size extent
		for _, b := range blocks {
			if size.blocks > 0 && comparePartitions(int(blocks[0].fence), int(b.fence)) != 0 {
				break
			}
			size.add(m.runs[b.run], b.block)
		}
		c.cutPartition(blocks[:size.blocks], c.isLarge(size))
		blocks = blocks[size.blocks:]
	}
}

func (c *cutter) isLarge(partition extent) bool {
	switch {
	case c.PieceKeys == c.Keys:
		return false
	case c.FewPieces:
		return c.fills(partition, 1) && !c.Spill.Fits(pieceOverhead*partition.bytes)
	default:
		return c.Keys == 0 || c.fills(partition, largeRanges)
	}
}

// cutPartition passes the blocks that start in one partition. Its first rows may lie in earlier ones.
func (c *cutter) cutPartition(blocks []blockRef, isLarge bool) {
	// A cut inside a partition may only keep each sort small. After one, the morsel ends at the next partition.
	if c.inMorsel.blocks > 0 && (isLarge || c.inRange != c.inMorsel || c.fills(c.inRange, 1)) ||
		isLarge && len(c.cuts) > 1 {
		c.cut(blocks[0], c.Keys, true)
	}
	first := len(c.morsels) - 1
	var comparePieces vector.Comparer
	if isLarge {
		comparePieces = c.comparer(c.fenceRows.Columns[:c.PieceKeys], c.fenceRows.Columns)
	}
	for i, b := range blocks {
		switch {
		case i == 0:
		case isLarge && c.isPieceFull() && comparePieces(int(blocks[i-1].fence), int(b.fence)) != 0:
			c.cut(b, c.PieceKeys, true)
		case c.fills(c.inRange, 2):
			c.cut(b, len(c.keys), false)
		}
		c.passed[b.run]++
		c.inRange.add(c.runs[b.run], b.block)
		c.inMorsel.add(c.runs[b.run], b.block)
	}
	if isLarge {
		c.cut(blocks[0], c.Keys, true)
		c.cuts[len(c.cuts)-1].isAfter = true
		c.large = append(c.large, [2]int{first, len(c.morsels) - 1})
	}
}

func (c *cutter) isPieceFull() bool {
	return c.fills(c.inMorsel, 1) && (!c.FewPieces || !c.Spill.Fits(2*pieceOverhead*c.inMorsel.bytes))
}

// cut cuts at the first keys of a block's first row.
func (c *cutter) cut(at blockRef, keys int, endsMorsel bool) {
	if endsMorsel {
		c.morsels, c.inMorsel = append(c.morsels, len(c.cuts)), extent{}
	}
	c.fences.arena.Account().MustReserve(4 * int64(len(c.passed)))
	value := c.fenceRows.Slice(int(at.fence), int(at.fence)+1).Columns[:keys]
	c.cuts, c.inRange = append(c.cuts, cut{value: value, blocks: slices.Clone(c.passed)}), extent{}
}

// measurePartitions counts the rows of each large partition.
func (m *merge) measurePartitions(w *pipeline.Worker) error {
	m.partitionRows = map[int]int64{}
	for _, morsels := range m.large {
		var before [2]int64
		for i, morsel := range morsels {
			err := w.WithScratchArena(func() (err error) {
				before[i], err = m.countBefore(w, m.cuts[m.morsels[morsel]])
				return err
			})
			if err != nil {
				return err
			}
		}
		for morsel := morsels[0]; morsel < morsels[1]; morsel++ {
			m.partitionRows[morsel] = before[1] - before[0]
		}
	}
	return nil
}

// countBefore counts the rows of all runs that precede a cut.
func (m *merge) countBefore(w *pipeline.Worker, c cut) (rows int64, _ error) {
	for k, r := range m.runs {
		if c.blocks[k] == 0 {
			continue
		}
		last, err := r.read(w, w.Arena, nil, c.block(k), c.block(k)+1)
		if err != nil {
			return 0, err
		}
		rows += int64(r.starts[c.block(k)] + m.rowsBefore(c, last[0]))
	}
	return rows, nil
}
