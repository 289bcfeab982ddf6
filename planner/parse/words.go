package parse

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	pg "github.com/pganalyze/pg_query_go/v6"
	"github.com/pganalyze/pg_query_go/v6/parser"
)

// A Word is a token of text that need not be a statement, or be finished. It is for
// clients that split scripts and complete what is being typed.
type Word struct {
	Kind   WordKind
	Text   string
	Offset int
}

// WordKind says as much of a word as a client needs.
type WordKind uint8

const (
	// Symbol is punctuation, an operator or a constant.
	Symbol WordKind = iota
	// Name is a name, quoted or not, or a keyword that can be one.
	Name
	// Reserved is a keyword that cannot name a table or column.
	Reserved
	// Comment is either kind of comment.
	Comment
	// Unfinished is a string, quoted name or comment that is open at the end of the text.
	Unfinished
)

// Is reports whether w is one of these keywords or symbols.
func (w Word) Is(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(w.Text, word) })
}

// Words cuts any text into words. What the scanner refuses becomes a Symbol that
// reaches to the next semicolon, so that its statement still ends, and fails.
func Words(text string) (words []Word) {
	clean := scannable(text)
	for from := 0; from < len(text); {
		tokens, stop, isOpen := scanPrefix(clean[from:])
		stop += from
		for i, t := range tokens {
			words = append(words, Word{kindOf(t), strings.TrimRight(scannedText(text[from:stop], tokens, i), blanks), from + int(t.Start)})
		}
		if isOpen {
			return append(words, Word{Unfinished, text[stop:], stop})
		}
		if from = stop; stop < len(text) {
			refused, _, _ := strings.Cut(text[stop+1:], ";")
			from += 1 + len(refused)
			words = append(words, Word{Symbol, text[stop:from], stop})
		}
	}
	return words
}

// scannable replaces each byte that C would stop at or miscount with a letter.
func scannable(text string) string {
	clean := []byte(text)
	for i, r := range text {
		if r == 0 || r == utf8.RuneError && !strings.HasPrefix(text[i:], "\uFFFD") {
			clean[i] = 'x'
		}
	}
	return string(clean)
}

// scanPrefix returns the tokens of text up to stop, where the first fault is.
func scanPrefix(text string) (_ []*pg.ScanToken, stop int, isOpen bool) {
	for stop = len(text); stop > 0; {
		scanned, err := pg.Scan(text[:stop])
		syntax := new(parser.Error)
		if !errors.As(err, &syntax) {
			return scanned.GetTokens(), stop, isOpen
		}
		// After a fault within a string, the next scan finds where that string starts.
		isOpen = stop == len(text) && strings.HasPrefix(syntax.Message, "unterminated")
		stop = min(byteOffset(text, syntax.Cursorpos-1), stop-1)
	}
	return nil, 0, isOpen
}

func kindOf(t *pg.ScanToken) WordKind {
	switch {
	case isComment(t):
		return Comment
	case t.KeywordKind >= pg.KeywordKind_TYPE_FUNC_NAME_KEYWORD:
		return Reserved
	case t.KeywordKind != pg.KeywordKind_NO_KEYWORD || t.Token == pg.Token_IDENT || t.Token == pg.Token_UIDENT:
		return Name
	default:
		return Symbol
	}
}
