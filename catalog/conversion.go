package catalog

import (
	"time"

	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/expr/types"
	"github.com/shearwater-sql/shearwater/internal/expr/vector"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/parquet"
)

// Fit is how what a file holds differs from its table's column.
type Fit uint8

// The fits, from best to worst. A nested column has the worst of its parts'.
const (
	Same Fit = iota
	// Absent is a column that the file lacks, or has with no type.
	Absent
	// Widened values all have a counterpart in the table's type.
	Widened
	// Cast values are converted to a declared type, which some may not fit.
	Cast
	// Clash is a type that is not converted, so that any value but NULL is an error.
	Clash
)

// storedEnv is the session in which stored values are converted: no user's time
// zone may change what a table holds.
var storedEnv = &expr.Env{Zone: time.UTC}

// A conversion turns values as they are stored into those of a table's column.
type conversion struct {
	name     string
	from, to *types.Type
	fit      Fit
	// cast, an expression of column 0, converts a flat type.
	cast *expr.Expr
	// parts convert a nested type, and are parallel to to.Fields.
	parts []part
}

type part struct {
	// from is the place of the stored child, or -1.
	from int
	// conversion is nil if the child is used as it is.
	*conversion
}

// newConversion returns nil if stored needs none. Unless mayCast is set, types
// only widen.
func newConversion(name string, stored *parquet.Column, field *Declared, mayCast bool) *conversion {
	c := &conversion{name: name, from: stored.Type, to: field.Type, fit: Clash}
	switch {
	case c.from.IsNested() || c.to.IsNested():
		if c.from.Kind == c.to.Kind {
			return c.withParts(stored, field, mayCast)
		}
	case c.from.Equal(c.to):
		return nil
	default:
		wider, widens := expr.Widen(c.from, c.to)
		cast, err := declaredCast(expr.Col(0, name, c.from), c.to)
		if widens && wider.Equal(c.to) {
			c.fit, c.cast = Widened, fault.Must(storedEnv.Cast(expr.Col(0, name, c.from), c.to))
		} else if mayCast && err == nil {
			if c.fit, c.cast = Cast, cast; !cast.MayFail() && cast.Function.Order == expr.Increasing {
				c.fit = Widened
			}
		}
	}
	if stored.IsNull() {
		c.fit, c.cast = Absent, nil
	}
	return c
}

// declaredCast differs from SQL's in that bytes and text are the same bytes, not
// a spelling of one another: older writers do not mark text as such.
func declaredCast(value *expr.Expr, t *types.Type) (*expr.Expr, error) {
	utf8 := expr.Text("UTF8")
	switch {
	case value.Type.Kind == types.BinaryKind && t.Kind == types.TextKind:
		return storedEnv.Call("convert_from", value, utf8)
	case value.Type.Kind == types.TextKind && t.Kind == types.BinaryKind:
		return storedEnv.Call("convert_to", value, utf8)
	default:
		return storedEnv.StrictCast(value, t)
	}
}

func (c *conversion) withParts(stored *parquet.Column, field *Declared, mayCast bool) *conversion {
	children, found := stored.Children, map[int]*parquet.Column{0: stored.Element}
	switch c.to.Kind {
	case types.StructKind:
		found, _ = newMatcher(field.Parts).match(children)
	case types.MapKind:
		// Writers call a map's key and value what they like.
		entries := &conversion{name: c.name, from: stored.Element.Type, to: c.to.Element()}
		pair := stored.Element.Children
		c.parts = []part{{0, entries.join(pair, map[int]*parquet.Column{0: pair[0], 1: pair[1]}, &field.Parts[0], mayCast)}}
		if c.parts[0].conversion == nil {
			return nil
		}
		c.fit = c.parts[0].fit
		return c
	default:
		children = []*parquet.Column{stored.Element}
	}
	return c.join(children, found, field, mayCast)
}

// join gives c a part for each of field's, given the child that holds it.
func (c *conversion) join(children []*parquet.Column, found map[int]*parquet.Column, field *Declared, mayCast bool) *conversion {
	places := make(map[*parquet.Column]int, len(children))
	for i, child := range children {
		places[child] = i
	}
	c.fit = Same
	unchanged := c.from.Equal(c.to)
	for i := range field.Parts {
		p := part{from: -1}
		if child := found[i]; child == nil {
			c.fit = max(c.fit, Absent)
		} else if p = (part{places[child], newConversion(c.name+"."+field.Parts[i].Name, child, &field.Parts[i], mayCast)}); p.conversion != nil {
			c.fit = max(c.fit, p.fit)
		}
		c.parts, unchanged = append(c.parts, p), unchanged && p == part{from: i}
	}
	if unchanged {
		return nil
	}
	return c
}

// apply converts values. A nil conversion returns them.
func (c *conversion) apply(arena *memory.Arena, v *vector.Vector) (*vector.Vector, error) {
	switch {
	case c == nil:
		return v, nil
	case c.cast != nil:
		cast, err := evaluate(arena, c.cast, v)
		if fault.KindOf(err) == fault.Value {
			err = fault.Misconfigured.Errorf("column %q is %s here but %s in the table: %w", c.name, c.from, c.to, err)
		}
		return cast, err
	case c.parts != nil:
		return c.applyParts(arena, v.Flatten(arena))
	case vector.Count(v.NullFlags(arena)) == v.Len():
		return vector.AllNull(arena, c.to, v.Len()), nil
	default:
		clash := fault.Value.Errorf("column %q is %s here but %s in the table", c.name, c.from, c.to)
		return nil, fault.Misconfigured.Errorf("%w; rewrite the file, or declare the column's type under types in the config file", clash)
	}
}

func (c *conversion) applyParts(arena *memory.Arena, v *vector.Vector) (*vector.Vector, error) {
	converted := v.As(c.to)
	converted.Children = make([]*vector.Vector, len(c.parts))
	for i, p := range c.parts {
		if p.from < 0 {
			converted.Children[i] = vector.AllNull(arena, c.to.Fields[i].Type, v.Len())
			continue
		}
		child, err := p.apply(arena, v.Children[p.from])
		if err != nil {
			return nil, err
		}
		converted.Children[i] = child.Flatten(arena)
	}
	return converted, nil
}

func evaluate(arena *memory.Arena, e *expr.Expr, v *vector.Vector) (*vector.Vector, error) {
	return expr.Evaluate(arena, e, []expr.ColumnID{0}, &vector.Batch{Len: v.Len(), Columns: []*vector.Vector{v}})
}

// tryCast converts flat values, with NULL for those that have no counterpart.
func tryCast(arena *memory.Arena, v *vector.Vector, t *types.Type) *vector.Vector {
	return fault.Must(evaluate(arena, fault.Must(storedEnv.TryCast(expr.Col(0, "", v.Type), t)), v)).Flatten(arena)
}

// bounds converts bounds. Where a value could fail to convert they promise too
// little for any row to be counted or passed without being read.
func (c *conversion) bounds(arena *memory.Arena, stored *vector.Bounds) *vector.Bounds {
	if c == nil {
		return stored
	}
	b := vector.UnknownBounds(arena, c.to, len(stored.Facts))
	if c.cast != nil && c.cast.Function.Order == expr.Increasing {
		b.Min, b.Max = tryCast(arena, stored.Min, c.to), tryCast(arena, stored.Max, c.to)
	}
	for zone, facts := range stored.Facts {
		fits := b.Min.IsNull(zone) == stored.Min.IsNull(zone) && b.Max.IsNull(zone) == stored.Max.IsNull(zone)
		if c.fit == Widened && fits || facts&vector.OnlyNulls != 0 {
			b.Facts[zone], b.NullCounts[zone] = facts, stored.NullCounts[zone]
		}
	}
	return b
}
