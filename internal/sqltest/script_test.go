package sqltest

import (
	"os"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/shearwater-sql/shearwater/internal/fault"
	pt "github.com/shearwater-sql/shearwater/internal/parquet/parquettest"
)

const scripts = "testdata/scripts"

func TestScripts(t *testing.T) {
	datadriven.Walk(t, scripts, func(t *testing.T, path string) {
		t.Parallel()
		RunScript(t, path)
	})
}

func TestQueriesOfBITools(t *testing.T) {
	file, err := os.ReadFile(pt.Shared(t, "../bi-queries.sql"))
	must(t, err)
	db, ran := Open(t, RunScript(t, scripts+"/dashboards"), Settings{Workers: 2}), 0
	for line := range strings.Lines(string(file)) {
		sql, number, isQuery := strings.Cut(strings.TrimSpace(line), "; -- ")
		switch {
		case !isQuery:
			continue
		case number == "5":
			fails(t, db, sql, fault.Unsupported, "SELECT TOP")
		case number == "6":
			fails(t, db, sql, fault.Unsupported, "ON COMMIT")
		default:
			db.Rows(strings.ReplaceAll(sql, "?", "'a%'"))
		}
		ran++
	}
	if ran < 42 {
		t.Errorf("found only %d queries", ran)
	}
}
