package expr

import (
	"github.com/shearwater-sql/shearwater/internal/expr/decimal"
	"github.com/shearwater-sql/shearwater/internal/expr/types"
)

const (
	// A quotient has this scale, which leaves 22 digits before the point: a column's
	// precision is mostly far more than its values need. A larger constant gets room.
	quotientScale              = 16
	leastConstantQuotientScale = 6
	// A product is exact up to this scale, or as far as 38 digits allow. Beyond,
	// it is rounded so that something is left for the digits before the point.
	exactProductScale = 24
)

// decimalArithmetic binds an operator on two exact numbers. If both are integers,
// which no integer type has room for, division truncates.
func decimalArithmetic(c *call, integers bool) (*Expr, error) {
	for i, arg := range c.args {
		t := decimalFor(arg.Type)
		if arg.isValue() && arg.Type.IsInteger() {
			t = types.DecimalOf(decimal.Digits(exactValue(arg)), 0)
		}
		c.args[i], _ = c.Cast(arg, t)
	}
	var (
		result *types.Type
		f      Function
	)
	switch {
	case c.name == "*":
		result, f = decimalProduct(c)
	case c.name == "/" && integers:
		result = c.args[0].Type
		f.Kernel = exactKernel(result, true, exactOperations["/"])
	case c.name == "/":
		result, f = decimalQuotient(c.args[0], c.args[1].Type)
	default:
		result, f = decimalSum(c)
	}
	return c.bindAs(result, f.ordered(arithmeticOrder(c)))
}

// cappedDecimal returns a decimal type, and whether it has all of precision.
func cappedDecimal(precision, scale int) (_ *types.Type, roomy bool) {
	return types.DecimalOf(min(max(precision, scale, 1), types.MaxPrecision), scale), precision <= types.MaxPrecision
}

// decimalSum binds + - or %, which work at the greater of the two scales.
func decimalSum(c *call) (*types.Type, Function) {
	a, b := c.args[0].Type, c.args[1].Type
	scale := max(a.Scale, b.Scale)
	result, roomy := cappedDecimal(max(wholeDigits(a), wholeDigits(b))+scale+int(bit(c.name != "%")), scale)
	for i, arg := range c.args {
		if arg.Type.Scale != scale || arg.Type.Layout() != result.Layout() {
			c.args[i], _ = c.Cast(arg, result)
		}
	}
	f := Function{Kernel: exactKernel(result, c.name == "%", exactOperations[c.name]), Infallible: roomy && c.name != "%"}
	switch {
	case result.Layout() == types.Int64s:
		f.Kernel = hasty(integerLoop(c.name, multiplyShorts), f.Kernel)
	case c.name == "+":
		f.Kernel = hasty(addLongs, f.Kernel)
	case c.name == "-":
		f.Kernel = hasty(subtractLongs, f.Kernel)
	}
	return result, f
}

func decimalProduct(c *call) (*types.Type, Function) {
	if c.args[0].Type.Layout() == types.Int64s && c.args[1].Type.Layout() == types.Int128s {
		c.args[0], c.args[1] = c.args[1], c.args[0]
	}
	a, b := c.args[0].Type, c.args[1].Type
	whole, scale := wholeDigits(a)+wholeDigits(b), a.Scale+b.Scale
	if whole+scale > types.MaxPrecision && scale > exactProductScale {
		result, _ := cappedDecimal(whole+scale, max(types.MaxPrecision-whole, a.Scale, b.Scale))
		divisor := decimal.Pow10(scale - result.Scale)
		return result, Function{Kernel: exactKernel(result, false, func(x, y types.Int128) (types.Int128, bool) {
			return decimal.MulDiv(x, y, divisor, decimal.Nearest)
		})}
	}
	result, roomy := cappedDecimal(whole+scale, scale)
	f := Function{Kernel: exactKernel(result, false, decimal.Mul), Infallible: roomy}
	switch {
	case result.Layout() == types.Int64s:
		f.Kernel = hasty(multiplyShorts, f.Kernel)
	case a.Layout() == types.Int64s:
		f.Kernel = hasty(multiplyShortsToLong, f.Kernel)
	case b.Layout() == types.Int64s:
		f.Kernel = hasty(multiplyLongByShort, f.Kernel)
	default:
		f.Kernel = hasty(multiplyLongs, f.Kernel)
	}
	return result, f
}

func decimalQuotient(dividend *Expr, divisor *types.Type) (*types.Type, Function) {
	whole, least := wholeDigits(dividend.Type)+divisor.Scale, quotientScale
	if dividend.isValue() && decimal.Digits(exactValue(dividend))-dividend.Type.Scale > types.MaxPrecision-quotientScale {
		least = leastConstantQuotientScale
	}
	scale := max(min(types.MaxPrecision-whole, quotientScale), least, dividend.Type.Scale)
	result, _ := cappedDecimal(whole+scale, scale)
	places := scale - dividend.Type.Scale + divisor.Scale
	f := Function{Kernel: exactKernel(result, true, func(a, b types.Int128) (types.Int128, bool) {
		return decimal.Div(a, b, places, decimal.Nearest)
	})}
	if max(dividend.Type.Precision, divisor.Precision, places) <= types.MaxShortPrecision && result.Layout() == types.Int128s {
		f.Kernel = hasty(func(results []types.Int128, a, b []int64) bool { return decimal.DivShorts(results, a, b, places) }, f.Kernel)
	}
	return result, f
}
