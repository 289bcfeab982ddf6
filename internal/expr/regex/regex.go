// Package regex turns PostgreSQL's regular expressions into Go's, which match in
// linear time. What they cannot express, such as a back reference, is refused.
//
// A pattern that has seen some use gets shortcuts: text that every match must hold,
// and automata that take one lookup a character. Go's matcher does the rest.
package regex

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/shearwater-sql/shearwater/internal/fault"
)

// A Regexp is safe for concurrent use.
type Regexp struct {
	*regexp.Regexp
	lazy bool // whether a quantifier is not greedy
	// Shortcuts take a while to find, so they wait until the pattern has had some use.
	used      atomic.Int64
	shortcuts func() *shortcuts
	// afterOne matches just after the first character, which gives it its context.
	afterOne func() (*regexp.Regexp, error)
}

// Width returns how many positions stand for a match: two for it, and two for each group.
func (re *Regexp) Width() int { return 2 * (re.NumSubexp() + 1) }

// Matches returns the positions of the first n matches, in room if they fit. Unlike
// Go, PostgreSQL counts an empty match that directly follows another match.
func (re *Regexp) Matches(room []int, s string, n int) []int {
	short, all := re.shortcutsFor(s), room[:0]
	if short.whole != nil {
		if found, ok := short.whole.matches(all, s, n); ok {
			return found
		}
	}
	found := re.FindAllStringSubmatchIndex(s, n)
	for i, match := range found {
		all = append(all, match...)
		if end := match[1]; !short.neverEmpty && i+1 < n && end > match[0] && (i+1 == len(found) || found[i+1][0] > end) {
			all = append(all, re.emptyMatchAt(s, end)...)
		}
	}
	return all[:min(len(all)/re.Width(), n)*re.Width()]
}

// emptyMatchAt is for a place at which no longer match starts.
func (re *Regexp) emptyMatchAt(s string, at int) []int {
	afterOne, err := re.afterOne()
	if err != nil {
		return nil
	}
	_, size := utf8.DecodeLastRuneInString(s[:at])
	match := afterOne.FindStringSubmatchIndex(s[at-size:])
	if match == nil || match[1] > size {
		return nil
	}
	for i := range match {
		if match[i] >= 0 {
			match[i] = at
		}
	}
	return match
}

// Compile reads a pattern under PostgreSQL's flags, of which the caller acts on g.
func Compile(pattern, flags string) (*Regexp, error) {
	var ignoreCase, dotStopsAtLine, anchorsAtLines, literal bool
	for _, flag := range flags {
		switch flag {
		case 'i', 'c':
			ignoreCase = flag == 'i'
		case 'n', 'm', 'p', 'w', 's':
			dotStopsAtLine, anchorsAtLines = flag != 'w' && flag != 's', flag != 'p' && flag != 's'
		case 'q':
			literal = true
		case 'g', 't':
		default:
			return nil, fault.Unsupported.Errorf("the regular expression flag %q is not supported", flag)
		}
	}
	translated, lazy := regexp.QuoteMeta(pattern), false
	if !literal {
		var err error
		if translated, lazy, err = translate(pattern); err != nil {
			return nil, err
		}
	}
	for mode, on := range map[string]bool{"(?i)": ignoreCase, "(?s)": !dotStopsAtLine, "(?m)": anchorsAtLines} {
		if on {
			translated = mode + translated
		}
	}
	compiled, err := regexp.Compile(translated)
	if problem, invalid := errors.AsType[*syntax.Error](err); invalid {
		return nil, fault.Value.Errorf("invalid regular expression %.64q: %s", pattern, problem.Code)
	} else if err != nil {
		return nil, err
	}
	if !lazy {
		compiled.Longest()
	}
	re := &Regexp{Regexp: compiled, lazy: lazy}
	re.shortcuts = sync.OnceValue(re.findShortcuts)
	re.afterOne = sync.OnceValues(func() (*regexp.Regexp, error) { return regexp.Compile(`\A(?s:.)(?:` + translated + `)`) })
	return re, nil
}

// escapes has those that Go spells otherwise.
var escapes = map[byte]string{'y': `\b`, 'Y': `\B`, 'Z': `\z`, 'b': `\x08`, 'B': `\\`, 'e': `\x1b`}

// translate also reports whether the pattern has a quantifier that is not greedy.
func translate(pattern string) (_ string, lazy bool, _ error) {
	var out strings.Builder
	refuse := func(what string) (string, bool, error) {
		return "", false, fault.Unsupported.Errorf("%s are not supported in regular expressions: %.64q", what, pattern)
	}
	for rest, inClass := pattern, false; rest != ""; {
		token := rest[:1]
		switch {
		case rest[0] == '\\' && len(rest) > 1:
			token = rest[:2]
		case inClass:
			if end := strings.Index(rest[:min(len(rest), len("[:xdigit:]"))], ":]"); strings.HasPrefix(rest, "[:") && end > 0 {
				token = rest[:end+2]
			}
			inClass = rest[0] != ']'
		case rest[0] == '[':
			token, inClass = classStart.FindString(rest[:min(len(rest), 3)]), true
		case lookaround.MatchString(rest[:min(len(rest), 4)]):
			return refuse("lookahead and lookbehind")
		default:
			lazy = lazy || strings.ContainsAny(token, "*+?}") && strings.HasPrefix(rest[1:], "?")
		}
		rest = rest[len(token):]
		if len(token) == 2 && token[0] == '\\' {
			switch c := token[1]; {
			case c >= '1' && c <= '9':
				return refuse("back references")
			case c == 'm' || c == 'M':
				return refuse(`\m and \M (use \y)`)
			case c == 'u' && len(rest) >= 4:
				token, rest = `\x{`+rest[:4]+`}`, rest[4:]
			case c >= utf8.RuneSelf:
				token = token[1:]
			default:
				token = cmp.Or(escapes[c], token)
			}
		}
		out.WriteString(token)
	}
	return out.String(), lazy, nil
}

var (
	classStart = regexp.MustCompile(`^\[\^?\]?`)
	lookaround = regexp.MustCompile(`^\(\?<?[=!]`)
)

// FromSimilar turns a pattern of SIMILAR TO into a regular expression. What lies
// between two escaped double quotes becomes its only group.
func FromSimilar(pattern string, escape rune) (string, error) {
	parts := [][]byte{nil}
	escaped, inClass := false, false
	for _, c := range pattern {
		text := string(c)
		switch {
		case escaped && c == '"' && !inClass:
			parts, text = append(parts, nil), ""
		case escaped:
			text = `\` + text
		case c == escape:
			text = ""
		case c == '\\':
			text = `\\`
		case inClass || c == '[':
			inClass = c != ']'
		default:
			text = cmp.Or(similarTokens[c], text)
		}
		escaped = c == escape && !escaped
		parts[len(parts)-1] = append(parts[len(parts)-1], text...)
	}
	switch len(parts) {
	case 1:
		return fmt.Sprintf("^(?:%s)$", parts[0]), nil
	case 2, 3:
		// The first part takes as little as it can.
		return fmt.Sprintf("^(?U:%s){1,1}?(%s)(?:%s)$", parts[0], parts[1], append(parts, nil)[2]), nil
	default:
		return "", fault.Value.Errorf("a SIMILAR pattern may not have more than two escaped double quotes")
	}
}

var similarTokens = map[rune]string{'%': ".*", '_': ".", '(': "(?:", '.': `\.`, '^': `\^`, '$': `\$`}
