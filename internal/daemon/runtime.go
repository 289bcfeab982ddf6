package daemon

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"

	"github.com/shearwater-sql/shearwater/internal/cache"
	"github.com/shearwater-sql/shearwater/internal/config"
	"github.com/shearwater-sql/shearwater/internal/instance"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/storage"
)

const (
	// budgetPercent of the heap goes to queries and caches. The rest is
	// for garbage, and for what is too small to be charged.
	budgetPercent  = 85
	minMemoryLimit = 128 << 20
)

const maxThreads = 1024

// workerBytes has room for a page of each of a few columns, a hash table and staged rows.
const workerBytes = 24 << 20

var allCores = runtime.GOMAXPROCS(0)

// UseCores returns how many cores queries may use, given the setting, and sets GOMAXPROCS to one more.
// Without a spare thread, Go polls the network only every 10 ms while queries compute. Workers beyond the
// machine's cores share threads, since the system would only switch between more.
func UseCores(threads uint) int {
	cores := cmp.Or(int(threads), allCores)
	runtime.GOMAXPROCS(min(cores, allCores) + 1)
	return cores
}

// Configure applies the settings' memory limit to the process, and returns the config of an
// instance that uses all of the process's memory and cores. It lacks only an authenticator.
func Configure(
	ctx context.Context, settings config.Engine, root string, store *storage.Router,
) (instance.Config, error) {
	limit, cacheBytes, err := MemorySizes(settings)
	if err != nil {
		return instance.Config{}, err
	}
	if settings.Threads > maxThreads {
		return instance.Config{}, fmt.Errorf("--threads must be at most %d", maxThreads)
	}
	// Otherwise the first query to spill would be the one to find out.
	if settings.TempDir != "" {
		if info, err := os.Stat(string(settings.TempDir)); err != nil || !info.IsDir() {
			return instance.Config{}, fmt.Errorf("temp-dir %s is not a folder", settings.TempDir)
		}
	}
	c, err := instance.FromSettings(settings, root, store)
	if err != nil {
		return instance.Config{}, err
	}
	heap := limitHeap(limit)
	c.Memory = memory.NewBudget(heap / 100 * budgetPercent)
	c.Catalog.Memory = c.Memory
	c.Catalog.Cache = cache.New(c.Memory, cacheBytes)
	if cacheBytes > 0 {
		c.Catalog.Disk = openDiskCache(ctx, settings, c.Catalog)
	}
	c.WarmCache = true
	c.Workers, c.WorkerBytes = UseCores(settings.Threads), workerBytes
	pacer{c.Catalog.Cache, heap}.start()
	return c, nil
}

// MemorySizes returns the process's memory limit and the cache's size, with their defaults applied.
func MemorySizes(settings config.Engine) (limit, cacheBytes int64, err error) {
	limit = settings.MemoryLimit.Bytes
	if !settings.MemoryLimit.Given {
		available, err := memlimit.FromSystem()
		if err != nil {
			return 0, 0, fmt.Errorf("cannot tell how much memory there is; give --memory-limit: %w", err)
		}
		if allowed, err := memlimit.FromCgroup(); err == nil {
			available = min(available, allowed)
		}
		limit = int64(available / 2)
	}
	switch {
	case limit < minMemoryLimit:
		return 0, 0, fmt.Errorf("--memory-limit must be at least %s", humanize.IBytes(minMemoryLimit))
	case !settings.CacheSize.Given:
		return limit, limit / 2, nil
	case settings.CacheSize.Bytes > limit:
		return 0, 0, fmt.Errorf("--cache-size is more than the memory limit of %s", humanize.IBytes(uint64(limit)))
	default:
		return limit, settings.CacheSize.Bytes, nil
	}
}
