package resident_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/shearwater-sql/shearwater/catalog/resident"
	"github.com/shearwater-sql/shearwater/internal/memory"
)

func TestTheLeastRecentlyUsedGiveWayUnlessPinned(t *testing.T) {
	budget := memory.NewBudget(1000)
	set, evicted := resident.NewSet(budget), []string{}
	add := func(name string, bytes int64) (*resident.Entry, error) {
		var part *resident.Part
		entry := set.NewEntry(name, func() { evicted = append(evicted, name); part.Close() })
		part = entry.NewPart()
		entry.Touch()
		return entry, part.Add(bytes)
	}
	expect := func(err error, want string, used int64) {
		t.Helper()
		if got := strings.Join(evicted, ""); err != nil || got != want || budget.Used() != used {
			t.Fatalf("evicted %q and holds %d, want %q and %d: %v", got, budget.Used(), want, used, err)
		}
	}
	a, _ := add("a", 150)
	unpin := a.Pin()
	_, _ = add("b", 150)
	_, err := add("c", 150)
	expect(err, "", 450)
	_, err = add("d", 150)
	expect(err, "b", 450)
	if set.PinnedBytes() != 150 {
		t.Errorf("%d bytes are pinned", set.PinnedBytes())
	}
	query := budget.Child()
	expect(query.Reserve(800), "bcd", 950)
	query.Close()
	unpin()
	_, err = add("e", 700)
	expect(err, "bcda", 700)
	if _, err := add("f", 900); !errors.Is(err, resident.ErrTooLarge) {
		t.Errorf("an entry of nearly all the budget gave %v", err)
	}
}
