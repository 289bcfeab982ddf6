package scan

import (
	"cmp"
	"slices"
	"sort"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/parquet"
	"github.com/shearwater-sql/shearwater/internal/storage/prefetch"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// firstID returns the ID of a row group's first row.
func firstID(group catalog.RowGroup) int64 { return int64(group.File)<<plan.RowBits + group.FirstRow }

// rowGroupOf returns the row group that holds the row with an ID.
func rowGroupOf(footers *catalog.Footers, id int64) catalog.RowGroup {
	after := sort.Search(len(footers.RowGroups), func(i int) bool { return firstID(footers.RowGroups[i]) > id })
	return footers.RowGroups[after-1]
}

// rowIDs returns the IDs of the selected rows of w.
func rowIDs(arena *memory.Arena, group catalog.RowGroup, w *rowRange) *vector.Vector {
	rows := w.selection
	if rows == nil {
		rows = vector.Sequence(arena, 0, w.n)
	}
	ids := memory.Alloc[int64](arena, len(rows))
	for i, row := range rows {
		ids[i] = firstID(group) + w.start + int64(row)
	}
	return vector.Of(types.Int64, ids, nil)
}

// A fetch is late materialization across operators: it reads further columns for the row IDs
// that are left after a top-N.
type fetch struct {
	*plan.Fetch
	query   *pipeline.Query
	report  *Report
	memory  *memory.Account
	budget  *prefetch.Budget
	enabled fastPaths
	// footers has those of the rows' files.
	footers *catalog.Footers
}

// NewFetch returns the operator for node. It adds to the report of the scan
// that found the rows.
func NewFetch(
	q *pipeline.Query, node *plan.Fetch, input pipeline.Operator, report *Report, budget *prefetch.Budget,
) pipeline.Operator {
	return func(out pipeline.Sink) error {
		f := &fetch{node, q, report, q.Memory.Child(), budget, newFastPaths(q.Env.Disabled), nil}
		defer f.memory.Close()
		batch, err := f.collect(input)
		if err != nil || batch.Len == 0 {
			return err
		}
		ids := batch.Columns[slices.Index(plan.ColumnIDs(node.Input.Columns()), node.RowID.Column)]
		fetched, err := f.read(vector.Values[int64](ids))
		if err != nil {
			return RefreshOnFailure(node.Table, err)
		}
		batch.Columns = append(batch.Columns, fetched...)
		return q.Emit(batch, out)
	}
}

// collect returns all rows of the input, in order.
func (f *fetch) collect(input pipeline.Operator) (*vector.Batch, error) {
	arena := memory.NewArena(f.memory)
	var builders []*vector.Builder
	for _, column := range f.Input.Columns() {
		builders = append(builders, vector.NewBuilder(arena, column.Type))
	}
	err := input(func(w *pipeline.Worker) pipeline.Push {
		return func(batch *vector.Batch) error {
			if err := w.AwaitTurn(); err != nil {
				return err
			}
			for i, column := range batch.Columns {
				builders[i].Append(column)
			}
			return nil
		}
	})
	batch := &vector.Batch{Len: builders[0].Len()}
	for _, builder := range builders {
		batch.Columns = append(batch.Columns, builder.Vector())
	}
	return batch, err
}

// read returns the fetched columns of the given rows. Each morsel is one column
// of one row group.
func (f *fetch) read(ids []int64) (_ []*vector.Vector, err error) {
	sorted := slices.Compact(slices.Sorted(slices.Values(ids)))
	files := make([]int32, len(sorted))
	for i, id := range sorted {
		files[i] = int32(id >> plan.RowBits)
	}
	if f.footers, err = f.Table.FootersFor(f.query.Context, f.memory, slices.Compact(files)); err != nil {
		return nil, err
	}
	var groups [][]int64
	for rest := sorted; len(rest) > 0; {
		group := rowGroupOf(f.footers, rest[0])
		end, _ := slices.BinarySearch(rest, firstID(group)+group.Rows)
		groups = append(groups, rest[:end])
		rest = rest[end:]
	}
	readers, err := f.prefetchRows(groups)
	defer func() { err = cmp.Or(closeReaders(readers), err) }()
	if err != nil {
		return nil, err
	}
	parts := make([]*vector.Vector, len(f.Fetched)*len(groups))
	err = f.query.Run(len(parts), func(w *pipeline.Worker, _ pipeline.Push) func(int) error {
		kept := memory.NewArena(f.memory)
		return func(part int) error {
			source := f.Sources[f.Fetched[part/len(groups)].Column]
			values := vector.NewBuilder(kept, source.Type)
			err := f.readPart(w, source, groups[part%len(groups)], readers[part%len(groups)], values)
			parts[part] = values.Vector()
			return err
		}
	}, pipeline.Discard)
	if err != nil {
		return nil, err
	}

	indexes := make([]int32, len(ids))
	for i, id := range ids {
		place, _ := slices.BinarySearch(sorted, id)
		indexes[i] = int32(place)
	}
	var columns []*vector.Vector
	arena := memory.NewArena(f.memory)
	for ofColumn := range slices.Chunk(parts, len(groups)) {
		values := vector.NewBuilder(arena, ofColumn[0].Type)
		for _, part := range ofColumn {
			values.Append(part)
		}
		columns = append(columns, vector.Dictionary(values.Vector(), indexes))
	}
	return columns, nil
}

// readPart appends a column's values at ascending IDs of one row group.
func (f *fetch) readPart(
	w *pipeline.Worker, column *catalog.Column, ids []int64, from groupReader, values *vector.Builder,
) (err error) {
	footers := f.footers
	group := rowGroupOf(footers, ids[0])
	source := footers.Source(column, group.File)
	read := func(first int64, rows []int32) (*vector.Vector, error) {
		return source.Rows(w.Arena, group.FirstRow+first, len(rows), rows)
	}
	if source.Stored != nil {
		if from.file == nil {
			from = f.newReader(group)
			defer func() { err = cmp.Or(from.close(), err) }()
		}
		from.CountPages([]*parquet.Column{source.Stored})
		reader := from.Column(source.Stored, nil)
		defer reader.Close()
		ctx := prefetch.OnWait(w.Context, w.ReleaseCore)
		read = func(first int64, rows []int32) (*vector.Vector, error) {
			stored, err := reader.Read(ctx, w.Arena, first, int(rows[len(rows)-1])+1, rows)
			if err != nil {
				return nil, err
			}
			return source.Convert(w.Arena, stored)
		}
	}

	for len(ids) > 0 && err == nil {
		first := ids[0]
		count, _ := slices.BinarySearch(ids, first+int64(w.BatchRows))
		err = w.WithScratchArena(func() error {
			rows := memory.Alloc[int32](w.Arena, count)
			for i := range rows {
				rows[i] = int32(ids[i] - first)
			}
			part, err := read(first-firstID(group), rows)
			if err == nil {
				values.Append(part)
			}
			return err
		})
		ids = ids[count:]
	}
	return err
}
