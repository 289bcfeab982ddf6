package catalog

import (
	"context"
	"time"

	"github.com/shearwater-sql/shearwater/internal/fault"
)

// listingPatience is how long a check of names waits for their schema.
const listingPatience = 10 * time.Second

// NameChecker returns CheckName for many names. It waits only once for a silent store.
func (c *Catalog) NameChecker(ctx context.Context) func(TableName) error {
	unlisted := map[string]error{}
	return func(name TableName) error {
		if err := unlisted[name.Schema]; err != nil && name.Table != "" {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, listingPatience)
		defer cancel()
		err := c.CheckName(ctx, name)
		if err != nil && fault.KindOf(err) != fault.NotFound {
			unlisted[name.Schema] = err
		}
		return err
	}
}
