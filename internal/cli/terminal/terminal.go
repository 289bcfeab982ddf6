// Package terminal tells whether a stream is a terminal, and keeps a line of
// progress on one while other output goes by.
package terminal

import (
	"cmp"
	"io"
	"os"

	"golang.org/x/term"
)

// Is reports whether a reader or writer is a terminal.
func Is(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Size returns a terminal's columns and rows, and zeros for any other stream.
func Size(stream io.Writer) (width, height int) {
	if !Is(stream) {
		return 0, 0
	}
	// A serial line, or a container's terminal, may not know its size.
	width, height, _ = term.GetSize(int(stream.(*os.File).Fd()))
	return cmp.Or(max(width, 0), 80), cmp.Or(max(height, 0), 24)
}
