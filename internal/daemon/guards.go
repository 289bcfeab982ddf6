package daemon

import (
	"context"
	"crypto/tls"
	"log/slog"
	"os"
	"sync/atomic"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/internal/auth"
	"github.com/shearwater-sql/shearwater/internal/config"
	"github.com/shearwater-sql/shearwater/server"
)

// guards are the users and certificates, which can be replaced while the server runs.
type guards struct {
	settings *config.Server
	tables   *catalog.Catalog
	// users is nil without authentication, and encryption holds nil without TLS.
	users      *auth.Authenticator
	encryption atomic.Pointer[tls.Config]
}

// newGuards reads them for the first time, and puts them in served.
func newGuards(ctx context.Context, settings *config.Server, served *server.Config) (*guards, error) {
	g := &guards{settings: settings, tables: served.Catalog}
	served.SigningKey = []byte(settings.SigningKey)
	encryption, err := g.prepare(ctx, settings)
	if err != nil {
		return nil, err
	}
	if g.encryption.Store(encryption); encryption != nil {
		served.TLS = &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return g.encryption.Load(), nil }}
	}
	if settings.Rules.AreGiven() {
		g.users, err = auth.New(settings.Rules, auth.Options{SigningKey: served.SigningKey, LoginLifetime: settings.LoginLifetime})
		served.Auth = g.users
	}
	return g, err
}

// prepare checks the roles against the tables, and reads the certificates.
func (g *guards) prepare(ctx context.Context, settings *config.Server) (*tls.Config, error) {
	if err := settings.Rules.Roles.CheckTables(g.tables.NameChecker(ctx)); err != nil {
		return nil, err
	}
	return settings.TLS()
}

// reloadOn reloads at each signal, until ctx ends. The files are not watched, since one
// that is half written could be valid, and grant more than the whole.
func (g *guards) reloadOn(ctx context.Context, signals <-chan os.Signal) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-signals:
		}
		if err := g.reload(ctx); err != nil {
			slog.Error("nothing was reloaded; the old users and certificates stay in force", "error", err)
		} else {
			slog.Info("reloaded users and certificates")
		}
	}
}

// reload replaces everything or nothing.
func (g *guards) reload(ctx context.Context) error {
	settings, err := g.settings.Reloaded()
	if err != nil {
		return err
	}
	encryption, err := g.prepare(ctx, settings)
	if err != nil {
		return err
	}
	if g.users != nil {
		if err := g.users.Reload(settings.Rules); err != nil {
			return err
		}
	}
	g.encryption.Store(encryption)
	return nil
}
