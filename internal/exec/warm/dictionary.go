package warm

import (
	"context"
	"errors"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/internal/cache"
	"github.com/shearwater-sql/shearwater/internal/exec/hashtable"
	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/exec/scan"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/parquet"
	"github.com/shearwater-sql/shearwater/internal/storage"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

const (
	// A query counts towards a dictionary if it groups at least 1/groupedFraction of the table.
	groupedFraction = 32
	// A column with fewer distinct values than 1/fewValuesFraction of a batch gets no dictionary.
	// Its files' own dictionaries serve as well.
	fewValuesFraction = 4
	// Integers get none if fewer than 1/nearlyUniqueFraction of them repeat. Decoding the groups
	// would cost what the codes had saved.
	nearlyUniqueFraction = 8
	// A dictionary that found no room is tried again after usesBeforeRetry more queries.
	usesBeforeRetry = 32
	// Queries cannot reclaim what a build holds, so that is at most 1/budgetFraction of the budget.
	budgetFraction = 16
)

var errNoRoom = errors.New("the cache has no room for a column's dictionary")

// A dictionaryJob is a column whose dictionary is to be built.
type dictionaryJob struct {
	footers   *catalog.Footers
	column    *catalog.Column
	name      tableColumn
	batchRows int
}

// recordGrouping counts a query's grouping by columns, and queues the dictionaries of those that
// have now been grouped by enough.
func (w *Warmer) recordGrouping(q *pipeline.Query, report *scan.Report) {
	footers := report.Footers()
	if footers.Rows < int64(q.BatchRows) || report.Rows() < footers.Rows/groupedFraction {
		return
	}
	for _, column := range report.Node.GroupedBy {
		slot := footers.DictionarySlot(column)
		if slot != nil && !slot.Declined.Load() && slot.Uses.Add(1) >= usesToWarm && slot.Get() == nil {
			name := tableColumn{table: report.Node.Table.Name, column: column.Name}
			j := dictionaryJob{footers, column, name, q.BatchRows}
			w.enqueue(task{key: slot, run: func() error { return w.cacheDictionary(j, slot) }})
		}
	}
}

// cacheDictionary builds a dictionary, which takes the place of that for the table's last version.
func (w *Warmer) cacheDictionary(j dictionaryJob, slot *catalog.DictionarySlot) error {
	if slot.Declined.Load() || slot.Uses.Load() < usesToWarm || slot.Get() != nil {
		return nil // it was queued again while it was being built
	}
	if stale, found := w.dictionaries[j.name]; found {
		w.data.Remove(stale)
		delete(w.dictionaries, j.name)
	}
	sweeper := w.sweeper()
	account := sweeper.Memory
	defer account.Close()
	b := &dictionaryBuilder{
		Warmer: w, dictionaryJob: j, account: account, sweeper: sweeper,
		room:   min(w.data.Room()/roomFraction, account.Limit()/budgetFraction),
		values: hashtable.NewTable(account, []*types.Type{j.column.Type}, nil),
	}
	dictionary, bytes, err := b.build()
	if errors.Is(err, errNoRoom) || fault.KindOf(err) == fault.Exhausted {
		slot.Uses.Store(-usesBeforeRetry)
		return err
	}
	// Any other failure would only recur.
	slot.Declined.Store(true)
	if dictionary == nil || b.values.Len() <= j.batchRows/fewValuesFraction {
		return err
	}
	account.Close()
	w.dictionariesBuilt++
	key := cache.Key{
		Object: storage.Object{Path: j.name.table}, Offset: w.dictionariesBuilt, Kind: cache.ColumnDictionary,
	}
	_, err = cache.Load(context.Background(), w.data, key, func() (*catalog.Dictionary, int64, error) {
		return dictionary, bytes, nil
	})
	if len(w.dictionaries) < maxCountedColumns {
		w.dictionaries[j.name] = key
	}
	slot.Set(w.data, key)
	// If it is evicted later, it may be built again.
	slot.Uses.Store(0)
	if slot.Get() == nil {
		slot.Uses.Store(-usesBeforeRetry)
	}
	slot.Declined.Store(false)
	return err
}

// A dictionaryBuilder reads every row of a column, and numbers its values.
type dictionaryBuilder struct {
	*Warmer
	dictionaryJob
	account *memory.Account
	sweeper parquet.Sweeper
	room    int64 // the most that account may hold
	values  *hashtable.Table
}

// build returns the dictionary and its size, or nil if it would be of no use.
func (b *dictionaryBuilder) build() (_ *catalog.Dictionary, bytes int64, _ error) {
	const codeBytes = 4
	if b.footers.Rows > b.room/codeBytes || !b.data.Admits(b.footers.Rows*codeBytes) {
		return nil, 0, errNoRoom
	}
	arena := memory.NewArena(b.account)
	defer arena.Close()
	d, rows := &catalog.Dictionary{}, 0
	for file := range b.footers.Files {
		codes, err := b.encodeFile(arena, int32(file))
		if err != nil {
			return nil, 0, err
		}
		d.Codes = append(d.Codes, codes)
		rows += codes.Len()
		if b.column.Type.PhysicalType() != types.Strings && b.values.Len() > rows-rows/nearlyUniqueFraction &&
			int64(rows) >= b.footers.Rows/2 {
			return nil, 0, nil
		}
		bytes += int64(codeBytes*codes.Len() + len(codes.Nulls))
	}
	if b.column.Type.PhysicalType() != types.Strings {
		d.Integers = b.values.Keys(nil, 0, b.values.Len())[0]
		return d, bytes + int64(d.Integers.Len()*(d.Integers.Type.PhysicalType().Width()+1)), nil
	}
	d.Offsets = memory.Grow[int64](b.account, nil, b.values.Len()+1)[:1]
	b.eachText(arena, func(text string) { d.Offsets = append(d.Offsets, d.Offsets[len(d.Offsets)-1]+int64(len(text))) })
	all := memory.Grow[byte](b.account, nil, int(d.Offsets[b.values.Len()]))[:0]
	b.eachText(arena, func(text string) { all = append(all, text...) })
	d.Text = memory.AsString(all)
	return d, bytes + int64(len(all)+8*len(d.Offsets)), nil
}

func (b *dictionaryBuilder) eachText(arena *memory.Arena, visit func(string)) {
	for start := 0; start < b.values.Len(); start += b.batchRows {
		b.pause()
		arena.Reset()
		keys := b.values.Keys(arena, start, min(start+b.batchRows, b.values.Len()))
		for _, text := range vector.Values[string](keys[0].Flatten(arena)) {
			visit(text)
		}
	}
}

// encodeFile returns the codes of a file's rows.
func (b *dictionaryBuilder) encodeFile(arena *memory.Arena, file int32) (*vector.Vector, error) {
	footer := b.footers.Files[file]
	groups := b.footers.RowGroups[footer.FirstRowGroup:footer.EndRowGroup]
	var rows int64
	for _, group := range groups {
		rows += group.Rows
	}
	codes := vector.Of(types.Int32, memory.Grow[int32](b.account, nil, int(rows)), nil)
	for _, group := range groups {
		if err := b.encodeRowGroup(arena, group, codes); err != nil {
			return nil, err
		}
	}
	return codes, nil
}

func (b *dictionaryBuilder) encodeRowGroup(arena *memory.Arena, group catalog.RowGroup, codes *vector.Vector) error {
	ctx, source := context.Background(), b.footers.Source(b.column, group.File)
	if source.Stored == nil {
		return b.encodeRows(arena, group, codes, func(start int64, n int) (*vector.Vector, error) {
			return source.Rows(arena, group.FirstRow+start, n, nil)
		})
	}
	return b.footers.Files[group.File].Parquet.Sweep(ctx, b.sweeper, int(group.Index), []*parquet.Column{source.Stored},
		func(g *parquet.RowGroupReader, stored *parquet.Column) error {
			column := g.Column(stored, []parquet.RowRange{{End: group.Rows}})
			defer column.Close()
			return b.encodeRows(arena, group, codes, func(start int64, n int) (*vector.Vector, error) {
				values, err := column.Read(ctx, arena, start, n, nil)
				if err != nil {
					return nil, err
				}
				return source.Convert(arena, values)
			})
		})
}

// encodeRows sets the codes of a row group's rows, which read returns a batch at a time.
func (b *dictionaryBuilder) encodeRows(
	arena *memory.Arena, group catalog.RowGroup, codes *vector.Vector,
	read func(start int64, n int) (*vector.Vector, error),
) error {
	for start := int64(0); start < group.Rows; start += int64(b.batchRows) {
		b.pause()
		if b.account.Used() > b.room {
			return errNoRoom
		}
		arena.Reset()
		values, err := read(start, int(min(int64(b.batchRows), group.Rows-start)))
		if err != nil {
			return err
		}
		first := group.FirstRow + start
		copy(vector.Values[int32](codes)[first:], b.values.Insert(arena, []*vector.Vector{values}, values.Len()))
		if nulls := values.NullFlags(arena); vector.Any(nulls) {
			codes.Nulls = memory.Grow(b.account, codes.Nulls, codes.Len())
			copy(codes.Nulls[first:], nulls)
		}
	}
	return nil
}
