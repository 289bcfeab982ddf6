package delta

import (
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/shearwater-sql/shearwater/catalog/resident"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/storage"
)

// ErrExists and ErrNoTable report that a table unexpectedly exists, or does not.
var (
	ErrExists  = fault.Exists.Errorf("it already exists")
	ErrNoTable = fault.UndefinedTable.Errorf("it does not exist")
)

// A Table is the writer's handle on a folder that holds a Delta table of ours, or will. It is safe for
// concurrent use. Keep it between writes: it then reads only the new commits of the log.
type Table struct {
	store storage.WritableStore
	path  string
	now   func() time.Time

	// reserved is held for a commit, or for longer by Reserve.
	reserved *semaphore.Weighted

	lock  *semaphore.Weighted // guards the rest
	state *state
	// provedOurs caches the table ID that logShowsOurs last accepted.
	provedOurs string
	// memory, if set, is charged for state. It is a part of resident.
	resident *resident.Entry
	memory   *resident.Part
}

// Open returns a handle on the table at path. It does no I/O.
func Open(store storage.WritableStore, path string) *Table {
	return &Table{
		store: store, path: storage.Join(path), now: time.Now,
		reserved: semaphore.NewWeighted(1), lock: semaphore.NewWeighted(1), state: newState(path, true),
	}
}

// Store returns where the table's files are written.
func (t *Table) Store() storage.Writer { return t.store }

// withState brings the state up to date, and calls use while holding its lock.
func (t *Table) withState(ctx context.Context, use func(*state) error) error {
	if err := t.lock.Acquire(ctx, 1); err != nil {
		return err
	}
	defer t.lock.Release(1)
	if t.resident != nil {
		t.resident.Touch()
	}
	err := t.state.refresh(ctx, t.store)
	if fault.KindOf(err) == fault.Exhausted {
		t.state.reset()
	}
	if err == nil {
		err = use(t.state)
	}
	return t.wrapError(err)
}

// evict forgets the replayed log, unless it is in use.
func (t *Table) evict() {
	if t.lock.TryAcquire(1) {
		defer t.lock.Release(1)
		t.state.reset()
	}
}

// wrapError adds the table's name to err.
func (t *Table) wrapError(err error) error {
	if err == nil {
		return nil
	}
	return withContext(err, "cannot write to table %q", storage.Base(t.path))
}

// Definition returns the newest version's definition. It fails unless we may write to the table.
func (t *Table) Definition(ctx context.Context) (d Definition, err error) {
	if root, err := t.store.Stat(ctx, t.path); err == nil && !root.IsDir {
		return d, t.wrapError(errNotOurs)
	}
	err = t.withState(ctx, func(s *state) (err error) {
		switch {
		case s.version < 0:
			return errNotOurs
		case !s.exists():
			return ErrNoTable
		}
		if err = t.checkOurs(ctx, s); err == nil {
			d, err = s.definition()
		}
		return err
	})
	return d, err
}

// Begin starts a transaction on the newest version.
func (t *Table) Begin(ctx context.Context) (tx *Transaction, err error) {
	err = t.withState(ctx, func(s *state) (err error) {
		if !s.exists() {
			return ErrNoTable
		}
		if tx, err = t.begin(ctx, s); err == nil {
			tx.definition, err = s.definition()
		}
		return err
	})
	return tx, err
}

func (t *Table) begin(ctx context.Context, s *state) (*Transaction, error) {
	tx := &Transaction{table: t, folder: s.folder, began: t.now(), protocol: &baseProtocol, removed: map[string]bool{}}
	return tx, tx.startFrom(ctx, s)
}

// startFrom makes s the version that the transaction changes.
func (tx *Transaction) startFrom(ctx context.Context, s *state) error {
	tx.version, tx.checked, tx.existed = s.version, s.version, s.exists()
	if s.version < 0 {
		return nil
	}
	tx.protocol, tx.previous, tx.files = s.protocol, s.metadata, slices.Collect(maps.Values(s.files))
	return tx.table.checkOurs(ctx, s)
}

// withContext prefixes err with where it arose, and keeps its kind.
func withContext(err error, format string, args ...any) error {
	return fault.KindOf(err).Errorf(format+": %w", append(args, err)...)
}
