// Package storage lists folders, reads ranges of files, and adds new files.
//
// A file is always named together with the version that was listed, so that nothing
// above this package can mix the bytes of two versions. A Watch tells when a listing
// has ceased to hold. A new file appears whole or not at all, and never in another's
// place, which is all that a table's log needs in order to commit.
//
// Local is the machine's disks. A Router adds object stores, through the drivers in
// packages s3, gcs and azure.
package storage

import (
	"cmp"
	"context"

	"github.com/shearwater-sql/shearwater/internal/fault"
)

// An Object is one version of a file, or a folder. It is comparable.
type Object struct {
	Path    string
	IsDir   bool
	Size    int64
	Version Version
}

// Version differs whenever the contents of a file may.
type Version struct {
	Modified, Changed int64 // nanoseconds since 1970
	Device, Inode     uint64
	// ETag is an object store's name for the contents. An object that a table's log
	// names may go without: it is then read if its size is right.
	ETag string
}

// A Store is a tree of files. It is safe for concurrent use.
type Store interface {
	// Stat describes the file or folder at path. If there is none, the error is fs.ErrNotExist.
	Stat(ctx context.Context, path string) (Object, error)
	// List describes what is directly in a folder and passes keep, by name.
	List(ctx context.Context, dir string, keep func(name string) bool) ([]Object, error)
	// ListTree describes everything below a folder, or fails with
	// errors.ErrUnsupported where that is no cheaper than a List of each folder.
	ListTree(ctx context.Context, dir string) ([]Object, error)
	// Open, or else each read, fails with fault.Changed unless the file is still that version.
	Open(ctx context.Context, object Object) (File, error)
	// Verify fails with fault.Changed if any of the files is no longer that version,
	// where that can be told without a round trip.
	Verify(ctx context.Context, objects ...Object) error
	// IsRemote reports whether each read of the file is a round trip on a network.
	// Readers then prefetch it, in few large requests.
	IsRemote(object Object) bool
	// Watch returns a store that can tell whether what Stat and List have said
	// through it still holds.
	Watch() Watch
}

// A Watch is a Store that tracks changes to the paths that were read through it.
type Watch interface {
	Store
	// Changed reports whether any of those paths has changed. It sees every change that was
	// complete before the call, as far as Mode allows.
	Changed() bool
	// Changes returns the paths that have changed, and forgets them. A folder stands
	// for everything below it, and all means that there is no telling which.
	Changes() (paths []string, all bool)
	// Mode returns the least reliable mode among those paths.
	Mode() WatchMode
}

// WatchMode says how reliably changes are reported.
type WatchMode int32

const (
	// Observed misses only writes through a memory map, or a hard link elsewhere.
	Observed WatchMode = iota
	// Unobserved is a local disk for which the system sends no notifications.
	Unobserved
	// Remote is written by other machines, and costly to list.
	Remote
)

// A File is open for reading. ReadAt is safe for concurrent use.
type File interface {
	// ReadAt fills p or fails.
	ReadAt(ctx context.Context, p []byte, offset int64) error
	// Close fails with fault.Changed if the file was written while it was open,
	// in which case nothing that was read from it can be trusted.
	Close() error
}

// A TaggedFile is a File of an object store. Once it has been read, it knows its version, even if
// its Object did not say, and later reads are of the same one.
type TaggedFile interface {
	// ETag returns the version's name, or "" if it is not known.
	ETag() string
}

// ETagOf returns a file's ETag, or "" if it has none.
func ETagOf(file File) string {
	if tagged, is := file.(TaggedFile); is {
		return tagged.ETag()
	}
	return ""
}

// ChangedError is the failure to read a file that is no longer that version.
func ChangedError(object Object) error {
	return fault.Changed.Errorf("%s was changed or removed after it was listed; run the query again", object.Path)
}

// ReadRange returns size bytes of a file, from offset on. The caller bounds size.
func ReadRange(ctx context.Context, store Store, object Object, offset, size int64) ([]byte, error) {
	file, err := store.Open(ctx, object)
	if err != nil {
		return nil, err
	}
	content := make([]byte, size)
	err = file.ReadAt(ctx, content, offset)
	// That the file changed explains any other failure.
	return content, cmp.Or(file.Close(), err)
}
