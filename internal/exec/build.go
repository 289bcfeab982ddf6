package exec

import (
	"github.com/shearwater-sql/shearwater/catalog/system"
	"github.com/shearwater-sql/shearwater/internal/exec/explain"
	"github.com/shearwater-sql/shearwater/internal/exec/hashagg"
	"github.com/shearwater-sql/shearwater/internal/exec/join"
	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/exec/rowbuffer"
	"github.com/shearwater-sql/shearwater/internal/exec/scan"
	"github.com/shearwater-sql/shearwater/internal/exec/sorter"
	"github.com/shearwater-sql/shearwater/internal/exec/warm"
	"github.com/shearwater-sql/shearwater/internal/exec/window"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/invariants"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/storage/prefetch"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// A builder makes the operators of one query.
type builder struct {
	query *pipeline.Query
	// records is charged for the result, which may outlive the query.
	records  *memory.Account
	prefetch *prefetch.Budget
	warmer   *warm.Warmer
	scans    []*scan.Report
	stats    *StatsCollector
	// ctes holds the rows of each materialized CTE.
	ctes map[*plan.CTE]*rowbuffer.RowBuffer
	// lookahead is nil until the plan has an input that can run ahead.
	lookahead *lookahead
	// early, if set, is an aggregation that is about to be built, and may run ahead.
	early *plan.Aggregate
	// upload supplies the rows of an UploadScan.
	upload Upload
	// virtualTables supplies those of a VirtualScan.
	virtualTables *system.Reader
	// analysis is set under EXPLAIN ANALYZE.
	analysis *explain.Analysis
}

func (b *builder) build(node plan.Node) pipeline.Operator {
	operator := b.operator(node)
	if invariants.Enabled {
		operator = validated(node, operator)
	}
	if b.analysis != nil {
		return b.analysis.CountRows(node, operator)
	}
	return operator
}

func (b *builder) operator(node plan.Node) pipeline.Operator {
	q := b.query
	switch node := node.(type) {
	case *plan.Scan:
		report := scan.NewReport(node)
		b.scans = append(b.scans, report)
		b.stats.follow(b)
		return b.warmer.Observe(q, report, scan.New(q, report, b.prefetch))
	case *plan.Fetch:
		input := b.build(node.Input)
		report := b.reportOf(func(s *plan.Scan) bool { return s.RowID == node.RowID })
		return scan.NewFetch(q, node, input, report, b.prefetch)
	case *plan.Values:
		return values(q, node)
	case *plan.VirtualScan:
		return virtualScan(q, node, b.virtualTables)
	case *plan.Filter:
		return filter(node, b.build(node.Input))
	case *plan.Project:
		return project(node, b.build(node.Input))
	case *plan.Memoize:
		return memoize(q, node, b.build(node.Input))
	case *plan.Limit:
		return limit(node, b.build(node.Input))
	case *plan.MaterializedCTE:
		return b.materializedCTE(node)
	case *plan.CTEScan:
		return b.ctes[node.CTE].Scan(node.Outputs)
	case *plan.Generate:
		return generate(q, node, b.build(node.Input))
	case *plan.Union:
		return b.startingLookahead(b.union(node))
	case *plan.Join:
		probe, build := b.build(node.Left), b.buildAhead(node.Right)
		return b.startingLookahead(join.New(q, node, probe, publishScalarRuntimeFilters(q, node, build)))
	case *plan.Aggregate:
		if node == b.early {
			b.early = nil
			return b.buildAhead(node)
		}
		return hashagg.New(q, node, b.build(node.Input))
	case *plan.Window:
		return window.New(q, node, b.build(node.Input))
	case *plan.WindowTotals:
		return windowTotals(q, node, b.build(node.Input))
	case *plan.Sort:
		return sorter.New(q, node, b.build(node.Input))
	case *plan.UploadScan:
		return uploadScan(q, node, b.upload)
	default:
		return func(pipeline.Sink) error { return fault.Internal.Errorf("no operator runs a %T", node) }
	}
}

func (b *builder) reportOf(wanted func(*plan.Scan) bool) *scan.Report {
	for _, report := range b.scans {
		if wanted(report.Node) {
			return report
		}
	}
	return nil
}
