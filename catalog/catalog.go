// Package catalog turns folders into schemas of tables, and a table into immutable
// snapshots: its files, their partition values, and a summary of their footers.
//
// Opening a catalog lists one folder and reads nothing. A table's first use
// walks its files and reads their footers. Queries then share that snapshot until
// storage reports a change, when the next one looks only at what has changed. Where
// storage cannot report changes, tables in use are listed again in the background.
//
// A table is plain, and then is all the files in its folder, or has a TableLog that says which
// files count. Files need not agree with their table: a Source says how one supplies a
// Column. A user's catalog, from For, simply lacks what their policy withholds.
//
// The packages below it each hold one idea:
//
//   - listing finds tables in folders, and decides which files are data.
//   - partition turns key=value folders into columns.
//   - evolution lets files with different schemas form one table.
//   - refresh keeps a listing up to date.
//   - index has the indexes that the server builds.
//   - resident evicts the metadata of idle tables.
//   - views stores the definitions of views.
//   - system has the virtual tables, such as information_schema's.
//   - delta and iceberg implement TableLog.
package catalog

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/shearwater-sql/shearwater/catalog/refresh"
	"github.com/shearwater-sql/shearwater/catalog/resident"
	"github.com/shearwater-sql/shearwater/catalog/views"
	"github.com/shearwater-sql/shearwater/internal/cache"
	"github.com/shearwater-sql/shearwater/internal/cache/disk"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/ident"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/storage"
	"github.com/shearwater-sql/shearwater/internal/types"
)

// Config says what to serve.
type Config struct {
	Store storage.Store
	// Root is a folder of tables, or one table, for Schema. It may be empty.
	Root string
	// Tables maps further names in Schema to paths. They hide tables of Root of that name.
	Tables map[string]string
	// Schemas maps the names of further schemas to their roots.
	Schemas map[string]string
	// Types has declared types, by TableName.String and then by the name of a
	// column or partition key.
	Types map[string]map[string]*types.Type
	// Formats open the log of the table at root. Other formats are refused.
	Formats map[TableFormat]func(root string) TableLog
	// TableFormats has the formats that were named, by TableName.String. Other tables' are detected.
	TableFormats map[string]TableFormat
	// Configured has the tables that the configuration names. They keep those names.
	Configured map[TableName]bool
	// MaxStaleness is how long a listing of remote storage is believed. Zero means
	// DefaultMaxStaleness.
	MaxStaleness time.Duration
	Cache        *cache.Cache
	// Disk is the cache under that, or nil.
	Disk *disk.Cache
	// Memory is charged for what is known of files. It may be nil.
	Memory *memory.Account
	// Writable lets Target succeed.
	Writable bool
}

// DefaultMaxStaleness weighs fresh answers against the price of listing an object store.
const DefaultMaxStaleness = 10 * time.Second

// A Catalog is a set of named tables. It is safe for concurrent use.
type Catalog struct {
	config           Config
	schemas          map[string]*schemaRoot
	views            map[string]*views.Log
	historicalTables *historicalTables
	residents        *resident.Set

	// The rest differs between the catalogs that For, At and the With methods derive.
	policy   Policy
	system   System
	at       tableVersion
	observer func(*Snapshot)
}

// An environment is what all of a catalog's schemas and tables share.
type environment struct {
	Config
	refresh   refresh.Config
	residents *resident.Set
}

// Open returns the catalog of config. It fails only if config is invalid or Root cannot be
// listed: whatever else is missing or broken fails when it is used, and may be mended meanwhile.
// Listings are reloaded in the background until ctx ends.
func Open(ctx context.Context, config Config) (*Catalog, error) {
	if err := checkSchemaNames(slices.Sorted(maps.Keys(config.Schemas))); err != nil {
		return nil, err
	}
	env := &environment{Config: config, residents: resident.NewSet(config.Memory), refresh: refresh.Config{
		Store: config.Store, MaxStaleness: cmp.Or(config.MaxStaleness, DefaultMaxStaleness), Background: ctx,
	}}
	c := &Catalog{
		config: config, schemas: map[string]*schemaRoot{}, views: map[string]*views.Log{},
		historicalTables: newHistoricalTables(), residents: env.residents,
	}
	mount := func(schema, root string, named map[string]string) {
		c.views[schema] = views.NewLog(env.refresh, root)
		c.schemas[schema] = newSchemaRoot(env, schema, root, named, c.views[schema])
	}
	mount(Schema, config.Root, config.Tables)
	mount(SystemSchema, "", nil)
	for name, root := range config.Schemas {
		mount(name, root, nil)
	}
	if config.Disk != nil {
		go c.checkDiskUntil(ctx)
	}
	_, err := c.schemas[Schema].current(ctx)
	return c, err
}

// SchemaNames returns the names of all schemas, sorted.
func (c *Catalog) SchemaNames(ctx context.Context) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.schemas)), func(name string) bool {
		return !c.isSchemaVisible(ctx, name)
	})
}

// SchemaNamed returns the exact name of a schema, given it in any case.
func (c *Catalog) SchemaNamed(ctx context.Context, name string) (string, error) {
	for exact := range c.schemas {
		if strings.EqualFold(name, exact) && c.isSchemaVisible(ctx, exact) {
			return exact, nil
		}
	}
	return "", fault.InvalidSchemaName.Errorf("schema %.256q does not exist%s",
		name, fault.Suggest(name, c.SchemaNames(ctx)))
}

// TableNames returns the names of the tables in a schema, sorted. If its root
// cannot be listed, it says so, and returns the names that were last known.
func (c *Catalog) TableNames(ctx context.Context, schema string) ([]string, error) {
	schema, err := c.SchemaNamed(ctx, schema)
	if err != nil {
		return nil, err
	}
	return c.namesIn(ctx, schema)
}

func (c *Catalog) namesIn(ctx context.Context, schema string) ([]string, error) {
	tables, err := c.schemas[schema].current(ctx)
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(tables)), func(name string) bool {
		return !c.isVisible(TableName{schema, name})
	})
	return withoutEmpty(ctx, names, tables), err
}

// Snapshot returns the current state of a table. Its name matches in any case,
// and an exact match wins.
func (c *Catalog) Snapshot(ctx context.Context, name TableName) (*Snapshot, error) {
	name, t, err := c.resolve(ctx, name)
	if err != nil {
		return nil, err
	}
	snapshot, err := c.snapshotOf(ctx, t)
	if c.policy != nil {
		grant, _ := c.policy(name)
		snapshot, err = grant.restrict(t.name, snapshot, err)
	}
	if err == nil && c.observer != nil {
		c.observer(snapshot)
	}
	return snapshot, err
}

// resolve finds a table that the user may see, by its name in any case or by an alias.
// It also returns the exact name.
func (c *Catalog) resolve(ctx context.Context, name TableName) (_ TableName, _ *table, err error) {
	name.Schema, err = c.SchemaNamed(ctx, name.Schema)
	if err != nil {
		return name, nil, err
	}
	tables, listErr := c.schemas[name.Schema].current(ctx)
	if t, exact := tables[name.Table]; exact && c.isVisible(name) {
		return name, t, nil
	}
	isWithheld := func(table string) bool { return tables[table] == nil || !c.isVisible(TableName{name.Schema, table}) }
	names := slices.Sorted(maps.Keys(tables))
	var matches []string
	if ident.Contains(names, name.Table) {
		matches = ident.MatchNames(slices.DeleteFunc(names, isWithheld), name.Table)
	} else {
		matches = slices.DeleteFunc(c.schemas[name.Schema].shortNames(name.Table), isWithheld)
	}
	switch {
	case len(matches) == 1:
		return TableName{name.Schema, matches[0]}, tables[matches[0]], nil
	case len(matches) > 1:
		return name, nil, fault.AmbiguousAlias.Errorf("table name %q is ambiguous: it could be %q or %q",
			name, matches[0], matches[1])
	case listErr != nil && c.isVisible(name):
		return name, nil, listErr
	default:
		return name, nil, c.notFound(ctx, name)
	}
}

// notFound returns the error for an unknown table. It suggests a similar name, or else the
// same name in another schema.
func (c *Catalog) notFound(ctx context.Context, name TableName) error {
	var similar []string
	var elsewhere string
	for _, schema := range slices.Sorted(maps.Keys(c.schemas)) {
		d := c.schemas[schema]
		tables := d.known()
		// A typing mistake is not worth waiting for an object store.
		if !storage.IsURL(d.root) {
			tables, _ = d.current(ctx)
		}
		for _, other := range slices.Sorted(maps.Keys(tables)) {
			offered := func() bool { return c.isVisible(TableName{schema, other}) && !tables[other].isEmpty(ctx) }
			if schema == name.Schema && fault.Suggest(name.Table, []string{other}) != "" && offered() {
				similar = append(similar, other)
			} else if elsewhere == "" && strings.EqualFold(other, name.Table) && offered() {
				elsewhere = fmt.Sprintf("; did you mean %q?", schema+"."+other)
			}
		}
	}
	return fault.UndefinedTable.Errorf("table %q does not exist%s",
		name, cmp.Or(fault.Suggest(name.Table, similar), elsewhere))
}

// Cache returns the cache of the tables' metadata and pages.
func (c *Catalog) Cache() *cache.Cache { return c.config.Cache }

// Disk returns the cache under that, or nil.
func (c *Catalog) Disk() *disk.Cache { return c.config.Disk }
