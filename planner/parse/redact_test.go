package parse

import "testing"

func TestRedact(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT a - 1 FROM t WHERE b = ? OR c = $1":         "SELECT a - 1 FROM t WHERE b = ? OR c = $1",
		`CREATE USER "it's" PASSWORD 'se''cret' VALID`:      `CREATE USER "it's" PASSWORD '…' VALID`,
		`SELECT E'a\'secret', $x$se'cret$x$, U&'secret', 1`: "SELECT '…', '…', '…', 1",
		"SELECT 'a'\n'secret', x'5ec2e7'":                   "SELECT '…', '…'",
		"SELECT 1 -- it's secret\n+ /* secret */ 2":         "SELECT 1  +  2",
		"SELECT 1, 'a', 'secret that was cut sho":           "SELECT 1, …",
		"SELECT $$secret":                                   "SELECT …",
		"SELECT a\x00 'secret'":                             "SELECT a…",
	} {
		if got := Redact(sql); got != want {
			t.Errorf("%q: got %q, want %q", sql, got, want)
		}
	}
}
