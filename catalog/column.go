package catalog

import (
	"sync"

	"github.com/shearwater-sql/shearwater/internal/expr/types"
	"github.com/shearwater-sql/shearwater/internal/expr/vector"
	"github.com/shearwater-sql/shearwater/internal/parquet"
)

// A Column is a column of a snapshot, or a field within a struct column, which
// can be read and pruned by itself.
type Column struct {
	types.Field
	// Estimate returns a guess at the column's values.
	Estimate func() Estimate
	// Partition holds a partition key's value for each file, and Index orders the
	// files by it. They are nil for a column that is stored in the files, to which
	// the rest applies.
	Partition *vector.Vector
	Index     func() *PartitionIndex
	// Children are the fields of a struct.
	Children []*Column
	// FileBounds, if set, returns a zone for each file, from the table's log.
	FileBounds func() *vector.Bounds
	// MayContain, if set, is false only if a file holds none of the values.
	MayContain func(file int, values *vector.Vector) bool

	declared *Declared
	// mayCast means that the type was declared, rather than found in the files.
	mayCast bool
	// absent has the value of each file that lacks the column, or is nil.
	absent *vector.Vector
	null   func() *vector.Vector
	// The column is the field at place among those of parent.
	parent *structure
	place  int
	stored sync.Map // *parquet.Schema → Source
}

// NotNull reports whether the table's log declares the column so.
func (c *Column) NotNull() bool { return c.declared.NotNull }

// A structure is the columns of a table, or the fields of one that is a struct.
type structure struct {
	// owner is nil for a table.
	owner   *Column
	matcher *matcher
	found   sync.Map // *parquet.Schema → map[int]*parquet.Column
}

// defineColumns gives the snapshot its columns. Those for which mayCast is true
// have a declared type.
func (s *Snapshot) defineColumns(declared []Declared, mayCast func(column int) bool) {
	table := &structure{matcher: newMatcher(declared)}
	for i := range declared {
		column := &Column{Field: declared[i].Field, declared: &declared[i], mayCast: mayCast(i), absent: declared[i].Absent, parent: table, place: i}
		if values := declared[i].Partition; values != nil {
			column.Partition = values
			column.Index = sync.OnceValue(func() *PartitionIndex { return indexPartition(values) })
			column.Estimate = sync.OnceValue(func() Estimate { return s.estimatePartition(values) })
		} else {
			s.defineStored(column)
		}
		s.Columns, s.Fields = append(s.Columns, column), append(s.Fields, column.Field)
	}
}

func (s *Snapshot) defineStored(c *Column) {
	c.Estimate = sync.OnceValue(func() Estimate { return s.estimateStored(c) })
	c.null = sync.OnceValue(func() *vector.Vector { return vector.AllNull(nil, c.Type, 1) })
	if c.MayContain = c.declared.MayContain; c.declared.Bounds != nil {
		c.FileBounds = sync.OnceValue(c.declared.Bounds)
	}
	if c.Type.Kind != types.StructKind {
		return
	}
	fields := &structure{owner: c, matcher: newMatcher(c.declared.Parts)}
	for i, field := range c.Type.Fields {
		child := &Column{Field: types.Field{Name: c.Name + "." + field.Name, Type: field.Type}, declared: &c.declared.Parts[i], mayCast: c.mayCast, parent: fields, place: i}
		if c.absent != nil {
			child.absent = c.absent.Field(i)
		}
		s.defineStored(child)
		c.Children = append(c.Children, child)
	}
}

// in returns how a file, the given one of its table, supplies the column.
func (c *Column) in(file *parquet.File, index int32) Source {
	if c.Partition != nil {
		return Source{Value: c.Partition.Slice(int(index), int(index)+1), file: file}
	}
	source := c.inSchema(file.Schema)
	if source.file = file; source.Stored != nil {
		return source
	}
	top := c
	for top.parent.owner != nil {
		top = top.parent.owner
	}
	if source.Value = c.null(); c.absent != nil && top.inSchema(file.Schema).Stored == nil {
		source.Value = c.absent.Slice(int(index), int(index)+1)
	}
	return source
}

func (c *Column) inSchema(schema *parquet.Schema) Source {
	return remember(&c.stored, schema, func() Source {
		siblings := schema.Columns
		if owner := c.parent.owner; owner != nil {
			whole := owner.inSchema(schema).Stored
			if whole == nil {
				return Source{}
			}
			if whole.Type.Kind != types.StructKind {
				return Source{Stored: whole, conversion: &conversion{name: c.Name, from: whole.Type, to: c.Type, fit: Clash}}
			}
			siblings = whole.Children
		}
		stored := remember(&c.parent.found, schema, func() map[int]*parquet.Column {
			found, _ := c.parent.matcher.match(siblings)
			return found
		})[c.place]
		if stored == nil {
			return Source{}
		}
		return Source{Stored: stored, conversion: newConversion(c.Name, stored, c.declared, c.mayCast)}
	})
}

// remember returns the value under key, computing it if there is none yet.
func remember[T any](known *sync.Map, key any, compute func() T) T {
	value, found := known.Load(key)
	if !found {
		value, _ = known.LoadOrStore(key, compute())
	}
	return value.(T)
}

// Leaves replaces the structs among columns with their fields, at any depth.
func Leaves(columns []*Column) (leaves []*Column) {
	for _, column := range columns {
		if column.Children == nil {
			leaves = append(leaves, column)
		}
		leaves = append(leaves, Leaves(column.Children)...)
	}
	return leaves
}
