// Package like matches text against SQL's LIKE patterns.
//
// A pattern is segments with % between them. The first is tied to the start of
// the text and the last to its end; each of the others is taken at the first
// place where it fits, which is never a worse choice than a later one. So
// nothing is tried twice, and no pattern takes exponential time.
package like

import (
	"strings"
	"unicode/utf8"

	"github.com/shearwater-sql/shearwater/internal/fault"
)

// A piece is literal text followed by some _ wildcards.
type piece struct {
	text      string
	wildcards int
}

// A segment is what lies between two % wildcards. It has at least one piece.
type segment []piece

// A Pattern is immutable, and safe for concurrent use.
type Pattern struct {
	segments []segment
	// literals has each segment's text, unless the pattern has a _ wildcard.
	literals []string
	// needle is taken from the longest literal, which every match must contain.
	needle needle
}

// Compile reads a pattern in which a backslash makes the next character literal.
func Compile(pattern string) (*Pattern, error) { return compile(pattern, false) }

// CompileLower is Compile for ILIKE. The pattern matches text that has been put in lower case, but
// its Prefilter takes text in any case.
func CompileLower(pattern string) (*Pattern, error) { return compile(strings.ToLower(pattern), true) }

func compile(pattern string, anyCase bool) (*Pattern, error) {
	var (
		p          Pattern
		longest    string
		current    segment
		text       []byte
		wildcards  int
		hasSingles bool
	)
	endPiece := func() {
		current = append(current, piece{string(text), wildcards})
		if len(text) > len(longest) {
			longest = string(text)
		}
		text, wildcards = text[:0], 0
	}
	for i := 0; i < len(pattern); i++ {
		switch pattern[i] {
		case '%':
			if len(p.segments) == 0 || len(current)+len(text)+wildcards > 0 {
				endPiece()
				p.segments = append(p.segments, current)
				current = nil
			}
			continue
		case '_':
			wildcards, hasSingles = wildcards+1, true
			continue
		case '\\':
			i++
			if i == len(pattern) {
				return nil, fault.InvalidEscapeSequence.Errorf("LIKE pattern must not end with escape character")
			}
		}
		if wildcards > 0 {
			endPiece()
		}
		text = append(text, pattern[i])
	}
	endPiece()
	p.segments = append(p.segments, current)
	p.needle = newNeedle(longest, anyCase)
	if !hasSingles {
		for _, s := range p.segments {
			p.literals = append(p.literals, s[0].text)
		}
	}
	return &p, nil
}

// Exact returns the only text that matches, if the pattern has no wildcards.
func (p *Pattern) Exact() (string, bool) { return p.segments[0][0].text, len(p.literals) == 1 }

// Prefix returns what every match starts with, and whether all such text matches.
func (p *Pattern) Prefix() (prefix string, suffices bool) {
	return p.segments[0][0].text, len(p.literals) == 2 && p.literals[1] == ""
}

// Substrings returns the literals that every match contains, each as the only choice in its element.
func (p *Pattern) Substrings() (all [][]string) {
	for _, segment := range p.segments {
		for _, piece := range segment {
			if piece.text != "" {
				all = append(all, []string{piece.text})
			}
		}
	}
	return all
}

// MatchAll sets matches[i] to whether texts[i] matches.
func (p *Pattern) MatchAll(texts []string, matches []bool) {
	matches = matches[:len(texts)]
	switch l := p.literals; {
	case len(l) == 2:
		prefix, suffix := l[0], l[1]
		for i, s := range texts {
			matches[i] = len(s) >= len(prefix)+len(suffix) && s[:len(prefix)] == prefix &&
				s[len(s)-len(suffix):] == suffix
		}
	case len(l) == 3 && l[0] == "" && l[2] == "":
		prefiltered := p.Prefilter(texts, matches)
		for i, s := range texts {
			if !prefiltered || matches[i] {
				matches[i] = strings.Contains(s, l[1])
			}
		}
	default:
		prefiltered := p.Prefilter(texts, matches)
		for i, s := range texts {
			matches[i] = (!prefiltered || matches[i]) && p.Match(s)
		}
	}
}

// Prefilter clears maybe[i] for most texts that lack the pattern's longest literal, and sets it for
// the rest. It reports false, having done nothing, if the CPU or the pattern does not suit it.
func (p *Pattern) Prefilter(texts []string, maybe []bool) bool {
	return p.needle.prefilter(texts, maybe)
}

// Match reports whether all of s matches.
func (p *Pattern) Match(s string) bool {
	s, ok := p.segments[0].cutPrefix(s)
	last := len(p.segments) - 1
	if !ok || last == 0 {
		return ok && s == ""
	}
	s, ok = p.segments[last].cutSuffix(s)
	for i := 1; ok && i < last; i++ {
		s, ok = p.segments[i].cutThrough(s)
	}
	return ok
}

func (g segment) cutPrefix(s string) (rest string, ok bool) {
	for _, piece := range g {
		s, ok = strings.CutPrefix(s, piece.text)
		if !ok {
			return "", false
		}
		for range piece.wildcards {
			_, size := utf8.DecodeRuneInString(s)
			if size == 0 {
				return "", false
			}
			s = s[size:]
		}
	}
	return s, true
}

func (g segment) cutSuffix(s string) (rest string, ok bool) {
	for i := len(g) - 1; i >= 0; i-- {
		for range g[i].wildcards {
			_, size := utf8.DecodeLastRuneInString(s)
			if size == 0 {
				return "", false
			}
			s = s[:len(s)-size]
		}
		s, ok = strings.CutSuffix(s, g[i].text)
		if !ok {
			return "", false
		}
	}
	return s, true
}

// cutThrough returns what follows the first match in s.
func (g segment) cutThrough(s string) (rest string, ok bool) {
	for s != "" {
		at := strings.Index(s, g[0].text)
		if at < 0 {
			break
		}
		rest, ok = g.cutPrefix(s[at:])
		if ok {
			return rest, true
		}
		_, size := utf8.DecodeRuneInString(s[at:])
		s = s[at+size:]
	}
	return "", false
}
