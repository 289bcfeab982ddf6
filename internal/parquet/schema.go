package parquet

import (
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/shearwater-sql/shearwater/internal/parquet/thrift"
	"github.com/shearwater-sql/shearwater/internal/types"
)

// maxNesting bounds recursion, and keeps every level within a byte.
const maxNesting = 100

// A Schema is the columns of a file. It is immutable, and files with identical schemas share one.
type Schema struct {
	Columns []*Column
	// Index, unless nil, is a column that is not stored and cannot be read: a pandas
	// range index, whose values follow from File.IndexStart and File.IndexStep.
	Index *Column
	// Unstored has the types of the columns that the writer's metadata names and the
	// file leaves out, as it does partition keys.
	Unstored map[string]Hint

	leaves []*Column
	byName map[string]*Column
	// bare is the schema without type hints from metadata, kept so that it is parsed once.
	bare      *Schema
	lastHints atomic.Pointer[hintMemo]
}

// named returns the top-level column that has exactly this name, or nil.
func (s *Schema) named(name string) *Column { return s.byName[name] }

// A Column is a top-level column or a part of one. Any that is reached from the
// top through struct fields alone can be read, or asked for bounds, by itself.
type Column struct {
	Name string
	Type *types.Type
	// Children are a struct's fields, parallel to Type.Fields.
	Children []*Column
	// Element is that of a list, or the struct of a map's key and value.
	Element *Column
	// ID is the field ID, or zero.
	ID int32
	// Hint is what the writer's metadata adds to the type of a leaf.
	Hint Hint

	path string
	levels
	// The column's leaves are those from firstLeaf up to endLeaf.
	firstLeaf, endLeaf int
	// underNullable reports whether an ancestor may be NULL.
	underNullable bool
	storedAs      // of a leaf
}

// Leaf returns the number, within its file, of the column's first leaf.
func (c *Column) Leaf() int { return c.firstLeaf }

// IsNull reports whether the column was written with no type, because it holds
// nothing but NULL.
func (c *Column) IsNull() bool { return c.conversion == toNull }

// levels are a column's repetition and definition levels, as in Dremel.
type levels struct {
	// repetition is the number of lists around the column. An entry with a higher
	// repetition level continues a list within it.
	repetition uint8
	// present is the definition level from which the column has an entry in its innermost list, and
	// defined the level from which that entry is not NULL.
	present, defined uint8
}

// within returns the levels of the elements of a list that has levels l.
func (l levels) within() levels { return levels{l.repetition + 1, l.defined + 1, l.defined + 1} }

type schemaKey struct {
	encoded string
	legacy  legacyCalendar
	// hints is the digest of the type hints, and index the name of a pandas range index.
	hints, index string
}

var schemas sync.Map // schemaKey → weak.Pointer[Schema]

// internSchema reads a footer's schema, unless a live file has the same one.
// A new schema is given to complete before anything else can see it.
func internSchema(key schemaKey, list *thrift.Reader, complete func(*Schema)) (*Schema, error) {
	for {
		known, found := schemas.Load(key)
		if found {
			if schema := known.(weak.Pointer[Schema]).Value(); schema != nil {
				return schema, nil
			}
			schemas.CompareAndDelete(key, known)
		}
		unread := *list
		schema, err := parseSchema(&unread)
		if err != nil {
			return nil, err
		}
		complete(schema)
		pointer := weak.Make(schema)
		if _, raced := schemas.LoadOrStore(key, pointer); !raced {
			runtime.AddCleanup(schema, func(key schemaKey) { schemas.CompareAndDelete(key, pointer) }, key)
			return schema, nil
		}
	}
}

// A schemaBuilder turns elements into columns, numbering leaves as it goes.
type schemaBuilder struct {
	leaves []*Column
	err    error
}

// field returns the column of an element whose parent has the given levels.
func (b *schemaBuilder) field(e *element, parentPath string, parent levels) *Column {
	path, own := e.name, parent
	if parentPath != "" {
		path = parentPath + "." + e.name
	}
	var c *Column
	switch e.occurs {
	case repeated:
		// With no list annotation, this is a required list of required elements.
		c = listOf(b.value(e, path, own.within()), path, own)
	case optional:
		own.defined++
		fallthrough
	default:
		c = b.value(e, path, own)
	}
	c.Name = e.name
	c.ID = e.id
	c.underNullable = parent.defined > 0
	return c
}

// value returns the column of an element, ignoring whether the element is repeated.
func (b *schemaBuilder) value(e *element, path string, own levels) *Column {
	if len(e.fields) == 0 {
		return b.leaf(e, path, own)
	}
	inner, meaning := e.fields[0], e.annotation.meaning
	if len(e.fields) > 1 || inner.occurs != repeated || meaning != meansList && meaning != meansMap {
		return b.group(e, path, own)
	}
	switch {
	case meaning == meansMap && len(inner.fields) == 2:
		entries := b.group(inner, path, own.within())
		c := listOf(entries, path, own)
		c.Type = types.MapOf(entries.Children[0].Type, entries.Children[1].Type)
		entries.Type = c.Type.Element()
		return c
	case len(inner.fields) != 1,
		meaning == meansList &&
			(inner.fields[0].occurs == repeated || inner.name == "array" || inner.name == e.name+"_tuple"):
		// A legacy two-level list, in which the repeated field is itself the element.
		return listOf(b.value(inner, path, own.within()), path, own)
	default:
		// A standard list; or a map without values, which is a list of its keys.
		return listOf(b.field(inner.fields[0], path, own.within()), path, own)
	}
}

func listOf(element *Column, path string, own levels) *Column {
	return &Column{
		Type: types.ListOf(element.Type), Element: element, path: path, levels: own,
		firstLeaf: element.firstLeaf, endLeaf: element.endLeaf,
	}
}

func (b *schemaBuilder) group(e *element, path string, own levels) *Column {
	c := &Column{path: path, levels: own, firstLeaf: len(b.leaves)}
	fields := make([]types.Field, len(e.fields))
	for i, field := range e.fields {
		child := b.field(field, shortened(path), own)
		c.Children = append(c.Children, child)
		fields[i] = types.Field{Name: child.Name, Type: child.Type}
	}
	c.Type = types.StructOf(fields...)
	c.endLeaf = len(b.leaves)
	return c
}

// shortened truncates a column's path. Only errors use it, and every field below repeats it.
func shortened(path string) string {
	const longest = 200
	if len(path) <= longest {
		return path
	}
	return strings.ToValidUTF8(path[:longest], "") + "…"
}

func (b *schemaBuilder) leaf(e *element, path string, own levels) *Column {
	c := &Column{path: path, levels: own, firstLeaf: len(b.leaves), endLeaf: len(b.leaves) + 1}
	var err error
	if c.Type, c.storedAs, err = leafType(e); err != nil {
		c.Type = types.Binary
		b.err = inColumn(c, err)
	}
	b.leaves = append(b.leaves, c)
	return c
}
