package delta

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/parallel"
	"github.com/shearwater-sql/shearwater/internal/storage"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/types/datetime"
)

const (
	// retention is the minimum time for which a version stays readable after the next is committed.
	retention = 7 * 24 * time.Hour
	// logRetention is the least time for which the log keeps a commit.
	logRetention = 30 * 24 * time.Hour
)

// Vacuumed counts the files, other than the log's, that Vacuum removed.
type Vacuumed struct{ Files, Bytes int64 }

// Vacuum removes the files that left the table more than 7 days ago, those of our
// writes that were abandoned as long ago, and the part of the log that has expired.
// Where there is no table, it fails with ErrNoTable unless it finds such files.
func (t *Table) Vacuum(ctx context.Context) (removed Vacuumed, _ error) {
	if err := t.recordOwnership(ctx); err != nil {
		return removed, err
	}
	objects, err := t.walk(ctx)
	if err != nil {
		return removed, err
	}
	var paths []string
	var cutoff, logCutoff time.Time
	err = t.withState(ctx, func(s *state) (err error) {
		if cutoff, logCutoff, err = t.vacuumCutoffs(ctx, s); err != nil {
			return err
		}
		tombstones, err := s.allTombstones(ctx, t.store)
		if err != nil {
			return err
		}
		needed := s.neededSince(cutoff, tombstones)
		for _, object := range objects {
			isTables := isOurs(object) || tombstones[s.folder.nameOf(object.Path)] != nil
			if isTables && !needed[storage.Base(object.Path)] && object.Version.Modified < cutoff.UnixNano() {
				paths = append(paths, object.Path)
				removed.Files, removed.Bytes = removed.Files+1, removed.Bytes+object.Size
			}
		}
		if paths == nil && !s.exists() {
			return ErrNoTable
		}
		return nil
	})
	if err != nil {
		return Vacuumed{}, err
	}
	if err := t.removeFiles(ctx, paths); err != nil {
		return Vacuumed{}, t.wrapError(err)
	}
	return removed, t.wrapError(t.trimLog(ctx, func(c checkpoint) bool {
		return time.Unix(0, c.parts[0].Version.Modified).Before(logCutoff)
	}))
}

// vacuumCutoffs returns the times before which unneeded data files, and commits, have
// expired. The second is zero if the log is to be kept.
func (t *Table) vacuumCutoffs(ctx context.Context, s *state) (files, log time.Time, err error) {
	if !s.exists() {
		return t.now().Add(-retention), log, nil
	}
	if err := t.checkOurs(ctx, s); err != nil {
		return files, log, err
	}
	if files, err = t.fileCutoff(s); err != nil {
		return files, log, err
	}
	if cleanup, set := s.metadata.Properties[logCleanupProperty]; set && !strings.EqualFold(cleanup, "true") {
		return files, log, nil
	}
	log, err = t.cutoff(s, logRetentionProperty, max(logRetention, t.now().Sub(files)))
	return files, log, err
}

// neededSince returns the base names of the files that any version since cutoff needs. It leaves out
// folders, which a case-insensitive file system may list in another case.
func (s *state) neededSince(cutoff time.Time, tombstones map[string]*remove) map[string]bool {
	needed := map[string]bool{}
	for name := range s.files {
		needed[storage.Base(name)] = true
	}
	for name, tombstone := range tombstones {
		if !tombstone.before(cutoff) {
			needed[storage.Base(name)] = true
		}
	}
	return needed
}

func (r *remove) before(t time.Time) bool { return r.Removed > 0 && r.Removed < t.UnixMilli() }

func (t *Table) fileCutoff(s *state) (time.Time, error) {
	return t.cutoff(s, fileRetentionProperty, retention)
}

// cutoff returns the start of a retention period, which a table property may lengthen.
func (t *Table) cutoff(s *state, property string, period time.Duration) (time.Time, error) {
	if text, set := s.metadata.Properties[property]; set {
		interval, ok := datetime.ParseInterval(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)),
			"interval"), datetime.Seconds)
		if !ok {
			return time.Time{}, fault.Misconfigured.Errorf("its property %s has the invalid value %q", property, text)
		}
		days, micros := interval.Normalized()
		period = max(period, time.Duration(min(days, 100*365)*types.MicrosPerDay+micros)*time.Microsecond)
	}
	return t.now().Add(-period), nil
}

func isOurs(object storage.Object) bool {
	name := storage.Base(object.Path)
	return ourFile.MatchString(name) || storage.IsUpload(name)
}

// walk lists the files that may be the table's: those in its folder, its log's and its partitions'.
func (t *Table) walk(ctx context.Context) (files []storage.Object, _ error) {
	store, err := storage.Preload(ctx, t.store, t.path)
	for folders := []string{t.path}; len(folders) > 0 && err == nil; folders = folders[1:] {
		var entries []storage.Object
		entries, err = store.List(ctx, folders[0], func(string) bool { return true })
		if errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
		isLog := func(o storage.Object) bool { return storage.Base(o.Path) == logFolder }
		if folders[0] != t.path && slices.ContainsFunc(entries, isLog) {
			continue // another table
		}
		for _, entry := range entries {
			switch {
			case !entry.IsDir:
				files = append(files, entry)
			case (isLog(entry) || strings.Contains(storage.Base(entry.Path), "=")) && !isLink(entry.Path):
				folders = append(folders, entry.Path)
			}
		}
	}
	return files, t.wrapError(err)
}

func isLink(path string) bool {
	if storage.IsURL(path) {
		return false
	}
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}

func (t *Table) removeFiles(ctx context.Context, paths []string) error {
	return parallel.All(len(paths), maxConcurrentRequests, func(i int) error { return t.store.Remove(ctx, paths[i]) })
}

// trimLog removes, oldest first, the log files before the newest checkpoint that suits accepts.
func (t *Table) trimLog(ctx context.Context, suits func(checkpoint) bool) error {
	f := folderAt(t.path)
	l, err := f.list(ctx, t.store, 0)
	i := slices.IndexFunc(l.checkpoints, suits)
	if err != nil || i < 0 {
		return err
	}
	// Check that the checkpoint is readable, since the commits are the only other record of it.
	trial := newState(t.path, false)
	if t.resident != nil {
		trial.memory = t.resident.NewPart()
		defer trial.memory.Close()
	}
	if err := trial.restore(ctx, t.store, l.checkpoints[i]); err != nil {
		return err
	}
	expired, err := t.store.List(ctx, f.inLog(), func(name string) bool {
		version, _, ok := versionOf(name)
		return ok && version < l.checkpoints[i].version
	})
	for _, object := range expired {
		if err := t.store.Remove(ctx, object.Path); err != nil {
			return err
		}
	}
	return err
}
