package cache

import (
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"sync/atomic"
)

// A doorkeeper is the cache's admission filter: a lossy record of the keys that have missed. A
// newer key may take an older one's slot, and now and then two are mistaken for each other.
type doorkeeper struct {
	seed  maphash.Seed
	slots []atomic.Uint64
}

// newDoorkeeper has room for several times the pages that a tier can hold.
func newDoorkeeper(capacity int64) doorkeeper {
	const bytesPerSlot, minSlots, maxSlots = 4 << 10, 1 << 10, 1 << 21
	slots := min(max(capacity/bytesPerSlot, minSlots), maxSlots)
	return doorkeeper{maphash.MakeSeed(), make([]atomic.Uint64, 1<<(bits.Len64(uint64(slots))-1))}
}

// A QueryID identifies the query that missed, so that one query's repeated misses count once.
type QueryID uint32

// NoQuery is the ID of background work. It matches no ID, not even itself, so its misses
// always count as another query's.
const NoQuery QueryID = 0

// locate returns a key's slot and fingerprint. A slot has a fingerprint in its high half and a
// QueryID in its low half. Each key has a choice of two slots, so that two keys which a query always
// misses together do not displace each other for good.
func (d doorkeeper) locate(key Key) (slot *atomic.Uint64, fingerprint uint64) {
	hash := maphash.Comparable(d.seed, key)
	fingerprint, mask := hash>>32|1, uint64(len(d.slots)-1)
	slots := [2]*atomic.Uint64{&d.slots[hash&mask], &d.slots[(hash^hash>>33)&mask]}
	for _, wanted := range [...]uint64{fingerprint, 0} {
		for _, slot := range slots {
			if slot.Load()>>32 == wanted {
				return slot, fingerprint
			}
		}
	}
	return slots[rand.IntN(2)], fingerprint
}

// RecordMiss records that the value under key was needed, and was not kept.
func (t *Tier) RecordMiss(key Key, by QueryID) {
	if t != nil {
		slot, fingerprint := t.misses.locate(key)
		slot.Store(fingerprint<<32 | uint64(by))
	}
}

// HasMissed reports whether a query other than besides has recently missed key.
func (t *Tier) HasMissed(key Key, besides QueryID) bool {
	if t == nil {
		return false
	}
	slot, fingerprint := t.misses.locate(key)
	last := slot.Load()
	return last>>32 == fingerprint && (besides == NoQuery || QueryID(last) != besides)
}
