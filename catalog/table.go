package catalog

import (
	"context"
	"errors"
	"io/fs"
	"sync/atomic"
	"time"

	"github.com/shearwater-sql/shearwater/catalog/evolution"
	"github.com/shearwater-sql/shearwater/catalog/index"
	"github.com/shearwater-sql/shearwater/catalog/listing"
	"github.com/shearwater-sql/shearwater/catalog/refresh"
	"github.com/shearwater-sql/shearwater/catalog/resident"
	"github.com/shearwater-sql/shearwater/internal/cache"
	"github.com/shearwater-sql/shearwater/internal/cache/disk"
	"github.com/shearwater-sql/shearwater/internal/storage"
)

// A table is the series of snapshots of one file or folder.
type table struct {
	*environment
	name, path string
	// conflict is why the table cannot be served at all.
	conflict error
	// namedFormat is empty unless the operator gave one.
	namedFormat TableFormat
	// pinnedVersion, if set, is the version of its log at which the table stays.
	pinnedVersion *int64
	snapshots     *refresh.Refresher[expiringSnapshot]
	emptiness     *refresh.Refresher[bool]
	// wasPlain means that the last listing found no log, so the next need not look for one first.
	wasPlain atomic.Bool
	resident *resident.Entry
	// These are charged for the files and footers, for the log, and for what previous has read since it was taken.
	filesMemory, logMemory *resident.Part
	lazyMemory             atomic.Pointer[resident.Part]
	// probedLog is used only by the listings of emptiness.
	probedLog TableLog
	lister    *listing.Lister
	// disk is the table's folder in the disk cache, or nil. Data files are read through dataStore and cache, which
	// are over it.
	disk      *disk.Folder
	dataStore storage.Store
	cache     *cache.Cache
	indexes   *index.Set
	purger    purger

	// The rest is used only by the listings of snapshots, which calls them one at a time.
	previous *Snapshot // the last that succeeded
	files    map[string]*cachedFile
	common   cachedFile // its _common_metadata
	unifier  evolution.Unifier
	// generation counts the listings whose footers were read.
	generation      int
	loggedOmissions map[listing.Omission]bool
	format          TableFormat
	log             TableLog
}

// An expiringSnapshot is a snapshot that may go out of date without any change in storage.
type expiringSnapshot struct {
	snapshot *Snapshot
	// expires, unless zero, is when the first pending file counts as damaged.
	expires time.Time
}

func newTable(env *environment, name TableName, path string) *table {
	t := &table{
		environment: env, name: name.String(), path: path,
		namedFormat: env.TableFormats[name.String()],
	}
	t.resident = env.residents.NewEntry(t.name, t.evict)
	t.filesMemory, t.logMemory = t.resident.NewPart(), t.resident.NewPart()
	t.disk = env.Disk.Folder(path)
	t.dataStore, t.cache = t.disk.Store(env.Store, disk.FileBytes), env.Cache.Over(t.disk)
	t.indexes = index.NewSet(t.name, t.disk, t.resident)
	t.lister = &listing.Lister{
		Store: env.Store, Table: t.name, ReadAll: t.namedFormat == Parquet, CheckMemory: t.resident.Check,
	}
	t.unifier.Memory = env.Memory
	t.snapshots = refresh.New(env.refresh, t.list, func(v expiringSnapshot, err error) bool {
		if err != nil {
			return errors.Is(err, resident.ErrTooLarge) // finding that out again would take long
		}
		return !v.snapshot.stale.Load() && (v.expires.IsZero() || time.Now().Before(v.expires))
	})
	onDemand := env.refresh
	onDemand.Background = nil
	t.emptiness = refresh.New(onDemand, t.listEmptiness, func(_ bool, err error) bool { return err == nil })
	return t
}

func (t *table) snapshot(ctx context.Context) (*Snapshot, error) {
	if t.conflict != nil {
		return nil, t.conflict
	}
	t.resident.Touch()
	v, err := t.snapshots.Get(ctx)
	t.purgeLater(v.snapshot, err)
	return v.snapshot, err
}

// invalidate makes the table's next use list all of its files again.
func (t *table) invalidate() {
	t.snapshots.Invalidate()
	t.emptiness.Invalidate()
}

// close releases the memory of a table that is gone. Queries that have it may still finish.
func (t *table) close() {
	t.invalidate()
	t.filesMemory.Close()
	t.logMemory.Close()
	t.lazyMemory.Load().Close()
	t.indexes.Unload()
}

// list detects the table's format, and returns the listing that its snapshots come from.
func (t *table) list(ctx context.Context, watch storage.Watch) (refresh.Listing[expiringSnapshot], error) {
	root, err := watch.Stat(ctx, t.path)
	if errors.Is(err, fs.ErrNotExist) {
		t.purgeLater(nil, nil)
	}
	if err != nil {
		return nil, err
	}
	format := t.namedFormat
	if format == "" && !t.wasPlain.Load() {
		format, err = listing.DetectFormat(ctx, watch, root)
		if err == nil && format.IsPlain() {
			err = listing.CheckNotWithinTable(ctx, t.Store, root)
		}
		if err != nil {
			return nil, err
		}
	}
	if !format.IsPlain() {
		return refresh.FullReload[expiringSnapshot](func(ctx context.Context) (expiringSnapshot, error) {
			return t.readLog(ctx, watch, format)
		}), nil
	}
	tree, err := t.lister.List(ctx, watch, root)
	t.wasPlain.Store(err == nil)
	if errors.Is(err, refresh.ErrReload) {
		return t.list(ctx, watch)
	}
	if err != nil {
		return nil, err
	}
	return plainListing{tree, t}, nil
}
