package hashagg

import (
	"github.com/shearwater-sql/shearwater/internal/exec/hashtable"
	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/expr/aggregate"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// finishByLookups merges tables without building another. Each group is emitted with the first
// table that has it, after looking it up in the later ones. If the input was clustered by key,
// few lookups succeed, and most states are read in place.
func (g *grouper) finishByLookups(tables []*groupTable, out pipeline.Sink, visit visitor) error {
	for i := 1; i < len(tables); i++ {
		tables[i].emitted = memory.Grow[bool](tables[i].account, nil, tables[i].len())
	}
	for i, t := range tables {
		cuts := t.cuts(g.lookupStep(t, tables[i+1:]))
		err := g.q.Run(len(cuts)-1, func(w *pipeline.Worker, push pipeline.Push) func(int) error {
			l := &lookupMerger{grouper: g, later: tables[i+1:]}
			for _, other := range l.later {
				l.finders = append(l.finders, other.keys.newFinder())
			}
			return func(morsel int) error {
				groups := t.groupsIn(w.Arena, cuts[morsel], cuts[morsel+1])
				if len(groups) == 0 {
					return nil
				}
				scratch := g.account.Child()
				defer scratch.Close()
				defer func() { aggregate.Recycle(l.copies) }()
				return visit(w, push, l.mergeLater(w.Arena, scratch, t.chunk(groups)))
			}
		}, out)
		if err != nil {
			return err
		}
		t.close()
	}
	return nil
}

// minLookupBytes is about the least work that is worth a morsel.
const minLookupBytes = 32 << 10

// lookupStep returns how many groups of a table make a morsel. Few groups are still much work if there are
// many tables, or large states.
func (g *grouper) lookupStep(t *groupTable, later []*groupTable) int {
	bytes := t.stateAccount.Used()
	for _, other := range later {
		bytes += max(other.stateAccount.Used(), int64(t.len()*stateBytes))
	}
	morsels := int(min(max(bytes/minLookupBytes, 1), int64(4*g.q.Workers)))
	return min(t.chunkRows(g.q), t.len()/morsels+1)
}

// lookupMerger is one worker's part in finishByLookups.
type lookupMerger struct {
	grouper *grouper
	later   []*groupTable
	finders []finder
	// copies are the states that mergeLater last made, if it made any.
	copies []aggregate.State
}

// mergeLater merges the later tables' states for the groups of c. If any group is found, the
// result has new states, which are charged to scratch.
func (l *lookupMerger) mergeLater(arena *memory.Arena, scratch *memory.Account, c groupChunk) groupChunk {
	merged := c
	l.copies = nil
	merge := func(into []int32, source []aggregate.State, from []int32) {
		for i, state := range merged.states {
			aggregate.Merge(arena, state, into, source[i], from)
		}
	}
	var keys []*vector.Vector
	if len(l.later) > 0 {
		keys = c.keys(arena)
	}
	for i, other := range l.later {
		found := l.finders[i](arena, keys, len(c.groups))
		rows := rowsFound(arena, found)
		if len(rows) == 0 {
			continue
		}
		vector.Gather(found, found, rows)
		for _, group := range found[:len(rows)] {
			other.emitted[group] = true // no other worker has this key
		}
		if l.copies == nil {
			l.copies = newStates(scratch, l.grouper.functions)
			merged.states = l.copies
			merged.groups = vector.Sequence(arena, 0, len(c.groups))
			resize(merged.states, len(c.groups))
			merge(merged.groups, c.states, c.groups)
		}
		merge(rows, other.states, found[:len(rows)])
	}
	return merged
}

func rowsFound(arena *memory.Arena, numbers []int32) []int32 {
	flags := memory.Alloc[bool](arena, len(numbers))
	for i, number := range numbers {
		flags[i] = number != hashtable.Absent
	}
	return vector.RowsWhere(arena, flags)
}
