package catalog_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/catalog/delta"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/storage"
	"github.com/shearwater-sql/shearwater/internal/storage/storagetest"
)

// A spy is the local disk, with watches that count listings and may see less.
type spy struct {
	storagetest.Counting
	mode     storage.WatchMode
	delay    time.Duration
	lists    atomic.Int64
	overflow atomic.Bool
}

type spyWatch struct {
	storage.Store
	real storage.Watch
	spy  *spy
}

func (s *spy) Watch() storage.Watch {
	watch := s.Store.Watch()
	return spyWatch{watch, watch, s}
}

func (w spyWatch) Mode() storage.WatchMode { return w.spy.mode }
func (w spyWatch) Changed() bool           { return w.spy.mode == storage.Observed && w.real.Changed() }

func (w spyWatch) Changes() ([]string, bool) {
	paths, all := w.real.Changes()
	if w.spy.overflow.Swap(false) {
		return nil, true
	}
	return paths, all
}

func (w spyWatch) List(ctx context.Context, dir string, keep func(string) bool) ([]storage.Object, error) {
	w.spy.lists.Add(1)
	time.Sleep(w.spy.delay)
	return w.Store.List(ctx, dir, keep)
}

func openWith(t *testing.T, store *spy, config catalog.Config) *catalog.Catalog {
	t.Helper()
	store.Store, config.Store = storage.Local{}, store
	c, err := catalog.Open(t.Context(), config)
	check(t, err)
	return c
}

func addRow(t *testing.T, root, path string) {
	t.Helper()
	write(t, filepath.Join(root, path), "x", arrow.PrimitiveTypes.Int64, "[1]")
}

func wantRows(t *testing.T, c *catalog.Catalog, table string, want int64) {
	t.Helper()
	if rows := snapshot(t, c, table).Rows; rows != want {
		t.Fatalf("got %d rows, want %d", rows, want)
	}
}

func TestOnlyWhatChangedIsLookedAt(t *testing.T) {
	needNotifications(t)
	root, store := lake(t, "t/k=1/a.parquet", "t/k=2/a.parquet", "t/k=2/b.snappy", "t/k=3/a.parquet", "t/README.md!"), &spy{}
	c := openWith(t, store, catalog.Config{Root: root})
	first := snapshot(t, c, "t")
	addRow(t, root, "t/_shearwater/a.parquet")
	if snapshot(t, c, "t") != first {
		t.Error("a hidden file made a new snapshot")
	}
	for i, step := range []struct {
		path     string
		overflow bool
		lists    int64
	}{{"t/k=2/c.parquet", false, 0}, {"t/k=4/a.parquet", false, 1}, {"t/k=4/b.parquet", true, 5}} {
		store.lists.Store(0)
		store.Opens.Store(0)
		store.overflow.Store(step.overflow)
		addRow(t, root, step.path)
		wantRows(t, c, "t", int64(5+i))
		if lists, opens := store.lists.Load(), store.Opens.Load(); lists != step.lists || opens != 1 {
			t.Errorf("%s: %d listings and %d opens, want %d and 1", step.path, lists, opens, step.lists)
		}
	}
}

func TestAListingThatCannotSeeIsRenewedBehindQueries(t *testing.T) {
	for mode, bound := range map[storage.WatchMode]time.Duration{storage.Unobserved: time.Second, storage.Remote: 30 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			root, store := lake(t, "t/0.parquet"), &spy{mode: mode, delay: bound / 10}
			c := openWith(t, store, catalog.Config{Root: root, MaxStaleness: 30 * time.Second})
			wantRows(t, c, "t", 1)
			for rows := int64(2); rows < 6; rows++ {
				addRow(t, root, fmt.Sprintf("t/%d.parquet", rows))
				time.Sleep(bound)
				asked := time.Now()
				wantRows(t, c, "t", rows)
				if time.Since(asked) > 0 {
					t.Errorf("a warm query waited for %s", time.Since(asked))
				}
			}
			time.Sleep(70 * bound)
			lists := store.lists.Load()
			addRow(t, root, "t/late.parquet")
			time.Sleep(70 * bound)
			if store.lists.Load() != lists {
				t.Error("a table that nobody uses is still being listed")
			}
			wantRows(t, c, "t", 6)
		})
	}
}

func TestRefreshIsLimitedToWhatAUserSees(t *testing.T) {
	root := lake(t, "t/a.parquet", "secret/a.parquet")
	c := openWith(t, &spy{mode: storage.Remote}, catalog.Config{Root: root, MaxStaleness: time.Hour})
	user := c.For(func(name catalog.TableName) (catalog.Grant, bool) { return catalog.Grant{}, name.Table != "secret" })
	wantRows(t, c, "secret", 1)
	wantRows(t, c, "t", 1)
	for _, path := range []string{"t/b.parquet", "secret/b.parquet", "new/a.parquet"} {
		addRow(t, root, path)
	}
	wantRows(t, c, "t", 1)
	check(t, user.Refresh(t.Context(), catalog.ParseTableName("T")))
	wantRows(t, c, "t", 2)
	wantRows(t, c, "new", 1)

	if err := user.Refresh(t.Context(), catalog.ParseTableName("secret")); fault.KindOf(err) != fault.NotFound {
		t.Errorf("got %v", err)
	}
	addRow(t, root, "t/c.parquet")
	check(t, user.RefreshAll(t.Context()))
	wantRows(t, c, "t", 3)
	wantRows(t, c, "secret", 1)
}

func TestAFileIsPendingForAMinuteEvenAtFirstLoad(t *testing.T) {
	needNotifications(t)
	root := lake(t, "t/a.parquet")
	check(t, os.Mkdir(filepath.Join(root, "new"), 0o700))
	synctest.Test(t, func(t *testing.T) {
		for path, content := range map[string]string{"t/half": "PAR1 and a page", "t/corrupt": "PAR1 no footer PAR1", "new/empty": ""} {
			path = filepath.Join(root, path+".parquet")
			check(t, os.WriteFile(path, []byte(content), 0o600))
			check(t, os.Chtimes(path, time.Time{}, time.Now().Add(-50*time.Second)))
		}
		c := open(t, root)
		if s := snapshot(t, c, "t"); len(s.Files) != 2 || !slices.Equal(s.Pending, []string{filepath.Join(root, "t/half.parquet")}) {
			t.Errorf("got %v, and pending %q", s.Files, s.Pending)
		}
		wantError(t, c, "new", fault.Changed, "empty.parquet", "no footer")
		time.Sleep(11 * time.Second)
		if s := snapshot(t, c, "t"); len(s.Files) != 3 || s.Pending != nil {
			t.Errorf("got %v, and pending %q", s.Files, s.Pending)
		}
		wantError(t, c, "new", fault.Damaged, "empty.parquet")
	})
}

func TestAFolderWithoutFilesOrACommitIsNoTable(t *testing.T) {
	needNotifications(t)
	root := lake(t, "t/k=2/a.parquet", "killed/a.parquet", "started/_temporary/a.parquet", "_shearwater/a.parquet")
	for _, folder := range []string{"empty", "hollow/k=1", "hollow/k=2", "t/k=1", "killed/_delta_log"} {
		check(t, os.MkdirAll(filepath.Join(root, folder), 0o700))
	}
	c := openWith(t, &spy{}, catalog.Config{Root: root, Formats: map[catalog.TableFormat]func(string) catalog.TableLog{
		catalog.Delta: func(root string) catalog.TableLog { return delta.NewLog(storage.Local{}, root) },
	}})
	if names := tableNames(t, c); !slices.Equal(names, []string{"t"}) {
		t.Errorf("got %q", names)
	}
	for _, name := range []string{"empty", "hollow", "killed", "started"} {
		wantError(t, c, name, fault.NotFound, "does not exist")
		if place, err := c.Locate(t.Context(), catalog.ParseTableName(name)); err != nil || place.Exists || place.Path != filepath.Join(root, name) {
			t.Errorf("got %+v, %v", place, err)
		}
	}
	addRow(t, root, "hollow/k=2/a.parquet")
	check(t, os.Remove(filepath.Join(root, "t/k=2/a.parquet")))
	if names := tableNames(t, c); !slices.Equal(names, []string{"hollow"}) {
		t.Errorf("got %q", names)
	}
}

func TestALogThatAppearsEndsAPlainTable(t *testing.T) {
	needNotifications(t)
	for marker, mention := range map[string]string{
		"_delta_log/0.json": "Delta", "u/_delta_log/0.json": "t/u is a table of Delta", "u/metadata/v1.metadata.json": "t/u is a table of Iceberg",
	} {
		root := lake(t, "t/u/a.parquet", "t/u/metadata/b.parquet")
		c := open(t, root)
		wantRows(t, c, "t", 2)
		addRow(t, root, "t/"+marker)
		wantError(t, c, "t", fault.Unsupported, mention)
	}
}

func TestWhatIsMissingStopsNothingElse(t *testing.T) {
	root, later := lake(t, "t.parquet"), t.TempDir()
	c := openWith(t, &spy{}, catalog.Config{
		Root: root, Tables: map[string]string{"named": filepath.Join(later, "s/u.parquet")}, Schemas: map[string]string{"s": filepath.Join(later, "s")},
	})
	wantRows(t, c, "t", 1)
	wantError(t, c, "named", fault.Misconfigured, "u.parquet")
	wantError(t, c, "s.u", fault.Misconfigured, `schema "s"`)
	addRow(t, later, "s/u.parquet")
	wantRows(t, c, "named", 1)
	wantRows(t, c, "s.u", 1)
	if _, err := catalog.Open(t.Context(), catalog.Config{Store: storage.Local{}, Root: filepath.Join(root, "missing")}); err == nil {
		t.Error("a missing root was opened")
	}
}

func TestWhatIsKnownOfFilesIsChargedAndBounded(t *testing.T) {
	needNotifications(t)
	paths := []string{"small/a.parquet"}
	for i := range 40 {
		paths = append(paths, fmt.Sprintf("large/%d.parquet", i))
	}
	root := lake(t, paths...)
	budget := memory.NewBudget(20 << 10)
	c := openWith(t, &spy{}, catalog.Config{Root: root, Memory: budget})
	wantError(t, c, "large", fault.Exhausted, "too many files", "--memory-limit")
	if budget.Used() != 0 {
		t.Errorf("a refused table holds %d bytes", budget.Used())
	}
	wantRows(t, c, "small", 1)
	// This has room for the listing, and not for the footers.
	wantRows(t, openWith(t, &spy{}, catalog.Config{Root: root, Memory: memory.NewBudget(80 << 10)}), "large", 40)

	budget = memory.NewBudget(1 << 20)
	c = openWith(t, &spy{}, catalog.Config{Root: root, Memory: budget})
	wantRows(t, c, "large", 40)
	held := budget.Used()
	check(t, os.RemoveAll(filepath.Join(root, "large")))
	if names := strings.Join(tableNames(t, c), " "); names != "small" || held == 0 || budget.Used() != 0 {
		t.Errorf("with %s left, %d bytes became %d", names, held, budget.Used())
	}
}
