package auth

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/shearwater-sql/shearwater/catalog"
)

// A lease is what one statement relies on. Its client decides how long it lasts, so
// it must not outlive the rules that allowed it.
type lease struct {
	id     Identity
	revoke func()

	mu   sync.Mutex
	used map[catalog.TableName]catalog.Grant
}

// Lease returns the context for one statement of the caller's, who has the roles that
// are in force now: a call may stay silent for long between its headers and its request.
// Until release is called, a reload ends the context with cause if it takes away the
// caller's credentials, or part of a grant that the statement has used. The error is a Refusal.
func (a *Authenticator) Lease(ctx context.Context, cause error) (_ context.Context, release func(), _ error) {
	a.leasing.Lock()
	defer a.leasing.Unlock()
	granted, proven := a.directory.Load(), FromContext(ctx)
	id, known := granted.renew(proven)
	if now := a.options.Now(); !known || proven.hasExpired(now) || id.hasExpired(now) {
		return nil, nil, errExpired
	}
	ctx, cancel := context.WithCancelCause(ctx)
	l := &lease{id: id, revoke: func() { cancel(cause) }, used: map[catalog.TableName]catalog.Grant{}}
	a.leases[l] = struct{}{}
	id.Policy = func(table catalog.TableName) (catalog.Grant, bool) {
		grant, readable := l.id.Policy(table)
		if readable {
			l.mu.Lock()
			l.used[table] = grant
			l.mu.Unlock()
			if latest := a.directory.Load(); latest != granted && !latest.upholds(l.id, table, grant) {
				l.revoke()
			}
		}
		return grant, readable
	}
	return NewContext(ctx, id), func() {
		a.leasing.Lock()
		defer a.leasing.Unlock()
		delete(a.leases, l)
		cancel(nil)
	}, nil
}

// review revokes the lease unless d allows all that it has used.
func (l *lease) review(d *directory) {
	l.mu.Lock()
	defer l.mu.Unlock()
	upheld := d.knows(l.id)
	for table, grant := range l.used {
		upheld = upheld && d.upholds(l.id, table, grant)
	}
	if !upheld {
		l.revoke()
	}
}

// renew returns what d makes of an identity that was proved under other rules.
func (d *directory) renew(id Identity) (_ Identity, known bool) {
	switch account := d.bySubject[id.subject]; {
	case !d.knows(id):
		return Identity{}, false
	case account != nil:
		return account.identity, true
	default:
		return d.identity(id.subject, id.Name, id.roles), true
	}
}

// upholds reports whether d gives an identity at least a grant that it had. Row
// filters are the same only if they are spelt so.
func (d *directory) upholds(id Identity, table catalog.TableName, had catalog.Grant) bool {
	id, known := d.renew(id)
	if !known {
		return false
	}
	has, readable := id.Policy(table)
	wasShown := func(column string) bool {
		return !slices.ContainsFunc(had.Hidden, func(hidden string) bool { return strings.EqualFold(column, hidden) })
	}
	return readable && (has.Write || !had.Write) && (has.RowFilter == "" || has.RowFilter == had.RowFilter) && !slices.ContainsFunc(has.Hidden, wasShown)
}
