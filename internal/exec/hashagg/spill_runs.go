package hashagg

import (
	"slices"

	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/exec/radix"
	"github.com/shearwater-sql/shearwater/internal/exec/spill"
)

const (
	// A shortage sends 1/spilledRunsDivisor of the runs to disk, so an input that nearly fits mostly stays.
	spilledRunsDivisor = 3
	// The rest follow at the end if the disk has more than maxSpilledPerHeldRow times their rows.
	maxSpilledPerHeldRow = 16
)

// spilledRuns are the rows of runs that went to disk as they were, by partition and then by feed. Where
// grouping would reduce them little, that spares grouping them twice and partitioning them again.
type spilledRuns [radix.Fanout][]*spill.File

// startSpillingRuns starts a drain that sends the first 1/divisor of each feed's runs to disk.
func (p *partitions) startSpillingRuns(divisor int) {
	p.draining = &drain{runs: make(runsByFeed, len(p.runs)), spillsRuns: true, done: make(chan struct{})}
	for number, runs := range p.runs {
		count := (len(runs) + divisor - 1) / divisor
		p.draining.runs[number], p.runs[number] = runs[:count], slices.Clone(runs[count:])
		for _, run := range runs[:count] {
			p.runBytes -= run.Bytes()
			p.runRows -= run.Rows()
			p.spilledRows += run.Rows()
		}
	}
}

// spillRuns appends one partition of runs to its files.
func (p *partitions) spillRuns(w *pipeline.Worker, runs runsByFeed, partition int) error {
	if p.onDisk[partition] == nil {
		for _, f := range p.feeds {
			p.onDisk[partition] = append(p.onDisk[partition], p.q.Spill.NewFile(f.types))
		}
	}
	for number, f := range p.feeds[:len(runs)] {
		for reader := radix.NewReader(f.types, runs[number], partition); reader.More(); {
			err := w.WithScratchArena(func() error {
				return p.onDisk[partition][number].Write(w.Arena, reader.Next(w.Arena, p.q.BatchRows))
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// loadSpilledRuns adds a partition's files to a table, and frees them. What does not fit in memory goes to overflow.
func (p *partitions) loadSpilledRuns(w *pipeline.Worker, t *groupTable, partition int, overflow *spiller) error {
	for number, file := range p.onDisk[partition] {
		if err := p.feeds[number].addFile(w, t, file, overflow); err != nil {
			return err
		}
		file.Close()
	}
	return nil
}
