package bind

import (
	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/types"
)

// The limits on what a statement expands to, once each use of a CTE, an alias or
// a * is written out. A short statement can double at every level.
const (
	maxRelations       = 5000
	maxColumns         = 500_000
	maxSelected        = 20_000
	maxJoinedRelations = 250
	maxWindows         = 100
	maxTypeFields      = 20_000
	// An expression may have spareTerms, and termsPerToken for each token of the statement.
	spareTerms    = 20_000
	termsPerToken = 4
)

func checkLimit(count, maximum int, what string) {
	if count > maximum {
		fault.Raise(fault.ProgramLimitExceeded.Errorf("the statement has more than %d %s", maximum, what))
	}
}

// countRelation accounts for one more table or query.
func (b *binder) countRelation() {
	b.relations++
	checkLimit(b.relations, maxRelations, "tables and subqueries, counting each use of a CTE")
	b.checkSize()
}

// checkSize ends the binding of a statement that is too large, or no longer wanted.
func (b *binder) checkSize() {
	checkLimit(b.build.Count(), maxColumns, "columns, counting those of every table and subquery")
	b.Footprint.setColumns(b.build.Count())
	fault.Check(b.ctx.Err())
}

// countTerms returns the number of terms in e, counting shared ones at each use, and checks its
// limit.
func (b *binder) countTerms(e *expr.Expr) int {
	if len(e.Args) == 0 {
		return 1
	}
	if b.sizes[e] == 0 {
		terms := 1
		for _, arg := range e.Args {
			terms += b.countTerms(arg)
		}
		checkLimit(terms, spareTerms+termsPerToken*b.source.Tokens,
			"terms in one expression, once BETWEEN and CASE are written out")
		b.sizes[e] = terms
	}
	return b.sizes[e]
}

// countFields returns the number of fields in t, at all depths, and checks its limit.
func (b *binder) countFields(t *types.Type) int {
	if t.IsNested() && b.sizes[t] == 0 {
		count := 0
		for _, field := range t.Fields {
			count += 1 + b.countFields(field.Type)
		}
		checkLimit(count, maxTypeFields, "fields in one value")
		b.sizes[t] = count
	}
	return b.sizes[t]
}
