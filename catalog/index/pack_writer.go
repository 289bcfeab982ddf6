package index

import (
	"github.com/shearwater-sql/shearwater/internal/memory"
)

const (
	// A pack is made in memory. It takes at most maxPackBytes, and all that are being made for one index at
	// most 1/packDivisor of the budget.
	maxPackBytes, packDivisor = 32 << 20, 16
	// maxPackZones keeps a stripe within a megabyte.
	maxPackZones = 16 << 10
)

// packBytes returns the size of a full pack, for one of several writers.
func packBytes(account *memory.Account, writers int) int64 {
	return min(account.Limit()/packDivisor/int64(writers), maxPackBytes)
}

// A packWriter gathers synopses, and writes a pack whenever it has enough.
type packWriter struct {
	index    *Index
	account  *memory.Account
	maxBytes int64

	members  []member
	zones    []zone
	synopses [][]byte
	bytes    int64
}

func (w *packWriter) isFull(more int64) bool {
	return len(w.zones) >= maxPackZones || w.bytes+more > w.maxBytes
}

// begin starts a member that has no zones yet.
func (w *packWriter) begin(m member) {
	m.zones, m.end, m.isLast = 0, m.start, false
	w.members = append(w.members, m)
}

func (w *packWriter) last() *member { return &w.members[len(w.members)-1] }

// add gives the last member another zone, and returns its synopsis, which is zero.
func (w *packWriter) add(z zone) []byte {
	const sliceBytes = 24
	bytes := int64(z.synopsisBytes()) + zoneBytes + sliceBytes
	if w.last().zones == 0 {
		bytes += memberBytes
	}
	w.account.MustReserve(bytes)
	w.bytes += bytes
	synopsis := memory.Make[byte](z.synopsisBytes(), z.synopsisBytes())
	w.zones, w.synopses = append(w.zones, z), append(w.synopses, synopsis)
	w.last().zones++
	w.last().end += int64(z.rows)
	return synopsis
}

// dropUnfinished forgets the last member, unless it ends its chunk.
func (w *packWriter) dropUnfinished() {
	if len(w.members) > 0 && !w.last().isLast {
		kept := len(w.zones) - int(w.last().zones)
		w.members, w.zones, w.synopses = w.members[:len(w.members)-1], w.zones[:kept], w.synopses[:kept]
	}
}

// flush writes what has been gathered.
func (w *packWriter) flush() error {
	defer func() {
		w.account.Release(w.bytes)
		w.members, w.zones, w.synopses, w.bytes = nil, nil, nil, 0
	}()
	if len(w.members) == 0 {
		return nil
	}
	return w.index.writePack(w.account, w.members, w.zones, w.synopses)
}
