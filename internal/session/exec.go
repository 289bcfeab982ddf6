package session

import (
	"github.com/shearwater-sql/shearwater/internal/activity"
	"github.com/shearwater-sql/shearwater/internal/exec"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

var errNotAnUpdate = fault.Invalid.Errorf(
	"the statement returns rows, so it must be executed as a query, not as an update")

// A Result says what a statement that is not a query did.
type Result struct {
	// RowsAffected is the count of a write.
	RowsAffected int64
	// Setting is what a SetStatement has changed in the session, in its canonical spelling. It is for
	// a front end that must restore it in the client's next session.
	Setting *Setting
}

// Exec runs any statement but a query. A write waits for admission, and is one commit.
// If another writer came first, it is planned and run again.
func (p *Portal) Exec() (Result, error) { return p.exec(nil) }

// exec is Exec for a plan that may read an upload.
func (p *Portal) exec(upload exec.Upload) (done Result, err error) {
	if kindOf(p.first) == QueryStatement {
		return Result{}, errNotAnUpdate
	}
	if err := p.start(); err != nil {
		return Result{}, err
	}
	c := p.call
	if node, isWrite := p.first.Root.(*plan.Write); isWrite {
		c.query.SetKind(activity.Write)
		done.RowsAffected, err = p.commit(node, upload)
		return done, err
	}
	c.query.SetKind(activity.Command)
	if p.first.Setting != nil {
		done.Setting, err = c.session.set(c.ctx, *p.first.Setting)
		return done, err
	}
	return done, c.runCommand(c.ctx, p.first)
}
