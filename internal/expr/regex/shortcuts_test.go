package regex

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// withAndWithout compiles a pattern to use its shortcuts from the start, and never.
func withAndWithout(t *testing.T, pattern, flags string) (quick, plain *Regexp) {
	t.Helper()
	quick, err := Compile(pattern, flags)
	if err != nil {
		t.Fatal(err)
	}
	plain, _ = Compile(pattern, flags)
	quick.used.Store(bytesBeforeShortcuts)
	plain.used.Store(math.MinInt64)
	return quick, plain
}

func TestShortcutsChangeNoOutcome(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	spell := func(most int, pieces ...string) (text string) {
		for range random.IntN(most + 1) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	automata := 0
	for range 3000 {
		pattern := spell(4, ".*", "a*", "a", "ab", "b+", "(a|)", "(ab|b)", "(?:a|ab)", "|", "^", "$", "[ab]{2}", "b{0,2}", `\y`, "B", "\n",
			".", "[^a]", "é", "k", "a+?", `\s*`)
		quick, plain := withAndWithout(t, pattern, spell(1, "i", "n"))
		if quick.shortcuts().whole != nil {
			automata++
		}
		for range 10 {
			text, n := spell(6, "a", "b", "A", "B", "\n", " ", "É", "é", "\u212a"), 1+random.IntN(9)
			got, want := quick.Matches(nil, text, n), plain.Matches(nil, text, n)
			if !slices.Equal(got, want) || quick.Test(text) != (len(want) > 0) {
				t.Fatalf("%q in %q: the matches are %v, not %v, and the test gives %v", quick, text, got, want, quick.Test(text))
			}
		}
	}
	if automata < 1000 {
		t.Errorf("only %d patterns had an automaton", automata)
	}
}

func TestAutomatonGivesUpRatherThanTakeQuadraticTime(t *testing.T) {
	quick, _ := withAndWithout(t, "a+[bc]", "")
	text := strings.Repeat("a", 1000) + " ab"
	if _, ok := quick.shortcuts().whole.matches(nil, text, 1); ok {
		t.Error("the automaton tried every start")
	}
	if found := quick.Matches(nil, text, 1); !slices.Equal(found, []int{1001, 1003}) || !quick.Test(text) {
		t.Errorf("the match is %v", found)
	}
}

func TestPatternThatIsLittleUsedGetsNoShortcuts(t *testing.T) {
	re, _ := Compile(".*a", "")
	re.shortcuts = func() *shortcuts { panic("shortcuts were sought") }
	if !re.Test("ba") || len(re.Matches(nil, "ba", 1)) != 2 {
		t.Error("no match")
	}
}
