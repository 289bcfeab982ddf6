package disk

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"

	"github.com/shearwater-sql/shearwater/internal/memory"
)

// An entry's file is a series of records, each followed by its checksum:
//
//	entry   = record... contents trailer
//	trailer = the offset of contents, and the entry's ID
//
// The contents are a record that tells the entry's user where the others are. A checksum is seeded with
// the entry's name, its ID and the record's offset. The ID is random, so a record never passes for one
// of another entry, even an earlier one of the same name.
const (
	// SumBytes is the size of a record's checksum.
	SumBytes     = 8
	trailerBytes = 16
	// blockBytes is the unit in which a file takes space.
	blockBytes = 4 << 10
	tempPrefix = "writing-"
)

func seedOf(name Name, id uint64) uint64 { return xxh3.HashSeed(append(name.bytes(), salt()...), id) }

func checksum(record []byte, seed uint64, offset int64) uint64 {
	return xxh3.HashSeed(record, seed+uint64(offset))
}

func onDisk(bytes int64) int64 { return (bytes + blockBytes - 1) / blockBytes * blockBytes }

// A Reader reads the records of an entry. It is safe for concurrent use.
type Reader struct {
	// ID tells this writing of the entry from any other.
	ID uint64
	// Size is that of the whole entry.
	Size int64

	folder     *Folder
	name       Name
	file       *os.File
	seed       uint64
	contentsAt int64
}

// Open returns a reader of an entry, which the caller closes, or nil on a miss. It counts as a use.
func (f *Folder) Open(name Name, priority Priority) *Reader {
	r := f.Peek(name)
	switch {
	case r != nil:
		f.cache.hits.Add(1)
		f.touch(name, priority)
	case f != nil:
		f.cache.misses.Add(1)
	}
	return r
}

// Peek is Open, but does not count as a use.
func (f *Folder) Peek(name Name) *Reader {
	if !f.Has(name) {
		return nil
	}
	file, err := os.OpenFile(f.pathOf(name), os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW, 0)
	if errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE) {
		return nil
	}
	if err != nil {
		f.Remove(name)
		return nil
	}
	r := &Reader{folder: f, name: name, file: file, seed: seedOf(name, 0)}
	if !r.readTrailer() {
		f.Remove(name)
		r.Close()
		return nil
	}
	return r
}

func (r *Reader) readTrailer() bool {
	info, err := r.file.Stat()
	if err != nil || !isOurs(info) {
		return false
	}
	r.Size = info.Size()
	trailer := make([]byte, trailerBytes, trailerBytes+SumBytes)
	if !r.Read(trailer, r.Size-trailerBytes-SumBytes) {
		return false
	}
	r.contentsAt, r.ID = int64(binary.LittleEndian.Uint64(trailer)), binary.LittleEndian.Uint64(trailer[8:])
	r.seed = seedOf(r.name, r.ID)
	return true
}

// Read fills record with the one at an offset, and overwrites SumBytes of its spare capacity. If
// that fails, it deletes the entry and reports false.
func (r *Reader) Read(record []byte, offset int64) bool {
	whole := record[:len(record)+SumBytes]
	_, err := r.file.ReadAt(whole, offset)
	if err == nil && binary.LittleEndian.Uint64(whole[len(record):]) == checksum(record, r.seed, offset) {
		return true
	}
	r.folder.Remove(r.name)
	return false
}

// Contents returns the record that Commit was given, or nil if it cannot be read.
func (r *Reader) Contents() []byte {
	size := int(r.Size - r.contentsAt - trailerBytes - 2*SumBytes)
	contents := memory.Make[byte](size, size+SumBytes)
	if !r.Read(contents, r.contentsAt) {
		return nil
	}
	return contents
}

// Close closes the entry's file. It does nothing for nil.
func (r *Reader) Close() {
	if r != nil {
		_ = r.file.Close() // it was only read
	}
}

// A Writer makes an entry, which appears when it is committed.
type Writer struct {
	folder   *Folder
	name     Name
	priority Priority
	file     *os.File
	out      *bufio.Writer
	id, seed uint64
	size     int64
}

// Create begins an entry of about the given size, which the caller must Close. It fails with ErrNoRoom
// rather than evict what is of more use.
func (f *Folder) Create(name Name, priority Priority, bytes int64) (*Writer, error) {
	if f == nil {
		return nil, ErrNoRoom
	}
	c := f.cache
	if f.served() == "" || c.isPaused() {
		return nil, errCannotWrite
	}
	if !c.makeRoom(onDisk(bytes), priority.mayEvictBefore()) {
		return nil, ErrNoRoom
	}
	if err := c.checkDisk(bytes); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(f.path, tempPrefix)
	if errors.Is(err, fs.ErrNotExist) {
		if err = f.make(); err == nil {
			file, err = os.CreateTemp(f.path, tempPrefix)
		}
	}
	if err != nil {
		return nil, c.fail(err)
	}
	const bufferBytes = 64 << 10
	w := &Writer{folder: f, name: name, priority: priority, file: file, id: rand.Uint64()}
	w.out, w.seed = bufio.NewWriterSize(file, int(min(bytes+blockBytes, bufferBytes))), seedOf(name, w.id)
	return w, nil
}

// make makes the folder, with a note of whose it is.
func (f *Folder) make() error {
	if err := os.MkdirAll(f.path, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(f.path, locationFile), []byte(f.served()), 0o600)
}

// Append adds a record, and returns its offset. Commit reports any failure.
func (w *Writer) Append(record []byte) (offset int64) {
	offset = w.size
	_, _ = w.out.Write(record)
	_, _ = w.out.Write(binary.LittleEndian.AppendUint64(w.out.AvailableBuffer(), checksum(record, w.seed, offset)))
	w.size += int64(len(record) + SumBytes)
	return offset
}

// Commit ends the entry with its contents, and publishes it.
func (w *Writer) Commit(contents []byte) error {
	f, now := w.folder, time.Now()
	trailer := binary.LittleEndian.AppendUint64(nil, uint64(w.Append(contents)))
	w.seed = seedOf(w.name, 0)
	w.Append(binary.LittleEndian.AppendUint64(trailer, w.id))
	rank := w.priority.rank(now)
	err := cmp.Or(w.out.Flush(), w.file.Close(), os.Chtimes(w.file.Name(), now, rank))
	if err == nil {
		err = os.Rename(w.file.Name(), f.pathOf(w.name))
	}
	switch {
	case errors.Is(err, fs.ErrNotExist): // its table is gone, or somebody has emptied the cache
		return errCannotWrite
	case err != nil:
		return f.cache.fail(err)
	}
	w.file = nil
	unlock := f.lock()
	f.add(&entry{Name: w.name, bytes: onDisk(w.size), rank: rank.UnixNano(), touched: now.UnixNano()})
	unlock()
	f.commits.Add(1)
	f.cache.trim()
	return nil
}

// Close discards the entry, unless it has been committed.
func (w *Writer) Close() {
	if w.file != nil {
		_, _ = w.file.Close(), os.Remove(w.file.Name()) // tidying removes it otherwise
	}
}
