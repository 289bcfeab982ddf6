package catalog

import (
	"context"
	"errors"
	"strings"
	"unicode"

	"github.com/shearwater-sql/shearwater/catalog/listing"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/ident"
	"github.com/shearwater-sql/shearwater/internal/storage"
)

// maxFolderNameBytes is the limit of most file systems.
const maxFolderNameBytes = 255

// A Location is where a table is kept, or would be if it were created.
type Location struct {
	// Name is exact.
	Name   TableName
	Store  storage.Store
	Path   string
	Exists bool

	schemaRoot *schemaRoot
}

// Invalidate makes the next query see what has been written there, on any store.
func (l Location) Invalidate() {
	l.schemaRoot.listings.Invalidate()
	if t := l.schemaRoot.known()[l.Name.Table]; t != nil {
		t.invalidate()
		t.checkLater()
	}
}

// Locate finds a table as Snapshot does. If there is none, it
// returns the place for one of that name.
func (c *Catalog) Locate(ctx context.Context, name TableName) (_ Location, err error) {
	name.Schema, err = c.SchemaNamed(ctx, name.Schema)
	if err != nil {
		return Location{}, err
	}
	d := c.schemas[name.Schema]
	name, t, err := c.resolve(ctx, name)
	location := Location{Name: name, Store: d.Store, schemaRoot: d}
	if err == nil {
		location.Path = t.path
		location.Exists = !t.isEmpty(ctx)
		if _, err := t.emptiness.Get(ctx); errors.Is(err, errTwoFormats) {
			return location, c.errorFor(name, err)
		}
		return location, t.conflict
	}
	if fault.KindOf(err) != fault.NotFound {
		return Location{}, err
	}
	// A withheld table must be neither written over nor shadowed in another case.
	if !c.isVisible(name) || ident.Contains(c.withheldNames(name.Schema), name.Table) {
		return Location{}, mayNotWrite(name)
	}
	if err := checkFolderName(name.Table); err != nil {
		return Location{}, err
	}
	root, _, err := c.Root(ctx, name.Schema)
	location.Path = storage.Join(root, name.Table)
	return location, err
}

// withheldNames returns the names in a schema's latest listing that the user cannot resolve. That listing
// may be newer than the one that a caller searched, so a name's presence alone does not make it withheld.
func (c *Catalog) withheldNames(schema string) (names []string) {
	for name, t := range c.schemas[schema].known() {
		if t == nil || !c.isVisible(TableName{schema, name}) {
			names = append(names, name)
		}
	}
	return names
}

// Root returns the folder that holds a schema's tables, if it has such a folder.
func (c *Catalog) Root(ctx context.Context, schema string) (string, storage.Store, error) {
	schema, err := c.SchemaNamed(ctx, schema)
	if err != nil {
		return "", nil, err
	}
	d := c.schemas[schema]
	if _, err := d.current(ctx); err != nil {
		return "", nil, err
	}
	if !d.latest.Load().isFolderOfTables {
		return "", nil, fault.Invalid.Errorf(
			"schema %q is not a folder of tables, so nothing can be created in it", schema)
	}
	return d.root, d.Store, nil
}

// checkFolderName refuses a name for a new table if its folder would not be listed under that name.
func checkFolderName(name string) error {
	if name == "" || len(name) > maxFolderNameBytes || listing.IsHidden(name) ||
		strings.ContainsAny(name, `/\=`) || strings.ContainsFunc(name, unicode.IsControl) {
		return fault.InvalidName.Errorf(`a table cannot be named %.300q: its name is its folder's, `+
			`which has 1 to %d bytes, does not start with . or _, and has no /, \, = or control character`,
			name, maxFolderNameBytes)
	}
	return nil
}
