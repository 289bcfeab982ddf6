package activity

import (
	"context"
	"fmt"
	"time"
)

// policingInterval is how late a time limit may take effect. One timer for all
// queries costs a short one nothing.
const policingInterval = 100 * time.Millisecond

// startPolicing needs the registry's lock. The timer lapses when nothing is active.
func (r *Registry) startPolicing() {
	if r.policing || len(r.active) == 0 || r.config.Timeout == 0 && r.config.StallTimeout == 0 {
		return
	}
	r.policing = true
	time.AfterFunc(policingInterval, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		now := time.Now()
		for q := range r.active {
			if err := q.breach(now, &r.config); err != nil {
				q.cancel(err)
			}
		}
		r.policing = false
		r.startPolicing()
	})
}

// breach returns the error of a query that is past a time limit.
func (q *Query) breach(now time.Time, limits *Config) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case limits.StallTimeout > 0 && q.client.current(now) > limits.StallTimeout:
		return timeout("the query was stopped because its client neither read nor sent rows for %s (see --stall-timeout)", limits.StallTimeout)
	case limits.Timeout == 0 || now.Sub(q.started)-q.client.total(now) <= limits.Timeout:
		return nil
	case q.queue.isRunning():
		return timeout("the query was still queued after %s (see --query-timeout)", limits.Timeout)
	default:
		return timeout("the query took longer than %s (see --query-timeout)", limits.Timeout)
	}
}

func timeout(format string, limit time.Duration) error {
	return interruption{fmt.Sprintf(format, limit), context.DeadlineExceeded}
}
