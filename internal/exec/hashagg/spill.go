package hashagg

import (
	"github.com/shearwater-sql/shearwater/internal/exec/hashtable"
	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/exec/spill"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/optimization"
)

// maxSpillLevel bounds recursive partitioning. Only keys whose hashes collide reach it.
const maxSpillLevel = 12

// mustSpill reports whether what an account holds should go to disk, given how much of it is never copied. A
// query that has run out of memory once leaves more room for the operators that follow.
func (g *grouper) mustSpill(held *memory.Account, fixed int64) bool {
	if !g.q.Enabled(optimization.GroupsInMemory) {
		fixed = 0
	}
	return g.q.Spill.NeededWithFixed(held, fixed)
}

// spillFiles returns the files to which the grouper spills while it has more input to come.
func (g *grouper) spillFiles() *spill.Partitions {
	g.spillOnce.Do(func() { g.spilled = g.q.Spill.NewPartitions(g.partials().types, 0) })
	return g.spilled
}

// A spiller writes tables' groups to disk, by hash partition. One goroutine uses it at a time.
type spiller struct {
	grouper *grouper
	// files is called when there is first something to write. If it is nil, nothing ever is.
	files  func() *spill.Partitions
	writer *spill.PartitionWriter
}

func (g *grouper) newSpiller(files func() *spill.Partitions) *spiller {
	return &spiller{grouper: g, files: files}
}

// spill moves a table's groups to disk, and leaves it empty.
func (s *spiller) spill(w *pipeline.Worker, t *groupTable) error {
	if s.writer == nil {
		s.writer = s.files().NewWriter(s.grouper.account)
	}
	err := t.eachChunk(w, func(c groupChunk) error {
		batch := c.batch(w.Arena)
		return s.writer.Write(batch, hashtable.Hash(w.Arena, batch.Columns[:len(s.grouper.keyTypes)], batch.Len))
	})
	t.reset()
	return err
}

// spillIfFull spills a table that has no room to grow, unless it has but one group.
func (s *spiller) spillIfFull(w *pipeline.Worker, t *groupTable) error {
	if s.files == nil || t.len() <= 1 || s.grouper.q.Spill.Fits(t.account.Used()) {
		return nil
	}
	defer t.shrink()
	return s.spill(w, t)
}

func (s *spiller) flush() error {
	if s.writer == nil {
		return nil
	}
	return s.writer.Flush()
}

// finishSpilled merges each file of a grouper all of whose groups are on disk.
func (g *grouper) finishSpilled(out pipeline.Sink, visit visitor) error {
	defer g.spilled.Close()
	return g.q.Run(spill.Fanout, func(w *pipeline.Worker, push pipeline.Push) func(int) error {
		return func(i int) error {
			return g.mergeFile(w, 1, g.spilled.Files[i], func(c groupChunk) error { return visit(w, push, c) })
		}
	}, out)
}

func (g *grouper) mergeFile(w *pipeline.Worker, level int, file *spill.File, visit func(groupChunk) error) error {
	defer file.Close()
	t := g.newTable(g.account)
	defer t.close()
	load := func(overflow *spiller) error { return g.partials().addFile(w, t, file, overflow) }
	return g.merge(w, t, level, load, visit)
}

// addFile adds a file of the feed's rows to a table. What does not fit in memory goes to overflow.
func (f *feed) addFile(w *pipeline.Worker, t *groupTable, file *spill.File, overflow *spiller) error {
	for block := range file.Blocks() {
		err := w.WithScratchArena(func() error {
			if err := overflow.spillIfFull(w, t); err != nil {
				return err
			}
			batch, err := file.Read(w.Arena, block)
			if err == nil {
				f.addBatch(w.Arena, t, batch)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// merge has load add one whole partition to a table, visits its groups, and leaves the table
// empty. If they do not fit in memory, it partitions them again on disk, at level.
func (g *grouper) merge(
	w *pipeline.Worker, t *groupTable, level int, load func(overflow *spiller) error, visit func(groupChunk) error,
) error {
	var files *spill.Partitions
	overflow := g.newSpiller(nil)
	if level < maxSpillLevel {
		overflow.files = func() *spill.Partitions {
			files = g.q.Spill.NewPartitions(g.partials().types, level)
			return files
		}
	}
	if err := load(overflow); err != nil {
		return err
	}
	if files == nil {
		defer t.reset()
		return t.eachChunk(w, visit)
	}
	defer files.Close()
	if err := overflow.spill(w, t); err != nil {
		return err
	}
	t.shrink()
	err := overflow.flush()
	for i := 0; i < len(files.Files) && err == nil; i++ {
		err = g.mergeFile(w, level+1, files.Files[i], visit)
	}
	return err
}
