package parquet

import (
	"context"

	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// A ColumnReader moves forward through one column of one row group. One
// goroutine uses it at a time.
type ColumnReader struct {
	group  *RowGroupReader
	column *Column
	leaves []leafReader
	// next is the first row that may still be asked for.
	next int64
	err  error
}

// Column returns a reader of c. wanted lists, in ascending order, the rows whose pages may be read
// ahead; nil means no read-ahead.
func (g *RowGroupReader) Column(c *Column, wanted []RowRange) *ColumnReader {
	r := &ColumnReader{group: g, column: c, leaves: make([]leafReader, c.endLeaf-c.firstLeaf)}
	for i, leaf := range g.leavesOf(c) {
		chunk := g.chunk(leaf)
		r.leaves[i].pager = pager{chunkReader: chunk, wanted: wanted, nextOffset: chunk.start}
	}
	return r
}

// Read returns the n rows from start on or, if rows is not nil, only those at its ascending offsets
// from start. Each call must begin after the last row that was returned. After an error, every call
// returns it again.
//
// The result is valid until arena is reset or r is read again or closed. Dictionary-coded pages give
// dictionary or constant vectors. A chunk's dictionary vectors have one of two bases: its dictionary,
// or that with a NULL appended.
func (r *ColumnReader) Read(
	ctx context.Context, arena *memory.Arena, start int64, n int, rows []int32,
) (v *vector.Vector, _ error) {
	if r.err == nil {
		v, r.err = r.read(ctx, arena, start, selection{n, rows})
	}
	return v, r.err
}

func (r *ColumnReader) read(
	ctx context.Context, arena *memory.Arena, start int64, s selection,
) (_ *vector.Vector, err error) {
	defer r.group.reader.file.annotate(r.column, &err)
	defer fault.Recover(&err)
	if s.count() == 0 {
		return vector.AllNull(arena, r.column.Type, 0), nil
	}
	first, last := start, start+int64(s.n)-1
	if s.picks != nil {
		first, last = start+int64(s.picks[0]), start+int64(s.picks[len(s.picks)-1])
	}
	if first < r.next || last >= min(r.group.rows, start+int64(s.n)) {
		return nil, fault.Internal.Errorf("rows %d to %d are out of order or range", first, last)
	}
	r.next = last + 1

	nested := r.column.Type.IsNested()
	for i := range r.leaves {
		leaf := &r.leaves[i]
		leaf.beginBatch()
		if leaf.pager.leaf.repetition > 0 {
			err = leaf.readLists(ctx, arena, start, s)
		} else {
			err = leaf.readRows(ctx, arena, start, s, nested)
		}
		if err != nil {
			return nil, err
		}
	}
	if !nested {
		return r.leaves[0].joined(arena), nil
	}
	return newAssembler(arena, r).assemble(r.column, s.count(), nil)
}

// PageEnd returns the first row that would take another page to read.
func (r *ColumnReader) PageEnd() int64 {
	end := r.group.rows
	for i := range r.leaves {
		end = min(end, r.leaves[i].pager.nextRow)
	}
	return end
}

// Close releases the reader's buffers.
func (r *ColumnReader) Close() {
	for i := range r.leaves {
		r.leaves[i].close()
	}
}
