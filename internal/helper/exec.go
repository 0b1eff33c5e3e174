package helper

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/orchd/orchd/internal/helper/hostrules"
	"github.com/orchd/orchd/internal/hostapi/wire"
)

// trimEvery is how often the files that take a command's output are cut back.
const trimEvery = 100 * time.Millisecond

// exec runs an operator's command, which goes on to its end or its limit if the session ends first.
// It takes no lock, so that it holds up no hook, and no hook ends it.
func (h *host) exec(ctx context.Context, fence wire.Fence, request wire.Hook) (*wire.Output, error) {
	if err := h.checkFence(fence); err != nil {
		return nil, err
	}
	ctx = context.WithoutCancel(ctx)
	var stdout, stderr execOutput
	run := h.execAsDaemon
	if request.Daemon == "" {
		run = execOnHost
	}
	status, err := run(ctx, request, &stdout, &stderr)
	timedOut := errors.Is(err, errTimedOut)
	if err != nil && !timedOut {
		return nil, err
	}
	output := &wire.Output{Status: status, TimedOut: timedOut}
	var stdoutCut, stderrCut bool
	output.Stdout, stdoutCut = stdout.text()
	output.Stderr, stderrCut = stderr.text()
	output.Cut = stdoutCut || stderrCut
	return output, nil
}

// execOutput keeps the start of a stream. It can be read while a command that has timed out still writes.
type execOutput struct {
	mu   sync.Mutex
	head headBuffer
}

func (o *execOutput) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.head.limit = wire.MaxExecOutput
	return o.head.Write(data)
}

// text cuts only between lines, since the half of a secret would not be masked.
func (o *execOutput) text() (text []byte, cut bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.head.cut {
		return hostrules.EndedLines(o.head.kept), true
	}
	return o.head.kept, false
}

// enterHome is shell that stays in the top folder if the user has no home.
const enterHome = "cd 2>/dev/null\n"

// execOnHost writes no file, so that it can mend a host whose disk is full.
func execOnHost(ctx context.Context, request wire.Hook, stdout, stderr io.Writer) (status int, err error) {
	return command{
		argv: []string{shell, "-s"}, stdin: asOneCommand(append([]byte(enterHome), request.Text...)),
		stdout: stdout, stderr: stderr, limit: request.Limit, grace: hookGrace, detaches: true,
	}.run(ctx)
}

// execAsDaemon goes by way of files, as a hook does, since it may run as a unit.
func (h *host) execAsDaemon(ctx context.Context, request wire.Hook, stdout, stderr io.Writer) (status int, err error) {
	m, err := h.readManifest(request.Daemon)
	if !m.found {
		return 0, cmp.Or(err, fmt.Errorf("%s is not on this host", request.Daemon))
	}
	site := h.siteOf(request.Daemon)
	site.name += ":exec-" + rand.Text()[:8]
	printed, err := h.openStreams(site.name)
	if err != nil {
		return 0, err
	}
	defer printed.stdout.Close()
	defer printed.stderr.Close()
	defer printed.unlink()

	running, ended := context.WithCancel(ctx)
	defer ended()
	go keepTrimmed(running, printed)
	status, err = h.runAsDaemon(ctx, request, site, m, printed)
	return status, cmp.Or(copyStart(stdout, printed.stdout), copyStart(stderr, printed.stderr), err)
}

func (l layout) openStreams(name string) (printed streams, err error) {
	const flags = os.O_RDWR | os.O_CREATE | os.O_EXCL
	if printed.stdout, err = os.OpenFile(l.runFile(name, "stdout"), flags, 0o600); err != nil {
		return printed, err
	}
	if printed.stderr, err = os.OpenFile(l.runFile(name, "stderr"), flags, 0o600); err != nil {
		return printed, errors.Join(err, printed.stdout.Close(), os.Remove(printed.stdout.Name()))
	}
	return printed, nil
}

// keepTrimmed keeps a command that prints without end from filling the disk. It leaves one byte more than is sent, to show the cut.
func keepTrimmed(ctx context.Context, printed streams) {
	for pause(ctx, trimEvery) {
		for _, file := range []*os.File{printed.stdout, printed.stderr} {
			if wholeOf(file).to > wire.MaxExecOutput {
				_ = file.Truncate(wire.MaxExecOutput + 1) // the next turn tries again
			}
		}
	}
}

func copyStart(to io.Writer, from *os.File) error {
	_, err := io.Copy(to, io.NewSectionReader(from, 0, wire.MaxExecOutput+1))
	return err
}
