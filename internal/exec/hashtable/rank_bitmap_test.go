package hashtable

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/shearwater-sql/shearwater/internal/exec/exectest"
	"github.com/shearwater-sql/shearwater/internal/optimization"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

func (c *checked) prescanAndInsert(batches []*vector.Batch) {
	isShared := len(batches)%2 == 0
	ranking, err := c.table.PrescanKeys(isShared, func(visit Visitor) error {
		var running sync.WaitGroup
		for _, batch := range batches {
			running.Go(func() { visit(nil, batch.Columns, batch.Len) })
			if !isShared {
				running.Wait()
			}
		}
		running.Wait()
		return nil
	})
	if err != nil {
		c.Fatal(err)
	}
	for _, batch := range batches {
		if ranking == nil {
			c.insert(batch)
			continue
		}
		// Renumbering in order of first sight gives what inserting would.
		ranks := ranking.Ranks(c.arena, batch.Columns, batch.Len)
		for i, row := range exectest.Rows(batch) {
			if _, seen := c.numbers[row.Key()]; !seen {
				ranking.Renumber(ranks[i:i+1], len(c.firsts))
				c.numbers[row.Key()], c.firsts = int32(len(c.firsts)), append(c.firsts, row)
			}
		}
	}
}

func TestPrescanningEveryType(t *testing.T) { withEachOff(t, testPrescanningEveryType) }

func testPrescanningEveryType(t *testing.T, off optimization.Disabled) {
	for seed := range 150 {
		r := exectest.NewRandom(uint64(seed))
		r.Distinct = []int{2, 20, 300}[r.IntN(3)]
		columns := []*types.Type{exectest.Types[seed%len(exectest.Types)], exectest.Types[r.IntN(len(exectest.Types))]}[:1+r.IntN(2)]
		t.Run(fmt.Sprint(seed, columns), func(t *testing.T) {
			c, inserted := newChecked(t, off, false, columns...), r.Batches(columns, r.IntN(200), 40)
			c.prescanAndInsert(inserted)
			for _, batch := range append(inserted, r.Batches(columns, 100, 40)...) {
				c.find(batch)
			}
		})
	}
}

func TestRankedKeys(t *testing.T) {
	const rows, step, spacing = 2400, 400, 90
	for variant := range 12 {
		sorted, withNulls, lowest := variant%2 == 0, variant%4 >= 2, []int64{-1000, math.MinInt64, math.MaxInt64 - rows*spacing}[variant/4]
		t.Run(fmt.Sprint(sorted, withNulls, lowest), func(t *testing.T) {
			r, values := rand.New(rand.NewPCG(1, 2)), make([]int64, rows)
			for i := range values {
				values[i] = lowest + r.Int64N(rows)*spacing
			}
			if sorted {
				slices.Sort(values)
			}
			batches := func(offset int64) (all []*vector.Batch) {
				for part := range slices.Chunk(slices.Clone(values), step) {
					nulls := make([]bool, step)
					for i := range part {
						part[i], nulls[i] = part[i]+offset, withNulls && r.IntN(50) == 0
					}
					all = append(all, &vector.Batch{Len: step, Columns: []*vector.Vector{vector.Of(types.Int64, part, nulls)}})
				}
				return all
			}
			c := newChecked(t, nil, false, types.Int64)
			c.prescanAndInsert(batches(0))
			if c.table.ranks == nil || c.table.Len() != len(c.firsts) {
				t.Fatalf("%d keys in %d words of ranks, want %d ranked", c.table.Len(), len(c.table.ranks), len(c.firsts))
			}
			for _, offset := range []int64{0, 1, -1, spacing, -spacing, rows * spacing, 1 << 32, math.MinInt64} {
				for _, batch := range batches(offset) {
					c.find(batch)
				}
			}
		})
	}
}
