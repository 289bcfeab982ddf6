// Package regex matches PostgreSQL's regular expressions in linear time, by turning
// them into Go's. What those cannot express, such as a back reference, is refused.
//
// A pattern that has seen some use gets fast paths: a prefilter on text that every match
// must hold, DFAs that take one lookup a character, and for groups a backtracker whose steps
// are limited. Go's matcher does the rest, except where it would choose another match than
// PostgreSQL, or miss the boundary of a word that is not ASCII. There the slower posixMatcher
// takes over.
package regex

import (
	"regexp/syntax"
	"sync"
	"unicode/utf8"

	"github.com/shearwater-sql/shearwater/internal/fault"
)

// A Regexp is a compiled pattern, safe for concurrent use. Its methods raise an error if it proves too large.
type Regexp struct {
	ascii *goMatcher
	// unicode is the matcher for text that is not ASCII. It is nil if ascii serves that too.
	unicode func() (*goMatcher, error)
	posix   func() (*posixMatcher, error)
	// substrings is as Substrings.
	substrings func() [][]string

	goAgrees bool
	// looksAtWords means that the pattern has a word boundary, and looksBack that it has one or a ^.
	looksAtWords, looksBack bool
}

// Compile reads a pattern under PostgreSQL's flags.
func Compile(pattern, flags string) (*Regexp, error) { return compile(pattern, flags, true) }

// CompileWithoutFastPaths is Compile for a pattern that never gets a prefilter or a DFA.
func CompileWithoutFastPaths(pattern, flags string) (*Regexp, error) {
	return compile(pattern, flags, false)
}

func compile(pattern, flags string, fast bool) (*Regexp, error) {
	o, pattern, err := readOptions(pattern, flags)
	if err != nil {
		return nil, err
	}
	t, err := translate(pattern, o, forASCII)
	if err != nil {
		return nil, err
	}
	re := &Regexp{}
	if re.ascii, err = newGoMatcher(t, fast); err != nil {
		return nil, err
	}
	tree, err := parseMarked(pattern, o, forASCII)
	if err != nil {
		return nil, err
	}
	re.goAgrees = goAgreesWithPOSIX(tree, t.lazy)
	re.looksAtWords = contains(tree, func(re *syntax.Regexp) bool {
		return re.Op == syntax.OpWordBoundary || re.Op == syntax.OpNoWordBoundary
	})
	re.looksBack = re.looksAtWords || contains(tree, func(re *syntax.Regexp) bool {
		return re.Op == syntax.OpBeginText || re.Op == syntax.OpBeginLine
	})
	if t.beyondASCII {
		re.unicode = sync.OnceValues(func() (*goMatcher, error) {
			return newGoMatcher(fault.Must(translate(pattern, o, forUnicode)), fast)
		})
	}
	re.posix = sync.OnceValues(func() (*posixMatcher, error) {
		tree, err := parseMarked(pattern, o, forUnicode)
		if err != nil {
			return nil, err
		}
		return newPOSIXMatcher(tree)
	})
	re.substrings = sync.OnceValue(func() [][]string {
		tree, err := parseMarked(pattern, o, forUnicode)
		if err != nil {
			return nil
		}
		return requiredSubstrings(tree)
	})
	return re, nil
}

// parseMarked returns the syntax tree of a valid pattern, with the marks that posixMatcher needs.
func parseMarked(pattern string, o options, f form) (*syntax.Regexp, error) {
	t := fault.Must(translate(pattern, o, f|marked))
	tree, err := syntax.Parse(t.out.String(), syntax.Perl)
	return tree, t.explain(err)
}

// Groups returns how many groups capture.
func (re *Regexp) Groups() int { return re.ascii.NumSubexp() }

// Width returns how many positions Matches gives for each match: two for the whole, and two for each group.
func (re *Regexp) Width() int { return 2 * (re.Groups() + 1) }

// matcherFor returns the translation that suits s, or nil if Go's matcher cannot tell whether s matches.
func (re *Regexp) matcherFor(s string) *goMatcher {
	switch {
	case re.unicode == nil && !re.looksAtWords, isASCII(s):
		return re.ascii
	case re.looksAtWords:
		return nil
	default:
		return fault.Must(re.unicode())
	}
}

func isASCII(s string) bool {
	var all byte
	for ; len(s) >= 8; s = s[8:] {
		all |= s[0] | s[1] | s[2] | s[3] | s[4] | s[5] | s[6] | s[7]
	}
	for _, c := range []byte(s) {
		all |= c
	}
	return all < utf8.RuneSelf
}

// Test reports whether the pattern matches anywhere in s.
func (re *Regexp) Test(s string) bool {
	if m := re.matcherFor(s); m != nil {
		return m.test(s)
	}
	return fault.Must(re.posix()).test(s)
}

// Matches returns the positions of the first n matches that start at from or later, in room if they fit.
func (re *Regexp) Matches(room []int, s string, from, n int) []int {
	m := re.matcherFor(s)
	if m != nil && re.goAgrees && (from == 0 || !re.looksBack) {
		found := m.matches(room[:0], s[from:], n)
		for i := 0; from > 0 && i < len(found); i++ {
			if found[i] >= 0 {
				found[i] += from
			}
		}
		return found
	}
	if m != nil && !m.test(s) {
		return room[:0]
	}
	return fault.Must(re.posix()).matches(room[:0], s, from, n)
}
