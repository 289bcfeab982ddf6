package disk

import (
	"slices"
	"sync"
	"time"
)

const (
	// Bytes that wait to be written take at most 1/queueDivisor of the memory budget.
	queueDivisor = 16
	// They wait until none has come for writeDelay, so that the query that fetched them need not share
	// its cores with the writing, or else until the queue is half full.
	writeDelay = 100 * time.Millisecond
)

// A writeBehind is the queue of remote bytes that are yet to be written.
type writeBehind struct {
	// flushing is held while some are being written.
	flushing sync.Mutex

	mu    sync.Mutex
	queue []fetchedRange
	bytes int64
	timer *time.Timer
}

type fetchedRange struct {
	folder   *Folder
	name     Name
	priority Priority
	bytes    []byte
}

// writeLater queues a copy of a range of a remote file, unless memory is short.
func (f *Folder) writeLater(name Name, priority Priority, bytes []byte) {
	c, b, size := f.cache, &f.cache.behind, int64(len(bytes))
	b.mu.Lock()
	defer b.mu.Unlock()
	limit := c.memory.Limit() / queueDivisor
	if b.bytes+size > limit || c.isPaused() || !c.memory.ReserveOptional(size) {
		return
	}
	b.queue = append(b.queue, fetchedRange{f, name, priority, slices.Clone(bytes)})
	b.bytes += size
	delay := writeDelay
	if b.bytes > limit/2 {
		delay = 0
	}
	if b.timer == nil {
		b.timer = time.AfterFunc(delay, c.Flush)
	} else {
		b.timer.Reset(delay)
	}
}

// Flush returns once the bytes that have been fetched so far are written, or have found no room.
func (c *Cache) Flush() {
	if c == nil {
		return
	}
	b := &c.behind
	b.flushing.Lock()
	defer b.flushing.Unlock()
	b.mu.Lock()
	queue := b.queue
	b.queue = nil
	b.mu.Unlock()
	for i, fetched := range queue {
		fetched.write()
		queue[i].bytes = nil
		c.memory.Release(int64(len(fetched.bytes)))
		b.mu.Lock()
		b.bytes -= int64(len(fetched.bytes))
		b.mu.Unlock()
	}
}

// Flush is that of the folder's cache.
func (f *Folder) Flush() {
	if f != nil {
		f.cache.Flush()
	}
}

func (r fetchedRange) write() {
	if r.folder.Covers(r.name) {
		return
	}
	w, err := r.folder.Create(r.name, r.priority, int64(len(r.bytes)))
	if err != nil {
		return
	}
	defer w.Close()
	for record := range slices.Chunk(r.bytes, rangeRecordBytes) {
		w.Append(record)
	}
	_ = w.Commit(nil) // the failure is logged, and costs only a request
}
