package flightsql_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	flightpb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

var (
	numbersSchema = arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int64, Nullable: true}}, nil)
	numbersHeader = new(ipc.GetSchemaPayload(numbersSchema, allocator)).Meta().Bytes()
)

// numbers returns the rows from 0 up to count.
func numbers(count int) arrow.RecordBatch {
	builder := array.NewRecordBuilder(allocator, numbersSchema)
	for n := range int64(count) {
		builder.Field(0).(*array.Int64Builder).Append(n)
	}
	return builder.NewRecordBatch()
}

// ingestInto creates or appends.
func ingestInto(table string, options map[string]string) *flightpb.CommandStatementIngest {
	return &flightpb.CommandStatementIngest{Table: table, Options: options, TableDefinitionOptions: &flightsql.TableDefinitionOptions{
		IfNotExist: flightsql.TableDefinitionOptionsTableNotExistOptionCreate, IfExists: flightsql.TableDefinitionOptionsTableExistsOptionAppend,
	}}
}

func count(rows int64, err error) string {
	if err != nil {
		return failure(err)
	}
	return fmt.Sprint(rows)
}

func (c caller) update(sql string) string { return count(c.ExecuteUpdate(c.ctx, sql)) }

func (c caller) ingest(command *flightpb.CommandStatementIngest, records ...arrow.RecordBatch) string {
	return count(c.ExecuteIngest(c.ctx, must(array.NewRecordReader(records[0].Schema(), records)), (*flightsql.ExecuteIngestOpts)(command)))
}

func (c caller) batch(sql string, parameters arrow.RecordBatch) string {
	prepared, err := c.Prepare(c.ctx, sql)
	if err != nil {
		return failure(err)
	}
	prepared.SetParameters(parameters)
	return count(prepared.ExecuteUpdate(c.ctx))
}

// value returns the last row of a query, or its failure.
func (c caller) value(sql string) string {
	text := c.get(&flight.Ticket{Ticket: []byte(sql)})
	return strings.TrimSuffix(text[strings.LastIndex(text, "\n")+1:], "|")
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func expectFailure(t *testing.T, got, mention string) {
	t.Helper()
	if !strings.HasPrefix(got, failed) || !strings.Contains(got, mention) {
		t.Errorf("got %q, want a failure about %q", got, mention)
	}
}

// writerIn serves dir without authentication.
func writerIn(t testing.TB, dir string) caller {
	return newCaller(t, dial(t, serve(t, dir, serverConfig{}), nil), "")
}

func commits(dir, table string) string {
	return fmt.Sprint(len(must(filepath.Glob(filepath.Join(dir, table, "_delta_log", "*.json")))))
}

func TestAWriteRunsOnceHoweverItArrives(t *testing.T) {
	c := writerIn(t, t.TempDir())
	expect(t, c.update("CREATE TABLE t (n bigint)"), "0")
	const insert = "INSERT INTO t VALUES (1)"
	descriptor := command(&flightpb.CommandStatementQuery{Query: insert})
	fetchTwice := func(info *flight.FlightInfo) {
		expect(t, fmt.Sprint(info.TotalRecords), "1")
		renewed := must(c.Client.Client.RenewFlightEndpoint(c.ctx, &flight.RenewFlightEndpointRequest{Endpoint: info.Endpoint[0]}))
		for _, ticket := range []*flight.Ticket{info.Endpoint[0].Ticket, info.Endpoint[0].Ticket, renewed.Ticket} {
			expect(t, c.get(ticket), schemaOf(info.Schema)+"\n")
		}
	}
	for _, way := range []struct {
		name   string
		rows   int
		submit func()
	}{
		{"prepared", 0, func() { must(must(c.Prepare(c.ctx, insert)).GetSchema(c.ctx)) }},
		{"described", 0, func() { must(c.GetExecuteSchema(c.ctx, insert)) }},
		{"explained", 0, func() {
			expectFailure(t, c.query("EXPLAIN ANALYZE "+insert), "carry it out")
			c.query("EXPLAIN " + insert)
		}},
		{"an update", 1, func() { expect(t, c.update(insert), "1") }},
		{"a prepared update", 1, func() { expect(t, c.batch(insert, nil), "1") }},
		{"a query that is not fetched", 1, func() { must(c.Execute(c.ctx, insert)) }},
		{"a query that is fetched again", 1, func() { fetchTwice(must(c.Execute(c.ctx, insert))) }},
		{"a prepared query", 1, func() { fetchTwice(must(must(c.Prepare(c.ctx, insert)).Execute(c.ctx))) }},
		{"a ticket", 1, func() { c.get(&flight.Ticket{Ticket: []byte(insert)}) }},
		{"polled", 1, func() {
			poll := must(c.Client.Client.PollFlightInfo(c.ctx, descriptor))
			fetchTwice(poll.Info)
			if poll.FlightDescriptor != nil {
				t.Error("the client is invited to poll again")
			}
		}},
		{"a query with rows of parameters", 3, func() {
			prepared := must(c.Prepare(c.ctx, "INSERT INTO t VALUES (?)"))
			prepared.SetParameters(numbers(3))
			c.fetch(prepared.Execute(c.ctx))
			must(prepared.GetSchema(c.ctx))
		}},
	} {
		way.submit()
		if c.update("DELETE FROM t") != fmt.Sprint(way.rows) {
			t.Errorf("%s: it did not add %d rows", way.name, way.rows)
		}
	}
}

func TestABatchIsOneCommit(t *testing.T) {
	dir := t.TempDir()
	c := writerIn(t, dir)
	c.update("CREATE TABLE t (n integer, half text)")
	// This many are too large for a handle, and would never end if they took quadratic time.
	const many = 600_000
	expect(t, c.batch("INSERT INTO t VALUES ($1, $1 / 2)", numbers(many)), fmt.Sprint(many))
	expectFailure(t, c.batch("INSERT INTO t (n) VALUES (1 / (? - 9000))", numbers(10_000)), "division by zero")
	expect(t, c.batch("DELETE FROM t WHERE n = ? / 2 + 10", numbers(2*many)), fmt.Sprint(many-10))
	expect(t, c.batch("INSERT INTO t (n) VALUES ($1), (-$1)", numbers(3)), "6")
	expect(t, c.batch("INSERT INTO t SELECT count(*), 'below' FROM t WHERE half IS NOT NULL AND n < ?", numbers(4)), "4")
	expect(t, c.value("SELECT count(*), sum(n), sum(n) FILTER (WHERE half = 'below') FROM t"), "20|51|6")
	expect(t, commits(dir, "t"), "5")
	expectFailure(t, c.batch("CREATE TABLE u AS SELECT ? AS n", numbers(2)), "INSERT or DELETE")
	expectFailure(t, c.batch("INSERT INTO t VALUES (?, ?)", numbers(2)), "has no value")
}

// The JDBC tests have the real driver, with batches small enough to be judged before they are run.
func TestALargeBatchThatJavaResendsIsRefused(t *testing.T) {
	address, rows := serve(t, t.TempDir(), serverConfig{}), numbers(600_000)
	for agent, second := range map[string]string{"grpc-java-netty/1.71.0": "only after addBatch()", "another": "600000"} {
		connection := must(grpc.NewClient("passthrough:///"+address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithUserAgent(agent)))
		t.Cleanup(func() { connection.Close() })
		c := newCaller(t, connection, "")
		c.update("CREATE OR REPLACE TABLE t (n bigint)")
		insert := must(c.Prepare(c.ctx, "INSERT INTO t VALUES (?)"))
		insert.SetParameters(rows)
		expect(t, count(insert.ExecuteUpdate(c.ctx)), "600000")
		got := count(insert.ExecuteUpdate(c.ctx))
		if agent == "another" {
			expect(t, got, second)
		} else {
			expectFailure(t, got, second)
			expect(t, c.value("SELECT count(*) FROM t"), "600000")
		}
	}
}

func TestIngestTakesOptionsAndLargeRecords(t *testing.T) {
	c := writerIn(t, t.TempDir())
	layout := map[string]string{"sort_by": "N", "row_group_rows": "500000"}
	expect(t, c.ingest(ingestInto("t", layout), numbers(1_500_000), numbers(0), numbers(2)), "1500002")
	expect(t, c.ingest(ingestInto("T", layout), numbers(1)), "1")
	expectFailure(t, c.with("row-group-rows", "7").ingest(ingestInto("t", nil), numbers(1)), "laid out otherwise")
	expectFailure(t, c.ingest(ingestInto("t", map[string]string{"sorted": "n"}), numbers(1)), `no option "sorted"`)
	expectFailure(t, c.ingest(ingestInto("t", map[string]string{"replace_partitions": "true"}), numbers(1)), "partition_by")
	expectFailure(t, c.ingest(ingestInto("../t", nil), numbers(1)), "cannot be named")
	expectFailure(t, c.ingest(ingestInto("t", nil), numbers(2_500_000)), "larger than the limit")
	expect(t, c.value("SELECT count(*), max(n) FROM t"), "1500003|1499999")
}

func TestAClientThatLeavesCommitsNothing(t *testing.T) {
	dir := t.TempDir()
	address := serve(t, dir, serverConfig{})
	c := newCaller(t, dial(t, address, nil), "")
	for _, hangsUp := range []bool{false, true} {
		table := fmt.Sprint("t_", hangsUp)
		leaver := newCaller(t, dial(t, address, nil), "")
		ctx, cancel := context.WithCancel(t.Context())
		writer := flight.NewRecordWriter(must(leaver.Client.Client.DoPut(ctx)), ipc.WithSchema(numbersSchema))
		writer.SetFlightDescriptor(&flight.FlightDescriptor{Type: flight.DescriptorPATH, Path: []string{table}})
		if err := writer.Write(numbers(10_000)); err != nil {
			t.Fatal(err)
		}
		for must(filepath.Glob(filepath.Join(dir, table, "_delta_log"))) == nil && t.Context().Err() == nil {
			time.Sleep(time.Millisecond) // until the server has begun
		}
		if hangsUp {
			leaver.connection.Close()
		}
		cancel()
		expectFailure(t, c.value("TABLE "+table), "does not exist")
		expect(t, c.update("CREATE TABLE "+table+" AS SELECT 1 AS other"), "1")
		expect(t, c.value("SELECT count(other) FROM "+table), "1")
	}
}

// Each of them deletes from the one file, so all but one must start over.
func TestRivalDeletesAllTakeEffect(t *testing.T) {
	dir := t.TempDir()
	servers := []caller{writerIn(t, dir), writerIn(t, dir)}
	servers[0].ingest(ingestInto("t", nil), numbers(10))
	var rivals sync.WaitGroup
	for n := range 3 {
		rivals.Go(func() { expect(t, servers[n%2].update(fmt.Sprint("DELETE FROM t WHERE n = ", n)), "1") })
	}
	rivals.Wait()
	expect(t, servers[1].value("SELECT count(*), min(n) FROM t"), "7|3")
}

func TestMetadataTellsOfViewsAndWriting(t *testing.T) {
	c := writerIn(t, t.TempDir())
	c.update("CREATE TABLE t AS SELECT 1 AS n")
	c.update("CREATE VIEW v AS SELECT n + 41 AS answer FROM t")
	for kind, want := range map[string]string{"TABLE": "shearwater|public|t|BASE TABLE|", "view": "shearwater|public|v|VIEW|"} {
		listed := c.fetch(c.GetTables(c.ctx, &flightsql.GetTablesOpts{DbSchemaFilterPattern: new("public"), TableTypes: []string{kind}}))
		if !strings.HasSuffix(listed, "\n"+want) || strings.Count(listed, "shearwater|") != 1 {
			t.Errorf("%s: %s", kind, listed)
		}
	}
	if flights := c.listFlights(); !strings.Contains(flights, "answer") || !strings.HasSuffix(flights, "42|") {
		t.Error(flights)
	}
	info := c.fetch(c.GetSqlInfo(c.ctx, []flightsql.SqlInfo{flightsql.SqlInfoFlightSqlServerReadOnly, flightsql.SqlInfoFlightSqlServerBulkIngestion}))
	if !strings.Contains(info, "3|[1,false]|") || !strings.Contains(info, "10|[1,true]|") {
		t.Error(info)
	}
}

func BenchmarkIngest(b *testing.B) {
	c, record := writerIn(b, b.TempDir()), numbers(1<<18)
	records := []arrow.RecordBatch{record, record, record, record, record, record, record, record}
	b.SetBytes(int64(len(records)) * record.NumRows() * 8)
	for b.Loop() {
		if got := c.ingest(ingestInto("t", nil), records...); strings.HasPrefix(got, failed) {
			b.Fatal(got)
		}
	}
}
