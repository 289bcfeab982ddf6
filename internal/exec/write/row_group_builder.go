package write

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/shearwater-sql/shearwater/catalog/delta"
	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	parquet "github.com/shearwater-sql/shearwater/internal/parquet/write"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

const (
	// groupRows is the default size of a row group: one morsel of a scan. A row group ends early if its
	// rows take groupBytes of memory.
	groupRows  = 128 << 10
	groupBytes = 128 << 20
	// One row group may take 1/groupsPerBudget of the memory budget, and all that are being encoded
	// 1/backlogsPerBudget.
	groupsPerBudget, backlogsPerBudget = 24, 8
)

// A section identifies a run of consecutive rows that may be written to the same file.
type section struct {
	partition delta.Partition
	tag       layoutTag
	// source is the file that the rows come from, if files are rewritten one for one.
	source int64
}

// A rowGroupBuilder cuts rows into row groups, has them encoded, and hands them to a fileWriter. Only one
// goroutine at a time may give it rows.
type rowGroupBuilder struct {
	query *pipeline.Query
	// ctx ends if any of tasks fails.
	ctx   context.Context
	tasks *errgroup.Group

	sectionOf func(batch *vector.Batch, row int) (section, error)
	// fields are the files' columns, and indexes are their positions in a batch.
	fields  []types.Field
	indexes []int
	bloom   []string

	maxRows  int
	maxBytes int64
	backlog  *semaphore.Weighted
	groups   chan *rowGroup
	open     *rowGroup
	// lastWasFull is whether the last group had maxRows, in which case the next reserves as many.
	lastWasFull bool
	rows        int64
}

// A rowGroup holds buffered rows until they are encoded, and then the encoded columns.
type rowGroup struct {
	section
	rows     int
	arena    *memory.Arena
	builders []*vector.Builder

	// encoded is closed once columns are complete, and release frees them.
	encoded chan struct{}
	columns []*parquet.Column
	release func()
}

// writeFiles adds rows to the transaction as data files, in order, and returns their count. The rows have
// the table's columns first, and those of one section are consecutive.
func (w *write) writeFiles(
	rows pipeline.Operator, sectionOf func(batch *vector.Batch, row int) (section, error),
) (_ int64, err error) {
	d, share := w.tx.Definition(), w.query.Memory.Limit()/groupsPerBudget
	p := &rowGroupBuilder{
		query: w.query, sectionOf: sectionOf, bloom: d.Layout.Bloom, maxRows: groupRows,
		maxBytes: min(groupBytes, share),
		backlog:  semaphore.NewWeighted(w.query.Memory.Limit() / backlogsPerBudget),
		groups:   make(chan *rowGroup, w.query.Workers),
	}
	if d.Layout.RowGroupRows > 0 {
		p.maxRows, p.maxBytes = int(d.Layout.RowGroupRows), share
	}
	for i, column := range d.Columns {
		if !slices.Contains(d.PartitionBy, column.Name) {
			p.fields, p.indexes = append(p.fields, column.Field), append(p.indexes, i)
		}
	}
	ctx, cancel := context.WithCancelCause(w.query.Context)
	defer cancel(nil)
	p.tasks, p.ctx = errgroup.WithContext(ctx)
	spawn(p.tasks, func() error { return w.newFileWriter(p.ctx, p.fields).run(p.groups) })
	// No task may outlive this call, or an abort would miss its file.
	err = p.addAll(rows)
	if err != nil {
		cancel(err)
	}
	close(p.groups)
	err = cmp.Or(err, p.tasks.Wait())
	return p.rows, err
}

// spawn runs a task in a group, and turns its panic into an error.
func spawn(tasks *errgroup.Group, task func() error) {
	tasks.Go(func() (err error) {
		defer fault.Recover(&err)
		return task()
	})
}

func (p *rowGroupBuilder) addAll(rows pipeline.Operator) (err error) {
	defer fault.Recover(&err)
	if err := rows(p.sink); err != nil {
		return err
	}
	return p.flush()
}

// sink returns the Push that passes batches to add in morsel order. Batches that arrive early are
// copied and buffered.
func (p *rowGroupBuilder) sink(w *pipeline.Worker) pipeline.Push {
	w.OnIdle(func() error { return w.Send(pipeline.OrderedOutput{Deliver: p.flush, Discard: func() {}}) })
	return func(batch *vector.Batch) error {
		var held *memory.Arena
		if !w.HasTurn() {
			held = memory.NewArena(w.Memory.Child())
			original := batch.Columns
			batch = &vector.Batch{Len: batch.Len}
			for _, column := range original {
				batch.Columns = append(batch.Columns, column.Clone(held))
			}
		}
		return w.Send(pipeline.OrderedOutput{Bytes: held.Account().Used(), Discard: func() { free(held) },
			Deliver: func() error {
				defer free(held)
				return p.add(batch)
			}})
	}
}

// free closes an arena and the account that only it uses.
func free(arena *memory.Arena) {
	arena.Close()
	arena.Account().Close()
}

func (p *rowGroupBuilder) add(batch *vector.Batch) error {
	for start := 0; start < batch.Len; {
		current, err := p.sectionOf(batch, start)
		if err != nil {
			return err
		}
		// A row whose section cannot be computed ends this run, and reports its error as the first row of the next.
		differs := func(i int) bool { other, err := p.sectionOf(batch, start+i); return err != nil || other != current }
		n := batch.Len - start
		if differs(n - 1) {
			n = sort.Search(n, differs)
		}
		stored := &vector.Batch{Len: batch.Len, Columns: pipeline.Pick(batch.Columns, p.indexes)}
		if err := p.addSection(current, stored.Slice(start, start+n)); err != nil {
			return err
		}
		start += n
	}
	return context.Cause(p.ctx)
}

func (p *rowGroupBuilder) addSection(current section, rows *vector.Batch) error {
	for start := 0; start < rows.Len; {
		if g := p.open; g == nil || g.section != current || p.isFull(g) {
			if err := p.flush(); err != nil {
				return err
			}
			p.open = p.newGroup(current)
		}
		// A row group at most doubles in one step, so that huge rows cannot overshoot its byte limit by much.
		g := p.open
		n := min(rows.Len-start, p.maxRows-g.rows, g.rows+1)
		for i, column := range rows.Columns {
			g.builders[i].Append(column.Slice(start, start+n))
		}
		g.rows, start = g.rows+n, start+n
	}
	return nil
}

func (p *rowGroupBuilder) isFull(g *rowGroup) bool {
	return g.rows == p.maxRows || g.arena.Account().Used() >= p.maxBytes
}

func (p *rowGroupBuilder) newGroup(current section) *rowGroup {
	g := &rowGroup{section: current, arena: memory.NewArena(p.query.Memory.Child()), encoded: make(chan struct{})}
	for i, field := range p.fields {
		g.builders = append(g.builders, vector.NewBuilder(g.arena, field.Type))
		if p.lastWasFull {
			g.builders[i].Reserve(p.maxRows)
		}
	}
	return g
}

// flush starts encoding the open row group. It waits while too many bytes are being encoded, which is the
// write's backpressure.
func (p *rowGroupBuilder) flush() error {
	g := p.open
	if g == nil {
		return nil
	}
	bytes := g.arena.Account().Used()
	p.open = nil
	p.rows += int64(g.rows)
	p.lastWasFull = g.rows == p.maxRows && bytes < p.maxBytes
	weight := min(bytes, p.query.Memory.Limit()/backlogsPerBudget)
	if p.backlog.Acquire(p.ctx, weight) != nil {
		return context.Cause(p.ctx)
	}
	g.release = func() {
		for _, column := range g.columns {
			column.Close()
		}
		p.backlog.Release(weight)
	}
	select {
	case p.groups <- g:
		spawn(p.tasks, func() error { return p.encode(g) })
		return nil
	case <-p.ctx.Done():
		return context.Cause(p.ctx)
	}
}

// encode encodes a row group's columns in parallel, in a pipeline that runs beside the one that brings the
// rows.
func (p *rowGroupBuilder) encode(g *rowGroup) error {
	q := p.query.Fork(p.ctx)
	g.columns = make([]*parquet.Column, len(p.fields))
	err := q.Run(len(p.fields), func(*pipeline.Worker, pipeline.Push) func(int) error {
		return func(i int) (err error) {
			g.columns[i], err = parquet.Encode(q.Memory, g.builders[i].Vector(),
				slices.Contains(p.bloom, p.fields[i].Name))
			return err
		}
	}, pipeline.Discard)
	if err != nil {
		return err
	}
	g.builders = nil
	free(g.arena)
	close(g.encoded)
	return nil
}
