package exec

import (
	"cmp"
	"time"

	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// idleCheckInterval is how often an upload that awaits its client checks whether others need its memory.
const idleCheckInterval = 200 * time.Millisecond

// uploadScan yields an upload's rows. It is one morsel, as only one goroutine can read from a client.
func uploadScan(q *pipeline.Query, node *plan.UploadScan, next Upload) pipeline.Operator {
	return func(out pipeline.Sink) error {
		q.Memory.MarkUnrepeatable()
		return q.Run(1, func(w *pipeline.Worker, push pipeline.Push) func(int) error {
			return func(int) error {
				for {
					batch, err := awaitBatch(w, next)
					if err != nil || batch == nil {
						return err
					}
					for i, column := range node.Output {
						if column.Type == types.Unknown {
							batch.Columns[i] = batch.Columns[i].As(types.Unknown)
						}
					}
					if err := w.PushAll(push, batch); err != nil {
						return err
					}
					// A Reset would leave strings that keep the client's last message in memory.
					w.Arena.Close()
					w.CloseScratchArenas()
				}
			}
		}, out)
	}
}

// awaitBatch returns an upload's next batch. If that is slow to come while others need memory, the
// operators above move their rows to disk.
func awaitBatch(w *pipeline.Worker, next Upload) (*vector.Batch, error) {
	var batch *vector.Batch
	arena, arrived := w.Arena, make(chan error, 1)
	go func() {
		var err error
		defer func() { arrived <- err }()
		defer fault.Recover(&err)
		batch, err = next(arena)
	}()
	checks := time.NewTicker(idleCheckInterval)
	defer checks.Stop()
	var failure error
	for {
		w.ReleaseCore()
		select {
		case err := <-arrived:
			return batch, cmp.Or(failure, err, w.Yield())
		case <-checks.C:
			if w.Spill.IsWantedBack(w.Query.Memory.Used()) {
				checks.Stop()
				failure = w.Shed()
			}
		}
	}
}
