// Package session runs SQL for a user, whatever the protocol. It is the only way from a
// front end to the planner and the engine.
//
// Each step can be reached only from the one before, so a front end cannot forget one:
//
//   - Service.Login checks credentials, and returns a Session: an identity and its settings.
//   - Session.Begin starts a Call: one request, with a lease on the user's grants. Until
//     Call.End it is listed in system.queries, timed, and can be cancelled.
//   - Call.Plan returns a Portal, planned against what the user may see. Portal.Describe gives
//     its kind and its result's fields.
//   - Portal.Query (query.go) or Portal.Exec (exec.go) waits for admission, and runs the plan,
//     once. It plans again and retries if the table's files change (retry.go), or a commit
//     meets a conflict (commit.go).
//
// The server, the command line and the tests all take these steps. Flight SQL logs in for each
// RPC, and restores the settings from a cookie. A protocol that has connections can keep a
// Session for each, and a Call open across several messages.
package session

import (
	"context"
	"errors"
	"net"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/catalog/delta"
	"github.com/shearwater-sql/shearwater/internal/activity"
	"github.com/shearwater-sql/shearwater/internal/admission"
	"github.com/shearwater-sql/shearwater/internal/auth"
	"github.com/shearwater-sql/shearwater/internal/exec"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/optimization"
	"github.com/shearwater-sql/shearwater/planner/plan"
)

// An Authenticator decides who a client is. *auth.Authenticator and auth.Trust implement it.
type Authenticator interface {
	Authenticate(context.Context, auth.Credentials) (auth.Identity, error)
	Lease(ctx context.Context, id auth.Identity, cause error) (auth.Lease, error)
	LoginToken(auth.Identity) (string, error)
}

// Config sets who may use a Service, and within what limits.
type Config struct {
	// Auth is required. To let anyone in, give auth.Trust.
	Auth      Authenticator
	Admission admission.Config
	Activity  activity.Config
	// Disabled are the optimizations that every statement is planned and run without.
	Disabled optimization.Disabled
	// Compact merges, in the background, the small files that inserts leave.
	Compact bool
	// NoSystemSchema leaves out system.queries and CALL cancel, where there is no server to describe.
	NoSystemSchema bool
	// AfterPlanning, if set, is given each plan before it runs, and may change it. It is for tests.
	AfterPlanning func(*plan.Statement)
}

// A Service has what all sessions share. It is safe for concurrent use.
type Service struct {
	config      Config
	catalog     *catalog.Catalog
	deltaTables *delta.Tables
	engine      *exec.Engine
	queries     *activity.Registry
	admission   *admission.Controller
	planning    *memory.Gate
	compactor   *compactor
}

// NewService returns a service that runs statements over tables with engine.
func NewService(tables *catalog.Catalog, engine *exec.Engine, config Config) (*Service, error) {
	if config.Auth == nil {
		return nil, errors.New("a session service needs an authenticator")
	}
	s := &Service{
		config: config, catalog: tables, deltaTables: delta.NewTables(), engine: engine,
		queries: activity.New(config.Activity), admission: admission.New(config.Admission),
		planning: memory.NewGate(engine.MemoryLimit() / planningDivisor),
	}
	if config.Compact {
		s.compactor = &compactor{service: s, tables: map[catalog.Address]*tableActivity{}}
	}
	return s, nil
}

// Login returns a session of the user whom the credentials prove. The client's address may be nil.
func (s *Service) Login(ctx context.Context, credentials auth.Credentials, client net.Addr) (*Session, error) {
	id, err := s.config.Auth.Authenticate(ctx, credentials)
	if err != nil {
		return nil, err
	}
	return &Session{service: s, authenticator: s.config.Auth, identity: id, client: client}, nil
}

// IsWritable reports whether any user may write.
func (s *Service) IsWritable() bool { return s.catalog.IsWritable() }

// MemoryLimit returns the size of the budget that queries and caches share.
func (s *Service) MemoryLimit() int64 { return s.engine.MemoryLimit() }

// NewAccount returns an account for what a front end holds outside a call. The caller closes it.
func (s *Service) NewAccount(ctx context.Context) *memory.Account { return s.engine.NewAccount(ctx) }

// MemoryUsed returns how much of the budget is held in all, and how much of that by queries.
func (s *Service) MemoryUsed() (all, queries int64) { return s.engine.MemoryUsed() }

// Load returns how many calls are running, and how many are queued for a slot.
func (s *Service) Load() (running, queued int) {
	queued = s.admission.Queued()
	return max(0, s.queries.Active()-queued), queued
}

// Drain refuses new calls, and waits for the others. When ctx ends it cancels them, and returns at once.
func (s *Service) Drain(ctx context.Context) { s.queries.Drain(ctx) }
