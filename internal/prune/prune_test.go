package prune

import (
	"math"
	"slices"
	"testing"

	"github.com/shearwater-sql/shearwater/internal/expr"
	_ "github.com/shearwater-sql/shearwater/internal/expr/function"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

var (
	env = &expr.Env{}
	nan = math.NaN()

	// The columns of the tests. An ID is a place in columns.
	n       = expr.Col(0, "n", types.Int64)
	m       = expr.Col(1, "m", types.Int64)
	f       = expr.Col(2, "f", types.Float64)
	s       = expr.Col(3, "s", types.Text)
	columns = []*expr.Expr{n, m, f, s}
)

// vectorOf returns a flat vector of int, float64 or string values, with nil for NULL.
func vectorOf(t *types.Type, values ...any) *vector.Vector {
	builder := vector.NewBuilder(nil, t)
	for _, value := range values {
		switch value := value.(type) {
		case int:
			builder.Append(vector.One(t, int64(value)))
		case float64:
			builder.Append(vector.One(t, value))
		case string:
			builder.Append(vector.One(t, value))
		default:
			builder.Append(vector.AllNull(nil, t, 1))
		}
	}
	return builder.Vector()
}

// operand returns value if it is an expression, and otherwise a constant of type t.
func operand(t *types.Type, value any) *expr.Expr {
	if e, isExpr := value.(*expr.Expr); isExpr {
		return e
	}
	return expr.Constant(vectorOf(t, value))
}

func compare(e *expr.Expr, comparison expr.Comparison, value any) *expr.Expr {
	return fault.Must(env.Compare(comparison, e, operand(e.Type, value)))
}

func in(e *expr.Expr, values ...any) *expr.Expr {
	var list []*expr.Expr
	for _, value := range values {
		list = append(list, operand(e.Type, value))
	}
	return fault.Must(env.In(e, list))
}

func call(name string, args ...*expr.Expr) *expr.Expr { return fault.Must(env.Call(name, args...)) }

func like(pattern string) *expr.Expr { return call("~~", s, expr.Text(pattern)) }

// bounded returns the statistics of one zone. A nil bound is unknown.
func bounded(column *expr.Expr, low, high any, facts vector.Facts) ColumnStats {
	bounds := &vector.Bounds{Min: vectorOf(column.Type, low), Max: vectorOf(column.Type, high), Facts: []vector.Facts{facts}}
	return ColumnStats{Bounds: bounds}
}

// oneZone returns a zone in which every column has the same statistics.
func oneZone(stats ColumnStats) Zones {
	return Zones{Len: 1, Column: func(expr.ColumnID) ColumnStats { return stats }}
}

func TestVerdicts(t *testing.T) {
	const clean = vector.NoNulls | vector.NoNaNs
	tens, nullable := bounded(n, 10, 20, clean), bounded(n, 10, 20, 0)
	nulls := bounded(n, nil, nil, vector.OnlyNulls)
	floats, maybeNaN := bounded(f, 1.0, 3.0, clean), bounded(f, 1.0, 3.0, vector.NoNulls)
	words := bounded(s, "carrot", "celery", clean)
	absent := ColumnStats{Bounds: tens.Bounds, MayContain: func(*vector.Vector) bool { return false }}
	dictionary := func(values ...any) ColumnStats {
		return ColumnStats{Dictionary: func() *vector.Vector { return vectorOf(types.Int64, values...) }}
	}
	key := func(value any) ColumnStats { return ColumnStats{Value: vectorOf(types.Int64, value)} }
	isOdd := compare(call("%", n, expr.Int(2)), expr.Equal, 1)
	between := expr.And(compare(f, expr.GreaterOrEqual, 5.0), compare(f, expr.LessOrEqual, 7.0))

	for _, test := range []struct {
		name      string
		predicate *expr.Expr
		stats     ColumnStats
		want      Verdict
	}{
		{"below the range", compare(n, expr.Equal, 9), tens, NoRow},
		{"at the lower bound", compare(n, expr.Equal, 10), tens, Maybe},
		{"at the upper bound", compare(n, expr.GreaterOrEqual, 20), tens, Maybe},
		{"above the range", compare(n, expr.Greater, 20), tens, NoRow},
		{"the whole range", compare(n, expr.LessOrEqual, 20), tens, EveryRow},
		{"unequal to the only value", compare(n, expr.NotEqual, 10), bounded(n, 10, 10, clean), NoRow},
		{"no statistics", compare(n, expr.Equal, 9), ColumnStats{}, Maybe},
		{"no lower bound", compare(n, expr.Less, 0), bounded(n, nil, 20, clean), Maybe},
		{"only an upper bound", compare(n, expr.Greater, 20), bounded(n, nil, 20, clean), NoRow},

		{"a NULL passes no comparison", compare(n, expr.LessOrEqual, 20), nullable, Maybe},
		{"nor its negation", expr.Not(compare(n, expr.Equal, 9)), nullable, Maybe},
		{"negation without NULLs", expr.Not(compare(n, expr.Equal, 9)), tens, EveryRow},
		{"only NULLs", compare(n, expr.NotEqual, 9), nulls, NoRow},
		{"IS NULL without NULLs", expr.IsNull(n), tens, NoRow},
		{"IS NULL with some", expr.IsNull(n), nullable, Maybe},
		{"IS NULL with only NULLs", expr.IsNull(n), nulls, EveryRow},
		{"IS DISTINCT FROM is true of NULL", expr.Not(compare(n, expr.NotDistinct, 9)), nullable, EveryRow},

		{"AND", expr.And(isOdd, compare(n, expr.Less, 5)), tens, NoRow},
		{"OR of misses", expr.Or(compare(n, expr.Less, 5), compare(n, expr.Greater, 25)), tens, NoRow},
		{"OR with an unknown", expr.Or(compare(n, expr.Less, 5), isOdd), tens, Maybe},
		{"IN around the range", in(n, 1, 9, 21), tens, NoRow},
		{"IN within it", in(n, 1, 15, 21), tens, Maybe},
		{"NOT IN with a NULL", expr.Not(in(n, 1, 2, nil)), tens, NoRow},

		{"NaN is above every bound", compare(f, expr.Greater, 5.0), maybeNaN, Maybe},
		{"unless there is none", compare(f, expr.Greater, 5.0), floats, NoRow},
		{"NaN is not below", compare(f, expr.Less, 0.0), maybeNaN, NoRow},
		{"NaN fails an upper limit", compare(f, expr.Less, 5.0), maybeNaN, Maybe},
		{"NaN equals NaN", compare(f, expr.Equal, nan), maybeNaN, Maybe},
		{"NaN in a list", in(f, 8.0, 9.0, nan), maybeNaN, Maybe},
		{"neither NaN nor a number is between", between, maybeNaN, NoRow},
		{"the zeros are equal", compare(f, expr.Equal, math.Copysign(0, -1)), bounded(f, 0.0, 1.0, clean), Maybe},

		{"a prefix outside", like("d%"), words, NoRow},
		{"a prefix inside", like("ca%"), words, Maybe},
		{"a common prefix", like("c%"), words, EveryRow},
		{"a prefix and more", like("c%y"), words, Maybe},
		{"no prefix", like("%d"), words, Maybe},
		{"truncated bounds", compare(s, expr.Equal, "cabbage"), bounded(s, "ca", "cb", clean), Maybe},

		{"an increasing function", compare(call("+", n, expr.Int(5)), expr.Less, 15), tens, NoRow},
		{"a decreasing function", compare(call("-", n), expr.Greater, -10), tens, NoRow},
		{"a function that fails on a bound", compare(call("+", n, expr.Int(5)), expr.Greater, 99), bounded(n, 0, math.MaxInt64, clean), Maybe},
		{"a function without order", isOdd, tens, Maybe},

		{"a bloom filter", compare(n, expr.Equal, 15), absent, NoRow},
		{"a bloom filter and a list", in(n, 15, 16, 17), absent, NoRow},
		{"a bloom filter and a range", compare(n, expr.Greater, 15), absent, Maybe},
		{"a dictionary without a match", isOdd, dictionary(2, 4, nil), NoRow},
		{"a dictionary of matches", isOdd, dictionary(1, 3), EveryRow},
		{"a dictionary with a NULL", isOdd, dictionary(1, 3, nil), Maybe},
		{"a dictionary that is not complete", isOdd, ColumnStats{Dictionary: func() *vector.Vector { return nil }}, Maybe},
		{"a partition key that passes", isOdd, key(3), EveryRow},
		{"a partition key that does not", isOdd, key(4), NoRow},
		{"a NULL partition key", isOdd, key(nil), NoRow},
		{"an error is left to the rows", compare(call("/", expr.Int(1), n), expr.Equal, 1), key(0), Maybe},
		{"a volatile condition", compare(call("random"), expr.Less, 0.5), ColumnStats{}, Maybe},
	} {
		if got := Evaluate(nil, test.predicate, oneZone(test.stats)); !slices.Equal(got, []Verdict{test.want}) {
			t.Errorf("%s: %s gives %v, want %v", test.name, test.predicate, got, test.want)
		}
	}
}

func TestStatisticsAreRequestedOnceAndOnlyIfNeeded(t *testing.T) {
	predicate := expr.Or(compare(n, expr.Less, 1), compare(n, expr.Greater, m))
	for zones, want := range [][]expr.ColumnID{nil, {n.Column, m.Column}} {
		var requested []expr.ColumnID
		Evaluate(nil, predicate, Zones{Len: zones, Column: func(id expr.ColumnID) ColumnStats {
			requested = append(requested, id)
			return ColumnStats{}
		}})
		if !slices.Equal(requested, want) {
			t.Errorf("%d zones: requested %v, want %v", zones, requested, want)
		}
	}
}
