package join

import (
	"math"
	"slices"
	"sync"

	"github.com/shearwater-sql/shearwater/internal/exec/hashtable"
	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// An alternative is the index of a plan.Alternative. It is built when a probe row first needs it, which
// for those that start from a NULL is often never.
type alternative struct {
	plan.Alternative
	account *memory.Account

	building sync.Once
	err      error
	// isUsable is false if an expression cannot be evaluated for some build row.
	isUsable bool
	// keys is nil if there are none: all rows then have key 0.
	keys *hashtable.Table
	// keyOf has each row's key number, or Absent. The rows of key k are rowIDs[starts[k]:starts[k+1]].
	keyOf, starts, rowIDs []int32
}

func (t *joinTable) newAlternatives(account *memory.Account) (all []*alternative) {
	// A cursor numbers the rows of all the indexes together.
	if t.rows*len(t.Alternatives) > math.MaxInt32 {
		return nil
	}
	for _, a := range t.Alternatives {
		all = append(all, &alternative{Alternative: a, account: account})
	}
	return all
}

// keyedRows returns those of some rows that pass a side's condition and have no NULL key, and their keys.
// It returns nil rows if an expression fails for one. Probe is nil for rows of the table.
func (p *prober) keyedRows(a *alternative, probe []*vector.Vector, rows []int32) ([]int32, []*vector.Vector, error) {
	arena := p.worker.Arena
	evaluate := func(left, right *expr.Expr) (*vector.Vector, error) {
		if probe == nil {
			return p.evaluateOperand(arena, right, nil, pairs{len: len(rows), build: rows})
		}
		return p.evaluateOperand(arena, left, probe, pairs{len: len(rows), probe: rows})
	}
	if probe == nil && a.Right != nil || probe != nil && a.Left != nil {
		passes, err := evaluate(a.Left, a.Right)
		if passes == nil {
			return nil, nil, err
		}
		rows = gather(arena, rows, vector.RowsWhere(arena, passes.TrueFlags(arena)))
	}
	keys := &vector.Batch{Len: len(rows)}
	var nulls []bool
	for _, key := range a.Keys {
		if len(rows) == 0 {
			break
		}
		values, err := evaluate(key.Left, key.Right)
		if values == nil {
			return nil, nil, err
		}
		if keys.Columns = append(keys.Columns, values); !key.NullsEqual {
			nulls = vector.Either(arena, nulls, values.Nulls)
		}
	}
	if nulls != nil {
		kept := vector.RowsWhere(arena, vector.Not(arena, nulls))
		rows, keys = gather(arena, rows, kept), keys.Take(arena, kept)
	}
	return rows, keys.Columns, nil
}

// buildAlternative indexes the table's rows. It does not yield, since other workers wait for it with their cores.
func (p *prober) buildAlternative(a *alternative) (err error) {
	defer fault.Recover(&err)
	w, keys := p.worker, 1
	if len(a.Keys) > 0 {
		keyTypes := make([]*types.Type, len(a.Keys))
		for i, key := range a.Keys {
			keyTypes[i] = key.Right.Type
		}
		a.keys = hashtable.NewTable(a.account, keyTypes, w.Env.Disabled)
	}
	a.keyOf = memory.Grow[int32](a.account, nil, p.rows)
	vector.Fill(a.keyOf, hashtable.Absent)
	outer := w.Arena
	w.Arena = memory.NewArena(w.Memory)
	defer func() { w.Arena.Close(); w.Arena = outer }()
	for start := 0; start < p.rows; start += w.BatchRows {
		w.Arena.Reset()
		w.Memory.StopIfCancelled()
		rows, values, err := p.keyedRows(a, nil, vector.Sequence(w.Arena, start, min(w.BatchRows, p.rows-start)))
		if rows == nil {
			return err
		}
		numbers := memory.Zeroed[int32](w.Arena, len(rows))
		if a.keys != nil && len(rows) > 0 {
			numbers, keys = a.keys.Insert(w.Arena, values, len(rows)), a.keys.Len()
		}
		for i, row := range rows {
			a.keyOf[row] = numbers[i]
		}
	}
	a.groupRows(keys)
	a.isUsable = true
	return nil
}

// groupRows fills starts and rowIDs by a counting sort.
func (a *alternative) groupRows(keys int) {
	// While rows are placed, starts[k+1] is the next place for key k.
	starts := memory.Grow[int32](a.account, nil, keys+2)
	for _, key := range a.keyOf {
		if key != hashtable.Absent {
			starts[key+2]++
		}
	}
	for i := 1; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	a.starts, a.rowIDs = starts[:keys+1], memory.Grow[int32](a.account, nil, int(starts[keys+1]))
	for row, key := range a.keyOf {
		if key != hashtable.Absent {
			a.rowIDs[starts[key+1]] = int32(row)
			starts[key+1]++
		}
	}
}

// findIn returns each probe row's key number in an alternative, or Absent. It returns nil if it cannot tell.
func (p *prober) findIn(a *alternative, probe *vector.Batch) ([]int32, error) {
	arena := p.worker.Arena
	// The columns are not nil even if there are none.
	rows, values, err := p.keyedRows(a, slices.Clone(probe.Columns), vector.Sequence(arena, 0, probe.Len))
	if rows == nil {
		return nil, err
	}
	found := memory.Alloc[int32](arena, probe.Len)
	if vector.Fill(found, hashtable.Absent); len(rows) == 0 {
		return found, nil
	}
	if a.building.Do(func() { a.err = p.buildAlternative(a) }); !a.isUsable {
		return nil, a.err
	}
	if len(a.rowIDs) == 0 {
		return found, nil
	}
	numbers := memory.Zeroed[int32](arena, len(rows))
	if a.keys != nil {
		if p.alternativeFinders[a] == nil {
			p.alternativeFinders[a] = a.keys.NewFinder()
		}
		numbers = p.alternativeFinders[a].Find(arena, values, len(rows))
	}
	for i, row := range rows {
		found[row] = numbers[i]
	}
	return found, nil
}

// alternativesCursor returns a cursor over the pairs that any alternative gives, each once. It returns
// nil if an expression fails for some row, which another condition may rule out.
func (p *prober) alternativesCursor(probe *vector.Batch) (_ *pairCursor, err error) {
	found, entries := make([][]int32, len(p.alternatives)), 0
	for i, a := range p.alternatives {
		if found[i], err = p.findIn(a, probe); found[i] == nil {
			return nil, err
		}
		for _, key := range found[i] {
			entries += int(vector.Bit(key != hashtable.Absent))
		}
	}
	arena, stride := p.worker.Arena, int32(p.rows)
	room := func() []int32 { return memory.Alloc[int32](arena, entries)[:0] }
	c := &pairCursor{rows: room(), next: room(), end: room(), firstInexact: math.MaxInt32}
	if p.OnlyFirstMatches {
		c.firstInexact = stride
	}
	// A candidate is numbered by its alternative, and then by its place in that one's rowIDs.
	for row := range int32(probe.Len) {
		for i, a := range p.alternatives {
			if key, first := found[i][row], int32(i)*stride; key != hashtable.Absent {
				c.rows = append(c.rows, row)
				c.next, c.end = append(c.next, first+a.starts[key]), append(c.end, first+a.starts[key+1])
			}
		}
	}
	c.translate = func(numbered pairs) pairs { return p.withoutRepeats(numbered, found) }
	return c, nil
}

// withoutRepeats turns numbered candidates into build rows, and drops those that an earlier alternative gives too.
func (p *prober) withoutRepeats(numbered pairs, found [][]int32) pairs {
	count := 0
	for i, number := range numbered.build {
		at, probeRow := int(number)/p.rows, numbered.probe[i]
		buildRow, isRepeat := p.alternatives[at].rowIDs[int(number)%p.rows], false
		for earlier, a := range p.alternatives[:at] {
			key := found[earlier][probeRow]
			isRepeat = isRepeat || key != hashtable.Absent && a.keyOf[buildRow] == key
		}
		numbered.probe[count], numbered.build[count] = probeRow, buildRow
		count += int(vector.Bit(!isRepeat))
	}
	return pairs{count, numbered.probe[:count], numbered.build[:count]}
}
