package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/shearwater-sql/shearwater/catalog/evolution"
	"github.com/shearwater-sql/shearwater/catalog/listing"
	"github.com/shearwater-sql/shearwater/catalog/resident"
	"github.com/shearwater-sql/shearwater/internal/cache/disk"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/parallel"
	"github.com/shearwater-sql/shearwater/internal/parquet"
	"github.com/shearwater-sql/shearwater/internal/storage"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

var errUnrecognized = fault.Unsupported.Errorf(
	"a file has no field IDs, and no column under a name that its table's log gives")

// errTwoFormats is why a folder with the logs of two formats can be neither read nor written.
var errTwoFormats = fault.Misconfigured.Errorf("one of them may be out of date")

// currentManifest returns the newest version that the table's log of some format describes.
func (t *table) currentManifest(ctx context.Context, watch storage.Watch, format TableFormat) (*Manifest, error) {
	if t.log != nil && t.format == format {
		return t.log.Current(ctx, watch)
	}
	open := t.Formats[format]
	if open == nil {
		return nil, format.UnsupportedError(t.name, t.path)
	}
	t.log, t.format = open(t.path), format
	t.log.SetMemory(t.logMemory)
	t.files = nil
	if t.pinnedVersion != nil {
		t.log.PinVersion(*t.pinnedVersion)
	}
	// The disk cache keeps what a whole replay reads, for the next.
	began := time.Now()
	manifest, err := t.log.Current(ctx, t.disk.Store(watch, disk.LogBytes))
	if err == nil {
		t.purgeLog(began)
	}
	return manifest, err
}

// unambiguousManifest is currentManifest for a Delta log that was detected. It fails if the
// folder also has a table of another format, to which its writers may have moved on.
func (t *table) unambiguousManifest(ctx context.Context, watch storage.Watch) (manifest *Manifest, err error) {
	var others []TableFormat
	// In parallel, so that an object store takes no longer than for the log alone.
	err = parallel.All(2, 2, func(i int) (err error) {
		if i == 0 {
			manifest, err = t.currentManifest(ctx, watch, Delta)
		} else {
			others, err = listing.FormatsBesideDelta(ctx, watch, t.path)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, other := range others {
		if manifest == nil {
			return t.currentManifest(ctx, watch, other)
		}
		if !slices.Contains(manifest.Mirrors, other) {
			advice := fmt.Errorf("for the first, %w", listing.AdviceToNameFormat(t.name, "delta"))
			if other == Iceberg {
				advice = fmt.Errorf("%w; for the second, say iceberg instead", advice)
			}
			return nil, fmt.Errorf("%s holds both a table of %s and one of %s, and %w: %w",
				t.path, Delta, other, errTwoFormats, advice)
		}
	}
	return manifest, nil
}

// readLog takes a snapshot of the newest version that the table's log describes.
func (t *table) readLog(ctx context.Context, watch storage.Watch, format TableFormat) (expiringSnapshot, error) {
	var err error
	var manifest *Manifest
	if format == Delta && t.namedFormat == "" && t.pinnedVersion == nil {
		manifest, err = t.unambiguousManifest(ctx, watch)
	} else {
		manifest, err = t.currentManifest(ctx, watch, format)
	}
	if fault.KindOf(err) == fault.Exhausted {
		t.dropCaches()
	}
	switch {
	case err != nil:
		return expiringSnapshot{}, err
	case manifest == nil && t.namedFormat != "":
		return expiringSnapshot{}, fault.UndefinedTable.Errorf(
			"table %q does not exist: its format is given as %s, and %s has no commit of that", t.name, format, t.path)
	case manifest == nil:
		return expiringSnapshot{}, fault.UndefinedTable.Errorf(
			"table %q does not exist: it was dropped, or its first write never finished", t.name)
	case len(t.Types[t.name]) > 0:
		return expiringSnapshot{}, fault.Misconfigured.Errorf(
			"table %q takes its types from its log; remove those that the config declares for it", t.name)
	case t.previous != nil && t.previous.Manifest == manifest && !t.previous.stale.Load():
		return expiringSnapshot{snapshot: t.previous}, nil
	}
	s, err := t.newLogSnapshot(ctx, manifest)
	if err != nil {
		t.dropCaches()
		return expiringSnapshot{}, err
	}
	t.previous = s
	return expiringSnapshot{snapshot: s}, nil
}

// newLogSnapshot returns the snapshot that a manifest describes.
func (t *table) newLogSnapshot(ctx context.Context, manifest *Manifest) (*Snapshot, error) {
	columns := evolution.NewMatcher(manifest.Columns)
	footers := inheritFooters(t.previous, manifest, columns)
	var bytes, fileBytes int64
	for i, file := range manifest.Files {
		bytes += loggedFileBytes + footers[i].Parquet.Footprint()
		fileBytes += file.Size
	}
	memory := t.renewLazyMemory()
	if err := t.filesMemory.Resize(bytes); err != nil {
		return nil, err
	}
	s := t.newSnapshot(withDeletesCached(manifest.Files, memory), newFooters(footers, nil))
	s.Manifest, s.Bytes = manifest, fileBytes
	isSuperseded := t.supersededCheck(manifest)
	t.readLazily(s, memory, func(ctx context.Context, file int32) (*parquet.File, error) {
		footer, err := t.readLogFileFooter(ctx, manifest.Files[file], columns)
		if errors.Is(err, fs.ErrNotExist) && isSuperseded(ctx) {
			return nil, storage.ChangedError(storage.Object{Path: manifest.Files[file].Path})
		}
		return footer, err
	})
	s.estimateRows(ctx)
	fields := slices.Clone(manifest.Columns)
	for i := range fields {
		fields[i].Origin = evolution.FromLog
	}
	s.setColumns(fields)
	chargeFileBounds(s.Columns, memory)
	s.logTypeChanges(t.previous)
	return s, nil
}

// supersededCheck returns a function that reports whether the table has since been dropped or has
// a newer version than a manifest's. A missing file is then a reason to retry, and not damage.
// The function reads the log only once, since many files may be missing.
func (t *table) supersededCheck(manifest *Manifest) func(context.Context) bool {
	var once sync.Once
	var superseded bool
	open := t.Formats[t.format]
	return func(ctx context.Context) bool {
		once.Do(func() {
			log, memory := open(t.path), t.residents.NewEntry(t.name, func() {}).NewPart()
			defer memory.Close()
			log.SetMemory(memory)
			now, err := log.Current(context.WithoutCancel(ctx), t.Store)
			if err == nil {
				superseded = now == nil || now.TableID != manifest.TableID || now.Version != manifest.Version
			}
		})
		return superseded
	}
}

// inheritFooters returns a footer for each file of a manifest, with those that previous
// had read, since a log's files never change. Previous may be nil.
func inheritFooters(previous *Snapshot, manifest *Manifest, columns *evolution.Matcher) []Footer {
	known := map[string]*parquet.File{}
	// A table that was made again may use the same names.
	if previous != nil && !previous.stale.Load() && previous.Manifest != nil &&
		previous.Manifest.TableID == manifest.TableID {
		for i, footer := range previous.KnownFooters().Files {
			if footer.Parquet != nil && columns.Recognizes(footer.Parquet.Schema.Columns) {
				known[previous.Files[i].Path] = footer.Parquet
			}
		}
	}
	footers := make([]Footer, len(manifest.Files))
	for i, entry := range manifest.Files {
		if footer := known[entry.Path]; footer != nil && footer.Object.Size == entry.Size {
			footers[i].Parquet = footer
		}
	}
	return footers
}

// readLogFileFooter reads the footer of a data file that the log names, and checks it against the log.
func (t *table) readLogFileFooter(
	ctx context.Context, file File, columns *evolution.Matcher,
) (_ *parquet.File, err error) {
	// In an object store, describing the file takes as long as reading its footer. That is worth it only if the
	// disk cache may have the footer, and so needs to know the file's version.
	object := storage.Object{Path: file.Path, Size: file.Size}
	if !storage.IsURL(file.Path) || t.disk.HasPath(file.Path) {
		object, err = t.Store.Stat(ctx, file.Path)
		if err != nil {
			return nil, err
		}
	}
	if object.Size != file.Size {
		return nil, fault.Damaged.Errorf("%s has %d bytes, and its table's log says %d",
			file.Path, object.Size, file.Size)
	}
	footer, err := parquet.Open(ctx, t.dataStore, object, t.cache)
	if err == nil && !columns.Recognizes(footer.Schema.Columns) {
		return nil, fmt.Errorf("%s: %w", file.Path, errUnrecognized)
	}
	return footer, err
}

// estimateRows sets s.Rows from the log's counts. It reads the largest file's footer as a
// sample, for files that have no count and for the optimizer.
func (s *Snapshot) estimateRows(ctx context.Context) {
	sample := s.KnownFooters()
	if len(s.Files) > 0 && len(sample.RowGroups) == 0 {
		largest := slices.MaxFunc(s.Files, func(a, b File) int { return cmp.Compare(a.Size, b.Size) })
		index := slices.IndexFunc(s.Files, func(f File) bool { return f.Path == largest.Path })
		// If it is damaged, the queries that need it will say so.
		if read, err := s.Footers(ctx, []int32{int32(index)}); err == nil {
			sample = read
		}
	}
	for _, entry := range s.Manifest.Files {
		if entry.Rows >= 0 {
			s.Rows += entry.Rows
		} else {
			s.Rows += int64(float64(entry.Size) * float64(sample.Rows) / float64(max(sample.Bytes, 1)))
		}
	}
}

// A deletedRowsFunc reads the numbers of a file's deleted rows.
type deletedRowsFunc = func(context.Context) (*roaring64.Bitmap, error)

// withDeletesCached returns files, whose deleted rows are read only once while memory has room for them.
func withDeletesCached(files []File, memory *resident.Part) []File {
	if !slices.ContainsFunc(files, func(file File) bool { return file.Deleted != nil }) {
		return files
	}
	files = slices.Clone(files)
	for i, file := range files {
		if file.Deleted != nil {
			files[i].Deleted = readOnce(file.Deleted, memory)
		}
	}
	return files
}

// readOnce does not cache a failure, which may be one query's cancellation.
func readOnce(read deletedRowsFunc, memory *resident.Part) deletedRowsFunc {
	var known atomic.Pointer[roaring64.Bitmap]
	return func(ctx context.Context) (*roaring64.Bitmap, error) {
		if rows := known.Load(); rows != nil {
			return rows, nil
		}
		rows, err := read(ctx)
		if err != nil {
			return nil, err
		}
		if bytes := int64(rows.GetSizeInBytes()); memory.TryAdd(bytes) && !known.CompareAndSwap(nil, rows) {
			memory.Release(bytes)
		}
		return rows, nil
	}
}

// chargeFileBounds has each column's FileBounds charged to memory when they are first computed.
func chargeFileBounds(columns []*Column, memory *resident.Part) {
	// A zone also has a count of NULLs, some flags, and perhaps the bytes of two strings.
	const zoneBytes, textBytes = 11, 48
	for _, column := range Leaves(columns) {
		if bounds := column.FileBounds; bounds != nil {
			column.FileBounds = sync.OnceValue(func() *vector.Bounds {
				layout := column.Type.PhysicalType()
				each := zoneBytes + 2*layout.Width()
				if layout == types.Strings {
					each += textBytes
				}
				memory.Overdraw(int64(each * len(bounds().Facts)))
				return bounds()
			})
		}
	}
}
