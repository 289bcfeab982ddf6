package evolution

import (
	"cmp"
	"context"

	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/parquet"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// The limits on the text that is read to choose a table's types. Bytes are counted compressed.
const (
	maxTextRows  = 2_000_000
	maxTextBytes = 64 << 20
)

// A textChunk is the text of a column in one row group, and the type that it is to be parsed as.
type textChunk struct {
	file     *parquet.File
	rowGroup int
	column   *parquet.Column
	target   string
}

// widenForText returns t, or the wider type of its family that the values of a text column need.
//
// Statistics cannot tell: text sorts '2.5' between '1' and '3'. So the text is read, in the
// order of the files, and bounds stand in only for what is beyond the limits.
func (u *union) widenForText(t *types.Type, text fileColumn) *types.Type {
	if !mayWiden(t) || text.inList {
		return t
	}
	widest := t
	for _, listed := range text.files {
		file := fault.Must(listed.Whole(u.ctx))
		bounds := file.Bounds(nil, text.Column)
		for i, group := range file.RowGroups {
			u.textRows += group.Rows
			u.textBytes += file.ColumnBytes(i, text.Column)
			var needed *types.Type
			if u.textRows <= maxTextRows && u.textBytes <= maxTextBytes {
				needed = u.typeFor(textChunk{listed, i, text.Column, t.String()}, t)
			}
			if needed == nil {
				needed = widenForValues(widenForValues(t, bounds.Min.Slice(i, i+1)), bounds.Max.Slice(i, i+1))
			}
			widest = Unite(widest, needed)
		}
	}
	return widest
}

// typeFor returns t widened for a chunk's values, which it reads unless they were read before.
// It returns nil for a chunk that cannot be decoded: a query that needs it says so.
func (u *union) typeFor(chunk textChunk, t *types.Type) *types.Type {
	needed := u.previous[chunk]
	if needed == nil {
		var err error
		needed, err = chunk.read(u.ctx, u.Memory, t)
		if kind := fault.KindOf(err); err != nil && (kind == fault.Damaged || kind == fault.Unsupported) {
			return nil
		}
		fault.Check(err)
	}
	u.needs[chunk] = needed
	return needed
}

func (c textChunk) read(ctx context.Context, parent *memory.Account, t *types.Type) (*types.Type, error) {
	account := parent.ChildFor(ctx)
	defer account.Close()
	file, err := c.file.Whole(ctx)
	if err != nil {
		return nil, err
	}
	reader := file.NewReader(account, nil)
	visit := func(arena *memory.Arena, _ int64, batch *vector.Batch) error {
		t = widenForValues(t, batch.Columns[0].Flatten(arena))
		return nil
	}
	err = reader.EachBatch(ctx, c.rowGroup, []*parquet.Column{c.column}, visit)
	return t, cmp.Or(reader.Close(), err)
}

func widenForValues(t *types.Type, texts *vector.Vector) *types.Type {
	for row := 0; row < texts.Len() && mayWiden(t); row++ {
		if !texts.IsNull(row) {
			t = widenForValue(t, vector.At[string](texts, row))
		}
	}
	return t
}

// mayWiden reports whether some text could make widenForValue change t.
func mayWiden(t *types.Type) bool {
	switch t.Kind {
	case types.DecimalKind, types.Float32Kind, types.DateKind, types.TimestampKind, types.TimeKind:
		return true
	default:
		return t.IsInteger()
	}
}
