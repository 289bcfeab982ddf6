package session

import (
	"sync/atomic"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/internal/memory"
)

const (
	// Large statements may take 1/planningDivisor of the budget while they are planned or queued.
	planningDivisor = 4
	// A statement that takes less than smallPlanBytes is neither held back nor charged, so that small
	// ones such as CALL cancel work however short memory is.
	smallPlanBytes = 256 << 10
)

// planningMemory is what a call's planning is charged to. A call keeps only its latest plan.
type planningMemory struct {
	call *Call
	// pass is taken once, for the first large plan. A call that has a slot must not wait for another.
	pass    atomic.Pointer[memory.Pass]
	charged int64
	// unpins has a function for each table that the call has pinned, by name.
	unpins map[string]func()
}

// Hold implements bind.Memory.
func (m *planningMemory) Hold(table *catalog.Snapshot) {
	if m.unpins == nil {
		m.unpins = map[string]func(){}
	}
	if m.unpins[table.Name] == nil {
		m.unpins[table.Name] = table.Pin()
	}
}

// letOthersIn gives up the call's place in the gate. Its plan stays charged. Any goroutine may call it.
func (m *planningMemory) letOthersIn() { m.pass.Load().Leave() }

// release frees all but the bytes, which go with the call's account.
func (m *planningMemory) release() {
	m.letOthersIn()
	for _, unpin := range m.unpins {
		unpin()
	}
}

// Resize implements bind.Memory.
func (m *planningMemory) Resize(bytes int64) (err error) {
	c := m.call
	if bytes < smallPlanBytes {
		bytes = 0
	}
	if bytes <= m.charged {
		c.account.Release(m.charged - bytes)
		m.pass.Load().Shrink(bytes)
		m.charged = bytes
		return nil
	}
	if m.pass.Load() == nil {
		err = c.query.AwaitAdmission(func() error {
			pass, err := c.service.planning.Enter(c.ctx, bytes)
			m.pass.Store(pass)
			return err
		})
	}
	if err == nil {
		err = c.account.Reserve(bytes - m.charged)
	}
	if err == nil {
		m.charged = bytes
	}
	return err
}
