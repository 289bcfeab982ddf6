// Package resident keeps tables' metadata within the memory budget, as a cache.
//
// Listings, footers and replayed logs can all be read again. So each table's are an Entry of one Set,
// which evicts the least recently used when they take too much, or when queries need the memory.
// An entry that a statement is using is pinned, and stays.
package resident

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
)

const (
	// All entries together keep to usualPercent of the budget.
	usualPercent = 50
	// An index spares far more footers than it takes room from, so those may bring them up to indexPercent.
	indexPercent = 65
	// One may take up to maxPercent for what it cannot do without.
	maxPercent = 80
)

// ErrTooLarge is wrapped by the error of an entry that would not fit even if it were the only one.
var ErrTooLarge = errors.New("too many files")

// A Set is the entries that share a budget. It is safe for concurrent use.
type Set struct {
	account *memory.Account
	pinned  atomic.Int64
	onEvict atomic.Pointer[func()]

	mu sync.Mutex // guards holders, and each entry's bytes and pins
	// holders are the entries that hold any bytes.
	holders map[*Entry]struct{}
}

// NewSet returns an empty set that charges budget, which may be nil, and gives way when that runs short.
func NewSet(budget *memory.Account) *Set {
	s := &Set{account: budget.Child(), holders: map[*Entry]struct{}{}}
	budget.OnShortage(func(bytes int64) { s.evictDownTo(s.account.Used()-bytes, nil) })
	return s
}

// OnEvict sets a function that is called after each eviction, for background work that may still refer to
// the entry.
func (s *Set) OnEvict(drop func()) { s.onEvict.Store(&drop) }

// PinnedBytes returns how much cannot be evicted now.
func (s *Set) PinnedBytes() int64 { return s.pinned.Load() }

func (s *Set) share(percent int64) int64 { return s.account.Limit() / 100 * percent }

// evictDownTo evicts entries other than spared, until the set holds no more than bytes or none can go.
func (s *Set) evictDownTo(bytes int64, spared *Entry) {
	if s.account.Used() <= bytes {
		return
	}
	for _, e := range s.evictable() {
		if e != spared && s.account.Used() > bytes {
			e.evict()
			if drop := s.onEvict.Load(); drop != nil {
				(*drop)()
			}
		}
	}
}

// evictable returns the entries that are not pinned, the least recently used first.
func (s *Set) evictable() (entries []*Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for e := range s.holders {
		if e.pins == 0 {
			entries = append(entries, e)
		}
	}
	slices.SortFunc(entries, func(a, b *Entry) int { return cmp.Compare(a.lastUsed.Load(), b.lastUsed.Load()) })
	return entries
}

// An Entry is the metadata of one table. It is safe for concurrent use.
type Entry struct {
	set      *Set
	table    string
	evict    func()
	lastUsed atomic.Int64

	bytes int64
	pins  int
}

// NewEntry returns an entry that holds nothing. Evict must forget the table's metadata and empty its parts,
// or else do nothing if it would have to wait. Any allocation may call it.
func (s *Set) NewEntry(table string, evict func()) *Entry {
	return &Entry{set: s, table: table, evict: evict}
}

// Touch records a use of the entry.
func (e *Entry) Touch() { e.lastUsed.Store(time.Now().UnixNano()) }

// IsLoaded reports whether any of the table's metadata is in memory.
func (e *Entry) IsLoaded() bool { return e.update(0, 0) > 0 }

// Pin keeps the entry from being evicted until unpin is called.
func (e *Entry) Pin() (unpin func()) {
	e.update(0, 1)
	return func() { e.update(0, -1) }
}

// update changes the entry's counts, and returns its bytes.
func (e *Entry) update(bytes int64, pins int) int64 {
	s := e.set
	s.mu.Lock()
	defer s.mu.Unlock()
	before := e.bytes * int64(min(e.pins, 1))
	e.bytes, e.pins = e.bytes+bytes, e.pins+pins
	s.pinned.Add(e.bytes*int64(min(e.pins, 1)) - before)
	if e.bytes > 0 {
		s.holders[e] = struct{}{}
	} else {
		delete(s.holders, e)
	}
	return e.bytes
}

// Check returns an error that wraps ErrTooLarge if an entry cannot have so many bytes.
func (e *Entry) Check(bytes int64) error {
	if limit := e.set.share(maxPercent); bytes > limit {
		return fault.Exhausted.Errorf(
			"table %q has %w: their list alone would take more than %s; raise --memory-limit, or merge small files",
			e.table, ErrTooLarge, humanize.IBytes(uint64(limit)))
	}
	return nil
}

func (e *Entry) release(bytes int64) {
	e.update(-bytes, 0)
	e.set.account.Release(bytes)
}

// A Part is some of an entry's bytes, which are freed together. It is safe for concurrent use.
// A nil Part counts nothing, and has no limit.
type Part struct {
	entry *Entry
	// bytes is far below zero once the part is closed.
	bytes atomic.Int64
}

// NewPart returns a part that holds nothing.
func (e *Entry) NewPart() *Part { return &Part{entry: e} }

// Resize sets the part's size, for what the table cannot do without.
func (p *Part) Resize(bytes int64) error {
	if p == nil {
		return nil
	}
	return p.Add(bytes - max(p.bytes.Load(), 0))
}

// Add is Resize by a difference.
func (p *Part) Add(bytes int64) error {
	if p == nil || bytes <= 0 {
		p.Release(-bytes)
		return nil
	}
	e, s := p.entry, p.entry.set
	if err := e.Check(e.update(0, 0) + bytes); err != nil {
		return err
	}
	s.evictDownTo(s.share(usualPercent)-bytes, e)
	if err := s.account.Reserve(bytes); err != nil {
		return err
	}
	p.count(bytes)
	return nil
}

// TryAdd is Add for what can be read again each time that it is needed. It reports whether there was room.
func (p *Part) TryAdd(bytes int64) bool { return p.tryAdd(bytes, usualPercent) }

// TryAddIndex is TryAdd for an index, for which footers leave some room.
func (p *Part) TryAddIndex(bytes int64) bool { return p.tryAdd(bytes, indexPercent) }

func (p *Part) tryAdd(bytes, percent int64) bool {
	if p == nil {
		return true
	}
	e, s := p.entry, p.entry.set
	room := s.share(percent) - bytes
	if p.bytes.Load() < 0 || e.update(0, 0) > room {
		return false
	}
	s.evictDownTo(room, e)
	return s.account.Used() <= room && s.account.ReserveOptional(bytes) && p.count(bytes)
}

// Overdraw is Add for what has been allocated already. The next Add or shortage makes up for it.
func (p *Part) Overdraw(bytes int64) {
	if p != nil {
		p.entry.set.account.Overdraw(bytes)
		p.count(bytes)
	}
}

// count takes over bytes that were charged to the set, and reports whether the part is still open.
func (p *Part) count(bytes int64) (isOpen bool) {
	p.entry.update(bytes, 0)
	if isOpen = p.bytes.Add(bytes) >= 0; !isOpen {
		p.entry.release(bytes)
	}
	return isOpen
}

// Release gives back some of the part's bytes.
func (p *Part) Release(bytes int64) {
	if p != nil && bytes != 0 && p.bytes.Add(-bytes) >= 0 {
		p.entry.release(bytes)
	}
}

// Close gives back all of the part's bytes. From then on it counts nothing, and TryAdd fails.
func (p *Part) Close() {
	if p != nil {
		p.entry.release(max(p.bytes.Swap(math.MinInt64/2), 0))
	}
}
