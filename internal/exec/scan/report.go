package scan

import (
	"sync"
	"sync/atomic"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/catalog/index"
	"github.com/shearwater-sql/shearwater/internal/parquet"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// A Report counts what one scan read and skipped.
type Report struct {
	// Node is the scan that is reported on.
	Node *plan.Scan

	footers *catalog.Footers
	counts  parquet.Counts
	columns []*catalog.Column
	preview bool
	// inPieces means that footers lacks some that the scan used. They had otherGroups row groups.
	inPieces    bool
	otherGroups int64

	filesByPartition, filesByStatistics, groupsByStatistics, groupsFromMetadata int64

	groupsByBloom, groupsByPageIndex, groupsByDictionary, groupsByTopN atomic.Int64
	rowsByPageIndex, rowsByTopN, rows                                  atomic.Int64

	byIndex [index.KindCount]indexSkips
	wants   []IndexWant

	morsels, morselsDone atomic.Int64

	// mu guards groupsRead, and the setting of footers.
	mu         sync.Mutex
	groupsRead []RowGroupRead
}

// indexSkips is what one kind of index has ruled out.
type indexSkips struct {
	files, groups, rows atomic.Int64
	// allRows also counts the rows of those files and row groups.
	allRows atomic.Int64
}

func (s *indexSkips) add(skipped Skipped, allRows int64) {
	s.files.Add(skipped.Files)
	s.groups.Add(skipped.RowGroups)
	s.rows.Add(skipped.Rows)
	s.allRows.Add(allRows)
}

func (s *indexSkips) load() Skipped { return Skipped{s.files.Load(), s.groups.Load(), s.rows.Load()} }

// A RowGroupRead is a row group, and how many of its rows the page index left.
type RowGroupRead struct {
	// ID is an index of Footers.RowGroups, unless the scan was in pieces.
	ID, File int32
	Rows     int64
}

// NewReport returns an empty report on a scan.
func NewReport(node *plan.Scan) *Report {
	return &Report{Node: node, footers: node.Table.KnownFooters()}
}

// begin records the footers with which some files are about to be read.
func (r *Report) begin(footers *catalog.Footers, isPiece bool, files []int32) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.inPieces = isPiece; !isPiece {
		r.footers = footers
		return
	}
	for _, file := range files {
		if r.footers.Files[file].Parquet == nil {
			r.otherGroups += int64(footers.Files[file].EndRowGroup - footers.Files[file].FirstRowGroup)
		}
	}
}

// Footers returns the footers that a finished scan used.
func (r *Report) Footers() *catalog.Footers { return r.footers }

// Rows returns how many rows a finished scan delivered.
func (r *Report) Rows() int64 { return r.rows.Load() }

// RowGroupsRead returns the row groups of Footers that a finished scan read.
func (r *Report) RowGroupsRead() []RowGroupRead { return r.groupsRead }

// ColumnsToWarm returns the columns of a finished scan, if loading the rest of them into the
// cache might serve later queries. That is not so of a LIMIT with no filter, or of a scan that
// read no page.
func (r *Report) ColumnsToWarm() []*catalog.Column {
	if r.preview || r.inPieces || r.counts.PagesRead.Load() == 0 {
		return nil
	}
	return r.columns
}

// countAsRead adds the row group to the report, once.
func (g *rowGroup) countAsRead() {
	if g.counted.Load() {
		return
	}
	if already := g.counted.Swap(true); already {
		return
	}
	g.reader.CountPages(g.stored())
	read := RowGroupRead{ID: g.id, File: g.File}
	for _, span := range g.spans {
		read.Rows += span.End - span.Start
	}
	g.report.mu.Lock()
	defer g.report.mu.Unlock()
	g.report.groupsRead = append(g.report.groupsRead, read)
}

// visibleBytes returns the table's size without its hidden columns, whose size would reveal
// something of their values.
func (r *Report) visibleBytes() (bytes int64) {
	if r.Node.Table.Hidden == nil {
		return r.Node.Table.Bytes
	}
	for _, column := range r.Node.Table.Columns {
		bytes += r.footers.ColumnBytes(column)
	}
	return bytes
}
