// Package join implements the hash join, with nested-loop and inequality joins as its cases
// without keys. A plan's Right input is the build side, and Left is the probe side.
//
// Workers first copy the build side's rows (hash_join_build.go). These become a joinTable: one
// flat vector for each column, and an index from each key to its rows, in shards if it is large
// enough to need many workers. What is then known of the keys is published as runtime filters to
// the scans on the probe side, which is streamed past the table in its own order
// (hash_join_probe.go).
//
// Every kind of join runs the same loop. It looks up a batch's keys, lists the candidate pairs
// of rows, a batch of pairs at a time, and keeps those that pass the condition. Kinds differ
// only in their outputRules. Without keys, all rows share one key, which makes it a nested-loop
// join. An inequality can narrow a key's rows to a range (inequality_join.go), and an OR of
// equalities to those that further indexes give (disjunctive_join.go). The output copies no
// values: it is selection vectors into the probe batch and the table.
//
// If the build side outgrows memory, both inputs are partitioned on disk by their keys, and each
// pair of partitions is joined as above or partitioned again (grace_hash_join.go). The probe
// side's order is then lost. A partition that hashing cannot split is loaded a part at a time,
// and its probe rows are read once for each part.
package join

import (
	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/optimization"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// A rowPolicy says which of one side's rows a join emits other than as half of a matching pair.
type rowPolicy uint8

const (
	noRows rowPolicy = iota
	matchedRows
	unmatchedRows
	allRows
)

// needsUnmatched reports whether rows without a match affect the result.
func (y rowPolicy) needsUnmatched() bool { return y >= unmatchedRows }

// outputRules say what a kind of join emits: matching pairs, and rows of either side.
type outputRules struct {
	pairs        bool
	probe, build rowPolicy
}

var rulesOf = [...]outputRules{
	plan.Inner:      {pairs: true},
	plan.LeftOuter:  {pairs: true, probe: unmatchedRows},
	plan.RightOuter: {pairs: true, build: unmatchedRows},
	plan.FullOuter:  {pairs: true, probe: unmatchedRows, build: unmatchedRows},
	plan.Single:     {pairs: true, probe: unmatchedRows},
	plan.LeftSemi:   {probe: matchedRows},
	plan.LeftAnti:   {probe: unmatchedRows},
	plan.Mark:       {probe: allRows},
	plan.RightSemi:  {build: matchedRows},
	plan.RightAnti:  {build: unmatchedRows},
}

type join struct {
	*plan.Join
	query  *pipeline.Query
	memory *memory.Account
	out    pipeline.Sink

	emits        outputRules
	probe, build *rowLayout
	// keysOnly is set for a semi, anti or mark join with no condition, which needs to know only
	// whether a key is present, not which rows have it.
	keysOnly bool
	// earlyExit is set if a probe row's first match settles it, as in a semi join.
	earlyExit bool
	// stats is complete once the build input has ended.
	stats buildStats
}

// New returns the operator that joins probe, the node's Left input, to build, its Right.
func New(q *pipeline.Query, node *plan.Join, probe, build pipeline.Operator) pipeline.Operator {
	return func(out pipeline.Sink) error {
		j := &join{Join: node, query: q, memory: q.Memory.Child(), out: out, emits: rulesOf[node.Kind]}
		defer j.memory.Close()
		defer j.clearRuntimeFilters()
		if !j.emits.pairs {
			j.keysOnly = node.Condition == nil && node.Test == nil && q.Enabled(optimization.KeysOnlyJoin)
			j.earlyExit = j.emits.build == noRows && q.Enabled(optimization.SemiJoinEarlyExit)
		}
		j.probe, j.build = layoutsOf(node)
		return j.joinInputs(j.probe.project(probe), j.build.project(build))
	}
}

// joinInputs consumes the build side, then joins in memory, or by partitions if it spilled.
func (j *join) joinInputs(probe, build pipeline.Operator) error {
	rows := j.newBuildSide()
	defer rows.close()
	overflow := j.newPartitioner(j.build, 0)
	defer overflow.close()
	if err := j.withBuildStats(build)(rows.sinkOrSpill(overflow)); err != nil {
		return err
	}
	if rows.overflowed.Load() {
		if err := rows.spillTo(overflow); err != nil {
			return err
		}
		j.publishRuntimeFilters(nil)
		return j.joinPartitions(probe, overflow)
	}

	memberships := make([]*expr.Expr, len(j.Keys))
	probeRows := j.scannedRows(func(*plan.Scan) bool { return true })
	t, err := rows.buildTable(probeRows, j.membershipTasks(rows, memberships)...)
	if err != nil {
		return err
	}
	j.publishRuntimeFilters(memberships)
	return t.run(func() error { return probe(t.sink) })
}

// scannedRows returns the total rows in the tables of the wanted scans on the probe side.
func (j *join) scannedRows(wanted func(*plan.Scan) bool) (rows int64) {
	plan.Walk(j.Left, func(node plan.Node) {
		if scan, ok := node.(*plan.Scan); ok && wanted(scan) {
			rows += scan.Table.Rows
		}
	})
	return rows
}
