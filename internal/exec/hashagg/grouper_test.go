package hashagg

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/shearwater-sql/shearwater/internal/exec/exectest"
	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/expr/aggregate"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/optimization"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

var twoIntegers = []*types.Type{types.Int64, types.Int64}

// cycle yields the rows (scattered i % period, i) for each i below rows. Every
// worker takes a share, however few the cores.
func cycle(q *pipeline.Query, rows, period int) pipeline.Operator {
	return func(out pipeline.Sink) error {
		var started sync.WaitGroup
		started.Add(q.Workers)
		return q.Run(q.Workers, func(w *pipeline.Worker, push pipeline.Push) func(int) error {
			started.Done()
			return func(morsel int) (err error) {
				defer started.Wait()
				end := (morsel + 1) * rows / q.Workers
				for start := morsel * rows / q.Workers; start < end && err == nil; start += 1000 {
					n := min(1000, end-start)
					keys, values := make([]int64, n), make([]int64, n)
					for i := range n {
						keys[i], values[i] = int64((start+i)%period)*scatter, int64(start+i)
					}
					err = w.PushAll(push, &vector.Batch{Len: n, Columns: []*vector.Vector{vector.Of(types.Int64, keys, nil), vector.Of(types.Int64, values, nil)}})
				}
				return err
			}
		}, out)
	}
}

// scatter spreads keys over all of int64, in no order.
const scatter = 0x5851f42d4c957f2d

func newRunning(t *testing.T, options exectest.Options) *pipeline.Query {
	q := exectest.NewQuery(t, options)
	q.Scheduler = pipeline.NewScheduler(q.Workers)
	return q
}

func TestEachWayOfMerging(t *testing.T) {
	const period, laps = 30_000, 3
	for name, options := range map[string]exectest.Options{
		"lookups":             {Workers: 4},
		"partitions":          {Workers: 7},
		"lookups, forced":     {Workers: 7, Disabled: optimization.Disabled{optimization.PartitionedAggregation}},
		"partitions, forced":  {Workers: 4, Disabled: optimization.Disabled{optimization.LookupMerge}},
		"radix":               {Workers: 3, BatchRows: 100},
		"radix, drained":      {Workers: 3, BatchRows: 100, MemoryLimit: 200 << 20},
		"spilling":            {Workers: 2, MemoryLimit: 10 << 20},
		"spilling repeatedly": {Workers: 2, SpillBytes: 64 << 10},
	} {
		t.Run(name, func(t *testing.T) {
			q, running := newQuery(t, twoIntegers, 0), newRunning(t, options)
			q.call("sum", 1)
			q.call("array_agg", 1)
			q.call("count", 1).Distinct = true
			got := exectest.Collect(t, New(running, q.Aggregate, cycle(running, laps*period, period)))
			want := make([]exectest.Row, period)
			for i := range int64(period) {
				want[i] = exectest.Row{i * scatter, types.Int128Of(3*i + 3*period), exectest.Row{i, i + period, i + 2*period}, int64(laps)}
			}
			exectest.EqualUnordered(t, got, want)
			if spilled := running.Spill.Spilled() > 0; spilled != (options.Workers == 2) {
				t.Errorf("spilled: %v", spilled)
			}
		})
	}
}

func TestCountDistinctOfMoreThanFits(t *testing.T) {
	const distinct = 700_000
	// Under the larger limit, tables grow large enough to be partitioned.
	for _, limit := range []int64{8 << 20, 20 << 20} {
		q, running := newQuery(t, twoIntegers), newRunning(t, exectest.Options{Workers: 2, MemoryLimit: limit})
		q.call("count", 0).Distinct = true
		exectest.Equal(t, exectest.Collect(t, New(running, q.Aggregate, cycle(running, 2_000_000, distinct))), []exectest.Row{{int64(distinct)}})
		if running.Spill.Spilled() == 0 {
			t.Errorf("nothing was spilled under a limit of %d", limit)
		}
	}
}

func TestAnInputThatNearlyFitsMostlyStaysInMemory(t *testing.T) {
	const rows = 2_000_000
	q, running := newQuery(t, twoIntegers), newRunning(t, exectest.Options{Workers: 1, MemoryLimit: 24 << 20})
	q.call("count", 0).Distinct = true
	exectest.Equal(t, exectest.Collect(t, New(running, q.Aggregate, cycle(running, rows, rows))), []exectest.Row{{int64(rows)}})
	if spilled := running.Spill.Spilled(); spilled == 0 || spilled > 8*rows*2/3 {
		t.Errorf("spilled %d bytes", spilled)
	}
}

func TestAChunkIsBoundedByWhatItsGroupsHaveCollected(t *testing.T) {
	q, running := newQuery(t, twoIntegers, 0), exectest.NewQuery(t, exectest.Options{})
	table := newGrouper(running, running.Memory, twoIntegers[:1], []*aggregate.Function{q.call("array_agg", 1).Function}).newTable(running.Memory)
	defer table.grouper.account.Close()
	defer table.close()
	// The first three groups have 1,000 values each, and seven more have one.
	keys := generate(types.Int64, 3007, func(i int) int64 { return int64(max(i/1000, i-2997)) })
	values := []*vector.Vector{keys, vector.One(types.Int64, int64(0)).Repeat(0, keys.Len())}
	table.states[0].Add(nil, table.insert(nil, values[:1], keys.Len()), values)
	if got, want := table.cuts(5), []int{0, 1, 2, 7, 10}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// groupKeysOf has one worker group some batches of keys, and calls observe after each.
func groupKeysOf(t *testing.T, q *pipeline.Query, batches int, key func(row int) int64, observe func(*grouper)) {
	t.Helper()
	g := newGrouper(q, q.Memory, []*types.Type{types.Int64}, nil)
	defer g.account.Close()
	f := g.newFeed()
	err := q.RunTasks(batches, func(w *pipeline.Worker, batch int) error {
		defer observe(g)
		keys := generate(types.Int64, w.BatchRows, func(i int) int64 { return key(batch*w.BatchRows + i) })
		return g.localOf(w).add(w, f, &vector.Batch{Len: keys.Len(), Columns: []*vector.Vector{keys}}, nil)
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestRowsBypassATableThatReducesLittle(t *testing.T) {
	for _, c := range []struct {
		repeats  int
		disabled optimization.Disabled
		want     bool
	}{{1, nil, true}, {8, nil, false}, {1, optimization.Disabled{optimization.PassThroughAggregation}, false}} {
		q, partitioned, bypassed := exectest.NewQuery(t, exectest.Options{BatchRows: 64, Disabled: c.disabled}), false, false
		groupKeysOf(t, q, 1000, func(row int) int64 { return int64(row/c.repeats) * scatter }, func(g *grouper) {
			l := g.locals[0]
			bypassed = bypassed || partitioned && l.bypass > 0 && l.table.len() == 0 && g.partitions.runRows > 20_000
			partitioned = g.partitions.used.Load()
		})
		if !partitioned || bypassed != c.want {
			t.Errorf("%+v: partitioned: %v, bypassed: %v", c, partitioned, bypassed)
		}
	}
}

func TestMemoryGrowsWithGroupsAndNotWithRows(t *testing.T) {
	q, most := exectest.NewQuery(t, exectest.Options{BatchRows: 512, MemoryLimit: 64 << 20}), int64(0)
	const groups, rows = 50_000, 8 << 20
	groupKeysOf(t, q, rows/q.BatchRows, func(row int) int64 { return int64(row%groups) * scatter }, func(g *grouper) {
		most = max(most, g.account.Used())
	})
	if most > 20<<20 || q.Spill.Spilled() > 0 {
		t.Errorf("held %d bytes and spilled %d, for %d groups", most, q.Spill.Spilled(), groups)
	}
}

// Small batches make the tables and runs small, so that a short input is partitioned and drained.
func TestPartitionsOfEveryKindOfRow(t *testing.T) {
	for seed := range 2 * len(exectest.Types) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := exectest.NewRandom(uint64(seed))
			r.Distinct = []int{200, 5000}[seed%2]
			columns := randomColumns(r, seed/2)
			q := newQuery(t, columns, [][]int{{keyA, keyC}, {text, keyA}, {keyA}}[seed%3]...)
			for range 1 + r.IntN(4) {
				q.addRandomCall(r)
			}
			options := exectest.Options{Workers: 1 + seed%5, BatchRows: 8, SpillBytes: []int64{0, 0, 400 << 10}[r.IntN(3)]}
			running := exectest.NewQuery(t, options)
			q.check(running, r.Batches(columns, 6000, 100))
			if used := running.Memory.Used(); used != 0 {
				t.Errorf("%d bytes are still held", used)
			}
		})
	}
}

func TestSmallIntegersIndexAnArrayUntilOneIsFarOff(t *testing.T) {
	for _, outlier := range []int64{5, -1, 1 << 30, math.MaxInt32, 1 << 32, math.MinInt64} {
		key := func(row int) int64 {
			if row == 3000 {
				return outlier
			}
			return int64(row * 7 % 1009 * (1 + row/1000))
		}
		for _, disabled := range []optimization.Disabled{nil, {optimization.ArrayAggregation}} {
			var isArray []bool
			groupKeysOf(t, exectest.NewQuery(t, exectest.Options{BatchRows: 100, Disabled: disabled}), 40, key, func(g *grouper) {
				_, is := g.locals[0].table.keys.(*arrayKeys)
				isArray = append(isArray, is)
			})
			if on := disabled == nil; isArray[20] != on || isArray[39] != (on && outlier == 5) {
				t.Errorf("with %d and without %v: got %v", outlier, disabled, isArray)
			}
		}
		var batches []*vector.Batch
		for start := 0; start < 4000; start += 500 {
			keys := generate(types.Int64, 500, func(i int) int64 { return key(start + i) })
			keys.Nulls = vector.Values[bool](generate(types.Bool, 500, func(i int) bool { return i%97 == 3 }))
			batches = append(batches, &vector.Batch{Len: 500, Columns: []*vector.Vector{keys, keys}})
		}
		for _, workers := range []int{1, 3, 8} {
			q := newQuery(t, twoIntegers, 0)
			q.call("count")
			q.call("max", 1)
			q.check(exectest.NewQuery(t, exectest.Options{Workers: workers, BatchRows: 20}), batches)
		}
	}
}

func TestAnArrayThatOutgrowsMemorySpills(t *testing.T) {
	const rows = 12 << 20
	q := exectest.NewQuery(t, exectest.Options{MemoryLimit: 24 << 20})
	wasArray := false
	groupKeysOf(t, q, rows/q.BatchRows, func(row int) int64 { return int64(row ^ 0x155) }, func(g *grouper) {
		_, is := g.locals[0].table.keys.(*arrayKeys)
		wasArray = wasArray || is
	})
	if !wasArray || q.Spill.Spilled() == 0 {
		t.Errorf("was an array: %v, and spilled %d bytes", wasArray, q.Spill.Spilled())
	}
}

func TestATableThatWasSortedAndLargeIsFreedOnceEvicted(t *testing.T) {
	q, held := exectest.NewQuery(t, exectest.Options{}), int64(0)
	groupKeysOf(t, q, 300, func(row int) int64 { return int64(row%(1<<20)) << 20 }, func(g *grouper) {
		held = g.locals[0].table.account.Used()
	})
	if held > 4<<20 {
		t.Errorf("the table still holds %d bytes", held)
	}
}

func TestManyDistinctCallsOnManyWorkers(t *testing.T) {
	const rows, calls = 400_000, 12
	q, running := newQuery(t, twoIntegers), newRunning(t, exectest.Options{Workers: 16, MemoryLimit: 256 << 20})
	var want exectest.Row
	for i := range int64(calls) {
		call := q.call("count", 0)
		call.Distinct, call.Filter = true, fault.Must(running.Env.Compare(expr.GreaterOrEqual, q.columns[1], expr.Int(i)))
		want = append(want, rows-i)
	}
	exectest.Equal(t, exectest.Collect(t, New(running, q.Aggregate, cycle(running, rows, rows))), []exectest.Row{want})
}

func TestOneGroupThatCannotFit(t *testing.T) {
	for _, keys := range [][]int{nil, {0}} {
		q, running := newQuery(t, twoIntegers, keys...), newRunning(t, exectest.Options{Workers: 2, MemoryLimit: 8 << 20})
		q.call("array_agg", 1)
		if _, err := exectest.Run(New(running, q.Aggregate, cycle(running, 1_000_000, 1))); fault.KindOf(err) != fault.Exhausted {
			t.Errorf("keys %v: got %v, want exhaustion", keys, err)
		}
		if held := running.Memory.Used(); held != 0 {
			t.Errorf("keys %v: %d bytes are still held", keys, held)
		}
	}
}

func TestStopsWhenTold(t *testing.T) {
	enough := fmt.Errorf("a limit: %w", pipeline.ErrEnough)
	for _, want := range []error{enough, context.Canceled} {
		for _, spillBytes := range []int64{0, 100 << 10} {
			q, running := newQuery(t, twoIntegers, 0), newRunning(t, exectest.Options{SpillBytes: spillBytes})
			q.groupBySets([]int{0}, nil)
			var cancel func()
			running.Context, cancel = context.WithCancel(running.Context)
			pushes := 0
			err := New(running, q.Aggregate, cycle(running, 50_000, 50_000))(func(*pipeline.Worker) pipeline.Push {
				return func(*vector.Batch) error {
					pushes++
					if errors.Is(want, enough) {
						return enough
					}
					cancel()
					return nil
				}
			})
			cancel()
			if !errors.Is(err, want) || pushes != 1 || running.Memory.Used() != 0 {
				t.Errorf("got %v after %d pushes with %d bytes held, want %v", err, pushes, running.Memory.Used(), want)
			}
		}
	}
}

func TestCallsShareStates(t *testing.T) {
	q := newQuery(t, twoIntegers)
	for _, name := range []string{"sum", "avg", "stddev", "var_pop", "min", "max"} {
		q.call(name, 0)
	}
	q.call("avg", 1)
	q.call("sum", 0).Distinct = true
	q.call("avg", 0).Distinct = true
	q.call("count", 0).Distinct = true
	if c, err := planCalls(q.Calls, nil); err != nil || len(c.inputs) != 2 || len(c.functions) != 7 {
		t.Errorf("got %d inputs and %d states (%v), want 2 and 7", len(c.inputs), len(c.functions), err)
	}
	if c, err := planCalls(q.Calls, optimization.Disabled{optimization.SharedAggregates}); err != nil || len(c.functions) != 10 {
		t.Errorf("got %d states (%v) with sharing switched off, want 10", len(c.functions), err)
	}
}

func TestCaseBecomesAFilter(t *testing.T) {
	q := newQuery(t, []*types.Type{types.Int64, types.Bool})
	call, columns := q.call("sum", 0), q.Input.Columns()
	null := expr.Constant(vector.AllNull(nil, types.Int64, 1))
	call.Args[0] = &expr.Expr{Op: expr.OpCase, Type: types.Int64, Args: []*expr.Expr{columns[1], columns[0], null}}
	for _, off := range []optimization.Disabled{nil, {optimization.CaseAsFilter}} {
		if c, err := planCalls(q.Calls, off); err != nil || (c.inputs[0].filter != nil) != (off == nil) {
			t.Errorf("with %v off, got %+v, %v", off, c, err)
		}
	}
}

func TestDistinctCallOrdersOnlyByItsArguments(t *testing.T) {
	q := newQuery(t, twoIntegers)
	call := q.call("array_agg", 0)
	call.Distinct, call.OrderBy = true, []plan.SortKey{{Value: q.columns[1]}}
	if _, err := planCalls(q.Calls, nil); fault.KindOf(err) != fault.Invalid {
		t.Errorf("got %v, want it refused", err)
	}
}

func TestRunsThatWouldReduceLittleAreSpilledAsTheyAre(t *testing.T) {
	const period, laps = 150_000, 2
	want := make([]exectest.Row, period)
	for i := range int64(period) {
		want[i] = exectest.Row{i * scatter, types.Int128Of(2*i + period), int64(laps)}
	}
	var spilled []int64
	for _, disabled := range []optimization.Disabled{nil, {optimization.RunSpilling}} {
		q := newQuery(t, twoIntegers, 0)
		running := newRunning(t, exectest.Options{Workers: 2, BatchRows: 256, SpillBytes: 1 << 20, Disabled: disabled})
		q.call("sum", 1)
		q.call("count", 1)
		exectest.EqualUnordered(t, exectest.Collect(t, New(running, q.Aggregate, cycle(running, laps*period, period))), want)
		spilled = append(spilled, running.Spill.Spilled())
	}
	if spilled[0] == 0 || spilled[0] >= spilled[1] {
		t.Errorf("spilled %d bytes, and %d without the fast path", spilled[0], spilled[1])
	}
}
