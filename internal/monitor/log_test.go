package monitor

import (
	"bytes"
	"io"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/shearwater-sql/shearwater/internal/activity"
	"github.com/shearwater-sql/shearwater/internal/fault"
)

func TestAClientsTextStaysInItsLine(t *testing.T) {
	const forgery = "\"\nlevel=ERROR msg=forged \x1b[2J\u2028"
	var out bytes.Buffer
	for _, handler := range []slog.Handler{slog.NewTextHandler(&out, nil), slog.NewJSONHandler(&out, nil)} {
		out.Reset()
		log := QueryLog{Log: NewLog(handler), Literals: true}
		log.Observe(activity.Status{Request: activity.Request{User: forgery, Label: forgery, SQL: forgery}, State: activity.Failed, Error: forgery})
		log.Log.Flush(time.Minute)
		if line := out.String(); strings.Count(line, "\n") != 1 || strings.Count(line, "forged") != 4 || strings.ContainsAny(line, "\x1b\u2028") {
			t.Errorf("%q", line)
		}
	}
}

func TestLiteralsAreLoggedOnlyOnRequest(t *testing.T) {
	for literals, want := range map[bool]int{false: 0, true: 2} {
		var out bytes.Buffer
		log := QueryLog{Log: NewLog(slog.NewTextHandler(&out, nil)), Literals: literals}
		log.Observe(activity.Status{Request: activity.Request{SQL: "SELECT 'hunter2'::int"}, State: activity.Failed, Fault: fault.Value, Error: `"hunter2" is no integer`})
		log.Log.Flush(time.Minute)
		if line := out.String(); strings.Count(line, "hunter2") != want || !strings.Contains(line, "::int") {
			t.Errorf("%q", line)
		}
	}
}

func TestABlockedLogBlocksNothingAndSaysWhatItLost(t *testing.T) {
	reader, writer := io.Pipe()
	log := QueryLog{Log: NewLog(slog.NewTextHandler(writer, nil))}
	const queries = 3 * maxPendingLines
	for range queries {
		log.Observe(activity.Status{State: activity.Finished})
	}
	log.Log.Flush(time.Millisecond)
	slog.New(log.Log).With("by", "signal").Info("stopping")
	go func() {
		log.Log.Flush(time.Minute)
		writer.Close()
	}()
	text, _ := io.ReadAll(reader)
	if lines := bytes.Count(text, []byte("msg=query")); lines < maxPendingLines || lines == queries || !bytes.Contains(text, []byte("lacks some lines")) {
		t.Errorf("%d lines, ending in %s", lines, text[len(text)-200:])
	}
}
