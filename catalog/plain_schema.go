package catalog

import (
	"context"
	"log/slog"
	"maps"
	"slices"

	"github.com/shearwater-sql/shearwater/catalog/evolution"
	"github.com/shearwater-sql/shearwater/catalog/listing"
	"github.com/shearwater-sql/shearwater/catalog/partition"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/ident"
	"github.com/shearwater-sql/shearwater/internal/parquet"
	"github.com/shearwater-sql/shearwater/internal/types"
)

// newPlainSnapshot returns the snapshot of a table without a log, given at least one file. It keeps
// footers, which are parallel to files. Common is the schema in _common_metadata, or nil.
func (t *table) newPlainSnapshot(
	ctx context.Context, files []listing.File, footers []Footer, common *parquet.Schema,
) (*Snapshot, error) {
	opened := make([]*parquet.File, len(footers))
	for i, footer := range footers {
		opened[i] = footer.Parquet
	}
	keys, err := partition.ReadKeys(files, opened)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(opened, func(file *parquet.File) bool { return file != nil }) {
		return nil, footers[0].Err
	}
	fields, keyAt, err := t.plainFields(ctx, opened, keys, common)
	if err != nil {
		return nil, err
	}

	s := t.snapshotOfFooters(footers)
	s.commonSchema = common
	for i, file := range files {
		s.Files[i] = File{Path: file.Object.Path, Size: file.Object.Size, Rows: -1}
	}
	s.setColumns(fields)
	for i, key := range keys {
		s.Columns[keyAt[i]].Key = key
	}
	s.logTypeChanges(t.previous)
	return s, nil
}

// snapshotOfFooters returns a snapshot that has only its footers and its size. It reads those that are
// outlines again when they are needed.
func (t *table) snapshotOfFooters(footers []Footer) *Snapshot {
	var outlines []*parquet.File
	var rows, bytes int64
	for i, footer := range footers {
		if footer.Parquet == nil {
			continue
		}
		for _, group := range footer.Parquet.RowGroups {
			rows, bytes = rows+group.Rows, bytes+group.Bytes
		}
		if footer.Parquet.IsOutline() {
			if outlines == nil {
				outlines = make([]*parquet.File, len(footers))
			}
			outlines[i], footers[i].Parquet = footer.Parquet, nil
		}
	}
	s := t.newSnapshot(make([]File, len(footers)), newFooters(footers, outlines))
	s.Rows, s.Bytes = rows, bytes
	if outlines != nil {
		t.readLazily(s, t.renewLazyMemory(), func(ctx context.Context, file int32) (*parquet.File, error) {
			return outlines[file].Whole(ctx)
		})
	} else {
		t.lazyMemory.Load().Close()
	}
	return s
}

// plainFields returns a plain table's columns, and the index among them of each key. Those of
// the files come first, then partition keys, then any that are only declared in the config.
func (t *table) plainFields(
	ctx context.Context, files []*parquet.File, keys []*partition.Key, common *parquet.Schema,
) (fields []evolution.Field, keyAt []int, err error) {
	fields, err = t.unifier.Union(ctx, files)
	if err != nil {
		return nil, nil, err
	}
	storedTypes := make([]*types.Type, len(keys))
	for k, key := range keys {
		i := findField(fields, key.Name)
		if i < 0 {
			i = len(fields)
			fields = append(fields, evolution.NewField(key.Name, types.Text)) // until Define gives it a type
		} else {
			storedTypes[k] = fields[i].Type
		}
		keyAt = append(keyAt, i)
	}
	declared := t.Types[t.name]
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		i := findField(fields, name)
		if i < 0 {
			if t.previous == nil {
				slog.Warn("a declared column is in no file, and reads as NULL", "table", t.name, "column", name)
			}
			i = len(fields)
			fields = append(fields, evolution.NewField(name, declared[name]))
		}
		fields[i] = evolution.NewField(fields[i].Name, declared[name])
		fields[i].Origin = evolution.FromConfig
	}
	for k, key := range keys {
		if err := key.Define(ctx, fields, keyAt[k], storedTypes[k], common); err != nil {
			return nil, nil, err
		}
	}
	return fields, keyAt, nil
}

// findField returns the index of the field that a name matches, or -1.
func findField(fields []evolution.Field, name string) int {
	return ident.Index(fields, name, func(field evolution.Field) string { return field.Name })
}

// readCommonSchema returns the schema in the table's _common_metadata, which has the types
// of its partition keys. It returns nil if there is no such file, or it is not readable Parquet.
func (t *table) readCommonSchema(ctx context.Context, tree *listing.Tree) (*parquet.Schema, error) {
	switch object, found := tree.CommonMetadata(); {
	case !found:
		t.common = cachedFile{}
	case object != t.common.object:
		footer, err := parquet.Open(ctx, t.Store, object, t.Cache)
		if kind := fault.KindOf(err); err != nil && kind != fault.Damaged && kind != fault.Unsupported {
			return nil, err
		}
		t.common = cachedFile{object: object, footer: footer}
	}
	if t.common.footer == nil {
		return nil, nil
	}
	return t.common.footer.Schema, nil
}
