package scan

import (
	"github.com/shearwater-sql/shearwater/catalog/index"
	"github.com/shearwater-sql/shearwater/internal/optimization"
)

// fastPaths says which optimizations a scan uses. Package optimization describes each.
type fastPaths struct {
	pruning bool

	partitions, partitionIndex, fileStats, rowGroupStats bool
	bloomFilters, pageIndex, dictionaries                bool
	topN, lazyColumns, adaptiveBatchSize                 bool

	adaptiveFilterOrder, splitRowGroups, parallelColumns bool
	partialDecompression, pageCompaction, prefetching    bool

	indexes [index.KindCount]bool
}

func newFastPaths(disabled optimization.Disabled) fastPaths {
	on := func(o optimization.Optimization) bool { return !disabled.Has(o) }
	pruning := on(optimization.Pruning)
	return fastPaths{
		pruning:           pruning,
		partitions:        pruning && on(optimization.PartitionPruning),
		partitionIndex:    pruning && on(optimization.PartitionIndex),
		fileStats:         pruning && on(optimization.FilePruning),
		rowGroupStats:     pruning && on(optimization.RowGroupPruning),
		bloomFilters:      pruning && on(optimization.BloomFilterPruning),
		pageIndex:         pruning && on(optimization.PageIndexPruning),
		dictionaries:      pruning && on(optimization.DictionaryPruning),
		topN:              pruning && on(optimization.TopNPruning),
		lazyColumns:       pruning && on(optimization.LazyColumnReads),
		adaptiveBatchSize: pruning && on(optimization.AdaptiveBatchSize),

		adaptiveFilterOrder:  on(optimization.AdaptiveFilterOrder),
		splitRowGroups:       on(optimization.RowGroupSplitting),
		parallelColumns:      on(optimization.ParallelColumnReads),
		partialDecompression: on(optimization.PartialDecompression),
		pageCompaction:       on(optimization.PageCompaction),
		prefetching:          on(optimization.Prefetching),

		indexes: [...]bool{
			index.ZoneMap: pruning && on(optimization.ZoneMapIndexes),
			index.Values:  pruning && on(optimization.ValueIndexes),
			index.Ngrams:  pruning && on(optimization.NgramIndexes),
		},
	}
}

// restrictForTopN turns off what does not suit a scan that reads its best zones first.
func (f *fastPaths) restrictForTopN() {
	// The bound is checked before each batch, and tightens fastest if batches are small.
	f.adaptiveBatchSize = false
	// A zone map's zones are smaller than pages, so out of order each would decode its page again.
	f.indexes[index.ZoneMap] = false
}

// restrictForPrefetching turns off what would read other pages than those that were
// prefetched, or in another order, and so cost requests.
func (f *fastPaths) restrictForPrefetching() {
	f.adaptiveFilterOrder = false
	f.adaptiveBatchSize = false
}
