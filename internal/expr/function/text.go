package function

import (
	"encoding/binary"
	"math"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/shearwater-sql/shearwater/internal/chars"
	"github.com/shearwater-sql/shearwater/internal/expr"
	"github.com/shearwater-sql/shearwater/internal/expr/kernel"
	"github.com/shearwater-sql/shearwater/internal/fault"
	"github.com/shearwater-sql/shearwater/internal/memory"
	"github.com/shearwater-sql/shearwater/internal/types"
	"github.com/shearwater-sql/shearwater/internal/vector"
)

func init() {
	define := expr.Strings.Define
	define("||", "Joins text, bytes or lists. Beside text, any other value is cast to text.",
		overloadFunc("any, any -> any", concatenate))
	define("concat", "Joins the text of its arguments, ignoring NULLs.",
		overloadFunc("any, any... -> text", bindConcat(false)))
	define("concat_ws", "Joins the text of its other arguments with the first between them, ignoring NULLs.",
		overloadFunc("text, any, any... -> text", bindConcat(true)))
	define("length char_length character_length len", "Counts characters, or the bytes of a bytea.",
		overload("text -> integer", kernel.Unary(func(s string) int32 { return int32(chars.Count(s)) })),
		overload("bytea -> integer", kernel.Unary(byteLength)))
	define("octet_length", "Counts bytes.",
		overload("text -> integer", kernel.Unary(byteLength)),
		overload("bytea -> integer", kernel.Unary(byteLength)))
	define("bit_length", "Counts bits.",
		widenedOverload("text -> bigint", kernel.Unary(bitLength)),
		widenedOverload("bytea -> bigint", kernel.Unary(bitLength)))
	define("lower lcase", "Converts to lower case.",
		overload("text -> text", kernel.MapText(chars.AppendLower).AsExcerpt()))
	define("upper ucase", "Converts to upper case.",
		overload("text -> text", kernel.MapText(chars.AppendUpper).AsExcerpt()))
	define("initcap", "Converts the first letter of each word to upper case, and the rest to lower.",
		overload("text -> text", kernel.BuildText(appendCapitalized)))
	define("reverse", "Reverses the order of characters or bytes.",
		overload("text -> text", kernel.BuildText(appendReversed)),
		overload("bytea -> bytea", kernel.BuildText(appendReversedBytes)))
	fromPosition := []expr.Overload{
		overload("text, bigint -> text", kernel.Binary(func(s string, from int64) string {
			return s[chars.Offset(s, max(from, 1)-1):]
		}).AsExcerpt()),
		overloadFunc("text, bigint, bigint -> text", substring(chars.Offset)),
		overload("bytea, bigint -> bytea", kernel.Binary(func(s string, from int64) string {
			return s[byteOffset(s, max(from, 1)-1):]
		})),
		overloadFunc("bytea, bigint, bigint -> bytea", substring(byteOffset)),
	}
	define("substr", "Takes characters from a position, counting from 1.", fromPosition...)
	define("substring", "Is substr, or takes the part that matches a pattern.",
		append([]expr.Overload{
			overloadFunc("text, text -> text", substringMatching),
			overloadFunc("text, text, text -> text", substringSimilar),
		}, fromPosition...)...)
	define("left", "Takes the first n characters, or all but the last -n.",
		overload("text, bigint -> text", kernel.Binary(left).AsExcerpt()))
	define("right", "Takes the last n characters, or all but the first -n.",
		overload("text, bigint -> text", kernel.Binary(right).AsExcerpt()))
	define("btrim trim", "Removes the given characters from both ends.",
		overload("text, text=  -> text", kernel.Binary(strings.Trim).AsExcerpt()),
		trimmingBytes(true, true))
	define("ltrim", "Removes the given characters from the start.",
		overload("text, text=  -> text", kernel.Binary(strings.TrimLeft).AsExcerpt()),
		trimmingBytes(true, false))
	define("rtrim", "Removes the given characters from the end.",
		overload("text, text=  -> text", kernel.Binary(strings.TrimRight).AsExcerpt()),
		trimmingBytes(false, true))
	define("lpad", "Fills text on the left, or cuts it, to a length.",
		overload("text, bigint, text=  -> text", padding(true)))
	define("rpad", "Fills text on the right, or cuts it, to a length.",
		overload("text, bigint, text=  -> text", padding(false)))
	define("strpos position instr", "Gives the position of the second text in the first, or 0.",
		overloadFunc("text, text -> integer", containing(position)),
		overload("bytea, bytea -> integer", kernel.Binary(bytePosition)))
	define("locate", "Gives the position of the first text in the second, looking from a position, or 0.",
		overload("text, text, bigint=1 -> integer", kernel.PerRow(locate).AsInfallible()))
	define("split_part", "Gives the nth piece between delimiters, counting from the end if n is negative.",
		overloadFunc("text, text, bigint -> text", func(c *expr.Call) (*expr.Expr, error) {
			f := kernel.PerRow(splitPart)
			f.IsExcerpt = c.Args[2].IsValue() && expr.ValueOf[int64](c.Args[2]) != 0
			return c.Bind(f)
		}))
	define("replace", "Replaces every occurrence of the second text with the third.",
		overload("text, text, text -> text", kernel.PerRow(replace)))
	define("translate", "Replaces each character of the second text with the one at its position in the third, if any.",
		overload("text, text, text -> text", kernel.PerBatch(translating)))
	define("overlay", "Puts the second text in place of some characters of the first, from a position.",
		overload("text, text, bigint -> text", kernel.PerRow(func(r *kernel.Row) (string, error) {
			return overlay(r, chars.Offset, r.Text(1), r.Int(2), int64(chars.Count(r.Text(1))))
		})),
		overload("text, text, bigint, bigint -> text", kernel.PerRow(func(r *kernel.Row) (string, error) {
			return overlay(r, chars.Offset, r.Text(1), r.Int(2), r.Int(3))
		})),
		overload("bytea, bytea, bigint -> bytea", kernel.PerRow(func(r *kernel.Row) (string, error) {
			return overlay(r, byteOffset, r.Text(1), r.Int(2), int64(len(r.Text(1))))
		})),
		overload("bytea, bytea, bigint, bigint -> bytea", kernel.PerRow(func(r *kernel.Row) (string, error) {
			return overlay(r, byteOffset, r.Text(1), r.Int(2), r.Int(3))
		})))
	define("insert", "Is overlay with the new text last.",
		overload("text, bigint, bigint, text -> text", kernel.PerRow(func(r *kernel.Row) (string, error) {
			return overlay(r, chars.Offset, r.Text(3), r.Int(1), r.Int(2))
		})))
	define("repeat", "Repeats text n times.", overload("text, bigint -> text", kernel.PerRow(repeat)))
	define("space", "Gives n spaces.", overloadFunc("bigint -> text", calling("repeat", expr.Text(" "))))
}

func byteLength(s string) int32 { return int32(len(s)) }
func bitLength(s string) int64  { return 8 * int64(len(s)) }

func concatenate(c *expr.Call) (_ *expr.Expr, err error) {
	a, b := c.Args[0].Type, c.Args[1].Type
	common, _ := expr.CommonType(a, b)
	switch {
	case a.Kind == types.ListKind || b.Kind == types.ListKind:
		return concatenateLists(c)
	case common != nil && common.Kind == types.BinaryKind:
	case a.IsTextual() || b.IsTextual():
		common = types.Text
	default:
		return nil, c.Mismatch()
	}
	if c.Args, err = c.CastAll(common, c.Args...); err != nil {
		return nil, err
	}
	return c.BindAs(common, kernel.PerRow(func(r *kernel.Row) (string, error) {
		a, b := r.Text(0), r.Text(1)
		return r.Keep(append(append(r.Grow(len(a)+len(b)), a...), b...))
	}))
}

// formatters returns the appender of each argument.
func formatters(r *kernel.Row, zone *time.Location) []expr.Appender {
	appenders := make([]expr.Appender, len(r.Args))
	for i, arg := range r.Args {
		appenders[i] = expr.OutputFormatter(arg, zone)
	}
	return appenders
}

// bindConcat binds concat or, if the first argument is a separator, concat_ws.
func bindConcat(separated bool) expr.Binder {
	return func(c *expr.Call) (*expr.Expr, error) {
		return c.Bind(kernel.PerBatch(func(r *kernel.Row) func(*kernel.Row) (string, error) {
			formats := formatters(r, c.Zone)
			return func(r *kernel.Row) (string, error) {
				if separated && r.IsNull(0) {
					return kernel.NullResult[string](r)
				}
				separator := ""
				for i := int(vector.Bit(separated)); i < len(formats) && !r.IsFull(); i++ {
					if r.IsNull(i) {
						continue
					}
					r.Buffer = formats[i](append(r.Buffer, separator...), r.Index)
					if separated {
						separator = r.Text(0)
					}
					r.Charge(cap(r.Buffer))
				}
				return r.Keep(r.Buffer)
			}
		}).SeeingNulls())
	}
}

func appendCapitalized(dst []byte, s string) []byte {
	change := unicode.ToUpper
	for _, c := range s {
		dst = utf8.AppendRune(dst, change(c))
		change = unicode.ToUpper
		if unicode.IsLetter(c) || unicode.IsDigit(c) {
			change = unicode.ToLower
		}
	}
	return dst
}

func appendReversed(dst []byte, s string) []byte {
	for ; len(s) >= 8; s = s[:len(s)-8] {
		word := binary.BigEndian.Uint64(memory.AsBytes(s[len(s)-8:]))
		if word&0x8080808080808080 != 0 {
			break
		}
		dst = binary.LittleEndian.AppendUint64(dst, word)
	}
	for s != "" {
		if last := len(s) - 1; s[last] < utf8.RuneSelf {
			dst, s = append(dst, s[last]), s[:last]
			continue
		}
		_, size := utf8.DecodeLastRuneInString(s)
		dst = append(dst, s[len(s)-size:]...)
		s = s[:len(s)-size]
	}
	return dst
}

func substring(offsetOf func(s string, n int64) int) expr.Binder {
	return func(c *expr.Call) (*expr.Expr, error) {
		f := kernel.Function{Infallible: isNaturalConstant(c.Args[2])}
		f.IsExcerpt = f.Infallible && c.Args[0].Type.Kind == types.TextKind
		f.Kernel = func(_ *memory.Arena, args []*vector.Vector, out *vector.Vector) error {
			texts := vector.Values[string](args[0])
			starts := vector.Values[int64](args[1])
			counts := vector.Values[int64](args[2])
			return kernel.FillRows(out, func(i int) (string, error) {
				s, start, count := texts[i], starts[i], counts[i]
				if count < 0 {
					return "", fault.SubstringError.Errorf("negative substring length not allowed")
				}
				if start < 1 { // positions before the first count too
					start, count = 1, max(count+start, 1)-1
				}
				s = s[offsetOf(s, start-1):]
				return s[:offsetOf(s, count)], nil
			})
		}
		return c.Bind(f)
	}
}

func left(s string, n int64) string {
	if n < 0 {
		n += int64(chars.Count(s))
	}
	return s[:chars.Offset(s, n)]
}

func right(s string, n int64) string {
	if n < 0 {
		return s[chars.Offset(s, -max(n, -math.MaxInt64)):]
	}
	return s[chars.Offset(s, int64(chars.Count(s))-n):]
}

func padding(onLeft bool) kernel.Function {
	return kernel.PerRow(func(r *kernel.Row) (string, error) {
		length := min(max(r.Int(1), 0), kernel.MaxValueSize+1)
		fill := r.Text(2)
		s := left(r.Text(0), length)
		missing := length - int64(chars.Count(s))
		if missing == 0 || fill == "" {
			return s, nil
		}
		fillLength := int64(chars.Count(fill))
		times := missing / fillLength
		rest := left(fill, missing%fillLength)
		padded, err := r.Reserve(times*int64(len(fill)) + int64(len(rest)+len(s)))
		if err != nil {
			return "", err
		}
		if !onLeft {
			padded, s = append(padded, s...), ""
		}
		return memory.AsString(append(append(appendRepeated(padded, fill, times), rest...), s...)), nil
	})
}

func appendRepeated(dst []byte, s string, times int64) []byte {
	for range times {
		dst = append(dst, s...)
	}
	return dst
}

func repeat(r *kernel.Row) (string, error) {
	s := r.Text(0)
	times := min(r.Int(1), kernel.MaxValueSize+1)
	if s == "" || times <= 0 {
		return "", nil
	}
	repeated, err := r.Reserve(times * int64(len(s)))
	if err != nil {
		return "", err
	}
	return memory.AsString(appendRepeated(repeated, s, times)), nil
}

func position(s, wanted string) int32 {
	before, _, found := strings.Cut(s, wanted)
	if !found {
		return 0
	}
	return int32(chars.Count(before)) + 1
}

func locate(r *kernel.Row) (int32, error) {
	s := r.Text(1)
	from := chars.Offset(s, max(r.Int(2), 1)-1)
	at := position(s[from:], r.Text(0))
	if at == 0 {
		return 0, nil
	}
	return at + int32(chars.Count(s[:from])), nil
}

func splitPart(r *kernel.Row) (string, error) {
	s := r.Text(0)
	delimiter := r.Text(1)
	n := r.Int(2)
	switch {
	case n == 0:
		return "", fault.InvalidParameterValue.Errorf("field position must not be zero")
	case delimiter == "" && (n == 1 || n == -1):
		return s, nil
	case delimiter == "":
		return "", nil
	case n < 0:
		n += int64(strings.Count(s, delimiter)) + 2
	}
	for piece := range strings.SplitSeq(s, delimiter) {
		n--
		if n == 0 {
			return piece, nil
		}
	}
	return "", nil
}

func replace(r *kernel.Row) (string, error) {
	s, old, replacement := r.Text(0), r.Text(1), r.Text(2)
	if old == "" || !strings.Contains(s, old) {
		return s, nil
	}
	separator := ""
	for piece := range strings.SplitSeq(s, old) {
		r.Write(separator)
		r.Write(piece)
		separator = replacement
	}
	return r.Keep(r.Buffer)
}

// translating returns the per-row function of translate, for one batch. It looks characters up in a
// table, so that its time is not the product of its arguments' lengths.
func translating(*kernel.Row) func(*kernel.Row) (string, error) {
	var (
		from, to string
		table    map[rune]string
	)
	return func(r *kernel.Row) (string, error) {
		if from != r.Text(1) || to != r.Text(2) {
			from, to = r.Text(1), r.Text(2)
			table = translations(from, to)
		}
		r.Grow(len(r.Text(0)))
		for _, c := range r.Text(0) {
			if replacement, found := table[c]; found {
				r.Write(replacement)
			} else {
				r.Buffer = utf8.AppendRune(r.Buffer, c)
			}
		}
		return r.Keep(r.Buffer)
	}
}

func translations(from, to string) map[rune]string {
	table := map[rune]string{}
	for _, c := range from {
		replacement := left(to, 1)
		to = to[len(replacement):]
		if _, found := table[c]; !found {
			table[c] = replacement
		}
	}
	return table
}

func overlay(
	r *kernel.Row, offsetOf func(s string, n int64) int, replacement string, start, count int64,
) (string, error) {
	if start < 1 {
		return "", fault.SubstringError.Errorf("the position at which to replace must be at least 1")
	}
	s := r.Text(0)
	start = min(start-1, math.MaxInt32)
	r.Write(s[:offsetOf(s, start)])
	r.Write(replacement)
	r.Write(s[offsetOf(s, max(start+min(count, math.MaxInt32), 0)):])
	return r.Keep(r.Buffer)
}
