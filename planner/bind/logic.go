package bind

import (
	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/planner/ast"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

func (c *clause) logic(node *ast.Logic) *expr.Expr {
	if node.Op == ast.And {
		return expr.And(c.bindShortCircuit(node.Args, c.condition, c.isNot(expr.False))...)
	}
	return c.at(node.Position())(c.env.AnyRow(c.bindShortCircuit(node.Args, c.condition, c.isNot(expr.True))))
}

func (c *clause) is(node *ast.Is) *expr.Expr {
	if node.Test == ast.IsNull {
		return c.nullTest(node)
	}
	arg := c.condition(node.Arg)
	if node.Test == ast.IsUnknown {
		return negatedIf(node.Not, expr.IsNull(arg))
	}
	return negatedIf(node.Not, c.at(node.Pos)(c.env.Compare(expr.NotDistinct, arg, expr.Bool(node.Test == ast.IsTrue))))
}

func negatedIf(negate bool, e *expr.Expr) *expr.Expr {
	if negate {
		return expr.Not(e)
	}
	return e
}

// nullTest binds IS [NOT] NULL. Of a row in brackets, it asks whether all the fields are NULL, or
// none is.
func (c *clause) nullTest(node *ast.Is) *expr.Expr {
	if row, ok := node.Arg.(*ast.Row); ok && len(row.Fields) == 0 {
		return expr.True
	}
	tests := c.row(node.Arg)
	for i, field := range tests {
		tests[i] = negatedIf(node.Not, expr.IsNull(field))
	}
	return expr.And(tests...)
}

func (c *clause) caseOf(node *ast.Case) *expr.Expr {
	var subject *expr.Expr
	if node.Subject != nil {
		subject = c.evaluateOnce(c.resolveUnknown(c.expression(node.Subject)), node.Pos)
	}
	defer c.dropGuards(len(c.guards))
	var args []*expr.Expr
	for _, when := range node.Whens {
		var condition *expr.Expr
		if subject == nil {
			condition = c.condition(when.Test)
		} else {
			condition = c.compare(when.Pos, expr.Equal, subject, c.expression(when.Test))
		}
		c.guards = append(c.guards, guard{value: condition})
		args = append(args, condition, c.expression(when.Result))
		c.guards[len(c.guards)-1].continueIf = c.isNot(expr.True)
	}
	otherwise := expr.Null(types.Unknown)
	if node.Else != nil {
		otherwise = c.expression(node.Else)
	}
	return c.construct(node.Pos, append(args, otherwise), c.env.Case)
}

// evaluateOnce returns a value that is the same at each of its uses within a row. A volatile value
// becomes a column, by unnesting a list that holds only it.
func (c *clause) evaluateOnce(value *expr.Expr, pos ast.Pos) *expr.Expr {
	if !value.IsVolatile() {
		return value
	}
	c.refuseIf(c.pending == nil, pos, "CASE of a random value in "+c.name)
	if reached := c.guardCondition(); reached != nil {
		value = c.at(pos)(c.env.Case([]*expr.Expr{reached, value}))
	}
	generator := c.unnest(c.function(pos, "list_value", value), pos)
	c.pending.add(&plan.Generate{Generators: []plan.Generator{generator}})
	return generator.Output
}
