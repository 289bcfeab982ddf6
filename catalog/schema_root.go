package catalog

import (
	"context"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/shearwater-sql/shearwater/catalog/listing"
	"github.com/shearwater-sql/shearwater/catalog/refresh"
	"github.com/shearwater-sql/shearwater/catalog/views"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/storage"
)

// rootListingTimeout keeps a store that does not answer from holding up the list of all
// tables for long. Its failure is then cached like any listing.
const rootListingTimeout = 20 * time.Second

// A schemaRoot keeps track of which tables a schema has.
type schemaRoot struct {
	*environment
	schema, root string
	// named maps the tables that are not found under root to their paths.
	named    map[string]string
	views    *views.Log
	listings *refresh.Refresher[*schemaTables]
	latest   atomic.Pointer[schemaTables]
}

// schemaTables are what one listing of a root found. They are immutable.
type schemaTables struct {
	tables map[string]*table
	// aliases maps the long name of a table, such as officers.parquet, to its own.
	aliases map[string]string
	// inodes tell when a table's path has come to lead elsewhere.
	inodes map[string]uint64
	// isFolderOfTables is false if there is no root, or it is itself a table.
	isFolderOfTables bool
}

func newSchemaRoot(env *environment, schema, root string, named map[string]string, log *views.Log) *schemaRoot {
	d := &schemaRoot{environment: env, schema: schema, root: root, named: named, views: log}
	d.latest.Store(new(schemaTables))
	d.listings = refresh.New(env.refresh, d.list, func(_ *schemaTables, err error) bool {
		return err == nil || storage.IsURL(root)
	})
	for _, path := range named {
		go d.warnIfMissing(path)
	}
	if schema != Schema && schema != SystemSchema {
		go d.warnIfMissing(root)
	}
	return d
}

// warnIfMissing tells the operator of a misspelt path before any query does.
func (d *schemaRoot) warnIfMissing(path string) {
	if storage.IsURL(path) {
		return
	}
	if _, err := d.Store.Stat(d.refresh.Background, path); err != nil {
		slog.Warn("queries of a table or schema will fail", "error", err)
	}
}

// known returns the tables that the last listing found, by name.
func (d *schemaRoot) known() map[string]*table { return d.latest.Load().tables }

// shortNames returns the names of the known tables that have an alias, given in any case.
func (d *schemaRoot) shortNames(alias string) (names []string) {
	for long, short := range d.latest.Load().aliases {
		if strings.EqualFold(alias, long) {
			names = append(names, short)
		}
	}
	return names
}

// current returns the tables by name. If the root cannot be read, those that it
// had stay, and fail when they are used.
func (d *schemaRoot) current(ctx context.Context) (map[string]*table, error) {
	_, err := d.listings.Get(ctx)
	return d.known(), err
}

func (d *schemaRoot) list(ctx context.Context, watch storage.Watch) (refresh.Listing[*schemaTables], error) {
	var found listing.Root
	if d.root != "" {
		ctx, cancel := context.WithTimeout(ctx, rootListingTimeout)
		defer cancel()
		var err error
		found, err = listing.FindTables(ctx, watch, d.root)
		if err != nil {
			// Not wrapped, so that this deadline is not taken for the caller's.
			return nil, fault.Misconfigured.Errorf("cannot list the tables of schema %q: %s", d.schema, err.Error())
		}
	}
	return refresh.FullReload[*schemaTables](func(ctx context.Context) (*schemaTables, error) {
		return d.replace(ctx, found), nil
	}), nil
}

// replace makes the tables that were found the schema's. Those that it already had keep their caches.
func (d *schemaRoot) replace(ctx context.Context, found listing.Root) *schemaTables {
	old := d.latest.Load()
	byName, aliases := d.nameTables(ctx, found)
	now := &schemaTables{map[string]*table{}, aliases, map[string]uint64{}, found.IsFolderOfTables}
	for name, claimants := range byName {
		root, t := claimants[0], old.tables[name]
		if t == nil || t.path != root.Path || (t.conflict != nil) != (len(claimants) > 1) {
			t = newTable(d.environment, TableName{d.schema, name}, root.Path)
			if len(claimants) > 1 {
				t.conflict = fault.Misconfigured.Errorf("%s and %s would both be table %q; rename one",
					root.Path, claimants[1].Path, t.name)
				slog.Warn("a table cannot be served", "error", t.conflict)
			}
		} else if old.inodes[name] != root.Version.Inode {
			t.invalidate()
		}
		now.tables[name] = t
		now.inodes[name] = root.Version.Inode
	}
	d.latest.Store(now)
	paths := map[string]bool{}
	for _, t := range now.tables {
		paths[t.path] = true
	}
	if old.tables == nil && d.Disk != nil && storage.IsURL(d.root) {
		go d.purgeGoneTables(paths)
	}
	for name, t := range old.tables {
		if now.tables[name] != t {
			t.close()
		}
		if !paths[t.path] {
			t.disk.Retire()
			t.purgeLater(nil, nil)
		}
	}
	return now
}
