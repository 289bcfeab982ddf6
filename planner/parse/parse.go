// Package parse turns SQL text into the tree of package ast.
//
// The grammar is PostgreSQL 18's, for the statements that Shearwater runs, with what clients
// send beyond it: ? parameters, JDBC escapes, TRY_CAST and DESCRIBE. A lexer feeds a
// recursive-descent parser, which reads expressions by precedence climbing. It looks at most
// three tokens ahead and never backtracks, so its time is linear in the text.
//
// A syntax error says where it is and what was expected. Valid PostgreSQL that has no node in
// the tree is refused by the name of its feature, as are other dialects' common clauses. The same
// lexer splits scripts, finds the words of unfinished text, and redacts statements for the log.
package parse

import (
	"strings"
	"unicode/utf8"

	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/planner/ast"
)

// The limits on a statement.
const (
	MaxBytes  = 4 << 20
	MaxTokens = 500_000
	// MaxDepth bounds nesting, and so the recursion of all that walks the tree. Each link in
	// a chain of operators, joins or unions is a level too.
	MaxDepth = 2000
)

// A Source describes the text that a tree was parsed from.
type Source struct {
	// Tokens is the length of the text in tokens, without its comments.
	Tokens int
	// Parameters is the highest $n, or the count of ?.
	Parameters int

	text string
	// embedded means that the text is not the one that the client sent, but that of a view,
	// a row filter or an option.
	embedded bool
}

// A Statement is one parsed statement.
type Statement struct {
	Tree ast.Statement
	*Source
}

// Parse parses exactly one statement.
func Parse(sql string) (*Statement, error) {
	return parseStatement(&parser{source: &Source{text: sql}})
}

// View parses the query of a stored view. It refuses an alias that looks like another
// dialect's keyword only where the answer would be wrong, since earlier releases stored such views.
func View(sql string) (*Statement, error) {
	return parseStatement(&parser{source: &Source{text: sql, embedded: true}, storedView: true})
}

func parseStatement(p *parser) (_ *Statement, err error) {
	defer fault.Recover(&err)
	p.start()
	p.skipSemicolons()
	if p.tok.kind == endToken {
		return nil, fault.SyntaxError.Errorf("the statement is empty")
	}
	tree := p.statement()
	if !p.skipSemicolons() && p.tok.kind != endToken {
		p.expected("the end of the statement")
	}
	if p.tok.kind != endToken {
		err := fault.SyntaxError.Errorf("expected one statement, and found %d", countStatements(p.source.text))
		return nil, p.source.withPosition(p.tok.pos, err)
	}
	return &Statement{tree, p.source}, nil
}

// Condition parses an expression by itself.
func Condition(text string) (_ ast.Expr, _ *Source, err error) {
	defer fault.Recover(&err)
	p := &parser{source: &Source{text: text, embedded: true}}
	p.start()
	condition := p.expr()
	p.skipSemicolons()
	if p.tok.kind != endToken {
		p.expected("a condition, and nothing after it")
	}
	return condition, p.source, nil
}

// DottedName returns the parts of a name such as sales."Big orders", if text is one.
func DottedName(text string) (path []string, isName bool) {
	e, _, _ := Condition(text) // what fails to parse is no name
	if ref, ok := e.(*ast.ColumnRef); ok {
		return ref.Path, true
	}
	return nil, false
}

// Type parses the name of a type by itself.
func Type(text string) (*ast.Type, error) {
	e, _, err := Condition("NULL::" + text)
	switch cast, _ := e.(*ast.Cast); {
	case fault.KindOf(err) == fault.Unsupported:
		return nil, err
	case cast == nil || ast.LiteralOf(cast.Arg, ast.Null) == nil:
		return nil, fault.Invalid.Errorf("%q is not the name of a type", text)
	default:
		return cast.Type, nil
	}
}

// start checks the text as a whole, and reads its first tokens.
func (p *parser) start() {
	text := p.source.text
	if len(text) > MaxBytes {
		fault.Raise(fault.Exhausted.Errorf("the statement has %d bytes; the limit is %d", len(text), MaxBytes))
	}
	if !utf8.ValidString(text) {
		fault.Raise(fault.InvalidStatementEncoding.Errorf("the statement is not valid UTF-8"))
	}
	if nul := strings.IndexByte(text, 0); nul >= 0 {
		p.raise(ast.Pos(nul), fault.InvalidStatementEncoding.Errorf("the statement contains a NUL character"))
	}
	p.lexer = lexer{text: text}
	p.next = p.lexer.next()
	p.advance()
}

// skipSemicolons reports whether there were any.
func (p *parser) skipSemicolons() (skipped bool) {
	for p.accept(";") {
		skipped = true
	}
	return skipped
}

// CountTokens returns the length of sql in tokens, up to MaxTokens. It allocates nothing.
func CountTokens(sql string) (count int) {
	for l := (lexer{text: sql}); count < MaxTokens && l.next().kind != endToken; {
		count++
	}
	return count
}
