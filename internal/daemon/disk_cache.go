package daemon

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/internal/cache/disk"
	"github.com/shearwater-sql/shearwater/internal/config"
	"github.com/shearwater-sql/shearwater/internal/storage"
)

// withDefaultCacheDir gives a server's settings the user's cache folder, if they name no other.
func withDefaultCacheDir(settings config.Engine) config.Engine {
	if settings.CacheDir == "" && hasDiskCacheSize(settings) {
		dir, err := os.UserCacheDir()
		if err != nil {
			slog.Warn("running without a disk cache; give --cache-dir", "error", err)
			return settings
		}
		settings.CacheDir = config.Path(filepath.Join(dir, "shearwater"))
	}
	return settings
}

func hasDiskCacheSize(settings config.Engine) bool {
	return !settings.DiskCacheSize.Given || settings.DiskCacheSize.Bytes > 0
}

// openDiskCache returns the disk cache that the settings describe, or nil. One that cannot be used costs only
// speed, so that is logged and is no error.
func openDiskCache(ctx context.Context, settings config.Engine, tables catalog.Config) *disk.Cache {
	if settings.CacheDir == "" || !hasDiskCacheSize(settings) {
		return nil
	}
	var opened *disk.Cache
	dir, err := filepath.Abs(string(settings.CacheDir))
	if err == nil {
		err = checkApart(disk.Root(dir), tables)
	}
	if err == nil {
		opened, err = disk.Open(ctx, disk.Config{Dir: dir, Size: settings.DiskCacheSize.Bytes, Memory: tables.Memory})
	}
	if err != nil {
		slog.Warn("running without a disk cache; give another --cache-dir", "error", err)
	}
	return opened
}

// checkApart fails if a folder, which need not exist, is within one that is served.
func checkApart(dir string, tables catalog.Config) error {
	served := slices.AppendSeq(slices.Collect(maps.Values(tables.Tables)), maps.Values(tables.Schemas))
	var above []os.FileInfo
	for path := dir; ; path = filepath.Dir(path) {
		// Links are resolved, so that the folders above are the real ones.
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			path = resolved
		}
		if info, err := os.Stat(path); err == nil {
			above = append(above, info)
		}
		if path == filepath.Dir(path) {
			break
		}
	}
	for _, location := range append(served, tables.Root) {
		if storage.IsURL(location) {
			continue
		}
		info, err := os.Stat(location)
		if err == nil && slices.ContainsFunc(above, func(other os.FileInfo) bool { return os.SameFile(info, other) }) {
			return fmt.Errorf("%s is within %s, which is served", dir, location)
		}
	}
	return nil
}
