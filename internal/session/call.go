package session

import (
	"cmp"
	"context"
	"time"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/internal/activity"
	"github.com/shearwater-sql/shearwater/internal/admission"
	"github.com/shearwater-sql/shearwater/internal/auth"
	"github.com/shearwater-sql/shearwater/internal/exec"
	"github.com/shearwater-sql/shearwater/internal/exec/spool"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/planner"
)

// A Request says how a call appears in system.queries and the log.
type Request struct {
	// Kind is what the call is known to be so far. Running a write or a command corrects it.
	Kind activity.Kind
	SQL  string
	// Operation names a call that has no SQL, such as a listing or an upload.
	Operation string
	// Label is the client's own name for the call, for Session.LatestQuery.
	Label string
	// CancelKey is the front end's name for the call, for Session.Cancel.
	CancelKey string
	// OnSlot, if set, is called when the call gets a slot, and so may run for long.
	OnSlot func()
}

// A Call is one request in progress. It and its portals can be used only until End, and by
// one goroutine at a time unless a method says otherwise.
type Call struct {
	ctx     context.Context
	session *Session
	service *Service
	lease   auth.Lease
	catalog *catalog.Catalog
	query   *activity.Query
	permit  *admission.Permit
	// account has all that the call holds: its plan, its operators and its result.
	account  *memory.Account
	planning planningMemory
	// spillsGroups means that its statement is planned without optimization.GroupsInMemory.
	spillsGroups bool
	// ended is the final status, which End sets.
	ended *activity.Status
}

var (
	errInCall    = fault.Internal.Errorf("internal error: a session began a call before ending its last")
	errCallEnded = fault.Internal.Errorf("internal error: a call was used after it had ended")
)

// Begin starts a call, which the caller must End. It fails if the user's credentials are no longer
// good, the server is stopping, or the session's last call has not ended.
func (s *Session) Begin(ctx context.Context, request Request) (_ *Call, err error) {
	if !s.inCall.CompareAndSwap(false, true) {
		return nil, errInCall
	}
	lease, err := s.lease(ctx)
	if err != nil {
		s.inCall.Store(false)
		return nil, err
	}
	s.warnings.reset()
	c := &Call{session: s, service: s.service, lease: lease, catalog: s.catalogFor(lease)}
	c.ctx, c.query, err = s.service.queries.Begin(lease.Context, c.recordOf(request), request.Kind)
	if err != nil {
		c.releaseSession()
		return nil, err
	}
	c.account = s.service.engine.NewAccount(c.ctx)
	c.permit = s.service.admission.Permit(c.query, func() {
		c.planning.letOthersIn()
		if request.OnSlot != nil {
			request.OnSlot()
		}
	})
	c.planning.call = c
	c.ctx = exec.WithOptions(c.ctx, func(o *exec.Options) { o.Memory = c.account })
	return c, nil
}

// recordOf returns what system.queries shows of a request.
func (c *Call) recordOf(request Request) activity.Request {
	record := activity.Request{
		User: c.lease.Identity.Name, Subject: c.lease.Identity.Subject(),
		SQL: request.SQL, Label: request.Label, CancelKey: request.CancelKey,
	}
	if request.Operation != "" {
		record.SQL = "(" + request.Operation + ")"
	}
	if client := c.session.client; client != nil {
		record.Client = client.String()
	}
	return record
}

// End frees what the call holds, and records *err as its outcome. If the call was interrupted, it
// replaces *err with the reason. When deferred, it also turns a panic into an error, as fault.Recover
// does. Ending a call again changes nothing else.
func (c *Call) End(err *error) {
	if cause := recover(); cause != nil {
		*err = fault.FromPanic(cause)
	}
	if c.ended != nil {
		return
	}
	c.permit.Release()
	c.planning.release()
	c.account.Close()
	var status activity.Status
	status, *err = c.query.End(*err)
	c.ended = &status
	c.releaseSession()
}

func (c *Call) releaseSession() {
	c.lease.Release()
	c.session.inCall.Store(false)
}

// checkActive refuses a call that has ended: its grants may be stale, and nobody would free its slot.
func (c *Call) checkActive() error {
	if c.ended != nil {
		return errCallEnded
	}
	return nil
}

// Status returns where the call stands, or how it ended.
func (c *Call) Status() activity.Status {
	if c.ended != nil {
		return *c.ended
	}
	return c.query.Status()
}

// Context ends when the call does, or is cancelled, times out or loses its grants.
func (c *Call) Context() context.Context { return c.ctx }

// AwaitClient runs a send or receive, which blocks for as long as the client pleases. Only the stall
// timeout applies meanwhile, and a long wait gives up the call's slot until it is over. Any goroutine may
// call it, but no two may be in progress.
func (c *Call) AwaitClient(wait func() error) error {
	suspended := make(chan struct{})
	timer := time.AfterFunc(spool.StallTime, func() {
		defer close(suspended)
		c.permit.SuspendUpload()
	})
	err := c.query.AwaitClient(wait)
	if timer.Stop() {
		return err
	}
	<-suspended
	// The end of an upload is an error too, after which the write goes on.
	return cmp.Or(c.permit.Resume(c.ctx), err)
}

// SendRows sends part of a result, whose rows it counts, as the client's time. Portal.Query calls it itself.
func (c *Call) SendRows(rows int64, send func() error) error {
	c.planning.letOthersIn() // a client that does not read must not keep other statements from being planned
	err := c.query.AwaitClient(send)
	if err == nil {
		c.query.AddRows(rows)
	}
	return err
}

// plannerSession fixes the settings and the time for all attempts at one statement.
func (c *Call) plannerSession() planner.Session {
	return planner.Session{
		Catalog: c.catalog, DeltaTables: c.service.deltaTables, User: c.lease.Identity.Name, Now: time.Now(),
		Schema: c.session.Settings.Schema, Zone: c.session.Settings.Zone, Disabled: c.service.config.Disabled,
		Memory: &c.planning,
	}
}
