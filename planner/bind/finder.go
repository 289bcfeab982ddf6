package bind

import (
	"strings"
	"unicode"
)

// searchesPerIndex searches of some names cost about as much as indexing them.
const searchesPerIndex = 16

// A finder is matching for items that may be searched once for each of them.
type finder[T any] struct {
	items    []T
	nameOf   func(T) string
	searches int
	all      []int
	byName   map[string][]int // folded
}

func newFinder[T any](items []T, nameOf func(T) string) *finder[T] {
	f := &finder[T]{items: items, nameOf: nameOf, all: make([]int, len(items))}
	for i := range f.all {
		f.all[i] = i
	}
	return f
}

// candidates returns the positions of at least the items that have a name in any case.
func (f *finder[T]) candidates(name string) []int {
	if f.searches++; f.searches < searchesPerIndex {
		return f.all
	}
	if f.byName == nil {
		f.byName = make(map[string][]int, len(f.items))
		for i, item := range f.items {
			key := folded(f.nameOf(item))
			f.byName[key] = append(f.byName[key], i)
		}
	}
	return f.byName[folded(name)]
}

func (f *finder[T]) nameAt(i int) string { return f.nameOf(f.items[i]) }

// find returns the positions of the items that match a name.
func (f *finder[T]) find(name string) []int { return matching(f.candidates(name), name, f.nameAt) }

// folded is the same for names that strings.EqualFold finds equal.
func folded(name string) string {
	return strings.Map(func(c rune) rune {
		least := c
		for other := unicode.SimpleFold(c); other != c; other = unicode.SimpleFold(other) {
			least = min(least, other)
		}
		return least
	}, name)
}
