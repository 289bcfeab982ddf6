// Package spill writes to disk the rows that an operator cannot keep in memory, and decides when
// to do so.
//
// A query has one Space, backed by one temporary file. The file is readable only by its owner
// and is unlinked at once, so nothing is left however the query or the process ends. A File is a
// list of blocks within it; a block is one batch, laid out so that decoding it copies nothing.
//
// Spilling is cooperative. Each operator calls Needed as it grows, and the more it holds the
// sooner the answer is yes, so large operators spill before small ones.
package spill

import (
	"sync/atomic"

	"github.com/shearwater-sql/shearwater/internal/memory"
)

const (
	// 1/headroomDivisor of the budget is kept for what cannot spill: pages being scanned,
	// batches in flight and results that await the client.
	headroomDivisor = 5
	// Idle queries give way once queries hold 1/crowdedDivisor of the budget, well before others spill.
	crowdedDivisor = 3
	// A slice that doubles needs twice its size again while it is copied.
	growthFactor = 2
	// Blocks that stay where they are need only 1/fixedDivisor of their size, for the spill's own buffers.
	fixedDivisor = 4
	// An operator does not spill less than 1/minSpillDivisor of the budget, or than
	// minSpillBytes. That would free no more than the spill's own buffers take.
	minSpillDivisor = 256
	minSpillBytes   = 256 << 10
	// alwaysFitsBytes pass Fits however low Config.Threshold is.
	alwaysFitsBytes = 16 << 10
)

// Config sets up a Space.
type Config struct {
	// Dir holds the temporary file; empty means os.TempDir.
	Dir string
	// Quota limits the file, together with those of other spaces.
	Quota *Quota
	// Queries is the account of all running queries. It excludes cached data, which is evicted
	// on demand.
	Queries *memory.Account
	// Pinned, if set, returns the bytes besides theirs that cannot be evicted.
	Pinned func() int64
	// Threshold, if positive, makes any operator that holds more bytes spill.
	Threshold int64
}

// A Space is one query's temporary storage and spilling policy. It is safe for
// concurrent use, and costs nothing until something is written.
type Space struct {
	config  Config
	disk    disk
	spilled atomic.Int64
}

// NewSpace returns an empty space, which the caller must close.
func NewSpace(config Config) *Space {
	return &Space{config: config, disk: disk{dir: config.Dir, quota: config.Quota}}
}

// Close frees all the space's files, whether or not they were closed.
func (s *Space) Close() { s.disk.close() }

// Spilled returns how many bytes have been written so far.
func (s *Space) Spilled() int64 { return s.spilled.Load() }

// Needed reports whether the owner of held should move its rows to disk now. It
// is cheap enough to ask once a batch.
func (s *Space) Needed(held *memory.Account) bool { return s.NeededWithFixed(held, 0) }

// NeededWithFixed is Needed for an owner some of whose bytes are in blocks that never have to be copied.
func (s *Space) NeededWithFixed(held *memory.Account, fixed int64) bool {
	bytes := held.Used()
	if s.config.Threshold > 0 && bytes > s.config.Threshold {
		return true
	}
	return bytes > s.minSpill() && growthFactor*(bytes-fixed)+fixed/fixedDivisor > s.Room()
}

// Fits reports whether an operator may load this many more bytes and still leave headroom. A
// small amount always fits, so that recursive partitioning terminates.
func (s *Space) Fits(bytes int64) bool {
	if s.config.Threshold > 0 && bytes > max(s.config.Threshold, alwaysFitsBytes) {
		return false
	}
	return bytes <= s.minSpill() || bytes <= s.Room()/(1+growthFactor)
}

func (s *Space) minSpill() int64 { return max(s.config.Queries.Limit()/minSpillDivisor, minSpillBytes) }

// Room returns the bytes that operators may yet take; it may be negative.
func (s *Space) Room() int64 {
	limit := s.config.Queries.Limit()
	free := limit - s.config.Queries.Used()
	if s.config.Pinned == nil {
		return free - limit/headroomDivisor
	}
	pinned := s.config.Pinned()
	return free - pinned - (limit-pinned)/headroomDivisor
}

// IsWantedBack reports whether a query that holds so many bytes, and is waiting for its client, should
// move them to disk for the sake of others.
func (s *Space) IsWantedBack(held int64) bool {
	queries := s.config.Queries
	all, limit := queries.Used(), queries.Limit()
	return all > limit/crowdedDivisor && all-held > limit/minSpillDivisor || queries.IsAwaited()
}
