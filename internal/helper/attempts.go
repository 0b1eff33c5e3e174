package helper

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/orchd/orchd/internal/helper/hostrules"
	"github.com/orchd/orchd/internal/hostapi/wire"
)

// A job's daemon is started once for each token. The token is on the disk before the process starts,
// so neither a request that is repeated nor a reboot can start it again.

// The files in run/ of a job's daemon.
const (
	// runAttempt has the token of its latest start, and the time of that as its own.
	runAttempt = "attempt"
	// runLimit and runTimedOut are its keeper's: the timeout with the stop signal and the stop timeout, and that it has passed.
	runLimit    = "limit"
	runTimedOut = "timed-out"
)

// claimAttempt turns the start off if the host has had that attempt already.
func (b *batch) claimAttempt(ctx context.Context, in *install) error {
	if readText(b.runFile(in.name, runAttempt)) == in.Attempt.Token {
		in.Start = false
		return nil
	}
	statuses, err := b.supervisor.statuses(ctx, []string{in.name})
	if err == nil && isActive(statuses[in.name]) {
		return errors.New("an earlier process of it is still running")
	}
	return err
}

func isActive(status wire.Status) bool {
	return status.State == wire.Running || status.State == wire.Changing
}

// noteAttempt forgets the earlier outcome first, so that it is never taken for the new attempt's.
func (b *batch) noteAttempt(in *install) error {
	if err := b.supervisor.prepareAttempt(in.name, *in.Attempt); err != nil {
		return err
	}
	if err := unlessMissing(os.Remove(b.inDaemon(in.name, wire.StartedEnvFile))); err != nil {
		return err
	}
	file := b.runFile(in.name, runAttempt)
	return replace(file, file+stagedSuffix, in.Attempt.Token)
}

// findAttempt takes the daemon's status, which has to be read first: an outcome is on the disk before that says the process is gone.
func (h *host) findAttempt(name string, status wire.Status) (attempt wire.Attempt) {
	token := readText(h.runFile(name, runAttempt))
	switch {
	case token == "":
		return attempt
	case isActive(status):
		attempt.Active = true
	default:
		attempt = h.supervisor.outcome(name)
	}
	attempt.Token = token
	return attempt
}

func removeAll(files ...string) (err error) {
	for _, file := range files {
		err = errors.Join(err, unlessMissing(os.Remove(file)))
	}
	return err
}

func (s *systemd) prepareAttempt(name string, _ wire.NewAttempt) error {
	if err := removeAll(s.inDaemon(name, wire.OutcomeFile), s.inDaemon(name, wire.StoppedFile)); err != nil {
		return err
	}
	return syncFolder(s.inDaemon(name, wire.OwnFolder))
}

// outcome reads systemd's $SERVICE_RESULT, $EXIT_CODE and $EXIT_STATUS. The last is a number, or a signal's name.
func (s *systemd) outcome(name string) (attempt wire.Attempt) {
	var result, code, status string
	_, _ = fmt.Sscan(readText(s.inDaemon(name, wire.OutcomeFile)), &result, &code, &status) // a process that never ran has only a result
	attempt.Stopped = exists(s.inDaemon(name, wire.StoppedFile))
	// systemd has the same word for children that outlast the stop timeout.
	attempt.TimedOut = attempt.Stopped && result == "timeout"
	number, err := strconv.Atoi(status)
	if err != nil {
		number = int(signalNamed(strings.TrimPrefix(status, "SIG")))
	}
	if code != "exited" {
		number += hostrules.SignalStatus
	}
	if status != "" {
		attempt.Exited, attempt.Status = true, number
	}
	return attempt
}

func (s *systemd) attemptOutput(ctx context.Context, name string, lines int) ([]byte, error) {
	// The journal may not have taken in the last lines yet. If this fails, those are left out.
	_, _ = output(ctx, journalWait, "journalctl", "--sync")
	return journalSince(ctx, name, s.runFile(name, runAttempt), lines)
}

func (p *processes) prepareAttempt(name string, attempt wire.NewAttempt) error {
	limit := p.runFile(name, runLimit)
	if err := removeAll(p.runFile(name, runExit), p.runFile(name, runStopping), p.runFile(name, runTimedOut), limit); err != nil {
		return err
	}
	if attempt.Timeout == 0 {
		return nil
	}
	m, err := p.readManifest(name)
	if err != nil {
		return err
	}
	return os.WriteFile(limit, fmt.Appendln(nil, int64(attempt.Timeout.Seconds()), m.StopSignal, m.StopSeconds), 0o600)
}

// outcome goes by the keeper, which notes no status for a process that orchd has stopped.
func (p *processes) outcome(name string) (attempt wire.Attempt) {
	status, err := strconv.Atoi(readText(p.runFile(name, runExit)))
	attempt.Exited, attempt.Status = err == nil, status
	attempt.TimedOut = exists(p.runFile(name, runTimedOut))
	attempt.Stopped = attempt.TimedOut || !attempt.Exited && exists(p.runFile(name, runStopping))
	return attempt
}

func (p *processes) attemptOutput(_ context.Context, name string, lines int) ([]byte, error) {
	text, err := p.sinceLastStart(name)
	return hostrules.LastLines(text, lines), err
}
