package delta

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/types/decimal"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// rows returns the file's row count, including deleted rows, or -1 if the log does not say.
func (f *dataFile) rows() int64 {
	if f.pack != nil {
		return f.pack.rows[f.order-f.pack.first]
	}
	return count(gjson.Get(f.Stats, "numRecords"))
}

func count(value gjson.Result) int64 {
	if n, err := strconv.ParseInt(value.Raw, 10, 64); err == nil && n >= 0 {
		return n
	}
	return -1
}

// member returns the JSON value at a path of keys, which may hold any character.
func member(value gjson.Result, path ...string) gjson.Result {
	for _, name := range path {
		if !value.IsObject() {
			return gjson.Result{}
		}
		value = value.Get(gjson.Escape(name))
	}
	return value
}

// fileBounds returns a zone map of files for the primitive column at a path of physical names. No bound is
// marked exact, since writers truncate and round them.
func fileBounds(files []*dataFile, t *types.Type, path []string, trustExtremes bool) *vector.Bounds {
	b := &vector.Bounds{Facts: make([]vector.Facts, len(files)), NullCounts: make([]int64, len(files))}
	b.Min, b.Max = vector.AllNull(nil, t, len(files)), vector.AllNull(nil, t, len(files))
	setMin, setMax := boundSetter(b.Min, -1), boundSetter(b.Max, +1)
	var reader statsReader
	for i, file := range files {
		stats := gjson.Parse(reader.of(file))
		nulls := count(member(stats.Get("nullCount"), path...))
		switch {
		case nulls == 0:
			b.Facts[i] = vector.NoNulls
		case nulls > 0 && nulls == file.rows():
			b.Facts[i] = vector.OnlyNulls
		}
		// With a deletion vector, the count may or may not be of deleted rows too.
		b.NullCounts[i] = nulls
		if file.Deletions != nil && nulls != 0 {
			b.NullCounts[i] = -1
		}
		if !trustExtremes {
			continue
		}
		lower, upper := member(stats.Get("minValues"), path...), member(stats.Get("maxValues"), path...)
		if lower.Str != "NaN" && upper.Str != "NaN" || !t.IsFloat() { // NaN may have upset the other bound
			setMin(i, lower)
			setMax(i, upper)
		}
	}
	compare := vector.NewComparer(b.Min, b.Max)
	for i := range files {
		if !b.Min.Nulls[i] && !b.Max.Nulls[i] && compare(i, i) > 0 {
			b.Min.Nulls[i], b.Max.Nulls[i] = true, true
		}
	}
	return b
}

// boundSetter returns a function that sets a row of v to a bound from the log, widened by as much as
// its writer may have truncated. outward is -1 for a minimum and +1 for a maximum.
func boundSetter(v *vector.Vector, outward int) func(row int, bound gjson.Result) {
	switch t := v.Type; {
	case t.Kind == types.BoolKind:
		return setter(v, func(r gjson.Result) (bool, bool) { return r.Bool(), r.IsBool() })
	case t.IsInteger() && t.PhysicalType() == types.Int32s:
		return setter(v, func(r gjson.Result) (int32, bool) {
			n, err := strconv.ParseInt(r.Raw, 10, 32)
			return int32(n), err == nil
		})
	case t.IsInteger():
		return setter(v, func(r gjson.Result) (int64, bool) {
			n, err := strconv.ParseInt(r.Raw, 10, 64)
			return n, err == nil
		})
	case t.Kind == types.Float32Kind:
		return setter(v, func(r gjson.Result) (float32, bool) {
			x, err := strconv.ParseFloat(r.Raw, 32)
			return float32(x), err == nil
		})
	case t.Kind == types.Float64Kind:
		return setter(v, func(r gjson.Result) (float64, bool) { return r.Num, r.Type == gjson.Number })
	case t.Kind == types.DecimalKind && t.PhysicalType() == types.Int64s:
		return setter(v, func(r gjson.Result) (int64, bool) {
			n, ok := decimalBound(r, t, outward)
			return int64(n.Lo), ok
		})
	case t.Kind == types.DecimalKind:
		return setter(v, func(r gjson.Result) (types.Int128, bool) { return decimalBound(r, t, outward) })
	case t.Kind == types.TextKind:
		return setter(v, func(r gjson.Result) (string, bool) {
			return prefixBound(strings.Clone(r.Str), outward), r.Type == gjson.String
		})
	case t.Kind == types.DateKind:
		return setter(v, func(r gjson.Result) (int32, bool) {
			day, err := time.Parse(time.DateOnly, r.Str)
			return int32(day.Unix() / (24 * 60 * 60)), err == nil && day.Year() >= firstGregorianYear
		})
	case t.Kind == types.TimestampKind:
		return setter(v, func(r gjson.Result) (int64, bool) { return timestampBound(r.Str, t.Zoned, outward) })
	default:
		return func(int, gjson.Result) {}
	}
}

func setter[T any](v *vector.Vector, parse func(gjson.Result) (T, bool)) func(int, gjson.Result) {
	values := vector.Values[T](v)
	return func(row int, bound gjson.Result) {
		if value, ok := parse(bound); ok {
			values[row], v.Nulls[row] = value, false
		}
	}
}

// prefixBound widens a bound of text. Writers truncate text at an unknown length, perhaps within a
// surrogate pair, and append a character that they wrongly take for the greatest.
func prefixBound(s string, outward int) string {
	s = strings.TrimRight(s, "?\x7f\uFFFD\U0010FFFF")
	if outward > 0 {
		return s + "\xff"
	}
	return s
}

// decimalBound parses and widens a bound of a decimal. delta-rs passes decimals through a double, and
// those without a fraction through an int64 that saturates.
func decimalBound(r gjson.Result, t *types.Type, outward int) (types.Int128, bool) {
	const trustedDigits = 14
	numeral, ok := decimal.Scan(r.String())
	if r.Type == gjson.Number {
		numeral, ok = decimal.Scan(r.Raw)
	}
	if !ok || math.Abs(r.Num) == 1<<63 {
		return types.Int128{}, false
	}
	n, ok := numeral.At(t.Scale)
	if doubtful := decimal.Digits(n) - trustedDigits; ok && doubtful >= 0 {
		slack := decimal.Pow10(doubtful)
		if outward < 0 {
			slack = slack.Neg()
		}
		n = n.Add(slack)
	}
	return n, ok && decimal.Fits(n, t.Precision)
}

// Spark may keep earlier days in the Julian calendar, and earlier instants in local mean time.
const (
	firstGregorianYear = 1583
	firstZonedYear     = 1900
)

// timestampBound parses a bound of a timestamp, and widens it by what its writer may have truncated.
func timestampBound(text string, zoned bool, outward int) (int64, bool) {
	text = strings.Replace(text, " ", "T", 1)
	instant, err := time.Parse(time.RFC3339, text)
	if err != nil && !zoned {
		instant, err = time.Parse(time.RFC3339, text+"Z")
	}
	_, offset := instant.Zone()
	slack := time.Duration(0)
	if outward > 0 || instant.Unix() <= 0 { // cut to milliseconds, perhaps toward zero
		slack = time.Millisecond - time.Microsecond
	}
	if offset != 0 { // Writers truncate the offset to minutes.
		slack += time.Minute
	}
	return instant.Add(time.Duration(outward) * slack).UnixMicro(), err == nil && instant.Year() >= firstZonedYear &&
		(zoned || offset == 0)
}
