package parse

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// Spell returns a name as it is typed: in quotes only if it needs them.
func Spell(name string) string {
	words := Words(name)
	if len(words) == 1 && words[0].Kind == Name && words[0].Text == name && !strings.ContainsFunc(name, needsQuotes) {
		return name
	}
	return Quote(name, '"')
}

func needsQuotes(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }

// Quote returns a name or a string between marks. It escapes what cannot be printed,
// so that the result can be shown on a terminal and copied from it.
func Quote(text string, mark rune) string {
	text = string(mark) + strings.ReplaceAll(text, string(mark), string(mark)+string(mark)) + string(mark)
	if !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return text
	}
	var escaped strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) && r != '\\' {
			escaped.WriteRune(r)
		} else {
			fmt.Fprintf(&escaped, `\+%06X`, r)
		}
	}
	return "U&" + escaped.String()
}

// ReservedWords returns, sorted and in upper case, the words that must be quoted
// to name a table or column.
func ReservedWords() (words []string) {
	for _, token := range slices.Sorted(maps.Keys(pg.Token_value)) {
		// The grammar adds _P to those that would clash with names in C.
		word := strings.TrimSuffix(token, "_P")
		if scanned, err := pg.Scan(word); err == nil && scanned.Tokens[0].KeywordKind >= pg.KeywordKind_TYPE_FUNC_NAME_KEYWORD {
			words = append(words, word)
		}
	}
	slices.Sort(words)
	return slices.Compact(words)
}
