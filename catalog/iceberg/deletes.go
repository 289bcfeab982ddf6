package iceberg

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table/dv"
	"golang.org/x/sync/semaphore"

	"github.com/shearwater-sql/shearwater/catalog/resident"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/parallel"
)

const (
	// filePathID is the field ID of the file_path column in a position delete file.
	filePathID = 2147483546
	// deleteReaders is how many delete files are read at once for one data file.
	deleteReaders = 8
)

// A deleteFile is a position delete file in Parquet, or a deletion vector.
type deleteFile struct {
	listedFile
	// target, unless empty, is the only data file whose rows it lists.
	target string
	// A deletion vector is length bytes at offset in its file.
	isVector       bool
	offset, length int64

	// positions, once read, are kept as long as the file is in the table, if memory has room for their keptBytes.
	reading   *semaphore.Weighted
	positions positions
	keptBytes atomic.Int64
}

// positions are deleted rows, by the recorded path of their data file.
type positions map[string]*roaring64.Bitmap

func newDeleteFile(listed listedFile, file iceberg.DataFile, isVector bool) (*deleteFile, error) {
	d := &deleteFile{listedFile: listed, isVector: isVector, reading: semaphore.NewWeighted(1)}
	target, offset, length := file.ReferencedDataFile(), file.ContentOffset(), file.ContentSizeInBytes()
	if target != nil {
		d.target = *target
	} else if lowest := file.LowerBoundValues()[filePathID]; bytes.Equal(lowest, file.UpperBoundValues()[filePathID]) {
		d.target = string(lowest)
	}
	if isVector {
		if target == nil || offset == nil || length == nil {
			return nil, fault.Damaged.Errorf("a manifest does not locate a deletion vector in %q", listed.path)
		}
		d.offset, d.length = *offset, *length
	}
	return d, nil
}

// A deleteIndex finds the delete files that may apply to a data file. Its lists are
// in order of sequence number.
type deleteIndex struct {
	home                  folder
	memory                *resident.Part
	byTarget, byPartition map[string][]*deleteFile
}

func indexDeletes(home folder, manifests []*manifest, memory *resident.Part) (deleteIndex, error) {
	var all []*deleteFile
	for _, m := range manifests {
		all = append(all, m.deletes...)
	}
	slices.SortFunc(all, func(a, b *deleteFile) int { return cmp.Compare(a.sequence, b.sequence) })
	x := deleteIndex{home, memory, map[string][]*deleteFile{}, map[string][]*deleteFile{}}
	for _, d := range all {
		if _, err := home.resolve(d.path); err != nil {
			return x, err
		}
		if d.target != "" {
			x.byTarget[d.target] = append(x.byTarget[d.target], d)
		} else {
			x.byPartition[d.partition.key] = append(x.byPartition[d.partition.key], d)
		}
	}
	return x, nil
}

// since returns the deletes that were committed with or after a sequence number.
func since(deletes []*deleteFile, sequence int64) []*deleteFile {
	first, _ := slices.BinarySearchFunc(deletes, sequence, func(d *deleteFile, sequence int64) int {
		return cmp.Compare(d.sequence, sequence)
	})
	return deletes[first:]
}

// readerFor returns a function that reads a data file's deleted rows, or nil if it has none.
func (x deleteIndex) readerFor(file *listedFile) func(context.Context) (*roaring64.Bitmap, error) {
	own, shared := since(x.byTarget[file.path], file.sequence), since(x.byPartition[file.partition.key], file.sequence)
	if len(own)+len(shared) == 0 {
		return nil
	}
	return func(ctx context.Context) (*roaring64.Bitmap, error) {
		deletes := slices.Concat(own, shared)
		// A deletion vector supersedes the position delete files before it.
		if slices.ContainsFunc(deletes, func(d *deleteFile) bool { return d.isVector }) {
			deletes = slices.DeleteFunc(deletes, func(d *deleteFile) bool { return !d.isVector })
		}
		return x.union(ctx, deletes, file.path)
	}
}

func (x deleteIndex) union(ctx context.Context, deletes []*deleteFile, path string) (*roaring64.Bitmap, error) {
	var mu sync.Mutex
	all := roaring64.New()
	err := parallel.Each(ctx, len(deletes), deleteReaders, func(ctx context.Context, i int) error {
		deleted, err := x.positionsOf(ctx, deletes[i])
		if rows := deleted[path]; rows != nil {
			mu.Lock()
			defer mu.Unlock()
			all.Or(rows)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return all, nil
}

func (x deleteIndex) positionsOf(ctx context.Context, d *deleteFile) (positions, error) {
	if err := d.reading.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer d.reading.Release(1)
	if d.positions != nil {
		return d.positions, nil
	}
	read := d.readParquet
	if d.isVector {
		read = d.readVector
	}
	found, err := read(ctx, x.home)
	if err != nil {
		return nil, err
	}
	var bytes int64
	for path, rows := range found {
		bytes += listedFileBytes + int64(len(path)) + int64(rows.GetSizeInBytes())
	}
	if x.memory.TryAdd(bytes) {
		d.positions = found
		d.keptBytes.Store(bytes)
	}
	return found, nil
}

func (d *deleteFile) readVector(ctx context.Context, home folder) (positions, error) {
	object, err := home.stat(ctx, d.path)
	if err != nil {
		return nil, err
	}
	blob, err := readRange(ctx, home.store, object, d.offset, d.length)
	if err != nil {
		return nil, err
	}
	// The library validates the vector but does not expose its bitmap, so it is parsed here. It follows a
	// length and a magic number, and precedes a checksum.
	rows := roaring64.New()
	if _, err = dv.DeserializeDV(blob, d.rows); err == nil {
		err = rows.UnmarshalBinary(blob[8 : len(blob)-4])
	}
	if err != nil {
		return nil, fault.Damaged.Errorf("%s: %w", object.Path, err)
	}
	return positions{d.target: rows}, nil
}
