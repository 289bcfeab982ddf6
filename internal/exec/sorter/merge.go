package sorter

import (
	"slices"
	search "sort"

	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// A merge is a set of runs, cut into key ranges that can be merged independently. Once it is
// made, any number of workers may read it.
type merge struct {
	*sortState
	runs []*run
	// keysToCompare is how many keys a stable sort of a range must read. It excludes the
	// sequence number if the runs do not interleave.
	keysToCompare int
	// fences holds the keys of the first row of every block, run after run.
	fences *rowStore
	// Range i lies between cuts i and i+1.
	cuts []cut
	// morsels lists the cuts at which a morsel starts or ends. Only in a large partition does one split it.
	morsels []int
	// large has the first morsel of each large partition, and the one after its last.
	large [][2]int
	// partitionRows has, for each morsel that is a piece of one, the size of that.
	partitionRows map[int]int64
}

// A cut is a boundary between ranges, just before the first row that is at least some value.
type cut struct {
	// value is one row of the first few keys; nil at either end of the merge.
	value []*vector.Vector
	// isAfter moves the cut past the rows that equal value.
	isAfter bool
	// blocks counts, for each run, the blocks that start before the cut.
	blocks []int32
}

// block returns the first block of a run that may have rows after the cut.
func (c cut) block(run int) int { return max(int(c.blocks[run])-1, 0) }

// newMerge plans a merge whose morsels are as partitioning says.
func (s *sortState) newMerge(w *pipeline.Worker, runs []*run, partitioning Partitioning) *merge {
	m := &merge{sortState: s, runs: runs, cuts: []cut{{blocks: make([]int32, len(runs))}}, morsels: []int{0}}
	m.keysToCompare = len(s.keys)
	disjoint := orderByInput(runs)
	if disjoint && s.disjointRuns {
		m.keysToCompare--
	}
	if rows, bytes := size(runs); rows > rangeBatches*s.BatchRows || bytes > s.runBytes {
		m.chooseCuts(w, partitioning)
	}
	last := cut{blocks: make([]int32, len(runs))}
	for i, r := range runs {
		last.blocks[i] = int32(r.blocks())
	}
	m.morsels = append(m.morsels, len(m.cuts))
	m.cuts = append(m.cuts, last)
	return m
}

// rowsBefore counts the rows of a flat, sorted piece that precede c.
func (m *merge) rowsBefore(c cut, piece *vector.Batch) int {
	compare := m.comparer(c.value, m.keysOf(piece))
	return search.Search(piece.Len, func(row int) bool {
		order := compare(0, row)
		return order < 0 || order == 0 && !c.isAfter
	})
}

// pieces returns each run's part of range i, and how many rows precede the range.
func (m *merge) pieces(w *pipeline.Worker, arena *memory.Arena, i int) (pieces []*vector.Batch, before int, err error) {
	from, to := m.cuts[i], m.cuts[i+1]
	for k, r := range m.runs {
		before += r.starts[from.block(k)]
	}
	for k, r := range m.runs {
		if before >= m.limit {
			return nil, before, nil
		}
		if to.blocks[k] == 0 {
			continue
		}
		first := len(pieces)
		if pieces, err = r.read(w, arena, pieces, from.block(k), int(to.blocks[k])); err != nil {
			return nil, 0, err
		}
		if to.value != nil {
			last := &pieces[len(pieces)-1]
			*last = (*last).Slice(0, m.rowsBefore(to, *last))
		}
		if from.value != nil {
			skipped := m.rowsBefore(from, pieces[first])
			pieces[first] = pieces[first].Slice(skipped, pieces[first].Len)
			before += skipped
		}
	}
	return slices.DeleteFunc(pieces, func(piece *vector.Batch) bool { return piece.Len == 0 }), before, nil
}

// mergeRanges merges each range from first up to end, and passes its rows to use: sorted, in any
// form, and cut off at the limit.
func (m *merge) mergeRanges(w *pipeline.Worker, first, end int, use pipeline.Push) error {
	for i := first; i < end; i++ {
		if err := w.WithScratchArena(func() error { return m.mergeRange(w, i, use) }); err != nil {
			return err
		}
	}
	return nil
}

func (m *merge) mergeRange(w *pipeline.Worker, i int, use pipeline.Push) error {
	scratch := newRowStore(m.account)
	defer scratch.close()
	pieces, before, err := m.pieces(w, scratch.arena, i)
	if err != nil || len(pieces) == 0 || before >= m.limit {
		return err
	}
	if len(pieces) == 1 {
		return use(pieces[0].Slice(0, min(pieces[0].Len, m.limit-before)))
	}
	n := 0
	for _, piece := range pieces {
		n += piece.Len
	}
	rows := concat(scratch.arena, pieces, n)
	return use(rows.Take(w.Arena, m.sorted(w, m.keys, m.keysOf(rows)[:m.keysToCompare], n, m.limit-before)))
}

// mergeMorsel is like mergeRanges, but passes all the rows as one batch.
func (m *merge) mergeMorsel(w *pipeline.Worker, first, end int, use pipeline.Push) error {
	if end-first == 1 {
		return m.mergeRanges(w, first, end, use)
	}
	all := newRowStore(m.account)
	defer all.close()
	var bytes int64
	for k, r := range m.runs {
		all.expected += r.starts[m.cuts[end].blocks[k]] - r.starts[m.cuts[first].block(k)]
		bytes += r.offsets[m.cuts[end].blocks[k]] - r.offsets[m.cuts[first].block(k)]
	}
	// If memory could not hold this much for every worker, wait until the earlier morsels are
	// done.
	if !m.Spill.Fits(bytes * int64(m.Workers)) {
		if err := w.AwaitTurn(); err != nil {
			return err
		}
	}
	err := m.mergeRanges(w, first, end, func(rows *vector.Batch) error {
		all.append(rows.Columns)
		return nil
	})
	if err != nil {
		return err
	}
	return use(all.rows())
}

// drain merges runs on one worker, and closes them. If they reach the limit, their
// last row tightens the threshold.
func (s *sortState) drain(w *pipeline.Worker, runs []*run, use pipeline.Push) error {
	defer closeRuns(runs)
	return w.WithScratchArena(func() error {
		m := s.newMerge(w, runs, Partitioning{Keys: len(s.keys), PieceKeys: len(s.keys)})
		defer m.fences.close()
		drained := 0
		return m.mergeRanges(w, 0, len(m.cuts)-1, func(rows *vector.Batch) error {
			drained += rows.Len
			if drained == s.limit && s.threshold != nil {
				if err := s.threshold.tighten(rows.Slice(rows.Len-1, rows.Len)); err != nil {
					return err
				}
			}
			return use(rows)
		})
	})
}
