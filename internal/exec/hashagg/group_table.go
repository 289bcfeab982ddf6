package hashagg

import (
	"math"
	"slices"

	"github.com/shearwater-sql/shearwater/internal/exec/hashtable"
	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/expr/aggregate"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

const (
	// chunkBytes bounds the states of one groupChunk. It matters for aggregates that keep their
	// rows, such as array_agg.
	chunkBytes = 1 << 20
	// stateBytes is the size of a typical state of one group.
	stateBytes = 16

	// With few groups, each row's update of a state waits for the previous row's. It then pays
	// to cluster a batch by group and accumulate in registers, if several states share the cost
	// and each group has many rows.
	maxClusteredGroups = 16
	minClusteredStates = 3
	minClusteredRun    = 64
	// Rows that arrive clustered are added a stretch at a time if those are this long on average.
	minStretch = 128
)

// groupKeys number a table's groups, from 0 up to Len. The methods are as hashtable.Table's.
type groupKeys interface {
	Len() int
	Insert(arena *memory.Arena, columns []*vector.Vector, n int) []int32
	KeysAt(arena *memory.Arena, groups []int32) []*vector.Vector
	KeyAt(arena *memory.Arena, groups []int32, column int) *vector.Vector
	WorkingSet() int64
	Reserve(groups int)
	Reset()

	// inUse flags the numbers that groups have, or returns nil if they all do.
	inUse() []bool
	newFinder() finder
}

// A finder returns the group of each of n rows, or hashtable.Absent.
type finder func(arena *memory.Arena, columns []*vector.Vector, n int) []int32

type hashedKeys struct{ *hashtable.Table }

func (hashedKeys) inUse() []bool { return nil }

func (k hashedKeys) newFinder() finder { return k.NewFinder().Find }

// A groupTable is a hash table of groups: their keys, and a state for each aggregate function.
type groupTable struct {
	grouper *grouper
	// account is a child of parent.
	parent, account *memory.Account
	// keys is nil if there are none. The table then has just one group.
	keys   groupKeys
	states []aggregate.State
	// stateAccount is the part of account that the states hold.
	stateAccount *memory.Account
	rows         int // inserted so far
	estimator    sizeEstimator
	// emitted flags the groups that finishByLookups has emitted with an earlier table.
	emitted []bool
}

// A groupChunk is up to a batch of a table's groups. It is valid until the worker's Arena is
// reset.
type groupChunk struct {
	// table and numbers are the groups' keys. table is nil if they have none.
	table   groupKeys
	numbers []int32
	states  []aggregate.State
	groups  []int32 // the states' number for each of numbers
}

func (g *grouper) newTable(account *memory.Account) *groupTable {
	t := &groupTable{grouper: g, parent: account}
	t.shrink()
	return t
}

// shrink empties the table and frees its memory.
func (t *groupTable) shrink() {
	g, parent := t.grouper, t.parent
	t.close()
	*t = groupTable{grouper: g, parent: parent, account: parent.Child()}
	t.stateAccount = t.account.Child()
	t.states = newStates(t.stateAccount, g.functions)
	if len(g.keyTypes) > 0 {
		keys := hashtable.NewTable(t.account, g.keyTypes, g.q.Env.Disabled)
		keys.AssumeSorted()
		t.keys = hashedKeys{keys}
	}
	resize(t.states, t.len())
}

// reset empties a table that has keys, and keeps its memory for other groups.
func (t *groupTable) reset() {
	t.keys.Reset()
	t.rows = 0
	resize(t.states, 0)
}

// close frees the table, which may be nil.
func (t *groupTable) close() {
	if t != nil {
		aggregate.Recycle(t.states)
		t.account.Close()
		*t = groupTable{}
	}
}

func newStates(account *memory.Account, functions []*aggregate.Function) []aggregate.State {
	states := make([]aggregate.State, len(functions))
	for i, function := range functions {
		states[i] = function.NewState(account)
	}
	return states
}

func resize(states []aggregate.State, groups int) {
	for _, state := range states {
		state.Resize(groups)
	}
}

func (t *groupTable) len() int {
	if t.keys == nil {
		return 1
	}
	return t.keys.Len()
}

// workingSet estimates the bytes that adding rows reads at random.
func (t *groupTable) workingSet() int64 {
	bytes := t.keys.WorkingSet()
	if bytes == 0 {
		return 0
	}
	return bytes + int64(t.len()*len(t.states)*stateBytes)
}

// insert returns the group of each of n rows, or nil if the table has no keys.
func (t *groupTable) insert(arena *memory.Arena, columns []*vector.Vector, n int) []int32 {
	if t.keys == nil {
		return nil
	}
	t.rows += n
	groups := t.keys.Insert(arena, columns, n)
	resize(t.states, t.keys.Len())
	return groups
}

// add updates states with n rows of an aggInput's values. Groups are as insert returned them.
func (t *groupTable) add(arena *memory.Arena, uses []stateUse, groups []int32, values []*vector.Vector, n int) {
	switch count := t.len(); {
	case count == 1:
		t.addTo(arena, uses, 0, values, n)
	case t.grouper.cluster && count <= maxClusteredGroups && len(uses) >= minClusteredStates &&
		n >= count*minClusteredRun:
		for group, rows := range rowsByGroup(arena, groups, count) {
			if len(rows) > 0 {
				selected := (&vector.Batch{Columns: values}).Take(arena, rows)
				t.addTo(arena, uses, int32(group), selected.Columns, len(rows))
			}
		}
	default:
		if t.grouper.cluster && t.addClustered(arena, uses, groups, values) {
			return
		}
		for _, u := range uses {
			t.states[u.state].Add(arena, groups, pipeline.Pick(values, u.args))
		}
	}
}

func (t *groupTable) addTo(arena *memory.Arena, uses []stateUse, group int32, values []*vector.Vector, n int) {
	for _, u := range uses {
		t.states[u.state].AddTo(arena, group, pipeline.Pick(values, u.args), n)
	}
}

// addClustered adds each stretch of one group's rows at once, if the stretches are long, as when the input is
// sorted by the keys. It reports whether they are.
func (t *groupTable) addClustered(arena *memory.Arena, uses []stateUse, groups []int32, values []*vector.Vector) bool {
	if len(groups) < minStretch || groups[0] != groups[1] && groups[len(groups)-2] != groups[len(groups)-1] {
		return false
	}
	ends := memory.Alloc[int32](arena, len(groups)/minStretch)[:0]
	for row := 0; row < len(groups); {
		if len(ends) == cap(ends) {
			return false
		}
		for group := groups[row]; row < len(groups) && groups[row] == group; {
			row++
		}
		ends = append(ends, int32(row))
	}
	start, all := 0, &vector.Batch{Len: len(groups), Columns: values}
	for _, end := range ends {
		t.addTo(arena, uses, groups[start], all.Slice(start, int(end)).Columns, int(end)-start)
		start = int(end)
	}
	return true
}

// rowsByGroup returns a selection vector for each of count groups. Each has room for all the
// rows, which saves a counting pass.
func rowsByGroup(arena *memory.Arena, groups []int32, count int) [][]int32 {
	room := memory.Alloc[int32](arena, count*len(groups))
	var ends [maxClusteredGroups]int
	for group := range count {
		ends[group] = group * len(groups)
	}
	if count <= 4 && len(room) <= math.MaxUint16 {
		// Four ends fit in one register, where counting does not wait for memory.
		packed := uint64(ends[0]) | uint64(ends[1])<<16 | uint64(ends[2])<<32 | uint64(ends[3])<<48
		for row, group := range groups {
			shift := uint(group) * 16 % 64
			room[uint16(packed>>shift)] = int32(row)
			packed += 1 << shift
		}
		for group := range count {
			ends[group] = int(uint16(packed >> (group * 16)))
		}
	} else {
		for row, group := range groups {
			room[ends[group]] = int32(row)
			ends[group]++
		}
	}
	rows := make([][]int32, count)
	for group := range rows {
		rows[group] = room[group*len(groups) : ends[group]]
	}
	return rows
}

// mergeGroups merges n groups into the table, given their keys and each state's exported
// columns. It skips a state whose export is nil.
func (t *groupTable) mergeGroups(arena *memory.Arena, columns []*vector.Vector, exports [][]*vector.Vector, n int) {
	groups := t.insert(arena, columns, n)
	if groups == nil {
		groups = memory.Zeroed[int32](arena, n)
	}
	for i, export := range exports {
		if export != nil {
			t.states[i].Import(arena, groups, export)
		}
	}
}

func (t *groupTable) chunk(groups []int32) groupChunk {
	return groupChunk{table: t.keys, numbers: groups, states: t.states, groups: groups}
}

// chunkRows returns how many groups a chunk should have.
func (t *groupTable) chunkRows(q *pipeline.Query) int {
	bytesEach := t.stateAccount.Used()/int64(max(t.len(), 1)) + 1
	return int(max(min(int64(q.BatchRows), min(chunkBytes, q.Memory.Limit()/64)/bytesEach), 1))
}

// cuts returns the first group of each chunk, and then the number of groups. A chunk has up to step groups, and
// fewer if they have collected more than their share: with skewed keys, the first few hold most of the values.
func (t *groupTable) cuts(step int) []int {
	var collectors []aggregate.Collector
	for _, state := range t.states {
		if c, collects := state.(aggregate.Collector); collects {
			collectors = append(collectors, c)
		}
	}
	if collectors == nil {
		cuts := make([]int, 0, t.len()/step+2)
		for start := 0; start < t.len(); start += step {
			cuts = append(cuts, start)
		}
		return append(cuts, t.len())
	}
	size := func(group int) (values int) {
		for _, c := range collectors {
			values += c.Collected(group)
		}
		return values
	}
	total := 0
	for group := range t.len() {
		total += size(group)
	}
	var cuts []int
	share, held := (total/max(t.len(), 1)+1)*step, 0
	for group := range t.len() {
		held += size(group)
		if group == 0 || held > share || group-cuts[len(cuts)-1] == step {
			cuts, held = append(cuts, group), size(group)
		}
	}
	return append(cuts, t.len())
}

// groupsIn returns the groups from start up to end that have not been emitted.
func (t *groupTable) groupsIn(arena *memory.Arena, start, end int) []int32 {
	var wanted []bool
	if t.keys != nil && t.keys.inUse() != nil {
		wanted = t.keys.inUse()[start:end]
	}
	switch {
	case wanted == nil && t.emitted == nil:
		return vector.Sequence(arena, start, end-start)
	case wanted == nil:
		wanted = vector.Not(arena, t.emitted[start:end])
	case t.emitted != nil:
		wanted = vector.Without(arena, wanted, t.emitted[start:end])
	}
	groups := vector.RowsWhere(arena, wanted)
	for i := range groups {
		groups[i] += int32(start)
	}
	return groups
}

// eachChunk visits all the groups.
func (t *groupTable) eachChunk(w *pipeline.Worker, visit func(groupChunk) error) error {
	for cuts := t.cuts(t.chunkRows(w.Query)); len(cuts) > 1; cuts = cuts[1:] {
		err := w.WithScratchArena(func() error {
			if groups := t.groupsIn(w.Arena, cuts[0], cuts[1]); len(groups) > 0 {
				return visit(t.chunk(groups))
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (c groupChunk) exports(arena *memory.Arena) [][]*vector.Vector {
	exports := make([][]*vector.Vector, len(c.states))
	for i, state := range c.states {
		exports[i] = state.Export(arena, c.groups)
	}
	return exports
}

// batch lays the groups out for the feed of partial aggregates.
func (c groupChunk) batch(arena *memory.Arena) *vector.Batch {
	columns := append(c.keys(arena), slices.Concat(c.exports(arena)...)...)
	return &vector.Batch{Len: len(c.groups), Columns: columns}
}

func (c groupChunk) keys(arena *memory.Arena) []*vector.Vector {
	if c.table == nil {
		return nil
	}
	return c.table.KeysAt(arena, c.numbers)
}

func (c groupChunk) key(arena *memory.Arena, column int) *vector.Vector {
	return c.table.KeyAt(arena, c.numbers, column)
}

// take returns some of the groups, given their ascending positions.
func (c groupChunk) take(arena *memory.Arena, rows []int32) groupChunk {
	if len(rows) == len(c.groups) {
		return c
	}
	taken := c
	taken.numbers, taken.groups = memory.Alloc[int32](arena, len(rows)), memory.Alloc[int32](arena, len(rows))
	vector.Gather(taken.numbers, c.numbers, rows)
	vector.Gather(taken.groups, c.groups, rows)
	return taken
}
