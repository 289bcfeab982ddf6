package group

import (
	"github.com/shearwater-sql/shearwater/internal/exec/flow"
	"github.com/shearwater-sql/shearwater/internal/expr/aggregate"
)

const (
	// Below firstForecast groups, growing costs little.
	firstForecast = 8 << 10
	// A forecast is trusted up to farthestForecast times the groups that there are.
	farthestForecast = 32
	// Groups are still being found if a row gives at least steadyYield as many as before.
	steadyYield = 0.9
)

// A forecast is what a table had when it was last looked at.
type forecast struct{ groups, rows int }

// makeRoom reserves for the groups that the rest of the stage will bring, if they
// show no sign of running out. Doubling its way there, a table would take twice the
// memory from the system and copy itself into it.
func (t *table) makeRoom(w *flow.Worker) {
	last, now := t.forecast, forecast{t.len(), t.rows}
	if now.groups < max(firstForecast, 2*last.groups) || now.groups < t.reserved {
		return
	}
	t.forecast = now
	if last.groups == 0 || now.yield() < steadyYield*last.yield() {
		return
	}
	const margin = 1.15
	groups := int(float64(now.groups) * min(margin/w.Progress(), farthestForecast))
	if groups < 2*now.groups || !w.Spill.Fits(t.account.Used()/int64(now.groups)*int64(groups)*int64(w.Workers)) {
		return
	}
	t.reserved = groups
	t.keys.Reserve(groups)
	for _, state := range t.states {
		aggregate.Reserve(state, groups)
	}
}

func (f forecast) yield() float64 { return float64(f.groups) / float64(f.rows) }
