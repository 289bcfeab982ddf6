package expr

import (
	"strings"

	"github.com/shearwater-sql/shearwater/internal/expr/types"
	"github.com/shearwater-sql/shearwater/internal/expr/vector"
	"github.com/shearwater-sql/shearwater/internal/memory"
)

// textToList reads PostgreSQL's {a,"b c",NULL} as a list of text, and casts that.
func (c conversion) textToList() (Function, bool) {
	cast, err := c.env.cast(Col(0, "", textList), c.to, c.try)
	split := convert(c, func(r *row, s string) (types.Span, bool) {
		start := len(r.items)
		ok := parseList(r, s)
		return r.listFrom(start), ok
	})
	return Function{Kernel: func(arena *memory.Arena, args []*vector.Vector, out *vector.Vector) error {
		lists := output(arena, textList, out.Len(), out.Nulls)
		if err := split.Kernel(arena, args, lists); err != nil {
			return err
		}
		result, err := evaluateOn(arena, cast, lists)
		if err == nil {
			*out = *result
		}
		return err
	}}, err == nil
}

func parseList(r *row, s string) bool {
	s, opened := strings.CutPrefix(strings.TrimSpace(s), "{")
	s, closed := strings.CutSuffix(s, "}")
	if !opened || !closed || strings.TrimSpace(s) == "" {
		return opened && closed
	}
	start, depth, quoted := 0, 0, false
	for i := 0; i <= len(s); i++ {
		switch {
		case i == len(s) || s[i] == ',' && depth == 0 && !quoted:
			item := strings.TrimSpace(s[start:i])
			if item == "" {
				return false
			}
			r.addItem(unquoteItem(r, item), strings.EqualFold(item, "null"))
			start = i + 1
		case s[i] == '\\':
			i++
		case s[i] == '"':
			quoted = !quoted
		case !quoted:
			depth += int(bit(s[i] == '{')) - int(bit(s[i] == '}'))
		}
	}
	return start > len(s) && depth == 0 && !quoted
}

func unquoteItem(r *row, item string) string {
	if item[0] == '{' || !strings.ContainsAny(item, `"\`) {
		return item
	}
	r.buffer = r.buffer[:0]
	for i := 0; i < len(item); i++ {
		if item[i] == '"' {
			continue
		}
		if item[i] == '\\' && i+1 < len(item) {
			i++
		}
		r.buffer = append(r.buffer, item[i])
	}
	return r.arena.Copy(memory.AsString(r.buffer))
}
