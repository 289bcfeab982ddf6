package scan

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/shearwater-sql/shearwater/internal/expr"
)

// trialRows are enough to judge a step by.
const trialRows = 32 << 10

// A filter is a step as one worker has found it.
type filter struct {
	*expr.Evaluator
	step         int
	seen, passed int
	// Since the steps were last put in order:
	spent   time.Duration
	removed int
}

func (f *filter) record(seen, passed int, spent time.Duration) {
	f.seen, f.passed = f.seen+seen, f.passed+passed
	f.spent, f.removed = f.spent+spent, f.removed+seen-passed
}

// isIneffective reports whether the step passes more than three quarters of the rows.
func (f *filter) isIneffective() bool { return f.seen >= trialRows && f.passed > f.seen/4*3 }

// price is the time that the step takes to remove a row, reading included.
func (f *filter) price() float64 {
	if f.removed == 0 {
		return math.Inf(1)
	}
	return float64(f.spent) / float64(f.removed)
}

// adaptOrder counts a batch, and now and then moves forward the steps that remove
// rows most cheaply. Only those that cannot fail change places, and none does in an
// object store, where pages are fetched ahead in the order that was planned.
func (r *rowReader) adaptOrder(rows int) {
	if r.sinceOrdered += rows; r.sinceOrdered < trialRows || r.lookahead != nil {
		return
	}
	r.sinceOrdered = 0
	movable := r.filters[r.movable.first:r.movable.end]
	slices.SortStableFunc(movable, func(a, b filter) int { return cmp.Compare(a.price(), b.price()) })
	// The past fades, as the data may differ further on.
	for i := range movable {
		movable[i].spent, movable[i].removed = movable[i].spent/2, movable[i].removed/2
	}
}
