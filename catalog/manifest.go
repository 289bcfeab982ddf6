package catalog

import (
	"context"

	"github.com/shearwater-sql/shearwater/catalog/evolution"
	"github.com/shearwater-sql/shearwater/catalog/listing"
	"github.com/shearwater-sql/shearwater/catalog/resident"
	"github.com/shearwater-sql/shearwater/internal/storage"
)

// A TableFormat is a layout in which a table's log, and not its folder, says which files count.
type TableFormat = listing.Format

// The formats that the configuration or a Manifest can name. Parquet has every file read.
const (
	Delta   = listing.Delta
	Iceberg = listing.Iceberg
	Hudi    = listing.Hudi
	Parquet = listing.Parquet
)

// NamedFormats maps the words of the configuration to formats.
var NamedFormats = map[string]TableFormat{"delta": Delta, "iceberg": Iceberg, "parquet": Parquet}

// A TableLog reads the history of one table. One goroutine uses it at a time, and it
// may remember what it has read, so as to read only what is new.
type TableLog interface {
	// Current returns the newest version, or nil if nothing has been committed. It
	// returns the same Manifest again if nothing has changed. Whatever could change
	// the answer is listed or described through store, which watches it.
	Current(ctx context.Context, store storage.Store) (*Manifest, error)
	// PinVersion, called first of all, has Current return that version for the newest.
	PinVersion(version int64)
	// SetMemory, called before Current, has the log charge all that it keeps to memory.
	SetMemory(memory *resident.Part)
	// IsLive reports whether the table certainly exists, without replaying its history. It watches as Current does.
	IsLive(ctx context.Context, store storage.Store) bool
}

// A Manifest is one version of a table, as its log describes it. It is immutable.
type Manifest struct {
	// TableID, if the log has one, tells this table from others that its folder has held.
	TableID string
	Version int64
	Columns []SchemaField
	Files   []File
	// Mirrors are the other formats in which the table's writers keep a copy of its log.
	Mirrors []TableFormat
}

// A SchemaField is a column, or a part of one, as a log defines it.
type SchemaField = evolution.Field
