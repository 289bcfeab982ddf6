// Package window computes window functions.
//
// Package sorter sorts the input and gives each worker a batch of whole partitions at a time.
// Nothing here loops over partitions. A function is computed for many rows at once, from the
// positions at which each row's partition, peer group and frame start and end, so many small
// partitions cost no more than one large one.
//
// Aggregates are computed with their ordinary states, which hold many groups side by side. A
// group stands for a partition, a prefix of one, or a node of a segment tree, as the frame
// requires.
//
// A large partition is computed in pieces where its calls allow; see stream.
package window

import (
	"slices"

	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/exec/sorter"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/optimization"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// New returns the operator that adds the node's calls to input. Rows that tie under
// PARTITION BY and ORDER BY keep their order. Each partition must fit in memory, unless it can be streamed.
func New(q *pipeline.Query, node *plan.Window, input pipeline.Operator) pipeline.Operator {
	keys := make([]plan.SortKey, len(node.PartitionBy))
	for i, value := range node.PartitionBy {
		keys[i].Value = value
	}
	keys = append(keys, node.OrderBy...)
	onlyRowNumbers := !slices.ContainsFunc(node.Calls, func(c plan.WindowCall) bool {
		return c.Function.Name != "row_number"
	})
	if len(keys) == 0 && onlyRowNumbers && q.Enabled(optimization.StreamingRowNumber) {
		return streamRowNumbers(len(node.Calls), input)
	}
	if node.FirstOnly {
		input = keepTopOne(node, input)
	}
	columns := node.Input.Columns()
	return func(out pipeline.Sink) error {
		s := &stream{account: q.Memory.Child(), carry: &carry{}}
		defer s.account.Close()
		partitioning := sorter.Partitioning{Keys: len(node.PartitionBy), PieceKeys: len(node.PartitionBy)}
		if reach, canStream := reachOf(node); canStream && q.Enabled(optimization.StreamingWindow) {
			s.reach, partitioning.PieceKeys, partitioning.FewPieces = reach, sorter.AnyRows, reach.isFar()
			if reach.peers {
				partitioning.PieceKeys = len(keys)
			}
		}
		consume := func(w *pipeline.Worker, push pipeline.Push) sorter.Consume {
			e := newWorkerState(w, node)
			return func(sorted *vector.Batch, partitionRows int64) error {
				arena := memory.NewArena(w.Memory.Child())
				defer arena.Account().Close()
				defer arena.Close()
				if partitionRows == 0 {
					return newPartitions(e, arena, sorted).emit(0, sorted.Len, push)
				}
				var p *partitions
				var from, to int
				if err := w.InOrder(func() { p, from, to = s.next(e, arena, sorted, partitionRows) }); err != nil {
					return err
				}
				return p.emit(from, to, push)
			}
		}
		return sorter.Partitions(q, input, columns, keys, partitioning, consume, out)
	}
}

// emit pushes the rows from one up to another, with the results of the calls.
func (p *partitions) emit(from, to int, push pipeline.Push) error {
	w := p.worker
	results := make([]result, len(p.node.Calls))
	for i := range results {
		results[i] = p.result(&p.node.Calls[i])
	}
	for start := from; start < to; start += w.BatchRows {
		if err := w.WithScratchArena(func() error {
			batch := p.rows.Slice(start, min(start+w.BatchRows, to))
			for _, result := range results {
				batch.Columns = append(batch.Columns, result(start, start+batch.Len))
			}
			return push(batch)
		}); err != nil {
			return err
		}
	}
	return nil
}

// streamRowNumbers appends columns of row_number() OVER (), without sorting or buffering rows.
func streamRowNumbers(columns int, input pipeline.Operator) pipeline.Operator {
	return func(out pipeline.Sink) error {
		var count int64
		return input(func(w *pipeline.Worker) pipeline.Push {
			push := out(w)
			return func(batch *vector.Batch) error {
				if err := w.AwaitTurn(); err != nil {
					return err
				}
				numbers := memory.Alloc[int64](w.Arena, batch.Len)
				for i := range numbers {
					numbers[i] = count + int64(i+1)
				}
				count += int64(batch.Len)
				added := slices.Repeat([]*vector.Vector{vector.Of(types.Int64, numbers, nil)}, columns)
				return push(&vector.Batch{Len: batch.Len, Columns: slices.Concat(batch.Columns, added)})
			}
		})
	}
}

// A result returns a call's values for the rows from start up to end, in any form,
// valid as long as the worker's Arena. It is asked for each row once, in order.
type result func(start, end int) *vector.Vector

func (p *partitions) result(call *plan.WindowCall) result {
	switch call.Function.Name {
	case "row_number":
		return numbering(p, types.Int64, p.rowNumbers)
	case "rank":
		return numbering(p, types.Int64, p.ranks)
	case "dense_rank":
		return numbering(p, types.Int64, p.denseRanks)
	case "percent_rank":
		return numbering(p, types.Float64, p.percentRanks)
	case "cume_dist":
		return numbering(p, types.Float64, p.cumeDist)
	case "ntile":
		return p.ntile(call.Args[0])
	case "lag":
		return p.leadOrLag(call.Args, -1)
	case "lead":
		return p.leadOrLag(call.Args, 1)
	case "first_value":
		return p.valueInFrame(call, func(_ int, from, _ []int32) []int32 { return from })
	case "last_value":
		return p.valueInFrame(call, lastRows)
	case "nth_value":
		return p.valueInFrame(call, func(start int, from, to []int32) []int32 {
			return p.nthRows(call, start, from, to)
		})
	default:
		return p.aggregate(call)
	}
}
