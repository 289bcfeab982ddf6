package sorter

import (
	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

const (
	// A row's sequence number is its morsel, followed by sequenceRowBits that count the morsel's
	// rows.
	sequenceRowBits = 36
	// A top-N of up to smallLimit rows is so cheap to merge that its threshold is tightened
	// after every batch.
	smallLimit = 128
	// A morsel of largeMorsel rows is worth a run of its own.
	largeMorsel = runRows / 4
)

// A runBuilder turns the rows that one worker receives into runs.
type runBuilder struct {
	*sortState
	held *memory.Account

	morsel, morselRows int64
	buffer             *rowStore // not yet sorted; nil if empty
	inMemory, onDisk   []*run
	// kept counts the rows in memory, and added those since the last trim.
	kept, added int
	// expected is the capacity to give the next buffer: runRows, unless the last one was limited
	// by its bytes.
	expected int
}

func (s *sortState) sink(w *pipeline.Worker) pipeline.Push {
	if s.builders[w.Index] == nil {
		s.builders[w.Index] = &runBuilder{sortState: s, held: s.account.Child()}
	}
	b, compute := s.builders[w.Index], w.Projection(s.values, s.columns)
	w.OnIdle(func() error { return b.spill(w) })
	var candidates func(*vector.Batch) (*vector.Batch, error)
	if s.threshold != nil {
		candidates = s.threshold.newFilter(w)
	}
	return func(batch *vector.Batch) error {
		rows, err := compute(batch)
		if err != nil {
			return err
		}
		// After a large morsel, end the run if another worker took the next one. Runs then do
		// not interleave, and the merge need not compare sequence numbers.
		if w.Morsel() > b.morsel+1 && b.morselRows >= largeMorsel && s.limit == unlimited {
			if err := b.sortBuffer(w); err != nil {
				return err
			}
		}
		rows.Columns = append(rows.Columns, b.sequenceNumbers(w, rows.Len))
		if candidates != nil {
			if rows, err = candidates(rows); err != nil || rows.Len == 0 {
				return err
			}
		}
		return b.add(w, rows)
	}
}

// sequenceNumbers returns the sequence numbers of the worker's next n rows.
func (b *runBuilder) sequenceNumbers(w *pipeline.Worker, n int) *vector.Vector {
	if b.morsel != w.Morsel() {
		b.morsel, b.morselRows = w.Morsel(), 0
	}
	first := uint64(b.morsel)<<sequenceRowBits | uint64(b.morselRows)
	b.morselRows += int64(n)
	if b.morselRows>>sequenceRowBits != 0 || b.morsel>>(64-sequenceRowBits) != 0 {
		fault.Raise(fault.ProgramLimitExceeded.Errorf("too many rows to sort"))
	}
	sequence := memory.Alloc[uint64](w.Arena, n)
	for i := range sequence {
		sequence[i] = first + uint64(i)
	}
	return vector.Of(types.Uint64, sequence, nil)
}

func (b *runBuilder) add(w *pipeline.Worker, rows *vector.Batch) error {
	if b.buffer == nil {
		b.buffer = newRowStore(b.held)
		b.buffer.expected = b.expected
	}
	b.buffer.append(rows.Columns)
	b.kept, b.added = b.kept+rows.Len, b.added+rows.Len
	switch heavy := b.buffer.bytes() >= b.runBytes; {
	case b.kept >= b.limit && (b.added >= b.limit || b.limit <= smallLimit):
		if err := b.trim(w); err != nil {
			return err
		}
	case heavy || b.buffer.len+w.BatchRows > runRows:
		b.expected = 0
		if !heavy {
			b.expected = runRows
		}
		if err := b.sortBuffer(w); err != nil {
			return err
		}
	}
	// Spilling takes memory too, and all workers may come to it at once.
	if b.Spill.Needed(b.held) || b.held.Used() > 2*b.runBytes && !b.Spill.Fits(b.runBytes*int64(b.Workers)) {
		return b.spill(w)
	}
	return nil
}

// sortBuffer sorts the buffer into a run.
func (b *runBuilder) sortBuffer(w *pipeline.Worker) error {
	if b.buffer == nil {
		return nil
	}
	return w.WithScratchArena(func() error {
		// The buffer is in sequence order and the sort is stable, so it can skip the last key.
		rows := b.buffer.rows()
		order := b.sorted(w, b.keys, b.keysOf(rows)[:len(b.keys)-1], rows.Len, b.limit)
		b.inMemory = append(b.inMemory, b.newMemoryRun(w.Arena, b.held, rows.Take(w.Arena, order)))
		b.buffer.close()
		b.buffer = nil
		return nil
	})
}

// take removes and returns all the builder's rows that are in memory, as runs.
func (b *runBuilder) take(w *pipeline.Worker) ([]*run, error) {
	err := b.sortBuffer(w)
	runs := b.inMemory
	b.inMemory, b.kept, b.added = nil, 0, 0
	return runs, err
}

// trim drops the rows in memory that are past the limit.
func (b *runBuilder) trim(w *pipeline.Worker) error {
	runs, err := b.take(w)
	if err != nil {
		return err
	}
	return b.drain(w, runs, func(rows *vector.Batch) error {
		b.inMemory = append(b.inMemory, b.newMemoryRun(w.Arena, b.held, rows))
		b.kept += rows.Len
		return nil
	})
}
