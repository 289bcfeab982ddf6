package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// An outcome is an acceptable way for an action to end.
type outcome string

const (
	done outcome = "done"
	// busy means that the queue was full, and crowded that the memory budget was.
	busy    outcome = "busy"
	crowded outcome = "no memory"
	// changed means that a file was replaced under a query, or that a write lost a conflict.
	changed outcome = "changed"
	stalled outcome = "stalled"
)

var outcomes = []outcome{done, busy, crowded, changed, stalled}

type action struct {
	name   string
	weight int
	do     func(*client, context.Context) error
	// may lists the action's allowed outcomes besides done, busy and crowded.
	may []outcome
}

var (
	lookup = action{"lookup", 400, func(c *client, ctx context.Context) error {
		return c.lookUp(ctx, c.still)
	}, nil}
	movingScan = action{"scan, files changing", 10, func(c *client, ctx context.Context) error {
		return c.scan(ctx, c.moving, nil)
	}, []outcome{changed, stalled}}
	compaction = action{"compact", 0, func(c *client, ctx context.Context) error {
		return c.update(ctx, "CALL optimize('ledger')")
	}, []outcome{changed}}

	hoarding = action{"leave results unread", 0, (*client).hoard, nil}
	noting   = action{"another user's one row", 0, (*client).note, nil}

	actions = []action{
		lookup,
		{"lookup, files changing", 200, func(c *client, ctx context.Context) error {
			return c.lookUp(ctx, c.moving)
		}, []outcome{changed}},
		{"total", 20, func(c *client, ctx context.Context) error { return c.total(ctx, c.still) }, nil},
		{"total, files changing", 60, func(c *client, ctx context.Context) error {
			return c.total(ctx, c.moving)
		}, []outcome{changed}},
		{"scan", 4, func(c *client, ctx context.Context) error {
			return c.scan(ctx, c.still, nil)
		}, []outcome{stalled}},
		movingScan,
		{"large grouping", 2, (*client).group, nil},
		{"system.queries", 5, (*client).listQueries, nil},
		{"cancel", 8, (*client).cancel, nil},
		{"stall", 2, (*client).stall, []outcome{stalled}},
		{"drop while reading", 6, (*client).dropWhileReading, []outcome{stalled}},
		{"insert", 15, (*client).insert, []outcome{changed}},
		{"upload", 10, (*client).upload, []outcome{changed, stalled}},
		{"abandon a write", 6, (*client).abandonWrite, []outcome{changed, stalled}},
		{"delete", 3, (*client).delete, []outcome{changed}},
		{"long IN list", 2, (*client).lookUpList, []outcome{stalled}},
		{"many uploads", 1, (*client).uploadMany, []outcome{changed, stalled}},
		{"audit", 20, (*client).audit, nil},
	}
)

// pick chooses the client's next action. At the start the clients spread evenly over all actions, so that
// even a short run tries each and fills the queue.
func (c *client) pick() action {
	c.picked++
	if c.picked == 1 {
		return actions[c.id%len(actions)]
	}
	total := 0
	for _, a := range actions {
		total += a.weight
	}
	left := c.random.IntN(total)
	return actions[slices.IndexFunc(actions, func(a action) bool { left -= a.weight; return left < 0 })]
}

// act runs an action. It returns an error for a wrong answer, and for any failure that the action does not
// allow.
func (c *client) act(ctx context.Context, a action) error {
	ctx, cancel := context.WithTimeout(ctx, hangAfter)
	defer cancel()
	started := time.Now()
	err := a.do(c, ctx)
	ended := outcomeOf(err)
	if ended != done && ended != busy && ended != crowded && !slices.Contains(a.may, ended) {
		return fmt.Errorf("client %d, %s, after %s: %w", c.id, a.name, time.Since(started).Round(time.Millisecond), err)
	}
	c.tally.add(a.name, ended, time.Since(started))
	return nil
}

func outcomeOf(err error) outcome {
	is := func(code codes.Code, mention string) bool {
		return status.Code(err) == code && strings.Contains(err.Error(), mention)
	}
	switch {
	case err == nil:
		return done
	case is(codes.ResourceExhausted, "the server is busy"):
		return busy
	case is(codes.ResourceExhausted, "out of memory"):
		return crowded
	case is(codes.Aborted, ""):
		return changed
	case is(codes.DeadlineExceeded, "--stall-timeout"):
		return stalled
	default:
		return ""
	}
}
