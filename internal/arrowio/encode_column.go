package arrowio

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	arrowmemory "github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// bufferLayout says which buffers an Arrow array has after its validity bitmap.
type bufferLayout uint8

const (
	fixed    bufferLayout = iota // values of one width
	packed                       // a bitmap
	variable                     // offsets into bytes
	repeated                     // offsets into a child
	compound                     // nothing but children
)

const offsetBytes = 4

// A column is one Arrow array being filled. Rows arrive in two steps: stage
// measures them, so that the encoder can choose their record, and write copies
// them.
type column struct {
	typ       *types.Type
	arrowType arrow.DataType
	layout    bufferLayout
	width     int // bytes a row in values, rounded up
	children  []column

	staged      *vector.Vector
	stagedBytes int // at most how many bytes staged adds to data

	length, nulls int
	validity      buffer // unused until the first NULL
	values        buffer // or offsets
	data          buffer
	text          textWriter
}

func newColumn(t *types.Type, arrowType arrow.DataType) column {
	c := column{typ: t, arrowType: arrowType}
	switch arrowType := arrowType.(type) {
	case *arrow.BooleanType:
		c.layout, c.width = packed, 1
	case arrow.FixedWidthDataType:
		c.layout = fixed
		c.width = arrowType.BitWidth() / 8
	case arrow.ListLikeType:
		c.layout, c.width = repeated, offsetBytes
		c.children = []column{newColumn(t.Element(), arrowType.Elem())}
	case *arrow.StructType:
		c.layout = compound
		for i, field := range t.Fields {
			c.children = append(c.children, newColumn(field.Type, arrowType.Field(i).Type))
		}
	default:
		c.layout, c.width = variable, offsetBytes
	}
	return c
}

// stage prepares to write v, and returns at most how many bytes it will take.
// Unless whole is set, it may give up as soon as that is past maxMessageBytes.
func (c *column) stage(scratch *memory.Arena, v *vector.Vector, whole bool) int {
	n := v.Len()
	if v.IsConstant() {
		v = vector.Dictionary(v.Base, memory.Zeroed[int32](scratch, n))
	}
	c.staged = v
	size := n*c.width + bitmapBytes(n)
	switch c.layout {
	case variable:
		c.stagedBytes = c.text.stage(scratch.Account(), v)
		size += c.stagedBytes
	case repeated:
		spans := spansOf(scratch, v)
		count := vector.CountElements(spans)
		if count > maxMessageBytes && !whole {
			return size + count
		}
		size += c.children[0].stage(scratch, baseOf(v).Children[0].Elements(scratch, spans), whole)
	case compound:
		for i := range c.children {
			size += c.children[i].stage(scratch, v.Field(i), whole)
		}
	default:
	}
	return size
}

// baseOf returns the flat vector that holds v's rows.
func baseOf(v *vector.Vector) *vector.Vector {
	if v.IsFlat() {
		return v
	}
	return v.Base
}

// spansOf returns the span of each row of a list or map, empty under a NULL.
func spansOf(scratch *memory.Arena, v *vector.Vector) []types.Span {
	spans := memory.Alloc[types.Span](scratch, v.Len())
	move(spans, v, rowSetOf(scratch, v.NullFlags(scratch)))
	return spans
}

// write copies the staged rows. See buffer.reserve for growth.
func (c *column) write(scratch *memory.Arena, growth float64) {
	v, account := c.staged, scratch.Account()
	start, end := c.length, c.length+v.Len()
	nulls := v.NullFlags(scratch)
	c.writeValidity(account, nulls, end, growth)

	switch c.layout {
	case fixed:
		values := c.values.reserve(account, end*c.width, growth)
		writeFixed(scratch, values[start*c.width:], v, nulls)
	case packed:
		flags := memory.Alloc[bool](scratch, v.Len())
		move(flags, v, rowSetOf(scratch, nulls))
		packBits(c.values.reserve(account, bitmapBytes(end), growth), start, flags, 0)
	case variable:
		offsets := c.reserveOffsets(account, end, growth)
		data := c.data.reserve(account, int(offsets[0])+c.stagedBytes, growth)
		c.text.write(offsets, data[:cap(data)], v)
	case repeated:
		offsets := c.reserveOffsets(account, end, growth)
		for i, span := range spansOf(scratch, v) {
			offsets[i+1] = offsets[i] + span.Len
		}
	default:
	}
	for i := range c.children {
		c.children[i].write(scratch, growth)
	}
	if c.typ.Kind == types.MapKind && c.children[0].children[0].nulls > 0 {
		fault.Raise(fault.Unsupported.Errorf("a map has a NULL key, which Arrow cannot represent"))
	}
	c.length, c.staged = end, nil
}

func (c *column) writeValidity(account *memory.Account, nulls []bool, end int, growth float64) {
	count := vector.Count(nulls)
	if c.nulls+count == 0 {
		return
	}
	bitmap := c.validity.reserve(account, bitmapBytes(end), growth)
	if c.nulls == 0 {
		setBits(bitmap, 0, c.length)
	}
	if count == 0 {
		setBits(bitmap, c.length, end)
	} else {
		packBits(bitmap, c.length, nulls, 1)
	}
	c.nulls += count
}

// reserveOffsets returns the offsets of the rows from c.length up to end, and
// the one after. The first is already set.
func (c *column) reserveOffsets(account *memory.Account, end int, growth float64) []int32 {
	offsets := memory.View[int32](c.values.reserve(account, (end+1)*offsetBytes, growth))
	offsets[0] = 0
	return offsets[c.length:]
}

// finish returns the rows written, and empties the column.
func (c *column) finish() arrow.ArrayData {
	buffers := make([]*arrowmemory.Buffer, 1, 3)
	if c.nulls > 0 {
		buffers[0] = c.validity.finish(bitmapBytes(c.length))
		defer buffers[0].Release()
	}
	if c.layout != compound {
		buffers = append(buffers, c.values.finish(len(c.values.pooled.Bytes)))
	}
	if c.layout == variable {
		buffers = append(buffers, c.data.finish(int(memory.View[int32](buffers[1].Bytes())[c.length])))
	}
	children := make([]arrow.ArrayData, len(c.children))
	for i := range c.children {
		children[i] = c.children[i].finish()
	}
	data := array.NewData(c.arrowType, c.length, buffers, children, c.nulls, 0)
	releaseAll(buffers[1:])
	releaseAll(children)
	c.length, c.nulls = 0, 0
	return data
}

func (c *column) discard() {
	c.validity.discard()
	c.values.discard()
	c.data.discard()
	c.text.discard()
	for i := range c.children {
		c.children[i].discard()
	}
}
