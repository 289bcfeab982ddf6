package aggregate

import "github.com/shearwater-sql/shearwater/internal/memory"

// Reserve gives a state room for a number of groups, if that saves it from growing.
func Reserve(state State, groups int) {
	if s, hasCells := state.(interface{ reserve(groups int) }); hasCells {
		s.reserve(groups)
	}
}

func (c *cells[T]) reserve(groups int) {
	c.of = memory.Grow(c.account, c.of, max(groups, len(c.of)))[:len(c.of)]
}
