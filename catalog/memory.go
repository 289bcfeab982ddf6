package catalog

import (
	"unsafe"

	"github.com/shearwater-sql/shearwater/catalog/evolution"
	"github.com/shearwater-sql/shearwater/catalog/listing"
	"github.com/shearwater-sql/shearwater/catalog/resident"
)

// loggedFileBytes is what a snapshot takes for each file of a manifest, besides its footer.
const loggedFileBytes = int64(unsafe.Sizeof(File{}) + unsafe.Sizeof(Footer{}))

// listedFileBytes returns what a plain table takes for a file, besides its footer.
func listedFileBytes(path string) int64 { return listing.BytesPerFile + 2*int64(len(path)) }

// Residents returns the set that holds the tables' metadata within the memory budget.
func (c *Catalog) Residents() *resident.Set { return c.residents }

// Pin keeps the table's metadata from being evicted until unpin is called. Evicting it would free
// nothing while a statement has the snapshot.
func (s *Snapshot) Pin() (unpin func()) {
	if s.resident == nil {
		return func() {}
	}
	return s.resident.Pin()
}

// renewLazyMemory returns the part that is charged for what a new snapshot reads after it is taken.
// The last snapshot's ends.
func (t *table) renewLazyMemory() *resident.Part {
	part := t.resident.NewPart()
	t.lazyMemory.Swap(part).Close()
	return part
}

// evict forgets all that is known of a table, unless it is being listed.
func (t *table) evict() { t.snapshots.TryDiscard(t.dropCaches) }

// dropCaches releases all that is cached of a table.
func (t *table) dropCaches() {
	t.previous, t.files, t.log = nil, nil, nil
	t.unifier = evolution.Unifier{Memory: t.Memory}
	t.lazyMemory.Load().Close()
	t.indexes.Unload()
	// Shrinking cannot fail.
	_, _ = t.filesMemory.Resize(0), t.logMemory.Resize(0)
}
