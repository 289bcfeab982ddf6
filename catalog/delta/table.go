package delta

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/storage"
)

// The errors of a table that is there, or is not, when it should be otherwise.
var (
	ErrExists  = fault.Invalid.Errorf("it already exists")
	ErrNoTable = fault.NotFound.Errorf("it does not exist")
)

// A Table is a folder that holds a table of ours, or may come to. It is safe for
// concurrent use, and worth keeping: it reads only what is new in the log, and its
// transactions take turns to commit.
type Table struct {
	store storage.WritableStore
	path  string
	now   func() time.Time

	turn  *semaphore.Weighted // guards state
	state *state
}

// Open reads nothing yet.
func Open(store storage.WritableStore, path string) *Table {
	return &Table{store: store, path: storage.Join(path), now: time.Now, turn: semaphore.NewWeighted(1), state: newState(path, true)}
}

// Store returns where the table's files are written.
func (t *Table) Store() storage.Writer { return t.store }

// withState calls use, alone, with the newest state.
func (t *Table) withState(ctx context.Context, use func(*state) error) error {
	if err := t.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer t.turn.Release(1)
	err := t.state.refresh(ctx, t.store)
	if err == nil {
		err = use(t.state)
	}
	return t.explain(err)
}

func (t *Table) explain(err error) error {
	if err == nil {
		return nil
	}
	return within(err, "cannot write to table %q", storage.Base(t.path))
}

// Begin starts a transaction on the newest version.
func (t *Table) Begin(ctx context.Context) (tx *Transaction, err error) {
	err = t.withState(ctx, func(s *state) (err error) {
		if !s.exists() {
			return ErrNoTable
		}
		if tx, err = t.begin(s); err == nil {
			tx.definition, err = s.definition()
		}
		return err
	})
	return tx, err
}

// Create starts a transaction that makes a new table.
func (t *Table) Create(ctx context.Context, d Definition) (*Transaction, error) {
	return t.define(ctx, d, false)
}

// Replace is Create, but that any table of ours makes way in the same commit.
func (t *Table) Replace(ctx context.Context, d Definition) (*Transaction, error) {
	return t.define(ctx, d, true)
}

func (t *Table) define(ctx context.Context, d Definition, replace bool) (*Transaction, error) {
	d, err := d.stored()
	if err != nil {
		return nil, err
	}
	var tx *Transaction
	err = t.withState(ctx, func(s *state) (err error) {
		if s.exists() && !replace {
			return ErrExists
		}
		if tx, err = t.begin(s); err != nil {
			return err
		}
		tx.definition, tx.metadata, tx.mustBeNew = d, d.metadata(), !replace
		tx.Read(tx.version, nil)
		tx.removeEach(tx.files)
		if s.version >= 0 {
			return nil
		}
		return t.claimFolder(ctx, replace)
	})
	return tx, err
}

// claimFolder makes the log's folder, which keeps data files from being served as
// plain Parquet, and would equally hide any that are there already.
func (t *Table) claimFolder(ctx context.Context, replace bool) error {
	object, err := t.store.Stat(ctx, t.path)
	taken := err == nil && !object.IsDir
	if err == nil && object.IsDir {
		var entries []storage.Object
		entries, err = t.store.List(ctx, t.path, func(name string) bool { return name[0] != '.' })
		taken = len(entries) > 0 && !slices.ContainsFunc(entries, func(o storage.Object) bool { return storage.Base(o.Path) == logFolder })
	}
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	case taken && replace:
		return errNotOurs
	case taken:
		return within(ErrExists, "%s holds other files", t.path)
	default:
		return t.store.MakeFolder(ctx, t.state.folder.inLog())
	}
}

func (t *Table) begin(s *state) (*Transaction, error) {
	tx := &Transaction{
		table: t, folder: s.folder, began: t.now(), version: s.version, existed: s.exists(), checked: s.version,
		protocol: &plainProtocol, removed: map[string]bool{},
	}
	if s.version < 0 {
		return tx, nil
	}
	tx.protocol, tx.previous, tx.files = s.protocol, s.metadata, slices.Collect(maps.Values(s.files))
	return tx, s.checkOurs()
}

// within says where an error arose, and keeps its kind.
func within(err error, format string, args ...any) error {
	return fault.KindOf(err).Errorf(format+": %w", append(args, err)...)
}
