package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"golang.org/x/sync/errgroup"
)

const (
	createBulk  = "CREATE TABLE bulk (tag bigint)"
	createNotes = "CREATE TABLE notes (n bigint)"

	maxListedIDs = 50_000
	// A client sends uploadsAtOnce uploads, each of two records of 2 MiB.
	uploadsAtOnce, bulkRecordRows = 6, 1 << 18
	// The hoarder leaves more results unread than the server has slots.
	hoardedResults = 24
	// The bystander inserts a row every noteInterval, which may take maxNoteTime.
	noteInterval, maxNoteTime = 250 * time.Millisecond, 2 * time.Second
)

// lookUpList reads consecutive rows by listing their ids.
func (c *client) lookUpList(ctx context.Context) error {
	count := min(maxListedIDs, c.still.rows()/2)
	first := c.random.Int64N(c.still.rows() - count)
	sql := []byte("SELECT * FROM still WHERE id IN (-1")
	for id := range count {
		sql = strconv.AppendInt(append(sql, ", "...), first+id, 10)
	}
	w := c.still.witness(first, first+count)
	return c.check(ctx, w, string(sql)+")", w.takeRows)
}

// uploadMany sends several large uploads at once. Exactly those that succeed must be in the table.
func (c *client) uploadMany(ctx context.Context) error {
	tag, connection := c.random.Int64(), c.sql().Client
	builder := array.NewInt64Builder(memory.DefaultAllocator)
	builder.AppendValues(slices.Repeat([]int64{tag}, bulkRecordRows), nil)
	schema := arrow.NewSchema([]arrow.Field{{Name: "tag", Type: arrow.PrimitiveTypes.Int64}}, nil)
	record := array.NewRecordBatch(schema, []arrow.Array{builder.NewArray()}, bulkRecordRows)

	var running errgroup.Group
	errs, want := make([]error, uploadsAtOnce), int64(0)
	for i := range errs {
		running.Go(func() error { errs[i] = uploadTwice(ctx, connection, record); return errs[i] })
	}
	failure := running.Wait()
	for _, err := range errs {
		if err == nil {
			want += 2 * bulkRecordRows
		} else if outcomeOf(err) == "" {
			return err
		}
	}
	err := c.query(ctx, fmt.Sprint("SELECT count(*) FROM bulk WHERE tag = ", tag), func(r arrow.RecordBatch) error {
		if got := integers(r, 0)[0]; got != want {
			return wrong("%d rows were uploaded, and %d are there", want, got)
		}
		return nil
	})
	if err != nil || want > 0 {
		return err
	}
	return failure
}

func uploadTwice(ctx context.Context, to flight.Client, record arrow.RecordBatch) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := to.DoPut(ctx)
	if err != nil {
		return err
	}
	writer := flight.NewRecordWriter(stream, ipc.WithSchema(record.Schema()))
	writer.SetFlightDescriptor(&flight.FlightDescriptor{Type: flight.DescriptorPATH, Path: []string{"bulk"}})
	if err := errors.Join(writer.Write(record), writer.Write(record)); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	_ = stream.CloseSend() // Recv says what went wrong
	_, err = stream.Recv()
	return err
}

// hoard starts many scans and sorts, and reads none of them for nearly as long as the server allows.
func (c *client) hoard(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for i := range hoardedResults {
		sql := "SELECT * FROM still"
		if i%8 == 0 {
			sql += " ORDER BY tag"
		}
		if _, err := c.sql().Client.DoGet(ctx, &flight.Ticket{Ticket: []byte(sql)}); err != nil {
			return err
		}
	}
	sleep(ctx, stallTimeout)
	return nil
}

// note inserts one row, which must succeed whatever other users do. Only the real program is timed.
func (c *client) note(ctx context.Context) error {
	started := time.Now()
	if err := c.update(ctx, "INSERT INTO notes VALUES (1)"); err != nil {
		return wrong("a one-row INSERT failed: %v", err)
	}
	if took := time.Since(started); took > maxNoteTime && c.program != "" {
		return wrong("a one-row INSERT took %s", took)
	}
	return nil
}
