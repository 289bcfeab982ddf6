package catalog

import (
	"context"
	"slices"

	"github.com/shearwater-sql/shearwater/catalog/listing"
	"github.com/shearwater-sql/shearwater/catalog/refresh"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/parallel"
	"github.com/shearwater-sql/shearwater/internal/storage"
)

// isEmpty reports whether the table's folder holds no table yet, or none any more:
// it has no files, or a log with no commit. One that cannot be read counts as a
// table, so that a query can say what is wrong.
func (t *table) isEmpty(ctx context.Context) bool {
	if t.conflict != nil {
		return false
	}
	empty, err := t.emptiness.Get(ctx)
	return empty && err == nil
}

// withoutEmpty removes the names of empty tables.
func withoutEmpty(ctx context.Context, names []string, tables map[string]*table) []string {
	// A panic has been logged, and its table stays.
	_ = parallel.All(len(names), listing.Concurrency, func(i int) error {
		if tables[names[i]].isEmpty(ctx) {
			names[i] = ""
		}
		return nil
	})
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// listEmptiness is the listing behind isEmpty, which is far cheaper than a snapshot.
func (t *table) listEmptiness(ctx context.Context, watch storage.Watch) (refresh.Listing[bool], error) {
	root, err := watch.Stat(ctx, t.path)
	if err != nil {
		return nil, err
	}
	empty, err := listing.IsEmpty(ctx, watch, root, func() (bool, error) { return t.isLogEmpty(ctx, watch) })
	if err != nil {
		return nil, err
	}
	return refresh.FullReload[bool](func(context.Context) (bool, error) { return empty, nil }), nil
}

// isLogEmpty reports whether the table's Delta log has no live table.
func (t *table) isLogEmpty(ctx context.Context, watch storage.Watch) (bool, error) {
	if open := t.Formats[Delta]; t.probedLog == nil && open != nil {
		t.probedLog = open(t.path)
	}
	if t.probedLog != nil && t.probedLog.IsLive(ctx, watch) {
		if others, err := listing.FormatsBesideDelta(ctx, watch, t.path); others == nil && err == nil {
			return false, nil
		}
	}
	_, err := t.snapshot(ctx)
	if fault.KindOf(err) == fault.NotFound {
		return true, nil
	}
	return false, err
}
