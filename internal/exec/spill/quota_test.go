package spill_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/shearwater-sql/shearwater/internal/exec/spill"
)

func TestSpacesShareAQuota(t *testing.T) {
	config, data := spill.Config{Dir: t.TempDir(), Quota: spill.NewQuota(1 << 20)}, bytes.Repeat([]byte("rows"), 100<<10)
	first, second := spill.NewSpace(config), spill.NewSpace(config)
	defer second.Close()
	a, b := first.NewQueue(), second.NewQueue()
	expect := func(err error, hasRoom bool) {
		t.Helper()
		if err != nil || b.HasRoom() != hasRoom {
			t.Fatalf("got %v, and room is %t", err, b.HasRoom())
		}
	}
	expect(a.Push(data), true)
	expect(b.Push(data), false)
	if err := b.Push(data); err == nil || !strings.Contains(err.Error(), "--temp-limit") {
		t.Fatalf("past the quota: %v", err)
	}
	first.Close()
	expect(b.Push(data[4:]), false)
	popped, err := b.Pop()
	if expect(err, true); !bytes.Equal(popped, data) {
		t.Errorf("popped %d bytes", len(popped))
	}
}
