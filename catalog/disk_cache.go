package catalog

import (
	"context"
	"sync"
	"time"

	"github.com/shearwater-sql/shearwater/internal/cache/disk"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/storage"
)

const (
	// What the disk cache has of files that are gone is deleted purgeDelay after a listing shows it. A
	// series of changes thus costs one purge.
	purgeDelay = time.Second
	// Tables that have entries there are listed even if no query uses them: every checkInterval if that is
	// free, and otherwise at every costlyCheckEvery such interval.
	checkInterval, costlyCheckEvery = time.Minute, 60
)

// A purger deletes what a table has in the disk cache of files that have left it.
type purger struct {
	// running is held during a purge.
	running sync.Mutex

	mu sync.Mutex
	// latest is the last listing's snapshot, or nil if the table is gone. isDue means that it awaits a purge.
	latest *Snapshot
	isDue  bool
	// purged is the ids of the last snapshot that was given, which tell it from any other.
	purged *fileIDs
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
	p.latest, p.isDue, p.purged = s, true, ids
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
	switch {
	case !isDue || t.refresh.Background.Err() != nil:
	case s == nil:
		t.disk.Clear()
	case !t.disk.IsEmpty() && !t.retain(s):
		p.mu.Lock()
		defer p.mu.Unlock()
		p.purged = nil // the next listing or check tries again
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
			c.checkDisk(ctx, count%costlyCheckEvery == 0)
		}
	}
}

// PurgeDisk deletes at once what the disk cache has of files that have left their tables.
func (c *Catalog) PurgeDisk(ctx context.Context) { c.checkDisk(ctx, true) }

// checkDisk lists and purges the tables that have entries: all of them, or those that are local and in memory.
func (c *Catalog) checkDisk(ctx context.Context, all bool) {
	for _, schema := range c.schemas {
		if all || !storage.IsURL(schema.root) {
			_, _ = schema.current(ctx) // a query of that schema says what is wrong
		}
		for _, t := range schema.known() {
			if t.conflict == nil && !t.disk.IsEmpty() && (all || !storage.IsURL(t.path) && t.resident.IsLoaded()) {
				v, err := t.snapshots.Get(ctx)
				t.purgeLater(v.snapshot, err)
				t.purge()
			}
		}
	}
}
