package sqltest

import (
	"testing"
)

func TestEachCallDrawsRandomValuesOfItsOwn(t *testing.T) {
	dbs := []*Database{Open(t, thousand(t), Settings{Workers: 2})}
	for _, call := range []string{
		"sum(random())", "sum(DISTINCT random())", "sum(sqrt(x)) FILTER (WHERE random() < 0.5)",
		"sum(random()) OVER ()", "sum(random()) OVER (PARTITION BY x)",
	} {
		question{"SELECT bool_or(a = b) FROM (SELECT " + call + " AS a, " + call + " AS b FROM t) q", []string{"false"}}.ask(t, dbs)
	}
}

func TestAliasesAndOrderByMeanTheRandomValuesThatAreShown(t *testing.T) {
	dbs := []*Database{Open(t, thousand(t), Settings{Workers: 2})}
	for _, sql := range []string{
		"SELECT bool_and(r < 0.5) FROM (SELECT sum(random()) AS r FROM t GROUP BY x HAVING r < 0.5) q",
		"SELECT bool_and(r < 0.5) FROM (SELECT sum(random()) AS r FROM t GROUP BY x ORDER BY sum(random()) LIMIT 100) q",
		"SELECT bool_and(r < 0.5) FROM (SELECT sum(random()) OVER w AS r FROM t WINDOW w AS (PARTITION BY x) ORDER BY sum(random()) OVER w LIMIT 100) q",
	} {
		question{sql, []string{"true"}}.ask(t, dbs)
	}
}
