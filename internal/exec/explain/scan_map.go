package explain

import (
	"slices"
	"strings"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/internal/exec/scan"
)

// maxCells keeps a map within a terminal's width, after a plan's indentation.
const maxCells = 50

// A ScanMap shows which parts of a table were read, in the table's order.
type ScanMap struct {
	// Of is "row groups", or "files" if the log spared some footers from being read.
	Of string `json:"of"`
	// Cells each stand for one part, or for several: █ all read, ▄ some of it, · none.
	Cells string `json:"cells"`
	// Read lists the first and last of each run of parts read, counting from 0.
	Read [][2]int32 `json:"read"`
}

func newScanMap(report *scan.Report) ScanMap {
	footers := report.Footers()
	p := ScanMap{Of: "row groups", Read: [][2]int32{}}
	parts := len(footers.RowGroups)
	byFile := slices.ContainsFunc(footers.Files, func(f catalog.Footer) bool {
		return f.Parquet == nil && f.Err == nil
	})
	if byFile {
		p.Of = "files"
		parts = len(footers.Files)
	}
	partOf := func(group int) int {
		if byFile {
			return int(footers.RowGroups[group].File)
		}
		return group
	}
	unread, touched := make([]int64, parts), make([]bool, parts)
	for id, group := range footers.RowGroups {
		unread[partOf(id)] += group.Rows
	}
	for _, read := range report.RowGroupsRead() {
		part := read.ID
		if byFile {
			part = read.File
		}
		unread[part] -= read.Rows
		touched[part] = true
	}
	for part := range int32(parts) {
		switch {
		case touched[part] && part > 0 && touched[part-1]:
			p.Read[len(p.Read)-1][1] = part
		case touched[part]:
			p.Read = append(p.Read, [2]int32{part, part})
		}
	}
	var drawn strings.Builder
	for cell, cells := 0, min(parts, maxCells); cell < cells; cell++ {
		from, to := cell*parts/cells, (cell+1)*parts/cells
		switch {
		case !slices.Contains(touched[from:to], true):
			drawn.WriteRune('·')
		case slices.Contains(touched[from:to], false) || slices.Max(unread[from:to]) > 0:
			drawn.WriteRune('▄')
		default:
			drawn.WriteRune('█')
		}
	}
	p.Cells = drawn.String()
	return p
}
