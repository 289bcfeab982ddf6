package warm

import (
	"errors"

	"github.com/shearwater-sql/shearwater/catalog/index"
	"github.com/shearwater-sql/shearwater/internal/exec/indexer"
	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/exec/scan"
)

// recordIndexWants counts the indexes that a scan lacked, and queues those that have now been wanted enough.
func (w *Warmer) recordIndexWants(q *pipeline.Query, report *scan.Report) {
	table, batchRows := report.Node.Table, q.BatchRows
	for _, want := range report.IndexWants() {
		if !want.Index.Want(q.ID) {
			continue
		}
		w.enqueue(task{key: want.Index, isUrgent: true, run: func() error {
			sweeper := w.sweeper()
			defer sweeper.Memory.Close()
			err := indexer.Extend(table, want, sweeper, batchRows, w.pause)
			if !errors.Is(err, errAbandoned) && !errors.Is(err, index.ErrWanted) {
				want.Index.RecordBuild(err == nil)
			}
			return err
		}})
	}
}
