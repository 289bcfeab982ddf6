package instance

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/internal/config"
	"github.com/shearwater-sql/shearwater/internal/optimization"
	"github.com/shearwater-sql/shearwater/internal/storage"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/planner/bind"
)

// FromSettings returns the part of a Config that an operator's settings decide: the tables in
// root and those that the settings name, each mounted in store. The caller adds memory,
// a cache and an authenticator.
func FromSettings(settings config.Engine, root string, store *storage.Router) (Config, error) {
	declared, err := declaredTypes(settings.Types)
	if err != nil {
		return Config{}, err
	}
	tables := catalog.Config{
		Store: store, Types: declared, TableFormats: settings.TableFormats, Configured: configuredTables(settings),
		Writable: settings.Writable, MaxStaleness: settings.MaxStaleness,
	}
	if tables.Root, err = store.Mount(root); err != nil {
		return Config{}, err
	}
	if tables.Tables, err = mountAll(store, settings.Tables); err != nil {
		return Config{}, err
	}
	if tables.Schemas, err = mountAll(store, settings.Schemas); err != nil {
		return Config{}, err
	}
	c := Config{
		Catalog: tables, TempDir: string(settings.TempDir), BackgroundRequests: int(settings.BackgroundRequests),
	}
	if settings.TempLimit.Given {
		c.TempBytes = max(settings.TempLimit.Bytes, 1)
	}
	if settings.NoPruning {
		c.Sessions.Disabled = optimization.Disabled{optimization.Pruning}
	}
	return c, nil
}

// mountAll returns the path in store of each named location.
func mountAll(store *storage.Router, locations map[string]string) (paths map[string]string, err error) {
	paths = map[string]string{}
	for name, location := range locations {
		if paths[name], err = store.Mount(location); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

// configuredTables returns the tables that have declared types, a format or a grant.
func configuredTables(settings config.Engine) map[catalog.TableName]bool {
	configured := map[catalog.TableName]bool{}
	typed := slices.Collect(maps.Keys(settings.Types))
	formatted := slices.Collect(maps.Keys(settings.TableFormats))
	for _, table := range slices.Concat(typed, formatted, settings.Granted) {
		configured[catalog.ParseTableName(table)] = true
	}
	return configured
}

// declaredTypes parses the names of the types that the settings give to columns.
func declaredTypes(names map[string]map[string]string) (map[string]map[string]*types.Type, error) {
	declared := map[string]map[string]*types.Type{}
	for _, key := range slices.Sorted(maps.Keys(names)) {
		table := catalog.ParseTableName(key).String()
		columns := slices.Sorted(maps.Keys(names[key]))
		if declared[table] != nil {
			return nil, fmt.Errorf("types: table %q is named twice", table)
		}
		declared[table] = map[string]*types.Type{}
		for i, column := range columns {
			isSame := func(other string) bool { return strings.EqualFold(column, other) }
			if slices.ContainsFunc(columns[:i], isSame) {
				return nil, fmt.Errorf("types: table %q: column %q is named twice", key, column)
			}
			t, err := bind.Type(names[key][column])
			if err != nil {
				return nil, fmt.Errorf("types: table %q: column %q: %w", key, column, err)
			}
			declared[table][column] = t
		}
	}
	return declared, nil
}
