package parquet

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"unique"
	"unsafe"

	"github.com/shearwater-sql/shearwater/internal/cache"
	"github.com/shearwater-sql/shearwater/internal/cache/disk"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/storage"
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	// The trailer is the footer's length, and the magic.
	trailerSize = 8
	// footerGuess is the size of the first read from a file's end. Smaller footers need no second.
	footerGuess = 16 << 10
	// For a remote file, where a second read is a round trip, the first takes 1/footerFraction
	// of it.
	footerFraction = 128
	maxFooter      = 256 << 20
)

var errEncrypted = fault.Unsupported.Errorf("encrypted Parquet is not supported")

// A File is the parsed footer of a Parquet file. It is immutable, and holds no file descriptor.
type File struct {
	Object    storage.Object
	Schema    *Schema
	RowGroups []RowGroup
	// FooterSum is the footer's checksum. It tells apart most files that have the same path,
	// size and time.
	FooterSum uint32
	// Source is the file's identity in the disk cache. It is zero if nothing of the file is kept there.
	Source disk.Source
	// Row n has the value IndexStart + n*IndexStep in Schema.Index, if there is one.
	IndexStart, IndexStep int64

	isOutline bool
	store     storage.Store
	cache     *cache.Cache
	writer    unique.Handle[writer]
	chunks    []chunk // by row group, then by leaf
	bounds    string  // every chunk's minimum and maximum, end to end
}

// A RowGroup is a horizontal slice of a file.
type RowGroup struct {
	Rows int64
	// Bytes is the compressed size of all its columns.
	Bytes int64
}

// Open reads and validates the footer of object. What is read through the file
// later is remembered in c, which may be nil.
func Open(ctx context.Context, store storage.Store, object storage.Object, c *cache.Cache) (*File, error) {
	handle, err := store.Open(ctx, object)
	if err != nil {
		return nil, err
	}
	f := &File{Object: object, store: store, cache: c}
	err = f.readFooter(ctx, handle)
	// A table's log names a remote file without its version, which the read has now told.
	f.Object.Version.ETag = cmp.Or(object.Version.ETag, storage.ETagOf(handle))
	if c.Disk() != nil {
		f.Source, _ = disk.SourceOf(f.Object)
	}
	// A change to the file explains any other failure, so it is reported first.
	if err = cmp.Or(handle.Close(), err); err != nil {
		return nil, err
	}
	return f, nil
}

func (f *File) readFooter(ctx context.Context, handle storage.File) (err error) {
	defer f.annotate(nil, &err)
	defer fault.Recover(&err)
	size := f.Object.Size
	room := size - trailerSize - int64(len(magic))
	if room < 0 {
		return fault.Damaged.Errorf("not a Parquet file: it has only %d bytes", size)
	}
	guess := either(f.IsRemote(), min(max(size/footerFraction, 4*footerGuess), maxRequestBytes), footerGuess)
	buffer := (*memory.Account)(nil).Buffer(int(min(size, guess)))
	defer buffer.Release()
	tail := buffer.Bytes
	if err := handle.ReadAt(ctx, tail, size-int64(len(tail))); err != nil {
		return err
	}
	tail, trailer := tail[:len(tail)-trailerSize], tail[len(tail)-trailerSize:]
	length := int64(binary.LittleEndian.Uint32(trailer))
	switch {
	case string(trailer[4:]) == encryptedMagic:
		return errEncrypted
	case string(trailer[4:]) != magic:
		return fault.Damaged.Errorf("not a Parquet file, or one that was cut short: it does not end with %q", magic)
	case length > room:
		return fault.Damaged.Errorf("the footer claims %d bytes of a file of %d", length, size)
	case length > maxFooter:
		return fault.ProgramLimitExceeded.Errorf("the footer has %d bytes, and the limit is %d", length, maxFooter)
	}
	start := size - trailerSize - length
	if lacking := int(length) - len(tail); lacking > 0 {
		whole := make([]byte, length)
		copy(whole[lacking:], tail)
		if err := handle.ReadAt(ctx, whole[:lacking], start); err != nil {
			return err
		}
		tail = whole
	}
	footer := tail[len(tail)-int(length):]
	f.FooterSum = crc32.ChecksumIEEE(footer)
	return f.parseFooter(footer, start)
}

// annotate adds the file, and the column if there is one, to an error.
func (f *File) annotate(c *Column, err *error) {
	if *err == nil {
		return
	}
	if c != nil {
		*err = inColumn(c, *err)
	}
	*err = fmt.Errorf("%s: %w", f.Object.Path, *err)
}

func inColumn(c *Column, err error) error { return fmt.Errorf("column %q: %w", c.path, err) }

// zoneBytes is about what a chunk's bounds take once they are decoded for pruning.
const zoneBytes = 32

// Footprint returns about how many bytes it takes to keep f, which may be nil.
// Its schema is not counted, since files share those.
func (f *File) Footprint() int64 {
	if f == nil {
		return 0
	}
	return int64(int(unsafe.Sizeof(*f)) + len(f.bounds) +
		cap(f.chunks)*(int(unsafe.Sizeof(chunk{}))+zoneBytes) + cap(f.RowGroups)*int(unsafe.Sizeof(RowGroup{})))
}

// disk returns the folder that has the file's entries in the disk cache, or nil.
func (f *File) disk() *disk.Folder { return either(f.Source == disk.Source{}, nil, f.cache.Disk()) }

// holds reports whether a byte range lies within the file.
func (f *File) holds(offset, size int64) bool {
	return offset > 0 && size > 0 && size <= f.Object.Size-offset
}

// Verify fails with fault.Changed if the file is no longer the version whose footer
// this is, where its store can tell that at once.
func (f *File) Verify(ctx context.Context) error { return f.store.Verify(ctx, f.Object) }

// VerifyAll is Verify for files of one store, and is quicker for many.
func VerifyAll(ctx context.Context, files []*File) error {
	if len(files) == 0 {
		return nil
	}
	objects := make([]storage.Object, len(files))
	for i, file := range files {
		objects[i] = file.Object
	}
	return files[0].store.Verify(ctx, objects...)
}

// LacksFooter reports whether a file does not end as Parquet does, like one that
// is still being written.
func LacksFooter(ctx context.Context, store storage.Store, object storage.Object) (bool, error) {
	if object.Size < trailerSize+int64(len(magic)) {
		return true, nil
	}
	end, err := storage.ReadRange(ctx, store, object, object.Size-int64(len(magic)), int64(len(magic)))
	return err == nil && string(end) != magic && string(end) != encryptedMagic, err
}

func either[T any](condition bool, ifTrue, ifFalse T) T {
	if condition {
		return ifTrue
	}
	return ifFalse
}
