// Package index has the data-skipping indexes that the server builds for files which lack them, and keeps
// in the disk cache.
//
// An index cuts each row group of a column into zones, and has a synopsis of each:
//
//   - a value index has a bloom filter of the zone's values, for = and IN (filter.go);
//   - an n-gram index has one of its text's n-grams, for LIKE and regular expressions (ngram.go);
//   - a zone map has its least and greatest value (zonemap.go).
//
// A row group's synopses are filed under the identity of its file's contents, so they stay right
// whatever happens to the table. A file that has none is simply read.
//
// The synopses of many files share a pack, which is one entry of the disk cache (pack.go). Its filters
// are interleaved, so one read tests a value against all of its zones, and a lookup in 100,000 files
// opens a few packs. New files get new packs. Compaction merges small ones, and rewrites those that
// have synopses of files which are gone (compact.go).
package index

import (
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/shearwater-sql/shearwater/catalog/evolution"
	"github.com/shearwater-sql/shearwater/catalog/resident"
	"github.com/shearwater-sql/shearwater/internal/cache"
	"github.com/shearwater-sql/shearwater/internal/cache/disk"
	"github.com/shearwater-sql/shearwater/internal/types"
)

// A Kind says what an index knows of each zone.
type Kind uint8

// The kinds, from the cheapest to consult to the dearest.
const (
	ZoneMap Kind = iota
	Values
	Ngrams
	KindCount
)

func (k Kind) String() string { return [...]string{"zone map", "value index", "n-gram index"}[k] }

// Suits reports whether a column of some type can have this kind of index.
func (k Kind) Suits(t *types.Type) bool {
	switch k {
	case Ngrams:
		return t.Kind == types.TextKind
	case Values:
		return !t.IsNested() && t.Kind != types.BoolKind
	default:
		return !t.IsNested()
	}
}

// CanHold reports whether an index can describe a column as one file supplies it.
func CanHold(source evolution.Source) bool {
	return source.Stored != nil && source.Compatibility() < evolution.Cast
}

const (
	// An index is built once wantsToBuild queries could have used it.
	wantsToBuild = 2
	// It is dropped once it has been of little use to usesToDrop queries in a row, or to trialUses if it has
	// never paid. Building it again then takes backoffFactor times as many wants as last time.
	usesToDrop, trialUses, backoffFactor = 1000, 32, 32
	// A build that fails is tried again after a delay within these.
	minRetryDelay, maxRetryDelay = 5 * time.Second, time.Hour
)

// A Set is the indexes of one table. It is safe for concurrent use. A nil Set has none.
type Set struct {
	table    string
	folder   *disk.Folder
	resident *resident.Entry

	mu      sync.Mutex
	indexes map[indexName]*Index
}

type indexName struct {
	column, typeName string
	kind             Kind
}

func (n indexName) source() disk.Source { return disk.NewSource(n.column, n.typeName, int64(n.kind)) }

// NewSet returns the indexes in a table's folder, which may be nil. Their tables of contents are part of
// the table's metadata in memory.
func NewSet(table string, folder *disk.Folder, metadata *resident.Entry) *Set {
	if folder == nil {
		return nil
	}
	return &Set{table: table, folder: folder, resident: metadata, indexes: map[indexName]*Index{}}
}

// Of returns a column's index of some kind, which may be empty. It returns nil if there can be none.
func (s *Set) Of(column types.Field, kind Kind) *Index {
	if s == nil || !kind.Suits(column.Type) {
		return nil
	}
	name := indexName{column.Name, column.Type.String(), kind}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.indexes[name] == nil {
		s.indexes[name] = &Index{
			Kind: kind, Column: column, set: s, source: name.source(), writing: semaphore.NewWeighted(1),
			wantsNeeded: wantsToBuild,
		}
	}
	return s.indexes[name]
}

// Built returns those indexes of some columns that are not empty.
func (s *Set) Built(columns []types.Field) (built []*Index) {
	if s == nil || s.folder.IsEmpty() {
		return nil
	}
	for _, column := range columns {
		for kind := range KindCount {
			if s.folder.Names(disk.IndexPack, indexName{column.Name, column.Type.String(), kind}.source()) != nil {
				built = append(built, s.Of(column, kind))
			}
		}
	}
	return built
}

// Unload frees the memory of the tables of contents, which are read again when they are needed.
func (s *Set) Unload() {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, x := range s.indexes {
		x.view.Swap(nil).release()
	}
}

// An Index is one kind of synopsis of one column. It is safe for concurrent use.
type Index struct {
	Kind   Kind
	Column types.Field

	set    *Set
	source disk.Source
	view   atomic.Pointer[View]
	// loading is held to replace view.
	loading sync.Mutex
	// writing is held to add or remove packs. waiting counts the statements that wait for it.
	writing *semaphore.Weighted
	waiting atomic.Int32

	mu                 sync.Mutex
	wants, wantsNeeded int
	lastWantedBy       cache.QueryID
	usage              Usage
	uselessInARow      int
	// onTrial means that queries had the index built, and it has yet to pay. isRequested means that a user did.
	onTrial, isRequested bool
	retryAt              time.Time
	retryDelay           time.Duration
}

// Usage is what an index has done since the server started.
type Usage struct {
	// Scans counts those that consulted it, and RowsSkipped what they then did not read.
	Scans       int64 `json:"scans"`
	RowsSkipped int64 `json:"rows_skipped"`
}

// Usage returns the index's counts so far.
func (x *Index) Usage() Usage {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.usage
}

// Want records that a query read rows which the index might have ruled out, had it covered them. It
// reports whether the index should now be built for those.
func (x *Index) Want(query cache.QueryID) bool {
	exists := x.packNames() != nil
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.lastWantedBy != query {
		x.wants, x.lastWantedBy = x.wants+1, query
	}
	x.onTrial = x.onTrial || !exists && !x.isRequested
	return (exists || x.wants >= x.wantsNeeded) && time.Now().After(x.retryAt)
}

// Request records that a user has asked for the index, which spares it the trial.
func (x *Index) Request() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.uselessInARow, x.onTrial, x.isRequested = 0, false, true
}

// RecordBuild notes how a build that queries wanted has ended. Each failure in a row doubles the wait for the next.
func (x *Index) RecordBuild(succeeded bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.retryDelay = min(max(2*x.retryDelay, minRetryDelay), maxRetryDelay)
	if succeeded {
		x.retryDelay = 0
	}
	x.retryAt = time.Now().Add(x.retryDelay)
}

// RecordUse counts a scan that consulted the index, and drops an index that does not pay for itself.
func (x *Index) RecordUse(paid bool, rowsSkipped int64) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.usage.Scans++
	x.usage.RowsSkipped += rowsSkipped
	x.uselessInARow++
	if paid {
		x.uselessInARow, x.onTrial = 0, false
	}
	if (x.uselessInARow >= usesToDrop || x.onTrial && x.uselessInARow >= trialUses) && x.writing.TryAcquire(1) {
		defer x.writing.Release(1)
		slog.Info("dropped an index that skipped little", "table", x.set.table, "column", x.Column.Name, "kind", x.Kind)
		x.set.folder.Remove(x.packNames()...)
		x.view.Swap(nil).release()
		x.isRequested = false
		x.uselessInARow, x.wants, x.wantsNeeded = 0, 0, min(x.wantsNeeded*backoffFactor, 1<<20)
	}
}

func (x *Index) packNames() []disk.Name { return x.set.folder.Names(disk.IndexPack, x.source) }

// View returns what the index now covers, or nil if it is empty or memory has no room for its contents.
func (x *Index) View() *View {
	if x == nil {
		return nil
	}
	names := x.packNames()
	if v := x.view.Load(); v != nil && slices.Equal(v.names, names) {
		return v.ifUsable()
	}
	if names == nil {
		x.view.Swap(nil).release()
		return nil
	}
	x.loading.Lock()
	defer x.loading.Unlock()
	v := x.view.Load()
	if v == nil || !slices.Equal(v.names, names) {
		v = x.loadView(names, v)
		x.view.Swap(v).release()
	}
	return v.ifUsable()
}
