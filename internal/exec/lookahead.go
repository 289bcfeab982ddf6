package exec

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/exec/rowbuffer"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/optimization"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

const (
	// With fewer than minLookaheadWorkers, one pipeline keeps them all busy.
	minLookaheadWorkers = 4
	// At most maxRunners inputs run ahead at once, and only while there is room for runnerBytes for each.
	maxRunners  = 4
	runnerBytes = 128 << 20
	// A scan of more than maxBufferedRows keeps many cores busy by itself.
	maxBufferedRows = 2 << 20
)

// A lookahead runs independent pipelines in parallel. It computes the build sides of joins and the
// aggregations in unions before their turn, on the cores that the current pipeline leaves idle.
type lookahead struct {
	query *pipeline.Query
	// ctx is that of the inputs, and ends with the query's last pipeline.
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	inputs  []*earlyInput
	next    int // the first of inputs that no runner has looked at
	runners int
}

// An earlyInput is run by whoever claims it: a runner, into rows, or else its consumer, without a copy.
type earlyInput struct {
	query   *pipeline.Query
	claimed atomic.Bool
	rows    *rowbuffer.RowBuffer
	// filled is closed once a runner has set err and lastTask.
	filled   chan struct{}
	err      error
	lastTask int
}

// buildAhead is build for an input that is read whole or not at all, and so may run before its turn.
// An error in it is reported only if its rows turn out to be needed.
func (b *builder) buildAhead(node plan.Node) pipeline.Operator {
	consumer := b.query
	if consumer.Workers < minLookaheadWorkers || !consumer.Enabled(optimization.ConcurrentPipelines) ||
		!yieldsFewRows(node) || !isIndependent(node) {
		return b.build(node)
	}
	if b.lookahead == nil {
		b.lookahead = &lookahead{query: consumer}
		b.lookahead.ctx, b.lookahead.cancel = context.WithCancel(consumer.Context)
	}
	in := &earlyInput{query: consumer.Fork(b.lookahead.ctx), filled: make(chan struct{})}
	b.query = in.query
	operator := b.build(node)
	b.query = consumer
	in.rows = rowbuffer.New(in.query, node.Columns(), operator)
	b.lookahead.add(in)

	return func(out pipeline.Sink) error {
		source, after := operator, []int{consumer.EndTrace()}
		if !in.claimed.CompareAndSwap(false, true) {
			<-in.filled
			defer in.rows.Close()
			if in.err != nil {
				return in.err
			}
			source, after = in.rows.Scan(plan.Keep(node.Columns())), append(after, in.lastTask)
		}
		in.query.BeginTrace("lookahead", after...)
		defer func() { consumer.BeginTrace("lookahead", in.query.EndTrace()) }()
		return source(out)
	}
}

// yieldsFewRows guesses whether it costs little to copy a node's rows, compared with computing them.
func yieldsFewRows(node plan.Node) bool {
	switch node := node.(type) {
	case *plan.Aggregate:
		return true
	case *plan.Scan:
		return node.Table.Rows <= maxBufferedRows
	case *plan.Project, *plan.Filter, *plan.Limit, *plan.Sort:
		return yieldsFewRows(*node.Inputs()[0])
	case *plan.Join:
		return len(node.Keys) > 0 && yieldsFewRows(node.Left) && yieldsFewRows(node.Right)
	default:
		return false
	}
}

// isIndependent reports whether a subplan reads only tables, and waits for no runtime filter from outside it.
func isIndependent(root plan.Node) bool {
	independent, published := true, map[*plan.RuntimeFilter]bool{nil: true}
	publish := func(filters ...*plan.RuntimeFilter) {
		for _, filter := range filters {
			published[filter] = true
		}
	}
	plan.Walk(root, func(node plan.Node) {
		switch node := node.(type) {
		case *plan.CTEScan, *plan.UploadScan, *plan.VirtualScan:
			independent = false
		case *plan.Join:
			for _, key := range node.Keys {
				publish(key.RuntimeFilters...)
			}
			for _, scalar := range node.ScalarRuntimeFilters {
				publish(scalar.RuntimeFilters...)
			}
		case *plan.Sort:
			publish(node.RuntimeFilters...)
			publish(node.GroupFilter)
		}
	})
	plan.Walk(root, func(node plan.Node) {
		switch node := node.(type) {
		case *plan.Aggregate:
			independent = independent && published[node.TopNFilter]
		case *plan.Scan:
			for _, filter := range node.RuntimeFilters {
				independent = independent && published[filter]
			}
		}
	})
	return independent
}

// startingLookahead returns an operator that sets runners going, and then runs another.
func (b *builder) startingLookahead(operator pipeline.Operator) pipeline.Operator {
	q := b.query
	return func(out pipeline.Sink) error {
		if l := b.lookahead; l != nil {
			task := q.EndTrace()
			q.BeginTrace("lookahead", task)
			l.start(task)
		}
		return operator(out)
	}
}

func (l *lookahead) add(in *earlyInput) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.inputs = append(l.inputs, in)
}

// start starts runners, whose traces follow the given task.
func (l *lookahead) start(after int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for range min(len(l.inputs)-l.next, maxRunners-l.runners) {
		l.runners++
		l.running.Go(func() {
			for in, last := l.claim(), after; in != nil; in, last = l.claim(), in.lastTask {
				in.fill(last)
			}
		})
	}
}

// claim returns the next input for a runner, or nil if the runner is to end.
func (l *lookahead) claim() *earlyInput {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.next < len(l.inputs) && l.ctx.Err() == nil && l.query.Spill.Room() >= int64(l.runners)*runnerBytes {
		l.next++
		if in := l.inputs[l.next-1]; in.claimed.CompareAndSwap(false, true) {
			return in
		}
	}
	l.runners--
	return nil
}

func (in *earlyInput) fill(after int) {
	defer close(in.filled)
	in.query.BeginTrace("lookahead", after)
	defer func() { in.lastTask = in.query.EndTrace() }()
	defer fault.Recover(&in.err)
	in.err = in.rows.Fill()
}

// stop abandons the inputs that were never needed. The lookahead may be nil.
func (l *lookahead) stop() {
	if l == nil {
		return
	}
	l.cancel()
	l.query.Memory.EndWaits()
	l.running.Wait()
	for _, in := range l.inputs {
		in.rows.Close()
	}
}
