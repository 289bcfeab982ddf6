package catalog

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/parallel"
)

// A FileID names a file of a table in every process that serves the table, wherever
// each has it mounted. It is a hash of the path alone: Identify covers the contents.
type FileID = uint64

// fileIDs index a snapshot's files by ID. They are computed on first use.
type fileIDs struct {
	once   sync.Once
	byFile []FileID
	files  map[FileID]int32
}

func (s *Snapshot) fileIDs() *fileIDs {
	ids := s.ids
	ids.once.Do(func() {
		ids.byFile = make([]FileID, len(s.Files))
		ids.files = make(map[FileID]int32, len(s.Files))
		for file := range int32(len(s.Files)) {
			sum := sha256.Sum256([]byte(s.relativePath(file)))
			id := binary.LittleEndian.Uint64(sum[:])
			// An Iceberg table may list a file twice.
			for _, taken := ids.files[id]; taken; _, taken = ids.files[id] {
				id++
			}
			ids.byFile[file] = id
			ids.files[id] = file
		}
	})
	return ids
}

func (s *Snapshot) relativePath(file int32) string {
	return strings.TrimPrefix(strings.TrimPrefix(s.Files[file].Path, s.root), "/")
}

// IDOf returns the ID of one of Files.
func (s *Snapshot) IDOf(file int32) FileID { return s.fileIDs().byFile[file] }

// FileWith returns the index among Files of the one that has an ID.
func (s *Snapshot) FileWith(id FileID) (file int32, found bool) {
	file, found = s.fileIDs().files[id]
	return file, found
}

// Identify writes a fingerprint of some files to a hash: all that decides their rows, and the
// values of some columns. It is the same on every machine that serves the table.
func (s *Snapshot) Identify(ctx context.Context, hash io.Writer, files []int32, columns []*Column) error {
	footers, err := s.Footers(ctx, files)
	if err != nil {
		return err
	}
	if err := s.ReadDeletes(ctx, files); err != nil {
		return err
	}
	for _, column := range columns {
		identifyField(hash, column.mapping.Field)
	}
	for _, file := range files {
		footer := footers.Files[file]
		if footer.Err != nil {
			return footer.Err
		}
		object := footer.Parquet.Object
		fmt.Fprintf(hash, "file %q %d %d ", s.relativePath(file), object.Size, footer.Parquet.FooterSum)
		switch {
		case s.Manifest != nil: // a log's files never change
		case object.Version.ETag != "":
			fmt.Fprintf(hash, "%q ", object.Version.ETag)
		default:
			fmt.Fprintf(hash, "%d ", object.Version.Modified)
		}
		for _, column := range columns {
			identifySource(hash, footers.Source(column, file))
		}
		if err := s.Files[file].identifyDeleted(ctx, hash); err != nil {
			return err
		}
	}
	return nil
}

func identifyField(hash io.Writer, column *SchemaField) {
	fmt.Fprintf(hash, "column %q %q %d %q ", column.Name, column.Type, column.ID, column.StoredNames)
	for i := range column.Parts {
		identifyField(hash, &column.Parts[i])
	}
}

func identifySource(hash io.Writer, source Source) {
	switch {
	case source.Stored != nil:
		fmt.Fprintf(hash, "stored %q ", source.Stored.Name)
	case source.Value != nil:
		fmt.Fprintf(hash, "value %t %q ", source.Value.IsNull(0), expr.Format(source.Value, 0, nil))
	default: // a range index, which the footer's checksum covers
		fmt.Fprint(hash, "index ")
	}
}

func (f File) identifyDeleted(ctx context.Context, hash io.Writer) error {
	if f.Deleted == nil {
		return nil
	}
	rows, err := f.Deleted(ctx)
	if err == nil {
		_, err = rows.WriteTo(hash)
	}
	return err
}

// ReadDeletes reads the deleted rows of some files, several at once.
func (s *Snapshot) ReadDeletes(ctx context.Context, files []int32) error {
	files = slices.DeleteFunc(slices.Clone(files), func(file int32) bool { return s.Files[file].Deleted == nil })
	return parallel.Each(ctx, len(files), s.footers.readers, func(ctx context.Context, i int) error {
		_, err := s.Files[files[i]].Deleted(ctx)
		return err
	})
}
