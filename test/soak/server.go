package main

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/shearwater-sql/shearwater/internal/auth"
)

const (
	stallTimeout = 3 * time.Second
	// maxQueued is the server's queue limit, low enough for the queue to fill at times.
	maxQueued = 64
	// keptLines is how many lines of errors are kept: enough for the start of a panic or a race report.
	keptLines = 100
)

// A process is the running server under test.
type process struct {
	*exec.Cmd
	address, tempDir string
	// metricsURL delivers the server's metrics address, once.
	metricsURL chan string
	metrics    string
	exited     chan struct{}

	mu sync.Mutex
	// logged counts the log lines about queries. trouble holds the lines that are errors or not JSON.
	logged  int64
	trouble []string
}

func start(o options, dir, lake string, tokens map[string]auth.Token) (*process, error) {
	p := &process{tempDir: filepath.Join(dir, "temp"), metricsURL: make(chan string, 1), exited: make(chan struct{})}
	config := map[string]any{
		"dir": lake, "writable": true, "temp-dir": p.tempDir, "memory-limit": fmt.Sprint(o.memoryMiB, "MiB"),
		"listen": "127.0.0.1:0", "monitor-listen": "127.0.0.1:0", "pprof": true, "log-format": "json",
		"stall-timeout": stallTimeout.String(), "max-queued": maxQueued, "threads": o.threads,
		"cache-dir": filepath.Join(dir, "cache"),
	}
	if tokens != nil {
		config["tokens"] = tokens
		config["roles"] = map[string]any{"all": map[string]any{auth.Wildcard: map[string]any{"access": auth.Write}}}
	}
	settings, err := yaml.Marshal(config)
	self, selfErr := os.Executable()
	path := filepath.Join(dir, "shearwater.yaml")
	if err := errors.Join(err, selfErr, os.Mkdir(p.tempDir, 0o700), os.WriteFile(path, settings, 0o600)); err != nil {
		return nil, err
	}
	p.Cmd = exec.Command(cmp.Or(o.program, self), "serve", "--config", path)
	p.Env = []string{"GORACE=halt_on_error=1"}
	stdout, outErr := p.StdoutPipe()
	stderr, err := p.StderrPipe()
	if err := cmp.Or(outErr, err, p.Start()); err != nil {
		return nil, err
	}
	go func() {
		defer close(p.exited)
		p.follow(stderr)
		_ = p.Wait() // ProcessState has the outcome
	}()
	announcement, _ := bufio.NewReader(stdout).ReadString('\n')
	if _, p.address, _ = strings.Cut(strings.TrimSpace(announcement), "grpc://"); p.address == "" {
		p.kill()
		return nil, p.explain(errors.New("the server did not start"))
	}
	p.metrics = <-p.metricsURL
	return p, nil
}

// follow reads the log to its end.
func (p *process) follow(log io.Reader) {
	for lines := bufio.NewReader(log); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return
		}
		var parsed struct{ Level, Msg, URL string }
		err = json.Unmarshal(line, &parsed)
		p.mu.Lock()
		if parsed.Msg == "query" {
			p.logged++
		}
		if (err != nil || parsed.Level == "ERROR") && len(p.trouble) < keptLines {
			p.trouble = append(p.trouble, string(bytes.TrimSpace(line)))
		}
		p.mu.Unlock()
		if parsed.URL != "" {
			p.metricsURL <- parsed.URL
		}
	}
}

// explain adds the errors in the server's log to err.
func (p *process) explain(err error) error {
	if err == nil {
		return nil
	}
	select {
	case <-p.exited:
		err = fmt.Errorf("%w\nthe server has ended: %s", err, p.ProcessState)
	case <-time.After(200 * time.Millisecond):
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return fmt.Errorf("%w\n%s", err, strings.Join(p.trouble, "\n"))
}

func (p *process) kill() {
	_ = p.Process.Kill() // it may have ended
	<-p.exited
}

// stop stops the server, and checks that it exits cleanly and has logged each statement and no error.
func (p *process) stop(statements int64) error {
	if err := p.Process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	select {
	case <-p.exited:
	case <-time.After(hangAfter):
		return errors.New("the server does not stop")
	}
	switch {
	case !p.ProcessState.Success() || len(p.trouble) > 0:
		return errors.New("the server failed, or logged an error")
	case p.logged != statements:
		return fmt.Errorf("the log has %d statements, and the metrics have %d", p.logged, statements)
	default:
		return nil
	}
}
