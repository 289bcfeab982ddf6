// Package cache keeps what was decoded from files, within the memory budget.
//
// It has two tiers, metadata and data, so that a scan cannot evict the indexes that let other
// queries avoid one. Values are immutable, ordinary Go memory: evicting one only forgets it,
// and whoever still uses it keeps it alive.
package cache

import (
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"
	"github.com/maypok86/otter/v2/stats"

	"github.com/shearwater-sql/shearwater/internal/cache/disk"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/storage"
)

const (
	// Metadata may fill 1/metadataFraction of the budget.
	metadataFraction = 16
	// One value may fill 1/valueFraction of its tier.
	valueFraction = 4
	// A shortage frees 1/spareFraction of the budget more than it lacks, since more
	// allocations soon follow.
	spareFraction = 32
	// entryOverhead is roughly what a key and its bookkeeping take.
	entryOverhead = 256
)

// A Key names something decoded from one version of a file. The meaning of the
// other fields is the caller's. Values of different Go types may share a Key
// only if they differ in Kind.
type Key struct {
	Object storage.Object
	Offset int64
	Part   int32
	Kind   int32
}

// ColumnDictionary is the Kind of a value that was built from all the files of a table.
const ColumnDictionary = -1

// A Cache is safe for concurrent use. A nil Cache remembers nothing.
type Cache struct {
	metadata, data *Tier
	disk           *disk.Folder
}

// New returns a cache that holds up to dataBytes of column data. It charges
// budget for what it holds, and gives that up when the budget runs short.
func New(budget *memory.Account, dataBytes int64) *Cache {
	c := &Cache{
		metadata: newTier(budget, budget.Limit()/metadataFraction),
		data:     newTier(budget, min(dataBytes, budget.Limit())),
	}
	if c.data != nil {
		c.data.misses = newDoorkeeper(c.data.capacity)
	}
	budget.OnShortage(func(bytes int64) {
		c.metadata.evict(bytes - c.data.evict(bytes+budget.Limit()/spareFraction))
	})
	return c
}

// Over returns the same cache, with a table's folder in the disk cache under it.
func (c *Cache) Over(folder *disk.Folder) *Cache {
	return &Cache{c.Metadata(), c.Data(), folder}
}

// Disk returns what Over was given.
func (c *Cache) Disk() *disk.Folder {
	if c == nil {
		return nil
	}
	return c.disk
}

// Metadata returns the tier for indexes, bloom filters and page headers.
func (c *Cache) Metadata() *Tier {
	if c == nil {
		return nil
	}
	return c.metadata
}

// Data returns the tier for pages and dictionaries.
func (c *Cache) Data() *Tier {
	if c == nil {
		return nil
	}
	return c.data
}

// Bytes returns the size of the column data that is held.
func (c *Cache) Bytes() int64 {
	if c.Data() == nil {
		return 0
	}
	return c.data.account.Used()
}

// Forget drops all that came from object. It visits every entry, so it is for
// the rare file that was written while it was being read.
func (c *Cache) Forget(object storage.Object) {
	source, _ := disk.SourceOf(object)
	c.Disk().RemoveIf(func(name disk.Name, _ time.Time) bool { return name.Source == source })
	for _, tier := range []*Tier{c.Metadata(), c.Data()} {
		if tier == nil {
			continue
		}
		for key := range tier.entries.Keys() {
			if key.Object == object {
				tier.entries.Invalidate(key)
			}
		}
	}
}

// A Tier holds values up to a total size. A nil Tier holds none.
type Tier struct {
	entries  *otter.Cache[Key, entry]
	account  *memory.Account
	capacity int64
	misses   doorkeeper // only for data
	evicting sync.Mutex
	added    atomic.Int64
}

type entry struct {
	value any
	bytes int64
}

func newTier(budget *memory.Account, capacity int64) *Tier {
	if capacity <= 0 {
		return nil
	}
	t := &Tier{account: budget.Child(), capacity: capacity}
	t.entries = otter.Must(&otter.Options[Key, entry]{
		MaximumWeight:    uint64(capacity),
		Weigher:          func(_ Key, e entry) uint32 { return uint32(e.bytes) },
		OnAtomicDeletion: func(event otter.DeletionEvent[Key, entry]) { t.account.Release(event.Value.bytes) },
		StatsRecorder:    stats.NewCounter(),
		// Memory must be free by the time that evict returns.
		Executor: func(task func()) { task() },
	})
	return t
}

// Admits reports whether a value of this size is small enough to be kept.
func (t *Tier) Admits(bytes int64) bool {
	return t != nil && bytes <= min(t.capacity/valueFraction, math.MaxInt32)
}

// Room returns how many more bytes the tier can take with nothing being evicted.
func (t *Tier) Room() int64 {
	if t == nil {
		return 0
	}
	return min(t.capacity-t.account.Used(), t.account.Free())
}

// Capacity returns the most bytes that the tier may hold.
func (t *Tier) Capacity() int64 { return t.capacity }

// Added returns how many values have been loaded into the tier so far.
func (t *Tier) Added() int64 { return t.added.Load() }

// Has reports whether key has a value, which may be nil.
func (t *Tier) Has(key Key) bool {
	if t == nil {
		return false
	}
	_, has := t.entries.GetIfPresent(key)
	return has
}

// Remove drops the value under key, if there is one.
func (t *Tier) Remove(key Key) {
	if t != nil {
		t.entries.Invalidate(key)
	}
}

// evict frees at least bytes if the tier holds as much, and returns how many.
func (t *Tier) evict(bytes int64) int64 {
	if t == nil || bytes <= 0 {
		return 0
	}
	t.evicting.Lock()
	defer t.evicting.Unlock()
	held := t.account.Used()
	t.entries.SetMaximum(uint64(max(held-bytes, 0)))
	t.entries.SetMaximum(uint64(t.capacity))
	return held - t.account.Used()
}

// Get returns the value under key, or nil.
func Get[T any](t *Tier, key Key) *T {
	if t == nil {
		return nil
	}
	e, _ := t.entries.GetIfPresent(key)
	value, _ := e.value.(*T)
	return value
}

var errNoRoom = errors.New("cache: no room")

// Load returns the value under key, calling load for it and its size if it is
// missing. Callers that miss together share one successful load. A failure is
// never shared, as it may be one query's cancellation or lack of memory. While
// any query waits for memory, loads are neither shared nor kept.
func Load[T any](ctx context.Context, t *Tier, key Key, load func() (*T, int64, error)) (*T, error) {
	if t == nil {
		value, _, err := load()
		return value, err
	}
	if e, has := t.entries.GetIfPresent(key); has {
		return e.value.(*T), nil
	}
	var loaded *T
	var ran bool
	loader := otter.LoaderFunc[Key, entry](func(context.Context, Key) (_ entry, err error) {
		defer fault.Recover(&err)
		ran = true
		var bytes int64
		if loaded, bytes, err = load(); err != nil {
			return entry{}, err
		}
		if !t.Admits(bytes) || !t.account.TryReserve(bytes+entryOverhead) {
			return entry{}, errNoRoom
		}
		t.added.Add(1)
		return entry{loaded, bytes + entryOverhead}, nil
	})
	sharing, stop := t.account.WhileNoneWaits(ctx)
	defer stop()
	e, err := t.entries.Get(sharing, key, loader)
	switch {
	case err == nil:
		return e.value.(*T), nil
	case !ran:
		return Load(ctx, nil, key, load)
	case errors.Is(err, errNoRoom):
		return loaded, nil
	default:
		return nil, err
	}
}
