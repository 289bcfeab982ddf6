package aggregate

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/shearwater-sql/shearwater/internal/expr"
	// Importing this registers the scalar functions. Every plan imports this package, so no program can lack them.
	_ "github.com/shearwater-sql/shearwater/internal/expr/function"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/optimization"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/types/numeric"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// Is reports whether name is an aggregate function.
func Is(name string) bool { return registry[strings.ToLower(name)] != nil }

// IsOrderedSet reports whether name is an aggregate that takes WITHIN GROUP. The
// expression that it orders by is its first argument.
func IsOrderedSet(name string) bool {
	d := registry[strings.ToLower(name)]
	return d != nil && strings.Contains(d.Signatures[0], "WITHIN GROUP")
}

// errMismatch is what a binder returns if no signature suits the arguments.
var errMismatch = errors.New("no signature matches")

// Bind binds an aggregate function to its arguments, and returns them coerced.
// count(*) has none.
func Bind(env *expr.Env, name string, args []*expr.Expr) (*Function, []*expr.Expr, error) {
	d := registry[strings.ToLower(name)]
	if d == nil {
		return nil, nil, fault.UndefinedFunction.Errorf("aggregate function %s does not exist", name)
	}
	c := &call{Env: env, args: slices.Clone(args), Function: &Function{Name: d.Name, Inputs: len(args)}}
	err := errMismatch
	if len(args) == d.arguments || d.Name == "count" && len(args) == 0 {
		err = d.bind(c)
	}
	if errors.Is(err, errMismatch) {
		given := make([]string, len(args))
		for i, arg := range args {
			given[i] = arg.Type.String()
		}
		err = fault.NoSuchOverload.Errorf("function %s(%s) does not exist; there is %s", name,
			strings.Join(given, ", "), strings.Join(d.Signatures, "; "))
	}
	if err != nil {
		return nil, nil, err
	}
	if !env.Enabled(optimization.SharedAggregateStates) {
		c.stateName = ""
	}
	if !env.Enabled(optimization.SingleGroupUpdates) {
		c.updateRowByRow()
	}
	return c.Function, c.args, nil
}

// A call is a function being bound.
type call struct {
	*expr.Env
	*Function
	args []*expr.Expr
}

type (
	binder    = func(c *call) error
	finalizer = func(r *resultRequest) (*vector.Vector, error)
)

// implement finishes binding the call: it sets the result type, the state and the finalizer.
func (c *call) implement(
	t *types.Type, stateName string, newState func(*memory.Account) State, result finalizer,
) error {
	c.Type, c.stateName, c.newState, c.result = t, stateName, newState, result
	return nil
}

// coerce casts the leading arguments to the given types, where that is implicit.
func (c *call) coerce(to ...*types.Type) error {
	for i, t := range to {
		coerced, err := c.Coerce(c.args[i], t)
		if err != nil && c.args[i].Type.Kind != types.UnknownKind {
			return errMismatch
		}
		if err != nil {
			return err
		}
		c.args[i] = coerced
	}
	return nil
}

// coercing returns a binder that coerces the arguments first.
func coercing(bind binder, to ...*types.Type) binder {
	return func(c *call) error {
		if err := c.coerce(to...); err != nil {
			return err
		}
		return bind(c)
	}
}

// defaulting returns a binder that first casts an untyped literal or NULL to t.
func defaulting(t *types.Type, bind binder) binder {
	return func(c *call) error {
		if len(c.args) > 0 && c.args[0].Type.Kind == types.UnknownKind {
			return coercing(bind, t)(c)
		}
		return bind(c)
	}
}

func bindCount(c *call) error {
	return c.implement(types.Int64, "count", newCountState, exportedResult)
}

func bindCountSum(c *call) error { return c.implement(types.Int64, "", newCountSum, exportedResult) }

func bindSum(c *call) error {
	switch t := c.args[0].Type; {
	case t.Kind == types.Uint64Kind:
		return coercing(bindSum, types.DecimalOf(types.MaxPrecision, 0))(c)
	case t.Kind == types.Float32Kind:
		return coercing(bindSum, types.Float64)(c)
	case t.Kind == types.TimeKind:
		return coercing(bindSum, types.Interval)(c)
	case t.IsInteger32():
		return c.implement(types.Int64, "sum", newExactSum, sumOfIntegers)
	case t.IsInteger():
		return c.implement(types.DecimalOf(types.MaxPrecision, 0).SendingAs(types.Int64Kind), "sum", newExactSum,
			sumOfDecimals)
	case t.Kind == types.DecimalKind:
		return c.implement(types.DecimalOf(types.MaxPrecision, t.Scale).SendingAs(t.SentAs), "sum", newExactSum,
			sumOfDecimals)
	case t.Kind == types.NumericKind:
		return c.implement(c.timesCount(t), "sum", newNumericSum, sumOfNumerics)
	case t.Kind == types.WideDecimalKind:
		return c.implement(types.DecimalOf(types.MaxWidePrecision, t.Scale).SendingAs(t.SentAs), "sum", newWideSum,
			ofWideSums(wideSumCount.sum))
	case t.IsFloat():
		return c.implement(t, "sum", newFloatSum, sumOfFloats)
	case t.Kind == types.IntervalKind:
		return c.implement(t, "sum", newIntervalSum, sumOfIntervals)
	default:
		return errMismatch
	}
}

// bindMean binds avg, which shares the state of sum.
func bindMean(c *call) error {
	t := c.args[0].Type
	if err := bindSum(c); err != nil {
		return err
	}
	switch {
	case t.IsInteger():
		c.Type = types.Numeric
		c.result = meanOfExacts(0)
	case t.IsFloat():
		c.Type, c.result = types.Float64, meanOfFloats
	case c.Type.Kind == types.IntervalKind:
		c.result = meanOfIntervals
	case t.Kind == types.NumericKind:
		c.Type = types.MeanType(c.Type)
		c.result = meanOfNumerics
	case t.Kind == types.WideDecimalKind:
		c.Type = types.DecimalOf(types.MaxWidePrecision, max(t.Scale, numeric.MinDigits)).SendingAs(t.SentAs)
		c.result = meanOfWides(c.Type.Scale - t.Scale)
	default:
		c.Type = types.MeanType(c.Type)
		c.result = meanOfExacts(t.Scale)
	}
	return nil
}

// timesCount returns the type of the product of a number of type t and a count.
func (c *call) timesCount(t *types.Type) *types.Type {
	return fault.Must(c.Call("*", expr.Col(0, "", t), expr.Col(1, "", types.Int64))).Type
}

func bindMinMax(rule keepRule) binder {
	return func(c *call) error {
		t := c.args[0].Type
		c.IgnoresDuplicates = true
		c.OrderMatters = rule == keepFirst
		if fitsWord(t) && rule != keepFirst && c.Enabled(optimization.WordMinMax) {
			return c.implement(t, c.Name, newWordState(t, false, rule == keepMin), exportedResult)
		}
		return c.implement(t, c.Name, newMinMaxState(t, rule), exportedResult)
	}
}

func bindBits(intersection bool) binder {
	return func(c *call) error {
		t := c.args[0].Type.Sent()
		if !t.IsInteger() || c.coerce(t) != nil {
			return errMismatch
		}
		c.IgnoresDuplicates = true
		return c.implement(t, c.Name, newWordState(t, true, intersection), exportedResult)
	}
}

func bindVariance(ddof int64, root bool) binder {
	return func(c *call) error {
		t := c.args[0].Type
		ofDoubles := variance(float64(ddof), root)
		switch {
		case t.Kind == types.Uint64Kind:
			return coercing(bindVariance(ddof, root), types.DecimalOf(types.MaxPrecision, 0))(c)
		case t.IsInteger() || t.Kind == types.DecimalKind:
			return c.implement(types.Numeric, "spread", newExactVarianceState, exactVariance(t.Scale, ddof, root))
		}
		if err := c.coerce(types.Float64); err != nil {
			return err
		}
		if t.IsFloat() || t.Kind == types.UnknownKind {
			return c.implement(types.Float64, "spread", newVarianceState, ofDoubles)
		}
		return c.implement(types.Numeric, "spread", newVarianceState, asNumerics(ofDoubles))
	}
}

func bindPairs(t *types.Type, result finalizer) binder {
	return coercing(func(c *call) error { return c.implement(t, "regression", newRegressionState, result) },
		types.Float64, types.Float64)
}

func bindApproxCountDistinct(c *call) error {
	c.IgnoresDuplicates, c.Grows = true, true
	return c.implement(types.Int64, c.Name, newHyperLogLog, estimatedCount)
}

func bindStringAgg(c *call) error {
	t := types.Text
	if c.args[0].Type.Kind == types.BinaryKind {
		t = types.Binary
	}
	c.OrderMatters, c.Grows, c.joinSegments = true, true, joinTexts
	return coercing(func(c *call) error { return c.implement(t, c.Name, newStringAggState, concatenated) }, t, t)(c)
}

// implementByList binds a call whose state collects the values of its first argument.
func (c *call) implementByList(t *types.Type, keepsNulls bool, result finalizer) error {
	element, stateName := c.args[0].Type, "values"
	c.Inputs, c.Grows = 1, true
	if keepsNulls {
		stateName = "values and NULLs"
	}
	return c.implement(t, stateName,
		func(account *memory.Account) State { return newListState(account, element, keepsNulls) }, result)
}

func bindArrayAgg(c *call) error {
	c.OrderMatters, c.joinSegments = true, joinLists
	return c.implementByList(types.ListOf(c.args[0].Type), true, listOfValues)
}

func bindMode(c *call) error { return c.implementByList(c.args[0].Type, false, modeOfValues) }

func bindMedian(c *call) error {
	p := percentiles{
		fractions: []float64{0.5}, continuous: c.args[0].Type.IsNumeric() || c.args[0].Type.Kind == types.IntervalKind,
	}
	if !c.args[0].Type.IsNumeric() {
		return c.implementPercentiles(c.args[0].Type, p)
	}
	if err := c.coerce(rankedAs(c.args[0].Type)); err != nil {
		return err
	}
	return c.implementPercentiles(types.Float64, p)
}

// rankedAs returns the type in which numbers are kept until the chosen ones are interpolated as doubles. Small
// integers take half the memory.
func rankedAs(t *types.Type) *types.Type {
	if t.IsInteger() && t.PhysicalType() == types.Int32s {
		return t
	}
	return types.Float64
}

func bindPercentile(continuous bool) binder {
	return func(c *call) (err error) {
		p := percentiles{continuous: continuous, asList: c.args[1].Type.Kind == types.ListKind}
		t, fractionType := c.args[0].Type, types.Float64
		result := t
		if continuous && t.Kind != types.IntervalKind {
			t, result = rankedAs(t), types.Float64
		}
		if p.asList {
			result, fractionType = types.ListOf(result), types.ListOf(types.Float64)
		}
		if err := c.coerce(t, fractionType); err != nil {
			return err
		}
		if c.args[1].Op != expr.OpConstant {
			return fault.Unsupported.Errorf("the fraction of %s must be a constant", c.Name)
		}
		if c.args[1].Value.IsNull(0) {
			return c.implementByList(result, false, allNull)
		}
		if p.fractions, err = fractionsOf(c.args[1].Value); err != nil {
			return err
		}
		return c.implementPercentiles(result, p)
	}
}

func (c *call) implementPercentiles(t *types.Type, p percentiles) error {
	err := c.implementByList(t, false, p.result)
	c.Fractions, c.Interpolates = p.fractions, p.continuous
	if element := c.args[0].Type; sortsAsWord(element) && c.Enabled(optimization.WordPercentiles) {
		c.stateName, c.newState = "words", newWordListState(element)
	}
	return err
}

func fractionsOf(v *vector.Vector) ([]float64, error) {
	if v.Type.Kind == types.ListKind {
		span := vector.At[types.Span](v, 0)
		v = v.Children[0].Slice(int(span.Start), int(span.Start+span.Len))
	}
	fractions := slices.Clone(vector.Values[float64](v))
	for i, fraction := range fractions {
		if v.IsNull(i) {
			fractions[i] = math.NaN()
		} else if math.IsNaN(fraction) || fraction < 0 || fraction > 1 {
			return nil, fault.NumericValueOutOfRange.WithKind(fault.Invalid).Errorf(
				"percentile value %v is not between 0 and 1", fraction)
		}
	}
	return fractions, nil
}
