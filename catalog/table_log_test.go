package catalog_test

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/catalog/resident"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/parallel"
	"github.com/shearwater-sql/shearwater/internal/storage"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// fixedLog has one version.
type fixedLog struct{ *catalog.Manifest }

func (l fixedLog) Current(context.Context, storage.Store) (*catalog.Manifest, error) {
	return l.Manifest, nil
}
func (fixedLog) PinVersion(int64)                           {}
func (fixedLog) SetMemory(*resident.Part)                   {}
func (fixedLog) IsLive(context.Context, storage.Store) bool { return true }

// openLogged serves a table t of so many files, with the log that edit makes of theirs.
func openLogged(t *testing.T, budget *memory.Account, files int, edit func(*catalog.Manifest)) *catalog.Catalog {
	t.Helper()
	root := lake(t, "t/_delta_log/.empty!")
	manifest := &catalog.Manifest{Columns: []catalog.SchemaField{{Field: types.Field{Name: "x", Type: types.Int64}}}}
	for i := range files {
		name := fmt.Sprintf("t/%d.parquet", i)
		addRow(t, root, name)
		object, err := storage.Local{}.Stat(t.Context(), filepath.Join(root, name))
		check(t, err)
		manifest.Files = append(manifest.Files, catalog.File{Path: object.Path, Size: object.Size, Rows: 1})
	}
	edit(manifest)
	formats := map[catalog.TableFormat]func(string) catalog.TableLog{catalog.Delta: func(string) catalog.TableLog { return fixedLog{manifest} }}
	return openWith(t, &spy{}, catalog.Config{Root: root, Memory: budget, Formats: formats})
}

func TestOnlyTheFootersThatAreKeptStayCharged(t *testing.T) {
	// There are more than are read at once, so that some succeed before the last fails.
	const files = 100
	budget := memory.NewBudget(1 << 30)
	s := snapshot(t, openLogged(t, budget, files, func(m *catalog.Manifest) { m.Files[files-1].Size-- }), "t")
	all, before := vector.Sequence(nil, 0, files), budget.Used()
	if _, err := s.Footers(t.Context(), all); fault.KindOf(err) != fault.Damaged {
		t.Errorf("got %v", err)
	}
	check(t, parallel.All(8, 8, func(int) error {
		_, err := s.Footers(t.Context(), all[:files-1])
		return err
	}))
	// The first was read with the snapshot.
	if want := before + (files-2)*s.KnownFooters().Files[0].Parquet.Footprint(); budget.Used() != want {
		t.Errorf("rival queries left %d bytes charged, want %d", budget.Used(), want)
	}
}

func TestDeletedRowsAreKeptWhileTheyFit(t *testing.T) {
	const limit = 1 << 20
	rows := roaring64.New()
	for row := uint64(0); rows.GetSizeInBytes() < limit/3; row += 64 {
		rows.Add(row)
	}
	budget := memory.NewBudget(limit)
	c := openLogged(t, budget, 2, func(m *catalog.Manifest) {
		for i := range m.Files {
			m.Files[i].Deleted = func(context.Context) (*roaring64.Bitmap, error) { return rows, nil }
		}
	})
	s := snapshot(t, c, "t")
	before := budget.Used()
	check(t, s.ReadDeletes(t.Context(), []int32{0}))
	err := s.ReadDeletes(t.Context(), []int32{0, 1})
	if err != nil || budget.Used() != before+int64(rows.GetSizeInBytes()) {
		t.Errorf("after %v, %d bytes became %d", err, before, budget.Used())
	}
	s.Invalidate()
	snapshot(t, c, "t")
	if budget.Used() != before {
		t.Errorf("the next snapshot holds %d bytes, want %d", budget.Used(), before)
	}
}
