// Package daemon is the life of a server's process: it tunes the Go runtime, listens,
// keeps a log and metrics, reloads on SIGHUP, and stops gracefully on SIGTERM.
//
// It is given its store, so that it need not be linked with any object store's client.
package daemon

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/shearwater-sql/shearwater/internal/activity"
	"github.com/shearwater-sql/shearwater/internal/admission"
	"github.com/shearwater-sql/shearwater/internal/config"
	"github.com/shearwater-sql/shearwater/internal/instance"
	"github.com/shearwater-sql/shearwater/internal/monitor"
	"github.com/shearwater-sql/shearwater/internal/session"
	"github.com/shearwater-sql/shearwater/internal/storage"
	"github.com/shearwater-sql/shearwater/server"
	"github.com/shearwater-sql/shearwater/server/flightsql"
)

const (
	// monitorTimeout is how long an HTTP client may take to ask, or stay idle.
	monitorTimeout = time.Minute
	// logFlushTimeout keeps a log that nobody reads from holding up the start or the stop.
	logFlushTimeout = time.Second
)

// A Process is a server that is ready to run.
type Process struct {
	Settings *config.Server
	// Store has the drivers of the object stores that tables may be in.
	Store *storage.Router
	// Listening is told the server's URI, once it can be reached there.
	Listening func(uri string)
	// Log is where the log goes. It becomes slog's default.
	Log io.Writer
}

// Run serves until ctx ends or a signal says to stop. A second signal ends the process.
func (p Process) Run(ctx context.Context) error {
	settings := p.Settings
	log := monitor.NewLog(logHandler(settings.Operation, p.Log))
	slog.SetDefault(slog.New(log))
	defer log.Flush(logFlushTimeout)
	// Tables are still listed while the last queries finish.
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	ctx, restoreSignals := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer restoreSignals()
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	signal.Ignore(syscall.SIGPIPE) // the server outlives whatever was reading its log

	address, err := settings.Address()
	if err != nil {
		return err
	}
	monitorAddress, err := settings.MonitorAddress()
	if err != nil {
		return err
	}
	// Until the server has started, a signal also interrupts the listing of its tables.
	markStarted := context.AfterFunc(ctx, end)
	creds, err := newCredentials(settings)
	if err != nil {
		return err
	}
	metrics := monitor.NewMetrics()
	queryLog := monitor.QueryLog{Log: log, Literals: settings.LogLiterals}
	served, err := p.open(life, creds.authenticator(), queryLog.Observe, metrics.Observe)
	if err != nil {
		return err
	}
	if err := creds.start(life, served.Catalog); err != nil {
		return err
	}
	markStarted()

	metrics.Watch(served)
	s := server.New(
		server.Config{Sessions: served.Sessions, TLS: creds.serverTLS()},
		flightsql.New(flightsql.Config{Sessions: served.Sessions, SigningKey: []byte(settings.SigningKey)}),
	)
	if monitorAddress != nil {
		monitoring, err := serveHTTP(monitorAddress, monitor.Handler(metrics, s.IsServing, settings.Pprof))
		if err != nil {
			return fmt.Errorf("monitor-listen: %w", err)
		}
		defer monitoring.Close()
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return err
	}
	log.Flush(logFlushTimeout) // whoever waits for the address finds the log of the start complete
	p.Listening(uriOf(listener, creds.serverTLS()))
	failed := make(chan error, 1)
	go func() { failed <- s.Serve(listener) }()
	go creds.reloadOn(ctx, hangups)
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	restoreSignals()
	running, queued := served.Sessions.Load()
	slog.Info("stopping", "running", running, "queued", queued, "timeout", settings.StopTimeout.String())
	deadline, cancel := context.WithTimeout(life, settings.StopTimeout)
	defer cancel()
	s.Stop(deadline)
	served.Catalog.Disk().Flush()
	return err
}

// open returns the instance that the settings describe.
func (p Process) open(
	ctx context.Context, users session.Authenticator, observers ...func(activity.Status),
) (*instance.Instance, error) {
	s := p.Settings
	c, err := Configure(ctx, withDefaultCacheDir(s.Engine), string(s.Dir), p.Store)
	if err != nil {
		return nil, err
	}
	c.Sessions.Auth, c.Sessions.Compact = users, !s.NoCompaction
	c.Sessions.Activity = activity.Config{Timeout: s.QueryTimeout, StallTimeout: s.StallTimeout, Observers: observers}
	c.Sessions.Admission = admission.Config{
		MaxRunning: cmp.Or(s.MaxRunning, admission.DefaultSlots(c.Memory.Limit())), MaxQueued: s.MaxQueued,
	}
	return instance.Open(ctx, c)
}

func logHandler(o config.Operation, out io.Writer) slog.Handler {
	options := &slog.HandlerOptions{Level: o.LogLevel}
	if !o.LogLiterals {
		options.ReplaceAttr = monitor.RedactErrors
	}
	if o.LogFormat == "json" {
		return slog.NewJSONHandler(out, options)
	}
	return slog.NewTextHandler(out, options)
}

func serveHTTP(address *net.TCPAddr, handler http.Handler) (*http.Server, error) {
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, err
	}
	s := &http.Server{Handler: handler, ReadHeaderTimeout: monitorTimeout, IdleTimeout: monitorTimeout}
	go func() { _ = s.Serve(listener) }() // it retries whatever can be retried
	slog.Info("serving metrics", "url", fmt.Sprintf("http://%s/metrics", listener.Addr()))
	return s, nil
}

func uriOf(listener net.Listener, encryption *tls.Config) string {
	if encryption != nil {
		return "grpc+tls://" + listener.Addr().String()
	}
	return "grpc://" + listener.Addr().String()
}
