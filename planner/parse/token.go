package parse

import (
	"errors"
	"sort"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"github.com/pganalyze/pg_query_go/v6/parser"

	"github.com/shearwater-sql/shearwater/internal/fault"
)

const blanks = " \t\n\r\f\v"

// A token is one word of the statement. Punctuation has its character as its kind.
type token struct {
	kind    pg.Token
	keyword pg.KeywordKind
	text    string
	offset  int // in the user's text
	// location is where its translation begins in the text that was parsed.
	location int32
}

func (t token) is(word string) bool { return strings.EqualFold(t.text, word) }

func (t token) isKeyword() bool { return t.keyword != pg.KeywordKind_NO_KEYWORD }

func isComment(t *pg.ScanToken) bool {
	return t.Token == pg.Token_SQL_COMMENT || t.Token == pg.Token_C_COMMENT
}

// scannedText returns the ith token of text, with the blanks after it. The scanner's
// own end is unreliable for some kinds of token.
func scannedText(text string, tokens []*pg.ScanToken, i int) string {
	if i+1 < len(tokens) {
		text = text[:tokens[i+1].Start]
	}
	return text[tokens[i].Start:]
}

func (s *Statement) scan() error {
	scanned, err := pg.Scan(s.sql)
	if syntax := (*parser.Error)(nil); errors.As(err, &syntax) {
		message, _, _ := strings.Cut(syntax.Message, ` at or near "`)
		return fault.Invalid.Errorf("syntax error: %s %s", message, position(s.sql, byteOffset(s.sql, syntax.Cursorpos-1)))
	}
	if err != nil {
		return err
	}
	if len(scanned.Tokens) > MaxTokens {
		return fault.Exhausted.Errorf("the statement has %d tokens; the limit is %d", len(scanned.Tokens), MaxTokens)
	}
	s.tokens = make([]token, 0, len(scanned.Tokens))
	for i, t := range scanned.Tokens {
		if isComment(t) {
			continue
		}
		text := strings.TrimRight(scannedText(s.sql, scanned.Tokens, i), blanks)
		s.tokens = append(s.tokens, token{kind: t.Token, keyword: t.KeywordKind, text: text, offset: int(t.Start)})
	}
	if len(s.tokens) == 0 {
		return fault.Invalid.Errorf("the statement is empty")
	}
	return nil
}

// token returns the ith token, or a blank one beyond either end.
func (s *Statement) token(i int) token {
	if i < 0 || i >= len(s.tokens) {
		return token{}
	}
	return s.tokens[i]
}

// tokenAt returns the index of the token whose translation holds a location.
func (s *Statement) tokenAt(location int32) int {
	return max(0, sort.Search(len(s.tokens), func(i int) bool { return s.tokens[i].location > location })-1)
}

// SameBrackets reports whether the brackets that open at two locations hold the
// same words. Each ? is a parameter of its own, and so like no other.
func (s *Statement) SameBrackets(a, b int32) bool {
	i, k := s.tokenAt(a), s.tokenAt(b)
	for open := 0; i < len(s.tokens) && s.token(i).text == s.token(k).text && countParameters(s.token(i)) == 0; i, k = i+1, k+1 {
		switch s.token(i).kind {
		case '(':
			open++
		case ')':
			open--
		}
		if open == 0 {
			return s.token(i).kind == ')'
		}
	}
	return false
}
