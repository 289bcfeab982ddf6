// Package disk is the cache under the memory cache. It outlives the process, and several
// processes may share it.
//
// It has a Folder for each table, and a file for each entry. An entry's Name has the Source that it
// derives from, which is one version of one file, so a changed file simply has no entries. An entry
// is written once under a temporary name, and every record in it has a checksum that also covers
// that Name (entry.go). So nothing needs a lock or a sync: whatever is missing, torn, damaged or
// misplaced is a miss, and no failure here is a query's.
//
// Entries are evicted in the order of their last use, with a handicap by Priority (evict.go). That
// time is each file's modification time, which is how processes learn of one another's use.
package disk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
)

const (
	// The default size is 1/defaultDivisor of the space that would be free without the cache.
	defaultDivisor = 10
	// Nothing is written that would leave less than 1/spareDivisor of the disk, or maxSpareBytes, free.
	spareDivisor, maxSpareBytes = 20, 1 << 30
	// The list of entries takes entryMemory for each, and at most 1/memoryDivisor of the budget.
	entryMemory, memoryDivisor = 200, 32
	// After a write fails, none is tried for writePause.
	writePause = time.Minute
)

// Config sets up a cache.
type Config struct {
	// Dir is made if it is missing. The cache touches nothing in it but its own folder.
	Dir string
	// Size is the most bytes to keep. Zero means a share of what is free.
	Size int64
	// Memory is charged for the list of entries, and for bytes that wait to be written.
	Memory *memory.Account
	// KeepsTiny makes anything worth an entry. It is for tests.
	KeepsTiny bool
}

// A Cache is safe for concurrent use. A nil Cache remembers nothing.
type Cache struct {
	root       string
	size       int64
	memory     *memory.Account
	maxEntries int
	keepsTiny  bool
	behind     writeBehind

	hits, misses atomic.Uint64
	// failed is when a write last did, in nanoseconds since 1970.
	failed atomic.Int64

	// mu also guards the folders' entries.
	mu             sync.Mutex
	folders        map[string]*Folder // by name
	capacity, used int64
	entries        int
	// No entry ranks below lowestRank. While the cache is full, that spares most searches for one to evict.
	lowestRank int64
}

// Root returns the folder that a cache makes in a Config's Dir.
func Root(dir string) string { return filepath.Join(dir, "cache-entries") }

// Open returns the cache in a folder, which it keeps tidy until ctx ends. It fails if the folder
// cannot be made, or is another account's.
func Open(ctx context.Context, config Config) (*Cache, error) {
	c := &Cache{
		root: Root(config.Dir), size: config.Size, memory: config.Memory.Child(),
		maxEntries: int(min(config.Memory.Limit()/memoryDivisor/entryMemory, math.MaxInt32)),
		keepsTiny:  config.KeepsTiny,
		folders:    map[string]*Folder{},
	}
	if err := c.makeRoot(); err != nil {
		return nil, err
	}
	salt() // an upgrade may replace the program's file later
	c.setCapacity()
	go c.tidyUntil(ctx)
	return c, nil
}

// makeRoot makes sure that the cache's folder exists, and that only this account can enter it.
func (c *Cache) makeRoot() error {
	const private = 0o700
	if err := os.MkdirAll(c.root, private); err != nil {
		return err
	}
	info, err := os.Lstat(c.root)
	switch {
	case err != nil:
		return err
	case !info.IsDir() || !isOurs(info):
		return fmt.Errorf("%s is a link, or belongs to another account", c.root)
	case info.Mode().Perm()&^private != 0:
		return os.Chmod(c.root, private)
	default:
		return nil
	}
}

func isOurs(info fs.FileInfo) bool { return int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid() }

// space returns the free and total bytes of the cache's disk, or zeros if it cannot tell.
func (c *Cache) space() (free, total int64) {
	var stat unix.Statfs_t
	if unix.Statfs(c.root, &stat) != nil {
		return 0, 0
	}
	block := uint64(stat.Bsize)
	return int64(stat.Bavail * block), int64(stat.Blocks * block)
}

func (c *Cache) setCapacity() {
	free, _ := c.space()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.capacity = cmp.Or(c.size, (free+c.used)/defaultDivisor)
}

// ErrNoRoom means that an entry was not written because the cache is full.
var ErrNoRoom = fault.Exhausted.Errorf("the disk cache has no room; see --disk-cache-size")

var errCannotWrite = fault.Exhausted.Errorf("the disk cache cannot be written; the server's log says why")

// checkDisk fails if some bytes would leave too little of the disk for tables and temporary files.
func (c *Cache) checkDisk(bytes int64) error {
	if err := c.makeRoot(); err != nil {
		return c.fail(err)
	}
	if free, total := c.space(); free-bytes < min(total/spareDivisor, maxSpareBytes) {
		return c.fail(errors.New("its disk is nearly full"))
	}
	return nil
}

// isPaused reports whether a write has failed lately.
func (c *Cache) isPaused() bool { return time.Since(time.Unix(0, c.failed.Load())) < writePause }

// fail logs a failure to write, pauses writing, and returns an error that a user may see.
func (c *Cache) fail(err error) error {
	if !c.isPaused() {
		c.failed.Store(time.Now().UnixNano())
		slog.Warn("cannot write to the disk cache", "error", err)
	}
	return errCannotWrite
}

// Usage is a cache's size, and how often an entry that was wanted could be opened.
type Usage struct {
	Bytes        int64
	Hits, Misses uint64
}

// Usage returns the cache's counts so far.
func (c *Cache) Usage() Usage {
	if c == nil {
		return Usage{}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return Usage{c.used, c.hits.Load(), c.misses.Load()}
}
