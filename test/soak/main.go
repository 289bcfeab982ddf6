// Soak puts a server under a long, mixed load from clients that also misbehave, and checks every answer.
//
// Each client picks its next action at random (actions.go) while files are replaced
// under it. The tables' rows follow from their ids and versions (facts.go), and each
// client knows what it has written (ledger.go), so any consistent snapshot has an
// answer that can be told from a wrong one. Afterwards the server must hold no more
// than it did before (server.go). The seed fixes each client's choices, though not
// how they interleave. It needs Linux.
//
// Package history then checks that concurrent writes are serialisable, on one server and two.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/shearwater-sql/shearwater/test/soak/history"
)

// options are those of one run.
type options struct {
	// program is the server's executable. If it is empty, this program acts as the server (standin.go).
	program  string
	duration time.Duration
	clients  int
	seed     uint64
	// rows is the size of the large table.
	rows      int64
	memoryMiB int64
	// threads is the server's setting; zero means one for each core.
	threads int
	// releaseTimeout is how long the server has to release its resources at the end.
	releaseTimeout time.Duration
	// histories is how long the history checker runs, with these kinds of operation.
	histories  time.Duration
	operations []string
}

func main() {
	standInIfAsked()
	o := options{releaseTimeout: 30 * time.Second, operations: history.Kinds()}
	flag.StringVar(&o.program, "server", "",
		"the shearwater `program`; without it the server is built in, and its memory is not checked")
	flag.DurationVar(&o.duration, "duration", 20*time.Minute, "how long the load lasts; 0 leaves it out")
	flag.DurationVar(&o.histories, "histories", 2*time.Minute, "how long the history checker runs; 0 leaves it out")
	flag.Func("operations", "the `kinds` that the history checker runs, between commas", func(names string) error {
		o.operations = strings.Split(names, ",")
		return nil
	})
	flag.IntVar(&o.clients, "clients", 200, "how many clients there are")
	flag.Uint64Var(&o.seed, "seed", 1, "fixes the choices of each client")
	flag.Int64Var(&o.rows, "rows", 2_000_000, "the rows of the large table")
	flag.Int64Var(&o.memoryMiB, "memory", 512, "the server's memory limit, in `MiB`")
	flag.IntVar(&o.threads, "threads", 32, "the server's workers, however many cores there are")
	flag.Parse()
	if err := soak(o); err != nil {
		fmt.Fprintln(os.Stderr, "FAILED:", err)
		os.Exit(1)
	}
	fmt.Println("PASSED")
}

func soak(o options) error {
	ctx, restore := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer restore()
	dir, err := os.MkdirTemp("", "soak")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if o.duration > 0 {
		if err := applyLoad(ctx, o, dir); err != nil {
			return err
		}
	}
	if o.histories == 0 {
		return nil
	}
	end := time.Now().Add(o.histories)
	return checkHistories(ctx, o, dir, os.Stdout, func(int) bool { return time.Now().Before(end) })
}

func applyLoad(ctx context.Context, o options, dir string) error {
	r, err := prepare(ctx, o, dir, os.Stdout)
	if err != nil {
		return err
	}
	defer r.server.kill()
	if err := r.load(ctx); err != nil {
		return r.server.explain(err)
	}
	if err := r.tally.checkCoverage(); err != nil {
		return err
	}
	return r.conclude(ctx)
}
