package catalog

import (
	"context"
	"time"

	"github.com/maypok86/otter/v2"
)

const (
	// Up to keptPasts earlier versions of tables are kept, each for pastLifetime.
	keptPasts    = 16
	pastLifetime = 10 * time.Minute
)

// A tableVersion is one version in the log of a table.
type tableVersion struct {
	name    string
	version int64
}

// pasts holds tables that stay at one version of their logs.
type pasts = otter.Cache[tableVersion, *table]

func newPasts() *pasts {
	return otter.Must(&otter.Options[tableVersion, *table]{
		MaximumSize: keptPasts,
		OnDeletion:  func(e otter.DeletionEvent[tableVersion, *table]) { e.Value.close() },
	})
}

// At returns the catalog with the table of one Snapshot.Name set back to a version
// of its log. A table that has no log stays as it is.
func (c *Catalog) At(name string, version int64) *Catalog {
	view := *c
	view.at = tableVersion{name, version}
	return &view
}

// snapshotOf looks at the present first, so that a dropped table has no past.
func (c *Catalog) snapshotOf(ctx context.Context, t *table) (*Snapshot, error) {
	present, err := t.snapshot(ctx)
	if err != nil || t.name != c.at.name || present.Manifest == nil {
		return present, err
	}
	past, _ := c.pasts.ComputeIfAbsent(c.at, func() (_ *table, cancel bool) {
		past := newTable(t.environment, ParseTableName(t.name), t.path)
		past.at = &c.at.version
		time.AfterFunc(pastLifetime, func() { c.pasts.Invalidate(c.at) })
		return past, false
	})
	return past.snapshot(ctx)
}
