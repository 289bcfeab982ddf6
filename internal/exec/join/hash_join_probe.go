package join

import (
	"github.com/shearwater-sql/shearwater/internal/exec/hashtable"
	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/vector"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// A matchState says whether a probe row has matched so far, in three-valued logic. The OR of two
// states is the greater.
type matchState uint8

const (
	noMatch matchState = iota
	unknown
	match
)

// A prober is one worker's state for probing a joinTable.
type prober struct {
	*joinTable
	worker  *pipeline.Worker
	deliver pipeline.Push
	finder  finder
	// alternativeFinders are made as they are needed.
	alternativeFinders map[*alternative]*hashtable.Finder

	output          *pairProjection
	condition, test *predicate
}

// A predicate evaluates an expression over pairs of a probe row and a build row.
type predicate struct {
	*expr.Evaluator
	*pairProjection
}

// A probeBatch is a batch of probe rows, with their progress in matching.
type probeBatch struct {
	*vector.Batch
	// states is nil if the join emits probe rows only in matching pairs.
	states []matchState
	// first and last say which pass of a multiPassJoin this is; both are true in an ordinary
	// join. Match states are final only after the last.
	first, last bool

	// partners has each row's matching build row, or the table's NULL row. It is used in an
	// outer join where no probe row can match twice.
	partners []int32
	// padded counts the probe rows that any other outer join has fully emitted.
	padded int32
}

func (t *joinTable) newProber(w *pipeline.Worker) *prober {
	p := &prober{joinTable: t, worker: w, deliver: t.out(w), finder: t.newFinder(), output: t.newProjection(t.Output)}
	if t.alternatives != nil {
		p.alternativeFinders = map[*alternative]*hashtable.Finder{}
	}
	p.condition, p.test = p.newPredicate(t.Condition), p.newPredicate(t.Test)
	return p
}

func (p *prober) newPredicate(e *expr.Expr) *predicate {
	if e == nil {
		return nil
	}
	columns := columnsOf(e)
	return &predicate{p.worker.Evaluator(e, plan.ColumnIDs(columns)), p.newProjection(columns)}
}

// sink probes a table that holds every build row which its input could match.
func (t *joinTable) sink(w *pipeline.Worker) pipeline.Push {
	p := t.newProber(w)
	return func(batch *vector.Batch) error {
		b := &probeBatch{Batch: batch, first: true, last: true}
		if p.emits.probe != noRows {
			b.states = memory.Zeroed[matchState](w.Arena, batch.Len)
		}
		return p.joinBatch(b)
	}
}

// joinBatch probes the table with one batch, and emits the results.
func (p *prober) joinBatch(b *probeBatch) error {
	arena := p.worker.Arena
	if p.pads() && (p.unique || p.Kind == plan.Single) {
		b.partners = memory.Alloc[int32](arena, b.Len)
		vector.Fill(b.partners, int32(p.rows))
	}
	var err error
	keyed := p.finder.find(arena, p.probe.keysOf(b.Batch), b.Len)
	if p.unique || p.keysOnly {
		err = p.match(b, keyed, int32(b.Len))
	} else {
		err = p.matchRepeated(b, keyed)
	}
	if err != nil {
		return err
	}
	return p.emitProbeRows(b)
}

// match applies the condition to candidate pairs, then records and emits those that pass. Probe
// rows before finished have no more candidates to come.
func (p *prober) match(b *probeBatch, matches pairs, finished int32) error {
	arena := p.worker.Arena
	if p.condition != nil && matches.len > 0 {
		passed, err := p.condition.Select(arena, p.condition.of(arena, b.Columns, p.columns, matches))
		if err != nil {
			return err
		}
		matches = matches.take(arena, passed)
	}
	if p.matched != nil {
		p.matched.add(matches.build)
	}
	if b.states != nil && matches.len > 0 {
		if err := p.recordMatches(b, matches); err != nil {
			return err
		}
	}
	if !p.emits.pairs || b.partners != nil {
		return nil
	}
	if p.pads() && b.last {
		matches = p.pad(b, matches, finished)
	}
	return p.emit(b, matches)
}

// recordMatches updates the match states and partners of the probe rows in matches.
func (p *prober) recordMatches(b *probeBatch, matches pairs) error {
	arena := p.worker.Arena
	rows, states := matches.probeRows(arena), b.states
	if b.partners != nil {
		for i, row := range rows {
			b.partners[row] = matches.build[i]
		}
	}
	switch {
	case p.test != nil:
		results, err := p.test.Eval(arena, p.test.of(arena, b.Columns, p.columns, matches))
		if err != nil {
			return err
		}
		results = results.Flatten(arena)
		for i, isTrue := range vector.Values[bool](results) {
			if results.Nulls != nil && results.Nulls[i] {
				states[rows[i]] = max(states[rows[i]], unknown)
			} else if isTrue {
				states[rows[i]] = match
			}
		}
	case p.Kind == plan.Single:
		for _, row := range rows {
			if states[row] == match {
				return fault.CardinalityViolation.Errorf(
					"more than one row returned by a subquery used as an expression")
			}
			states[row] = match
		}
	default:
		for _, row := range rows {
			states[row] = match
		}
	}
	return nil
}
