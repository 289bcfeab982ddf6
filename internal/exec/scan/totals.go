package scan

// Totals are those of Figures that add up over scans, and can be had while they run.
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

// Totals returns the counts so far. Unlike Figures, it is safe while the scan runs,
// and does no work for what was skipped.
func (r *Report) Totals() Totals {
	r.mu.Lock()
	defer r.mu.Unlock()
	files := map[int32]bool{}
	for _, read := range r.groupsRead {
		files[r.footers.RowGroups[read.id].File] = true
	}
	return Totals{
		Files:     Fraction{int64(len(files)), int64(len(r.table.Files))},
		RowGroups: Fraction{int64(len(r.groupsRead)), int64(len(r.footers.RowGroups))},
		Bytes:     Fraction{r.counts.BytesRead.Load(), r.visibleBytes()},
		Progress:  Fraction{r.morselsDone.Load(), r.morsels.Load()},
	}
}
