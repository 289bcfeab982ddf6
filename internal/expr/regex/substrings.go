package regex

import (
	"cmp"
	"regexp/syntax"
	"slices"
)

// Substrings returns what any text that matches contains, ignoring case: for each element, at least one
// of its texts.
func (re *Regexp) Substrings() [][]string { return re.substrings() }

func requiredSubstrings(re *syntax.Regexp) (all [][]string) {
	switch re.Op {
	case syntax.OpLiteral:
		return [][]string{{string(re.Rune)}}
	case syntax.OpRepeat:
		if re.Min == 0 {
			return nil
		}
		return requiredSubstrings(re.Sub[0])
	case syntax.OpCapture, syntax.OpPlus, syntax.OpConcat:
		for _, part := range re.Sub {
			all = append(all, requiredSubstrings(part)...)
		}
		return all
	case syntax.OpAlternate:
		var choices []string
		for _, branch := range re.Sub {
			required := requiredSubstrings(branch)
			if required == nil {
				return nil
			}
			choices = append(choices, slices.MaxFunc(required, byShortest)...)
		}
		return [][]string{choices}
	default:
		return nil
	}
}

// byShortest orders sets of texts by the shortest in each, which rules out least.
func byShortest(a, b []string) int {
	byLength := func(a, b string) int { return cmp.Compare(len(a), len(b)) }
	return byLength(slices.MinFunc(a, byLength), slices.MinFunc(b, byLength))
}
