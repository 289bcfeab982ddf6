package plan

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/shearwater-sql/shearwater/internal/expr"
)

// Describe returns EXPLAIN's text for the tree under root, with a line for each node. If notes
// is not nil, the lines that it returns for a node follow that node's.
func Describe(root Node, notes func(Node) []string) []string {
	var lines []string
	var draw func(node Node, indent string)
	draw = func(node Node, indent string) {
		lines = append(lines, indent+node.String())
		if notes != nil {
			for _, note := range notes(node) {
				lines = append(lines, indent+"    "+note)
			}
		}
		for _, input := range node.Inputs() {
			draw(*input, indent+"  ")
		}
	}
	draw(root, "")
	return lines
}

func list[T fmt.Stringer](items []T) string { return strings.Join(each(items, T.String), ", ") }

// clause returns the items after a keyword, or nothing if there are none.
func clause[T fmt.Stringer](keyword string, items []T) string {
	if len(items) == 0 {
		return ""
	}
	return " " + keyword + " " + list(items)
}

func optional(keyword string, e *expr.Expr) string {
	if e == nil || e.IsTrue() {
		return ""
	}
	return " " + keyword + " " + e.String()
}

func limit(n int64) string {
	if n == 0 {
		return ""
	}
	return " limit " + strconv.FormatInt(n, 10)
}

func (s *Scan) String() string {
	text := fmt.Sprintf("Scan %s [%s]", s.Table.Name, list(s.Columns())) + optional("where", expr.And(s.Filter...)) +
		clause("prune only", s.PruningFilters)
	if len(s.RuntimeFilters) > 0 {
		text += " with " + list(s.RuntimeFilters)
	}
	text += limit(s.Limit)
	if s.RowFilter != nil {
		text += " under a row filter"
	}
	if len(s.Table.Pending) > 0 && !s.Table.IsRestricted() {
		text += " without pending " + strings.Join(s.Table.Pending, ", ")
	}
	if s.PushAggregates {
		text += " from metadata where exact"
	}
	return text
}

func (f *RuntimeFilter) String() string {
	if f.Order != nil {
		return "top-n filter on " + SortKey{f.Target, *f.Order}.String()
	}
	return "runtime filter on " + f.Target.String()
}

func (f *Fetch) String() string { return fmt.Sprintf("Fetch %s [%s]", f.Table.Name, list(f.Fetched)) }
func (v *Values) String() string {
	return fmt.Sprintf("Values [%s] rows %d", list(v.Output), len(v.Rows))
}
func (f *Filter) String() string          { return "Filter " + f.Predicate.String() }
func (*Union) String() string             { return "Union All" }
func (w *MaterializedCTE) String() string { return "Materialize CTE " + w.CTE.Name }
func (r *CTEScan) String() string {
	return fmt.Sprintf("CTE Scan %s [%s]", r.CTE.Name, list(r.Columns()))
}

func (s *Sort) String() string {
	if s.Limit > 0 {
		return "Top-N " + list(s.Keys) + limit(s.Limit)
	}
	return "Sort " + list(s.Keys)
}

func (p *Project) String() string  { return "Project [" + list(p.Outputs) + "]" }
func (m *Memoize) String() string  { return "Memoize " + m.Output.Value.String() }
func (g *Generate) String() string { return "Generate " + list(g.Generators) }
func (g Generator) String() string { return fmt.Sprintf("%s(%s)", g.Kind, list(g.Args)) }

func (a Assignment) String() string {
	if value := a.Value.String(); value != a.Column.String() {
		return value + " AS " + a.Column.String()
	}
	return a.Column.String()
}

func (l *Limit) String() string {
	text := "Limit all"
	if l.Count != Unlimited {
		text = fmt.Sprint("Limit ", l.Count)
	}
	if l.Offset > 0 {
		text += fmt.Sprint(" offset ", l.Offset)
	}
	return text
}

var joinNames = [...]string{
	Inner: "inner", LeftOuter: "left", RightOuter: "right", FullOuter: "full", LeftSemi: "semi", LeftAnti: "anti",
	RightSemi: "right semi", RightAnti: "right anti", Single: "single", Mark: "mark",
}

// algorithm names the way in which the engine runs the join.
func (j *Join) algorithm() string {
	switch {
	case len(j.Keys) > 0 || j.Alternatives != nil:
		return "Hash Join"
	case j.AtMost != nil || j.AtLeast != nil:
		return "Band Join"
	default:
		return "Nested Loop Join"
	}
}

func (j *Join) String() string {
	text := fmt.Sprintf("%s (%s)", j.algorithm(), joinNames[j.Kind]) +
		clause("on", j.Keys) + optional("where", j.Condition) + optional("marked by", j.Test)
	var band []string
	if j.AtMost != nil {
		band = append(band, fmt.Sprintf("%s <= %s", j.AtMost.Right, j.AtMost.Left))
	}
	if j.AtLeast != nil {
		band = append(band, fmt.Sprintf("%s >= %s", j.AtLeast.Right, j.AtLeast.Left))
	}
	if band != nil {
		text += " band [" + strings.Join(band, ", ") + "]"
	}
	if j.Alternatives != nil {
		text += fmt.Sprintf(" in %d alternatives", len(j.Alternatives))
	}
	if j.NullAware {
		text += " null-aware"
	}
	return text
}

func (k JoinKey) String() string {
	if k.NullsEqual {
		return fmt.Sprintf("%s IS NOT DISTINCT FROM %s", k.Left, k.Right)
	}
	return fmt.Sprintf("%s = %s", k.Left, k.Right)
}

func (a *Aggregate) String() string {
	text := "Aggregate [" + list(a.Calls) + "]" + clause("by", a.Keys)
	if len(a.Keys) > 0 {
		text = "Hash " + text
	}
	if a.Sets != nil {
		text += fmt.Sprint(" sets ", a.Sets)
	}
	if a.TopNFilter != nil {
		text += " with top-n filter"
	}
	return text
}

func call(name string, distinct bool, args []*expr.Expr, orderBy []SortKey, filter *expr.Expr) string {
	prefix := ""
	if distinct {
		prefix = "DISTINCT "
	}
	return name + "(" + prefix + list(args) + clause("ORDER BY", orderBy) + ")" + optional("FILTER", filter)
}

func (c AggregateCall) String() string {
	return call(c.Function.Name, c.Distinct, c.Args, c.OrderBy, c.Filter)
}

func (c WindowCall) String() string { return call(c.Function.Name, c.Distinct, c.Args, nil, c.Filter) }

func (w *Window) String() string {
	text := "Window [" + list(w.Calls) + "]" + clause("partition by", w.PartitionBy) + clause("order by", w.OrderBy)
	if w.FirstOnly {
		text += " top-1 per partition"
	}
	return text
}

func (k SortKey) String() string {
	text := k.Value.String()
	if k.Descending {
		text += " DESC"
	}
	switch {
	case k.NullsFirst && !k.Descending:
		text += " NULLS FIRST"
	case !k.NullsFirst && k.Descending:
		text += " NULLS LAST"
	}
	return text
}

func (w *WindowTotals) String() string {
	return "Window Totals [" + list(w.Calls) + "]" + clause("partition by", w.PartitionBy)
}
