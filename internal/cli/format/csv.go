package format

import (
	"bufio"
	"bytes"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// csvWriter follows RFC 4180, and PostgreSQL in writing NULL as nothing and
// empty text as "". Package csv cannot tell the two apart.
type csvWriter struct {
	out *bufio.Writer
	Options
}

func newCSV(out *bufio.Writer, schema *arrow.Schema, options Options) (Writer, error) {
	w := csvWriter{out, options}
	var line []byte
	for i, field := range schema.Fields() {
		if i > 0 {
			line = append(line, ',')
		}
		line = w.appendField(line, []byte(field.Name))
	}
	_, err := out.Write(append(line, '\n'))
	return w, err
}

func (w csvWriter) Write(record arrow.RecordBatch) error {
	columns := record.Columns()
	fields := appenders(columns, w.fieldOf)
	for row := range int(record.NumRows()) {
		line := w.out.AvailableBuffer()
		for i, field := range fields {
			if i > 0 {
				line = append(line, ',')
			}
			if columns[i].IsValid(row) {
				line = field(line, row)
			}
		}
		if _, err := w.out.Write(append(line, '\n')); err != nil {
			return err
		}
	}
	return nil
}

func (csvWriter) Close() error { return nil }

func (w csvWriter) fieldOf(values arrow.Array) appender {
	text := textOf(values)
	if id := values.DataType().ID(); arrow.IsPrimitive(id) || arrow.IsDecimal(id) {
		return text
	}
	var scratch []byte
	return func(out []byte, row int) []byte {
		scratch = text(scratch[:0], row)
		return w.appendField(out, scratch)
	}
}

func (w csvWriter) appendField(out, text []byte) []byte {
	formula := !w.Verbatim && isFormula(text)
	if w.Width > 0 {
		text = []byte(Printable(string(text)))
	}
	if len(text) > 0 && !formula && !needsQuotes(text) {
		return append(out, text...)
	}
	out = append(out, '"')
	if formula {
		out = append(out, '\'')
	}
	for _, b := range text {
		if b == '"' {
			out = append(out, '"')
		}
		out = append(out, b)
	}
	return append(out, '"')
}

func needsQuotes(text []byte) bool {
	for _, b := range text {
		if b <= ',' && (b == ',' || b == '"' || b == '\r' || b == '\n') {
			return true
		}
	}
	return false
}

// isFormula reports whether a spreadsheet would run text. Digits and punctuation
// alone, as in a negative number or a telephone number, can call nothing.
func isFormula(text []byte) bool {
	return len(text) > 0 && strings.IndexByte("=+-@\t\r", text[0]) >= 0 &&
		(text[0] == '=' || len(bytes.TrimLeft(text[1:], "0123456789 .,-()")) > 0)
}
