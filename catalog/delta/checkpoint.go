package delta

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/parquet"
	"github.com/shearwater-sql/shearwater/internal/parquet/write"
	"github.com/shearwater-sql/shearwater/internal/storage"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

const (
	// checkpointBudget bounds the pages that are held while a checkpoint is read.
	checkpointBudget = 1 << 30
	// actionsInRowGroup is how many rows of a checkpoint are encoded together.
	actionsInRowGroup = 4096
)

// restore loads a checkpoint into an empty state. It does nothing for a checkpoint with no parts.
func (s *state) restore(ctx context.Context, store storage.Store, c checkpoint) error {
	tombstones := 0
	err := c.eachAction(ctx, store, s.folder, func(actions []action) error {
		for i, a := range actions {
			if a.Remove == nil {
				continue
			}
			if tombstones++; !s.forWriter() || tombstones > maxHeldTombstones {
				actions[i].Remove = nil
			}
		}
		return s.apply(actions)
	})
	if err != nil || c.parts == nil {
		return err
	}
	if s.protocol == nil || s.metadata == nil {
		return fault.Damaged.Errorf("%s has no protocol or no metadata", c.parts[0].Path)
	}
	if s.forWriter() && tombstones > maxHeldTombstones {
		s.archiveTombstones(c, tombstones)
	}
	s.version, s.checkpointed, s.source = c.version, c.version, c.parts[0]
	return nil
}

// eachAction visits the actions of a checkpoint and its sidecars, some at a time.
func (c checkpoint) eachAction(ctx context.Context, store storage.Store, f folder, use func([]action) error) error {
	var sidecars []string
	visit := func(actions []action) error {
		for _, a := range actions {
			if a.Sidecar != nil {
				sidecars = append(sidecars, a.Sidecar.URI)
			}
		}
		return use(actions)
	}
	for _, part := range c.parts {
		if err := readCheckpointFile(ctx, store, part, visit); err != nil {
			return err
		}
	}
	for _, uri := range slices.Clone(sidecars) {
		name, err := decodeURI(uri)
		if err != nil {
			return err
		}
		object, err := store.Stat(ctx, f.inLog("_sidecars", storage.Base(name)))
		if errors.Is(err, fs.ErrNotExist) {
			return fault.Damaged.Errorf("%s lacks its sidecar %q", c.parts[0].Path, name)
		}
		if err == nil {
			err = readCheckpointFile(ctx, store, object, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func readCheckpointFile(
	ctx context.Context, store storage.Store, object storage.Object, visit func([]action) error,
) (err error) {
	defer fault.Recover(&err)
	if strings.HasSuffix(object.Path, ".json") {
		return streamActions(ctx, store, object, visit)
	}
	file, err := parquet.Open(ctx, store, object, nil)
	if err != nil {
		return err
	}
	return readActionRows(ctx, file, visit)
}

// readActionRows visits the rows of a Parquet checkpoint, a batch at a time.
func readActionRows(ctx context.Context, file *parquet.File, visit func([]action) error) (err error) {
	var fields []types.Field
	var columns []*parquet.Column
	for f := range reflect.TypeFor[action]().Fields() {
		name, read, _ := checkpointField(f)
		i := slices.IndexFunc(file.Schema.Columns, func(c *parquet.Column) bool { return c.Name == name })
		if read && i >= 0 {
			column := file.Schema.Columns[i]
			fields, columns = append(fields, types.Field{Name: name, Type: column.Type}), append(columns, column)
		}
	}
	account := memory.NewBudget(checkpointBudget)
	defer account.Close()
	reader := file.NewReader(account, nil)
	defer func() { err = cmp.Or(reader.Close(), err) }()
	for i := 0; i < len(file.RowGroups) && columns != nil && err == nil; i++ {
		err = reader.EachBatch(ctx, i, columns, func(arena *memory.Arena, _ int64, batch *vector.Batch) error {
			for k, column := range batch.Columns {
				batch.Columns[k] = column.Flatten(arena)
			}
			actions := make([]action, batch.Len)
			decode := decoderOf(reflect.TypeFor[action](), structVector(fields, batch.Columns, nil))
			for row := range actions {
				decode(reflect.ValueOf(&actions[row]).Elem(), row)
			}
			return visit(actions)
		})
	}
	return err
}

// checkpointDue reports whether to write a checkpoint: every 10 commits, or less often if it would have
// many files and tombstones. So each commit pays for at most 100 of them.
func (s *state) checkpointDue() bool {
	return s.version-s.checkpointed >= int64(max(10, (len(s.files)+len(s.tombstones)+s.archive.tombstones)/100))
}

// writeCheckpoint writes a classic checkpoint of s, and points readers to it.
func (t *Table) writeCheckpoint(ctx context.Context, s *state) (err error) {
	defer fault.Recover(&err)
	cutoff, err := t.fileCutoff(s)
	if err != nil {
		return err
	}
	var size, tombstones int
	object, err := t.publishCheckpoint(ctx, s.folder.inLog(checkpointName(s.version)), func(put func(action)) error {
		put(action{Protocol: s.protocol})
		put(action{Metadata: s.metadata})
		for _, application := range slices.Sorted(maps.Keys(s.appTransactions)) {
			put(action{Txn: s.appTransactions[application]})
		}
		for _, file := range s.liveFiles() {
			restated := *file.add
			restated.DataChange = false
			put(action{Add: &restated})
		}
		size = 2 + len(s.appTransactions) + len(s.files)
		return s.eachTombstone(ctx, t.store, func(name string, tombstone *remove) error {
			// Tombstones of other writers' files never expire, since vacuum knows such a file only by its tombstone.
			if !tombstone.before(cutoff) || !ourFile.MatchString(storage.Base(name)) {
				put(action{Remove: tombstone})
				tombstones++
			}
			return nil
		})
	})
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	s.checkpointed = s.version
	if err != nil {
		return nil // Another writer has written this checkpoint.
	}
	if s.archive.parts != nil || len(s.tombstones) > maxHeldTombstones {
		s.archiveTombstones(checkpoint{s.version, []storage.Object{object}}, tombstones)
	}
	// While the pointer is absent, readers list the log.
	pointer := s.folder.inLog("_last_checkpoint")
	if err := t.store.Remove(ctx, pointer); err != nil {
		return err
	}
	summary := jsonObject{"version": s.version, "size": size + tombstones, "sizeInBytes": object.Size,
		"numOfAddFiles": len(s.files)}
	if _, err := storage.WriteFile(ctx, t.store, pointer, []byte(toJSON(summary))); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// publishCheckpoint writes the actions that list puts. Put raises its errors.
func (t *Table) publishCheckpoint(
	ctx context.Context, path string, list func(put func(action)) error,
) (storage.Object, error) {
	upload, err := t.store.Create(ctx, path)
	if err != nil {
		return storage.Object{}, err
	}
	defer upload.Discard()
	file, err := write.NewFile(upload, actionVector(nil).Type.Fields, write.Options{})
	if err != nil {
		return storage.Object{}, err
	}
	var group []action
	flush := func() {
		fault.Check(file.Write(nil, &vector.Batch{Len: len(group), Columns: actionVector(group).Children}))
		group = group[:0]
	}
	err = list(func(a action) {
		if len(group) == actionsInRowGroup {
			flush()
		}
		group = append(group, a)
	})
	if err != nil {
		return storage.Object{}, err
	}
	flush()
	if _, err := file.Close(); err != nil {
		return storage.Object{}, err
	}
	return upload.Publish()
}

func actionVector(actions []action) *vector.Vector {
	values := make([]reflect.Value, len(actions))
	for i := range actions {
		values[i] = reflect.ValueOf(&actions[i]).Elem()
	}
	return vectorOf(reflect.TypeFor[action](), values)
}
