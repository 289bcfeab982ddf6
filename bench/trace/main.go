// Command trace runs queries with many workers on one core, and prints each one's graph of tasks.
// bench/speedup.py computes from those how much faster more cores could be.
//
// It takes a folder of tables and a count of workers. It reads a JSON string of SQL from each line of its
// input, and writes a line with a JSON list of pipeline.Task.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
	"runtime"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/shearwater-sql/shearwater/internal/auth"
	"github.com/shearwater-sql/shearwater/internal/config"
	"github.com/shearwater-sql/shearwater/internal/daemon"
	"github.com/shearwater-sql/shearwater/internal/exec"
	"github.com/shearwater-sql/shearwater/internal/exec/pipeline"
	"github.com/shearwater-sql/shearwater/internal/instance"
	"github.com/shearwater-sql/shearwater/internal/result"
	"github.com/shearwater-sql/shearwater/internal/session"
	"github.com/shearwater-sql/shearwater/internal/storage"
)

// memoryLimit is a server's default on a machine of 64 GiB.
const memoryLimit = 32 << 30

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: trace FOLDER WORKERS")
	}
	workers, err := strconv.Atoi(os.Args[2])
	if err == nil {
		err = traceAll(context.Background(), os.Args[1], workers)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func traceAll(ctx context.Context, folder string, workers int) error {
	settings := config.Engine{
		Threads: 1, MemoryLimit: config.Size{Bytes: memoryLimit, Given: true}, CacheSize: config.Size{Given: true},
	}
	c, err := daemon.Configure(context.Background(), settings, folder, storage.NewRouter())
	if err != nil {
		return err
	}
	c.Sessions.Auth = auth.Trust{}
	opened, err := instance.Open(ctx, c)
	if err != nil {
		return err
	}
	user, err := opened.Sessions.Login(ctx, auth.Credentials{}, nil)
	for in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout); err == nil; {
		var sql string
		if err = in.Decode(&sql); errors.Is(err, io.EOF) {
			return nil
		}
		trace := new(pipeline.Trace)
		if err == nil {
			runtime.GC() // the garbage of the last query is no cost of this one
			traced := exec.WithOptions(ctx, func(o *exec.Options) { o.Workers, o.Trace = workers, trace })
			err = run(traced, user, sql, trace)
		}
		if err == nil {
			err = out.Encode(trace.Tasks)
		}
	}
	return err
}

// run runs a query, whose result it encodes and drops. Its planning counts towards the first task.
func run(ctx context.Context, user *session.Session, sql string, trace *pipeline.Trace) error {
	began := time.Now()
	call, err := user.Begin(ctx, session.Request{Kind: session.ReadRequest})
	if err != nil {
		return err
	}
	defer call.End(&err)
	portal, err := call.Plan(session.Statement{SQL: sql})
	if err != nil {
		return err
	}
	planning := time.Since(began)
	err = portal.Query(result.ArrowSink(func(record arrow.RecordBatch) error {
		record.Release()
		return nil
	}))
	if err == nil {
		trace.Tasks[0].Time += planning
	}
	return err
}
