package spill_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/shearwater-sql/shearwater/internal/exec/exectest"
	"github.com/shearwater-sql/shearwater/internal/exec/spill"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

const mib = 1 << 20

func newSpace(t *testing.T, dir string) (*spill.Space, *memory.Account) {
	t.Helper()
	budget := memory.NewBudget(64 * mib)
	space := spill.NewSpace(spill.Config{Dir: dir, Queries: budget})
	t.Cleanup(space.Close)
	return space, budget
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Error(err)
	}
}

func readAll(t *testing.T, file *spill.File) (rows []exectest.Row) {
	t.Helper()
	arena := memory.NewArena(nil)
	for block := range file.Blocks() {
		batch, err := file.Read(arena, block)
		if err != nil || slices.ContainsFunc(batch.Columns, func(v *vector.Vector) bool { return !v.IsFlat() }) {
			t.Fatalf("block %d is not flat, or: %v", block, err)
		}
		rows = append(rows, exectest.Rows(batch)...)
		arena.Reset()
	}
	if file.Rows() != int64(len(rows)) {
		t.Errorf("read %d of %d rows", len(rows), file.Rows())
	}
	return rows
}

func TestEveryLayoutComesBack(t *testing.T) {
	space, budget := newSpace(t, t.TempDir())
	schemas := [][]*types.Type{nil, exectest.Types}
	for _, typ := range exectest.Types {
		schemas = append(schemas, []*types.Type{typ})
	}
	for seed, columns := range schemas {
		file, batches := space.NewFile(columns), exectest.NewRandom(uint64(seed)).Batches(columns, 1000, 40)
		for _, batch := range batches {
			must(t, file.Write(memory.NewArena(budget), batch))
		}
		if budget.Used() != 0 {
			t.Fatalf("an idle file holds %d bytes", budget.Used())
		}
		exectest.Equal(t, readAll(t, file), exectest.Rows(batches...))
		file.Close()
		file.Close()
	}
}

func TestBytesCountLoadedText(t *testing.T) {
	space, _ := newSpace(t, t.TempDir())
	file, text := space.NewFile([]*types.Type{types.Text}), vector.One(types.Text, "ten bytes.")
	must(t, file.Write(nil, &vector.Batch{Len: 1000, Columns: []*vector.Vector{text.Repeat(0, 1000)}}))
	if file.Bytes() != 16+1000*(4+10+16) || space.Spilled() != 16+1000*(4+10) {
		t.Errorf("%d bytes in memory, %d on disk", file.Bytes(), space.Spilled())
	}
}

func TestConcurrentFilesDoNotDisturbEachOther(t *testing.T) {
	space, _ := newSpace(t, t.TempDir())
	columns := []*types.Type{types.Int64, types.Text}
	kept, batches := space.NewFile(columns), exectest.NewRandom(1).Batches(columns, 20000, 600)
	var writers sync.WaitGroup
	for _, batch := range batches {
		writers.Go(func() {
			brief := space.NewFile(columns)
			defer brief.Close()
			for _, file := range []*spill.File{brief, brief, kept, brief} {
				must(t, file.Write(nil, batch))
			}
		})
	}
	writers.Wait()
	exectest.EqualUnordered(t, readAll(t, kept), exectest.Rows(batches...))
}

func TestPartitionsSplitByHashAtEveryLevel(t *testing.T) {
	const rows = 30000
	space, budget := newSpace(t, t.TempDir())
	columns := []*types.Type{types.Uint64, types.ListOf(types.Text)}
	partitions, r := space.NewPartitions(columns, 0), exectest.NewRandom(1)
	writer := partitions.NewWriter(budget)
	var want [spill.Fanout][]exectest.Row
	for start := 0; start < rows; start += 500 {
		hashes := make([]uint64, 500)
		for i := range hashes {
			hashes[i] = uint64(start+i) % 10000 * uint64(i%2) // half are one key
		}
		batch := &vector.Batch{Len: 500, Columns: []*vector.Vector{vector.Of(types.Uint64, hashes, nil), r.Vector(columns[1], 500)}}
		must(t, writer.Write(batch, hashes))
		for i, row := range exectest.Rows(batch) {
			want[partitions.Of(hashes[i])] = append(want[partitions.Of(hashes[i])], row)
		}
	}
	must(t, writer.Flush())
	if budget.Used() != 0 || budget.Peak() > 2*mib {
		t.Errorf("the writer holds %d bytes, and held %d", budget.Used(), budget.Peak())
	}
	for i, file := range partitions.Files {
		exectest.Equal(t, readAll(t, file), want[i])
	}
	partitions.Close()

	for level := range 20 {
		outer, inner := space.NewPartitions(nil, level), space.NewPartitions(nil, level+1)
		var counts [spill.Fanout]int
		for range 200 * spill.Fanout * spill.Fanout {
			if hash := r.Uint64(); outer.Of(hash) == 3 {
				counts[inner.Of(hash)]++
			}
		}
		if slices.Min(counts[:]) < 130 || slices.Max(counts[:]) > 270 {
			t.Errorf("a file of level %d splits into %v", level, counts)
		}
	}
}

func TestPolicyPicksOnLargeHolders(t *testing.T) {
	budget := memory.NewBudget(1000 * mib)
	queries := budget.Child()
	space := spill.NewSpace(spill.Config{Queries: queries})
	large, middling, small, cached := queries.Child(), queries.Child(), queries.Child(), budget.Child()
	large.MustReserve(200 * mib)
	middling.MustReserve(50 * mib)
	small.MustReserve(mib)
	check := func(when string, want ...bool) {
		t.Helper()
		got := []bool{space.Needed(large), space.Needed(middling), space.Needed(small), space.Fits(100 * mib), space.Fits(mib)}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", when, got, want)
		}
	}
	cached.MustReserve(700 * mib)
	check("beside a full cache", false, false, false, true, true)
	cached.Close()
	queries.Child().MustReserve(300 * mib)
	check("beside another query", true, false, false, false, true)
	if space.NeededWithFixed(large, 200*mib) || !space.NeededWithFixed(large, 50*mib) {
		t.Error("only what is copied to grow needs room to double")
	}
	queries.Child().MustReserve(440 * mib)
	check("nearly full", true, true, false, false, true)
}

func TestThresholdForcesSpilling(t *testing.T) {
	budget := memory.NewBudget(1000 * mib)
	space, held := spill.NewSpace(spill.Config{Queries: budget, Threshold: 10}), budget.Child()
	held.MustReserve(10)
	before := space.Needed(held)
	held.MustReserve(1)
	if before || !space.Needed(held) || !space.Fits(1000) || space.Fits(mib) {
		t.Error("the threshold was not followed")
	}
}

func TestUnusableDirectoryIsAClearFault(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "absent")
	space, _ := newSpace(t, dir)
	err := space.NewFile(nil).Write(nil, &vector.Batch{Len: 1})
	if fault.KindOf(err) != fault.Exhausted || !strings.Contains(err.Error(), "no such file") || strings.Contains(err.Error(), dir) {
		t.Errorf("got %v", err)
	}
}

func TestNothingHasAName(t *testing.T) {
	dir := t.TempDir()
	space, _ := newSpace(t, dir)
	must(t, space.NewFile(nil).Write(nil, &vector.Batch{Len: 1}))
	if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
		t.Errorf("found %v, %v", entries, err)
	}
}
