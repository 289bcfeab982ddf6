package join

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/optimization"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

const (
	// maxTableRows keeps a table's row numbers well within an int32.
	maxTableRows = 1 << 30
	// indexBytesPerRow is about what an index takes, apart from its copy of the keys.
	indexBytesPerRow = 24
	// vectorBytes is about the size of a vector.Vector.
	vectorBytes = 128
)

// A buildSide accumulates the build rows of a hash join, and owns the memory of the table that
// is built from them.
type buildSide struct {
	*join
	// account is charged for both the rows and the table.
	account *memory.Account
	locals  []*localBuild // by worker
	rows    atomic.Int64
	// overflowed is set once the rows are to go to disk instead.
	overflowed atomic.Bool
	// arenas hold the table.
	arenas []*memory.Arena
}

// A localBuild holds the build rows that one worker has copied.
type localBuild struct {
	chunks []chunk
	// staging is charged for what is freed once the table is built. That includes reserved, a
	// prepayment for building, so that the decision to spill is made while there is still room.
	staging  *memory.Account
	reserved int64
	values   *memory.Arena // charged to staging
	// text holds the string bytes of payload columns, to which the table keeps pointing.
	text *memory.Arena
}

// A chunk is a flat copy of one batch.
type chunk struct {
	*vector.Batch
	morsel int64
}

func (j *join) newBuildSide() *buildSide {
	b := &buildSide{join: j, account: j.memory.Child()}
	for range j.query.Workers {
		b.locals = append(b.locals, &localBuild{})
	}
	return b
}

// tableOverhead estimates the memory that building a table takes, beyond the copied rows.
func (j *join) tableOverhead(rows int64) int64 {
	width := 0
	for _, t := range slices.Concat(j.build.types[:j.build.payload], pipeline.Pick(j.build.types, j.build.keys)) {
		width += t.PhysicalType().Width()
	}
	if len(j.Keys) > 0 {
		width += indexBytesPerRow
	}
	width += min(len(j.Alternatives), 4) * (indexBytesPerRow + 8)
	return rows * int64(width)
}

// sink copies build rows without ever spilling. It is for rows that are known to fit.
func (b *buildSide) sink(w *pipeline.Worker) pipeline.Push {
	l := b.locals[w.Index].open(b.account)
	copiers := make([]columnCopier, len(b.build.values))
	share := b.query.Enabled(optimization.SharedBuildStrings)
	for i := range copiers {
		copiers[i] = columnCopier{values: l.values, text: l.values, share: share}
		if i < b.build.payload {
			copiers[i].text = l.text
		}
	}
	// Spill.Needed leaves room for twice what is held, so reserving a third of the overhead is
	// enough.
	perRow := b.tableOverhead(1) / 3
	return func(batch *vector.Batch) error {
		copied := &vector.Batch{Len: batch.Len, Columns: make([]*vector.Vector, len(batch.Columns))}
		for i, column := range batch.Columns {
			copied.Columns[i] = copiers[i].copyOf(column)
		}
		l.chunks = append(l.chunks, chunk{copied, w.Morsel()})
		b.rows.Add(int64(batch.Len))
		prepaid := perRow * int64(batch.Len)
		l.reserved += prepaid
		return l.staging.Reserve(prepaid + int64(len(batch.Columns)+1)*vectorBytes)
	}
}

func (l *localBuild) open(account *memory.Account) *localBuild {
	if l.staging == nil {
		l.staging = account.Child()
		l.values, l.text = memory.NewArena(l.staging), memory.NewArena(account)
	}
	return l
}

// sinkOrSpill copies build rows while they fit, and from then on sends them to overflow.
func (b *buildSide) sinkOrSpill(overflow *partitioner) pipeline.Sink {
	return func(w *pipeline.Worker) pipeline.Push {
		collect := b.sink(w)
		return func(batch *vector.Batch) error {
			if !b.overflowed.Load() {
				if !b.query.Spill.Needed(b.account) && b.rows.Load() < maxTableRows {
					return collect(batch)
				}
				b.overflowed.Store(true)
			}
			collect = nil // its copiers may be large
			if err := b.locals[w.Index].spillTo(w, overflow); err != nil {
				return err
			}
			return overflow.write(w, batch)
		}
	}
}

// spillTo spills the rows still in memory, which belong to workers that received nothing after
// the overflow.
func (b *buildSide) spillTo(overflow *partitioner) error {
	tasks := tasksFor(b.locals, func(w *pipeline.Worker, l *localBuild) error { return l.spillTo(w, overflow) })
	return b.runTasks(int(b.rows.Load()), tasks)
}

func (l *localBuild) spillTo(w *pipeline.Worker, overflow *partitioner) error {
	l.releaseReserved()
	for _, chunk := range l.chunks {
		if err := w.WithScratchArena(func() error { return overflow.write(w, chunk.Batch) }); err != nil {
			return err
		}
	}
	l.close()
	return nil
}

func (l *localBuild) releaseReserved() {
	l.staging.Release(l.reserved)
	l.reserved = 0
}

func (l *localBuild) freeStaging() {
	l.values.Close()
	l.staging.Close()
	*l = localBuild{text: l.text}
}

func (l *localBuild) close() {
	l.freeStaging()
	l.text.Close()
	l.text = nil
}

// orderedChunks returns the chunks in the order of the input, so that a result does
// not depend on which worker took which morsel.
func (b *buildSide) orderedChunks() (chunks []chunk) {
	for _, l := range b.locals {
		chunks = append(chunks, l.chunks...)
	}
	slices.SortStableFunc(chunks, func(a, b chunk) int { return cmp.Compare(a.morsel, b.morsel) })
	return chunks
}

// newArena returns an arena that lasts as long as the table.
func (b *buildSide) newArena() *memory.Arena {
	arena := memory.NewArena(b.account)
	b.arenas = append(b.arenas, arena)
	return arena
}

func (b *buildSide) close() {
	for _, l := range b.locals {
		l.close()
	}
	for _, arena := range b.arenas {
		arena.Close()
	}
	b.account.Close()
}
