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
		text, _, hasNUL := strings.Cut(scannedText(sql, scanned.Tokens, i), "\x00")
		if hasNUL {
			text += "…" // the scanner stopped there
		}
		switch t.Token {
		case pg.Token_SQL_COMMENT, pg.Token_C_COMMENT:
			kept.WriteByte(' ')
		case pg.Token_SCONST, pg.Token_USCONST, pg.Token_BCONST, pg.Token_XCONST:
			kept.WriteString("'…'" + text[len(strings.TrimRight(text, blanks)):])
		default:
			kept.WriteString(text)
		}
	}
	return kept.String()
}
