package scan

import (
	"github.com/shearwater-sql/shearwater/catalog"
)

// Totals are the counts that add up over scans, and can be read while they run.
type Totals struct {
	Files     Fraction `json:"files"`
	RowGroups Fraction `json:"row_groups"`
	Bytes     Fraction `json:"bytes"`
	// Progress counts the morsels of the scans that have begun.
	Progress Fraction `json:"progress"`
}

// Add adds another scan's totals to t.
func (t *Totals) Add(other Totals) {
	t.Files.add(other.Files)
	t.RowGroups.add(other.RowGroups)
	t.Bytes.add(other.Bytes)
	t.Progress.add(other.Progress)
}

func (f *Fraction) add(other Fraction) {
	f.Read += other.Read
	f.Total += other.Total
}

// tableTotals returns the counts so far, against the whole table. It does no work for what was
// skipped.
func (r *Report) tableTotals() Totals {
	r.mu.Lock()
	defer r.mu.Unlock()
	files := map[int32]bool{}
	for _, read := range r.groupsRead {
		files[read.File] = true
	}
	return Totals{
		Files:     Fraction{int64(len(files)), int64(len(r.Node.Table.Files))},
		RowGroups: Fraction{int64(len(r.groupsRead)), int64(len(r.footers.RowGroups)) + r.otherGroups},
		Bytes:     Fraction{r.BytesRead(), r.visibleBytes()},
		Progress:  Fraction{r.morselsDone.Load(), r.morsels.Load()},
	}
}

// BytesRead returns the compressed bytes read so far, in constant time.
func (r *Report) BytesRead() int64 { return r.counts.BytesRead.Load() }

// Totals returns the counts so far, and is safe to call while the scan runs. A scan of only
// some files, such as a part of a split query, is measured against those: it has not skipped
// what the other parts read.
func (r *Report) Totals() Totals {
	node := r.Node
	totals := r.tableTotals()
	if node.Files == nil {
		return totals
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	totals.Files.Total = int64(len(node.Files))
	totals.RowGroups.Total = 0
	totals.Bytes.Total = 0
	for _, index := range node.Files {
		file := r.footers.Files[index]
		for _, group := range r.footers.RowGroups[file.FirstRowGroup:file.EndRowGroup] {
			if node.Span.Has(group) {
				totals.RowGroups.Total++
				totals.Bytes.Total += r.visibleBytesOf(group)
			}
		}
	}
	return totals
}

func (r *Report) visibleBytesOf(group catalog.RowGroup) (bytes int64) {
	file := r.footers.Files[group.File].Parquet
	if r.Node.Table.Hidden == nil {
		return file.RowGroups[group.Index].Bytes
	}
	for _, column := range r.Node.Table.Columns {
		if stored := r.footers.Source(column, group.File).Stored; stored != nil {
			bytes += file.ColumnBytes(int(group.Index), stored)
		}
	}
	return bytes
}
