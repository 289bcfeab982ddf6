package shell

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestHistoryIsPrivateAndBounded(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history")
	old := strings.Repeat(`"old"`+"\n", maxHistoryBytes/5) + "damaged\n" + `"\u001b"` + "\n"
	if err := os.WriteFile(path, []byte(old), 0o644); err != nil {
		t.Fatal(err)
	}
	h, err := openHistory(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range []string{" SELECT 'secret';", "SELECT\n1;"} {
		if _, err := h.Write(entry); err != nil {
			t.Fatal(err)
		}
	}
	if h, err = openHistory(path); err != nil || !slices.Equal(h.entries[h.Len()-3:], []string{"old", `\x1b`, "SELECT\n1;"}) {
		t.Errorf("%q: %v", h.entries[h.Len()-3:], err)
	}
	if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 || info.Size() > maxHistoryBytes {
		t.Errorf("%v: %v", info, err)
	}
}
