package format

import (
	"strings"
	"testing"

	"github.com/mattn/go-runewidth"
)

func TestTableFitsTheTerminal(t *testing.T) {
	record := recordOf("note n", column(t, text, `["one two three four five", "東京東京東京東京東京"]`), column(t, bigint, `[1,200]`))
	for options, want := range map[Options]string{
		{Width: 23}: `note              |   n
------------------+----
one two three     |   1
four five         |
東京東京東京東京  | 200
東京              |
`,
		{Width: 21}: `-- row 1
note | one two three 
     | four five
n    | 1
-- row 2
note | 東京東京東京東
     | 京東京
n    | 200
`,
		{Expanded: true, MaxValueBytes: 4}: "-- row 1\nnote | one …\nn    | 1\n-- row 2\nnote | 東…\nn    | 200\n",
	} {
		if got := write(t, "table", options, record.Schema(), record); got != want+"(2 rows)\n" {
			t.Errorf("%+v:\n%s", options, got)
		}
	}
}

func TestWrappingLosesNothing(t *testing.T) {
	const value = "äe\u0301東👩‍🚀x"
	record := recordOf("c", column(t, text, `["`+strings.Repeat(value, 30)+`"]`))
	for width := 1; width < 60; width++ {
		got := write(t, "table", Options{Width: width}, record.Schema(), record)
		if !strings.Contains(strings.NewReplacer("\n", "", " ", "", "|", "").Replace(got), strings.Repeat(value, 30)) {
			t.Fatalf("width %d:\n%s", width, got)
		}
		for line := range strings.SplitSeq(got, "\n") {
			if width >= 10 && runewidth.StringWidth(line) > width {
				t.Fatalf("width %d: %q", width, line)
			}
		}
	}
}

func TestNoTextFormatCommandsATerminal(t *testing.T) {
	record := recordOf("\x1b", column(t, text, `["\u001b[2J\r\u007f\u009b\u202e\u2069"]`))
	for _, format := range formats {
		if format.Binary {
			continue
		}
		if got := write(t, format.Name, Options{Width: 80}, record.Schema(), record); strings.ContainsAny(got, "\x1b\r\x7f\u009b\u202e\u2069") {
			t.Errorf("%s: %q", format.Name, got)
		}
	}
}
