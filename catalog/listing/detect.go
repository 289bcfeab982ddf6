package listing

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/storage"
)

const (
	successMarker = "_SUCCESS"
	deltaLog      = "_delta_log"
	hudiFolder    = ".hoodie"
	paimonFolder  = "schema"
	icebergFolder = "metadata"
	// icebergMetadata is in the names of the files in icebergFolder that describe a table's versions.
	icebergMetadata = ".metadata.json"
	// noLimit is a limit on entries that is never reached.
	noLimit = math.MaxInt
)

var (
	// formatMarkers are the names that identify the format of the folder that has them.
	formatMarkers = map[string]Format{
		deltaLog: Delta, hudiFolder: Hudi, ".hoodie_partition_metadata": Hudi, sinkLog: SparkSink,
		"_symlink_format_manifest": SymlinkManifest, "symlink.txt": SymlinkManifest,
	}
	// formatPrecedence picks among the formats of one folder. A converted table keeps its old markers.
	formatPrecedence = []Format{Delta, Hudi, Iceberg, Paimon, DuckLake, HiveACID, SymlinkManifest, SparkSink, ""}

	paimonSchema = regexp.MustCompile(`^schema-\d+$`)
	duckLakeFile = regexp.MustCompile(`^ducklake-` + uuidPattern)
	// Hive pads its write IDs with zeros, and Impala does not.
	acidFolder = regexp.MustCompile(`^(?:base_(\d+)|(?:delete_)?delta_(\d+)_(\d+)(?:_\d+)?)(?:_v\d+)?$`)
	dateNumber = regexp.MustCompile(`^(19|20)\d\d(\d\d){0,2}$`)
	// dataFolder matches what formats call the folders of their data, besides key=value.
	dataFolder = regexp.MustCompile(`^(data|_change_data|bucket-\d+|\d+|[0-9A-Za-z]{2})$`)
)

// isACIDFolder reports whether a name is Hive's, as base_2 and delta_3_5 are. A user's
// base_2024 and delta_2023_2024 are not.
func isACIDFolder(name string) bool {
	if !strings.HasPrefix(name, "base_") && !strings.Contains(name, "delta_") {
		return false
	}
	match := acidFolder.FindStringSubmatch(name)
	if match == nil {
		return false
	}
	if base := match[1]; base != "" {
		return !dateNumber.MatchString(base)
	}
	first, _ := strconv.ParseUint(match[2], 10, 64) // one that is too large reads as the largest
	last, _ := strconv.ParseUint(match[3], 10, 64)
	return first == last || first < last && !dateNumber.MatchString(match[2])
}

// formatByName returns the format whose data files or folders have such a name, if any.
func formatByName(name string) Format {
	switch {
	case strings.HasPrefix(name, "ducklake-") && duckLakeFile.MatchString(name):
		return DuckLake
	case isACIDFolder(name):
		return HiveACID
	default:
		return ""
	}
}

// formatInSubfolder returns the format that keeps a file of this name in a folder of that name.
func formatInSubfolder(folder, name string) Format {
	switch {
	case folder == icebergFolder && strings.Contains(name, icebergMetadata):
		return Iceberg
	case folder == paimonFolder && paimonSchema.MatchString(name):
		return Paimon
	default:
		return ""
	}
}

func mayHoldMetadata(name string) bool { return name == icebergFolder || name == paimonFolder }

// mayChangeFormat reports whether a new path can make the table around it one of a format.
func mayChangeFormat(path string) bool {
	name := storage.Base(path)
	return formatMarkers[name] != "" || formatByName(name) != "" || mayHoldMetadata(name) ||
		formatInSubfolder(storage.Base(storage.Dir(path)), name) != ""
}

// A folder is the listing of one directory.
type folder struct {
	entries []storage.Object // those not hidden
	// markers are the hidden entries that affect how the files are read.
	markers []storage.Object
	// These count names, even beyond the limit on entries: all visible ones, those that
	// start with "part-", and those that formatByName knows.
	visible, parts, namedByFormat int
	hasSuccessMarker              bool
	format                        Format // of the table that it holds, if that is not plain Parquet
}

func (f *folder) noteFormat(format Format) {
	if format != "" && slices.Index(formatPrecedence, format) < slices.Index(formatPrecedence, f.format) {
		f.format = format
	}
}

// readFolder lists a folder and detects its format. It stats only the first limit entries, and any
// that may hold a format's metadata. Markers are kept only with noLimit.
func readFolder(ctx context.Context, store storage.Store, path string, limit int) (folder, error) {
	var f folder
	listed, err := store.List(ctx, path, func(name string) bool {
		f.hasSuccessMarker = f.hasSuccessMarker || name == successMarker
		f.noteFormat(formatMarkers[name])
		if IsHidden(name) {
			return limit == noLimit && isMarker(name)
		}
		f.visible++
		if strings.HasPrefix(name, "part-") {
			f.parts++
		}
		if format := formatByName(name); format != "" {
			f.namedByFormat++
			f.noteFormat(format)
		}
		return f.visible <= limit || mayHoldMetadata(name)
	})
	f.entries = listed[:0]
	for _, entry := range listed {
		name := storage.Base(entry.Path)
		if isMarker(name) {
			f.markers = append(f.markers, entry)
			continue
		}
		f.entries = append(f.entries, entry)
		if entry.IsDir && mayHoldMetadata(name) && err == nil {
			_, err = store.List(ctx, entry.Path, func(inner string) bool {
				f.noteFormat(formatInSubfolder(name, inner))
				return false
			})
		}
	}
	return f, err
}

// ownFormat returns the folder's format, or none if only some of its entries are named as
// DuckLake's or Hive's are. In a schema's root, those may be the names of tables.
func (f folder) ownFormat() Format {
	if (f.format == DuckLake || f.format == HiveACID) && f.namedByFormat < f.visible {
		return ""
	}
	return f.format
}

// DetectFormat returns the format of the table at root, without a stat of each file.
func DetectFormat(ctx context.Context, store storage.Store, root storage.Object) (Format, error) {
	if !root.IsDir {
		if strings.HasSuffix(strings.TrimSuffix(root.Path, ".gz"), icebergMetadata) {
			return Iceberg, nil
		}
		return "", nil
	}
	if hasDeltaLog(ctx, store, root) {
		return Delta, nil
	}
	f, err := readFolder(ctx, store, root.Path, 0)
	return f.format, err
}

// hasDeltaLog looks for the log directly, which avoids listing the data files, and so watching them.
func hasDeltaLog(ctx context.Context, store storage.Store, root storage.Object) bool {
	if !root.IsDir {
		return false
	}
	_, err := store.Stat(ctx, storage.Join(root.Path, deltaLog))
	return err == nil
}

// FormatsBesideDelta returns the other formats that have metadata in a Delta table's folder.
func FormatsBesideDelta(ctx context.Context, store storage.Store, root string) (others []Format, _ error) {
	for _, name := range []string{icebergFolder, hudiFolder} {
		path := storage.Join(root, name)
		// A local folder must exist before it is listed: a watch can wait for a missing name, but not for
		// names inside it.
		if !storage.IsURL(path) {
			if object, err := store.Stat(ctx, path); err != nil || !object.IsDir {
				continue
			}
		}
		var f folder
		_, err := store.List(ctx, path, func(inner string) bool {
			f.noteFormat(formatMarkers[name])
			f.noteFormat(formatInSubfolder(name, inner))
			return false
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if f.format != "" {
			others = append(others, f.format)
		}
	}
	return others, nil
}

// FormatOf returns the format of a folder that may or may not be a table's. It is empty
// for a plain folder, and for one that cannot be listed.
func FormatOf(ctx context.Context, store storage.Store, dir string) Format {
	f, _ := readFolder(ctx, store, dir, 0)
	return f.ownFormat()
}

// CheckNotWithinTable refuses a folder that is only the data, or a partition, of a
// table of some format.
func CheckNotWithinTable(ctx context.Context, store storage.Store, root storage.Object) error {
	holdsData := func(name string) bool {
		return isPartitionFolder(name) || dataFolder.MatchString(name) || isACIDFolder(name)
	}
	for dir := root.Path; root.IsDir && holdsData(storage.Base(dir)) && storage.Dir(dir) != dir; {
		dir = storage.Dir(dir)
		if format := FormatOf(ctx, store, dir); format != "" {
			return fault.Unsupported.Errorf("%s is part of a table of %s: %s; serve %s",
				root.Path, format, format.hazard(), dir)
		}
	}
	return nil
}

// DataRoot returns the folder of a table with a log, given the path that it is served by.
// That is the path itself, unless it is one of Iceberg's metadata files.
func DataRoot(path string) string {
	if strings.Contains(storage.Base(path), icebergMetadata) {
		return storage.Dir(storage.Dir(path))
	}
	return path
}
