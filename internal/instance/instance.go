// Package instance assembles a running Shearwater: a catalog, an engine, and the session
// service in front of them. The server, the command line and the tests all use Open.
//
// It changes nothing global, so one process can hold many instances; the process's own
// tuning is in package daemon. It is given its store, and so links no cloud SDK.
package instance

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/catalog/delta"
	"github.com/shearwater-sql/shearwater/catalog/iceberg"
	"github.com/shearwater-sql/shearwater/internal/exec"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/session"
	"github.com/shearwater-sql/shearwater/internal/storage"
)

// Config describes an instance.
type Config struct {
	// Catalog says where the tables are, and has the cache. Without Formats, all are read.
	Catalog catalog.Config
	// Sessions says who may run statements, and within what limits.
	Sessions session.Config
	// Memory is the budget that queries share with the cache.
	Memory *memory.Account
	// Workers is how many cores to use; zero means all.
	Workers int
	// WorkerBytes is as in exec.Config.
	WorkerBytes int64
	// TempDir holds the rows that are spilled; empty means os.TempDir.
	TempDir string
	// TempBytes is as in exec.Config.
	TempBytes int64
	// WarmCache fills the cache with the columns in use while no query is running.
	WarmCache bool
	// BackgroundRequests is as in exec.Config.
	BackgroundRequests int
	// BatchRows and SpillBytes are as in exec.Config. Tests set them.
	BatchRows  int
	SpillBytes int64
}

// An Instance serves one catalog. It is safe for concurrent use.
type Instance struct {
	// Sessions is the only way to run a statement.
	Sessions *session.Service
	// Catalog has every table, under no user's policy. It is for the operator's checks and
	// metrics: a front end is given only Sessions.
	Catalog *catalog.Catalog

	engine *exec.Engine
}

// Open lists the tables, and returns an instance whose background work lasts until ctx ends.
func Open(ctx context.Context, config Config) (*Instance, error) {
	tables, err := openCatalog(ctx, config.Catalog)
	if err != nil {
		return nil, err
	}
	engineConfig := exec.Config{
		Memory: config.Memory, Workers: config.Workers, WorkerBytes: config.WorkerBytes, TempDir: config.TempDir,
		Metadata: tables.Residents(), TempBytes: config.TempBytes, BackgroundRequests: config.BackgroundRequests,
		BatchRows: config.BatchRows, SpillBytes: config.SpillBytes,
	}
	if config.WarmCache {
		engineConfig.Warm = config.Catalog.Cache
	}
	engine := exec.New(engineConfig)
	sessions, err := session.NewService(tables, engine, config.Sessions)
	if err != nil {
		return nil, err
	}
	return &Instance{Sessions: sessions, Catalog: tables, engine: engine}, nil
}

// AwaitWarm returns once there is nothing left to bring into the cache.
func (i *Instance) AwaitWarm() {
	i.engine.AwaitWarm()
	i.Catalog.Disk().Flush()
}

// IsWarming reports whether the caches are being filled, or an index built, in the background.
func (i *Instance) IsWarming() bool { return i.engine.IsWarming() }

func tableFormats(store storage.Store) map[catalog.TableFormat]func(root string) catalog.TableLog {
	return map[catalog.TableFormat]func(root string) catalog.TableLog{
		catalog.Iceberg: iceberg.New,
		catalog.Delta:   func(root string) catalog.TableLog { return delta.NewLog(store, root) },
	}
}

func openCatalog(ctx context.Context, config catalog.Config) (*catalog.Catalog, error) {
	if config.Formats == nil {
		config.Formats = tableFormats(config.Store)
	}
	tables, err := catalog.Open(ctx, config)
	if err != nil {
		return nil, err
	}
	check := tables.NameChecker(ctx)
	return tables, cmp.Or(
		checkNames(check, "types", config.Types),
		checkNames(check, "table-formats", config.TableFormats),
	)
}

// checkNames refuses a section of the settings that names a table which does not exist.
func checkNames[V any](check func(catalog.TableName) error, section string, byTable map[string]V) error {
	for _, table := range slices.Sorted(maps.Keys(byTable)) {
		err := check(catalog.ParseTableName(table))
		if fault.KindOf(err) == fault.NotFound {
			return fmt.Errorf("%s: table %q: %w", section, table, err)
		}
		if err != nil {
			slog.Warn("cannot tell whether a table in the settings exists",
				"section", section, "table", table, "error", err)
		}
	}
	return nil
}
