package flightsql

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"

	"github.com/shearwater-sql/shearwater/internal/activity"
	"github.com/shearwater-sql/shearwater/internal/admission"
)

func TestStalledReadersGiveWayAndStillFinish(t *testing.T) {
	const rows, readers = 1_500_000, 6
	f := start(t, limitedTo(admission.Config{MaxRunning: 1, MaxQueued: readers}))
	var stalled []*flight.Reader
	for i := range readers {
		sql := fmt.Sprintf("SELECT n, n, n FROM generate_series(1, %d) n", rows) + []string{"", " ORDER BY -n DESC"}[i%2]
		reader := must(f.connect(grpc.WithStaticStreamWindowSize(64<<10)).DoGet(f.Context(), &flight.Ticket{Ticket: []byte(sql)}))
		defer reader.Release()
		stalled = append(stalled, reader)
	}
	f.eventually("none holds the slot", func() bool { _, queued := f.sessions.Load(); return queued == 0 })
	// A stalled query looks only now and then whether another wants its memory.
	f.eventually("a sort has given its memory back", func() bool {
		f.expect(f.rows("SELECT count(DISTINCT n) FROM generate_series(1, 3000000) n"), "3000000")
		return f.budget.Used() < 50<<20 // each of the three sorts holds 20 MiB
	})
	for _, reader := range stalled {
		next := int64(1)
		for reader.Next() {
			for _, n := range reader.RecordBatch().Column(2).(*array.Int64).Int64Values() {
				if next++; n != next-1 {
					t.Fatalf("got %d for %d", n, next-1)
				}
			}
		}
		if reader.Err() != nil || next != rows+1 {
			t.Fatalf("ended before %d: %v", next, reader.Err())
		}
	}
	f.eventually("all memory is free", func() bool { return f.budget.Used() < 1<<20 })
}

func TestLargeStatementsTakeTurns(t *testing.T) {
	f := start(t)
	ticket := &flight.Ticket{Ticket: []byte("SELECT count(*) FROM numbers WHERE n IN (1" + strings.Repeat(", 2", 50_000) + ")")}
	var clients errgroup.Group
	for range 24 {
		clients.Go(func() error {
			ctx, cancel := context.WithCancel(f.Context())
			defer cancel()
			reader, err := f.client.DoGet(ctx, ticket)
			if err != nil {
				return err
			}
			defer reader.Release()
			for reader.Next() {
				if record := reader.RecordBatch(); record.NumRows() > 0 && record.Column(0).ValueStr(0) != "2" {
					return fmt.Errorf("counted %v", record)
				}
			}
			return reader.Err()
		})
	}
	// Together they would take three times the budget. They are charged, and held to a quarter of it.
	if err, peak := clients.Wait(), f.budget.Peak(); err != nil || peak < 16<<20 || peak > 128<<20 {
		t.Errorf("got %v, with a peak of %d MiB", err, peak>>20)
	}
}

func TestLargeStatementsThatRunLetOthersIn(t *testing.T) {
	f := start(t)
	padding := " AND n NOT IN (0" + strings.Repeat(", 100000000000000", 200_000) + ")"
	for i := range 4 {
		f.submit(fmt.Sprint(i), endlessCount+padding, activity.Running)
	}
	f.expect(f.rows("SELECT count(*) FROM numbers WHERE n < 3"+padding), "2")
}
