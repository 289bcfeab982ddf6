package disk

import (
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A Folder has the entries of one table. It is safe for concurrent use. A nil Folder has none, and takes none.
type Folder struct {
	cache *Cache
	path  string
	// listed has the folder's files listed, the first time that anything is asked of it.
	listed sync.Once
	// relistAt is when listing them again will have been paid for, in nanoseconds since 1970.
	relistAt atomic.Int64
	commits  atomic.Int64

	// The cache's mu guards these. Location is the table's, if this process serves it.
	location string
	entries  map[family][]*entry // each in order
}

// A family is the entries of one kind that derive from one path.
type family struct {
	kind Kind
	path PathID
}

func (n Name) family() family { return family{n.Kind, n.Source.Path} }

// An entry is what is known of a file in the cache. Its times are in nanoseconds since 1970.
type entry struct {
	Name
	bytes int64
	// rank is the time by which it is evicted, and touched is when this process last wrote or opened it.
	rank, touched int64
}

// Folder returns the entries of the table at a path or URL.
func (c *Cache) Folder(location string) *Folder {
	if c == nil {
		return nil
	}
	id := IDOf(location)
	f := c.folderNamed(hex.EncodeToString(id[:]))
	c.mu.Lock()
	defer c.mu.Unlock()
	f.location = location
	return f
}

func (c *Cache) folderNamed(name string) *Folder {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.folders[name] == nil {
		c.folders[name] = &Folder{cache: c, path: filepath.Join(c.root, name), entries: map[family][]*entry{}}
	}
	return c.folders[name]
}

// served returns the table's location, or "" if this process does not serve it.
func (f *Folder) served() string {
	defer f.lock()()
	return f.location
}

// Retire says that the table is gone. The folder takes no more entries, unless Cache.Folder returns it again.
func (f *Folder) Retire() {
	if f != nil {
		f.cache.mu.Lock()
		defer f.cache.mu.Unlock()
		f.location = ""
	}
}

// Commits returns how many entries this process has added to the folder.
func (f *Folder) Commits() int64 { return f.commits.Load() }

// lock locks the cache, once the folder has been listed.
func (f *Folder) lock() (unlock func()) {
	f.listed.Do(f.list)
	f.cache.mu.Lock()
	return f.cache.mu.Unlock
}

func (f *Folder) pathOf(name Name) string { return f.path + "/" + name.fileName() }

// search returns a name's family, and where the name is or would be in it. The caller holds the lock.
func (f *Folder) search(name Name) (_ []*entry, at int, found bool) {
	entries := f.entries[name.family()]
	at, found = slices.BinarySearchFunc(entries, name, func(e *entry, name Name) int { return e.compare(name) })
	return entries, at, found
}

// add records an entry in place of any that has its name. The caller holds the lock.
func (f *Folder) add(e *entry) {
	f.forget(e.Name)
	entries, at, _ := f.search(e.Name)
	f.entries[e.family()] = slices.Insert(entries, at, e)
	f.cache.used += e.bytes
	f.cache.entries++
	f.cache.lowestRank = min(f.cache.lowestRank, e.rank)
	f.cache.memory.Overdraw(entryMemory)
}

// forget drops the record of an entry, and leaves its file. The caller holds the lock.
func (f *Folder) forget(name Name) {
	entries, at, found := f.search(name)
	if !found {
		return
	}
	f.cache.used -= entries[at].bytes
	f.cache.entries--
	f.cache.memory.Release(entryMemory)
	f.entries[name.family()] = slices.Delete(entries, at, at+1)
	if len(entries) == 1 {
		delete(f.entries, name.family())
	}
}

// Has reports whether there is an entry, as far as is known without opening it.
func (f *Folder) Has(name Name) bool {
	if f == nil {
		return false
	}
	defer f.lock()()
	_, _, found := f.search(name)
	return found
}

// HasPath reports whether any entry has bytes of some version of the file at a path.
func (f *Folder) HasPath(path string) bool {
	if f == nil {
		return false
	}
	id := IDOf(path)
	defer f.lock()()
	return f.entries[family{FileBytes, id}] != nil
}

// IsWorthAnEntry reports whether decoding some bytes takes longer than opening an entry does.
func (f *Folder) IsWorthAnEntry(bytes int64) bool {
	const minBytes = 32 << 10
	return f != nil && (bytes >= minBytes || f.cache.keepsTiny)
}

// IsEmpty reports whether the folder has no entries.
func (f *Folder) IsEmpty() bool {
	if f == nil {
		return true
	}
	defer f.lock()()
	return len(f.entries) == 0
}

// Names returns, in order, the names of the entries of one kind and source.
func (f *Folder) Names(kind Kind, source Source) (names []Name) {
	if f == nil {
		return nil
	}
	defer f.lock()()
	for _, e := range f.entries[family{kind, source.Path}] {
		if e.Source == source {
			names = append(names, e.Name)
		}
	}
	return names
}

// Remove deletes entries.
func (f *Folder) Remove(names ...Name) {
	unlock := f.lock()
	for _, name := range names {
		f.forget(name)
	}
	unlock()
	for _, name := range names {
		_ = os.Remove(f.pathOf(name)) // if it stays, the next listing finds it again
	}
}

// RemoveIf deletes the entries that unwanted picks, given when this process last used each.
func (f *Folder) RemoveIf(unwanted func(name Name, touched time.Time) bool) {
	if f == nil {
		return
	}
	var names []Name
	for _, e := range f.snapshot() {
		if unwanted(e.Name, time.Unix(0, e.touched)) {
			names = append(names, e.Name)
		}
	}
	f.Remove(names...)
}

// Clear deletes every entry, those that wait to be written included.
func (f *Folder) Clear() {
	if f != nil {
		f.cache.Flush()
		f.RemoveIf(func(Name, time.Time) bool { return true })
		f.removeIfEmpty()
	}
}

func (f *Folder) snapshot() (all []entry) {
	defer f.lock()()
	for _, entries := range f.entries {
		for _, e := range entries {
			all = append(all, *e)
		}
	}
	return all
}
