package scan

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// sampleRows is how many rows it takes to measure a conjunct's selectivity and cost.
const sampleRows = 32 << 10

// A filter is one worker's evaluator of a conjunct, with its measured selectivity and cost.
type filter struct {
	*expr.Evaluator
	conjunct     int
	seen, passed int
	// barren and fruitful are as in conjunctYield.
	barren, fruitful int64
	// Since the conjuncts were last put in order:
	spent   time.Duration
	removed int
}

func (f *filter) record(seen, passed int, spent time.Duration) {
	f.seen += seen
	f.passed += passed
	f.spent += spent
	f.removed += seen - passed
}

// isIneffective reports whether the conjunct passes more than three quarters of the rows.
func (f *filter) isIneffective() bool { return f.seen >= sampleRows && f.passed > f.seen/4*3 }

// costPerRemovedRow returns the time that the conjunct takes to remove a row, reading
// included.
func (f *filter) costPerRemovedRow() float64 {
	if f.removed == 0 {
		return math.Inf(1)
	}
	return float64(f.spent) / float64(f.removed)
}

// adaptOrder counts a batch, and every sampleRows moves forward the conjuncts that remove rows
// most cheaply. Only those that cannot fail change places.
func (r *rowReader) adaptOrder(rows int) {
	r.sinceOrdered += rows
	if r.sinceOrdered < sampleRows || !r.enabled.adaptiveFilterOrder {
		return
	}
	r.sinceOrdered = 0
	movable := r.filters[r.movable.first:r.movable.end]
	slices.SortStableFunc(movable, func(a, b filter) int {
		return cmp.Compare(a.costPerRemovedRow(), b.costPerRemovedRow())
	})
	// Halve the old measurements, as the data may differ further on.
	for i := range movable {
		movable[i].spent /= 2
		movable[i].removed /= 2
	}
}

// dropDeleted applies the file's deletion vector to w, of which nothing has been read yet.
func (r *rowReader) dropDeleted(w *rowRange) {
	first := uint64(r.group.FirstRow + w.start)
	deleted := r.group.deleted.Iterator()
	var gone []bool
	for deleted.AdvanceIfNeeded(first); deleted.HasNext() && deleted.PeekNext() < first+uint64(w.n); {
		if gone == nil {
			gone = memory.Zeroed[bool](r.worker.Arena, w.n)
		}
		gone[deleted.Next()-first] = true
	}
	if gone != nil {
		w.selection = vector.RowsWhere(r.worker.Arena, vector.Not(r.worker.Arena, gone))
		w.batch.Len = len(w.selection)
	}
}

// applyRowFilter applies row-level security to w. A failure is reported as a misconfiguration,
// which only the operator reads, since it may quote a value that the user must not see.
func (r *rowReader) applyRowFilter(w *rowRange) error {
	err := r.applyConjunct(w, &r.filters[rowFilterConjunct])
	if kind := fault.KindOf(err); kind == fault.Value || kind == fault.Invalid {
		return fault.Misconfigured.Errorf("a role's row filter failed: %w", err)
	}
	return err
}

func (r *rowReader) applyConjunct(w *rowRange, filter *filter) error {
	conjunct := &r.conjuncts[filter.conjunct]
	if filter.Evaluator == nil {
		filter.Evaluator = r.worker.Env.NewEvaluator(r.worker.Memory, conjunct.predicate, r.layout)
		r.worker.Defer(filter.Close)
	}
	seen := w.batch.Len
	start := time.Now()
	err := r.apply(w, filter.Evaluator, conjunct.slots)
	filter.record(seen, w.batch.Len, time.Since(start))
	// Of a batch that has grown, each row that passed makes at most one batch's worth fruitful.
	fruitful := min(w.n, w.batch.Len*r.group.batchRows)
	filter.barren, filter.fruitful = filter.barren+int64(w.n-fruitful), filter.fruitful+int64(fruitful)
	// An optional conjunct that fails or removes little is dropped: a later operator applies
	// it anyway.
	if conjunct.optional && (fault.KindOf(err) == fault.Value || err == nil && filter.isIneffective()) {
		r.dropped |= 1 << filter.conjunct
		return nil
	}
	return err
}

// apply narrows w to the rows that pass a predicate on the given slots.
func (r *rowReader) apply(w *rowRange, predicate *expr.Evaluator, slots []int) error {
	if err := r.load(w, slots...); err != nil {
		return err
	}
	arena := r.worker.Arena
	passed, err := predicate.Select(arena, w.batch)
	if err != nil || len(passed) == w.batch.Len {
		return err
	}
	w.batch = w.batch.Take(arena, passed)
	if w.selection == nil {
		w.selection = passed
	} else {
		rows := memory.Alloc[int32](arena, len(passed))
		vector.Gather(rows, w.selection, passed)
		w.selection = rows
	}
	return nil
}
