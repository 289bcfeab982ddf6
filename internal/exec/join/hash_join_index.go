package join

import (
	"slices"

	"github.com/shearwater-sql/shearwater/internal/exec/hashtable"
	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/optimization"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// If the first sampleRows rows have no repeated key, the index is sized for all keys being
// unique.
const sampleRows = 2 << 10

// An index maps each key to a key number, and that to the build rows which have the key.
type index struct {
	// shards is empty if the join has no keys: all rows then have key 0.
	shards []*shard
	// anyKey reports whether some row can be matched.
	anyKey bool
	// unique means that no key repeats, and a key's number is its row's. Otherwise the rows of
	// key k are rowIDs[starts[k]:starts[k+1]], where nil rowIDs stands for 0, 1, 2...; or, in a
	// keysOnly join, keyOf has each row's key number.
	unique         bool
	starts, rowIDs []int32
	keyOf          []int32
	// numbers is an exclusive upper bound on key numbers.
	numbers int
}

// A shard is a consecutive range of the table's rows, whose keys one worker indexes.
type shard struct {
	chunks      []chunk
	first, rows int

	keys *hashtable.Table
	// keyOf has each row's key number within keys. It is nil while all keys are unique.
	keyOf []int32
	// offset converts the shard's key numbers to the index's. Unless the index is unique, it
	// also maps Absent to a spare number that no look-up returns, for the rows with NULL keys.
	offset int32
}

// needsRows reports whether the join needs to know which build rows have each key.
func (j *join) needsRows() bool { return !j.keysOnly || j.emits.build != noRows }

// insertShard inserts a shard's keys into its hash table. It allocates the shard's keyOf in
// scratch.
func (t *joinTable) insertShard(w *pipeline.Worker, scratch *memory.Arena, s *shard) error {
	ranges := t.rangesOf(s.rows / len(t.shards))
	ranking, err := s.keys.PrescanKeys(ranges > 1, func(visit hashtable.Visitor) error {
		return eachChunkInRanges(w, s.chunks, ranges, func(arena *memory.Arena, batch *vector.Batch, _ int) {
			if rows := t.rowsWithKeys(arena, batch); rows != nil {
				batch = batch.Take(arena, rows)
			}
			if batch.Len > 0 {
				visit(arena, t.build.keysOf(batch), batch.Len)
			}
		})
	})
	switch {
	case err != nil:
		return err
	case ranking != nil:
		return t.numberByRank(w, scratch, s, ranking, ranges)
	}
	return eachChunk(w, s.chunks, func(arena *memory.Arena, batch *vector.Batch, first int) {
		numbers, end := t.numbersOf(arena, batch, s.keys.Insert), first+batch.Len
		if s.keys.Len() == end && first < sampleRows && end >= sampleRows {
			s.keys.Reserve(s.rows)
		}
		if s.keys.Len() == end || !t.needsRows() {
			return
		}
		if s.keyOf == nil {
			s.keyOf = vector.Sequence(scratch, 0, s.rows)
		}
		copy(s.keyOf[first:], numbers)
	})
}

// numberByRank completes a shard whose table already has all its keys, numbered in ascending order.
func (t *joinTable) numberByRank(
	w *pipeline.Worker, scratch *memory.Arena, s *shard, ranking *hashtable.Ranking, ranges int,
) error {
	if !t.needsRows() {
		return nil
	}
	if s.keys.Len() < s.rows {
		s.keyOf = memory.Alloc[int32](scratch, s.rows)
	}
	return eachChunkInRanges(w, s.chunks, ranges, func(arena *memory.Arena, batch *vector.Batch, first int) {
		if ranks := t.numbersOf(arena, batch, ranking.Ranks); s.keyOf != nil {
			copy(s.keyOf[first:], ranks)
		} else {
			ranking.Renumber(ranks, first)
		}
	})
}

// numbersOf returns what number gives for each row's key, or Absent if the row can match nothing.
func (j *join) numbersOf(
	arena *memory.Arena, batch *vector.Batch, number func(*memory.Arena, []*vector.Vector, int) []int32,
) []int32 {
	rows := j.rowsWithKeys(arena, batch)
	if rows == nil {
		return number(arena, j.build.keysOf(batch), batch.Len)
	}
	numbers := memory.Alloc[int32](arena, batch.Len)
	vector.Fill(numbers, hashtable.Absent)
	for i, found := range number(arena, j.build.keysOf(batch.Take(arena, rows)), len(rows)) {
		numbers[rows[i]] = found
	}
	return numbers
}

// completeIndex combines the shards into one index, once their keys are inserted.
func (t *joinTable) completeIndex(arena *memory.Arena) error {
	mayBeUnique := t.query.Enabled(optimization.UniqueJoinKeys)
	if len(t.shards) == 0 {
		t.index = index{anyKey: t.rows > 0, starts: []int32{0, int32(t.rows)}, numbers: 1}
		t.unique = mayBeUnique && t.rows <= 1
		return nil
	}
	t.unique = mayBeUnique && !slices.ContainsFunc(t.shards, func(s *shard) bool { return s.keyOf != nil })
	for _, s := range t.shards {
		if !t.unique {
			t.numbers++
		}
		s.offset = int32(t.numbers)
		t.numbers += s.keys.Len()
		t.anyKey = t.anyKey || s.keys.Len() > 0
	}
	if t.unique {
		return nil
	}

	complete := t.renumber
	if t.keysOnly {
		t.keyOf = memory.Alloc[int32](arena, t.rows)
	} else {
		complete = t.groupRows
		t.starts = memory.Zeroed[int32](arena, t.numbers+1)
		t.starts[t.numbers] = int32(t.rows)
		if len(t.shards) > 1 || !slices.IsSorted(t.shards[0].keyOf) {
			t.rowIDs = memory.Alloc[int32](arena, t.rows)
		}
	}
	return t.runTasks(t.rows, tasksFor(t.shards, func(w *pipeline.Worker, s *shard) error {
		if s.keyOf == nil {
			s.keyOf = vector.Sequence(w.Arena, 0, s.rows)
		}
		err := complete(w, s)
		s.keyOf = nil
		return err
	}))
}

// eachKey visits keyOf a batch at a time, with the table's row number for the start of the
// batch.
func (s *shard) eachKey(w *pipeline.Worker, visit func(first int, numbers []int32)) error {
	for start := 0; start < s.rows; start += w.BatchRows {
		if err := w.Yield(); err != nil {
			return err
		}
		visit(s.first+start, s.keyOf[start:min(start+w.BatchRows, s.rows)])
	}
	return nil
}

// renumber copies a shard's key numbers into the index's keyOf.
func (t *joinTable) renumber(w *pipeline.Worker, s *shard) error {
	return s.eachKey(w, func(first int, numbers []int32) {
		for i, key := range numbers {
			t.keyOf[first+i] = key + s.offset
		}
	})
}

// groupRows fills starts and rowIDs for a shard, by a counting sort on key number.
func (t *joinTable) groupRows(w *pipeline.Worker, s *shard) error {
	starts := t.starts[s.offset+hashtable.Absent:][:s.keys.Len()+1]
	if err := s.eachKey(w, func(_ int, numbers []int32) {
		for _, key := range numbers {
			starts[key-hashtable.Absent]++
		}
	}); err != nil {
		return err
	}
	next := int32(s.first)
	for i, count := range starts {
		starts[i], next = next, next+count
	}
	if t.rowIDs == nil {
		return nil
	}
	positions, rowIDs := memory.Alloc[int32](w.Arena, len(starts)), t.rowIDs
	copy(positions, starts)
	return s.eachKey(w, func(first int, numbers []int32) {
		for i, key := range numbers {
			position := &positions[key-hashtable.Absent]
			rowIDs[*position] = int32(first + i)
			*position++
		}
	})
}

// A finder is one worker's access to an index.
type finder struct {
	*index
	byShard []*hashtable.Finder
}

func (x *index) newFinder() finder {
	f := finder{index: x}
	for _, s := range x.shards {
		f.byShard = append(f.byShard, s.keys.NewFinder())
	}
	return f
}

// find looks up the keys of n probe rows, and pairs each row whose key is present with its key
// number.
func (f finder) find(arena *memory.Arena, columns []*vector.Vector, n int) pairs {
	switch {
	case !f.anyKey:
		return pairs{probe: []int32{}}
	case len(f.shards) == 0:
		return pairs{n, nil, memory.Zeroed[int32](arena, n)}
	case len(f.shards) == 1:
		keyed := present(arena, f.byShard[0].Find(arena, columns, n))
		if offset := f.shards[0].offset; offset != 0 {
			for i := range keyed.build {
				keyed.build[i] += offset
			}
		}
		return keyed
	}
	numbers, batch := memory.Alloc[int32](arena, n), &vector.Batch{Len: n, Columns: columns}
	for at, rows := range rowsByShard(arena, columns, n, len(f.shards)) {
		offset := f.shards[at].offset
		for i, number := range f.byShard[at].Find(arena, batch.Take(arena, rows).Columns, len(rows)) {
			numbers[rows[i]] = number + offset | number>>31 // Absent stays so
		}
	}
	return present(arena, numbers)
}
