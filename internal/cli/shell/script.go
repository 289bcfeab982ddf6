package shell

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/shearwater-sql/shearwater/planner/parse"
)

// pieceBytes is large because a string that is still open is scanned again for each piece.
const pieceBytes = 256 << 10

// Script runs each statement as soon as it has been read, and stops at the first that fails.
func (s *Session) Script(ctx context.Context, script io.Reader) error {
	ran := false
	source := bufio.NewReaderSize(script, pieceBytes)
	for st, err := range statements(decoded{source, transform.NewReader(source, unicode.BOMOverride(transform.Nop))}) {
		if err != nil {
			return err
		}
		if err := st.checkText(); err != nil {
			return err
		}
		if err := s.run(ctx, st); err != nil {
			return st.locate(err)
		}
		ran = true
	}
	if !ran {
		return errors.New("there is no SQL to run")
	}
	return nil
}

// decoded reads all the text that has arrived, of which a decoder gives 4 KiB at a time.
type decoded struct {
	source *bufio.Reader
	text   io.Reader
}

func (d decoded) Read(into []byte) (n int, err error) {
	for more := true; more; more = err == nil && n < len(into) && d.source.Buffered() > 0 {
		var read int
		read, err = d.text.Read(into[n:])
		n += read
	}
	return n, err
}

// statements reads to each semicolon that is a token, and then to the end.
func statements(script io.Reader) iter.Seq2[statement, error] {
	return func(yield func(statement, error) bool) {
		cut, chunk := splitter{place: place{line: 1}}, make([]byte, pieceBytes)
		for ended := false; !ended; {
			n, err := script.Read(chunk)
			if ended = errors.Is(err, io.EOF); err != nil && !ended {
				yield(statement{}, fmt.Errorf("cannot read the SQL: %w", err))
				return
			}
			for _, st := range cut.add(chunk[:n], ended) {
				if !yield(st, nil) {
					return
				}
			}
			if len(cut.pending) > parse.MaxBytes {
				yield(statement{}, fmt.Errorf("the statement that follows line %d passes the limit of %d bytes; is a quote left open?", cut.line, parse.MaxBytes))
				return
			}
		}
	}
}

// A splitter cuts text that arrives in pieces, without scanning it all again for each.
type splitter struct {
	pending []byte
	place              // where pending starts
	first   parse.Word // of the statement that is pending, if it has begun
	settled int        // where in pending a word may yet go on
}

func (c *splitter) add(piece []byte, isLast bool) (found []statement) {
	c.pending = append(c.pending, piece...)
	// Cut at a semicolon, the only word that can be incomplete is one that holds it.
	end := len(c.pending)
	if !isLast {
		last := bytes.LastIndexByte(piece, ';')
		if last < 0 {
			return nil
		}
		end += last + 1 - len(piece)
	}
	words, base, taken := parse.Words(string(c.pending[c.settled:end])), c.settled, 0
	if isLast {
		words = append(words, parse.Word{Text: ";", Offset: end - base})
	}
	take := func(until int) []byte {
		text := c.pending[taken:until]
		c.advance(text)
		taken = until
		return text
	}
	for i, word := range words {
		word.Offset += base
		switch c.settled = word.Offset; {
		case word.Text == ";":
			if c.first.Text != "" {
				take(c.first.Offset)
				st := statement{first: c.first, place: c.place}
				st.sql = string(bytes.TrimRight(take(word.Offset), " \t\r\n"))
				found = append(found, st)
			}
			c.settled, c.first = min(word.Offset+1, end), parse.Word{}
			take(c.settled)
		case c.first.Text == "" && word.Kind != parse.Comment && i < len(words)-1:
			c.first = word
		}
	}
	c.pending, c.settled, c.first.Offset = c.pending[taken:], c.settled-taken, c.first.Offset-taken
	return found
}
