package exec

import (
	"context"

	"github.com/shearwater-sql/shearwater/catalog/delta"
	"github.com/shearwater-sql/shearwater/catalog/system"
	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/exec/rowbuffer"
	"github.com/shearwater-sql/shearwater/internal/exec/write"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/vector"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// An Upload waits for more of the rows that a client is sending, and returns nil after the last.
// A batch may have any length. It must stay valid until the next call, before which arena is
// reset. Calls do not overlap, and each must return once the statement's context ends.
type Upload func(arena *memory.Arena) (*vector.Batch, error)

// A WriteInput is what a write needs besides its plan.
type WriteInput struct {
	// Table is the log of the plan's Target.
	Table *delta.Table
	// Upload feeds the plan's UploadScan, if it has one.
	Upload Upload
	// VirtualTables feeds its VirtualScans.
	VirtualTables *system.Reader
	// Progress carries work from an attempt that met a conflict to the next.
	Progress *write.Progress
}

// Write makes one attempt at a statement whose Root is a plan.Write, and returns its count.
// Unlike Run, it succeeds if the write was committed, even if ctx has ended since.
func (e *Engine) Write(ctx context.Context, statement *plan.Statement, in WriteInput) (int64, error) {
	var written write.Result
	err := e.execute(ctx, statement, func(b *builder) (err error) {
		b.upload = in.Upload
		b.virtualTables = in.VirtualTables
		written, err = write.Run(b.query, b, statement.Root.(*plan.Write), in.Table, in.Progress)
		if b.stats != nil {
			b.stats.Add(Stats{RowsRemoved: written.Replaced})
		}
		return err
	})
	return written.Count, err
}

// Build implements write.Engine.
func (b *builder) Build(node plan.Node) pipeline.Operator { return b.build(node) }

// Hold implements write.Engine.
func (b *builder) Hold(input pipeline.Operator, columns []plan.Column) pipeline.Operator {
	held := rowbuffer.New(b.query, columns, input)
	return func(out pipeline.Sink) error {
		defer held.Close()
		return held.Scan(plan.Keep(columns))(out)
	}
}
