package catalog

import (
	"cmp"
	"context"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/storage"
)

const (
	extension     = ".parquet"
	successMarker = "_SUCCESS"
	deltaLog      = "_delta_log"
	// An Iceberg table has files with icebergVersion in their names in icebergFolder.
	icebergFolder, icebergVersion = "metadata", ".metadata.json"
	icebergData                   = "data"
	// everything is a limit on entries that is never reached.
	everything = math.MaxInt
)

// formatMarkers are the folders that betray a table format. Such a table keeps
// files whose rows were deleted, so reading all its files would be wrong.
var formatMarkers = map[string]Format{deltaLog: Delta, ".hoodie": Hudi}

// betraysFormat reports whether a name can make the table around it one of a format.
func betraysFormat(name string) bool {
	return formatMarkers[name] != "" || name == icebergFolder || strings.Contains(name, icebergVersion)
}

// formatOf returns the format of the table at root, describing none of its files.
func formatOf(ctx context.Context, store storage.Store, root storage.Object) (Format, error) {
	if !root.IsDir {
		if strings.HasSuffix(strings.TrimSuffix(root.Path, ".gz"), icebergVersion) {
			return Iceberg, nil
		}
		return "", nil
	}
	// This spares listing the data, and hearing of every write to it.
	if _, err := store.Stat(ctx, storage.Join(root.Path, deltaLog)); err == nil {
		return Delta, nil
	}
	f, err := readFolder(ctx, store, root.Path, 0)
	return f.format, err
}

// checkNotWithinTable refuses a folder that is only the data, or a partition, of a
// table of some format. What cannot be read above it is taken to be none.
func checkNotWithinTable(ctx context.Context, store storage.Store, root storage.Object) error {
	holdsData := func(name string) bool { return name == icebergData || isPartitionFolder(name) }
	for dir := root.Path; root.IsDir && holdsData(storage.Base(dir)) && storage.Dir(dir) != dir; {
		dir = storage.Dir(dir)
		if format, _ := formatOf(ctx, store, storage.Object{Path: dir, IsDir: true}); format != "" {
			return fault.Unsupported.Errorf("%s is part of a table of %s: read as plain Parquet, it would bring deleted rows back; serve %s", root.Path, format, dir)
		}
	}
	return nil
}

// IsHidden reports whether a name is a writer's bookkeeping or unfinished work, and so
// is never looked at.
func IsHidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasSuffix(name, "._COPYING_") || strings.HasSuffix(name, "_$folder$") ||
		strings.HasPrefix(name, "_") && !strings.Contains(name, "=")
}

func hasExtension(name string) bool { return strings.EqualFold(filepath.Ext(name), extension) }

func tableName(root storage.Object) string {
	name := storage.Base(root.Path)
	if !root.IsDir && hasExtension(name) {
		return name[:len(name)-len(extension)]
	}
	return name
}

// A folder is the listing of one directory.
type folder struct {
	entries []storage.Object // those not hidden
	// visible and parts count names, even of entries that were not described.
	visible, parts int
	success        bool
	format         Format // of the table that it holds, if that is not plain Parquet
}

// readFolder describes only the first most entries, and any that may be Iceberg's.
func readFolder(ctx context.Context, store storage.Store, path string, most int) (folder, error) {
	var f folder
	var err error
	f.entries, err = store.List(ctx, path, func(name string) bool {
		f.success = f.success || name == successMarker
		if format, isMarker := formatMarkers[name]; isMarker {
			f.format = format
		}
		if IsHidden(name) {
			return false
		}
		if f.visible++; strings.HasPrefix(name, "part-") {
			f.parts++
		}
		return f.visible <= most || name == icebergFolder
	})
	if err != nil {
		return f, err
	}
	for _, entry := range f.entries {
		if entry.IsDir && storage.Base(entry.Path) == icebergFolder {
			_, err = store.List(ctx, entry.Path, func(name string) bool {
				if strings.Contains(name, icebergVersion) {
					// Delta can keep Iceberg's metadata too, as a copy that lags.
					f.format = cmp.Or(f.format, Iceberg)
				}
				return false
			})
		}
	}
	return f, err
}

// isOneTable reports whether the folder is a table rather than a set of them.
func (f folder) isOneTable() bool {
	onlyParts := f.parts > 0 && f.parts == f.visible
	for _, entry := range f.entries {
		if entry.IsDir && isPartitionFolder(storage.Base(entry.Path)) {
			return true
		}
		onlyParts = onlyParts && !entry.IsDir
	}
	return onlyParts || f.success || f.format != ""
}

// findTables returns the file or folder of each table at root, which may be root itself.
func findTables(ctx context.Context, store storage.Store, root string) (_ []storage.Object, isOneTable bool, err error) {
	root = storage.Join(root)
	if base := storage.Base(root); base == "." || base == ".." {
		// A table takes its name from its folder.
		if root, err = filepath.Abs(root); err != nil {
			return nil, false, err
		}
	}
	object, err := store.Stat(ctx, root)
	if err != nil || !object.IsDir {
		return []storage.Object{object}, true, err
	}
	// A sample tells a huge table, whose entries would take long to describe.
	const sample = 256
	f, err := readFolder(ctx, store, root, sample)
	if err == nil && !f.isOneTable() && f.visible > sample {
		f, err = readFolder(ctx, store, root, everything)
	}
	if err != nil || f.isOneTable() {
		return []storage.Object{object}, true, err
	}
	return slices.DeleteFunc(f.entries, func(entry storage.Object) bool {
		return !entry.IsDir && !hasExtension(entry.Path)
	}), false, nil
}

// isData tells a table's data from the likes of a README. A file that is named
// as data is data whatever it holds, so that damage is reported, not skipped.
func isData(ctx context.Context, store storage.Store, object storage.Object) bool {
	name := strings.ToLower(storage.Base(object.Path))
	suffix := filepath.Ext(name)
	if slices.Contains([]string{extension, ".parq", ".pq"}, suffix) || strings.HasPrefix(name, "part-") ||
		suffix == "" && strings.ContainsAny(name, "0123456789") {
		return true
	}
	const magicSize = 4
	if object.Size < magicSize {
		return false
	}
	magic, err := storage.ReadRange(ctx, store, object, 0, magicSize)
	return err != nil || string(magic) == "PAR1" || string(magic) == "PARE"
}
