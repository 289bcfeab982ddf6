package function

import (
	"strings"
	"unicode/utf8"

	"github.com/shearwater-sql/shearwater/internal/chars"
	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/expr/kernel"
	"github.com/shearwater-sql/shearwater/internal/expr/like"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/optimization"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

func init() {
	define := expr.Patterns.Define
	define("~~ like", "LIKE: % matches any text, _ any one character, and \\ makes the next one literal.",
		overloadFunc("text, text -> boolean", matchLike),
		overloadFunc("bytea, bytea -> boolean", matchLike))
	define("~~*", "ILIKE: LIKE that ignores case.", overloadFunc("text, text -> boolean", matchLikeIgnoringCase))
	define("!~~", "NOT LIKE.",
		overloadFunc("text, text -> boolean", negating("~~")),
		overloadFunc("bytea, bytea -> boolean", negating("~~")))
	define("!~~*", "NOT ILIKE.", overloadFunc("text, text -> boolean", negating("~~*")))
	define("like_escape", "Rewrites a LIKE pattern that has another escape character, or none.",
		overload("text, text -> text", kernel.PerRow(likeEscape)))
	define("starts_with ^@", "Tests whether text starts with a prefix.",
		overloadFunc("text, text -> boolean", startsWith))
	define("ends_with", "Tests whether text ends with a suffix.",
		overloadFunc("text, text -> boolean", containing(strings.HasSuffix)))
	define("contains", "Tests whether text contains other text.",
		overloadFunc("text, text -> boolean", containing(strings.Contains)))
}

func negating(name string) expr.Binder {
	return func(c *expr.Call) (*expr.Expr, error) {
		e, err := c.Call(name, c.Args...)
		if err != nil {
			return nil, err
		}
		return expr.Not(e), nil
	}
}

func matchLike(c *expr.Call) (*expr.Expr, error) {
	if c.Args[1].IsValue() && c.Enabled(optimization.LikeSpecialization) {
		if pattern, err := like.Compile(expr.ValueOf[string](c.Args[1])); err == nil {
			if text, exact := pattern.Exact(); exact {
				return c.Compare(expr.Equal, c.Args[0], expr.ConstantOf(c.Args[0].Type, text))
			}
			f := kernel.UnaryLoop(func(matches []bool, texts []string) { pattern.MatchAll(texts, matches) })
			f.Captured = 1 << 1
			f.Prefix, f.PrefixSuffices = pattern.Prefix()
			f.Substrings = pattern.Substrings
			return c.Bind(f)
		}
	}
	return c.Bind(withCompiledPattern(c, 1, like.Compile, func(r *kernel.Row, pattern *like.Pattern) (bool, error) {
		return pattern.Match(r.Text(0)), nil
	}))
}

func matchLikeIgnoringCase(c *expr.Call) (*expr.Expr, error) {
	match := func(r *kernel.Row, pattern *like.Pattern) bool {
		r.Buffer = chars.AppendLower(r.Grow(len(r.Text(0))), r.Text(0))
		return pattern.Match(memory.AsString(r.Buffer))
	}
	f := withCompiledPattern(c, 1, like.CompileLower, func(r *kernel.Row, pattern *like.Pattern) (bool, error) {
		return match(r, pattern), nil
	})
	f.Infallible = f.Captured != 0
	if f.Captured == 0 || !c.Enabled(optimization.LikeSpecialization) {
		return c.Bind(f)
	}
	// Only the texts that pass the prefilter are put in lower case.
	pattern := fault.Must(like.CompileLower(expr.ValueOf[string](c.Args[1])))
	f.Substrings = pattern.Substrings
	f.Kernel = func(arena *memory.Arena, args []*vector.Vector, out *vector.Vector) error {
		r, matches := kernel.NewRow(arena, args, out), vector.Values[bool](out)
		defer r.Release()
		prefiltered := pattern.Prefilter(vector.Values[string](args[0]), matches)
		for i := range matches {
			if !prefiltered || matches[i] {
				arena.Account().StopIfCancelled()
				r.Index, r.Buffer = i, r.Buffer[:0]
				matches[i] = match(r, pattern)
			}
		}
		return nil
	}
	return c.Bind(f)
}

// escapeRune returns the character of an ESCAPE clause, or -1 if it is empty.
func escapeRune(escape string) (rune, error) {
	r, size := utf8.DecodeRuneInString(escape)
	switch size {
	case 0:
		return -1, nil
	case len(escape):
		return r, nil
	default:
		return 0, fault.InvalidEscapeSequence.Errorf("invalid escape string %.16q: it must be empty or one character",
			escape)
	}
}

func likeEscape(r *kernel.Row) (string, error) {
	escape, err := escapeRune(r.Text(1))
	if err != nil {
		return "", err
	}
	escaped := false
	for _, c := range r.Text(0) {
		switch {
		case c == escape && !escaped:
			r.Write(`\`)
		case c == '\\' && !escaped:
			r.Write(`\\`)
		default:
			r.Buffer = utf8.AppendRune(r.Buffer, c)
		}
		escaped = c == escape && !escaped
	}
	return r.Keep(r.Buffer)
}

func startsWith(c *expr.Call) (*expr.Expr, error) {
	f := kernel.Binary(strings.HasPrefix)
	if c.Args[1].IsValue() {
		f.Prefix = expr.ValueOf[string](c.Args[1])
		f.PrefixSuffices = true
		f.Substrings = secondArgument(c)
	}
	return c.Bind(f)
}

// containing binds a function that is false or 0 unless its first argument contains its second.
func containing[T bool | int32](test func(text, part string) T) expr.Binder {
	return func(c *expr.Call) (*expr.Expr, error) {
		f := kernel.Binary(test)
		if c.Args[1].IsValue() {
			f.Substrings = secondArgument(c)
		}
		return c.Bind(f)
	}
}

// secondArgument returns a call's constant second argument as a kernel.Function's Substrings.
func secondArgument(c *expr.Call) func() [][]string {
	part := expr.ValueOf[string](c.Args[1])
	return func() [][]string { return [][]string{{part}} }
}
