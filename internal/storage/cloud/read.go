package cloud

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync/atomic"

	"gocloud.dev/blob"

	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/parallel"
	"github.com/shearwater-sql/shearwater/internal/storage"
)

const (
	// One connection carries only so much, so a read of more than readPartBytes is
	// shared among up to readParts.
	readPartBytes = 4 << 20
	readParts     = 8
)

var errOtherVersion = errors.New("the object has another size or tag")

// Open returns a file without making a request: each read names the version that it wants.
func (b *bucket) Open(_ context.Context, object storage.Object) (storage.File, error) {
	key, err := b.key(object.Path)
	if err != nil {
		return nil, err
	}
	return &remoteFile{bucket: b, object: object, key: key}, nil
}

type remoteFile struct {
	bucket *bucket
	object storage.Object
	key    string
	// served is the tag of what the first read got, if object has none.
	served atomic.Pointer[string]
}

// ETag implements storage.TaggedFile.
func (f *remoteFile) ETag() string {
	if served := f.served.Load(); served != nil {
		return *served
	}
	return f.object.Version.ETag
}

func (*remoteFile) Close() error { return nil }

func (f *remoteFile) ReadAt(ctx context.Context, p []byte, offset int64) error {
	if offset < 0 || int64(len(p)) > f.object.Size-offset {
		return fault.Damaged.Errorf("cannot read %d bytes at offset %d of %s: %w", len(p), offset, f.object.Path,
			io.EOF)
	}
	if len(p) <= readPartBytes {
		return f.readPart(ctx, p, offset)
	}
	parts := slices.Collect(slices.Chunk(p, readPartBytes))
	return parallel.Each(ctx, len(parts), readParts, func(ctx context.Context, i int) error {
		return f.readPart(ctx, parts[i], offset+int64(i)*readPartBytes)
	})
}

// readPart fills p, going on from where it was whenever a body is cut.
func (f *remoteFile) readPart(ctx context.Context, p []byte, offset int64) (err error) {
	defer fault.Recover(&err)
	b := f.bucket
	if err := b.reads.Acquire(ctx, 1); err != nil {
		return err
	}
	defer b.reads.Release(1)
	for len(p) > 0 && err == nil {
		err = b.policy.retry(ctx, isTruncated, func() error {
			n, err := f.request(ctx, p, offset)
			p = p[n:]
			offset += int64(n)
			if n > 0 {
				return nil
			}
			return err
		})
	}
	if err == nil {
		return nil
	}
	status := b.status(err)
	switch missing := status == http.StatusNotFound; {
	case missing && f.ETag() == "":
		// It was never seen to exist, so running the query again may not help.
	case missing, status == http.StatusPreconditionFailed, status == http.StatusRequestedRangeNotSatisfiable,
		errors.Is(err, errOtherVersion):
		return storage.ChangedError(f.object)
	}
	return b.explain(ctx, "read", f.object.Path, err)
}

func (f *remoteFile) request(ctx context.Context, p []byte, offset int64) (int, error) {
	pin := func(as func(any) bool) error {
		if tag := f.ETag(); tag != "" {
			f.bucket.Pin(as, tag)
		}
		return nil
	}
	body, err := f.bucket.blobs.NewRangeReader(ctx, f.key, offset, int64(len(p)), &blob.ReaderOptions{BeforeRead: pin})
	if err != nil {
		return 0, err
	}
	defer body.Close()
	// Not every store honours the condition.
	got := f.bucket.Served(body)
	if f.object.Version.ETag == "" {
		f.served.CompareAndSwap(nil, &got)
	}
	if want := f.ETag(); body.Size() != f.object.Size || want != "" && got != "" && got != want {
		return 0, errOtherVersion
	}
	return io.ReadFull(body, p)
}
