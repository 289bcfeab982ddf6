package plan

import (
	"fmt"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/internal/expr"
)

// Write changes a table in one commit, or not at all. It is the Root of its
// statement, and its count is how many rows it added, deleted or rewrote, or
// for a Vacuum how many files it removed.
//
// If it fails with fault.Changed, another writer came first and nothing was
// changed. The statement can then be planned and run again.
type Write struct {
	// Input has the rows of a Create, Replace or Insert, in the order and types of
	// the Definition's columns. For a Delete its one column is the RowID of a Scan of
	// Snapshot's files. Otherwise it has no rows.
	Unary
	Kind WriteKind
	Name string
	// Target is where the table is, or is to be.
	Target catalog.Address
	// Definition is the table that a Create or Replace makes, or the one for which an
	// Insert was bound. An AddColumn has only the new Columns.
	Definition catalog.TableDefinition
	// Snapshot is what a Delete or Optimize rewrites: every row and column of the
	// table, whatever the user may see.
	Snapshot *catalog.Snapshot
	// Relayout, if set, becomes the table's layout in an Optimize.
	Relayout *catalog.TableLayout
	// OnlySmallFiles limits an Optimize to the cheap merges that keep a trickle of inserts in few files.
	OnlySmallFiles bool
	// Read, if set, is the version of the table itself whose rows Input reads, other than by
	// the scan for a Delete's row IDs. Others are the other tables that it reads.
	Read   *catalog.Manifest
	Others []*catalog.Snapshot
	// ReadByClient means that a client made its upload from Read. After a conflict those rows
	// are stale, so the write must not be retried.
	ReadByClient bool
	// UsesViews means that Input reads a view, which may have changed before a retry.
	UsesViews bool
	// IfAbsent makes a Create of a table that exists do nothing, and OrAppend makes it
	// add its rows. IfPresent makes a write to a table that does not exist do nothing.
	IfAbsent, OrAppend, IfPresent bool
	// ReplacePartitions removes what was in the partitions that Input adds to.
	ReplacePartitions bool
	// ReplaceWhere, if set, removes the partitions for which it is true, and Input may add
	// to no others. Its columns are the partition keys, with their indexes for IDs.
	ReplaceWhere *expr.Expr
	// Count is a bigint.
	Count Column
}

// WriteKind is what a Write does.
type WriteKind string

// The kinds of write.
const (
	Create    WriteKind = "Create"
	Replace   WriteKind = "Replace"
	Insert    WriteKind = "Insert"
	Delete    WriteKind = "Delete"
	AddColumn WriteKind = "Add column"
	Drop      WriteKind = "Drop"
	Optimize  WriteKind = "Optimize"
	Vacuum    WriteKind = "Vacuum"
)

// Columns implements Node.
func (w *Write) Columns() []Column { return []Column{w.Count} }

// Expressions implements Node.
func (*Write) Expressions() []**expr.Expr { return nil }

func (w *Write) String() string { return fmt.Sprintf("%s %s", w.Kind, w.Name) }

// UploadScan yields the rows that a client is sending, in order. They are an input of
// execution, and a plan reads them once.
type UploadScan struct {
	// Output has a column for each that is sent. Text may be typed Unknown, as a quoted literal is.
	Output []Column
}

// Columns implements Node.
func (r *UploadScan) Columns() []Column { return r.Output }

// Inputs implements Node.
func (*UploadScan) Inputs() []*Node { return nil }

// Expressions implements Node.
func (*UploadScan) Expressions() []**expr.Expr { return nil }

func (*UploadScan) String() string { return "Upload Scan" }
