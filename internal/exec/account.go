package exec

import (
	"context"

	"github.com/shearwater-sql/shearwater/internal/memory"
)

// NewAccount returns an account for what is held on a query's behalf outside the
// engine, so that operators spill to make room for it. The caller closes it.
func (e *Engine) NewAccount(ctx context.Context) *memory.Account { return e.queries.ChildFor(ctx) }

// MemoryLimit returns the size of the budget that queries share.
func (e *Engine) MemoryLimit() int64 { return e.config.Memory.Limit() }

// MemoryUsed returns how much of it is held in all, and how much of that by queries.
func (e *Engine) MemoryUsed() (all, queries int64) { return e.config.Memory.Used(), e.queries.Used() }
