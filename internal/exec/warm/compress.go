package warm

import (
	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/optimization"
	"github.com/shearwater-sql/shearwater/internal/parquet"
)

// Cached text is compressed once less than 1/crowdedFraction of the cache is free, until
// 1/roomyFraction is. While there is room, it is left in the form that is quickest to read.
const crowdedFraction, roomyFraction = 8, 3

// relieveCrowding queues the compression of cached text, if the cache is nearly full.
func (w *Warmer) relieveCrowding(q *pipeline.Query) {
	hasLessThan := func(fraction int64) bool { return w.data.Room() < w.data.Capacity()/fraction }
	if !q.Enabled(optimization.TextCompression) || !hasLessThan(crowdedFraction) {
		return
	}
	// Unless pages have been cached since, the last attempt left nothing to do.
	if added := w.data.Added(); w.addedWhenCompressed.Swap(added) != added {
		// It is urgent, since it makes room for the others.
		w.enqueue(task{key: w.data, isUrgent: true, run: func() error {
			parquet.CompressCachedText(w.data, func() bool { return hasLessThan(roomyFraction) }, w.pause)
			return nil
		}})
	}
}
