package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/catalog/listing"
	"github.com/shearwater-sql/shearwater/internal/arrowio"
	"github.com/shearwater-sql/shearwater/internal/auth"
	"github.com/shearwater-sql/shearwater/internal/cache"
	"github.com/shearwater-sql/shearwater/internal/config"
	"github.com/shearwater-sql/shearwater/internal/daemon"
	"github.com/shearwater-sql/shearwater/internal/ident"
	"github.com/shearwater-sql/shearwater/internal/instance"
	"github.com/shearwater-sql/shearwater/internal/load"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/result"
	"github.com/shearwater-sql/shearwater/internal/session"
	"github.com/shearwater-sql/shearwater/internal/storage"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

// tableOpener reads a folder as a query of it would.
func tableOpener(budget *memory.Account) load.TableOpener {
	return func(ctx context.Context, root string, declared map[string]*types.Type) (*load.Table, error) {
		name := storage.Base(root)
		opened, err := openWithin(ctx, settingsFor(name, root, declared), budget)
		if err != nil {
			return nil, err
		}
		snapshot, err := opened.Catalog.Snapshot(ctx, catalog.TableName{Schema: catalog.Schema, Table: name})
		if errors.Is(err, listing.ErrNameFormat) {
			// Given to load, that flag would be about the target.
			return nil, fmt.Errorf("%s must first be exported with the query command, which says: %w", root, err)
		} else if err != nil {
			return nil, err
		}
		sql := "SELECT * FROM " + ident.Quote(name)
		var described session.Description
		err = withPortal(ctx, opened.Sessions, sql, func(portal *session.Portal) error {
			described = portal.Describe()
			return nil
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", root, err)
		}

		table := &load.Table{Snapshot: snapshot}
		table.Read = func(ctx context.Context, use func(*memory.Arena, *vector.Batch) error) error {
			arena := memory.NewArena(budget)
			defer arena.Close()
			schema := arrowio.Schema(described.Fields)
			sink := result.ArrowSink(func(record arrow.RecordBatch) error {
				defer record.Release()
				defer arena.Reset()
				if !record.Schema().Equal(schema) {
					return fmt.Errorf("%s: %w", root, session.ErrColumnsChanged)
				}
				batch, err := arrowio.PartOf(record, table.Fields).Decode(arena)
				if err != nil {
					return err
				}
				return use(arena, batch)
			})
			return withPortal(ctx, opened.Sessions, sql, func(portal *session.Portal) error {
				return portal.Query(sink)
			})
		}
		table.Fields, err = arrowio.Fields(arrowio.Schema(described.Fields))
		return table, err
	}
}

// withPortal plans a query in a session of its own, and lends it to use.
func withPortal(
	ctx context.Context, sessions *session.Service, sql string, use func(*session.Portal) error,
) (err error) {
	reader, err := sessions.Login(ctx, auth.Credentials{}, nil)
	if err != nil {
		return err
	}
	call, err := reader.Begin(ctx, session.Request{Kind: session.ReadRequest, SQL: sql})
	if err != nil {
		return err
	}
	defer call.End(&err)
	portal, err := call.Plan(session.Statement{SQL: sql})
	if err != nil {
		return err
	}
	return use(portal)
}

// settingsFor returns the settings that serve the folder root as one table, with some columns' types declared.
func settingsFor(name, root string, declared map[string]*types.Type) config.Engine {
	typeNames := map[string]string{}
	for column, t := range declared {
		typeNames[column] = t.String()
	}
	return config.Engine{
		Tables: map[string]string{name: root},
		Types:  map[string]map[string]string{catalog.Schema + "." + name: typeNames},
	}
}

// openWithin returns an instance that shares a budget with the rest of the load, and caches no data.
func openWithin(ctx context.Context, settings config.Engine, budget *memory.Account) (*instance.Instance, error) {
	c, err := instance.FromSettings(settings, "", newStore())
	if err != nil {
		return nil, err
	}
	c.Memory = budget
	c.Catalog.Memory = budget
	c.Catalog.Cache = cache.New(budget, 0)
	c.Workers = daemon.UseCores(0)
	c.Sessions.Auth = auth.Trust{}
	return instance.Open(ctx, c)
}
