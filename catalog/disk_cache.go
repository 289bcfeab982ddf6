package catalog

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shearwater-sql/shearwater/internal/cache/disk"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/storage"
)

const (
	// What the disk cache has of files that are gone is deleted purgeDelay after a listing shows it. A
	// series of changes thus costs one purge.
	purgeDelay = time.Second
	// Tables that have entries there are listed even if no query uses them: every checkInterval if they are
	// local and in memory, and at every costlyCheckEvery such interval if they are one or the other.
	checkInterval, costlyCheckEvery = time.Minute, 60
)

// A purger deletes what a table has in the disk cache of files that have left it.
type purger struct {
	// running is held during a purge.
	running sync.Mutex
	// willCheck means that a write has scheduled a check.
	willCheck atomic.Bool

	mu sync.Mutex
	// latest is the last listing's snapshot, or nil if the table is gone. isDue means that it awaits a purge.
	latest *Snapshot
	isDue  bool
	// purged is the ids of the last snapshot that was given, which tell it from any other. commits is the
	// folder's count then. Work that began on an older snapshot may have added entries since.
	purged  *fileIDs
	commits int64
}

// purgeLater schedules a purge, given the outcome of a listing.
func (t *table) purgeLater(s *Snapshot, err error) {
	if t.disk == nil || t.pinnedVersion != nil || err != nil && fault.KindOf(err) != fault.NotFound {
		return
	}
	p := &t.purger
	p.mu.Lock()
	defer p.mu.Unlock()
	var ids *fileIDs
	if s != nil {
		if ids = s.ids; ids == p.purged {
			return
		}
	}
	if !p.isDue {
		time.AfterFunc(purgeDelay, t.purge)
	}
	p.latest, p.isDue, p.purged, p.commits = s, true, ids, t.disk.Commits()
}

// purge carries out the purge that is due, if any.
func (t *table) purge() {
	p := &t.purger
	p.running.Lock()
	defer p.running.Unlock()
	p.mu.Lock()
	s, isDue := p.latest, p.isDue
	p.latest, p.isDue = nil, false
	p.mu.Unlock()
	var err error
	defer fault.Recover(&err) // which logs the defect
	switch {
	case !isDue || t.refresh.Background.Err() != nil:
	case s == nil:
		t.disk.Clear()
	case !t.disk.IsEmpty() && !t.retain(s):
		p.mu.Lock()
		defer p.mu.Unlock()
		p.commits = -1 // the next check tries again
	}
}

// check lists the table, and purges it if it or its entries have changed.
func (t *table) check(ctx context.Context) (err error) {
	defer fault.Recover(&err)
	p := &t.purger
	p.mu.Lock()
	if p.commits != t.disk.Commits() {
		p.purged = nil
	}
	p.mu.Unlock()
	v, err := t.snapshots.Get(ctx)
	t.purgeLater(v.snapshot, err)
	t.purge()
	return err
}

// checkLater schedules a check, after a write that may have removed files.
func (t *table) checkLater() {
	if t.conflict == nil && !t.disk.IsEmpty() && !t.purger.willCheck.Swap(true) {
		time.AfterFunc(purgeDelay, func() {
			t.purger.willCheck.Store(false)
			_ = t.check(t.refresh.Background) // a query of the table says what is wrong with it
		})
	}
}

// purgeGoneTables deletes the entries of the root's tables that were removed while no server ran.
func (d *schemaRoot) purgeGoneTables(listed map[string]bool) {
	var err error
	defer fault.Recover(&err) // which logs the defect
	for _, location := range d.Disk.Locations() {
		if listed[location] || storage.Dir(location) != storage.Join(d.root) {
			continue
		}
		// Another server may serve what this one does not list.
		if _, err := d.Store.Stat(d.refresh.Background, location); errors.Is(err, fs.ErrNotExist) {
			d.Disk.Folder(location).Clear()
		}
	}
}

// retain deletes the entries that derive from no file of a snapshot, and reports whether it has deleted all.
func (t *table) retain(s *Snapshot) (done bool) {
	// A file whose footer is unread may be in any version.
	footers, versions := s.KnownFooters(), make(map[disk.PathID]disk.Source, len(s.Files))
	for i, file := range s.Files {
		if footer := footers.footerOrOutline(i); footer != nil {
			versions[footer.Source.Path] = footer.Source
		} else {
			versions[disk.IDOf(file.Path)] = disk.Source{}
		}
	}
	isLive := func(source disk.Source) bool {
		version, listed := versions[source.Path]
		return listed && (version == disk.Source{} || version == source)
	}
	t.disk.RemoveIf(func(name disk.Name, _ time.Time) bool {
		return (name.Kind == disk.FileBytes || name.Kind == disk.DecodedChunk) && !isLive(name.Source)
	})
	return t.indexes.Retain(t.Memory, leafFields(s.Columns), isLive)
}

// purgeLog deletes the files of the table's log that a whole replay, begun at some time, did not read.
func (t *table) purgeLog(began time.Time) {
	if t.pinnedVersion == nil {
		t.disk.RemoveIf(func(name disk.Name, touched time.Time) bool {
			return name.Kind == disk.LogBytes && touched.Before(began)
		})
	}
}

func (c *Catalog) checkDiskUntil(ctx context.Context) {
	ticks := time.NewTicker(checkInterval)
	defer ticks.Stop()
	for count := 1; ; count++ {
		select {
		case <-ctx.Done():
			return
		case <-ticks.C:
			c.CheckDisk(ctx, count%costlyCheckEvery == 0)
		}
	}
}

// CheckDisk deletes what the disk cache has of files that have left their tables. Unless costly is set, it
// lists only those tables for which that is free.
func (c *Catalog) CheckDisk(ctx context.Context, costly bool) {
	// A query of a schema or table says what is wrong with it.
	for _, schema := range c.schemas {
		if costly || !storage.IsURL(schema.root) {
			_, _ = schema.current(ctx)
		}
		for _, t := range schema.known() {
			isLocal, isLoaded := !storage.IsURL(t.path), t.resident.IsLoaded()
			if (isLocal && isLoaded || costly && (isLocal || isLoaded)) && t.conflict == nil && !t.disk.IsEmpty() {
				_ = t.check(ctx)
			}
		}
	}
}

// TablesOnDisk returns the tables that the user may see and that have anything in the disk cache.
func (c *Catalog) TablesOnDisk(ctx context.Context) (found []TableName) {
	for _, schema := range c.SchemaNames(ctx) {
		tables, _ := c.schemas[schema].current(ctx) // a query of that schema says what is wrong
		for _, name := range slices.Sorted(maps.Keys(tables)) {
			if c.isVisible(TableName{schema, name}) && !tables[name].disk.IsEmpty() {
				found = append(found, TableName{schema, name})
			}
		}
	}
	return found
}
