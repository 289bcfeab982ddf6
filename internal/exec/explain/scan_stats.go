package explain

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/shearwater-sql/shearwater/internal/exec/scan"
)

// ScanStats are what EXPLAIN ANALYZE says of one scan.
type ScanStats struct {
	scan.Stats
	Map      ScanMap  `json:"picture"`
	Unpruned []Reason `json:"why_not_pruned"`
}

// Lines returns the statistics as text.
func (s ScanStats) Lines() []string {
	lines := []string{fmt.Sprintf("read %s files, %s row groups, %s pages, %s of %s",
		s.Files, s.RowGroups, s.Pages,
		formatBytes(s.Bytes.Read), formatBytes(s.Bytes.Total))}
	if utf8.RuneCountInString(s.Map.Cells) > 1 {
		lines = append(lines, fmt.Sprintf("%s [%s]", s.Map.Of, s.Map.Cells))
	}
	for _, layer := range []struct {
		label   string
		skipped scan.Skipped
	}{
		{"partitions skipped", s.Skipped.Partitions},
		{"statistics skipped", s.Skipped.Statistics},
		{"bloom filters skipped", s.Skipped.BloomFilters},
		{"page index skipped", s.Skipped.PageIndex},
		{"zone maps skipped", s.Skipped.ZoneMaps},
		{"value indexes skipped", s.Skipped.ValueIndexes},
		{"n-gram indexes skipped", s.Skipped.NgramIndexes},
		{"dictionaries skipped", s.Skipped.Dictionaries},
		{"top-n filter skipped", s.Skipped.TopN},
		{"metadata answered for", scan.Skipped{RowGroups: s.FromMetadata}},
	} {
		if layer.skipped != (scan.Skipped{}) {
			lines = append(lines, layer.label+" "+formatSkipped(layer.skipped))
		}
	}
	for _, reason := range s.Unpruned {
		lines = append(lines, fmt.Sprintf("could not prune by %s: %s", reason.Filter, reason.Explanation))
	}
	return lines
}

func formatSkipped(s scan.Skipped) string {
	counts := []string{formatCount(s.Files, "file"), formatCount(s.RowGroups, "row group"), formatCount(s.Rows, "row")}
	return strings.Join(slices.DeleteFunc(counts, func(count string) bool { return count[0] == '0' }), ", ")
}

// formatCount returns n and a noun that agrees with it.
func formatCount(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(n) + " " + noun
}
