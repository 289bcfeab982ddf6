package parse

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Position says where a location of the tree is in the user's text.
func (s *Statement) Position(location int32) string {
	return position(s.sql, s.tokens[s.tokenAt(location)].offset)
}

func position(sql string, offset int) string {
	before := sql[:offset]
	line := before[strings.LastIndex(before, "\n")+1:]
	return fmt.Sprintf("(line %d, column %d, position %d)",
		strings.Count(before, "\n")+1, utf8.RuneCountInString(line)+1, utf8.RuneCountInString(before)+1)
}

var positionPattern = regexp.MustCompile(`\(line \d+, column \d+, position (\d+)\)`)

// Locate finds the place in sql that an error's message names, and the words that name it.
func Locate(message, sql string) (offset int, mention string, found bool) {
	for _, match := range positionPattern.FindAllStringSubmatch(message, -1) {
		characters, _ := strconv.Atoi(match[1]) // one that overflows fails the comparison
		if at := byteOffset(sql, characters-1); position(sql, at) == match[0] {
			offset, mention, found = at, match[0], true
		}
	}
	return offset, mention, found
}

// byteOffset returns where the nth character of s begins.
func byteOffset(s string, n int) int {
	for offset := range s {
		if n--; n < 0 {
			return offset
		}
	}
	return len(s)
}
