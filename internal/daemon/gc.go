package daemon

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/prometheus/procfs"

	"github.com/shearwater-sql/shearwater/internal/cache"
)

const (
	// programBytes is resident apart from the heap: chiefly code, all of which the system may map at once.
	programBytes = 88 << 20
	// Go's memory limit is soft: queries go on allocating while the collector marks. So the heap
	// is divided by overshootDivisor, and that much, up to maxOvershootBytes, is kept clear of it.
	overshootDivisor  = 8
	maxOvershootBytes = 256 << 20
	maxBallastBytes   = 64 << 20
	// The collector runs constantly unless Go's limit is about minGapBytes above the live heap.
	minGapBytes = 48 << 20
	// mappingBytes allows for the code that is mapped between two collections.
	mappingBytes = 4 << 20
)

// ballast makes the heap look larger than it is. The collector runs when the
// heap has doubled, which for a small one is constantly, and each run empties
// the buffer pools. Its pages are never touched, so they take no memory.
var ballast []byte

// limitHeap sets Go's memory limit and the ballast so that the process stays within
// processBytes, and returns the size of the heap that is left.
func limitHeap(processBytes int64) int64 {
	heap := processBytes - programBytes
	heap -= min(heap/overshootDivisor, maxOvershootBytes)
	ballast = make([]byte, min(maxBallastBytes, heap/16))
	debug.SetMemoryLimit(heap + int64(len(ballast)))
	return heap
}

// A pacer tunes the collector after each of its runs.
type pacer struct {
	cache *cache.Cache
	// heap is as limitHeap returned it.
	heap int64
}

// start has tune called after the next collection, and so on.
func (p pacer) start() {
	// A sentinel is freed by the next collection. Its pointer keeps Go from batching it with other small values.
	type sentinel struct{ _ *byte }
	runtime.AddCleanup(new(sentinel), func(p pacer) {
		p.tune()
		p.start()
	}, p)
}

func (p pacer) tune() {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := int64(sample[0].Value.Uint64())

	// By default the collector runs when the heap has doubled, so with a full cache every query would
	// fault in fresh pages. That costs more than collecting, since the cache has few pointers to scan.
	const cacheWeight = 0.125
	cachedFraction := min(1, float64(p.cache.Bytes())/float64(live+1))
	debug.SetGCPercent(int(100 * (1 - cachedFraction*(1-cacheWeight))))

	// A small heap that is nearly full borrows the room of the code that is not resident.
	limit := p.heap + int64(len(ballast))
	if short := min(live, p.heap) + minGapBytes - limit; short > 0 {
		limit += min(short, unmappedBytes())
	}
	debug.SetMemoryLimit(limit)
}

// unmappedBytes returns how much of programBytes is not resident, or 0 if the system does not say.
func unmappedBytes() int64 {
	self, err := procfs.Self()
	if err != nil {
		return 0
	}
	status, err := self.NewStatus()
	// A program on a file system in memory counts as shared.
	if err != nil || status.RssFile+status.RssShmem == 0 {
		return 0
	}
	return max(programBytes-mappingBytes-int64(status.RssFile+status.RssShmem), 0)
}
