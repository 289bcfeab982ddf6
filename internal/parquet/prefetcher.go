package parquet

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
)

const (
	// One scan may fetch ahead a scanShare-th of the budget, up to mostAhead, and
	// twice that for a row group that is being waited for. All scans together may
	// have a processShare-th.
	scanShare    = 16
	processShare = 4
	mostAhead    = 64 << 20
)

// A Prefetcher fetches ranges of files for one scan before they are read, many
// at once, in the order in which they will be needed and as far as memory
// allows. It only ever saves time: what it lacks is read directly.
type Prefetcher struct {
	ctx       context.Context
	account   *memory.Account
	allowance int64
	everyone  *atomic.Int64

	// mu also guards the extents, and the readers' lists of them.
	mu    sync.Mutex
	held  int64
	queue []*extent
}

// NewPrefetcher returns a prefetcher that charges account. It adds what it holds
// to everyone, which all of a budget's prefetchers share.
func NewPrefetcher(ctx context.Context, account *memory.Account, everyone *atomic.Int64) *Prefetcher {
	return &Prefetcher{ctx: ctx, account: account, allowance: min(account.Limit()/scanShare, mostAhead), everyone: everyone}
}

// Allowance is how many bytes are fetched ahead.
func (p *Prefetcher) Allowance() int64 { return p.allowance }

// An extent is a range of a file that one request fetches.
type extent struct {
	start, end int64
	// rows are those that need it.
	rows RowRange
	// follows means that it goes on from the extent before it in a chunk that can
	// only be read from start to end.
	follows bool

	reader  *Reader
	fetch   *fetch // nil unless it has been started
	dropped bool
}

func (e *extent) size() int64 { return e.end - e.start }

type fetch struct {
	done   chan struct{}
	cancel context.CancelFunc
	bytes  []byte
	err    error
}

// pump starts the extents at the head of the queue for which there is room.
func (p *Prefetcher) pump() {
	for len(p.queue) > 0 && p.start(p.queue[0]) {
		p.queue = p.queue[1:]
	}
}

// start reports false if the extent has to wait for room.
func (p *Prefetcher) start(e *extent) bool {
	if e.fetch != nil || e.dropped {
		return true
	}
	if p.held+e.size() > either(e.reader.awaited, 2*p.allowance, p.allowance) ||
		p.everyone.Load()+e.size() > p.account.Limit()/processShare || p.account.Reserve(e.size()) != nil {
		return false
	}
	p.held += e.size()
	p.everyone.Add(e.size())
	ctx, cancel := context.WithCancel(p.ctx)
	f := &fetch{done: make(chan struct{}), cancel: cancel}
	e.fetch = f
	go func() {
		defer close(f.done)
		defer fault.Recover(&f.err)
		f.bytes = make([]byte, e.size())
		f.err = e.reader.readDirectly(ctx, f.bytes, e.start)
	}()
	return true
}

// drop gives up an extent. Its bytes are ordinary Go memory, so whoever is still
// copying from them is safe.
func (p *Prefetcher) drop(e *extent) {
	if e.dropped = true; e.fetch != nil {
		e.fetch.cancel()
		e.fetch = nil
		p.held -= e.size()
		p.everyone.Add(-e.size())
		p.account.Release(e.size())
	}
}
