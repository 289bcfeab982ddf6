package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/shearwater-sql/shearwater/internal/auth"
)

const (
	// The clients are shared among users. There are two more: one who hoards results, and a bystander.
	users = 8
	// A file of the moving table is replaced or removed every changeInterval.
	changeInterval = 200 * time.Millisecond
	// The ledger is compacted, and the users are reloaded, every choreInterval.
	choreInterval  = 5 * time.Second
	reportInterval = time.Minute
	// hangAfter is when an action counts as hung. It is far longer than any takes, even in a full queue.
	hangAfter = 10 * time.Minute
)

// A run is one server, its tables and its clients.
type run struct {
	options
	out                io.Writer
	lake               string
	still, moving      *facts
	server             *process
	baseline           resourceUsage
	clients            []*client
	hoarder, bystander *client
	tally              tally
}

// prepare makes the tables in dir, starts the server, and notes what it holds at rest.
func prepare(ctx context.Context, o options, dir string, out io.Writer) (r *run, err error) {
	r = &run{options: o, out: out, lake: filepath.Join(dir, "lake")}
	if r.still, err = newFacts(r.lake, "still", o.rows); err != nil {
		return nil, err
	}
	if r.moving, err = newFacts(r.lake, "moving", o.rows/20); err != nil {
		return nil, err
	}
	secrets, tokens := make([]string, users+2), map[string]auth.Token{}
	for user := range secrets {
		token := auth.Token{Roles: []string{"all"}}
		secrets[user], token.Hash = auth.NewToken()
		tokens[userName(user)] = token
	}
	if r.server, err = start(o, dir, r.lake, tokens); err != nil {
		return nil, err
	}
	for id := range o.clients {
		r.clients = append(r.clients, &client{
			run: r, id: id, token: secrets[id%users], random: rand.New(rand.NewPCG(o.seed, uint64(id))),
			batches: map[int64]batchState{},
		})
	}
	r.hoarder, r.bystander = &client{run: r, token: secrets[users]}, &client{run: r, token: secrets[users+1]}
	err = r.alone(func(c *client) error {
		// Using a table makes the server watch its folder from then on.
		return errors.Join(c.update(ctx, createLedger), c.insert(ctx), c.audit(ctx), c.total(ctx, r.still),
			c.total(ctx, r.moving), c.update(ctx, createBulk), c.uploadMany(ctx),
			c.update(ctx, createNotes), c.note(ctx))
	})
	if err == nil {
		r.baseline, err = r.server.atRest()
	}
	if err != nil {
		r.server.kill()
		return nil, r.server.explain(err)
	}
	return r, nil
}

func userName(user int) string { return fmt.Sprint("user", user) }

// alone calls use with the first client, while there is no load.
func (r *run) alone(use func(*client) error) error {
	defer r.clients[0].disconnect()
	return use(r.clients[0])
}

// load runs the clients to the end of the duration, or to the first wrong answer.
func (r *run) load(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	started := time.Now()
	ending, cancel := context.WithTimeout(ctx, r.duration)
	defer cancel()
	// A step that has begun runs to its end, so that its answer is checked.
	repeat := func(pause func() time.Duration, step func() error) {
		group.Go(func() error {
			for sleep(ending, pause()) {
				if err := step(); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	every := func(d time.Duration) func() time.Duration { return func() time.Duration { return d } }
	for _, c := range r.clients {
		defer c.disconnect()
		repeat(c.thinkingTime, func() error { return c.act(ctx, c.pick()) })
	}
	changes := rand.New(rand.NewPCG(r.seed, uint64(len(r.clients))))
	repeat(every(changeInterval), func() error { return r.moving.advance(changes.IntN(files)) })
	caretaker := &client{run: r, id: len(r.clients), token: r.clients[0].token}
	defer caretaker.disconnect()
	repeat(every(choreInterval), func() error {
		return errors.Join(r.server.Process.Signal(syscall.SIGHUP), caretaker.act(ctx, compaction))
	})
	defer r.hoarder.disconnect()
	repeat(every(changeInterval), func() error { return r.hoarder.act(ctx, hoarding) })
	defer r.bystander.disconnect()
	repeat(every(noteInterval), func() error { return r.bystander.act(ctx, noting) })
	repeat(every(reportInterval), func() error {
		held, err := r.server.holdings()
		fmt.Fprintf(r.out, "%s: %d actions; %s\n", time.Since(started).Round(time.Second), r.tally.count(), held)
		return err
	})
	err := group.Wait()
	r.tally.print(r.out)
	return err
}

// sleep pauses, and reports false if ctx ended first.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// conclude checks the ledger and the server's resource usage after the load, and stops the server.
func (r *run) conclude(ctx context.Context) (err error) {
	defer func() { err = r.server.explain(err) }()
	ctx, cancel := context.WithTimeout(ctx, hangAfter)
	defer cancel()
	if err := r.alone(func(c *client) error { return c.auditAll(ctx, r.clients) }); err != nil {
		return err
	}
	held, err := r.server.awaitReturnTo(r.baseline, r.releaseTimeout)
	fmt.Fprintf(r.out, "before: %s\nafter:  %s\n", r.baseline, held)
	if err != nil {
		return err
	}
	fmt.Fprintf(r.out,
		"The server ran %d statements, and spilled %d MiB. Its peak was %d MiB resident, of a limit of %d.\n",
		held.statements, held.spilled>>20, held.peakResident>>20, r.memoryMiB)
	if r.program != "" && held.peakResident > r.memoryMiB<<20 {
		return errors.New("the server went past its memory limit")
	}
	return errors.Join(checkNoOrphans(filepath.Join(r.lake, "ledger")), r.server.stop(held.statements))
}
