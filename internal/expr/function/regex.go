package function

import (
	"math"
	"slices"
	"strings"

	"github.com/shearwater-sql/shearwater/internal/chars"
	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/expr/kernel"
	"github.com/shearwater-sql/shearwater/internal/expr/regex"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/optimization"
	"github.com/shearwater-sql/shearwater/internal/types"
)

func init() {
	define := expr.Patterns.Define
	define("~", "Tests whether a regular expression matches anywhere in text; or flips an integer's bits.",
		overloadFunc("text, text -> boolean", func(c *expr.Call) (*expr.Expr, error) {
			return withRegexp(c, "", matches)
		}),
		overload("bigint -> bigint", kernel.Unary(func(n int64) int64 { return ^n })),
		overload("integer -> integer", kernel.Unary(func(n int32) int32 { return ^n })),
		overload("smallint -> smallint", kernel.Unary(func(n int32) int32 { return ^n })))
	define("~*", "Is ~ that ignores case.",
		overloadFunc("text, text -> boolean", func(c *expr.Call) (*expr.Expr, error) {
			return withRegexp(c, "i", matches)
		}))
	define("!~", "Tests whether a regular expression matches nowhere in text.",
		overloadFunc("text, text -> boolean", negating("~")))
	define("!~*", "Is !~ that ignores case.", overloadFunc("text, text -> boolean", negating("~*")))
	define("similar_to_escape", "Rewrites a pattern of SIMILAR TO as a regular expression.",
		overload(`text, text=\ -> text`, kernel.PerRow(similarToEscape)))
	define("regexp_like", "Is ~ with flags.", overloadFunc("text, text, text= -> boolean", withRegexpFlags(2, matches)))
	define("regexp_count", "Counts the matches from a position.",
		overloadFunc("text, text, bigint=1, text= -> integer", withRegexpFlags(3, countMatches)))
	define("regexp_substr", "Gives the nth match from a position, or one of its groups; NULL if there is none.",
		overloadFunc("text, text, bigint=1, bigint=1, text=, bigint=0 -> text", withRegexpFlags(4, nthMatch)))
	define("regexp_replace",
		`Replaces the first match, or with the flag g all. In the replacement, \1 is a group and \& the match.`,
		overloadFunc("text, text, text, text= -> text", withRegexpFlags(3, replaceMatches)))
	define("regexp_match",
		"Gives the groups of the first match, or the match if it has none; NULL if there is no match.",
		overloadFunc("text, text, text= -> text[]", listingMatches(listGroups)))
	define("regexp_split_to_array", "Splits text at each match.",
		overloadFunc("text, text, text= -> text[]", listingMatches(splitAtMatches)))
}

// regexpCompiler returns the function that compiles a call's pattern. A constant pattern is compiled
// here, so that its error is reported at bind time.
func regexpCompiler(c *expr.Call, flags string) (func(string) (*regex.Regexp, error), error) {
	compileWith := regex.Compile
	if !c.Enabled(optimization.RegexFastPaths) {
		compileWith = regex.CompileWithoutFastPaths
	}
	compile := func(pattern string) (*regex.Regexp, error) { return compileWith(pattern, flags) }
	if !c.Args[1].IsValue() {
		return compile, nil
	}
	compiled, err := compile(expr.ValueOf[string](c.Args[1]))
	return func(string) (*regex.Regexp, error) { return compiled, nil }, err
}

// withRegexp binds a function whose second argument is a regular expression.
func withRegexp[R any](c *expr.Call, flags string, f func(*kernel.Row, *regex.Regexp) (R, error)) (*expr.Expr, error) {
	compile, err := regexpCompiler(c, flags)
	if err != nil {
		return nil, err
	}
	function := withCompiledPattern(c, 1, compile, f)
	isTest := c.Result.Kind == types.BoolKind
	function.Infallible = isTest && function.Captured != 0
	function.MakesNulls = !isTest
	if function.Infallible {
		function.Substrings = fault.Must(compile(expr.ValueOf[string](c.Args[1]))).Substrings
	}
	return c.Bind(function)
}

// withRegexpFlags is withRegexp for a function whose nth argument is the flags.
func withRegexpFlags[R any](n int, f func(*kernel.Row, *regex.Regexp) (R, error)) expr.Binder {
	return func(c *expr.Call) (*expr.Expr, error) {
		if c.Args[n].IsNullConstant() {
			return expr.Null(c.Result), nil
		}
		flags, err := c.ConstantText(n, "flags")
		if err != nil {
			return nil, err
		}
		if c.Name == "regexp_replace" {
			flags = strings.ReplaceAll(flags, "g", "")
		} else if strings.Contains(flags, "g") {
			return nil, fault.InvalidParameterValue.WithKind(fault.Invalid).Errorf("%s does not take the flag g",
				c.Name)
		}
		return withRegexp(c, flags, f)
	}
}

func listingMatches(f func(*kernel.Row, *regex.Regexp)) expr.Binder {
	return withRegexpFlags(2, func(r *kernel.Row, re *regex.Regexp) (types.Span, error) {
		start := len(r.Items)
		f(r, re)
		return r.ListFrom(start), nil
	})
}

func matches(r *kernel.Row, re *regex.Regexp) (bool, error) { return re.Test(r.Text(0)), nil }

// findFromPosition is findMatches from the position in the third argument.
func findFromPosition(r *kernel.Row, re *regex.Regexp, n int64) ([]int, error) {
	if r.Int(2) < 1 {
		return nil, fault.InvalidParameterValue.Errorf("the position from which to search must be at least 1")
	}
	s := r.Text(0)
	if r.Int(2) > 1 && chars.Offset(s, r.Int(2)-2) == len(s) {
		return nil, nil
	}
	return findMatches(r, re, s, chars.Offset(s, r.Int(2)-1), n), nil
}

// maxGroupsFound bounds the matches in one value, whose memory is charged to no account.
const maxGroupsFound = 1 << 20

// findMatches returns the positions of up to n matches, valid until it is next called.
func findMatches(r *kernel.Row, re *regex.Regexp, s string, from int, n int64) []int {
	if n == 1 {
		r.Matches = re.Matches(r.Matches, s, from, 1)
		return r.Matches
	}
	limit := 2 * maxGroupsFound / re.Width()
	r.Matches = re.Matches(r.Matches, s, from, int(min(n, int64(limit)+1)))
	if len(r.Matches) > limit*re.Width() {
		fault.Raise(fault.ProgramLimitExceeded.Errorf(
			"a regular expression has more than the limit of %d matches in one value", limit))
	}
	return r.Matches
}

func countMatches(r *kernel.Row, re *regex.Regexp) (int32, error) {
	found, err := findFromPosition(r, re, math.MaxInt64)
	return int32(len(found) / re.Width()), err
}

func nthMatch(r *kernel.Row, re *regex.Regexp) (string, error) {
	s, n, group := r.Text(0), r.Int(3), r.Int(5)
	if n < 1 || group < 0 {
		return "", fault.InvalidParameterValue.Errorf("matches count from 1, and groups from 0")
	}
	found, err := findFromPosition(r, re, n)
	if err != nil {
		return "", err
	}
	if int64(len(found)/re.Width()) < n || group > int64(max(re.Groups(), 1)) {
		return kernel.NullResult[string](r)
	}
	return groupOrNull(r, s, found[len(found)-re.Width():], min(int(group), re.Groups()))
}

// groupOf returns a group of a match, and whether it took part.
func groupOf(s string, match []int, group int) (string, bool) {
	if 2*group >= len(match) || match[2*group] < 0 {
		return "", false
	}
	return s[match[2*group]:match[2*group+1]], true
}

func groupOrNull(r *kernel.Row, s string, match []int, group int) (string, error) {
	if text, matched := groupOf(s, match, group); matched {
		return text, nil
	}
	return kernel.NullResult[string](r)
}

// substringMatching gives the first group of a match, or the match if it has none.
func substringMatching(c *expr.Call) (*expr.Expr, error) {
	return withRegexp(c, "", func(r *kernel.Row, re *regex.Regexp) (string, error) {
		return groupOrNull(r, r.Text(0), findMatches(r, re, r.Text(0), 0, 1), min(re.Groups(), 1))
	})
}

func substringSimilar(c *expr.Call) (*expr.Expr, error) {
	pattern, err := c.Call("similar_to_escape", c.Args[1:]...)
	if err != nil {
		return nil, err
	}
	return c.Call(c.Name, c.Args[0], pattern)
}

func similarToEscape(r *kernel.Row) (string, error) {
	escape, err := escapeRune(r.Text(1))
	if err != nil {
		return "", err
	}
	pattern, err := regex.FromSimilar(r.Text(0), escape)
	if err != nil {
		return "", err
	}
	return r.Keep(append(r.Buffer, pattern...))
}

func replaceMatches(r *kernel.Row, re *regex.Regexp) (string, error) {
	s, copied, limit := r.Text(0), 0, int64(1)
	if flags := r.Text(3); flags != "" && strings.Contains(flags, "g") {
		limit = math.MaxInt64
	}
	found, replacement := findMatches(r, re, s, 0, limit), r.Text(2)
	if len(found) == 0 {
		return s, nil
	}
	// Replacing the whole text by one group is the usual way to extract it, and needs no copy.
	if len(found) == re.Width() && found[0] == 0 && found[1] == len(s) && isGroupReference(replacement) {
		text, _ := groupOf(s, found, int(replacement[1]-'0'))
		return text, nil
	}
	for match := range slices.Chunk(found, re.Width()) {
		r.Write(s[copied:match[0]])
		writeReplacement(r, replacement, s, match)
		copied = match[1]
	}
	r.Write(s[copied:])
	return r.Keep(r.Buffer)
}

func isGroupReference(replacement string) bool {
	return len(replacement) == 2 && replacement[0] == '\\' && replacement[1] >= '1' && replacement[1] <= '9'
}

func writeReplacement(r *kernel.Row, replacement, s string, match []int) {
	for replacement != "" {
		plain, rest, escaped := strings.Cut(replacement, `\`)
		if !escaped || rest == "" {
			r.Write(replacement)
			return
		}
		r.Write(plain)
		if group := strings.IndexByte("&123456789", rest[0]); group >= 0 {
			text, _ := groupOf(s, match, group)
			r.Write(text)
			replacement = rest[1:]
		} else {
			r.Write(`\`)
			replacement = strings.TrimPrefix(rest, `\`)
		}
	}
}

func listGroups(r *kernel.Row, re *regex.Regexp) {
	match := findMatches(r, re, r.Text(0), 0, 1)
	if len(match) == 0 {
		r.SetNull()
		return
	}
	for group := min(re.Groups(), 1); group <= re.Groups(); group++ {
		text, matched := groupOf(r.Text(0), match, group)
		r.AddItem(text, !matched)
	}
}

func splitAtMatches(r *kernel.Row, re *regex.Regexp) {
	s, start := r.Text(0), 0
	for match := range slices.Chunk(findMatches(r, re, s, 0, math.MaxInt64), re.Width()) {
		// An empty match at either end does not split.
		if match[1] > start && match[0] < len(s) {
			r.AddItem(s[start:match[0]], false)
			start = match[1]
		}
	}
	r.AddItem(s[start:], false)
}
