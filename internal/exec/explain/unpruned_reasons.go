package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/catalog/evolution"
	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/exec/scan"
	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/optimization"
	"github.com/shearwater-sql/shearwater/internal/parquet"
	"github.com/shearwater-sql/shearwater/internal/prune"
	"github.com/shearwater-sql/shearwater/internal/vector"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

const (
	// Pruning that skips at most 1/negligibleFraction of a table counts as having failed.
	negligibleFraction = 10
	// A single row group of fewer than minRowsToPrune rows is not worth skipping.
	minRowsToPrune = 100_000
)

// A Reason says why part of a filter skipped nothing, or next to nothing.
type Reason struct {
	Filter string `json:"filter"`
	// Cause is a word for programs, and Explanation the same for people.
	Cause       string `json:"cause"`
	Explanation string `json:"explanation"`
}

// A diagnosis looks for the reasons why a finished scan pruned little.
type diagnosis struct {
	*plan.Scan
	footers *catalog.Footers
	arena   *memory.Arena
}

// unprunedReasons evaluates the filter of a finished scan against the statistics again, a
// conjunct at a time. The scan keeps no record for this, so only EXPLAIN ANALYZE pays.
func unprunedReasons(q *pipeline.Query, report *scan.Report, stats scan.Stats) []Reason {
	reasons := []Reason{}
	terms := slices.Concat(report.Node.Filter, report.Node.PruningFilters)
	var rows int64
	for _, read := range report.RowGroupsRead() {
		rows += read.Rows
	}
	groups, skipped := stats.RowGroups.Read, stats.Skipped
	isSmall := rows == 0 || groups == 1 && rows < minRowsToPrune
	var within scan.Skipped
	for _, layer := range []scan.Skipped{
		skipped.BloomFilters, skipped.PageIndex, skipped.Dictionaries,
		skipped.ZoneMaps, skipped.ValueIndexes, skipped.NgramIndexes,
	} {
		within.RowGroups += layer.Files + layer.RowGroups
		within.Rows += layer.Rows
	}
	prunedEnough := within.RowGroups*negligibleFraction > groups || within.Rows*negligibleFraction > rows
	if len(terms) == 0 || isSmall || prunedEnough {
		return reasons
	}
	if q.Env.Disabled.Has(optimization.Pruning) {
		return []Reason{{expr.And(terms...).String(), "disabled", "pruning is turned off"}}
	}
	d := &diagnosis{report.Node, report.Footers(), memory.NewArena(q.Memory)}
	defer d.arena.Close()
	for _, alike := range scan.GroupByColumns(terms) {
		predicate := expr.And(alike...)
		if len(predicate.Columns()) == 0 || d.prunesMuch(predicate) {
			continue
		}
		reason := Reason{Filter: predicate.String(), Cause: "unselective", Explanation: "most rows pass it"}
		if 2*stats.Rows < rows {
			reason.Cause, reason.Explanation = d.diagnose(predicate)
		}
		reasons = append(reasons, reason)
	}
	return reasons
}

// prunesMuch reports whether statistics decide a predicate for more than a negligible share of
// the files or row groups.
func (d *diagnosis) prunesMuch(predicate *expr.Expr) bool {
	return slices.ContainsFunc([]prune.Zones{
		scan.FileStats(d.arena, d.Scan, vector.Sequence(d.arena, 0, len(d.Table.Files))),
		scan.RowGroupStats(d.arena, d.Scan, d.footers, vector.Sequence(d.arena, 0, len(d.footers.RowGroups))),
	}, func(zones prune.Zones) bool {
		decided := 0
		for _, verdict := range prune.Evaluate(d.arena, predicate, zones) {
			if verdict != prune.Maybe {
				decided++
			}
		}
		return decided*negligibleFraction > zones.Len
	})
}

// diagnose looks for the obstacle in the predicate, then in the files, then in the data.
func (d *diagnosis) diagnose(predicate *expr.Expr) (cause, explanation string) {
	if cause, explanation := obstacleIn(predicate); cause != "" {
		return cause, explanation
	}
	var stored []*catalog.Column
	for _, id := range predicate.Columns() {
		if column := d.Sources[id]; column.Partition == nil {
			stored = append(stored, column)
		}
	}
	for _, column := range stored {
		if cause, explanation := d.obstacleInFiles(column); cause != "" {
			return cause, explanation
		}
	}
	groups := len(d.footers.RowGroups)
	for _, column := range stored {
		if groups == 1 {
			return "one_row_group", fmt.Sprintf(
				"the table is one row group, and no page could be ruled out; rewrite it sorted by %q", column.Name)
		}
		if _, overlap := d.footers.Bounds(column).Overlap(); overlap >= 2 {
			remedy := "sort the table by it"
			if predicate.Op == expr.OpIn || predicate.Op == expr.OpCompare && predicate.Comparison == expr.Equal {
				remedy += ", or give it a bloom filter"
			}
			return "overlap", fmt.Sprintf("the ranges of %q overlap, each with %.0f of %s; %s",
				column.Name, overlap, formatCount(int64(groups), "row group"), remedy)
		}
	}
	return "in_range", "the range of nearly every row group admits it"
}

func (d *diagnosis) obstacleInFiles(column *catalog.Column) (cause, explanation string) {
	var missing, distrusted, converted int64
	var writer string
	for _, group := range d.footers.RowGroups {
		source, file := d.footers.Source(column, group.File), d.footers.Files[group.File].Parquet
		switch {
		case source.Stored == nil:
		case source.Compatibility() >= evolution.Cast:
			converted++
		case file.IndexStatuses(int(group.Index), source.Stored).Statistics == parquet.Missing:
			missing++
		case file.IndexStatuses(int(group.Index), source.Stored).Statistics == parquet.Distrusted:
			distrusted++
			writer = file.Writer()
		}
	}
	total := int64(len(d.footers.RowGroups))
	where := func(n int64) string { return fmt.Sprintf("in %d of %s", n, formatCount(total, "row group")) }
	switch most := max(missing, distrusted, converted); {
	case column.Type.IsNested():
		return "no_statistics", fmt.Sprintf("%q is a list, map or struct, which has no statistics", column.Name)
	case 2*(missing+distrusted+converted) < total:
		return "", ""
	case most == missing:
		return "no_statistics", fmt.Sprintf("%q has no statistics %s; rewrite the table", column.Name, where(most))
	case most == distrusted:
		return "distrusted_writer", fmt.Sprintf("the statistics of %q are not trusted %s, "+
			"since their writer (%.40q) may get those of %s wrong; rewrite the table",
			column.Name, where(most), cmp.Or(writer, "unnamed"), column.Type)
	default:
		return "converted", fmt.Sprintf("%q is stored as another type %s; rewrite the table", column.Name, where(most))
	}
}

// patternFunctions match patterns, and can prune only by one that has a fixed prefix.
var patternFunctions = strings.Fields("~~ like ~~* ~ ~* regexp_like contains ends_with")

// obstacleIn words what in a predicate no range of values can be tested against, if anything.
func obstacleIn(predicate *expr.Expr) (cause, explanation string) {
	switch e := scan.PruningObstacle(predicate); {
	case e == nil:
		return "", ""
	case e.Op == expr.OpCase, e.Op == expr.OpCoalesce:
		return "function", "CASE and coalesce hide a column's range; compare the column itself"
	case e.Op != expr.OpCall:
		return "negation", "a negation skips only a row group in which every row matches"
	case strings.HasSuffix(e.Function.Name, "~*"):
		return "no_prefix", "a pattern that ignores case has no fixed prefix to compare with a range"
	case slices.Contains(patternFunctions, e.Function.Name):
		return "no_prefix", "the pattern has no fixed prefix to compare with a range"
	default:
		return "function", fmt.Sprintf("%q does not keep the order of values, "+
			"so a range says nothing of its result; compare the column itself", e.Function.Name)
	}
}
