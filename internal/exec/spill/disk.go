package spill

import (
	"errors"
	"io/fs"
	"os"
	"sync"
	"syscall"

	"github.com/shearwater-sql/shearwater/internal/fault"
)

// pageSize aligns extents, as a file system frees only whole pages.
const pageSize = 4 << 10

// An extent is a run of bytes on disk.
type extent struct{ offset, length int64 }

// end returns where the next extent may start.
func (e extent) end() int64 { return e.offset + e.size() }

func (e extent) size() int64 { return roundUp(e.length, pageSize) }

func roundUp[T int | int64](n, multiple T) T { return (n + multiple - 1) / multiple * multiple }

// A disk allocates consecutive extents of one unlinked temporary file.
type disk struct {
	dir   string
	quota *Quota

	mu     sync.Mutex
	file   *os.File
	end    int64
	live   int64 // the bytes of the extents not yet freed
	closed bool
}

func (d *disk) write(data []byte) (extent, error) {
	file, at, err := d.allocate(int64(len(data)))
	if err != nil {
		return at, writeFault(err)
	}
	if _, err := file.WriteAt(data, at.offset); err != nil {
		d.free([]extent{at})
		return at, writeFault(err)
	}
	return at, nil
}

func (d *disk) allocate(length int64) (_ *os.File, _ extent, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return nil, extent{}, fs.ErrClosed
	}
	if d.file == nil {
		if d.file, err = createUnlinked(d.dir); err != nil {
			return nil, extent{}, err
		}
	}
	at := extent{d.end, length}
	if err := d.quota.take(at.size()); err != nil {
		return nil, extent{}, err
	}
	d.end = at.end()
	d.live += at.size()
	return d.file, at, nil
}

func createUnlinked(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, "shearwater-spill-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// writeFault wraps a write error for the client. It gives the cause, such as a full disk, but
// not the server's paths.
func writeFault(err error) error {
	if withPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = withPath.Err
	}
	const format = "the query does not fit in memory, and cannot write to the server's temporary directory: %w"
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, errOverQuota) {
		return fault.DiskFull.Errorf(format, err)
	}
	return fault.Exhausted.Errorf(format, err)
}

// read fills data from an extent that write returned.
func (d *disk) read(at extent, data []byte) error {
	if _, err := d.file.ReadAt(data, at.offset); err != nil {
		return fault.Internal.Errorf("reading spilled rows back: %w", err)
	}
	return nil
}

// free returns extents to the file system. If that fails, closing the file frees them.
func (d *disk) free(extents []extent) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed || len(extents) == 0 {
		return
	}
	for _, at := range extents {
		d.live -= at.size()
		d.quota.release(at.size())
	}
	if d.live == 0 {
		d.end = 0
		_ = d.file.Truncate(0)
		return
	}
	start := extents[0].offset
	for i, at := range extents {
		if i+1 == len(extents) {
			punchHole(d.file, start, at.end())
		} else if next := extents[i+1].offset; next != at.end() {
			punchHole(d.file, start, at.end())
			start = next
		}
	}
}

// close frees the file. That is slow, so it is done outside the lock.
func (d *disk) close() {
	d.mu.Lock()
	open := d.file != nil && !d.closed
	d.quota.release(d.live)
	d.closed, d.live = true, 0
	d.mu.Unlock()
	if open {
		_ = d.file.Close() // nothing in it is wanted
	}
}
