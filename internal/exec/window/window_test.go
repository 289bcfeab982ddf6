package window_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/shearwater-sql/shearwater/internal/exec/exectest"
	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/exec/window"
	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/expr/aggregate"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/optimization"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// The columns of every test's input.
const (
	part = iota
	key
	value
	streamRowNumbers
	text
	flag
)

var (
	unbounded = plan.FrameBound{Unbounded: true}
	running   = plan.Frame{Start: unbounded}
	env       = &expr.Env{}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func bind(name string, frame plan.Frame, args ...*expr.Expr) plan.WindowCall {
	binder := aggregate.Bind
	if aggregate.IsWindow(name) {
		binder = aggregate.BindWindow
	}
	f, args, err := binder(env, name, args)
	return plan.WindowCall{Function: must(f, err), Args: args, Frame: frame, Output: expr.Col(100, name, f.Type)}
}

func randomBound(r *exectest.Random, node *plan.Window, unit plan.FrameUnit) plan.FrameBound {
	offset := []int64{0, 0, 1, -1, 3, -3, 11, -11, math.MaxInt64, -math.MaxInt64}[r.IntN(10)]
	switch {
	case r.IntN(4) == 0:
		return unbounded
	case unit != plan.Range:
		return plan.FrameBound{Offset: offset}
	case len(node.OrderBy) == 0 || offset%math.MaxInt64 == 0:
		return plan.FrameBound{}
	}
	switch sortKey := node.OrderBy[0].Value; {
	case sortKey.Type == types.Int64 && offset == 11:
		// Such a bound does not advance with the rows.
		return plan.FrameBound{Value: must(env.Call("%", sortKey, expr.Int(3)))}
	case sortKey.Type == types.Int64 || sortKey.Type == types.Float64:
		return plan.FrameBound{Value: must(env.Call("+", sortKey, expr.Int(offset)))}
	default:
		return plan.FrameBound{}
	}
}

func randomWindow(r *exectest.Random) (*plan.Window, []*types.Type) {
	anyType := func() *types.Type { return exectest.Types[r.IntN(len(exectest.Types))] }
	columnTypes := []*types.Type{
		[]*types.Type{types.Bool, anyType()}[r.IntN(2)], []*types.Type{types.Int64, types.Float64, anyType()}[r.IntN(3)],
		anyType(), types.Int64, types.Text, types.Bool,
	}
	node := &plan.Window{Unary: plan.Unary{Input: exectest.Input(0, columnTypes...)}}
	c := node.Input.Columns()
	if r.IntN(3) > 0 {
		node.PartitionBy = c[part : part+1]
	}
	if r.IntN(5) > 0 {
		node.OrderBy = []plan.SortKey{{Value: c[key], Ordering: plan.Ordering{Descending: r.IntN(2) == 0, NullsFirst: r.IntN(2) == 0}}}
	}
	positive := must(env.Call("+", must(env.Call("%", c[streamRowNumbers], expr.Int(3))), expr.Int(3)))
	for _, call := range []struct {
		name string
		args []*expr.Expr
	}{
		{"row_number", nil}, {"rank", nil}, {"dense_rank", nil}, {"percent_rank", nil}, {"cume_dist", nil}, {"ntile", []*expr.Expr{positive}},
		{"lag", c[value : value+1]}, {"lead", []*expr.Expr{c[value], c[streamRowNumbers]}}, {"lag", []*expr.Expr{c[streamRowNumbers], expr.Int(2), positive}},
		{"first_value", c[value : value+1]}, {"last_value", c[value : value+1]}, {"nth_value", []*expr.Expr{c[value], positive}},
		{"count", nil}, {"count", c[value : value+1]}, {"sum", c[streamRowNumbers : streamRowNumbers+1]}, {"avg", []*expr.Expr{positive}},
		{"min", c[value : value+1]}, {"max", c[streamRowNumbers : streamRowNumbers+1]}, {"median", c[streamRowNumbers : streamRowNumbers+1]}, {"median", c[text : text+1]},
		{"array_agg", c[value : value+1]}, {"string_agg", []*expr.Expr{c[text], expr.Text(",")}}, {"approx_count_distinct", c[text : text+1]},
	} {
		unit := plan.FrameUnit(r.IntN(3))
		bound := bind(call.name, plan.Frame{Unit: unit, Start: randomBound(r, node, unit), End: randomBound(r, node, unit)}, call.args...)
		if !aggregate.IsWindow(call.name) {
			bound.Distinct = len(call.args) > 0 && r.IntN(3) == 0
			if r.IntN(3) == 0 {
				bound.Filter = c[flag]
			}
		}
		node.Calls = append(node.Calls, bound)
	}
	return node, columnTypes
}

// A reference computes a window a row at a time, as the SQL standard words it.
type reference struct {
	node      *plan.Window
	input     *vector.Batch
	rows      []exectest.Row
	evaluated map[*expr.Expr]*vector.Vector

	partition []int32 // its rows, sorted
	groups    []int   // the peer group of each of those
}

func naive(node *plan.Window, columnTypes []*types.Type, batches []*vector.Batch) []exectest.Row {
	f := &reference{node: node, input: &vector.Batch{}, rows: exectest.Rows(batches...), evaluated: map[*expr.Expr]*vector.Vector{}}
	for i, t := range columnTypes {
		column := vector.NewBuilder(nil, t)
		for _, batch := range batches {
			column.Append(batch.Columns[i])
		}
		f.input.Len, f.input.Columns = column.Len(), append(f.input.Columns, column.Vector())
	}
	partitions := map[string][]int32{}
	for i, row := range f.rows {
		name := row[:len(node.PartitionBy)].Key()
		partitions[name] = append(partitions[name], int32(i))
	}
	for _, f.partition = range partitions {
		slices.SortStableFunc(f.partition, func(a, b int32) int { return f.compare(f.rows[a][key], f.rows[b][key]) })
		f.groups = []int{0}
		for i, row := range f.partition[1:] {
			f.groups = append(f.groups, f.groups[i]+f.compare(f.rows[row][key], f.rows[f.partition[i]][key]))
		}
		for i, row := range f.partition {
			for _, call := range node.Calls {
				f.rows[row] = append(f.rows[row], f.result(call, i))
			}
		}
	}
	return f.rows
}

func (f *reference) compare(a, b any) int {
	if len(f.node.OrderBy) == 0 {
		return 0
	}
	order, null := cmp.Compare(exectest.Compare(a, b), 0), a == nil || b == nil
	if null && f.node.OrderBy[0].NullsFirst || !null && f.node.OrderBy[0].Descending {
		return -order
	}
	return order
}

func (f *reference) column(e *expr.Expr) *vector.Vector {
	if f.evaluated[e] == nil {
		f.evaluated[e] = must(expr.Evaluate(nil, e, plan.ColumnIDs(f.node.Input.Columns()), f.input))
	}
	return f.evaluated[e]
}

func (f *reference) at(e *expr.Expr, i int) any {
	return exectest.Value(f.column(e), int(f.partition[i]))
}

// frame returns the places in the partition of the rows in the frame of row i.
func (f *reference) frame(frame plan.Frame, i int) (places []int) {
	side := func(bound plan.FrameBound, j int) int {
		switch {
		case bound.Unbounded:
			return 0
		case bound.Value != nil:
			return f.compare(f.rows[f.partition[j]][key], f.at(bound.Value, i))
		case frame.Unit == plan.Rows:
			return cmp.Compare(int64(j-i), bound.Offset)
		default:
			return cmp.Compare(int64(f.groups[j]-f.groups[i]), bound.Offset)
		}
	}
	for j := range f.partition {
		if side(frame.Start, j) >= 0 && side(frame.End, j) <= 0 {
			places = append(places, j)
		}
	}
	return places
}

func (f *reference) result(call plan.WindowCall, i int) any {
	n, frame := len(f.partition), f.frame(call.Frame, i)
	nth := func(k int) any {
		if k < 1 || k > len(frame) {
			return nil
		}
		return f.at(call.Args[0], frame[k-1])
	}
	switch name := call.Function.Name; name {
	case "row_number":
		return i + 1
	case "rank":
		return slices.Index(f.groups, f.groups[i]) + 1
	case "dense_rank":
		return f.groups[i] + 1
	case "percent_rank":
		return float64(slices.Index(f.groups, f.groups[i])) / float64(max(n-1, 1))
	case "cume_dist":
		return float64(len(f.frame(running, i))) / float64(n)
	case "ntile":
		buckets, known := f.at(call.Args[0], 0).(int64)
		if !known {
			return nil
		}
		dealt := make([]int64, n)
		for j := range dealt {
			dealt[j] = int64(j)%buckets + 1
		}
		slices.Sort(dealt)
		return dealt[i]
	case "lag", "lead":
		offset, known := f.at(call.Args[1], i).(int64)
		switch j := i + int(offset)*map[string]int{"lag": -1, "lead": 1}[name]; {
		case !known:
			return nil
		case j < 0 || j >= n:
			return f.at(call.Args[2], i)
		default:
			return f.at(call.Args[0], j)
		}
	case "first_value":
		return nth(1)
	case "last_value":
		return nth(len(frame))
	case "nth_value":
		k, _ := f.at(call.Args[1], i).(int64)
		return nth(int(k))
	default:
		return f.aggregate(call, frame)
	}
}

func (f *reference) aggregate(call plan.WindowCall, frame []int) any {
	rows, seen := []int32{}, map[string]bool{}
	for _, j := range frame {
		if call.Filter != nil && f.at(call.Filter, j) != true {
			continue
		}
		if call.Distinct {
			spelled := exectest.Row{f.at(call.Args[0], j)}.Key()
			if seen[spelled] {
				continue
			}
			seen[spelled] = true
		}
		rows = append(rows, f.partition[j])
	}
	var args []*vector.Vector
	for _, arg := range call.Args {
		args = append(args, f.column(arg).Take(nil, rows))
	}
	state := call.Function.NewState(nil)
	state.Resize(1)
	state.Add(nil, make([]int32, len(rows)), args)
	return exectest.Value(must(call.Function.Result(context.Background(), nil, state, []int32{0})), 0)
}

func TestAgreesWithTheReference(t *testing.T) {
	r := exectest.NewRandom(1)
	exectest.Matrix(t, func(t *testing.T, q *pipeline.Query) {
		for range 12 {
			r.Distinct = []int{3, 12, 60}[r.IntN(3)]
			node, columnTypes := randomWindow(r)
			batches := r.Batches(columnTypes, r.IntN(70), 15)
			got := exectest.Collect(t, window.New(q, node, exectest.Source(q, batches...)))
			exectest.EqualUnordered(t, got, naive(node, columnTypes, batches))
		}
	}, optimization.WindowPrefixScan, optimization.WindowSegmentTree, optimization.MovingMedian, optimization.RadixSort,
		optimization.StreamingWindow)
}

// Batches of one row make the sort's pieces about sixteen rows long.
func TestStreamsAgreeWithTheReference(t *testing.T) {
	r, streamed := exectest.NewRandom(3), 0
	for round := range 1500 {
		r.Distinct = []int{3, 12, 200}[r.IntN(3)]
		node, columnTypes := randomWindow(r)
		node.PartitionBy, node.Calls = nil, node.Calls[:min(len(node.Calls), 1+round%3)]
		disabled := [][]optimization.Optimization{nil, nil, {optimization.WindowPrefixScan}, {optimization.WindowPrefixScan, optimization.WindowSegmentTree}}[round%4]
		q := exectest.NewQuery(t, exectest.Options{Workers: 1 + round%5, BatchRows: 1, Disabled: disabled})
		batches := r.Batches(columnTypes, 40+r.IntN(40), 15)
		morsels := sync.Map{}
		got := exectest.Collect(t, func(out pipeline.Sink) error {
			return window.New(q, node, exectest.Source(q, batches...))(func(w *pipeline.Worker) pipeline.Push {
				push := out(w)
				return func(batch *vector.Batch) error { morsels.Store(w.Morsel(), true); return push(batch) }
			})
		})
		exectest.EqualUnordered(t, got, naive(node, columnTypes, batches))
		pieces := 0
		morsels.Range(func(_, _ any) bool { pieces++; return true })
		streamed += min(pieces-1, 1)
		if used := q.Memory.Used(); used != 0 {
			t.Fatalf("%d bytes are still held", used)
		}
	}
	if streamed < 200 {
		t.Errorf("only %d windows were computed in pieces", streamed)
	}
}

func TestAStreamNeedNotFitInMemory(t *testing.T) {
	const n = 600_000
	q := exectest.NewQuery(t, exectest.Options{Workers: 3, MemoryLimit: 12 << 20})
	node, input := sequence(q, n, func(int64) int64 { return 0 })
	number := node.OrderBy[0].Value
	node.PartitionBy = nil
	node.Calls = []plan.WindowCall{bind("rank", running), bind("sum", running, number), bind("lead", running, number, expr.Int(5000))}
	rows := exectest.Collect(t, window.New(q, node, input))
	for i, row := range rows {
		var lead any
		if i+5000 < n {
			lead = int64(i + 5000)
		}
		if want := (exectest.Row{int64(i), int64(i + 1), types.Int128Of(int64(i * (i + 1) / 2)), lead}); !slices.Equal(row[1:], want) {
			t.Fatalf("got %v, want %v", row, want)
		}
	}
	if len(rows) != n {
		t.Errorf("got %d rows", len(rows))
	}
}

// sequence returns a window over n rows of (partition(i), i), last first.
func sequence(q *pipeline.Query, n int, partition func(i int64) int64) (*plan.Window, pipeline.Operator) {
	var batches []*vector.Batch
	for end := n; end > 0; end -= 1000 {
		var partitions, numbers []int64
		for i := int64(max(end-1000, 0)); i < int64(end); i++ {
			partitions, numbers = append(partitions, partition(i)), append(numbers, i)
		}
		columns := []*vector.Vector{vector.Of(types.Int64, partitions, nil), vector.Of(types.Int64, numbers, nil)}
		batches = append(batches, &vector.Batch{Len: len(numbers), Columns: columns})
	}
	input := exectest.Input(0, types.Int64, types.Int64)
	return &plan.Window{Unary: plan.Unary{Input: input}, PartitionBy: input.Output[:1], OrderBy: []plan.SortKey{{Value: input.Output[1]}}},
		exectest.Source(q, batches...)
}

// Partitions smaller and larger than the ranges that a sort merges must stay whole.
func TestPartitionsOfEverySize(t *testing.T) {
	const n = 60_000
	for _, size := range []int64{3, 700, 20_000} {
		for _, spillBytes := range []int64{0, 100 << 10} {
			q := exectest.NewQuery(t, exectest.Options{Workers: 4, MemoryLimit: 32 << 20, SpillBytes: spillBytes})
			node, input := sequence(q, n, func(i int64) int64 { return i / size })
			number, sliding := node.OrderBy[0].Value, plan.Frame{Unit: plan.Rows, Start: plan.FrameBound{Offset: -4999}}
			node.Calls = []plan.WindowCall{
				bind("count", plan.Frame{Start: unbounded, End: unbounded}), bind("sum", running, number), bind("sum", sliding, number),
				bind("median", sliding, number), bind("count", sliding, must(env.Call("%", number, expr.Int(100)))),
			}
			node.Calls[4].Distinct = true
			rows := exectest.Collect(t, window.New(q, node, input))
			for _, row := range rows {
				i := row[1].(int64)
				first := i - i%size
				from := max(first, i-4999)
				want := exectest.Row{min(size, n-first), types.Int128Of((first + i) * (i - first + 1) / 2), types.Int128Of((from + i) * (i - from + 1) / 2),
					float64(from+i) / 2, min(i-from+1, 100)}
				if !slices.Equal(row[2:], want) {
					t.Fatalf("in partitions of %d, got %v, want %v", size, row, want)
				}
			}
			if len(rows) != n {
				t.Errorf("got %d rows", len(rows))
			}
		}
	}
}

// The budget is large enough for what eight workers hold regardless to be a small part of it.
func TestLargePartitionsTakeTurns(t *testing.T) {
	q := exectest.NewQuery(t, exectest.Options{Workers: 8, MemoryLimit: 48 << 20})
	node, input := sequence(q, 2_400_000, func(i int64) int64 { return i % 8 })
	node.Calls = []plan.WindowCall{bind("rank", running)}
	if err := window.New(q, node, input)(pipeline.Discard); err != nil {
		t.Error(err)
	}
}

func TestRowsKeepTheirOrderWithoutKeys(t *testing.T) {
	exectest.Matrix(t, func(t *testing.T, q *pipeline.Query) {
		batches := exectest.NewRandom(2).Batches([]*types.Type{types.Text}, 200, 9)
		node, want := &plan.Window{Unary: plan.Unary{Input: exectest.Input(0, types.Text)}}, exectest.Rows(batches...)
		for _, name := range []string{"row_number", "count"} {
			node.Calls = append(node.Calls, bind(name, plan.Frame{Unit: plan.Rows, Start: unbounded}))
			for i := range want {
				want[i] = append(want[i], i+1)
			}
			exectest.Equal(t, exectest.Collect(t, window.New(q, node, exectest.Source(q, batches...))), want)
		}
	}, optimization.StreamingRowNumber)
}

func TestFilterGuardsArguments(t *testing.T) {
	q := exectest.NewQuery(t, exectest.Options{})
	node, input := sequence(q, 3, func(int64) int64 { return 0 })
	number := node.OrderBy[0].Value
	node.Calls = []plan.WindowCall{bind("sum", running, must(env.Call("/", expr.Int(10), number)))}
	node.Calls[0].Filter = must(env.Compare(expr.NotEqual, number, expr.Int(0)))
	exectest.Equal(t, exectest.Collect(t, window.New(q, node, input)), []exectest.Row{{0, 0, nil}, {0, 1, types.Int128Of(10)}, {0, 2, types.Int128Of(15)}})
}

func TestInfiniteOffsets(t *testing.T) {
	q, input := exectest.NewQuery(t, exectest.Options{}), exectest.Input(0, types.Float64)
	inf, x := math.Inf(1), input.Output[0]
	batch := &vector.Batch{Len: 4, Columns: []*vector.Vector{vector.Of(types.Float64, []float64{-inf, 1, inf, math.NaN()}, nil)}}
	moved := func(operator string) plan.FrameBound {
		return plan.FrameBound{Value: must(env.Call(operator, x, expr.Constant(vector.One(types.Float64, inf))))}
	}
	for descending, frame := range map[bool]plan.Frame{false: {Start: moved("-"), End: moved("+")}, true: {Start: moved("+"), End: moved("-")}} {
		node := &plan.Window{Unary: plan.Unary{Input: input}, Calls: []plan.WindowCall{bind("count", frame)}}
		node.OrderBy = []plan.SortKey{{Value: x, Ordering: plan.Ordering{Descending: descending}}}
		got := exectest.Collect(t, window.New(q, node, exectest.Source(q, batch)))
		exectest.EqualUnordered(t, got, []exectest.Row{{-inf, 3}, {1, 3}, {inf, 3}, {math.NaN(), 1}})
	}
}

func TestFailures(t *testing.T) {
	for _, test := range []struct {
		call    plan.WindowCall
		rows    int
		kind    fault.Kind
		message string
	}{
		{bind("ntile", running, expr.Int(0)), 5, fault.Value, "argument of ntile must be greater than zero"},
		{bind("nth_value", running, expr.Int(1), expr.Int(-1)), 5, fault.Value, "argument of nth_value must be greater than zero"},
		{bind("median", running, expr.Int(1)), 300_000, fault.Exhausted, "out of memory"},
	} {
		q := exectest.NewQuery(t, exectest.Options{MemoryLimit: 4 << 20})
		node, input := sequence(q, test.rows, func(int64) int64 { return 0 })
		node.Calls = []plan.WindowCall{test.call}
		err := window.New(q, node, input)(pipeline.Discard)
		if fault.KindOf(err) != test.kind || !strings.Contains(fmt.Sprint(err), test.message) || q.Memory.Used() != 0 {
			t.Errorf("got %v, holding %d bytes; want %q", err, q.Memory.Used(), test.message)
		}
	}
}

func TestPassesOnEnough(t *testing.T) {
	q := exectest.NewQuery(t, exectest.Options{})
	node, input := sequence(q, 10_000, func(i int64) int64 { return i % 7 })
	node.Calls = []plan.WindowCall{bind("rank", running)}
	err := window.New(q, node, input)(func(*pipeline.Worker) pipeline.Push { return func(*vector.Batch) error { return pipeline.ErrEnough } })
	if !errors.Is(err, pipeline.ErrEnough) {
		t.Errorf("got %v", err)
	}
}

func TestBindingRefusesBadArguments(t *testing.T) {
	for name, args := range map[string][]*expr.Expr{
		"rank": {expr.Int(1)}, "lag": nil, "ntile": {expr.True}, "lead": {expr.Int(1), expr.Int(1), expr.True},
	} {
		if _, _, err := aggregate.BindWindow(env, name, args); fault.KindOf(err) != fault.Invalid {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func BenchmarkWindow(b *testing.B) {
	number := expr.Col(1, "", types.Int64)
	for name, call := range map[string]plan.WindowCall{
		"rank": bind("rank", running), "lag": bind("lag", running, number), "running": bind("sum", running, number),
		"sliding": bind("sum", plan.Frame{Unit: plan.Rows, Start: plan.FrameBound{Offset: -100}}, number),
	} {
		for _, partitions := range []int64{1, 100_000} {
			b.Run(fmt.Sprintf("%s/partitions=%d", name, partitions), func(b *testing.B) {
				q := exectest.NewQuery(b, exectest.Options{})
				node, input := sequence(q, 1<<20, func(i int64) int64 { return i % partitions })
				node.Calls = []plan.WindowCall{call}
				for b.Loop() {
					if err := window.New(q, node, input)(pipeline.Discard); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
