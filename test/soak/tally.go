package main

import (
	"fmt"
	"io"
	"slices"
	"sync"
	"text/tabwriter"
	"time"
)

// A tally records the durations of actions, by name and outcome.
type tally struct {
	mu    sync.Mutex
	times map[entry][]time.Duration
}

type entry struct {
	action string
	outcome
}

func (t *tally) add(action string, ended outcome, took time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.times == nil {
		t.times = map[entry][]time.Duration{}
	}
	t.times[entry{action, ended}] = append(t.times[entry{action, ended}], took)
}

func (t *tally) count() (actions int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, times := range t.times {
		actions += len(times)
	}
	return actions
}

// print writes the table of actions. Call it once the load has ended.
func (t *tally) print(out io.Writer) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	defer table.Flush()
	for _, ended := range outcomes {
		fmt.Fprint(table, "\t", ended)
	}
	fmt.Fprintln(table, "\tmedian\t99th\tlongest\t")
	for _, a := range append(actions, compaction, hoarding, noting) {
		fmt.Fprint(table, a.name)
		for _, ended := range outcomes {
			fmt.Fprint(table, "\t", len(t.times[entry{a.name, ended}]))
		}
		if times := slices.Sorted(slices.Values(t.times[entry{a.name, done}])); len(times) > 0 {
			fmt.Fprint(table, "\t", times[len(times)/2].Round(time.Millisecond), "\t",
				times[len(times)*99/100].Round(time.Millisecond), "\t", times[len(times)-1].Round(time.Millisecond))
		}
		fmt.Fprintln(table, "\t")
	}
}

// checkCoverage fails a run in which so many actions were refused that it proves nothing.
func (t *tally) checkCoverage() error {
	count := func(a action, ended outcome) int { return len(t.times[entry{a.name, ended}]) }
	if refused := count(lookup, busy) + count(lookup, crowded); refused > 0 {
		return fmt.Errorf("%d lookups were refused, and %d answered", refused, count(lookup, done))
	}
	for _, a := range actions {
		// A slow machine may never finish a scan between two changes. Its rows are checked even so.
		if count(a, done)+count(a, stalled) == 0 && (a.name != movingScan.name || count(a, changed) == 0) {
			return fmt.Errorf("%q never succeeded, so the run says nothing of it; make it longer", a.name)
		}
	}
	return nil
}
