package hashagg

import (
	"sync"
	"sync/atomic"

	"github.com/shearwater-sql/shearwater/internal/exec/hashtable"
	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/exec/radix"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/optimization"
)

const (
	// Runs are drained once they have minRowsPerGroup rows for each group so far, which is about
	// when tables would be smaller, and take minDrainBytes or 1/runBudgetDivisor of the budget.
	minRowsPerGroup  = 4
	minDrainBytes    = 128 << 20
	runBudgetDivisor = 8
	// A table makes room for a whole batch of new groups. So that those that are kept stay small, a
	// drain's batches have as many rows as a partition has groups, but at least minDrainBatch.
	minDrainBatch = 256
)

// partitions hold what workers have radix-partitioned. Most queries keep it all in runs, and
// group one partition at a time at the end. A longer input is drained into a table for each
// partition as it arrives, so that memory grows with the groups and not with the rows.
type partitions struct {
	*grouper
	// runAccount is the part of account that the runs hold.
	account, runAccount *memory.Account
	tables              [radix.Fanout]*groupTable // nil until needed
	onDisk              spilledRuns

	used       atomic.Bool
	inputEnded bool
	keys       hashtable.KeySketch

	mu       sync.Mutex
	runs     runsByFeed
	runBytes int64
	runRows  int
	// spilledRows are those of the runs that have gone to disk.
	spilledRows int
	draining    *drain
	// hasDrained means that some runs have been grouped.
	hasDrained bool
}

type runsByFeed []radix.Runs

func (r runsByFeed) close() {
	for _, runs := range r {
		runs.Close()
	}
}

// A drain moves some runs into the partitions' tables. Workers share it, a partition each.
type drain struct {
	runs            runsByFeed
	batchRows       int
	taken, finished atomic.Int32
	// spillsRuns means that the runs go to disk as they are, and the tables stay. isLast means that those
	// come back.
	spillsRuns, isLast bool
	// spills means that the tables go on to disk.
	spills atomic.Bool
	done   chan struct{}
}

func newPartitions(g *grouper) *partitions {
	account := g.account.Child()
	return &partitions{grouper: g, account: account, runAccount: account.Child()}
}

func (p *partitions) isShort() bool { return p.mustSpill(p.account, p.runAccount.Used()) }

// flush takes a writer's staged rows. If too many are then held, it helps to drain them.
func (p *partitions) flush(w *pipeline.Worker, f *feed, writer *radix.Writer) error {
	return w.WithScratchArena(func() error {
		d, behind := p.addRun(f, writer.Flush(w.Arena, p.runAccount), p.inputEnded || w.Progress() > 0.5)
		if d == nil {
			return nil
		}
		if err := p.help(w, d); err != nil || !behind {
			return err
		}
		return w.Wait(func() error { <-d.done; return nil })
	})
}

// addRun returns the drain that is under way, if any, and whether another is already due. Late
// in the input only a lack of memory starts one, since the runs will not even double.
func (p *partitions) addRun(f *feed, run *radix.Run, late bool) (_ *drain, behind bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.runs == nil {
		p.runs = make(runsByFeed, len(p.feeds))
	}
	p.runs[f.number].Add(run)
	p.runBytes += run.Bytes()
	p.runRows += run.Rows()
	short := p.isShort()
	full := p.runBytes >= p.account.Limit()/runBudgetDivisor || p.runBytes >= minDrainBytes && !late
	reduces := p.runRows >= minRowsPerGroup*p.keys.Estimate()
	due := short || full && reduces
	if due && p.draining == nil {
		// Tables cannot be what is large, unless an earlier drain has filled them.
		if short && !reduces && !p.hasDrained && p.q.Enabled(optimization.RunSpilling) {
			p.startSpillingRuns(spilledRunsDivisor)
		} else {
			p.startDrain(short)
			p.hasDrained = true
		}
		return p.draining, false
	}
	return p.draining, due
}

func (p *partitions) startDrain(spills bool) {
	batchRows := min(max(p.keys.Estimate()/radix.Fanout, minDrainBatch), p.q.BatchRows)
	p.draining = &drain{runs: p.runs, batchRows: batchRows, done: make(chan struct{})}
	p.draining.spills.Store(spills)
	p.runs, p.runBytes, p.runRows = nil, 0, 0
}

// drainAll has every worker help with the drain that has just been started.
func (p *partitions) drainAll() error {
	d := p.draining
	return p.q.RunTasks(p.q.Workers, func(w *pipeline.Worker, _ int) error { return p.help(w, d) })
}

// help drains partitions until none is left to take.
func (p *partitions) help(w *pipeline.Worker, d *drain) error {
	out := p.newSpiller(p.spillFiles)
	var spare *groupTable
	defer func() { spare.close() }()
	for {
		partition := int(d.taken.Add(1)) - 1
		if partition >= radix.Fanout {
			return out.flush()
		}
		if err := p.drainOne(w, d, partition, out, &spare); err != nil {
			return err
		}
	}
}

func (p *partitions) drainOne(w *pipeline.Worker, d *drain, partition int, out *spiller, spare **groupTable) error {
	defer p.finishOne(d)
	if d.spillsRuns {
		return p.spillRuns(w, d.runs, partition)
	}
	t := p.takeTable(partition, spare)
	if err := p.load(w, t, d.runs, partition, d.batchRows, out); err != nil {
		return err
	}
	if d.isLast {
		if err := p.loadSpilledRuns(w, t, partition, out); err != nil {
			return err
		}
	}
	if !d.spills.Load() && !p.isShort() {
		p.tables[partition] = t
		return nil
	}
	d.spills.Store(true)
	(*spare).close()
	*spare = t
	return out.spill(w, t)
}

func (p *partitions) finishOne(d *drain) {
	if d.finished.Add(1) < radix.Fanout {
		return
	}
	d.runs.close()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.draining = nil
	close(d.done)
}

// takeTable returns a partition's table. If it has none, that is spare, whose memory is already
// in the CPU's cache, or else a new one.
func (p *partitions) takeTable(partition int, spare **groupTable) *groupTable {
	t := p.tables[partition]
	p.tables[partition] = nil
	if t == nil {
		t, *spare = *spare, nil
	}
	if t == nil {
		t = p.newTable(p.account)
	}
	return t
}

// load adds one partition of runs to a table. What does not fit in memory goes to overflow.
func (p *partitions) load(
	w *pipeline.Worker, t *groupTable, runs runsByFeed, partition, batchRows int, overflow *spiller,
) error {
	for number, f := range p.feeds[:len(runs)] {
		reader := radix.NewReader(f.types, runs[number], partition)
		for reader.More() {
			err := w.WithScratchArena(func() error {
				f.addBatch(w.Arena, t, reader.Next(w.Arena, batchRows))
				return overflow.spillIfFull(w, t)
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// finish groups each partition in turn, and visits its groups.
func (p *partitions) finish(out pipeline.Sink, visit visitor) error {
	defer func() { p.runs.close() }()
	if p.spilled != nil {
		p.startDrain(true)
		p.draining.isLast = true
		if err := p.drainAll(); err != nil {
			return err
		}
		return p.finishSpilled(out, visit)
	}
	// Partitions that are mostly on disk may need all the memory there is.
	if p.spilledRows > maxSpilledPerHeldRow*p.runRows {
		p.startSpillingRuns(1)
		if err := p.drainAll(); err != nil {
			return err
		}
	}
	return p.q.Run(radix.Fanout, func(w *pipeline.Worker, push pipeline.Push) func(int) error {
		var spare *groupTable
		return func(partition int) error {
			t := p.takeTable(partition, &spare)
			spare.close()
			spare = t
			load := func(overflow *spiller) error {
				if err := p.loadSpilledRuns(w, t, partition, overflow); err != nil {
					return err
				}
				return p.load(w, t, p.runs, partition, p.q.BatchRows, overflow)
			}
			return p.merge(w, t, 0, load, func(c groupChunk) error { return visit(w, push, c) })
		}
	}, out)
}
