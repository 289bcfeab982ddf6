package index

import (
	"slices"
	"sync"
	"unicode"

	"github.com/shearwater-sql/shearwater/internal/vector/hash"
)

// Text has a long and a short n-gram ending at each character, if enough characters precede it. Each
// character shifts some bits into a window, and an n-gram is the window's last bits. A digit tells less than
// a letter, and an ideograph more, so they shift in fewer or more: a long n-gram is six digits, five
// letters or two ideographs. Nearly every page of a log has all the shorter ones, which serve only to
// find unusual characters.
const (
	digitBits, letterBits, ideographBits = 10, 12, 30
	longBits, shortBits                  = 60, 36

	// firstIdeograph is where the scripts of China, Japan and Korea begin. Emoji follow them.
	firstIdeograph = 0x2e80
	// maxSoughtNgrams is the most that are looked up for one text.
	maxSoughtNgrams = 24
)

// fold returns the same character for all that any comparison which ignores case takes as equal.
func fold(c rune) rune {
	c = unicode.ToLower(unicode.ToUpper(c))
	least := c
	for other := unicode.SimpleFold(c); other != c; other = unicode.SimpleFold(other) {
		least = min(least, other)
	}
	return least
}

// A symbol is what a character shifts into the window.
type symbol struct {
	code uint32
	bits uint8
}

func symbolOf(c rune) symbol {
	c = fold(c)
	bits := uint8(letterBits)
	switch {
	case c >= firstIdeograph:
		bits = ideographBits
	case c <= unicode.MaxASCII && !unicode.IsLetter(c):
		bits = digitBits
	}
	return symbol{uint32(uint64(c+1) * hash.GoldenRatio >> (64 - bits)), bits}
}

// A symbolTable has the symbols of Unicode's basic plane.
type symbolTable [1 << 16]symbol

var symbols = sync.OnceValue(func() *symbolTable {
	table := new(symbolTable)
	for c := range table {
		table[c] = symbolOf(rune(c))
	}
	return table
})

// A window holds the symbols of the last few characters, and counts the bits that have been shifted in.
type window struct {
	codes uint64
	bits  int
}

func (t *symbolTable) of(c rune) symbol {
	if int(c) < len(t) {
		return t[c]
	}
	return symbolOf(c)
}

func (w window) push(s symbol) window {
	return window{w.codes<<(s.bits&63) | uint64(s.code), w.bits + int(s.bits)}
}

// ngram returns the hash of the window's last bits.
func (w window) ngram(bits uint) uint64 {
	return hash.Mix(uint64(bits), w.codes<<(64-bits)>>1) * hash.GoldenRatio
}

// addNgrams adds all of a text's n-grams to a filter.
func addNgrams(f *filter, text string) {
	var w window
	table := symbols()
	for _, c := range text {
		w = w.push(table.of(c))
		if w.bits >= shortBits {
			f.add(w.ngram(shortBits), ngramProbes)
		}
		if w.bits >= longBits {
			f.add(w.ngram(longBits), ngramProbes)
		}
	}
}

// soughtNgrams returns some n-grams that any text which contains part has, the most telling first.
func soughtNgrams(part string) []uint64 {
	var w window
	var long, short []uint64
	table := symbols()
	for _, c := range part {
		w = w.push(table.of(c))
		if w.bits >= shortBits {
			short = append(short, w.ngram(shortBits))
		}
		if w.bits >= longBits {
			long = append(long, w.ngram(longBits))
		}
	}
	// The order of hashes spreads the choice over a long text, whose start is often common.
	slices.Sort(long)
	all := append(slices.Compact(long), short...)
	return all[:min(len(all), maxSoughtNgrams)]
}
