package expr

import "github.com/shearwater-sql/shearwater/internal/memory"

// minScratchConditions is the length of a list whose temporary vectors would together leave the CPU's cache.
const minScratchConditions = 8

// eachCondition calls visit for each of conditions, until it returns false. If they are many, it is given an
// arena that is reset after each call, so it must copy what it keeps to room from f's.
func (ev *Evaluator) eachCondition(
	conditions []*node, f rowSubset, visit func(i int, f rowSubset) (more bool, err error),
) error {
	isLong := len(conditions) >= minScratchConditions && !ev.singleBatch
	if isLong {
		if last := len(ev.scratch) - 1; last >= 0 {
			f.arena, ev.scratch = ev.scratch[last], ev.scratch[:last]
		} else {
			f.arena = memory.NewArena(ev.longLived.Account())
		}
		defer func() { ev.scratch = append(ev.scratch, f.arena) }()
	}
	for i := range conditions {
		more, err := visit(i, f)
		if isLong {
			f.arena.Reset()
		}
		if !more || err != nil {
			return err
		}
	}
	return nil
}

// keep returns rows, which were made in f's arena, in that of outer.
func (f rowSubset) keep(outer rowSubset, rows []int32) []int32 {
	if f.arena == outer.arena {
		return rows
	}
	return append(memory.Alloc[int32](outer.arena, len(rows))[:0], rows...)
}

// narrow is keep for rows that replace old ones, and are no more. It reuses room, which starts as nil.
func (f rowSubset) narrow(outer rowSubset, room *[]int32, rows []int32) []int32 {
	if f.arena == outer.arena {
		return rows
	}
	if *room == nil {
		*room = memory.Alloc[int32](outer.arena, len(rows))
	}
	return (*room)[:copy(*room, rows)]
}
