package listing

import (
	"context"

	"github.com/shearwater-sql/shearwater/internal/storage"
)

// IsEmpty reports whether root is a folder with no visible file at any depth. It stops at
// the first file, so it is quick however large a table is. If root has a Delta log, the
// answer is that of isLogEmpty, which must watch the log.
func IsEmpty(
	ctx context.Context, store storage.Store, root storage.Object, isLogEmpty func() (bool, error),
) (bool, error) {
	if hasDeltaLog(ctx, store, root) {
		return isLogEmpty()
	}
	return isEmptyAt(ctx, store, root, 0)
}

func isEmptyAt(ctx context.Context, store storage.Store, object storage.Object, depth int) (bool, error) {
	if !object.IsDir || depth > maxDepth {
		return false, nil
	}
	checked := 0
	// The first entry nearly always decides, which avoids a stat of each of the others.
	for _, limit := range []int{1, noLimit} {
		f, err := readFolder(ctx, store, object.Path, limit)
		switch {
		case err != nil:
			return false, err
		case !f.format.IsPlain():
			return false, nil
		}
		for _, entry := range f.entries[min(checked, len(f.entries)):] {
			if empty, err := isEmptyAt(ctx, store, entry, depth+1); !empty {
				return false, err
			}
		}
		checked = min(limit, len(f.entries))
	}
	return true, nil
}
