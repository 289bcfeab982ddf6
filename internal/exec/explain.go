package exec

import (
	"github.com/shearwater-sql/shearwater/internal/exec/explain"
	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// explain returns an operator whose rows describe the statement.
func (b *builder) explain(statement *plan.Statement) pipeline.Operator {
	return func(out pipeline.Sink) error {
		if statement.Explain.Analyze {
			b.analysis = explain.Start()
			if err := b.build(statement.Root)(pipeline.Discard); err != nil {
				return err
			}
			b.lookahead.stop()
			b.analysis.Finish(b.query, statement.Root, b.scans)
		}
		lines, err := explain.Lines(statement, b.analysis)
		if err != nil {
			return err
		}
		text := &plan.Values{Output: []plan.Column{expr.Col(0, "", types.Text)}}
		for _, line := range lines {
			text.Rows = append(text.Rows, []*expr.Expr{expr.Text(line)})
		}
		return values(b.query, text)(out)
	}
}
