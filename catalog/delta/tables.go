package delta

import (
	"github.com/maypok86/otter/v2"

	"github.com/shearwater-sql/shearwater/catalog"
)

// maxKeptTables is how many tables keep their replayed log between statements.
const maxKeptTables = 64

// Tables keeps the handles of the tables that a server writes, so that its statements share each
// one's replayed log and reservation. It is safe for concurrent use.
type Tables struct {
	byPath *otter.Cache[string, *Table]
}

// NewTables returns an empty set of handles.
func NewTables() *Tables {
	return &Tables{otter.Must(&otter.Options[string, *Table]{
		MaximumSize: maxKeptTables,
		OnDeletion:  func(e otter.DeletionEvent[string, *Table]) { e.Value.memory.Close() },
	})}
}

// At returns the handle on a target's folder. If t is nil, that is a new one each time.
func (t *Tables) At(target catalog.Target) *Table {
	if t == nil {
		return Open(target.Writer, target.Path)
	}
	table, _ := t.byPath.ComputeIfAbsent(target.Path, func() (_ *Table, cancel bool) {
		table := Open(target.Writer, target.Path)
		table.resident = target.Residents().NewEntry(target.Name.String(), table.evict)
		table.memory = table.resident.NewPart()
		table.state.memory = table.memory
		return table, false
	})
	return table
}
