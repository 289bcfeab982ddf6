package session

import (
	"cmp"
	"context"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/internal/activity"
	"github.com/shearwater-sql/shearwater/internal/auth"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/ident"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

const (
	// A table is compacted after every insertsPerCompaction inserts.
	insertsPerCompaction = 50
	// After each compaction the compactor rests for restFactor times as long.
	restFactor = 4
)

// A compactor merges the small files of the tables that this server inserts into, in the background and one
// table at a time. Each compaction is a call of optimize, and is listed and admitted like any other.
// A nil compactor does nothing.
type compactor struct {
	service *Service

	mu     sync.Mutex
	tables map[catalog.Address]*tableActivity
	// due are the tables that wait their turn. A goroutine is working on them unless it is empty.
	due []catalog.Address
}

type tableActivity struct {
	inserts int
	// rewrites counts the running statements that remove files, with which a compaction would conflict.
	rewrites int
	isDue    bool
	// stop is set while the table is being compacted. It returns when that has ended.
	stop func()
}

// watch records that a write is running, until end is called with its outcome.
func (c *compactor) watch(write *plan.Write) (end func(error)) {
	if c == nil || write.OnlySmallFiles {
		return func(error) {}
	}
	if write.Kind == plan.Insert && !write.ReplacePartitions && write.ReplaceWhere == nil || write.Kind == plan.Create {
		return func(err error) {
			if err == nil {
				c.update(write.Target, func(t *tableActivity) { t.inserts++ })
			}
		}
	}
	var stop func()
	c.update(write.Target, func(t *tableActivity) { t.rewrites, stop = t.rewrites+1, t.stop })
	if stop != nil {
		stop()
	}
	return func(err error) {
		c.update(write.Target, func(t *tableActivity) {
			if t.rewrites--; err == nil && write.Kind == plan.Drop {
				t.inserts = 0
			}
		})
	}
}

// update changes what is known of a table, and queues it if it is then due.
func (c *compactor) update(table catalog.Address, change func(*tableActivity)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := cmp.Or(c.tables[table], new(tableActivity))
	c.tables[table] = t
	change(t)
	switch {
	case t.isDue || t.rewrites > 0:
	case t.inserts == 0:
		delete(c.tables, table)
	case t.inserts >= insertsPerCompaction:
		t.isDue = true
		if c.due = append(c.due, table); len(c.due) == 1 {
			go c.work(table)
		}
	}
}

func (c *compactor) work(table catalog.Address) {
	for more := true; more; {
		began := time.Now()
		c.compactUnlessRewritten(table)
		time.Sleep(min(restFactor*time.Since(began), time.Minute))
		// The table is still first in due, so that queueing it again starts no other goroutine.
		c.update(table, func(t *tableActivity) { t.isDue = false })
		c.mu.Lock()
		if c.due = c.due[1:]; len(c.due) > 0 {
			table = c.due[0]
		} else {
			more = false
		}
		c.mu.Unlock()
	}
}

func (c *compactor) compactUnlessRewritten(table catalog.Address) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	ended := make(chan struct{})
	defer close(ended)
	inserts := 0
	c.update(table, func(t *tableActivity) {
		if t.rewrites == 0 {
			inserts, t.inserts = t.inserts, 0
			t.stop = func() { cancel(); <-ended }
		}
	})
	if inserts == 0 {
		return
	}
	err := c.compact(ctx, table.Name)
	c.update(table, func(t *tableActivity) {
		if t.stop = nil; ctx.Err() != nil {
			t.inserts += inserts
		}
	})
	kind := fault.KindOf(err)
	if err != nil && ctx.Err() == nil && kind != fault.NotFound && kind != fault.Unavailable {
		slog.Warn("cannot merge a table's small files", "table", table.Name.String(), "error", err)
	}
}

func (c *compactor) compact(ctx context.Context, name catalog.TableName) (err error) {
	quoted := strings.ReplaceAll(ident.Quote(name.Schema)+"."+ident.Quote(name.Table), "'", "''")
	sql := "CALL optimize('" + quoted + "') -- automatic, of small files only"
	session := &Session{service: c.service, authenticator: auth.Trust{}, identity: auth.Identity{Name: "shearwater"}}
	call, err := session.Begin(ctx, Request{Kind: activity.Write, SQL: sql})
	if err != nil {
		return err
	}
	defer call.End(&err)
	planning := call.plannerSession()
	portal, err := call.newPortal(planning, func() (*plan.Statement, error) {
		planned, err := call.plan(&Statement{SQL: sql}, planning)
		if err == nil {
			planned.Root.(*plan.Write).OnlySmallFiles = true
		}
		return planned, err
	})
	if err == nil {
		_, err = portal.Exec()
	}
	return err
}
