package parquet

import (
	"context"

	"github.com/shearwater-sql/shearwater/internal/storage"
)

// LacksFooter reports whether a file does not end as Parquet does, like one that
// is still being written.
func LacksFooter(ctx context.Context, store storage.Store, object storage.Object) (bool, error) {
	if object.Size < trailerSize+int64(len(magic)) {
		return true, nil
	}
	end, err := storage.ReadRange(ctx, store, object, object.Size-int64(len(magic)), int64(len(magic)))
	return err == nil && string(end) != magic && string(end) != encryptedMagic, err
}
