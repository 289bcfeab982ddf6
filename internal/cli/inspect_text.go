package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/shearwater-sql/shearwater/internal/inspect"
)

func (s *printer) inspection(t inspect.Table, inFull bool) {
	switch {
	case t.Error != "":
		s.line("%s: %s", t.Name, t.Error)
		return
	case t.Size == nil:
		s.line("%s: you see only some of its rows, so its sizes and ranges are withheld", t.Name)
		s.line("")
		rows := [][]string{{"column", "type"}}
		for _, c := range t.Columns {
			rows = append(rows, []string{c.Name, c.Type})
		}
		s.grid(rows, nil)
		return
	}
	var codecs []string
	rows := [][]string{{"column", "type", "size", "encoding", "stats", "index", "bloom", "ranges", "clustering"}}
	for _, c := range t.Columns {
		row := []string{c.Name, c.Type, formatBytes(c.Bytes), strings.Join(c.Encodings, "+"), coverage(c.Statistics),
			coverage(c.PageIndex), coverage(c.BloomFilter)}
		if c.Partition {
			row = []string{c.Name, c.Type, "", "partition", "", "", ""}
		}
		rows = append(rows, append(row, sparkline(c.Ranges), clustering(c)))
		codecs = append(codecs, c.Codecs...)
	}
	slices.Sort(codecs)
	s.line("%s: %s in %s and %s, %s", t.Name,
		plural(t.Size.Rows, "row"), plural(t.Size.Files, "file"), plural(t.Size.RowGroups, "row group"),
		strings.Join(append([]string{formatBytes(t.Size.Bytes)}, slices.Compact(codecs)...), ", "))
	s.line("")
	s.grid(rows, map[int]bool{2: true})
	if inFull && t.Columns[0].Ranged > 0 {
		s.line("")
		s.ranges(t.Columns[0].Ranges)
	}
	if t.Indexes != nil {
		s.line("")
	}
	for _, x := range t.Indexes {
		s.line("  %s of %s: %s in %s, %s; %s skipped in %s", x.Kind, x.Column,
			plural(x.Rows, "row"), plural(x.Files, "file"), formatBytes(x.Bytes),
			plural(x.RowsSkipped, "row"), plural(x.Scans, "scan"))
	}
	if t.Flags != nil {
		s.line("")
	}
	for _, flag := range t.Flags {
		s.line("  ! %s", flag.Text)
	}
	if t.Fix != "" {
		s.line("  To fix that, run:")
		s.line("    %s", t.Fix)
	}
}

func coverage(c inspect.Coverage) string {
	switch total := c.Usable + c.Distrusted + c.Missing; {
	case c.Missing == total:
		return "-"
	case c.Usable == total:
		return "yes"
	case c.Usable == 0:
		return "unused"
	default:
		return fmt.Sprintf("%d%%", max(100*c.Usable/total, 1))
	}
}

func clustering(c inspect.Column) string {
	differs := func(r inspect.Range) bool { return r.Known && r.From != r.To || r.Min != c.Ranges[0].Min }
	switch {
	case c.Ranged == 0:
		return "no ranges"
	case len(c.Ranges) == 1:
		return "one row group"
	case !slices.ContainsFunc(c.Ranges, differs):
		return "constant"
	case c.Overlap < inspect.SortedOverlap:
		return "excellent"
	}
	word := "none"
	if share := c.Overlap / float64(c.Ranged); share <= 0.25 {
		word = "good"
	} else if share <= 0.75 {
		word = "poor"
	}
	return fmt.Sprintf("%s: %s of %s overlap", word, humanize.Comma(int64(c.Overlap+0.5)),
		humanize.Comma(int64(c.Ranged)))
}

// brailleDots are the bits of a character's two columns of dots, from the bottom up.
var brailleDots = [2][4]rune{{0x40, 0x04, 0x02, 0x01}, {0x80, 0x20, 0x10, 0x08}}

// sparkline draws ranges as upright bars, side by side on one line.
func sparkline(ranges []inspect.Range) string {
	const blank = '\u2800'
	if len(ranges) < 2 || !slices.ContainsFunc(ranges, func(r inspect.Range) bool { return r.Known }) {
		return ""
	}
	cells := slices.Repeat([]rune{blank}, inspect.MaxRanges/2)
	for x := range inspect.MaxRanges {
		r, dots := ranges[x*len(ranges)/inspect.MaxRanges], brailleDots[x%2]
		for y := bucketOf(r.From, len(dots)); r.Known && y <= bucketOf(r.To, len(dots)); y++ {
			cells[x/2] |= dots[y]
		}
	}
	return string(cells)
}

// bucketOf returns the index of the bucket that holds a fraction, when 0 to 1 is cut into equal steps.
func bucketOf(place float64, steps int) int { return min(max(int(place*float64(steps)), 0), steps-1) }

// ranges draws each row group's range of values as a bar on a line of its own.
func (s *printer) ranges(ranges []inspect.Range) {
	const cells = 40
	rows := [][]string{{"row group", "range", "min", "max"}}
	for _, r := range ranges {
		bar := slices.Repeat([]rune{'·'}, cells)
		for x := bucketOf(r.From, cells); r.Known && x <= bucketOf(r.To, cells); x++ {
			bar[x] = '█'
		}
		if !r.Known {
			r.Min = "?"
		}
		rows = append(rows, []string{fmt.Sprint(r.RowGroup), string(bar), r.Min, cmp.Or(r.Max, r.Min)})
	}
	s.grid(rows, map[int]bool{0: true})
}
