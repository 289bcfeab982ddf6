package delta

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/shearwater-sql/shearwater/internal/storage"
	"github.com/shearwater-sql/shearwater/internal/types"
)

// Drop ends the table in one commit, and then removes its data files and all of its log
// but that commit. Where there is no table it fails with ErrNoTable, but first removes
// what an interrupted creation or drop has left.
func (t *Table) Drop(ctx context.Context) error {
	var tx *Transaction
	var tombstones map[string]*remove
	err := t.withState(ctx, func(s *state) (err error) {
		if tombstones, err = s.allTombstones(ctx, t.store); err == nil {
			tx, err = t.begin(ctx, s)
		}
		return err
	})
	if err != nil {
		return err
	}
	// List before the commit, so that no file of a table created after it can be in the list.
	objects, err := t.walk(ctx)
	if err != nil {
		return err
	}
	// An upload to the log may be another writer's commit, which should fail as a conflict.
	objects = slices.DeleteFunc(objects, func(o storage.Object) bool {
		return !isOurs(o) || storage.Dir(o.Path) == tx.folder.inLog()
	})
	var absent error
	if !tx.existed {
		absent = t.wrapError(ErrNoTable)
	}
	// Uncommitted files need a drop commit too: their writer may be alive, and must then conflict.
	isUncommitted := func(o storage.Object) bool { return tombstones[tx.folder.nameOf(o.Path)] == nil }
	if tx.existed || slices.ContainsFunc(objects, isUncommitted) {
		tx.metadata = new(*cmp.Or(tx.previous, newMetadata(placeholder)))
		tx.metadata.Properties = properties{}
		if err := tx.commitDrop(ctx, objects, tombstones); err != nil {
			return err
		}
	} else if tx.previous == nil {
		return absent
	}
	if err := t.purge(context.WithoutCancel(ctx), cmp.Or(tx.metadata, tx.previous), objects); err != nil {
		slog.Warn("a dropped table's files could not all be removed; drop it again", "error", err)
	}
	return absent
}

// commitDrop commits a drop. If the disk is too full for that, it removes some of the table's files first:
// those that hold no live rows, and then the others. So a table can always be dropped to make room.
func (tx *Transaction) commitDrop(ctx context.Context, ours []storage.Object, tombstones map[string]*remove) error {
	err := tx.Commit(ctx, drop)
	if !errors.Is(err, syscall.ENOSPC) || errors.Is(err, storage.ErrUncertain) {
		return err
	}
	live := map[string]bool{}
	for _, file := range tx.files {
		live[file.path] = true
	}
	var dead, needed []string
	for _, object := range ours {
		if live[object.Path] {
			needed = append(needed, object.Path)
		} else if tombstones[tx.folder.nameOf(object.Path)] != nil {
			dead = append(dead, object.Path)
		}
	}
	if tx.table.removeFiles(ctx, dead) == nil {
		err = tx.Commit(ctx, drop)
	}
	if !errors.Is(err, syscall.ENOSPC) || errors.Is(err, storage.ErrUncertain) || needed == nil {
		return err
	}
	// From here the table is damaged, so the client's leaving must not stop the drop.
	ctx = context.WithoutCancel(ctx)
	if err = cmp.Or(tx.table.removeFiles(ctx, needed), tx.Commit(ctx, drop)); err != nil {
		return withContext(err, "the table's data was removed to make room on the disk, so drop it again")
	}
	return nil
}

// placeholder is the definition recorded when a table is dropped before its first commit.
var placeholder = Definition{Columns: []Column{{Field: types.Field{Name: "dropped", Type: types.Bool}}}}

// purge removes the files of a dropped table, unless a new one has followed it.
func (t *Table) purge(ctx context.Context, dropped *metadata, orphans []storage.Object) error {
	return t.withState(ctx, func(s *state) error {
		if strconv.FormatInt(s.version, 10) != dropped.Properties[droppedProperty] {
			return nil
		}
		paths := map[string]bool{}
		for _, object := range orphans {
			paths[object.Path] = true
		}
		tombstones, err := s.allTombstones(ctx, t.store)
		if err != nil {
			return err
		}
		for name := range tombstones {
			if path, err := s.folder.locate(name); err == nil && !strings.HasPrefix(name, logFolder+"/") {
				paths[path] = true
			}
		}
		if err := t.removeFiles(ctx, slices.Collect(maps.Keys(paths))); err != nil {
			return err
		}
		t.removeEmptyFolders(ctx, paths)
		s.archiveTombstones(checkpoint{}, 0)
		clear(s.appTransactions)
		if err := t.writeCheckpoint(ctx, s); err != nil {
			return err
		}
		return t.trimLog(ctx, func(c checkpoint) bool { return c.version == s.version })
	})
}

func (t *Table) removeEmptyFolders(ctx context.Context, files map[string]bool) {
	folders := map[string]bool{}
	for path := range files {
		for dir := storage.Dir(path); len(dir) > len(t.path) && !storage.IsURL(dir) &&
			!isLink(dir); dir = storage.Dir(dir) {
			folders[dir] = true
		}
	}
	for _, dir := range slices.Backward(slices.Sorted(maps.Keys(folders))) {
		_ = t.store.Remove(ctx, dir) // one that holds something else stays
	}
}
