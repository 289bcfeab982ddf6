package catalog

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/shearwater-sql/shearwater/catalog/listing"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/parallel"
	"github.com/shearwater-sql/shearwater/internal/parquet"
	"github.com/shearwater-sql/shearwater/internal/storage"
)

// pendingTimeout is how long a new file may lack a footer.
const pendingTimeout = time.Minute

// A cachedFile is the footer of a plain table's file, or why it has none, as of its last reading.
type cachedFile struct {
	object storage.Object
	// footer is only an outline if there was no room for the whole.
	footer *parquet.File
	err    error
	// ignored means that it is not data.
	ignored bool
	// unfinished means that it had no footer, or was still growing.
	unfinished bool
	// wasComplete means that a file at this path once had a footer, so it is never pending again.
	wasComplete bool
	// firstSeen is when a file was first listed at this path.
	firstSeen time.Time
	// wasLogged means that the operator was told that it is pending.
	wasLogged bool
	// generation is the table's when the file was last listed.
	generation int
}

// pendingUntil returns when a file that is being written counts as damaged.
func (f *cachedFile) pendingUntil() time.Time {
	if !f.unfinished || f.wasComplete {
		return time.Time{}
	}
	// The file's own times can only shorten the wait: they may be in the future, or keep moving.
	changed := min(f.firstSeen.UnixNano(), f.object.Version.Modified)
	if f.object.Version.Changed != 0 {
		changed = min(changed, f.object.Version.Changed)
	}
	return time.Unix(0, changed).Add(pendingTimeout)
}

// A plainListing is the listing of a table that has no log.
type plainListing struct {
	*listing.Tree
	table *table
}

// Value implements refresh.Listing.
func (l plainListing) Value(ctx context.Context) (expiringSnapshot, error) {
	selected, err := l.Select(ctx)
	if err != nil {
		return expiringSnapshot{}, err
	}
	common, err := l.table.readCommonSchema(ctx, l.Tree)
	if err != nil {
		return expiringSnapshot{}, err
	}
	return l.table.plainSnapshot(ctx, selected, common)
}

// plainSnapshot takes a snapshot of the selected files. It reuses the previous one if they have not changed.
func (t *table) plainSnapshot(
	ctx context.Context, selected *listing.Selection, common *parquet.Schema,
) (v expiringSnapshot, _ error) {
	known, err := t.readFooters(ctx, selected.Files)
	if err != nil {
		return v, err
	}
	// A README in a folder named old/ is no lookalike.
	lookalikes := slices.DeleteFunc(selected.Lookalikes, func(path string) bool { return t.files[path].ignored })
	listed, omitted := selected.Files, selected.Omitted
	t.logOmissions(omitted)
	var pending []string
	ready := listed[:0]
	footers := make([]Footer, 0, len(listed))
	now := time.Now()
	for i, file := range known {
		if due := file.pendingUntil(); now.Before(due) {
			pending = append(pending, file.object.Path)
			if !file.wasLogged {
				slog.Warn("leaving out a file that has no footer yet",
					"table", t.name, "path", file.object.Path, "until", due)
				file.wasLogged = true
			}
			if v.expires.IsZero() || due.Before(v.expires) {
				v.expires = due
			}
		} else if !file.ignored {
			ready = append(ready, listed[i])
			footers = append(footers, Footer{Parquet: file.footer, Err: file.err})
		}
	}
	switch {
	case len(listed) == 0 && len(omitted) == 0:
		return v, fault.UndefinedTable.Errorf("table %q does not exist: its folder is empty", t.name)
	case len(ready) == 0 && len(pending) > 0:
		return v, fault.Changed.Errorf(
			"table %q has no finished file yet: %s has no footer, and may still be being written", t.name, pending[0])
	case len(ready) == 0 && len(omitted) > 0:
		return v, fault.Misconfigured.Errorf(
			"table %q has no Parquet files in %s but what it leaves out: %s is %s; %w",
			t.name, t.path, omitted[0].Path, omitted[0].Reason, listing.AdviceToReadAll(t.name))
	case len(ready) == 0:
		return v, fault.Misconfigured.Errorf("table %q has no Parquet files in %s", t.name, t.path)
	}
	s := t.previous
	if s == nil || s.Manifest != nil || s.commonSchema != common ||
		!s.KnownFooters().areOf(footers) {
		s, err = t.newPlainSnapshot(ctx, ready, footers, common)
		if err != nil {
			return v, err
		}
		s.setUnread(pending, omitted, lookalikes)
	} else if !slices.Equal(pending, s.Pending) || !slices.Equal(omitted, s.Omitted) ||
		!slices.Equal(lookalikes, s.Lookalikes) {
		same := *s
		s = &same
		s.setUnread(pending, omitted, lookalikes)
	}
	s.stale.Store(false)
	v.snapshot = s
	t.previous = s
	return v, nil
}

// areOf reports whether f was made from these footers or outlines. Errors are compared by their text,
// which names the file.
func (f *Footers) areOf(files []Footer) bool {
	for i, file := range files[:min(len(files), len(f.Files))] {
		if file.Parquet != f.footerOrOutline(i) || file.Parquet == nil && file.Err.Error() != f.Files[i].Err.Error() {
			return false
		}
	}
	return len(files) == len(f.Files)
}

// readFooters returns the cache entry of each file, having read those that are new,
// changed or broken. If it is cancelled, the next call carries on from there.
func (t *table) readFooters(ctx context.Context, listed []listing.File) ([]*cachedFile, error) {
	if t.files == nil {
		t.files = make(map[string]*cachedFile, len(listed))
	}
	t.generation++
	known := make([]*cachedFile, len(listed))
	var bytes int64
	var unread []*cachedFile
	unseen := &cachedFile{firstSeen: time.Now()}
	for i := range listed {
		object := listed[i].Object
		file := t.files[object.Path]
		if file == nil || file.object != object || file.footer == nil && !file.ignored {
			old := cmp.Or(file, unseen)
			file = &cachedFile{
				object: object, wasComplete: old.wasComplete, firstSeen: old.firstSeen, wasLogged: old.wasLogged,
			}
			t.files[object.Path] = file
			unread = append(unread, file)
		}
		known[i] = file
		file.generation = t.generation
		bytes += listedFileBytes(object.Path) + file.footer.Footprint()
	}
	if len(t.files) > len(listed) {
		maps.DeleteFunc(t.files, func(_ string, file *cachedFile) bool { return file.generation != t.generation })
	}
	err := t.filesMemory.Resize(bytes)
	if err == nil {
		err = t.readEach(ctx, unread)
	}
	if fault.KindOf(err) == fault.Exhausted {
		t.dropCaches()
	}
	return known, err
}

func (t *table) readEach(ctx context.Context, files []*cachedFile) error {
	err := parallel.Each(ctx, len(files), footerReaders(t.Memory), func(ctx context.Context, i int) error {
		t.read(ctx, files[i])
		if files[i].footer == nil || t.filesMemory.TryAdd(files[i].footer.Footprint()) {
			return nil
		}
		files[i].footer = files[i].footer.Outline()
		return t.filesMemory.Add(files[i].footer.Footprint())
	})
	// A read that was cancelled has only recorded that.
	return cmp.Or(err, ctx.Err())
}

// read reads a file's footer, or records that it is not data or is unfinished.
func (t *table) read(ctx context.Context, file *cachedFile) {
	object := file.object
	if object.Path != t.path && !file.wasComplete && !listing.IsData(ctx, t.Store, object) {
		if !listing.IsSidecar(storage.Base(object.Path)) {
			slog.Info("ignoring a file that is not Parquet", "path", object.Path)
		}
		file.ignored = true
		return
	}
	file.footer, file.err = parquet.Open(ctx, t.dataStore, object, t.cache)
	file.wasComplete = file.wasComplete || file.err == nil
	err := file.err
	if fault.KindOf(err) == fault.Damaged {
		file.unfinished, err = parquet.LacksFooter(ctx, t.Store, object)
	}
	if fault.KindOf(err) == fault.Changed {
		// One that was removed or replaced may have been whole, and cannot be left out.
		now, err := t.Store.Stat(ctx, object.Path)
		file.unfinished = err == nil && now.Version.Inode == object.Version.Inode && now.Size > object.Size
	}
}

// logOmissions tells the operator of what is newly left out, in a line for each reason.
func (t *table) logOmissions(omitted []listing.Omission) {
	paths := map[listing.Reason][]string{}
	logged := make(map[listing.Omission]bool, len(omitted))
	for _, omission := range omitted {
		logged[omission] = true
		if !t.loggedOmissions[omission] {
			paths[omission.Reason] = append(paths[omission.Reason], omission.Path)
		}
	}
	for reason, paths := range paths {
		slog.Info("leaving files out of a table",
			"table", t.name, "reason", reason, "count", len(paths), "first", paths[0])
	}
	t.loggedOmissions = logged
}
