package index

import (
	"strings"
	"testing"
	"unicode"

	"github.com/shearwater-sql/shearwater/internal/chars"
)

func TestEveryCaseOfALetterFoldsAlike(t *testing.T) {
	for c := range unicode.MaxRune + 1 {
		text := string(c)
		c = []rune(text)[0] // a surrogate is no character
		for _, other := range []string{
			strings.ToLower(text), string(unicode.SimpleFold(c)),
			string(chars.AppendLower(nil, text)), string(chars.AppendUpper(nil, text)),
		} {
			if runes := []rune(other); len(runes) != 1 || fold(runes[0]) != fold(c) {
				t.Fatalf("%U and %q fold differently", c, other)
			}
		}
	}
}

func TestHowLongASearchMustBe(t *testing.T) {
	for text, want := range map[string]int{
		"ab": 0, "abc": 1, "abcde": 3 + 1, "мир": 1, "123": 0, "1234": 1, "123456": 3 + 1, "日": 0, "日本": 1 + 1,
	} {
		if got := len(soughtNgrams(text)); got != want {
			t.Errorf("%q has %d n-grams, want %d", text, got, want)
		}
	}
}
