// Package sorter implements ORDER BY: a parallel sort that becomes an external merge sort when
// memory is short, and top-N.
//
// Each row gains a last key, its sequence number in the input. No two rows then tie, so the sort
// is stable and its result does not depend on the number of workers.
//
// Workers sort what they receive into runs that fit the CPU's caches. The runs are then cut at
// common key values, chosen from the first row of each of their blocks, into ranges that again
// fit the caches. A range is merged by concatenating its pieces and sorting them. So there is
// one kernel, a radix sort, and no heap of cursors. Ranges are independent, so each is a morsel
// that any worker can merge and push. When memory is short a worker merges its runs into one on
// disk, from which ranges are cut in the same way.
//
// For top-N, each worker keeps only N rows. The last of them is a threshold that later rows must
// beat, and is pushed down to the scans as a runtime filter.
package sorter

import (
	"math"
	"slices"

	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/optimization"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

const (
	// runRows and rangeBatches keep a sort's entries, and the key column that it reads, in the
	// CPU's cache.
	runRows      = 128 << 10
	rangeBatches = 16
	// Sorting or merging a run takes a few times its bytes, so a run is limited to a fraction of
	// each worker's budget, within these bounds.
	runsPerBudget            = 16
	minRunBytes, maxRunBytes = 64 << 10, 32 << 20
	// fanIn is the most runs on disk in one merge. A range reads whole blocks of each, so it
	// must span several blocks of each.
	fanIn        = 32
	blocksPerRun = 4 * fanIn

	unlimited = math.MaxInt
)

// New returns the operator that sorts input. Rows with equal keys keep their order.
func New(q *pipeline.Query, node *plan.Sort, input pipeline.Operator) pipeline.Operator {
	return func(out pipeline.Sink) error {
		s := newSort(q, node.Input.Columns(), node.Keys)
		if node.Limit > 0 {
			s.limit = int(node.Limit)
			if q.Enabled(optimization.TopNThreshold) {
				s.threshold = &topNThreshold{sortState: s, node: node}
			}
		}
		return s.run(input, func(w *pipeline.Worker, push pipeline.Push) Consume {
			return func(rows *vector.Batch, _ int64) error {
				return w.PushAll(push, &vector.Batch{Len: rows.Len, Columns: rows.Columns[:len(node.Columns())]})
			}
		}, out)
	}
}

// A Consumer prepares a worker to receive sorted rows, and to push what it makes of them.
type Consumer func(w *pipeline.Worker, push pipeline.Push) Consume

// Consume takes a batch of any length, which has the input's columns and then one for each key, in any form,
// and is valid until it returns. If the batch is a piece of one partition, partitionRows is the size of that.
// Otherwise it is 0.
type Consume func(rows *vector.Batch, partitionRows int64) error

// A Partitioning says which sorted rows must arrive in one batch.
type Partitioning struct {
	// Rows that agree on the first Keys keys are a partition.
	Keys int
	// A large partition may be cut wherever rows differ in the first PieceKeys keys. If that is Keys, it may not.
	PieceKeys int
	// FewPieces has it cut only as far as memory requires. Otherwise it is cut so that all workers share it.
	FewPieces bool
}

// AnyRows is the PieceKeys that lets a piece end after any row.
const AnyRows = math.MaxInt

// Partitions sorts input, which has the given columns, by keys, and runs a pipeline that passes
// the rows to consume.
func Partitions(
	q *pipeline.Query, input pipeline.Operator, columns []plan.Column, keys []plan.SortKey,
	partitioning Partitioning, consume Consumer, out pipeline.Sink,
) error {
	s := newSort(q, columns, keys)
	s.partitioning = partitioning
	s.partitioning.PieceKeys = min(partitioning.PieceKeys, len(s.keys))
	return s.run(input, consume, out)
}

// A key is a column of the rows that a sort holds.
type key struct {
	column int
	plan.Ordering
}

// A sortState is one execution of the operator.
type sortState struct {
	*pipeline.Query
	account *memory.Account
	columns []plan.Column
	// A stored row has values, which are the input's columns and any keys not among them, and
	// then its sequence number.
	values       []*expr.Expr
	types        []*types.Type
	keys         []key // the last is the sequence number
	partitioning Partitioning

	limit     int
	threshold *topNThreshold // may be nil
	sorted    kernel
	// disjointRuns allows a merge to skip the sequence numbers if its runs do not interleave.
	disjointRuns bool
	runBytes     int64
	// builders has an entry for each worker that has received rows, by Worker.Index.
	builders []*runBuilder
}

func newSort(q *pipeline.Query, columns []plan.Column, keys []plan.SortKey) *sortState {
	s := &sortState{
		Query: q, account: q.Memory.Child(), columns: columns, values: slices.Clone(columns),
		partitioning: Partitioning{Keys: len(keys) + 1, PieceKeys: len(keys) + 1},
		limit:        unlimited, builders: make([]*runBuilder, q.Workers),
		sorted: kernelFor(q), disjointRuns: q.Enabled(optimization.DisjointRuns),
		runBytes: min(max(q.Memory.Limit()/int64(runsPerBudget*q.Workers), minRunBytes), maxRunBytes),
	}
	for _, k := range keys {
		at := slices.IndexFunc(columns, func(c plan.Column) bool {
			return k.Value.Op == expr.OpColumn && k.Value.Column == c.Column
		})
		if at < 0 {
			at = len(s.values)
			s.values = append(s.values, k.Value)
		}
		s.keys = append(s.keys, key{at, k.Ordering})
	}
	s.keys = append(s.keys, key{column: len(s.values)})
	for _, value := range s.values {
		s.types = append(s.types, value.Type)
	}
	s.types = append(s.types, types.Uint64)
	return s
}

func (s *sortState) run(input pipeline.Operator, consume Consumer, out pipeline.Sink) error {
	defer s.account.Close()
	if err := input(s.sink); err != nil {
		return err
	}
	runs, err := s.finishRuns()
	if err != nil || len(runs) == 0 {
		return err
	}
	defer closeRuns(runs)
	var m *merge
	err = s.RunTasks(1, func(w *pipeline.Worker, _ int) error {
		m = s.newMerge(w, runs, s.partitioning)
		return m.measurePartitions(w)
	})
	if err != nil {
		return err
	}
	return s.Run(len(m.morsels)-1, func(w *pipeline.Worker, push pipeline.Push) func(int) error {
		deliver := consume(w, push)
		return func(morsel int) error {
			return m.mergeMorsel(w, m.morsels[morsel], m.morsels[morsel+1], func(rows *vector.Batch) error {
				columns := slices.Concat(rows.Columns[:len(s.columns)], s.keysOf(rows)[:len(s.keys)-1])
				return deliver(&vector.Batch{Len: rows.Len, Columns: columns}, m.partitionRows[morsel])
			})
		}
	}, out)
}

// keysOf returns the key columns of rows that the sort holds.
func (s *sortState) keysOf(rows *vector.Batch) []*vector.Vector {
	columns := make([]*vector.Vector, len(s.keys))
	for i, k := range s.keys {
		columns[i] = rows.Columns[k.column]
	}
	return columns
}
