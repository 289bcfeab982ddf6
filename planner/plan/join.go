package plan

import (
	"slices"

	"github.com/shearwater-sql/shearwater/internal/expr"
)

// JoinKind says which rows a join yields.
type JoinKind uint8

// The kinds of join.
const (
	Inner      JoinKind = iota
	LeftOuter           // and left rows without a match
	RightOuter          // and right rows without a match
	FullOuter           // and both
	LeftSemi            // left rows with a match
	LeftAnti            // left rows without one
	RightSemi           // right rows with a match
	RightAnti           // right rows without one
	Single              // LeftOuter, where a second match is an error: a scalar subquery
	Mark                // left rows, each with whether it has a match
)

// Join matches the rows for which Keys are equal and Condition is true. Right is the build side,
// which is read first and held, and Left is the probe side, which is streamed past it. It is a hash
// join if it has Keys, a band join if it has AtMost or AtLeast, and otherwise a nested loop join.
type Join struct {
	Kind        JoinKind
	Left, Right Node
	Keys        []JoinKey
	Condition   *expr.Expr // may be nil
	// Output picks from the columns of Left, of Right, and Marker. It is nil, for
	// all that the kind yields, only while the plan is being made. Until then, too,
	// Right may refer to the columns of Left.
	Output []Column
	// AtMost and AtLeast bound the band of a join: it may skip a pair of rows unless
	// the Right value is at most, or at least, the Left. A condition here or above repeats the test.
	AtMost, AtLeast *Inequality
	// Alternatives, if any, each give candidate pairs of rows by hashing. The join may skip a pair that none
	// gives. A condition here or above, or Test, repeats them.
	Alternatives []Alternative
	// OnlyFirstMatches means that Test can be true only of the first alternative's pairs.
	OnlyFirstMatches bool
	// ScalarRuntimeFilters are set only if Right has at most one row.
	ScalarRuntimeFilters []ScalarRuntimeFilter
	// Guard, while the plan is being made, is true of the left rows for which a
	// subquery on the right is wanted. The others must not make it fail.
	Guard *expr.Expr

	// Marker is the result of a Mark join: whether there is a match or, if Test is
	// set, the three-valued OR of Test over the matches, as ANY requires.
	Marker Column
	Test   *expr.Expr
	// NullAware makes a Mark join with one key and no Condition an uncorrelated IN: the
	// marker is NULL, not false, where a NULL on either side leaves the answer unknown.
	NullAware bool
}

// A JoinKey is an equality between expressions of one type, one from each side.
type JoinKey struct {
	Left, Right *expr.Expr
	// NullsEqual makes it IS NOT DISTINCT FROM.
	NullsEqual bool
	// RuntimeFilters belong to scans on the probe side, which may drop a row whose Target is
	// not among the build side's keys.
	RuntimeFilters []*RuntimeFilter
}

// An Alternative is the pairs of rows for which Keys are equal, and each side's condition is true.
type Alternative struct {
	Keys []JoinKey
	// Left and Right may be nil.
	Left, Right *expr.Expr
}

// An Inequality compares expressions of one type, one from each side.
type Inequality struct {
	Left, Right *expr.Expr
	// IsOpen makes it hold wherever Right is NULL, as for a period that has not ended.
	IsOpen bool
}

// Columns implements Node.
func (j *Join) Columns() []Column {
	switch {
	case j.Output != nil:
		return j.Output
	case j.Kind == LeftSemi || j.Kind == LeftAnti:
		return j.Left.Columns()
	case j.Kind == RightSemi || j.Kind == RightAnti:
		return j.Right.Columns()
	case j.Kind == Mark:
		return slices.Concat(j.Left.Columns(), []Column{j.Marker})
	default:
		return slices.Concat(j.Left.Columns(), j.Right.Columns())
	}
}

// Inputs implements Node.
func (j *Join) Inputs() []*Node { return []*Node{&j.Left, &j.Right} }

// Expressions implements Node.
func (j *Join) Expressions() []**expr.Expr {
	return slices.Concat(places(nil, &j.Condition, &j.Test, &j.Guard), keyPlaces(j.Keys), j.SearchExpressions())
}

func keyPlaces(keys []JoinKey) (all []**expr.Expr) {
	for i := range keys {
		all = append(all, &keys[i].Left, &keys[i].Right)
	}
	return all
}

// SearchExpressions returns those of Expressions that belong to the band and the alternatives.
func (j *Join) SearchExpressions() (all []**expr.Expr) {
	for i := range j.Alternatives {
		a := &j.Alternatives[i]
		all = slices.Concat(all, keyPlaces(a.Keys), places(nil, &a.Left, &a.Right))
	}
	for _, inequality := range []*Inequality{j.AtMost, j.AtLeast} {
		if inequality != nil {
			all = append(all, &inequality.Left, &inequality.Right)
		}
	}
	return all
}
