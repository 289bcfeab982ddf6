package catalog

import (
	"context"
	"os"

	"github.com/shearwater-sql/shearwater/catalog/resident"
	"github.com/shearwater-sql/shearwater/catalog/views"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/storage"
)

// An Address is the exact name and the folder of a table or view. It is plain data, for a plan to hold.
type Address struct {
	Name TableName
	Path string
}

// A Target is the place of a table or view that the user may change or create.
type Target struct {
	Location
	// Writer is the Store, for writing.
	Writer storage.WritableStore
	// View is set if a view has the name. A table that Exists hides it.
	View *View

	catalog *Catalog
}

// IsWritable reports whether anyone may write.
func (c *Catalog) IsWritable() bool { return c.config.Writable }

// MayWrite reports whether the user may write to what has this exact name.
func (c *Catalog) MayWrite(name TableName) bool {
	if !c.config.Writable || c.policy == nil {
		return c.config.Writable
	}
	grant, readable := c.policy(name)
	return readable && grant.Write
}

// Target authorises a write to a table or view, and locates it. Every write starts here.
// A name that is withheld is refused alike whether or not it is in use, so errors reveal
// nothing. Unless allowStale is set, it first looks for what other servers have written.
func (c *Catalog) Target(ctx context.Context, name TableName, allowStale bool) (target Target, err error) {
	if !c.config.Writable {
		return target, fault.ReadOnlySQLTransaction.Errorf("everything is read-only without --writable")
	}
	name.Schema, err = c.SchemaNamed(ctx, name.Schema)
	if err != nil {
		return target, err
	}
	target.Location, err = c.Locate(ctx, name)
	if err == nil && !allowStale && c.MayWrite(target.Name) {
		target.Invalidate()
		c.views[target.Name.Schema].Invalidate()
		target.Location, err = c.Locate(ctx, name)
	}
	if err != nil {
		return Target{}, err
	}
	all, err := c.currentViews(ctx, target.Name.Schema)
	if err != nil && !target.Exists {
		return Target{}, err
	}
	address := target.Address()
	view := views.Find(all, target.Name.Table)
	if view != nil && !target.Exists {
		address.Name.Table = view.Name
	}
	if !c.MayWrite(address.Name) {
		return Target{}, mayNotWrite(name)
	}
	exists := target.Exists
	target, err = c.TargetAt(address)
	target.Exists = exists
	target.View = view
	return target, err
}

// Residents returns the set that is charged for what a writer keeps of the table.
func (t Target) Residents() *resident.Set { return t.catalog.residents }

// Address returns what TargetAt needs to find the target again.
func (t Target) Address() Address { return Address{t.Name, t.Path} }

// TargetAt authorises a write to the address of an earlier Target. It reads nothing, so the write goes to
// the folder that it was planned for, whose log then decides what conflicts. Exists and View are not set.
func (c *Catalog) TargetAt(address Address) (Target, error) {
	root := c.schemas[address.Name.Schema]
	if root == nil || !c.MayWrite(address.Name) {
		return Target{}, mayNotWrite(address.Name)
	}
	target := Target{Location: Location{Name: address.Name, Store: root.Store, Path: address.Path, schemaRoot: root}}
	// Whatever was written would not be read.
	if format := c.config.TableFormats[target.Name.String()]; format != "" && format != Delta {
		return Target{}, fault.Denied.Errorf("cannot write to table %q: its format is given as %s",
			target.Name, format)
	}
	writer, writable := target.Store.(storage.WritableStore)
	if !writable {
		return Target{}, fault.Unsupported.Errorf("table %q is in a store that cannot be written", target.Name)
	}
	target.Writer = writer
	target.catalog = c
	return target, nil
}

// Holds reports whether a snapshot is of the target's folder, under whatever name or link.
func (t Target) Holds(s *Snapshot) bool {
	if storage.IsURL(t.Path) || storage.IsURL(s.root) {
		return storage.Join(t.Path) == storage.Join(s.root)
	}
	written, err := os.Stat(t.Path)
	read, readErr := os.Stat(s.root)
	return err == nil && readErr == nil && os.SameFile(written, read)
}

func mayNotWrite(name TableName) error {
	return fault.Denied.Errorf(
		"you may not write to table %q: that takes a grant of write on its exact name, with no hide or rows", name)
}
