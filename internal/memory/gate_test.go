package memory_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/shearwater-sql/shearwater/internal/memory"
)

func TestAGateLetsInItsCapacityInTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate, passes := memory.NewGate(100), make(chan *memory.Pass, 3)
		expect := func(inside int, isAwaited bool) {
			t.Helper()
			synctest.Wait()
			if len(passes) != inside || gate.IsAwaited() != isAwaited {
				t.Fatalf("%d have entered, and awaited is %t", len(passes), gate.IsAwaited())
			}
		}
		enter := func(bytes int64) {
			go func() { pass, _ := gate.Enter(context.Background(), bytes); passes <- pass }()
			synctest.Wait()
		}
		enter(70)
		first := <-passes
		enter(40)
		enter(1) // it fits, but must not overtake
		expect(0, true)
		first.Shrink(50)
		expect(2, false)
		second, third := <-passes, <-passes
		enter(1000)
		first.Leave()
		first.Leave()
		second.Leave()
		expect(0, true)
		third.Leave()
		expect(1, false)
	})
}

func TestAWorkersAccountChargesInChunks(t *testing.T) {
	budget := memory.NewBudget(1 << 30)
	worker := budget.ChildInChunks()
	if err := worker.Reserve(100); err != nil {
		t.Fatal(err)
	}
	chunk := budget.Used()
	for range 50 {
		if err := worker.Reserve(1000); err != nil {
			t.Fatal(err)
		}
		worker.Release(900)
	}
	if worker.Used() != 5100 || chunk < 64<<10 || budget.Used() != chunk {
		t.Errorf("the worker has %d, and the budget %d and then %d", worker.Used(), chunk, budget.Used())
	}
	worker.ReturnSpare()
	if worker.Release(100); budget.Used() != 5000 {
		t.Errorf("without the spare, the budget has %d", budget.Used())
	}
}
