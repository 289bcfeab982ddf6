package delta

import (
	"context"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/catalog/resident"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/ident"
	"github.com/shearwater-sql/shearwater/internal/storage"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// A log reads a Delta table for the catalog. It implements catalog.TableLog.
type log struct {
	store storage.Store
	state *state
	// manifest is cached for as long as source is the state's newest log file.
	manifest *catalog.Manifest
	source   storage.Object
	// These are for IsLive.
	newest  newestCommit
	wasLive bool
}

// NewLog returns the reader of the table at path. It reads deletion vectors from store.
func NewLog(store storage.Store, path string) catalog.TableLog {
	return &log{store: store, state: newState(path, false)}
}

func (l *log) Current(ctx context.Context, store storage.Store) (*catalog.Manifest, error) {
	s := l.state
	err := s.refresh(ctx, store)
	if err == nil && !s.exists() {
		return nil, nil
	}
	if err == nil && (l.manifest == nil || l.source != s.source) {
		l.source = s.source
		l.manifest, err = l.describe()
	}
	if err != nil {
		return nil, withContext(err, "cannot read the Delta table in %s", s.folder.path)
	}
	return l.manifest, nil
}

func (l *log) PinVersion(version int64) { l.state.folder.last = &version }

func (l *log) SetMemory(memory *resident.Part) { l.state.memory = memory }

func (l *log) describe() (*catalog.Manifest, error) {
	s := l.state
	if err := s.protocol.checkReadable(); err != nil {
		return nil, err
	}
	if provider := s.metadata.Format.Provider; provider != "" && !strings.EqualFold(provider, "parquet") {
		return nil, fault.Unsupported.Errorf("its files are in the format %q, which is not supported", provider)
	}
	files := s.liveFiles()
	columns, err := s.describeColumns(files)
	if err != nil {
		return nil, err
	}
	m := &catalog.Manifest{
		TableID: s.metadata.ID, Version: s.version, Columns: columns,
		Files: make([]catalog.File, len(files)), Mirrors: mirrors(s.metadata.Properties),
	}
	for i, file := range files {
		if m.Files[i], err = l.entry(file); err != nil {
			return nil, err
		}
	}
	return m, nil
}

// describeColumns returns the table's columns, with the partition values and bounds of some files.
func (s *state) describeColumns(files []*dataFile) ([]catalog.SchemaField, error) {
	schema, columns, err := s.columns()
	if err != nil {
		return nil, err
	}
	for _, name := range s.metadata.PartitionColumns {
		i := ident.Index(columns, name, func(c catalog.SchemaField) string { return c.Name })
		if i < 0 || columns[i].Type.IsNested() {
			return nil, fault.Damaged.Errorf("its partition key %q is not one of its primitive columns", name)
		}
		if columns[i].Partition, err = partitionColumn(files,
			types.Field{Name: physicalName(&columns[i]), Type: columns[i].Type}); err != nil {
			return nil, withContext(err, "column %q", name)
		}
	}
	for i, f := range schema.Fields {
		columns[i].NotNull = !f.Nullable
	}
	attachBounds(columns, schema.Fields, nil, files)
	return columns, nil
}

func (l *log) entry(file *dataFile) (catalog.File, error) {
	path := file.path
	entry := catalog.File{Path: path, Size: file.Size, Rows: file.rows()}
	if path == "" {
		_, err := l.state.folder.locate(file.name)
		return entry, err
	}
	if file.Deletions == nil {
		return entry, nil
	}
	source, err := file.Deletions.path(l.state.folder)
	store, rows := l.store, entry.Rows
	entry.Deleted = func(ctx context.Context) (*roaring64.Bitmap, error) {
		deleted, err := file.Deletions.read(ctx, store, source, rows)
		if err != nil {
			return nil, withContext(err, "cannot read the deletion vector of %s", path)
		}
		return deleted, nil
	}
	return entry, err
}

// attachBounds gives file-level zone maps to the primitive columns that are not within a list or map.
func attachBounds(columns []catalog.SchemaField, fields []field, parent []string, files []*dataFile) {
	for i := range columns {
		c := &columns[i]
		path := append(slices.Clip(parent), physicalName(c))
		switch t := c.Type; {
		case t.Kind == types.StructKind:
			attachBounds(c.Parts, fields[i].Type.Fields, path, files)
		case !t.IsNested() && c.Partition == nil:
			// A float's bound, printed with few digits, does not enclose the value once it is widened to a double.
			changes, _ := fields[i].typeChanges()
			wasFloat := slices.ContainsFunc(changes, func(change typeChange) bool { return change.From == "float" })
			c.Bounds = func() *vector.Bounds { return fileBounds(files, t, path, !wasFloat) }
		}
	}
}

// mirrors returns the formats in which UniForm keeps a copy of the log.
func mirrors(table properties) (formats []catalog.TableFormat) {
	for name := range strings.SplitSeq(table["delta.universalFormat.enabledFormats"], ",") {
		for _, format := range []catalog.TableFormat{catalog.Iceberg, catalog.Hudi} {
			if strings.EqualFold(strings.TrimSpace(name), string(format)) {
				formats = append(formats, format)
			}
		}
	}
	return formats
}
