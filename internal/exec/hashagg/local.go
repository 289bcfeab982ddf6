package hashagg

import (
	"math"

	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/exec/radix"
	"github.com/shearwater-sql/shearwater/internal/expr/aggregate"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// Some sizes are multiples of a batch, so that tests with small batches reach every path.
const (
	// A worker's table fits the CPU's cache while it has at most cachedBytesPerRow times BatchRows
	// bytes, which is 1 MiB.
	cachedBytesPerRow = 256
	// Partitioning starts only when a table's groups would fill firstEvictionBatches, or it is
	// firstEvictionFactor times too large, or it is full of new groups before earlyProgress.
	firstEvictionBatches, firstEvictionFactor = 24, 12
	earlyProgress                             = 1.0 / 8
	// Pre-aggregation pays if it reduces minReduction rows to one group. Otherwise, bypassFactor
	// times as many rows as were tried go straight to the partitions, before the next trial.
	minReduction = 4
	bypassFactor = 64
	// A run is made of runBatches batches or maxStagedBytes, whichever is less.
	runBatches     = 16
	maxStagedBytes = 2 << 20
	// Small tables and staged rows cannot spill, so each is held to a fraction of its worker's and
	// its grouper's share of the budget.
	tableShareDivisor, stagedShareDivisor = 8, 32
)

// A local is one worker's part of a grouper.
type local struct {
	*grouper
	account *memory.Account
	table   *groupTable
	writers []*radix.Writer // by feed; nil until needed
	// bypass is how many more rows are to skip table.
	bypass      int
	hasBypassed bool
	// triedArray means that table has had arrayKeys.
	triedArray bool
}

// localOf returns a worker's part of the grouper.
func (g *grouper) localOf(w *pipeline.Worker) *local {
	if g.locals[w.Index] == nil {
		account := g.account.Child()
		g.locals[w.Index] = &local{grouper: g, account: account, table: g.newTable(account)}
	}
	return g.locals[w.Index]
}

// add adds rows of a feed, given the values of each of its inputs.
func (l *local) add(w *pipeline.Worker, f *feed, keys *vector.Batch, values []filteredInput) error {
	if !l.hasBypassed && l.firstBypass.Load() > 0 {
		// Another worker has tried pre-aggregating already.
		l.hasBypassed, l.bypass = true, int(l.firstBypass.Load())
	}
	if l.bypass <= 0 {
		if err := l.admit(w, keys.Columns); err != nil {
			return err
		}
		f.add(w.Arena, l.table, keys, values)
		return l.makeRoom(w)
	}
	l.bypass -= keys.Len
	return l.write(w, f, f.columns(w.Arena, keys, values), keys.Len)
}

// addGroups merges n groups, given their keys and each state's exported columns. It skips a state
// whose export is nil.
func (l *local) addGroups(w *pipeline.Worker, keys []*vector.Vector, exports [][]*vector.Vector, n int) error {
	if err := l.admit(w, keys); err != nil {
		return err
	}
	l.table.mergeGroups(w.Arena, keys, exports, n)
	return l.makeRoom(w)
}

// makeRoom spills the table if memory is short, and evicts its groups if it has outgrown the
// CPU's cache. An ungrouped aggregate stays, because its one group would have to be read back
// whole.
func (l *local) makeRoom(w *pipeline.Worker) error {
	t := l.table
	switch {
	case t.keys == nil:
		return nil
	case l.mustSpill(t.account, aggregate.FixedBytes(t.states)):
		defer t.shrink()
		return l.spill(w)
	case l.prefersArray():
		return l.switchToArray(w)
	case !l.partitioned || !l.outgrown(w):
		if l.presize {
			t.maybePresize(w)
		}
		return nil
	}
	if l.passThrough && t.rows < minReduction*t.len() {
		l.bypass, l.hasBypassed = bypassFactor*t.rows, true
		l.firstBypass.CompareAndSwap(0, int64(l.bypass))
	}
	return l.evict(w)
}

// outgrown reports whether the table would be quicker partitioned. Starting to partition has a
// cost of its own, which a moderate number of groups would not repay.
func (l *local) outgrown(w *pipeline.Worker) bool {
	t, limit := l.table, int64(cachedBytesPerRow*l.q.BatchRows)
	// If most rows are still new groups early in the input, there will be many times as many.
	manyToCome := t.rows < t.len()+t.len()/2 && w.Progress() > 0 && w.Progress() < earlyProgress &&
		l.arrayLength() == math.MaxInt
	if !l.partitions.used.Load() && !manyToCome && t.len() < firstEvictionBatches*l.q.BatchRows {
		limit *= firstEvictionFactor
	}
	return t.workingSet() > min(limit, l.share/tableShareDivisor)
}

func (l *local) spill(w *pipeline.Worker) error {
	out := l.newSpiller(l.spillFiles)
	if err := out.spill(w, l.table); err != nil {
		return err
	}
	return out.flush()
}

// evict moves the table's groups to the partitions.
func (l *local) evict(w *pipeline.Worker) error {
	// The room of a table that has been much larger would be costly to clear every time.
	empty := l.table.reset
	if l.table.account.Used() > int64(firstEvictionFactor/2*cachedBytesPerRow*l.q.BatchRows) {
		empty = l.table.shrink
	}
	defer empty()
	return l.table.eachChunk(w, func(c groupChunk) error {
		return l.write(w, l.partials(), c.batch(w.Arena).Columns, len(c.groups))
	})
}

// write sends n rows of a feed to the partitions.
func (l *local) write(w *pipeline.Worker, f *feed, columns []*vector.Vector, n int) error {
	if l.writers == nil {
		l.writers = make([]*radix.Writer, len(l.feeds))
		l.partitions.used.Store(true)
	}
	if l.writers[f.number] == nil {
		l.writers[f.number] = radix.NewWriter(l.account, f.types, f.keys, &l.partitions.keys)
	}
	writer := l.writers[f.number]
	writer.Write(w.Arena, columns, n)
	if !writer.Full(runBatches*l.q.BatchRows, min(maxStagedBytes, l.share/stagedShareDivisor)) {
		return nil
	}
	return l.partitions.flush(w, f, writer)
}

// close moves all that the worker holds to the partitions, or to disk if some groups are there.
func (l *local) close(w *pipeline.Worker, spilled bool) error {
	defer l.account.Close()
	empty := l.evict
	if spilled {
		empty = l.spill
	}
	if err := empty(w); err != nil {
		return err
	}
	l.table.close()
	for number, writer := range l.writers {
		if writer == nil {
			continue
		}
		if err := l.partitions.flush(w, l.feeds[number], writer); err != nil {
			return err
		}
		writer.Close()
	}
	return nil
}
