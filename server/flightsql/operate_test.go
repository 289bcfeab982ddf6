package flightsql

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"

	"github.com/shearwater-sql/shearwater/internal/activity"
	"github.com/shearwater-sql/shearwater/internal/admission"
)

const (
	endlessRows  = "SELECT * FROM generate_series(1, 1000000000000)"
	endlessCount = "SELECT count(*) FROM generate_series(1, 1000000000000) n WHERE n % 7 = 9"
)

func limitedTo(limits admission.Config) func(*settings) {
	return func(s *settings) { s.limits.Admission = limits }
}

func timedBy(limits activity.Config) func(*settings) {
	return func(s *settings) { s.limits.Activity = limits }
}

func (f *fixture) rows(sql string) string {
	f.Helper()
	_, rows, err := f.get([]byte(sql))
	if err != nil {
		f.Fatal(sql, err)
	}
	return rows
}

func (f *fixture) awaitRows(sql, want string) {
	f.Helper()
	f.eventually(sql+" gives "+want, func() bool { return f.rows(sql) == want })
}

func (f *fixture) labelled(label string) context.Context {
	return metadata.AppendToOutgoingContext(f.Context(), LabelHeader, label)
}

// submit starts a query and waits until it is in the given state. Its result is not
// read until finish is called.
func (f *fixture) submit(label, sql string, state activity.State) (finish func() error) {
	f.Helper()
	stream := must(f.connect().Client.DoGet(f.labelled(label), &flight.Ticket{Ticket: []byte(sql)}))
	f.awaitRows(fmt.Sprintf("SELECT state FROM system.queries WHERE label = '%s'", label), string(state))
	return func() error {
		for {
			if _, err := stream.Recv(); err != nil {
				return err
			}
		}
	}
}

// holdSlot starts a query that keeps a slot until it is cancelled.
func (f *fixture) holdSlot(label string) (finish func() error) {
	f.Helper()
	return f.submit(label, endlessCount, activity.Running)
}

func (f *fixture) cancelLabelled(label string) {
	f.Helper()
	f.rows(fmt.Sprintf("CALL cancel('%s')", f.rows(fmt.Sprintf("SELECT id FROM system.queries WHERE label = '%s'", label))))
}

func TestOnlyLargeQueriesWaitOrAreRefused(t *testing.T) {
	f := start(t, limitedTo(admission.Config{MaxRunning: 1, MaxQueued: 2}))
	stalled := f.holdSlot("stalled")
	next := f.submit("next", "SELECT * FROM numbers", activity.Queued)
	f.awaitRows("SELECT queue_ms > 20 AND state = 'queued' FROM system.queries WHERE label = 'next'", "true")
	last := f.submit("last", endlessCount, activity.Queued)
	f.eventually("two are queued", func() bool { _, queued := f.sessions.Load(); return queued == 2 })

	for _, large := range []string{endlessRows, endlessCount} {
		_, rows, err := f.get([]byte(large))
		f.expectStatus(err, codes.ResourceExhausted, "the server is busy")
		f.expect(rows, "")
	}
	f.expect(f.rows("SELECT n FROM numbers WHERE n = 77777"), "77777")
	f.expect(f.rows("SELECT row_count, row_groups_read, row_groups_total FROM system.queries WHERE sql LIKE '%77777'"), "1 1 10")
	_, _, err := f.get([]byte("SELECT 1 / (n - 5) FROM numbers WHERE n < 9"))
	f.expectStatus(err, codes.InvalidArgument, "zero")

	f.cancelLabelled("last")
	f.expectStatus(last(), codes.Canceled, "cancelled by anonymous")
	f.cancelLabelled("stalled")
	f.expectStatus(stalled(), codes.Canceled, "cancelled by anonymous")
	if err := next(); !errors.Is(err, io.EOF) {
		t.Error(err)
	}
	// What it read on trial counts no more than the rows that were held back.
	f.awaitRows("SELECT row_count > 0, row_groups_total FROM system.queries WHERE label = 'next'", "true 10")
	f.expect(f.rows("SELECT count(*) FROM system.queries WHERE state = 'refused'"), "2")
}

func TestAQueuedQueryGivesEachRowOnce(t *testing.T) {
	f := start(t, limitedTo(admission.Config{MaxRunning: 1, MaxQueued: 1}))
	f.holdSlot("stalled")
	result := make(chan string)
	go func() {
		_, rows, err := f.get([]byte("SELECT * FROM numbers"))
		result <- fmt.Sprint(strings.Count(rows, ";")+1, err)
	}()
	f.eventually("it is queued", func() bool { _, queued := f.sessions.Load(); return queued == 1 })
	f.cancelLabelled("stalled")
	f.expect(<-result, fmt.Sprint(numbersRows, nil))
	f.eventually("all memory is free", func() bool { _, held := f.sessions.Load(); return held == 0 && f.budget.Used() < 1<<20 })
}

func TestTimeLimitsSayWhichApplied(t *testing.T) {
	f := start(t, timedBy(activity.Config{Timeout: 50 * time.Millisecond}))
	_, _, err := f.get([]byte(endlessCount))
	f.expectStatus(err, codes.DeadlineExceeded, "--query-timeout")

	f = start(t, timedBy(activity.Config{StallTimeout: 50 * time.Millisecond}))
	f.expectStatus(f.submit("stalled", endlessRows, activity.TimedOut)(), codes.DeadlineExceeded, "--stall-timeout")
}

func TestEachStatementIsRecordedOnce(t *testing.T) {
	f := start(t)
	f.fetch(must(f.client.Prepare(t.Context(), "SELECT * FROM people")).Execute(t.Context()))
	f.fetch(f.client.GetCatalogs(t.Context()))
	f.fetch(f.client.Execute(t.Context(), "CALL refresh()"))
	_, planned := f.client.Execute(t.Context(), "SELEC")
	_, prepared := f.client.Prepare(t.Context(), "SELECT x")
	_, updated := f.client.ExecuteUpdate(t.Context(), "DROP TABLE people")
	_, described := f.client.GetExecuteSchema(t.Context(), "SELECT y")
	_, listed := must(f.client.Client.ListFlights(t.Context(), &flight.Criteria{Expression: []byte("none")})).Recv()
	if planned == nil || prepared == nil || updated == nil || described == nil || listed == nil {
		t.Fatal(planned, prepared, updated, described, listed)
	}
	f.expect(f.rows("SELECT kind, state, row_count, error IS NULL, left(sql, 20) FROM system.queries ORDER BY started_at"), strings.Join([]string{
		"read finished 2 true SELECT * FROM people", "metadata finished 1 true (CommandGetCatalogs)", "command finished 0 true CALL refresh()",
		"plan failed 0 false SELEC", "plan failed 0 false SELECT x", "write failed 0 false DROP TABLE people",
		"plan failed 0 false SELECT y", "metadata finished 0 true (ListFlights)", "read running 0 true SELECT kind, state, ",
	}, ";"))
}

func TestMistakesWithSystemQueries(t *testing.T) {
	f := start(t)
	for sql, mention := range map[string]string{
		"CALL cancel()": "id of one query", "CALL cancel(7)": "id of one query", "CALL cancel('0123')": "no query", "SELECT * FROM system.query": "only indexes and queries",
		"SELECT id FROM system.queries" + strings.Repeat(" UNION ALL SELECT id FROM system.queries", 10): "more than 10",
	} {
		if _, _, err := f.get([]byte(sql)); err == nil || !strings.Contains(err.Error(), mention) {
			t.Errorf("%s: %v", sql, err)
		}
	}
}

func TestOnlyALabelledCallEndsWithItsStatus(t *testing.T) {
	f := start(t)
	trailerOf := func(ctx context.Context) []string {
		stream := must(f.client.Client.DoGet(ctx, &flight.Ticket{Ticket: []byte("SELECT n FROM numbers WHERE n BETWEEN 9999 AND 10001")}))
		for err := error(nil); err == nil; {
			_, err = stream.Recv()
		}
		return stream.Trailer().Get(StatusTrailer)
	}
	f.expect(fmt.Sprint(trailerOf(t.Context())), "[]")
	label := strings.Repeat("longer than is kept ", 9) + "."
	trailer := trailerOf(f.labelled(label))[0]
	asked := must(must(f.client.Client.DoAction(t.Context(), &flight.Action{Type: StatusAction, Body: []byte(label)})).Recv())
	for _, encoded := range [][]byte{[]byte(trailer), asked.Body} {
		var s activity.Status
		err := json.Unmarshal(encoded, &s)
		f.expect(fmt.Sprintln(s.State, s.Rows, s.Stats.RowGroups, s.Stats.Progress.Read == s.Stats.Progress.Total, err), "finished 3 2 of 10 true <nil>\n")
	}
}

func TestStopping(t *testing.T) {
	f := start(t)
	connection := must(grpc.NewClient(f.address, grpc.WithTransportCredentials(insecure.NewCredentials())))
	defer connection.Close()
	health := healthpb.NewHealthClient(connection)
	watch := must(health.Watch(t.Context(), &healthpb.HealthCheckRequest{}))
	f.expect(must(watch.Recv()).Status.String(), "SERVING")
	_, err := must(health.Watch(t.Context(), &healthpb.HealthCheckRequest{Service: "other"})).Recv()
	f.expectStatus(err, codes.NotFound, "")

	short, long := f.submit("short", "SELECT * FROM generate_series(1, 8000000)", activity.Running), f.submit("long", endlessCount, activity.Running)
	deadline, expire := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		f.server.Stop(deadline)
	}()
	f.expect(must(watch.Recv()).Status.String(), "NOT_SERVING")
	f.expect(must(health.Check(t.Context(), &healthpb.HealthCheckRequest{Service: "arrow.flight.protocol.FlightService"})).Status.String(), "NOT_SERVING")
	f.expect(short().Error(), "EOF")
	_, err = f.connect().Execute(t.Context(), "SELECT 1")
	f.expectStatus(err, codes.Unavailable, "stopping")
	expire()
	f.expectStatus(long(), codes.Unavailable, "stopping")
	<-stopped
}

func TestAWatcherDoesNotHoldUpTheStop(t *testing.T) {
	f := start(t)
	connection := must(grpc.NewClient(f.address, grpc.WithTransportCredentials(insecure.NewCredentials())))
	defer connection.Close()
	watch := must(healthpb.NewHealthClient(connection).Watch(t.Context(), &healthpb.HealthCheckRequest{}))
	must(watch.Recv())
	f.server.Stop(t.Context())
	f.expect(must(watch.Recv()).Status.String(), "NOT_SERVING")
}
