// Package sqltest tests the planner and the engine together, from SQL text to
// rows, over Parquet files that the tests write.
//
// Its premise is that settings never change an answer. Whether pruning is on,
// how many workers run, how large a batch is and whether operators spill are
// varied, and the rows must agree with each other and with an answer that does
// not come from the engine: a naive filter's, or PostgreSQL's.
package sqltest

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/catalog/delta"
	"github.com/shearwater-sql/shearwater/internal/auth"
	"github.com/shearwater-sql/shearwater/internal/cache"
	"github.com/shearwater-sql/shearwater/internal/cache/disk"
	"github.com/shearwater-sql/shearwater/internal/exec/explain"
	"github.com/shearwater-sql/shearwater/internal/instance"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/optimization"
	"github.com/shearwater-sql/shearwater/internal/result"
	"github.com/shearwater-sql/shearwater/internal/session"
	"github.com/shearwater-sql/shearwater/internal/storage"
	"github.com/shearwater-sql/shearwater/internal/storage/storagetest"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// Settings are those of an engine. Zero means one worker, 1 GiB and no cache.
type Settings struct {
	Workers, BatchRows                  int
	NoPruning, Writable, Warm           bool
	SpillBytes, MemoryLimit, CacheBytes int64
	// Compact is as in session.Config.
	Compact bool
	// DiskDir, unless empty, has a disk cache, of DiskBytes if that is positive. OnDisk gives each database its own.
	DiskDir   string
	DiskBytes int64
	OnDisk    bool
	// Remote has the files read as if they were in an object store, with BackgroundRequests if that is positive.
	Remote             bool
	BackgroundRequests int
	// MetadataBytes, if positive, is a budget of the catalog's own.
	MetadataBytes int64
	// Disabled are switched off. NoPruning is short for optimization.Pruning among them.
	Disabled optimization.Disabled
	// Policy is what the user may see; nil shows everything.
	Policy catalog.Policy
	// AfterPlanning is as in session.Config.
	AfterPlanning func(*plan.Statement)
	// Types are declared, by table and column.
	Types map[string]map[string]*types.Type
}

// runs is how often a query must run to meet all that the settings do: its second
// run fills a cache, and its third reads from that.
func (s Settings) runs() int {
	if s.CacheBytes > 0 {
		return 3
	}
	return 1
}

// A Database serves a folder in process.
type Database struct {
	// Zone is the session's time zone; nil means UTC.
	Zone *time.Location
	// Parameters are given to every statement.
	Parameters []*vector.Vector

	// Affected is the count of the last write.
	Affected int64

	// Store counts nothing if the database is writable.
	Store  *storagetest.Counting
	Budget *memory.Account

	t        testing.TB
	instance *instance.Instance
	catalog  *catalog.Catalog
	cache    *cache.Cache
}

// A remoteStore has local files, and says that they are remote.
type remoteStore struct{ storage.Local }

func (remoteStore) IsRemote(storage.Object) bool { return true }

// Open serves the tables that are in dir now.
func Open(t testing.TB, dir string, s Settings) *Database {
	t.Helper()
	db := &Database{
		Store:  &storagetest.Counting{Store: storage.Local{}},
		Budget: memory.NewBudget(cmp.Or(s.MemoryLimit, 1<<30)), t: t,
	}
	if s.Remote {
		db.Store.Store = remoteStore{}
	}
	if s.CacheBytes > 0 {
		db.cache = cache.New(db.Budget, s.CacheBytes)
	}
	if s.NoPruning {
		s.Disabled = append(slices.Clip(s.Disabled), optimization.Pruning)
	}
	config := instance.Config{
		Catalog: catalog.Config{Store: db.Store, Root: dir, Types: s.Types, Cache: db.cache, Writable: s.Writable},
		Sessions: session.Config{
			Auth: auth.Trust{Policy: s.Policy}, Disabled: s.Disabled,
			NoSystemSchema: true, Compact: s.Compact, AfterPlanning: s.AfterPlanning,
		},
		Memory: db.Budget, Workers: max(s.Workers, 1), BatchRows: s.BatchRows, SpillBytes: s.SpillBytes,
		WarmCache: s.Warm, BackgroundRequests: cmp.Or(s.BackgroundRequests, math.MaxInt32),
	}
	// No test has an Iceberg table, and some have files that would be taken for its metadata.
	config.Catalog.Formats = map[catalog.TableFormat]func(string) catalog.TableLog{
		catalog.Delta: func(root string) catalog.TableLog { return delta.NewLog(db.Store, root) },
	}
	if s.MetadataBytes > 0 {
		config.Catalog.Memory = memory.NewBudget(s.MetadataBytes)
	}
	if s.OnDisk {
		s.DiskDir = t.TempDir()
	}
	var err error
	if s.DiskDir != "" {
		config.Catalog.Disk, err = disk.Open(t.Context(), disk.Config{
			Dir: s.DiskDir, Size: s.DiskBytes, Memory: db.Budget, KeepsTiny: true,
		})
		must(t, err)
	}
	if s.Writable {
		config.Catalog.Store = storage.Local{}
	}
	db.instance, err = instance.Open(t.Context(), config)
	must(t, err)
	db.catalog = db.instance.Catalog
	return db
}

// withPortal plans sql in a session of its own, in the database's Zone, and lends it to use.
func (db *Database) withPortal(ctx context.Context, sql string, use func(*session.Portal) error) (err error) {
	s, err := db.instance.Sessions.Login(db.t.Context(), auth.Credentials{}, nil)
	must(db.t, err)
	s.Settings.Zone = db.Zone
	call, err := s.Begin(ctx, session.Request{Kind: session.ReadRequest, SQL: sql})
	if err != nil {
		return err
	}
	defer call.End(&err)
	portal, err := call.Plan(session.Statement{SQL: sql, Parameters: db.Parameters})
	if err != nil {
		return err
	}
	return use(portal)
}

// Stream runs sql in a session of its own, and lends each record of its result to use.
// Without a cache, it fails the test if the query leaves anything charged to the budget.
func (db *Database) Stream(ctx context.Context, sql string, use func(arrow.RecordBatch) error) error {
	sink := result.ArrowSink(func(record arrow.RecordBatch) error {
		defer record.Release()
		return use(record)
	})
	err := db.withPortal(ctx, sql, func(portal *session.Portal) error {
		if portal.Describe().Kind == session.QueryStatement {
			return portal.Query(sink)
		}
		done, err := portal.Exec()
		db.Affected = done.RowsAffected
		return err
	})
	db.instance.AwaitWarm()
	if used := db.Budget.Used(); db.cache == nil && used != 0 {
		db.t.Errorf("%d bytes are still charged after %.200s", used, sql)
	}
	return err
}

// Query returns the rows of sql, each as Line formats it.
func (db *Database) Query(sql string) (rows []string, err error) {
	err = db.Stream(db.t.Context(), sql, func(record arrow.RecordBatch) error {
		for row := range int(record.NumRows()) {
			rows = append(rows, Line(record.Columns(), row))
		}
		return nil
	})
	return rows, err
}

// Rows is Query that fails the test on an error.
func (db *Database) Rows(sql string) []string {
	db.t.Helper()
	rows, err := db.Query(sql)
	if err != nil {
		db.t.Fatalf("%.2000s\n%v", sql, err)
	}
	return rows
}

// Analyze returns what EXPLAIN ANALYZE says of the only scan of sql.
func (db *Database) Analyze(sql string) explain.ScanStats {
	db.t.Helper()
	var analysis struct{ Scans []explain.ScanStats }
	must(db.t, json.Unmarshal([]byte(db.Rows("EXPLAIN (ANALYZE, FORMAT JSON) " + sql)[0]), &analysis))
	if len(analysis.Scans) == 0 {
		return explain.ScanStats{} // the planner saw that no row can match
	}
	return analysis.Scans[0]
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
