// Package iceberg reads the current snapshot of an Apache Iceberg table.
//
// A table is a tree of immutable files. A metadata file holds the schema and the
// partition specs, and names a manifest list; that names manifests; and those
// name data files and delete files, with their partitions and statistics. Only
// the choice of the metadata file ever changes, so a refresh lists one folder,
// and reads only the manifests that it has not seen.
//
// iceberg-go decodes manifests, transforms and deletion vectors. Its table
// package, which has a scanner of its own, is left out: the result here is a
// catalog.Manifest, whose files are pruned and read like any others.
package iceberg

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/catalog/resident"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/storage"
)

const metadataFolder = "metadata"

type log struct {
	// root is the table's folder. pinned, unless empty, is the one metadata file to serve.
	root, pinned string
	// snapshot, if set, is served in place of the current one, under today's schema.
	snapshot *int64

	// current is the cached manifest. It is valid while the list of metadata files equals candidates.
	current    *catalog.Manifest
	candidates candidates
	served     string // the path of its metadata file
	manifests  map[manifestKey]*manifest
	// memory is charged for manifests, and for the delete files that they have read.
	memory *resident.Part
}

// New returns the log of the table whose folder is path, or else the one version
// of a table that the metadata file at path describes.
func New(path string) catalog.TableLog {
	if !isMetadataFile(storage.Base(path)) {
		return &log{root: path}
	}
	l := &log{root: storage.Dir(path), pinned: path}
	if storage.Base(l.root) == metadataFolder {
		l.root = storage.Dir(l.root)
	}
	return l
}

// Current implements catalog.TableLog.
func (l *log) Current(ctx context.Context, store storage.Store) (_ *catalog.Manifest, err error) {
	defer fault.Recover(&err)
	found, err := l.findCandidates(ctx, store)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	if slices.Equal(found, l.candidates) {
		return l.current, nil
	}
	if found.isBeingWritten(ctx, store, l.served) {
		found = found[1:]
		if len(found) == 0 || slices.Equal(found, l.candidates) {
			return l.current, nil
		}
	}
	table, err := found.choose(ctx, store)
	if err != nil {
		return nil, err
	}
	current, err := l.read(ctx, store, table)
	if err != nil {
		return nil, fmt.Errorf("the Iceberg table in %s: %w", l.root, err)
	}
	l.current, l.candidates, l.served = current, found, found[0].Path
	return current, nil
}

// PinVersion implements catalog.TableLog.
func (l *log) PinVersion(version int64) { l.snapshot = &version }

// SetMemory implements catalog.TableLog.
func (l *log) SetMemory(memory *resident.Part) { l.memory = memory }

// IsLive implements catalog.TableLog. Only reading the metadata can tell.
func (*log) IsLive(context.Context, storage.Store) bool { return false }

func (l *log) read(ctx context.Context, store storage.Store, table *metadata) (*catalog.Manifest, error) {
	fields, err := table.currentFields()
	if err != nil {
		return nil, err
	}
	home := folder{store: store, root: l.root, location: table.Location}
	table.SnapshotID = cmp.Or(l.snapshot, table.SnapshotID)
	current, err := table.currentSnapshot()
	if err != nil {
		return nil, err
	}
	manifests, err := l.readManifests(ctx, home, current)
	if err != nil {
		return nil, err
	}
	builder, err := newSchemaBuilder(table, manifests)
	if err != nil {
		return nil, err
	}
	result := &catalog.Manifest{Version: current.ID}
	if result.Columns, err = builder.columns(fields); err != nil {
		return nil, err
	}
	result.Files, err = entries(home, manifests, l.memory)
	return result, err
}

// entries lists the data files, in the order of manifests.
func entries(home folder, manifests []*manifest, memory *resident.Part) (files []catalog.File, err error) {
	deletes, err := indexDeletes(home, manifests, memory)
	if err != nil {
		return nil, err
	}
	for _, m := range manifests {
		for i := range m.data {
			file := &m.data[i]
			entry := catalog.File{Size: file.size, Rows: file.rows, Deleted: deletes.readerFor(file)}
			if entry.Path, err = home.resolve(file.path); err != nil {
				return nil, err
			}
			files = append(files, entry)
		}
	}
	return files, nil
}
