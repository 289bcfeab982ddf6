package join

import (
	"math"

	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// A pairCursor enumerates candidate pairs by a nested loop, a batch at a time: each probe row
// with every build row that has its key. In a join without keys, that is every build row.
type pairCursor struct {
	rowIDs []int32
	// Probe row rows[i] has yet to be paired with rowIDs[next[i]:end[i]].
	rows, next, end []int32
	// A round goes through rows once, and gives each at most quota pairs.
	at    int
	quota int32
	// translate, if set, takes the place of rowIDs. It may drop pairs.
	translate func(pairs) pairs
	// The candidates from firstInexact on can only make a row's state unknown.
	firstInexact int32
	// seek, if set, skips candidates that cannot match.
	seek seekFunc
}

// A seekFunc returns the next stretch of a probe row's candidates, from start up to end, that may match.
type seekFunc func(row, start, end int32) (first, stop int32)

// unlimited is the quota with which one round lists all pairs, in order.
const unlimited = math.MaxInt32

// newPairCursor returns a cursor over the probe rows in keyed, which pairs them with their key
// numbers. Starts and rowIDs are as in an index.
func newPairCursor(arena *memory.Arena, keyed pairs, starts, rowIDs []int32) *pairCursor {
	return &pairCursor{
		rowIDs: rowIDs, rows: keyed.probeRows(arena), firstInexact: math.MaxInt32,
		next: gather(arena, starts, keyed.build), end: gather(arena, starts[1:], keyed.build),
	}
}

// reserved returns the round's next pairs, up to size of them.
func (c *pairCursor) reserved(arena *memory.Arena, size int) pairs {
	if c.seek != nil {
		return c.sought(arena, size)
	}
	// Pairs are written stride at a time, even past a row's last. That spares the usual short
	// lists a loop of unpredictable length.
	const stride = 4
	probe, build := memory.Alloc[int32](arena, size+stride), memory.Alloc[int32](arena, size+stride)
	rows, next, end := c.rows, c.next[:len(c.rows)], c.end[:len(c.rows)]
	count, at := 0, c.at
	for ; at < len(rows) && count < size; at++ {
		row, first := rows[at], next[at]
		wanted := int(min(end[at]-first, c.quota))
		n := min(wanted, size-count)
		for i := 0; i < n; i += stride {
			l, r, member := (*[stride]int32)(probe[count+i:]), (*[stride]int32)(build[count+i:]), first+int32(i)
			l[0], l[1], l[2], l[3] = row, row, row, row
			r[0], r[1], r[2], r[3] = member, member+1, member+2, member+3
		}
		count += n
		next[at] += int32(n)
		if n < wanted {
			break
		}
	}
	c.at = at
	if c.translate != nil {
		return c.translate(pairs{count, probe[:count], build[:count]})
	}
	if c.rowIDs != nil {
		vector.Gather(build, c.rowIDs, build[:count])
	}
	return pairs{count, probe[:count], build[:count]}
}

// sought is reserved for a cursor that has a seek.
func (c *pairCursor) sought(arena *memory.Arena, size int) pairs {
	probe, build := memory.Alloc[int32](arena, size)[:0], memory.Alloc[int32](arena, size)[:0]
	for ; c.at < len(c.rows); c.at++ {
		row, next, end := c.rows[c.at], &c.next[c.at], c.end[c.at]
		for left := c.quota; left > 0 && *next < end; {
			if len(build) == size {
				return pairs{size, probe, build}
			}
			first, stop := c.seek(row, *next, end)
			n := min(stop-first, left, int32(size-len(build)))
			for _, id := range c.rowIDs[first : first+n] {
				probe, build = append(probe, row), append(build, id)
			}
			*next, left = first+n, left-n
		}
	}
	return pairs{len(build), probe, build}
}

// longestRange returns the most candidates that any probe row has left.
func (c *pairCursor) longestRange() (longest int32) {
	for i, next := range c.next {
		longest = max(longest, c.end[i]-next)
	}
	return longest
}

func (c *pairCursor) roundIsOver() bool { return c.at == len(c.rows) }

// nextRound keeps the probe rows that are still unmatched and have candidates left, and raises
// their quota. It reports whether there are any.
func (c *pairCursor) nextRound(states []matchState) bool {
	if c.quota == unlimited {
		return false
	}
	count := 0
	for i, row := range c.rows {
		isSettled := states[row] == match || states[row] == unknown && c.next[i] >= c.firstInexact
		if c.next[i] < c.end[i] && !isSettled {
			c.rows[count], c.next[count], c.end[count] = row, c.next[i], c.end[i]
			count++
		}
	}
	c.rows, c.at = c.rows[:count], 0
	c.quota = min(4*c.quota, 1<<12)
	return count > 0
}

// matchRepeated joins probe rows that may each have many candidates: when build keys repeat, or
// there are no keys.
func (p *prober) matchRepeated(b *probeBatch, keyed pairs) error {
	c, err := p.candidates(b.Batch, keyed)
	if err != nil {
		return err
	}
	c.quota = unlimited
	if p.earlyExit {
		// Try a few pairs for each row before listing many.
		c.quota = 2
	}
	step := func() error {
		candidates, finished := c.reserved(p.worker.Arena, p.query.BatchRows), int32(b.Len)
		if !c.roundIsOver() {
			finished = c.rows[c.at]
		}
		return p.match(b, candidates, finished)
	}
	for {
		if err := p.worker.WithScratchArena(step); err != nil {
			return err
		}
		if c.roundIsOver() && !c.nextRound(b.states) {
			return nil
		}
	}
}

// candidates returns a cursor over as few of the pairs with equal keys as the table's indexes allow.
func (p *prober) candidates(probe *vector.Batch, keyed pairs) (*pairCursor, error) {
	if p.band != nil && keyed.len > 0 {
		return p.bandCursor(p.worker.Arena, probe, keyed)
	}
	if p.alternatives != nil && keyed.len > 0 {
		if c, err := p.alternativesCursor(probe); c != nil || err != nil {
			return c, err
		}
	}
	return newPairCursor(p.worker.Arena, keyed, p.starts, p.rowIDs), nil
}
