package write

import (
	"slices"
	"sync"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// delete removes the rows whose IDs Input yields, by copy-on-write. A file that loses all its rows is
// dropped unread. Any other affected file is rewritten with its remaining rows in order, so it stays
// sorted.
func (w *write) delete(earlier *Progress) (count int64, _ error) {
	old, err := w.oldFiles()
	if err != nil {
		return 0, err
	}
	resumed, err := w.declareReadSet(earlier)
	if err != nil {
		return 0, err
	}
	d := &deleteSet{account: w.query.Memory.Child(), entries: w.Snapshot.Manifest.Files,
		files: map[int64]*fileDeletes{}}
	defer d.account.Close()
	if err := w.engine.Build(w.Input)(d.sink); err != nil {
		return 0, err
	}
	affected := slices.DeleteFunc(old, func(file oldFile) bool { return d.files[int64(file.index)] == nil })
	if len(affected) < len(d.files) {
		return 0, w.changed()
	}
	var partlyDeleted []oldFile
	for _, file := range affected {
		deleted := d.files[int64(file.index)].count
		count += deleted
		if deleted != file.Rows {
			partlyDeleted = append(partlyDeleted, file)
		}
	}
	kept, err := w.writeSurvivors(partlyDeleted, d)
	if err != nil {
		return 0, err
	}
	return resumed + count, w.remove(affected, count+kept)
}

func (w *write) writeSurvivors(files []oldFile, d *deleteSet) (int64, error) {
	if files == nil {
		return 0, nil
	}
	sections := map[int64]section{}
	for _, file := range files {
		sections[int64(file.index)] = section{file.Partition, layoutTag(file.Tag), int64(file.index)}
	}
	builder := &plan.Builder{}
	scan := w.scan(builder, files)
	scan.RowID = builder.New("row", types.Int64)
	return w.writeFiles(d.without(w.engine.Build(scan)), func(batch *vector.Batch, row int) (section, error) {
		return sections[vector.At[int64](batch.Columns[len(scan.Output)], row)>>plan.RowBits], nil
	})
}

// A deleteSet is the set of row IDs that a DELETE removes.
type deleteSet struct {
	account *memory.Account
	entries []catalog.File

	mu    sync.Mutex
	files map[int64]*fileDeletes
}

// A fileDeletes is a bitmap of one file's deleted rows. It is freed once all the file's rows are deleted,
// so that emptying a table takes little memory.
type fileDeletes struct {
	count int64
	bits  []uint64
	whole bool
}

// locate splits a row ID into its file's index, and its word and bit in that file's bitmap.
func locate(id int64) (file int64, word int, bit uint64) {
	return id >> plan.RowBits, int(id & (1<<plan.RowBits - 1) / 64), 1 << (id & 63)
}

// idsOf returns a batch's row IDs, which are its last column.
func idsOf(w *pipeline.Worker, batch *vector.Batch) []int64 {
	return vector.Values[int64](batch.Columns[len(batch.Columns)-1].Flatten(w.Arena))
}

func (d *deleteSet) sink(w *pipeline.Worker) pipeline.Push {
	return func(batch *vector.Batch) error {
		ids := idsOf(w, batch)
		d.mu.Lock()
		defer d.mu.Unlock()
		var rows *fileDeletes
		current := int64(-1)
		for _, id := range ids {
			file, word, bit := locate(id)
			if file != current {
				if d.files[file] == nil {
					d.files[file] = new(fileDeletes)
				}
				current, rows = file, d.files[file]
			}
			if rows.whole {
				continue
			}
			if word >= len(rows.bits) {
				rows.bits = memory.Grow(d.account, rows.bits, word+1)
			}
			if rows.bits[word]&bit != 0 {
				continue
			}
			rows.bits[word] |= bit
			rows.count++
			if rows.count == d.entries[file].Rows {
				d.account.Release(8 * int64(cap(rows.bits)))
				rows.bits, rows.whole = nil, true
			}
		}
		return nil
	}
}

// without returns an operator that yields the rows of a scan that are not in the set.
func (d *deleteSet) without(scan pipeline.Operator) pipeline.Operator {
	return func(out pipeline.Sink) error {
		return scan(func(w *pipeline.Worker) pipeline.Push {
			push := out(w)
			return func(batch *vector.Batch) error {
				ids := idsOf(w, batch)
				// A batch of a scan comes from one file.
				bits, kept := d.files[ids[0]>>plan.RowBits].bits, memory.Alloc[int32](w.Arena, batch.Len)[:0]
				for i, id := range ids {
					if _, word, bit := locate(id); word >= len(bits) || bits[word]&bit == 0 {
						kept = append(kept, int32(i))
					}
				}
				if len(kept) == 0 {
					return nil
				}
				return push(batch.Take(w.Arena, kept))
			}
		})
	}
}
