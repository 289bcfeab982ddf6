package config

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/spf13/pflag"
)

// Operation is the settings of a server's log, monitoring and limits.
type Operation struct {
	LogFormat   string
	LogLevel    slog.Level
	LogLiterals bool

	MonitorListen string
	Pprof         bool

	QueryTimeout, StallTimeout, StopTimeout time.Duration
	// MaxRunning is zero if it is to follow from the memory limit.
	MaxRunning, MaxQueued int
	NoCompaction          bool
}

func (o *Operation) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.LogFormat, "log-format", "text", "write the log to standard error as `FORMAT`: text or json")
	flags.TextVar(&o.LogLevel, "log-level", slog.LevelInfo,
		"log from this `LEVEL` up: info has every query, warn and error only trouble")
	flags.BoolVar(&o.LogLiterals, "log-literals", false,
		"log the literals and comments in SQL, and the errors that may repeat them")
	flags.StringVar(&o.MonitorListen, "monitor-listen", "",
		"serve /metrics and /healthz over HTTP, with no login, on `HOST:PORT`")
	flags.BoolVar(&o.Pprof, "pprof", false, "also serve /debug/pprof there, which must be on loopback")
	flags.DurationVar(&o.QueryTimeout, "query-timeout", time.Hour,
		"stop a query after this long, not counting its waits for its client; 0 for never")
	flags.DurationVar(&o.StallTimeout, "stall-timeout", 10*time.Minute,
		"stop a query whose client neither reads nor sends rows for this long; 0 for never")
	flags.DurationVar(&o.StopTimeout, "stop-timeout", 25*time.Second,
		"how long queries may go on after SIGTERM or Ctrl-C")
	flags.IntVar(&o.MaxRunning, "max-running", 0,
		"run at most `N` large queries and writes at once (default by the memory limit, from 4 to 128)")
	flags.IntVar(&o.MaxQueued, "max-queued", 256, "let at most `N` more wait, and refuse the rest")
	flags.BoolVar(&o.NoCompaction, "no-compaction", false, "do not merge the small files of inserts in the background")
}

func (o *Operation) check() error {
	switch {
	case o.LogFormat != "text" && o.LogFormat != "json":
		return errors.New("log-format must be text or json")
	case o.Pprof && o.MonitorListen == "":
		return errors.New("pprof needs monitor-listen, such as 127.0.0.1:9464")
	case o.QueryTimeout < 0 || o.StallTimeout < 0 || o.StopTimeout < 0:
		return errors.New("query-timeout, stall-timeout and stop-timeout cannot be negative")
	case o.MaxRunning < 0 || o.MaxQueued < 0:
		return errors.New("max-running and max-queued cannot be negative")
	default:
		return nil
	}
}

// MonitorAddress resolves MonitorListen, or returns nil if that is empty. Metrics name
// no user, table or value, but whoever can ask for profiles can slow the server.
func (o *Operation) MonitorAddress() (*net.TCPAddr, error) {
	if o.MonitorListen == "" {
		return nil, nil
	}
	address, err := net.ResolveTCPAddr("tcp", o.MonitorListen)
	if err != nil {
		return nil, fmt.Errorf("monitor-listen takes HOST:PORT: %w", err)
	}
	if o.Pprof && !address.IP.IsLoopback() {
		return nil, fmt.Errorf(
			"pprof has no login, so monitor-listen must be a loopback address, which %q is not", o.MonitorListen)
	}
	return address, nil
}
