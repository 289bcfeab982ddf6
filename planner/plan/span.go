package plan

import "github.com/shearwater-sql/shearwater/catalog"

// A Span has a scan start and end within files. Of each row group, only File and
// Index count.
type Span struct{ First, Last catalog.RowGroup }

// Has reports whether a row group of a file that the scan reads is within the span.
// A nil span has them all.
func (s *Span) Has(group catalog.RowGroup) bool {
	return s == nil ||
		(group.File != s.First.File || group.Index >= s.First.Index) && (group.File != s.Last.File || group.Index <= s.Last.Index)
}
