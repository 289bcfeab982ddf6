package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/storage"
)

const (
	ownFolder, viewsFolder = "_shearwater", "views"
	// viewsFormat changes whenever an older server would misread a file.
	viewsFormat   = 1
	maxViewsBytes = 32 << 20
	maxDropped    = 10_000
	// A version stays for keepViewsFor after the next, which is far longer than a
	// commit may take. So a slow writer cannot publish one that was removed.
	keepViewsFor    = 24 * time.Hour
	viewsCommitTime = time.Minute
)

var viewsFileName = regexp.MustCompile(`^[0-9]{20}\.json$`)

// viewsFile is the stored form of all of a schema's views.
type viewsFile struct {
	Format int    `json:"format"`
	Views  []View `json:"views"`
	// Dropped names the views that are gone, the latest last. Like the folder of a dropped
	// table, it shows that a role which names one has not misspelt another.
	Dropped []string `json:"dropped,omitempty"`
}

// with returns the version that follows f and has these views.
func (f viewsFile) with(views []View) viewsFile {
	live, dropped := map[string]bool{}, slices.Clone(f.Dropped)
	for _, view := range views {
		live[view.Name] = true
	}
	for _, view := range f.Views {
		dropped = append(dropped, view.Name)
	}
	dropped = slices.DeleteFunc(dropped, func(name string) bool { return live[name] })
	return viewsFile{viewsFormat, views, dropped[max(len(dropped)-maxDropped, 0):]}
}

// A viewLog keeps a schema's views in a series of numbered files, each of which has
// them all. Only one writer can publish the next number, so that servers take turns,
// and no name that a user chose is ever part of a path.
type viewLog struct {
	store  storage.Store
	root   string
	latest *follower[viewHistory]
	// read is the last version that was read, which a new listing need not read again.
	read atomic.Pointer[viewHistory]
}

// A viewHistory is the files that were listed, and the content of the last.
type viewHistory struct {
	versions []storage.Object
	viewsFile
}

func (h *viewHistory) last() (none storage.Object) {
	if h == nil || len(h.versions) == 0 {
		return none
	}
	return h.versions[len(h.versions)-1]
}

func newViewLog(env *environment, root string) *viewLog {
	l := &viewLog{store: env.Store, root: root}
	l.latest = follow(env, func(ctx context.Context, watch storage.Watch) (listing[viewHistory], error) {
		history, err := l.history(ctx, watch)
		if err != nil {
			return nil, err
		}
		return unamendable[viewHistory](func(context.Context) (viewHistory, error) { return history, nil }), nil
	}, func(_ viewHistory, err error) bool { return err == nil })
	return l
}

// current returns views that the caller must not change.
func (l *viewLog) current(ctx context.Context) ([]View, error) {
	if l.root == "" {
		return nil, nil
	}
	history, err := l.latest.get(ctx)
	return history.Views, err
}

// hasHad reports whether a view has this exact name, or had it and was dropped.
func (l *viewLog) hasHad(ctx context.Context, name string) (bool, error) {
	if l.root == "" {
		return false, nil
	}
	history, err := l.latest.get(ctx)
	return slices.Contains(history.Dropped, name) || slices.ContainsFunc(history.Views, func(v View) bool { return v.Name == name }), err
}

func (l *viewLog) history(ctx context.Context, store storage.Store) (h viewHistory, err error) {
	if h.versions, err = l.list(ctx, store); err != nil || len(h.versions) == 0 {
		return h, err
	}
	if known := l.read.Load(); known.last() == h.last() {
		h.viewsFile = known.viewsFile
	} else if h.viewsFile, err = readViews(ctx, l.store, h.last()); err == nil {
		l.read.Store(&h)
	}
	return h, err
}

// list goes down a folder at a time, since only one that exists can be watched.
func (l *viewLog) list(ctx context.Context, store storage.Store) ([]storage.Object, error) {
	for _, path := range []string{storage.Join(l.root, ownFolder), l.path()} {
		// A root that is one file has nothing under it either.
		if _, err := store.Stat(ctx, path); errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
	return store.List(ctx, l.path(), viewsFileName.MatchString)
}

func (l *viewLog) path(names ...string) string {
	return storage.Join(storage.Join(l.root, ownFolder, viewsFolder), names...)
}

func readViews(ctx context.Context, store storage.Store, object storage.Object) (stored viewsFile, _ error) {
	if object.Size > maxViewsBytes {
		return viewsFile{}, fault.Damaged.Errorf("%s is too large to be a file of views", object.Path)
	}
	text, err := storage.ReadRange(ctx, store, object, 0, object.Size)
	if err != nil {
		return viewsFile{}, err
	}
	// A later format may have other types, which is no sign of damage.
	switch err := json.Unmarshal(text, &stored); {
	case stored.Format > viewsFormat:
		return viewsFile{}, fault.Unsupported.Errorf("%s has format %d, which takes a newer Shearwater", object.Path, stored.Format)
	case err != nil || stored.Format < 1:
		return viewsFile{}, fault.Damaged.Errorf("%s is not a file of views; removing it goes back to the version before", object.Path)
	default:
		return stored, nil
	}
}

// commit applies change to the newest version, again whenever another server is first.
func (l *viewLog) commit(ctx context.Context, writer storage.Writer, change func([]View) ([]View, error)) error {
	ctx, cancel := context.WithTimeout(ctx, viewsCommitTime)
	defer cancel()
	defer l.latest.invalidate()
	for ctx.Err() == nil {
		history, err := l.history(ctx, l.store)
		if err != nil {
			return err
		}
		views, err := change(history.Views)
		if err != nil {
			return err
		}
		if err = l.publish(ctx, writer, history, views); err == nil {
			history.removeExpired(ctx, writer)
		}
		if !errors.Is(err, fs.ErrExist) || errors.Is(err, storage.ErrUncertain) {
			return err
		}
	}
	return ctx.Err()
}

func (l *viewLog) publish(ctx context.Context, writer storage.Writer, after viewHistory, views []View) error {
	text, err := json.MarshalIndent(after.with(views), "", "  ")
	if err != nil {
		return err
	}
	if text = append(text, '\n'); len(text) > maxViewsBytes {
		return fault.Exhausted.Errorf("the views of a schema may take %d MiB in all", maxViewsBytes>>20)
	}
	var last uint64
	if len(after.versions) > 0 {
		if last, err = strconv.ParseUint(storage.Base(after.last().Path)[:20], 10, 63); err != nil {
			return fault.Damaged.Errorf("the last version in %s: %w", l.path(), err)
		}
	}
	_, err = storage.WriteFile(ctx, writer, l.path(fmt.Sprintf("%020d.json", last+1)), text)
	return err
}

func (h *viewHistory) removeExpired(ctx context.Context, writer storage.Writer) {
	for i := 1; i < len(h.versions) && time.Since(time.Unix(0, h.versions[i].Version.Modified)) > keepViewsFor; i++ {
		_ = writer.Remove(ctx, h.versions[i-1].Path) // the next commit tries again
	}
}
