package cli

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"

	"github.com/shearwater-sql/shearwater/internal/cache"
	"github.com/shearwater-sql/shearwater/internal/config"
	"github.com/shearwater-sql/shearwater/internal/exec"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/planner"
	"github.com/shearwater-sql/shearwater/server"
)

const (
	// programBytes is resident apart from the heap: code, all of which the system
	// may map at once, and the C parser's memory.
	programBytes = 88 << 20
	// The collector's limit is soft: queries go on allocating while it marks. So one
	// overshootShare of what is left, up to maxOvershootBytes, is kept clear of it.
	overshootShare    = 8
	maxOvershootBytes = 256 << 20
	// budgetPercent of the heap goes to queries and caches. The rest is
	// for garbage, and for what is too small to be charged.
	budgetPercent   = 85
	minMemoryLimit  = 128 << 20
	maxBallastBytes = 64 << 20
)

// ballast makes the heap look larger than it is. The collector runs when the
// heap has doubled, which for a small one is constantly, and each run empties
// the buffer pools. Its pages are never touched, so they take no memory.
var ballast []byte //nolint:unused // it only has to be reachable

// cores returns how many there are to compute on, and has Go run one more thread.
// While all of its threads compute, it looks at the network only every 10 ms.
var cores = sync.OnceValue(func() int { return runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 1) })

// openEngine applies the memory limit to the process, and opens the tables in root.
func openEngine(ctx context.Context, settings config.Engine, root string) (server.Config, error) {
	go planner.Prime()
	limit, cacheBytes, err := sizes(settings)
	if err != nil {
		return server.Config{}, err
	}
	// Otherwise the first query to spill would be the one to find out.
	if settings.TempDir != "" {
		if info, err := os.Stat(string(settings.TempDir)); err != nil || !info.IsDir() {
			return server.Config{}, fmt.Errorf("temp-dir %s is not a folder", settings.TempDir)
		}
	}
	heap := limit - programBytes
	heap -= min(heap/overshootShare, maxOvershootBytes)
	ballastBytes := min(maxBallastBytes, heap/16)
	ballast = make([]byte, ballastBytes)
	debug.SetMemoryLimit(heap + ballastBytes)

	budget := memory.NewBudget(heap / 100 * budgetPercent)
	remembered := cache.New(budget, cacheBytes)
	paceCollector(remembered)
	opened, err := openCatalog(ctx, settings, root, budget, remembered)
	if err != nil {
		return server.Config{}, err
	}
	engine := exec.New(exec.Config{Memory: budget, Workers: cores(), Warm: remembered, NoPruning: settings.NoPruning, TempDir: string(settings.TempDir)})
	return server.Config{Catalog: opened, Engine: engine}, nil
}

func sizes(settings config.Engine) (limit, cacheBytes int64, err error) {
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
