// Package kernel makes vectorized kernels of Go functions, for scalar functions and casts.
//
// A kernel computes one function for a whole batch of flat vectors. Most are made by an
// adapter from a function on single values, which is never called for a row with a NULL:
//
//   - Unary and Binary take a function that cannot fail, and UnaryChecked and
//     BinaryChecked one that can.
//   - BuildText and MapText take one that appends text.
//   - PerRow takes any other, which reads its arguments from a Row.
//
// These cost an indirect call for each row. The hottest kernels avoid that with UnaryLoop,
// or with a Func of their own.
package kernel

import (
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// A Function is one overload of a SQL function, operator or cast, bound to the
// types of its arguments.
type Function struct {
	// Name, with the arguments and the result type, identifies the computation.
	Name string
	// Kernel fills out, a flat vector with a row for each row of args, which are
	// flat too. Unless SeesNulls is set, out.Nulls is already the union of the
	// arguments' NULLs and is not to be written, and those rows cause no error.
	// A kernel keeps no state: many goroutines call it at once.
	Kernel Func

	// SeesNulls means that a NULL argument need not make the result NULL.
	SeesNulls bool
	// MakesNulls means that the result may be NULL although no argument is.
	MakesNulls bool
	// Infallible means that the function never fails, so the optimizer may evaluate it on rows that a
	// filter would have removed.
	Infallible bool
	// Volatile means that equal arguments may give different results.
	Volatile bool
	// Order is the function's monotonicity in its only argument that is not a constant.
	Order Order
	// Prefix, if set, is text with which the first argument starts whenever the
	// result is true. If PrefixSuffices, the converse holds too.
	Prefix         string
	PrefixSuffices bool
	// Substrings, if set, returns what the first argument contains whenever the result is true or a
	// position, ignoring case: for each element, at least one of its texts.
	Substrings func() [][]string
	// IsExcerpt means that the result is all or part of the first argument, with each letter in one case or another.
	// Pruning looks through such a call, so it must accept any text.
	IsExcerpt bool

	// Lossless marks a cast after which every value is still the same number or
	// moment, so that a comparison may look through it.
	Lossless bool
	// Captured is a bit set of the constant arguments that are built into Kernel, which the evaluator
	// therefore need not broadcast.
	Captured uint8
}

// Order is the monotonicity of a function: whether bounds on an argument give bounds on the result.
type Order int8

// The kinds of monotonicity. Neither direction need be strict. Both promise that the result is NaN
// only where the argument is.
const (
	Unordered  Order = 0
	Increasing Order = 1
	Decreasing Order = -1
)

// A Func is a kernel. See Function.Kernel.
type Func = func(arena *memory.Arena, args []*vector.Vector, out *vector.Vector) error

// AsInfallible returns f with Infallible set.
func (f Function) AsInfallible() Function { f.Infallible = true; return f }

// AsNullable returns f with MakesNulls set.
func (f Function) AsNullable() Function { f.MakesNulls = true; return f }

// SeeingNulls returns f with SeesNulls and MakesNulls set.
func (f Function) SeeingNulls() Function { f.SeesNulls, f.MakesNulls = true, true; return f }

// AsVolatile returns f with Volatile set.
func (f Function) AsVolatile() Function { f.Volatile = true; return f }

// AsExcerpt returns f with IsExcerpt set.
func (f Function) AsExcerpt() Function { f.IsExcerpt = true; return f }

// WithOrder returns f with Order set.
func (f Function) WithOrder(order Order) Function { f.Order = order; return f }

// OrderIf returns order if a condition holds, and otherwise Unordered.
func OrderIf(condition bool, order Order) Order {
	if condition {
		return order
	}
	return Unordered
}

// NewOutput returns a vector for a kernel to fill, which is safe to read under NULLs.
func NewOutput(arena *memory.Arena, t *types.Type, rows int, nulls []bool) *vector.Vector {
	out := vector.Make(arena, t, rows)
	out.Nulls = nulls
	if nulls != nil {
		switch t.PhysicalType() {
		case types.Strings:
			clear(vector.Values[string](out))
		case types.Spans:
			clear(vector.Values[types.Span](out))
		case types.Bools:
			clear(vector.Values[bool](out))
		default:
		}
	}
	return out
}
