package shell

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/shearwater-sql/shearwater/planner/parse"
)

func TestPiecesOfAnySizeSplitAlike(t *testing.T) {
	const script = "-- é;\r\n;; SELECT 'a;\n', \"b;\" ; /* ; */ x$y$;\n  $tag$ ; $tag$ -- ;\n;E'\\';' 1e+5;'last;'\n-- end;"
	want := []string{"2:4 SELECT 'a;\n', \"b;\"", "3:19 x$y$", "4:3 $tag$ ; $tag$ -- ;", "5:2 E'\\';' 1e+5", "5:14 'last;'\n-- end;"}
	for size := 1; size <= len(script); size++ {
		cut := splitter{place: place{line: 1}}
		var found []statement
		for piece := range slices.Chunk([]byte(script), size) {
			found = append(found, cut.add(piece, false)...)
		}
		var got []string
		for _, st := range append(found, cut.add(nil, true)...) {
			got = append(got, fmt.Sprintf("%d:%d %s", st.line, st.before+1, st.sql))
		}
		if !slices.Equal(got, want) {
			t.Fatalf("in pieces of %d: %q", size, got)
		}
	}
}

func TestAnEndlessStatementIsRefused(t *testing.T) {
	var last error
	for _, err := range statements(strings.NewReader("SELECT 1;\nSELECT '" + strings.Repeat("x", 2*parse.MaxBytes))) {
		last = err
	}
	if last == nil || !strings.Contains(last.Error(), "quote left open") {
		t.Error(last)
	}
}

func TestEnterRunsOnlyWhatIsFinished(t *testing.T) {
	for input, want := range map[string]bool{
		"": true, "SELECT 1;": true, "SELECT 1; -- done": true, `\d t`: true, "Quit": true,
		"SELECT 1": false, "SELECT ';": false, "SELECT 1 -- ;": false, "SELECT 1; /* ;": false, "SELECT 1; SELECT": false,
	} {
		if isFinished(input) != want {
			t.Errorf("%q: %v", input, !want)
		}
	}
}

func TestErrorsPointIntoTheScript(t *testing.T) {
	long := strings.Repeat("1 + ", 30)
	for sql, want := range map[string]string{
		"SELECT 1 1":                  "(line 3, column 14)\n  SELECT 1 1\n           ^",
		"SELECT\r\n\t'東\x1b' 1 2\r\n": "(line 4, column 7)\n   '東\\x1b' 1 2\n            ^",
		"SELECT " + long + ")" + long: "\n  …" + long[84:] + ")" + long[:33] + "…\n" + strings.Repeat(" ", 39) + "^",
	} {
		_, err := parse.Parse(sql)
		if got := (statement{sql: sql, place: place{3, 4}}).locate(err).Error(); !strings.HasSuffix(got, want) {
			t.Errorf("%s\nwant it to end:\n%s", got, want)
		}
	}
	if got := (statement{sql: "x", place: place{line: 3}}).locate(errors.New("no")).Error(); got != "no (in the statement at line 3)" {
		t.Error(got)
	}
}
