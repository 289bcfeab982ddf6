package monitor

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/shearwater-sql/shearwater/internal/activity"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/planner/parse"
)

const (
	// flushDelay spares each query the waking of another thread.
	flushDelay = 100 * time.Millisecond
	// maxPendingLines bounds the memory that a blocked log takes. It never blocks a query.
	maxPendingLines = 10_000
)

// A QueryLog writes one line for each query that ends.
type QueryLog struct {
	Handler slog.Handler
	// Literals keeps quoted text in the SQL, and the errors that may repeat it.
	Literals bool

	writing sync.Mutex
	mu      sync.Mutex
	pending []activity.Status
	dropped int
}

// Observe has the query's line written soon.
func (l *QueryLog) Observe(ended activity.Status) {
	if !l.Handler.Enabled(context.Background(), levelOf(ended)) {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.pending) == maxPendingLines {
		l.dropped++
	} else if l.pending = append(l.pending, ended); len(l.pending) == 1 {
		time.AfterFunc(flushDelay, l.Flush)
	}
}

// Flush writes the lines that are pending.
func (l *QueryLog) Flush() {
	l.writing.Lock()
	defer l.writing.Unlock()
	l.mu.Lock()
	pending, dropped := l.pending, l.dropped
	l.pending, l.dropped = nil, 0
	l.mu.Unlock()
	for _, ended := range pending {
		_ = l.write(ended) // there is nowhere else to say so
	}
	if dropped > 0 {
		slog.New(l.Handler).Error("the log was too slow, and lacks some queries", "queries", dropped)
	}
}

// write leaves it to the handler to quote a client's text, so that it stays in its field.
func (l *QueryLog) write(s activity.Status) (err error) {
	defer fault.Recover(&err)
	if !l.Literals {
		if s.SQL = parse.Redact(s.SQL); s.State == activity.Failed && quotingFaults[s.Fault] != "" {
			s.Error = quotingFaults[s.Fault]
		}
	}
	line := slog.NewRecord(s.Started.Add(s.Duration), levelOf(s), "query", 0)
	line.AddAttrs(
		slog.String("id", s.ID), slog.String("user", s.User), slog.String("client", s.Client),
		slog.String("kind", string(s.Kind)), slog.String("outcome", string(s.State)),
		slog.Float64("duration_ms", activity.Milliseconds(s.Duration)),
		slog.Float64("queue_ms", activity.Milliseconds(s.QueueTime)),
		slog.Float64("client_ms", activity.Milliseconds(s.ClientTime)),
		slog.Int64("rows", s.Rows), slog.Int64("bytes_read", s.Figures.Bytes.Read),
		slog.Int64("bytes_skipped", s.Skipped(s.Figures.Bytes)), slog.Int64("bytes_spilled", s.Figures.SpilledBytes),
		slog.Int64("peak_memory_bytes", s.Figures.PeakMemory),
	)
	for _, field := range []slog.Attr{slog.String("label", s.Label), slog.String("error", s.Error), slog.String("sql", s.SQL)} {
		if field.Value.String() != "" {
			line.AddAttrs(field)
		}
	}
	return l.Handler.Handle(context.Background(), line)
}

// quotingFaults are those whose messages may quote a statement or a row, with what
// is logged in their place.
var quotingFaults = map[fault.Kind]string{
	fault.Invalid:     "the statement is not valid",
	fault.NotFound:    "the statement names something that does not exist",
	fault.Unsupported: "the statement needs something that is not supported",
	fault.Value:       "an expression failed on a value",
}

// levelOf raises the outcomes that an operator may have to act on.
func levelOf(s activity.Status) slog.Level {
	switch {
	case s.State == activity.Refused || s.State == activity.TimedOut:
		return slog.LevelWarn
	case s.State != activity.Failed:
		return slog.LevelInfo
	case s.Fault == fault.Internal || s.Fault == fault.Damaged || s.Fault == fault.Misconfigured:
		return slog.LevelError
	case s.Fault == fault.Exhausted:
		return slog.LevelWarn
	default:
		return slog.LevelInfo
	}
}
