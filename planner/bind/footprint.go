package bind

import (
	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/planner/parse"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// Memory is told how much a statement takes: estimates as it is planned, each ahead of the work,
// and then the size of the finished plan. It may wait, and its error ends the planning.
type Memory interface {
	Resize(bytes int64) error
	// Hold is given each snapshot that the plan will have.
	Hold(*catalog.Snapshot)
}

// These estimate the most that planning holds at once, for each token of the text, and for each
// column of a table or subquery. Text is held as it was written, as a literal, and as a value.
const (
	bytesPerToken  = 320
	bytesPerColumn = 400
	copiesOfText   = 3
	// bytesPerTerm is the size of a constant in a finished plan.
	bytesPerTerm = 256
	// Shorter text is not worth scanning, and columns are charged columnStep at a time.
	minCountedBytes = 2 << 10
	columnStep      = 1024
)

// A Footprint estimates the memory of one statement's planning. It raises the errors of its Memory.
// A nil Footprint does nothing.
type Footprint struct {
	memory  Memory
	bytes   int64
	columns int
}

// NewFootprint returns a footprint that reports to memory, or nil if that is nil.
func NewFootprint(memory Memory) *Footprint {
	if memory == nil {
		return nil
	}
	return &Footprint{memory: memory}
}

// AddText is called before SQL is parsed.
func (f *Footprint) AddText(sql string) {
	if f != nil && len(sql) >= minCountedBytes && len(sql) <= parse.MaxBytes {
		f.add(bytesPerToken*parse.CountTokens(sql) + copiesOfText*len(sql))
	}
}

func (f *Footprint) addTable(table *catalog.Snapshot) {
	if f != nil {
		f.memory.Hold(table)
	}
}

func (f *Footprint) setColumns(count int) {
	if f != nil && count >= f.columns+columnStep {
		f.add(bytesPerColumn * (count - f.columns))
		f.columns = count
	}
}

func (f *Footprint) add(bytes int) {
	f.bytes += int64(bytes)
	fault.Check(f.memory.Resize(f.bytes))
}

// Settle replaces the estimate with the size of a finished plan, which may be nil.
func (f *Footprint) Settle(statement *plan.Statement) {
	if f == nil || f.bytes == 0 {
		return
	}
	var kept int64
	if statement != nil {
		kept = sizeOf(statement.Root)
	}
	_ = f.memory.Resize(min(kept, f.bytes)) // shrinking cannot fail
}

func sizeOf(root plan.Node) (bytes int64) {
	plan.Walk(root, func(node plan.Node) {
		for _, e := range node.Expressions() {
			(*e).Walk(func(term *expr.Expr) bool {
				bytes += bytesPerTerm
				if term.Value != nil {
					bytes += int64(term.Value.Len() * term.Value.Type.PhysicalType().Width())
				}
				return true
			})
		}
	})
	return bytes
}
