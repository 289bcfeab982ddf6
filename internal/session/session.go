package session

import (
	"context"
	"net"
	"sync/atomic"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/internal/activity"
	"github.com/shearwater-sql/shearwater/internal/auth"
	"github.com/shearwater-sql/shearwater/internal/fault"
)

// A Session is one user's settings, and way to run statements. It has one Call at a time.
type Session struct {
	// Settings apply to the statements that are planned from now on.
	Settings Settings

	service *Service
	// authenticator is the service's, except for the server's own work.
	authenticator Authenticator
	identity      auth.Identity
	client        net.Addr
	warnings      warnings
	// inCall is set from Begin to End.
	inCall atomic.Bool
}

// Subject identifies the session's user, as auth.Identity's does.
func (s *Session) Subject() string { return s.identity.Subject() }

// LoginToken returns a token with which the user can log in again.
func (s *Session) LoginToken() (string, error) { return s.authenticator.LoginToken(s.identity) }

// LatestQuery describes the user's latest call that has a label, whether or not it has ended.
func (s *Session) LatestQuery(label string) (activity.Status, error) {
	label = activity.TruncateLabel(label)
	found := s.service.queries.List(func(r *activity.Request) bool {
		return r.Subject == s.Subject() && r.Label == label
	})
	if label == "" || len(found) == 0 {
		return activity.Status{}, fault.NotFound.Errorf(
			"none of your queries on this server has the label %.100q", label)
	}
	return found[0].ForUser(), nil
}

var errCancelled = activity.Cancellation("the query was cancelled")

// Cancel ends the user's calls that have a Request.CancelKey, and reports whether there were any.
func (s *Session) Cancel(key string) bool {
	return key != "" && s.service.queries.Cancel(errCancelled, func(_ string, r *activity.Request) bool {
		return r.Subject == s.Subject() && r.CancelKey == key
	})
}

var errRevoked = activity.Cancellation(
	"the query was cancelled because its user's credentials or roles were changed or removed")

// lease returns the user's grants as they are now, which may differ from those at login.
func (s *Session) lease(ctx context.Context) (auth.Lease, error) {
	return s.authenticator.Lease(ctx, s.identity, errRevoked)
}

// catalogFor returns the catalog as the holder of a lease sees it.
func (s *Session) catalogFor(lease auth.Lease) *catalog.Catalog {
	id := lease.Identity
	visible := s.service.catalog.For(id.Policy).WithObserver(s.warnings.observe)
	if s.service.config.NoSystemSchema {
		return visible
	}
	return visible.WithSystem(activity.UserView{
		Registry: s.service.queries, User: id.Name, Subject: id.Subject(), IsAdministrator: id.IsAdministrator,
	})
}
