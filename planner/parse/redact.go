package parse

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// openers are the characters with which a quoted literal or a comment may begin.
const openers = `'$-/`

// Redact returns a statement, or the start of one, without its quoted literals and
// comments, which is where secrets and personal data are.
func Redact(sql string) string {
	first := strings.IndexAny(sql, openers)
	if first < 0 {
		return sql
	}
	scanned, err := pg.Scan(sql)
	if err != nil {
		return sql[:first] + "…"
	}
	var kept strings.Builder
	for i, t := range scanned.Tokens {
		// The scanner's own end is unreliable for some kinds of token.
		text := sql[t.Start:]
		if i+1 < len(scanned.Tokens) {
			text = sql[t.Start:scanned.Tokens[i+1].Start]
		} else if nul := strings.IndexByte(text, 0); nul >= 0 {
			text = text[:nul] + "…" // the scanner stopped there
		}
		switch t.Token {
		case pg.Token_SQL_COMMENT, pg.Token_C_COMMENT:
			kept.WriteByte(' ')
		case pg.Token_SCONST, pg.Token_USCONST, pg.Token_BCONST, pg.Token_XCONST:
			kept.WriteString("'…'" + text[len(strings.TrimRight(text, " \t\r\n")):])
		default:
			kept.WriteString(text)
		}
	}
	return kept.String()
}
