package parse

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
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
	for _, word := range words {
		if strings.EqualFold(w.Text, word) {
			return true
		}
	}
	return false
}

// Words cuts any text into words. What the scanner refuses becomes a Symbol that
// reaches to the next semicolon, so that its statement still ends, and fails.
func Words(text string) (words []Word) {
	clean := scannable(text)
	for from := 0; from < len(text); {
		tokens, stop, isOpen := scanPrefix(clean[from:])
		stop += from
		for i, t := range tokens {
			start, end := from+int(t.Start), stop
			if i+1 < len(tokens) {
				end = from + int(tokens[i+1].Start)
			}
			words = append(words, Word{kindOf(t), strings.TrimRight(text[start:end], blanks), start})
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
	case t.Token == pg.Token_SQL_COMMENT || t.Token == pg.Token_C_COMMENT:
		return Comment
	case t.KeywordKind >= pg.KeywordKind_TYPE_FUNC_NAME_KEYWORD:
		return Reserved
	case t.KeywordKind != pg.KeywordKind_NO_KEYWORD || t.Token == pg.Token_IDENT || t.Token == pg.Token_UIDENT:
		return Name
	default:
		return Symbol
	}
}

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

var positionPattern = regexp.MustCompile(`\(line \d+, column \d+, position (\d+)\)`)

// Locate finds the place in sql that an error's message names, and the words that name it.
func Locate(message, sql string) (offset int, mention string, found bool) {
	for _, match := range positionPattern.FindAllStringSubmatch(message, -1) {
		characters, _ := strconv.Atoi(match[1]) // one that overflows fails the comparison
		if at := byteOffset(sql, characters-1); position(sql, at) == match[0] {
			offset, mention, found = at, match[0], true
		}
	}
	return offset, mention, found
}
