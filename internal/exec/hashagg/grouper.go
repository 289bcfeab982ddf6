package hashagg

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/exec/spill"
	"github.com/shearwater-sql/shearwater/internal/expr/aggregate"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/optimization"
	"github.com/shearwater-sql/shearwater/internal/types"
)

const (
	// Merging by lookups costs every group a lookup in half of the other tables. With more than
	// maxLookupTables others, a partitioned merge costs less.
	maxLookupTables = 5
	// Up to maxLookupGroups take less time to look up than partitions take to set up.
	maxLookupGroups = 1 << 16
)

// A grouper groups rows by one list of keys. A group can be in three places, and in several at
// once: in a worker's own table, in the partitions, and on disk.
type grouper struct {
	q         *pipeline.Query
	account   *memory.Account
	keyTypes  []*types.Type
	functions []*aggregate.Function
	// share is each worker's part of the budget for this grouper.
	share int64
	// feeds begin with that of partial aggregates.
	feeds []*feed

	locals     []*local // by Worker.Index; nil until needed
	partitions *partitions
	// firstBypass is the bypass of the first worker to have one.
	firstBypass atomic.Int64
	spillOnce   sync.Once
	spilled     *spill.Partitions // nil until needed

	// These say which fast paths are enabled.
	partitioned, passThrough, direct, presize, cluster bool
}

// A visitor receives finished groups. Workers call it concurrently, each with the Push that the
// pipeline's Sink gave it.
type visitor func(w *pipeline.Worker, push pipeline.Push, c groupChunk) error

func newGrouper(
	q *pipeline.Query, account *memory.Account, keyTypes []*types.Type, functions []*aggregate.Function,
) *grouper {
	g := &grouper{
		q: q, account: account.Child(), keyTypes: keyTypes, functions: functions,
		share:       account.Limit() / int64(q.Workers),
		feeds:       []*feed{newPartialsFeed(keyTypes, functions)},
		locals:      make([]*local, q.Workers),
		partitioned: q.Enabled(optimization.PartitionedAggregation),
		passThrough: q.Enabled(optimization.PassThroughAggregation),
		direct:      q.Enabled(optimization.ArrayAggregation),
		presize:     q.Enabled(optimization.GroupPresizing),
		cluster:     q.Enabled(optimization.GroupClustering),
	}
	g.partitions = newPartitions(g)
	return g
}

// partials returns the feed of groups that tables have exported.
func (g *grouper) partials() *feed { return g.feeds[0] }

// finish calls visit with every group once, and frees the grouper. Its pipelines push to out.
func (g *grouper) finish(out pipeline.Sink, visit visitor) error {
	defer g.account.Close()
	locals := slices.DeleteFunc(g.locals, func(l *local) bool { return l == nil })
	g.locals = nil
	tables := make([]*groupTable, len(locals))
	for i, l := range locals {
		tables[i] = l.table
	}
	spilled := g.spilled != nil
	switch {
	case len(g.keyTypes) == 0:
		return g.finishOneGroup(tables, out, visit)
	case !spilled && !g.partitions.used.Load() && !g.prefersPartitions(tables):
		return g.finishByLookups(tables, out, visit)
	}
	g.partitions.inputEnded = true
	err := g.q.RunTasks(len(locals), func(w *pipeline.Worker, i int) error { return locals[i].close(w, spilled) })
	if err != nil {
		return err
	}
	return g.partitions.finish(out, visit)
}

// prefersPartitions reports whether a partitioned merge of tables is better than a merge by
// lookups. Lookups in arrays are in order, and so always cheap.
func (g *grouper) prefersPartitions(tables []*groupTable) bool {
	if len(tables) == 0 || !g.partitioned {
		return false
	}
	hashed, groups := 0, 0
	for _, t := range tables {
		if _, isHashed := t.keys.(hashedKeys); isHashed {
			hashed++
			groups += t.len()
		}
	}
	return hashed > 1+maxLookupTables && groups > maxLookupGroups || !g.q.Enabled(optimization.LookupMerge)
}

// finishOneGroup merges the states of an ungrouped aggregate. It yields one group even if there
// were no rows.
func (g *grouper) finishOneGroup(tables []*groupTable, out pipeline.Sink, visit visitor) error {
	return g.q.Run(1, func(w *pipeline.Worker, push pipeline.Push) func(int) error {
		return func(int) error {
			if len(tables) == 0 {
				tables = []*groupTable{g.newTable(g.account)}
			}
			for i := 1; i < len(tables); i++ {
				err := tables[i].eachChunk(w, func(c groupChunk) error {
					tables[0].mergeGroups(w.Arena, nil, c.exports(w.Arena), 1)
					return nil
				})
				if err != nil {
					return err
				}
				tables[i].close()
			}
			return tables[0].eachChunk(w, func(c groupChunk) error { return visit(w, push, c) })
		}
	}, out)
}
