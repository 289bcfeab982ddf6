package join

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// A joinTable is the hash table of a hash join: the build rows by column, indexed by key. Once
// it is built, only matched changes.
type joinTable struct {
	*join
	rows int
	// columns are the payload columns. If unmatched probe rows are padded, a NULL row follows
	// the last.
	columns []*vector.Vector
	index
	// band or alternatives narrow the search, if many rows have the same key.
	band         *band
	alternatives []*alternative
	// matched flags the build rows, or in a keysOnly join the keys, that have found a match.
	matched atomicBitmap
}

// buildTable builds the table, given an estimate of the probe rows. It runs others in parallel
// with that, while the chunks are still there to read.
func (b *buildSide) buildTable(probeRows int64, others ...task) (_ *joinTable, err error) {
	t := &joinTable{join: b.join, rows: int(b.rows.Load()), columns: make([]*vector.Vector, b.build.payload)}
	for _, s := range b.locals {
		s.releaseReserved()
	}
	chunks := b.orderedChunks()
	if len(b.Keys) > 0 {
		if t.shards, err = b.splitIntoShards(chunks, b.shardCount(chunks, t.rows, probeRows)); err != nil {
			return nil, err
		}
		chunks = nil
	}
	var tasks []task
	for _, s := range t.shards {
		scratch := memory.NewArena(b.account)
		defer scratch.Close()
		tasks = append(tasks, func(w *pipeline.Worker) error { return t.insertShard(w, scratch, s) })
		chunks = append(chunks, s.chunks...)
	}
	tasks = append(tasks, others...)
	for i := range t.columns {
		arena := b.newArena()
		tasks = append(tasks, func(w *pipeline.Worker) error { return t.concatenate(w, arena, chunks, i) })
	}
	if err := b.runTasks(t.rows, tasks); err != nil {
		return nil, err
	}

	for _, s := range t.shards {
		s.chunks = nil
	}
	for _, s := range b.locals {
		s.freeStaging()
	}
	arena := b.newArena()
	if err := t.completeIndex(arena); err != nil {
		return nil, err
	}
	if t.SearchExpressions() != nil && t.hasLongChains() {
		t.alternatives = t.newAlternatives(b.account)
		if t.band, err = t.newBand(arena); err != nil {
			return nil, err
		}
	}
	if t.emits.build != noRows {
		t.matched = memory.Zeroed[uint32](arena, max(t.rows, t.numbers)/32+1)
	}
	return t, nil
}

// minSearchedRows is how many rows a key must have, on average over the rows, for a search among them to pay.
const minSearchedRows = 32

func (t *joinTable) hasLongChains() bool {
	if t.unique || t.keysOnly {
		return false
	}
	var pairs float64
	for key, start := range t.starts[:t.numbers] {
		pairs += float64(t.starts[key+1]-start) * float64(t.starts[key+1]-start)
	}
	// Small batches, as in tests, lower the bar.
	return len(t.Keys) == 0 || pairs >= float64(t.rows*min(minSearchedRows, t.query.BatchRows/2))
}

// pads reports whether probe rows without a match are paired with NULLs.
func (j *join) pads() bool { return j.emits.pairs && j.emits.probe == unmatchedRows }

// concatenate copies one column of all the chunks into the table.
func (t *joinTable) concatenate(w *pipeline.Worker, arena *memory.Arena, chunks []chunk, column int) error {
	typ, rows := t.build.types[column], t.rows
	if t.pads() {
		padding := &vector.Batch{Len: 1, Columns: make([]*vector.Vector, column+1)}
		padding.Columns[column] = vector.AllNull(nil, typ, 1)
		chunks = append(slices.Clip(chunks), chunk{Batch: padding})
		rows++
	}
	if typ.IsNested() {
		builder := vector.NewBuilder(arena, typ)
		err := eachChunk(w, chunks, func(_ *memory.Arena, batch *vector.Batch, _ int) {
			builder.Append(batch.Columns[column])
		})
		t.columns[column] = builder.Vector()
		return err
	}
	whole := vector.Make(arena, typ, rows)
	t.columns[column] = whole
	var nulls []bool
	allocate := sync.OnceFunc(func() { nulls = memory.Zeroed[bool](arena, rows) })
	err := eachChunkInRanges(w, chunks, t.rangesOf(rows), func(scratch *memory.Arena, batch *vector.Batch, first int) {
		part := batch.Columns[column].Flatten(scratch)
		copyValues(whole.Slice(first, first+batch.Len), part)
		if part.Nulls != nil {
			allocate()
			copy(nulls[first:], part.Nulls)
		}
	})
	whole.Nulls = nulls
	return err
}

// run calls probe, unless the table is empty and no unmatched probe row is wanted. It then emits
// the build rows of a right or full outer, right semi or right anti join.
func (t *joinTable) run(probe func() error) error {
	if t.anyKey || t.emits.probe.needsUnmatched() {
		if err := probe(); err != nil {
			return err
		}
	}
	if t.emits.build == noRows {
		return nil
	}
	output, size := t.newProjection(t.Output), t.query.BatchRows
	nulls := make([]*vector.Vector, t.probe.payload)
	for i := range nulls {
		nulls[i] = vector.AllNull(nil, t.probe.types[i], 1)
	}
	return t.runBatches((t.rows+size-1)/size, func(w *pipeline.Worker, push pipeline.Push) func(int) error {
		return func(batch int) error {
			rows := t.buildRowsToEmit(w.Arena, batch*size, min(batch*size+size, t.rows))
			if len(rows) == 0 {
				return nil
			}
			withNulls := pairs{len(rows), memory.Zeroed[int32](w.Arena, len(rows)), rows}
			return push(output.of(w.Arena, nulls, t.columns, withNulls))
		}
	}, t.out)
}

// buildRowsToEmit returns the build rows from start up to end that are emitted after probing.
func (t *joinTable) buildRowsToEmit(arena *memory.Arena, start, end int) []int32 {
	rows, count := memory.Alloc[int32](arena, end-start), 0
	for row := int32(start); row < int32(end); row++ {
		member := row
		switch {
		case t.keyOf != nil:
			member = t.keyOf[row]
		case t.keysOnly && len(t.Keys) == 0:
			member = 0
		}
		rows[count] = row
		if t.matched.has(member) == (t.emits.build == matchedRows) {
			count++
		}
	}
	return rows[:count]
}

// An atomicBitmap is a set to which many workers add at once.
type atomicBitmap []uint32

func (s atomicBitmap) has(n int32) bool { return atomic.LoadUint32(&s[n>>5])>>(n&31)&1 != 0 }

func (s atomicBitmap) add(numbers []int32) {
	for _, n := range numbers {
		// Read first, so that cores do not contend for a cache line that would not change.
		if !s.has(n) {
			atomic.OrUint32(&s[n>>5], 1<<(n&31))
		}
	}
}
