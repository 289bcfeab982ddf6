package sorter

import (
	"cmp"
	"math"
	"slices"

	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// The fences of a run on disk stay in memory. If long keys make them more than 1/bytesPerFenceByte of
// the run, and than minFenceBytes, its blocks grow, up to 1/blocksPerBudget of the budget.
const (
	bytesPerFenceByte = 128
	minFenceBytes     = 32 << 10
	blocksPerBudget   = 8 * fanIn
)

// spill moves the rows in memory to one run on disk.
func (b *runBuilder) spill(w *pipeline.Worker) error {
	runs, err := b.take(w)
	if err != nil || len(runs) == 0 {
		return err
	}
	written, err := b.newDiskRun(w, runs)
	b.onDisk = append(b.onDisk, written)
	return err
}

// finishRuns returns runs of all the rows, few enough for one merge. If any run is on disk it
// spills the rest too, which leaves memory for later operators, and merges them in passes of at
// most fanIn.
func (s *sortState) finishRuns() (runs []*run, err error) {
	active := slices.DeleteFunc(s.builders, func(b *runBuilder) bool { return b == nil })
	s.builders = nil
	finish := (*runBuilder).sortBuffer
	spilled := slices.ContainsFunc(active, func(b *runBuilder) bool { return b.onDisk != nil })
	if spilled {
		finish = (*runBuilder).spill
	}
	err = s.RunTasks(len(active), func(w *pipeline.Worker, i int) error { return finish(active[i], w) })
	for _, b := range active {
		runs = slices.Concat(runs, b.inMemory, b.onDisk)
	}
	for err == nil && spilled && len(runs) > fanIn {
		groups := slices.Collect(slices.Chunk(runs, min(fanIn, (len(runs)+fanIn-1)/fanIn)))
		merged := make([]*run, len(groups))
		err = s.RunTasks(len(groups), func(w *pipeline.Worker, i int) (err error) {
			merged[i], err = s.newDiskRun(w, groups[i])
			return err
		})
		runs = merged
	}
	return runs, err
}

// newDiskRun merges runs, which it closes, into one on disk.
func (s *sortState) newDiskRun(w *pipeline.Worker, runs []*run) (*run, error) {
	r := &run{
		starts: []int{0}, offsets: []int64{0}, latest: math.MaxUint64,
		held: newRowStore(s.account), file: s.Spill.NewFile(s.types),
	}
	for _, source := range runs {
		r.otherBytes += source.otherBytes * int64(source.len())
	}
	total, _ := size(runs)
	r.otherBytes /= int64(total)
	blockBytes := s.runBytes / blocksPerRun
	return r, s.drain(w, runs, func(rows *vector.Batch) error {
		text := textSizes(w.Arena, rows)
		for start := 0; start < rows.Len; {
			if r.held.bytes() > max(r.bytes()/bytesPerFenceByte, minFenceBytes) {
				blockBytes = max(blockBytes, min(2*blockBytes, s.Memory.Limit()/blocksPerBudget))
			}
			end := start + r.addBlock(text[min(start, len(text)):], min(diskBlockRows, rows.Len-start), blockBytes)
			block := rows.Slice(start, end)
			r.held.append(s.keysOf(block.Slice(0, 1)))
			if err := cmp.Or(r.file.Write(w.Arena, block), w.Yield()); err != nil {
				return err
			}
			start = end
		}
		return nil
	})
}
