package admission

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/shearwater-sql/shearwater/internal/exec"
	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/result"
)

// A trial's allowance counts work done, which a busy machine does not change. A step
// is about one batch. The time limit is only for an object store that is slow to answer.
const (
	trialSteps       = 2048
	trialReadBytes   = 16 << 20
	trialMemoryBytes = 32 << 20
	trialResultBytes = 512 << 10
	trialTime        = 30 * time.Second
	stepsPerCheck    = 8
	// With more than trialWorkers, their buffers alone would use up the allowance.
	trialWorkers = 4
	// crowdedTrialBytes replaces trialMemoryBytes while memory is short.
	crowdedTrialBytes = 6 << 20
)

// Trials take some memory too, so they and small INSERTs have a semaphore of their own.
// Each is brief, and so is the wait for one.
const (
	trialsPerSlot   = 4
	minTrials       = 64
	maxQueuedTrials = 10_000
)

var errHeavy = errors.New("the query needs a slot")

// runTrial runs a query without a slot. If it returns errHeavy, sink has received nothing.
func (p *Permit) runTrial(ctx context.Context, sink result.Sink, run RunFunc) error {
	buffer := &bufferingSink{Sink: sink}
	err := p.withinAllowance(ctx, func(ctx context.Context) error { return run(ctx, buffer) })
	for _, chunk := range buffer.chunks {
		if err == nil {
			err = sink.Send(chunk)
		} else {
			chunk.Data.Release()
		}
	}
	return err
}

// A bufferingSink holds a trial's result back until the trial has succeeded.
type bufferingSink struct {
	result.Sink
	chunks []result.Chunk
	bytes  int64
}

func (b *bufferingSink) Send(chunk result.Chunk) error {
	b.chunks = append(b.chunks, chunk)
	b.bytes += chunk.Bytes
	if b.bytes > trialResultBytes {
		return errHeavy
	}
	return nil
}

// withinAllowance does work, and abandons it with errHeavy once it exceeds a trial's allowance.
func (p *Permit) withinAllowance(ctx context.Context, work func(context.Context) error) error {
	if err := p.wait(ctx, p.controller.trials, false); err != nil {
		return err
	}
	defer p.controller.trials.release(p.query.Subject())
	trial, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	defer time.AfterFunc(trialTime, func() { abandon(errHeavy) }).Stop()
	var steps atomic.Int64
	stats := new(exec.StatsCollector)
	onYield := func() {
		step := steps.Add(1)
		if step%stepsPerCheck != 0 {
			return
		}
		read, peak := stats.Cost()
		crowdsOthers := peak > crowdedTrialBytes && !stats.HasRoomFor(peak)
		if step > trialSteps || read > trialReadBytes || peak > trialMemoryBytes || crowdsOthers {
			abandon(errHeavy)
		}
	}
	err := work(exec.WithOptions(exec.WithStatsCollector(trial, stats), func(o *exec.Options) {
		o.Lane, o.OnYield, o.Workers = pipeline.TrialLane, onYield, min(o.Workers, trialWorkers)
	}))
	wasAbandoned := errors.Is(err, errHeavy) || err != nil && errors.Is(context.Cause(trial), errHeavy)
	// A trial that ran out of memory may have enough once it has waited for a slot. A small one that
	// others crowded out has not proved heavy, and its caller starts it again.
	_, peak := stats.Cost()
	isBlameless := errors.Is(err, memory.ErrCrowded) && peak <= crowdedTrialBytes
	if wasAbandoned || fault.KindOf(err) == fault.Exhausted && !isBlameless {
		return errHeavy
	}
	p.query.AddStats(stats.Stats())
	return err
}
