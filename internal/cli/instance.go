package cli

import (
	"context"

	"github.com/shearwater-sql/shearwater/internal/auth"
	"github.com/shearwater-sql/shearwater/internal/config"
	"github.com/shearwater-sql/shearwater/internal/daemon"
	"github.com/shearwater-sql/shearwater/internal/instance"
)

// openInstance opens the tables in root for this process's own user, who needs no credentials.
// It also returns their config.
func openInstance(
	ctx context.Context, settings config.Engine, root string,
) (*instance.Instance, instance.Config, error) {
	c, err := daemon.Configure(ctx, settings, root, newStore())
	if err != nil {
		return nil, c, err
	}
	c.Sessions.Auth = auth.Trust{}
	opened, err := instance.Open(ctx, c)
	return opened, c, err
}
