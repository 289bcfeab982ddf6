package iceberg

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strconv"

	"github.com/apache/iceberg-go"

	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/parallel"
)

// manifestReaders is how many manifests are read at once.
const manifestReaders = 16

// A manifestKey identifies a cached manifest: its path, and what its entries inherit from the manifest list.
type manifestKey struct {
	path     string
	sequence int64
	spec     int32
}

// A manifest holds the live files of one manifest file. It is immutable.
type manifest struct {
	spec    int32
	data    []listedFile
	deletes []*deleteFile
	// statistics holds the data files' column statistics, by field ID.
	statistics map[int]*statistics
}

// A listedFile is a manifest's entry for a data file or a delete file.
type listedFile struct {
	path       string // as recorded
	size, rows int64
	sequence   int64
	partition  *partition
}

// readManifests returns a snapshot's manifests, oldest first. It reads only those that are not cached.
func (l *log) readManifests(ctx context.Context, home folder, s snapshot) ([]*manifest, error) {
	listed, err := readManifestList(ctx, home, s)
	if err != nil {
		return nil, err
	}
	keyOf := func(m iceberg.ManifestFile) manifestKey {
		return manifestKey{m.FilePath(), m.SequenceNum(), m.PartitionSpecID()}
	}
	manifests := make([]*manifest, len(listed))
	err = parallel.Each(ctx, len(listed), manifestReaders, func(ctx context.Context, i int) (err error) {
		manifests[i] = l.manifests[keyOf(listed[i])]
		if manifests[i] != nil {
			return nil
		}
		if manifests[i], err = readManifest(ctx, home, listed[i]); err != nil {
			return err
		}
		return l.memory.Add(manifests[i].bytes())
	})
	if err != nil {
		return nil, err
	}
	l.manifests = make(map[manifestKey]*manifest, len(listed))
	var bytes int64
	for i, file := range listed {
		l.manifests[keyOf(file)] = manifests[i]
		bytes += manifests[i].bytes()
	}
	return manifests, l.memory.Resize(bytes)
}

// listedFileBytes is about what the structs for one file take.
const listedFileBytes = 160

// bytes returns the manifest's size in memory. Each path is held as it was recorded, and as it resolves.
func (m *manifest) bytes() int64 {
	bytes := m.statisticsBytes()
	for i := range m.data {
		bytes += listedFileBytes + 2*int64(len(m.data[i].path))
	}
	for _, d := range m.deletes {
		bytes += 2*listedFileBytes + int64(len(d.path)+len(d.target)) + d.keptBytes.Load()
	}
	return bytes
}

func readManifestList(ctx context.Context, home folder, s snapshot) ([]iceberg.ManifestFile, error) {
	if s.ManifestList == "" {
		return nil, nil
	}
	data, err := home.read(ctx, s.ManifestList)
	if err != nil {
		return nil, err
	}
	listed, err := iceberg.ReadManifestList(bytes.NewReader(data))
	if err != nil {
		return nil, fault.Damaged.Errorf("cannot read the manifest list %q: %w", s.ManifestList, err)
	}
	// Avro has no mark of its end, so a file that is cut between blocks looks whole.
	if total, _ := strconv.Atoi(s.Summary.DataFiles); total > 0 && len(listed) == 0 {
		return nil, fault.Damaged.Errorf("the manifest list %q is empty, and its snapshot has %d files",
			s.ManifestList, total)
	}
	// Writers put new manifests first.
	slices.Reverse(listed)
	slices.SortStableFunc(listed, func(a, b iceberg.ManifestFile) int {
		return cmp.Compare(a.MinSequenceNum(), b.MinSequenceNum())
	})
	return listed, nil
}

func readManifest(ctx context.Context, home folder, file iceberg.ManifestFile) (*manifest, error) {
	if len(file.KeyMetadata()) > 0 {
		return nil, errEncrypted
	}
	data, err := home.read(ctx, file.FilePath())
	if err != nil {
		return nil, err
	}
	damaged := func(err error) error {
		return fault.Damaged.Errorf("cannot read the manifest %q: %w", file.FilePath(), err)
	}
	// With the maps that it builds, an entry is large, so they are read one at a time.
	reader, err := iceberg.NewManifestReader(file, bytes.NewReader(data))
	if err != nil {
		return nil, damaged(err)
	}
	defer reader.Close()
	m := &manifest{spec: file.PartitionSpecID(), statistics: map[int]*statistics{}}
	partitions, live := partitionSet{}, 0
	for entry, err := reader.ReadEntry(); !errors.Is(err, io.EOF); entry, err = reader.ReadEntry() {
		if err != nil {
			return nil, damaged(err)
		}
		if entry.Status() == iceberg.EntryStatusDELETED {
			continue
		}
		if err := m.add(entry, partitions); err != nil {
			return nil, err
		}
		live++
	}
	if promised := int(file.AddedDataFiles()) + int(file.ExistingDataFiles()); live < promised {
		return nil, fault.Damaged.Errorf("the manifest %q has %d of its %d files", file.FilePath(), live, promised)
	}
	return m, nil
}

func (m *manifest) add(entry iceberg.ManifestEntry, partitions partitionSet) (err error) {
	file := entry.DataFile()
	listed := listedFile{path: file.FilePath(), size: file.FileSizeBytes(), rows: file.Count(),
		sequence: entry.SequenceNum()}
	if listed.partition, err = partitions.intern(m.spec, file.Partition()); err != nil {
		return err
	}
	isData := file.ContentType() == iceberg.EntryContentData
	switch format, _ := iceberg.FileFormatFromString(string(file.FileFormat())); {
	case file.ContentType() == iceberg.EntryContentEqDeletes:
		return fault.Unsupported.Errorf(
			"equality deletes, such as %q, are not supported; compacting the table removes them", listed.path)
	case len(file.KeyMetadata()) > 0:
		return errEncrypted
	case format != iceberg.ParquetFile && (isData || format != iceberg.PuffinFile):
		return fault.Unsupported.Errorf("files in the format %.20q, such as %q, are not supported", file.FileFormat(),
			listed.path)
	case listed.sequence < 0 || listed.size < 0:
		return fault.Damaged.Errorf("a manifest gives %q no sequence number or size", listed.path)
	case isData:
		m.addStatistics(file)
		m.data = append(m.data, listed)
		return nil
	default:
		deletes, err := newDeleteFile(listed, file, format == iceberg.PuffinFile)
		m.deletes = append(m.deletes, deletes)
		return err
	}
}
