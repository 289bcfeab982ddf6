package disk

import (
	"context"
	"encoding/hex"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/shearwater-sql/shearwater/internal/storage"
)

const (
	// locationFile, in each folder, has its table's path or URL.
	locationFile = "location"
	// The cache is tidied every tidyInterval, or less often if that would take over 1/tidyDivisor of the time.
	tidyInterval, tidyDivisor = time.Minute, 100
	// The first tidying waits for firstTidy, so as not to slow the first query.
	firstTidy = 5 * time.Second
	// A temporary file that has not changed for tempLifetime was left by a process that died.
	tempLifetime = 5 * time.Minute
	// lifetime is how long an entry is kept unused.
	lifetime = 30 * 24 * time.Hour
)

func (c *Cache) tidyUntil(ctx context.Context) {
	for wait := firstTidy; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		began := time.Now()
		c.Tidy()
		wait = max(tidyInterval, tidyDivisor*time.Since(began))
	}
}

// Tidy learns what other processes have written and evicted. It deletes the entries of local tables that are
// gone, those that are long unused, and whatever exceeds the cache's size.
func (c *Cache) Tidy() {
	for _, f := range c.allFolders() {
		f.relist()
		if f.isOrphan() {
			f.Clear()
		}
		f.removeIfEmpty()
	}
	c.setCapacity()
	c.trim()
}

// allFolders returns the folders of every table, whichever process made them.
func (c *Cache) allFolders() []*Folder {
	found, _ := os.ReadDir(c.root) // without it there are none
	for _, folder := range found {
		if id, err := hex.DecodeString(folder.Name()); err == nil && len(id) == len(PathID{}) && folder.IsDir() {
			c.folderNamed(folder.Name())
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Values(c.folders))
}

// Locations returns the path or URL of each table that has a folder.
func (c *Cache) Locations() (all []string) {
	for _, f := range c.allFolders() {
		if location := f.storedLocation(); location != "" {
			all = append(all, location)
		}
	}
	return all
}

func (f *Folder) storedLocation() string {
	location, _ := os.ReadFile(filepath.Join(f.path, locationFile)) // without it, the folder's entries only expire
	return string(location)
}

// isOrphan reports whether the folder is that of a local table which no longer exists.
func (f *Folder) isOrphan() bool {
	location := f.storedLocation()
	if location == "" || storage.IsURL(location) {
		return false
	}
	_, err := os.Stat(location)
	return errors.Is(err, fs.ErrNotExist)
}

func (f *Folder) removeIfEmpty() {
	if !f.IsEmpty() {
		return
	}
	// Another process may be writing, and then loses only that entry.
	if files, err := os.ReadDir(f.path); err == nil && len(files) <= 1 {
		_, _ = os.Remove(filepath.Join(f.path, locationFile)), os.Remove(f.path)
	}
}

// Relist brings the list of entries up to date with what other processes have done, unless listing has lately
// taken its share of the time.
func (f *Folder) Relist() {
	if f != nil && time.Now().UnixNano() >= f.relistAt.Load() {
		f.relist()
	}
}

func (f *Folder) relist() {
	isFirst := false
	f.listed.Do(func() { f.list(); isFirst = true })
	if !isFirst {
		f.list()
	}
}

func (f *Folder) list() {
	began := time.Now()
	defer func() { f.relistAt.Store(began.Add(tidyDivisor * time.Since(began)).UnixNano()) }()
	files, _ := os.ReadDir(f.path) // what cannot be listed is missing
	found := make(map[Name]*entry, len(files))
	for _, file := range files {
		info, err := file.Info()
		if err != nil {
			continue
		}
		name, isEntry := parseName(file.Name())
		switch age := began.Sub(info.ModTime()); {
		case isEntry && age < lifetime:
			found[name] = &entry{Name: name, bytes: onDisk(info.Size()), rank: info.ModTime().UnixNano()}
		case isEntry, strings.HasPrefix(file.Name(), tempPrefix) && age > tempLifetime:
			_ = os.Remove(filepath.Join(f.path, file.Name())) // the next listing tries again
		}
	}

	f.cache.mu.Lock()
	defer f.cache.mu.Unlock()
	var gone []Name
	for _, entries := range f.entries {
		for _, e := range entries {
			if listed := found[e.Name]; listed != nil {
				e.rank = max(e.rank, listed.rank)
				delete(found, e.Name)
			} else if e.touched < began.UnixNano() {
				gone = append(gone, e.Name)
			}
		}
	}
	for _, name := range gone {
		f.forget(name)
	}
	// The files are in order, so each is appended to its family.
	for _, file := range files {
		if name, _ := parseName(file.Name()); found[name] != nil {
			f.add(found[name])
		}
	}
}
