// Package optimization names every optimizer pass and fast path, so that each can
// be switched off.
//
// None of them may change an answer. The SQL tests check that by running without each
// in turn, and without all at once. A benchmark can measure one against its absence.
//
// To add one, declare its constant, list it in All, and test Env.Disabled.Has once for
// each query or operator. A test fails if a constant is not listed or never consulted.
package optimization

import "slices"

// An Optimization is one pass or fast path.
type Optimization string

// The optimizer's passes.
const (
	// CTEMaterialization computes a selective join in a CTE once for all the uses that aggregate it.
	CTEMaterialization Optimization = "cte-materialization"
	// SubquerySimplification turns the common kinds of subquery into plain joins, without the
	// general method of decorrelation.
	SubquerySimplification Optimization = "subquery-simplification"
	// FilterPushdown moves conditions into joins and scans.
	FilterPushdown Optimization = "filter-pushdown"
	// StructFieldPushdown reads only the fields of a struct that a query uses.
	StructFieldPushdown Optimization = "struct-field-pushdown"
	// ColumnPruning reads only the columns that a query uses.
	ColumnPruning Optimization = "column-pruning"
	// JoinOrder orders joins and picks their build sides by estimated cardinality.
	JoinOrder Optimization = "join-order"
	// LimitPushdown stops a scan early under a LIMIT, and makes a sort a top-n.
	LimitPushdown Optimization = "limit-pushdown"
	// TopNFilter lets scans skip the rows that cannot enter a top-n.
	TopNFilter Optimization = "top-n-filter"
	// LateMaterialization reads a top-n's other columns only for the rows that it keeps.
	LateMaterialization Optimization = "late-materialization"
	// WindowTopOne keeps one row of each partition for a filter on row_number() = 1.
	WindowTopOne Optimization = "window-top-one"
	// AggregatePushdown answers count, min and max from footers.
	AggregatePushdown Optimization = "aggregate-pushdown"
	// HashJoin joins on equalities by hashing, in place of a nested loop.
	HashJoin Optimization = "hash-join"
	// BandJoin joins on inequalities by searching the sorted build side.
	BandJoin Optimization = "band-join"
	// DisjunctiveJoin joins on an OR of equalities, or tests a row with NOT IN, by hashing once for each alternative.
	DisjunctiveJoin Optimization = "disjunctive-join"
	// GroupsInMemory holds a whole group in memory, for a percentile or a frame that reaches the end of its partition.
	// A statement that runs out of memory is planned again without it, and then sorts on disk.
	GroupsInMemory Optimization = "groups-in-memory"
	// RuntimeFilters lets a join's build side prune the scans on its probe side.
	RuntimeFilters Optimization = "runtime-filters"
	// DictionaryCodes groups by a column's codes in a cached dictionary of all its values.
	DictionaryCodes Optimization = "dictionary-codes"
	// Memoization computes a function of a column once for each value in such a dictionary.
	Memoization Optimization = "memoization"
	// SumRewrite computes sum(x + c) from sum(x) and count(x).
	SumRewrite Optimization = "sum-rewrite"
	// TopNGroups lets an aggregation drop the groups that cannot enter a top-n.
	TopNGroups Optimization = "top-n-groups"
	// WindowTotals computes aggregates of whole partitions without sorting.
	WindowTotals Optimization = "window-totals"
)

// The scan's fast paths.
const (
	// Pruning is all that a scan does to avoid reading, and is what --no-pruning switches off.
	// Without it, a scan reads every page of the columns that a query mentions. It includes
	// the fast paths from here to AdaptiveBatchSize.
	Pruning Optimization = "pruning"
	// PartitionPruning skips the files whose partition values fail the filter.
	PartitionPruning Optimization = "partition-pruning"
	// PartitionIndex tests blocks of a partition key's values before single files.
	PartitionIndex Optimization = "partition-index"
	// FilePruning skips files by the statistics in a table's log, without reading their footers.
	FilePruning Optimization = "file-pruning"
	// RowGroupPruning skips row groups by the min/max statistics in footers.
	RowGroupPruning Optimization = "row-group-pruning"
	// BloomFilterPruning skips the row groups whose bloom filters lack the wanted values.
	BloomFilterPruning Optimization = "bloom-filter-pruning"
	// PageIndexPruning skips pages by their min/max statistics.
	PageIndexPruning Optimization = "page-index-pruning"
	// DictionaryPruning skips the row groups in whose dictionaries no value passes the filter.
	DictionaryPruning Optimization = "dictionary-pruning"
	// ZoneMapIndexes builds and uses the min/max of each batch of a column that has no page index.
	ZoneMapIndexes Optimization = "zone-map-indexes"
	// ValueIndexes builds and uses a filter of the values in each page.
	ValueIndexes Optimization = "value-indexes"
	// NgramIndexes builds and uses a filter of the n-grams in each page of text.
	NgramIndexes Optimization = "n-gram-indexes"
	// TopNPruning reads the best zones for a top-N first, and skips those that cannot enter it.
	TopNPruning Optimization = "top-n-pruning"
	// LazyColumnReads is late materialization within a scan: a column is decoded only for the
	// rows that have passed the filter so far.
	LazyColumnReads Optimization = "lazy-column-reads"
	// AdaptiveBatchSize filters more rows at a time while few pass.
	AdaptiveBatchSize Optimization = "adaptive-batch-size"

	// AdaptiveFilterOrder moves first the conjuncts that turn out to remove rows most cheaply.
	AdaptiveFilterOrder Optimization = "adaptive-filter-order"
	// RowGroupSplitting shares a large row group among workers.
	RowGroupSplitting Optimization = "row-group-splitting"
	// ParallelColumnReads decodes the first pages of several columns on idle cores.
	ParallelColumnReads Optimization = "parallel-column-reads"
	// PartialDecompression decompresses a large zstd page only as far as a lookup needs.
	PartialDecompression Optimization = "partial-decompression"
	// PageCompaction re-encodes a page for the cache, in a form that is quicker to read.
	PageCompaction Optimization = "page-compaction"
	// Prefetching fetches a remote file's pages ahead of their use, in few requests.
	Prefetching Optimization = "prefetching"
	// CacheWarming loads the rest of a column that queries keep reading, while the server is idle.
	CacheWarming Optimization = "cache-warming"
	// DecodedColumns keeps those columns in the disk cache, in the form that is quickest to read.
	DecodedColumns Optimization = "decoded-columns"
	// TextCompression compresses cached text, likewise, when the cache is nearly full.
	TextCompression Optimization = "text-compression"
)

// The hash table's fast paths, which joins, aggregates and windows share.
const (
	// PerfectHash finds dense keys by indexing an array.
	PerfectHash Optimization = "perfect-hash"
	// RankBitmap finds a join's less dense keys by their rank in a bitmap.
	RankBitmap Optimization = "rank-bitmap"
	// KeyPrescan reads a join's build keys first, to choose the table's layout once.
	KeyPrescan Optimization = "key-prescan"
	// SortedKeys groups without an index for as long as keys arrive sorted.
	SortedKeys Optimization = "sorted-keys"
	// KeyRuns looks up a run of equal keys once.
	KeyRuns Optimization = "key-runs"
	// ShortKeys compares only the tags of 32-bit keys, and does not pack a single integer.
	ShortKeys Optimization = "short-keys"
	// SingleTextKey uses a lone text key's interned number as its key number.
	SingleTextKey Optimization = "single-text-key"
	// DictionaryKeys hashes a dictionary's values once, and returns text keys as a dictionary.
	DictionaryKeys Optimization = "dictionary-keys"
)

// The join's fast paths.
const (
	// UniqueJoinKeys probes without listing pairs when no build key repeats.
	UniqueJoinKeys Optimization = "unique-join-keys"
	// KeysOnlyJoin tests only for a key's presence in a semi, anti or mark join.
	KeysOnlyJoin Optimization = "keys-only-join"
	// SemiJoinEarlyExit stops pairing a probe row at its first match.
	SemiJoinEarlyExit Optimization = "semi-join-early-exit"
	// ShardedJoinBuild indexes a large build side on several workers.
	ShardedJoinBuild Optimization = "sharded-join-build"
	// ConcurrentPipelines computes build sides, and the aggregations in a union, ahead of their turn.
	ConcurrentPipelines Optimization = "concurrent-pipelines"
	// SharedBuildStrings copies each dictionary string of a build side once.
	SharedBuildStrings Optimization = "shared-build-strings"
	// RuntimeFilterInList lists a few build keys in a runtime filter.
	RuntimeFilterInList Optimization = "runtime-filter-in-list"
	// RuntimeFilterBitmap tests dense build keys with an exact bitmap.
	RuntimeFilterBitmap Optimization = "runtime-filter-bitmap"
	// RuntimeFilterBloom tests other build keys with a bloom filter.
	RuntimeFilterBloom Optimization = "runtime-filter-bloom"
)

// The hash aggregate's fast paths.
const (
	// LookupMerge merges a few workers' tables in place, by looking groups up.
	LookupMerge Optimization = "lookup-merge"
	// PartitionedAggregation radix-partitions groups that outgrow the CPU's cache, or many workers' tables.
	PartitionedAggregation Optimization = "partitioned-aggregation"
	// PassThroughAggregation partitions rows without grouping them first, while that reduces little.
	PassThroughAggregation Optimization = "pass-through-aggregation"
	// RunSpilling writes partitioned rows to disk as they are, if grouping them first would reduce them little.
	RunSpilling Optimization = "run-spilling"
	// ArrayAggregation uses a small integer key as the number of its group.
	ArrayAggregation Optimization = "array-aggregation"
	// GroupPresizing grows a table once, to its estimated number of groups.
	GroupPresizing Optimization = "group-presizing"
	// GroupClustering updates each group once for a batch, if its groups are few or its rows come clustered.
	GroupClustering Optimization = "group-clustering"
	// GroupingSetRollup computes a grouping set from a finer one's groups.
	GroupingSetRollup Optimization = "grouping-set-rollup"
	// SharedAggregates lets calls share states and common subexpressions.
	SharedAggregates Optimization = "shared-aggregates"
	// CaseAsFilter computes sum(CASE WHEN c THEN x END) as a FILTER.
	CaseAsFilter Optimization = "case-as-filter"
	// DistinctOnlyAggregation skips the plain grouping if every call is DISTINCT.
	DistinctOnlyAggregation Optimization = "distinct-only-aggregation"
)

// The sort's and the window's fast paths.
const (
	// RadixSort sorts normalized keys by radix, in place of comparing rows.
	RadixSort Optimization = "radix-sort"
	// DisjointRuns merges without the tie-breaking key if runs do not interleave.
	DisjointRuns Optimization = "disjoint-runs"
	// TopNThreshold drops the rows that sort after the best Nth row so far.
	TopNThreshold Optimization = "top-n-threshold"
	// StreamingRowNumber computes row_number() OVER () without buffering rows.
	StreamingRowNumber Optimization = "streaming-row-number"
	// StreamingWindow computes a window's large partitions in pieces, on all workers.
	StreamingWindow Optimization = "streaming-window"
	// WindowPrefixScan aggregates whole partitions, or their prefixes, in one pass.
	WindowPrefixScan Optimization = "window-prefix-scan"
	// WindowSegmentTree aggregates sliding frames from a segment tree.
	WindowSegmentTree Optimization = "window-segment-tree"
	// MovingMedian finds a sliding frame's median with a Fenwick tree.
	MovingMedian Optimization = "moving-median"
)

// The fast paths of expressions and aggregate functions.
const (
	// DictionaryEvaluation evaluates an expression of one column once for each entry of its dictionary.
	DictionaryEvaluation Optimization = "dictionary-evaluation"
	// RangeFilters tests comparisons of a number with constants as one branch-free range check.
	RangeFilters Optimization = "range-filters"
	// InSetLookup tests an IN list with a bitmap or a hash table, in place of a binary search.
	InSetLookup Optimization = "in-set-lookup"
	// RowInSearch searches a long list of constant rows, in place of comparing with each.
	RowInSearch Optimization = "row-in-search"
	// StepSearch finds by binary search which of many comparisons of one operand with constants a row passes.
	StepSearch Optimization = "step-search"
	// CaseDictionary gives a CASE whose results are all constants as a dictionary vector.
	CaseDictionary Optimization = "case-dictionary"
	// BatchOverflowChecks computes integers and decimals in tight loops that check for overflow
	// once a batch, or never where the types rule it out.
	BatchOverflowChecks Optimization = "batch-overflow-checks"
	// LikeSpecialization matches a constant LIKE pattern as an equality, a prefix or a substring search.
	LikeSpecialization Optimization = "like-specialization"
	// RegexFastPaths matches a much-used regular expression with a literal prefilter, a DFA or a backtracker.
	RegexFastPaths Optimization = "regex-fast-paths"
	// SharedAggregateStates lets aggregates of the same argument, such as sum and avg, read one state.
	SharedAggregateStates Optimization = "shared-aggregate-states"
	// SingleGroupUpdates reduces a whole batch at once where all its rows have one group.
	SingleGroupUpdates Optimization = "single-group-updates"
	// WordPercentiles keeps the values of a fixed-width type for a percentile as sortable words.
	WordPercentiles Optimization = "word-percentiles"
	// WordMinMax keeps the min or max of a fixed-width type in a machine word.
	WordMinMax Optimization = "word-min-max"
)

// All lists every optimization.
var All = []Optimization{
	// The optimizer's.
	CTEMaterialization,
	SubquerySimplification,
	FilterPushdown,
	StructFieldPushdown,
	ColumnPruning,
	JoinOrder,
	LimitPushdown,
	TopNFilter,
	LateMaterialization,
	WindowTopOne,
	AggregatePushdown,
	HashJoin,
	BandJoin,
	DisjunctiveJoin,
	GroupsInMemory,
	RuntimeFilters,
	SumRewrite,
	Memoization,
	DictionaryCodes,
	TopNGroups,
	WindowTotals,

	// The scan's.
	Pruning, PartitionPruning, PartitionIndex, FilePruning, RowGroupPruning, BloomFilterPruning, PageIndexPruning,
	DictionaryPruning, ZoneMapIndexes, ValueIndexes, NgramIndexes, TopNPruning, LazyColumnReads, AdaptiveBatchSize,
	AdaptiveFilterOrder, RowGroupSplitting, ParallelColumnReads, PartialDecompression, PageCompaction, Prefetching,
	CacheWarming, DecodedColumns, TextCompression,

	// The hash table's.
	PerfectHash, RankBitmap, KeyPrescan, SortedKeys, KeyRuns, ShortKeys, SingleTextKey, DictionaryKeys,

	// The join's.
	UniqueJoinKeys, KeysOnlyJoin, SemiJoinEarlyExit, ShardedJoinBuild, ConcurrentPipelines, SharedBuildStrings,
	RuntimeFilterInList, RuntimeFilterBitmap, RuntimeFilterBloom,

	// The hash aggregate's.
	LookupMerge, PartitionedAggregation, PassThroughAggregation, ArrayAggregation, GroupPresizing, GroupClustering,
	RunSpilling, GroupingSetRollup, SharedAggregates, CaseAsFilter, DistinctOnlyAggregation,

	// The sort's and the window's.
	RadixSort, DisjointRuns, TopNThreshold, StreamingRowNumber, StreamingWindow, WindowPrefixScan, WindowSegmentTree,
	MovingMedian,

	// Those of expressions and aggregate functions.
	DictionaryEvaluation, RangeFilters, InSetLookup, RowInSearch, StepSearch, CaseDictionary, BatchOverflowChecks,
	LikeSpecialization, RegexFastPaths, SharedAggregateStates, SingleGroupUpdates, WordMinMax, WordPercentiles,
}

// Disabled is a set of optimizations that are switched off. Its zero value has none.
type Disabled []Optimization

// Has reports whether o is switched off.
func (d Disabled) Has(o Optimization) bool { return slices.Contains(d, o) }
