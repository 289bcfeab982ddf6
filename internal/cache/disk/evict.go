package disk

import (
	"cmp"
	"math"
	"os"
	"slices"
	"time"
)

// A Priority is added to the time of an entry's last use to give its rank. The lowest ranks are evicted first.
type Priority time.Duration

const (
	// UsedOnce is for what one query has read. A sweep of a large table therefore evicts only its
	// own entries, and those that have gone unused for a day.
	UsedOnce = Priority(-24 * time.Hour)
	// Reused is for what has been read again, and for footers and logs.
	Reused = Priority(0)
	// Dear is for indexes, which save much for their size.
	Dear = Priority(24 * time.Hour)
)

const (
	// An entry is not evicted for one of its own priority until it has gone unused for minStay. Queries that
	// go round more than fits then keep finding part of it, and nothing is written only to be evicted.
	minStay = time.Hour
	// Eviction frees 1/evictDivisor of the cache at a time, since it sorts all the entries.
	evictDivisor = 32
	// A file's time follows its entry's rank once that has moved by rankPrecision.
	rankPrecision = 10 * time.Minute
)

func (p Priority) rank(used time.Time) time.Time { return used.Add(time.Duration(p)) }

// mayEvictBefore returns the rank below which entries give way to a new one.
func (p Priority) mayEvictBefore() int64 { return p.rank(time.Now()).Add(-minStay).UnixNano() }

// touch records the use of an entry.
func (f *Folder) touch(name Name, priority Priority) {
	now := time.Now()
	rank, hasMoved := priority.rank(now), false
	unlock := f.lock()
	if entries, at, found := f.search(name); found {
		e := entries[at]
		e.touched = now.UnixNano()
		hasMoved = rank.UnixNano()-e.rank > int64(rankPrecision)
		if hasMoved {
			e.rank = rank.UnixNano()
		}
	}
	unlock()
	if hasMoved {
		_ = os.Chtimes(f.pathOf(name), now, rank) // it is only evicted sooner
	}
}

// Room returns how many bytes of new entries of some priority the cache would take.
func (f *Folder) Room(priority Priority) int64 {
	if f == nil || f.cache.isPaused() {
		return 0
	}
	defer f.lock()()
	c := f.cache
	victims := c.rankedBefore(priority.mayEvictBefore())
	if c.entries-len(victims) >= c.maxEntries {
		return 0
	}
	room := c.capacity - c.used
	for _, victim := range victims {
		room += victim.bytes
	}
	return room
}

// HasRoom reports whether Room is at least some bytes, and is quick while the cache is not full.
func (f *Folder) HasRoom(priority Priority, bytes int64) bool {
	c, unlock := f.cache, f.lock()
	isFree := c.capacity-c.used >= bytes && c.entries < c.maxEntries
	unlock()
	return isFree && !c.isPaused() || f.Room(priority) >= bytes
}

type victim struct {
	*entry
	folder *Folder
}

// rankedBefore returns the entries below a rank. The caller holds mu.
func (c *Cache) rankedBefore(rank int64) (victims []victim) {
	if rank <= c.lowestRank {
		return nil
	}
	c.lowestRank = math.MaxInt64
	for _, f := range c.folders {
		for _, entries := range f.entries {
			for _, e := range entries {
				c.lowestRank = min(c.lowestRank, e.rank)
				if e.rank < rank {
					victims = append(victims, victim{e, f})
				}
			}
		}
	}
	return victims
}

// trim evicts whatever it takes to bring the cache within its limits.
func (c *Cache) trim() { c.makeRoom(0, math.MaxInt64) }

// makeRoom evicts entries below a rank until one of the given size fits. If that is too few, it evicts
// none and reports false.
func (c *Cache) makeRoom(bytes, rank int64) bool {
	victims, fits := c.chooseVictims(bytes, rank)
	for _, v := range victims {
		_ = os.Remove(v.folder.pathOf(v.Name)) // if it stays, the next listing finds it again
	}
	return fits
}

func (c *Cache) chooseVictims(bytes, rank int64) (victims []victim, fits bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	spareBytes, spareEntries := c.capacity-c.used-bytes, c.maxEntries-c.entries-int(min(bytes, 1))
	if spareBytes >= 0 && spareEntries >= 0 {
		return nil, true
	}
	ranked := c.rankedBefore(rank)
	slices.SortFunc(ranked, func(a, b victim) int { return cmp.Compare(a.rank, b.rank) })
	for _, v := range ranked {
		if spareBytes >= c.capacity/evictDivisor && spareEntries >= c.maxEntries/evictDivisor {
			break
		}
		victims = append(victims, v)
		spareBytes += v.bytes
		spareEntries++
	}
	if spareBytes < 0 || spareEntries < 0 {
		return nil, false
	}
	for _, v := range victims {
		v.folder.forget(v.Name)
	}
	return victims, true
}
