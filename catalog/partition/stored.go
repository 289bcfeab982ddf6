package partition

import (
	"context"
	"slices"
	"strings"
	"unicode"

	"github.com/shearwater-sql/shearwater/catalog/evolution"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/parquet"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// An agreement says how a file's stored values of a partition key compare with its folder's, by the
// file's statistics.
type agreement uint8

const (
	// equal means that every row is proved to hold the folder's value, or that there is no row to read.
	equal agreement = iota
	// missing means that the file lacks the column.
	missing
	// blank means that the file's writer left the column all NULL.
	blank
	// unproved means that the file may hold other values than its folder's, as a day's folder may hold timestamps.
	unproved
	// mismatched means that every row holds one value, and the folder names another.
	mismatched
)

// resolveStored defines the column of a partition key that the files also store. It returns false if
// the folders alone are to define it, because no file holds anything that they do not say.
//
// A row's value depends only on its own file: it is the stored one, or the folder's if the file has
// none. Where statistics prove that to be the folder's value in every file, the column is a partition
// column, which prunes files unread.
func (k *Key) resolveStored(ctx context.Context, column *evolution.Column) (resolved bool, _ error) {
	field := column.Field
	values, parses := k.eachAs(field.Type)
	agreements, err := k.compareAll(ctx, column, values, parses)
	if err != nil {
		return false, err
	}
	if !slices.Contains(agreements, unproved) && !slices.Contains(agreements, mismatched) {
		if slices.Contains(parses, false) {
			return false, nil
		}
		field.Partition = k.byFile(values)
		return true, nil
	}

	var needsFolders, needsText bool
	field.Blank = make([]bool, len(agreements))
	for file, a := range agreements {
		parsed := parses[k.codes[file]]
		field.Blank[file] = a == blank && parsed
		needsFolders = needsFolders || a == missing || field.Blank[file]
		needsText = needsText || a == missing && !parsed
	}
	switch {
	case needsText && field.Origin == evolution.FromConfig:
		field.Absent, err = k.castTo(field.Type)
		return true, err
	case needsText:
		// Only text holds both a file's 2024-03-17 and the 2024-03 of a folder whose file lacks the column.
		*field = evolution.Field{
			Field:  types.Field{Name: field.Name, Type: types.Text},
			Origin: evolution.FromConfig, Absent: k.byFile(k.text(types.Text)), Blank: field.Blank,
		}
	case needsFolders:
		field.Absent = k.byFile(values)
	}
	return true, nil
}

// eachAs parses each distinct value as type t, and flags those that parse. The others are NULL.
func (k *Key) eachAs(t *types.Type) (_ *vector.Vector, parses []bool) {
	if values := k.as(t); values != nil {
		return values, slices.Repeat([]bool{true}, len(k.values))
	}
	values := vector.NewBuilder(nil, t)
	for i := range k.values {
		value := (&Key{values: k.values[i : i+1]}).as(t)
		parses = append(parses, value != nil)
		if value == nil {
			values.AppendNull()
		} else {
			values.Append(value)
		}
	}
	return values.Vector(), parses
}

// compareAll returns the agreement of each file with its folder, and notes the mismatched ones.
func (k *Key) compareAll(
	ctx context.Context, column *evolution.Column, values *vector.Vector, parses []bool,
) ([]agreement, error) {
	arena := memory.NewArena(nil)
	defer arena.Close()
	agreements := make([]agreement, len(k.footers))
	for i, file := range k.footers {
		if file == nil {
			continue
		}
		file, err := file.Whole(ctx)
		if err != nil {
			return nil, err
		}
		code := int(k.codes[i])
		f := folder{text: k.values[code]}
		if parses[code] {
			f.value = values.Slice(code, code+1)
		}
		agreements[i] = f.compare(arena, file, column.Source(file, int32(i)))
		if agreements[i] == mismatched {
			k.Mismatched = append(k.Mismatched, int32(i))
		}
		arena.Reset()
	}
	return agreements, nil
}

// A folder is one value of a partition key, as text and parsed.
type folder struct {
	text string
	// value is nil if the text does not parse as the stored column's type.
	value *vector.Vector
}

func (f folder) compare(arena *memory.Arena, file *parquet.File, source evolution.Source) agreement {
	var zones []int
	for zone, group := range file.RowGroups {
		if group.Rows > 0 {
			zones = append(zones, zone)
		}
	}
	switch {
	case zones == nil:
		return equal
	case source.Value != nil:
		return missing
	case source.Compatibility() == evolution.Absent:
		return blank
	}
	bounds := source.Bounds(arena)
	if !slices.ContainsFunc(zones, func(zone int) bool { return bounds.Facts[zone]&vector.OnlyNulls == 0 }) {
		if mayMeanNull(f.text) && f.value != nil && !f.value.IsNull(0) {
			return unproved // the folder's text is the writer's word for these NULLs
		}
		return blank
	}
	if f.value == nil || f.value.IsNull(0) || !isConstant(bounds, zones) {
		return unproved
	}
	switch t := f.value.Type; {
	case vector.NewComparer(bounds.Min, f.value)(zones[0], 0) == 0:
		return equal
	case evolution.IsString(t) && !abbreviates(f.text, vector.At[string](bounds.Min, zones[0])):
		return mismatched
	case t.IsInteger() || t.Kind == types.BoolKind || t.Kind == types.DateKind || t.Kind == types.UUIDKind:
		return mismatched
	default:
		return unproved // times and fractions are often cut short to name a folder
	}
}

// isConstant reports whether bounds prove that all rows of some zones hold one value, which is not NULL.
func isConstant(bounds *vector.Bounds, zones []int) bool {
	if bounds.Min.Type.IsNested() {
		return false
	}
	compare := vector.NewComparer(bounds.Min, bounds.Max)
	return !slices.ContainsFunc(zones, func(zone int) bool {
		facts := bounds.Facts[zone]
		mayHaveNulls := facts&vector.NoNulls == 0 && bounds.NullCounts[zone] != 0
		mayHaveNaNs := bounds.Min.Type.IsFloat() && facts&vector.NoNaNs == 0
		return mayHaveNulls || mayHaveNaNs || bounds.Min.IsNull(zone) || bounds.Max.IsNull(zone) ||
			compare(zone, zone) != 0 || compare(zones[0], zone) != 0
	})
}

// abbreviates reports whether a folder's name is text, truncated or with unsafe characters replaced.
func abbreviates(folder, text string) bool {
	plain := func(r rune) rune {
		if r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			return unicode.ToLower(r)
		}
		return -1
	}
	return strings.HasPrefix(strings.Map(plain, text), strings.Map(plain, folder))
}
