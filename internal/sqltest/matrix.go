package sqltest

import (
	"slices"
	"testing"

	"github.com/shearwater-sql/shearwater/internal/optimization"
)

// Matrix returns the settings under which a query must give one answer.
func Matrix() []Settings {
	return append([]Settings{
		{},
		{NoPruning: true, Workers: 4},
		{BatchRows: 2, Workers: 4, CacheBytes: 1 << 20, Warm: true},
		{BatchRows: 1, Workers: 2, CacheBytes: 2 << 10, Warm: true, OnDisk: true},
		{BatchRows: 1, NoPruning: true, SpillBytes: 1},
		{BatchRows: 3, Workers: 3, SpillBytes: 1},
		{BatchRows: 3, Workers: 3, SpillBytes: 1, Disabled: optimization.All},
	}, optimizationMatrix()...)
}

// without returns settings that disable some optimizations. They have a warmed cache, several
// workers and full batches, which some fast paths need before they engage at all.
func without(disabled ...optimization.Optimization) Settings {
	return Settings{Workers: 4, CacheBytes: 1 << 24, Warm: true, Disabled: disabled}
}

// testedDirectly are the fast paths that never engage under the settings of without, so that
// a row without one would prove nothing. The test named beside each runs with and without it.
var testedDirectly = []optimization.Optimization{
	// They need many batches of groups: hashagg's TestEachWayOfMerging and the tests after it.
	optimization.PartitionedAggregation, optimization.PassThroughAggregation, optimization.ArrayAggregation,
	optimization.RunSpilling,
	// They need more rows than a batch: this package's TestColumnDictionariesGiveTheSameAnswers.
	optimization.DictionaryCodes, optimization.Memoization,
	// It needs a full cache: this package's TestTextIsCompressedWhenTheCacheIsFull.
	optimization.TextCompression,
	// They need a disk cache: this package's TestEachPruningLayerHasASwitch and TestTheDiskCacheHasSwitches.
	optimization.ZoneMapIndexes, optimization.ValueIndexes, optimization.NgramIndexes, optimization.DecodedColumns,
	// It needs a remote store: this package's TestRemoteFilesGiveTheSameAnswers.
	optimization.Prefetching,
	// It needs a build side of 64 batches: join's TestShardedIndex.
	optimization.ShardedJoinBuild,
}

// optimizationMatrix returns settings with every optimization, without each in turn
// except those in testedDirectly, and without any. With -short it has only the first and the last.
func optimizationMatrix() []Settings {
	matrix := []Settings{without()}
	for _, o := range optimization.All {
		if !slices.Contains(testedDirectly, o) && !testing.Short() {
			matrix = append(matrix, without(o))
		}
	}
	return append(matrix, without(optimization.All...))
}
