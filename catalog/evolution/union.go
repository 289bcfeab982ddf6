package evolution

import (
	"context"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/parquet"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// A Unifier derives a plain table's schema from its files. It caches what it has read from one call to
// the next. It is not safe for concurrent use.
type Unifier struct {
	// Memory is charged for the pages that it reads. It may be nil.
	Memory *memory.Account

	// needs caches the type that each chunk of text requires.
	needs map[textChunk]*types.Type
}

// A union is the state of one call of Union. Its methods raise their errors (see fault.Raise).
type union struct {
	*Unifier
	ctx context.Context
	// previous is the Unifier's needs from the call before.
	previous map[textChunk]*types.Type
	// textRows and textBytes count the text that has been met in columns of mixed types, against the limits.
	textRows, textBytes int64
}

// A fileList is the files that have one schema. Some may be outlines.
type fileList struct {
	ctx   context.Context
	files []*parquet.File
}

// wholeFiles yields each file's whole footer.
func (l *fileList) wholeFiles(yield func(*parquet.File) bool) {
	for _, file := range l.files {
		if !yield(fault.Must(file.Whole(l.ctx))) {
			return
		}
	}
}

// A fileColumn is a column, or a part of one, as the files of one schema store it.
type fileColumn struct {
	*parquet.Column
	*fileList
	// inList means that its statistics count elements rather than rows.
	inList bool
}

// Union returns the columns of some files: each name once, in the order of first
// appearance, with the type that best holds its values. It skips files that are nil.
func (u *Unifier) Union(ctx context.Context, files []*parquet.File) (_ []Field, err error) {
	defer fault.Recover(&err)
	var roots []fileColumn
	rootOf := map[*parquet.Schema]int{}
	for _, file := range files {
		if file == nil {
			continue
		}
		i, seen := rootOf[file.Schema]
		if !seen {
			i = len(roots)
			rootOf[file.Schema] = i
			roots = append(roots, fileColumn{
				Column: &parquet.Column{Children: withIndex(file.Schema)}, fileList: &fileList{ctx: ctx},
			})
		}
		roots[i].files = append(roots[i].files, file)
	}
	call := &union{Unifier: u, ctx: ctx, previous: u.needs}
	u.needs = map[textChunk]*types.Type{}
	return call.fieldsOf(roots), nil
}

// fieldsOf returns the union of the children of some structs.
func (u *union) fieldsOf(structs []fileColumn) []Field {
	// Collect all names before matching, because a later one may be a better match.
	names := NewMatcher(nil)
	for _, parent := range structs {
		_, unmatched := names.match(parent.Children)
		for _, column := range unmatched {
			names.add(Field{Field: types.Field{Name: column.Name}})
		}
	}
	byField := make([][]fileColumn, len(names.fields))
	for _, parent := range structs {
		found, _ := names.match(parent.Children)
		for i, column := range found {
			byField[i] = append(byField[i], fileColumn{column, parent.fileList, parent.inList})
		}
	}
	fields := make([]Field, len(byField))
	for i := range fields {
		fields[i] = NewField(names.fields[i].Name, u.commonType(byField[i]))
	}
	return fields
}

// commonType returns the table's type for a column that files store in different types. It unifies
// those in the family of the first that is not a string. Strings are parsed as the result, and other
// families clash with it.
func (u *union) commonType(columns []fileColumn) *types.Type {
	columns = preferIfAny(columns, func(c fileColumn) bool { return !c.IsNull() })
	first := columns[0].typ()
	var texts []fileColumn
	if slices.ContainsFunc(columns, func(c fileColumn) bool { return !widenTogether(c.typ(), first) }) {
		// Prefer the files that hold values: a writer that saw only NULLs guessed the type. Text does not
		// decide either, since writers fall back on it when one value is odd.
		columns = preferIfAny(columns, fileColumn.holdsValues)
		texts = slices.DeleteFunc(slices.Clone(columns), func(c fileColumn) bool { return !IsString(c.typ()) })
		columns = preferIfAny(columns, func(c fileColumn) bool { return !IsString(c.typ()) })
	}
	common := columns[0].typ()
	columns = preferIfAny(columns, func(c fileColumn) bool { return FamilyOf(c.typ()) == FamilyOf(common) })
	switch {
	case common.Kind == types.StructKind:
		var fields []types.Field
		for _, field := range u.fieldsOf(columns) {
			fields = append(fields, field.Field)
		}
		return types.StructOf(fields...)
	case common.IsNested():
		elements := make([]fileColumn, len(columns))
		for i, c := range columns {
			elements[i] = fileColumn{c.Element, c.fileList, true}
		}
		if common.Kind == types.ListKind {
			return types.ListOf(u.commonType(elements))
		}
		return types.MapOf(u.commonType(fieldOfEach(elements, 0)), u.commonType(fieldOfEach(elements, 1)))
	}
	return u.commonFlatType(columns, texts)
}

// commonFlatType unites flat columns of one family, and widens the result for the texts that are
// parsed as it. It picks another type if statistics show that values would not fit that one.
func (u *union) commonFlatType(columns, texts []fileColumn) *types.Type {
	typed := uniteAll(columns)
	common := typed
	for _, text := range texts {
		common = Unite(common, u.widenForText(typed, text))
	}
	anyIs := func(test func(fileColumn) bool) bool { return slices.ContainsFunc(columns, test) }
	switch {
	case common.IsFloat() && anyIs(fileColumn.exceedsDouble):
		// These are long IDs, which pandas made floats of in the files that have NULLs.
		return uniteAll(preferIfAny(columns, func(c fileColumn) bool { return !c.typ().IsFloat() }))
	case common.Kind == types.TimestampKind && common.Unit == types.Nanos && anyIs(fileColumn.exceedsNanos):
		// Nanoseconds cannot hold a sentinel such as 9999-12-31. pandas' nanoseconds mostly end in zeros, so
		// microseconds lose little.
		return types.TimestampOf(types.Micros, common.Zoned)
	case common.Kind == types.TextKind && !anyIs(fileColumn.isMarkedText) && anyIs(fileColumn.hasInvalidText):
		return types.Binary
	default:
		return common
	}
}

func uniteAll(columns []fileColumn) *types.Type {
	common := columns[0].typ()
	for _, c := range columns {
		common = Unite(common, c.typ())
	}
	return common
}

// widenTogether reports whether one type holds every value of both a and b, or they are nested types
// of one kind.
func widenTogether(a, b *types.Type) bool {
	if a.IsNested() || b.IsNested() {
		return a.Kind == b.Kind
	}
	_, widens := expr.Widen(a, b)
	return widens
}

// preferIfAny returns the columns that pass, or all of them if none does.
func preferIfAny(columns []fileColumn, passes func(fileColumn) bool) []fileColumn {
	passed := slices.DeleteFunc(slices.Clone(columns), func(c fileColumn) bool { return !passes(c) })
	if len(passed) > 0 {
		return passed
	}
	return columns
}

func fieldOfEach(structs []fileColumn, i int) []fileColumn {
	fields := slices.Clone(structs)
	for k := range fields {
		fields[k].Column = fields[k].Children[i]
	}
	return fields
}

// typ returns the column's type with its hint applied. Of a nested type, only the kind is reliable.
func (c fileColumn) typ() *types.Type {
	if c.Type.IsNested() {
		return c.Type
	}
	return hintedType(c.Column)
}

func (c fileColumn) isIndex() bool { return c.Column == c.files[0].Schema.Index }

func (c fileColumn) isMarkedText() bool { return c.typ().Kind == types.TextKind && !c.Hint.Presumed }

func (c fileColumn) holdsValues() bool {
	if c.isIndex() {
		return true
	}
	for file := range c.wholeFiles {
		if file.HoldsValues(c.Column) {
			return true
		}
	}
	return false
}

// exceedsDouble reports whether statistics show an integer that a double would round.
func (c fileColumn) exceedsDouble() bool {
	return c.typ().IsInteger() && c.hasBound(func(bounds *vector.Vector, zone int) bool {
		return math.Abs(vector.Magnitude(bounds, zone)) >= maxExactDouble
	})
}

// exceedsNanos reports whether statistics show a time that is out of range in nanoseconds.
func (c fileColumn) exceedsNanos() bool {
	nanosPerTick := float64(types.MicrosPerDay) * 1000
	switch {
	case c.Type.Kind == types.TimestampKind && c.Type.Unit != types.Nanos:
		nanosPerTick = float64(types.Nanos / c.Type.Unit)
	case c.Type.Kind != types.DateKind:
		return false
	}
	return c.hasBound(func(bounds *vector.Vector, zone int) bool {
		return math.Abs(vector.Magnitude(bounds, zone))*nanosPerTick > math.MaxInt64
	})
}

// hasInvalidText reports whether statistics show bytes that are not UTF-8.
func (c fileColumn) hasInvalidText() bool {
	return c.hasBound(func(bounds *vector.Vector, zone int) bool {
		return !utf8.ValidString(vector.At[string](bounds, zone))
	})
}

// hasBound reports whether the known least or greatest value of some row group passes a test.
func (c fileColumn) hasBound(passes func(bounds *vector.Vector, zone int) bool) bool {
	if c.inList || c.isIndex() {
		return false
	}
	for file := range c.wholeFiles {
		b := file.Bounds(nil, c.Column)
		for zone := range b.Facts {
			if !b.Min.IsNull(zone) && passes(b.Min, zone) || !b.Max.IsNull(zone) && passes(b.Max, zone) {
				return true
			}
		}
	}
	return false
}
