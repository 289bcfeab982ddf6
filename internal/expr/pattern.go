package expr

import "github.com/shearwater-sql/shearwater/internal/fault"

// A lastCompiled remembers the latest pattern, which is usually the next too.
type lastCompiled[P any] struct {
	text    string
	pattern P
	valid   bool
}

// maxPatternSize bounds compiled patterns, which no account pays for.
const maxPatternSize = 256 << 10

func (l *lastCompiled[P]) get(text string, compile func(string) (P, error)) (_ P, err error) {
	if len(text) > maxPatternSize {
		return l.pattern, fault.Exhausted.Errorf("a pattern or template is longer than the limit of %d KiB", maxPatternSize>>10)
	}
	if !l.valid || l.text != text {
		l.pattern, err = compile(text)
		l.text, l.valid = text, err == nil
	}
	return l.pattern, err
}

// compiling is perRow for a function whose nth argument is text to be compiled:
// once for the statement if it is a constant, and otherwise whenever it changes.
func compiling[P, R any](c *call, n int, compile func(string) (P, error), f func(*row, P) (R, error)) Function {
	var constant lastCompiled[P]
	if c.args[n].isValue() {
		if pattern, err := constant.get(valueOf[string](c.args[n]), compile); err == nil {
			function := perRow(func(r *row) (R, error) { return f(r, pattern) })
			function.captured = 1 << n
			return function
		}
	}
	return perBatch(func(*row) func(*row) (R, error) {
		var last lastCompiled[P]
		return func(r *row) (zero R, _ error) {
			pattern, err := last.get(r.text(n), compile)
			if err != nil {
				return zero, err
			}
			return f(r, pattern)
		}
	})
}
