package server

import (
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"

	"github.com/shearwater-sql/shearwater/catalog"
	"github.com/shearwater-sql/shearwater/internal/parquet/parquettest"
	"github.com/shearwater-sql/shearwater/internal/storage"
)

// startWithSchemas serves t and "Sales.t" in public, t and orders in Sales, and a
// schema whose root is missing.
func startWithSchemas(t *testing.T) *fixture {
	dir := t.TempDir()
	for path, values := range map[string]string{"public/t": "[1]", "public/Sales.t": "[2]", "sales/t": "[3]", "sales/orders": "[4]"} {
		parquettest.Write(t, filepath.Join(dir, path+".parquet"), parquettest.Options{}, parquettest.Column(t, "x", arrow.PrimitiveTypes.Int64, values))
	}
	return start(t, func(config *Config) {
		config.Catalog = must(catalog.Open(t.Context(), catalog.Config{
			Store: storage.Local{}, Root: filepath.Join(dir, "public"),
			Schemas: map[string]string{"Sales": filepath.Join(dir, "sales"), "gone": filepath.Join(dir, "gone")},
		}))
	})
}

func TestSchemasInSQL(t *testing.T) {
	f := startWithSchemas(t)
	for sql, want := range map[string]string{
		`SELECT * FROM t, "Sales.t", shearwater.SALES.t`:                                 "1 2 3",
		"SELECT sales.t.x, public.t.x FROM t JOIN sales.t ON true":                       "3 1",
		"SELECT schema_name FROM information_schema.schemata":                            "Sales;gone;public;system",
		"SELECT table_schema, table_name FROM information_schema.tables":                 "Sales orders;Sales t;public Sales.t;public t;system queries",
		"SELECT count(*) FROM information_schema.columns WHERE table_schema <> 'system'": "4",
	} {
		f.expect(f.fetch(f.client.Execute(f.Context(), sql)), want)
	}
	for _, test := range []struct {
		sql     string
		code    codes.Code
		mention string
	}{
		{"SELECT t.x FROM t, sales.t", codes.InvalidArgument, "ambiguous"},
		{"SELECT 1 FROM sales.t, SALES.t", codes.InvalidArgument, "more than once"},
		{"TABLE sale.t", codes.NotFound, `did you mean "Sales"`},
		{"TABLE orders", codes.NotFound, `did you mean "Sales.orders"`},
		{"TABLE gone.t", codes.FailedPrecondition, `cannot list the tables of schema "gone"`},
		{"SET schema 'other'", codes.InvalidArgument, "does not exist"},
	} {
		_, err := f.client.Execute(f.Context(), test.sql)
		f.expectStatus(err, test.code, test.mention)
	}
	inSales := metadata.AppendToOutgoingContext(f.Context(), "schema", "sales")
	_, rows, err := f.get(must(f.client.Execute(inSales, "SELECT x, current_schema FROM t")).Endpoint[0].Ticket.Ticket)
	f.expect(must(rows, err), "3 Sales")
}

func TestSchemasInMetadata(t *testing.T) {
	f := startWithSchemas(t)
	f.expect(f.fetch(f.client.GetDBSchemas(f.Context(), &flightsql.GetDBSchemasOpts{DbSchemaFilterPattern: new("%l%")})), "shearwater Sales;shearwater public")
	f.expect(f.fetch(f.client.GetTables(f.Context(), &flightsql.GetTablesOpts{TableNameFilterPattern: new("t")})),
		"shearwater Sales t BASE TABLE;shearwater public t BASE TABLE")
	flights := must(f.client.Client.ListFlights(f.Context(), &flight.Criteria{}))
	for _, want := range []string{"4", "3", "2", "1"} {
		listed := must(flights.Recv())
		f.expect(f.fetch(listed, nil), want)
		f.expect(f.fetch(f.client.Client.GetFlightInfo(f.Context(), listed.FlightDescriptor)), want)
	}
}

func TestCallRefresh(t *testing.T) {
	f := startWithSchemas(t)
	for _, sql := range []string{"CALL refresh()", "call REFRESH('T')", "CALL refresh('sales.orders')", `CALL refresh('"Sales.t"')`} {
		must(f.client.ExecuteUpdate(f.Context(), sql))
		f.fetch(f.client.Execute(f.Context(), sql))
	}
	for _, test := range []struct {
		sql     string
		code    codes.Code
		mention string
	}{
		{"CALL refresh('no such table')", codes.NotFound, "no such table"},
		{"CALL refresh(t)", codes.InvalidArgument, "in quotes"},
		{"CALL refresh('t', 't')", codes.InvalidArgument, "one table"},
		{"CALL refersh()", codes.NotFound, `did you mean "refresh"`},
	} {
		_, err := f.client.Execute(f.Context(), test.sql)
		f.expectStatus(err, test.code, test.mention)
		_, err = f.client.ExecuteUpdate(f.Context(), test.sql)
		f.expectStatus(err, test.code, test.mention)
	}
}
