package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/parallel"
)

// logReader reads the logs of a source's daemons, and goes on from where it was.
type logReader struct {
	*app
	client *client.Client
	flags  logFlags
	source logSource
	// daemons is by name, and width is the length of the longest.
	daemons map[string]*daemonLog
	width   int
}

// daemonLog is how far one daemon's log has been read.
type daemonLog struct {
	name  string
	query client.LogQuery
	// skipsFirst is set if the first answer is asked for only for its cursor.
	skipsFirst bool
	// away is set once the operator has heard that its host does not answer.
	away bool
}

func (r *logReader) show(ctx context.Context) error {
	lines, errs, err := r.read(ctx)
	if err != nil {
		return err
	}
	var failures []error
	for name, err := range errs {
		if r.source.daemon != "" {
			return err
		}
		failures = append(failures, fmt.Errorf("%s: %w", name, err))
	}
	if !r.flags.follow {
		return errors.Join(append(failures, r.printAll(lines))...)
	}
	for {
		r.printEach(lines)
		if goesOn, err := r.waitOut(errs); !goesOn {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(logPoll):
		}
		switch lines, errs, err = r.read(ctx); {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // an interrupt is how this ends
		case isNotFound(err):
			r.notef("%s has been removed", r.source.service)
			return nil
		case errors.Is(err, client.ErrNoServer):
			r.notef("waiting: %v", err)
		case err != nil:
			return err
		}
	}
}

// waitOut tells once of a host or a leader that is away. It reports whether there is any use in going on.
func (r *logReader) waitOut(errs map[string]error) (goesOn bool, err error) {
	for name, log := range r.daemons {
		switch err := errs[name]; {
		case err == nil:
			log.away = false
		case isNotFound(err):
			r.notef("%s has been removed", name)
			if r.source.daemon != "" {
				return false, nil
			}
		case client.StatusOf(err) != http.StatusBadGateway && !errors.Is(err, client.ErrNoServer):
			return false, err
		case !log.away:
			log.away = true
			r.notef("waiting: %v", err)
		}
	}
	return true, nil
}

// read returns the lines that are new, in order of time, and by daemon, why any log could not be read.
func (r *logReader) read(ctx context.Context) (lines []logLine, errs map[string]error, err error) {
	logs, err := r.currentDaemons(ctx)
	if err != nil {
		return nil, nil, err
	}
	found := make([][]logLine, len(logs))
	failures := make([]error, len(logs))
	parallel.For(len(logs), func(i int) { found[i], failures[i] = logs[i].read(ctx, r.client.Fork()) })
	errs = map[string]error{}
	for i, log := range logs {
		if failures[i] != nil {
			errs[log.name] = failures[i]
		}
		if len(found[i]) == maxTail && !r.flags.since.IsZero() {
			r.notef("warning: only the last %d lines of %s are shown", maxTail, log.name)
		}
	}
	return mergeByTime(found), errs, nil
}

// currentDaemons lists a service's daemons anew each time, since they come and go.
func (r *logReader) currentDaemons(ctx context.Context) (logs []*daemonLog, err error) {
	names := []string{r.source.daemon}
	if r.source.service != "" {
		daemons, err := r.client.Daemons(ctx, client.DaemonFilter{Service: r.source.service, Host: r.flags.host})
		if err != nil {
			return nil, err
		}
		names = nil
		for _, d := range daemons {
			names = append(names, d.Name)
		}
	}
	if len(names) > maxLogged {
		return nil, usage(fmt.Errorf("%s has %d daemons, and the limit is %d; choose some with --host", r.source.service, len(names), maxLogged))
	}
	known := r.daemons
	r.daemons = map[string]*daemonLog{}
	for _, name := range slices.Compact(names) {
		log := known[name]
		if log == nil {
			// One that is new since the first reading is shown from its start.
			log = &daemonLog{name: name, query: client.LogQuery{Last: maxTail, Since: r.flags.since.Time}}
			if r.width == 0 {
				log.query.Last, log.skipsFirst = max(r.flags.tail, 1), r.flags.tail <= 0
			}
		}
		r.daemons[name] = log
		logs = append(logs, log)
	}
	for _, name := range names {
		r.width = max(r.width, len(name))
	}
	return logs, nil
}

func (l *daemonLog) read(ctx context.Context, c *client.Client) ([]logLine, error) {
	logs, err := c.Logs(ctx, l.name, l.query)
	if err != nil {
		return nil, err
	}
	// A log that is empty gives no cursor, so all that it has next time is new.
	l.query.Last, l.query.Cursor = maxTail, logs.Cursor
	if l.skipsFirst {
		l.skipsFirst = false
		return nil, nil
	}
	return linesOf(l.name, logs), nil
}

// mergeByTime keeps the order of each daemon's own lines, even if its host's clock has been set back.
func mergeByTime(logs [][]logLine) []logLine {
	type ordered struct {
		logLine
		latest time.Time
	}
	var all []ordered
	for _, lines := range logs {
		var latest time.Time
		for _, line := range lines {
			if line.Time != nil && line.Time.After(latest) {
				latest = *line.Time
			}
			all = append(all, ordered{line, latest})
		}
	}
	slices.SortStableFunc(all, func(a, b ordered) int { return a.latest.Compare(b.latest) })
	merged := make([]logLine, len(all))
	for i, line := range all {
		merged[i] = line.logLine
	}
	return merged
}

// isPlain reports whether a line is shown as it was printed, and so as JSON is a string.
func (r *logReader) isPlain() bool { return r.source.daemon != "" && !r.flags.timestamps }

func (r *logReader) printAll(lines []logLine) error {
	if r.isPlain() {
		return r.print(r.texts(lines), func(*table) { r.printEach(lines) })
	}
	return r.print(lines, func(*table) { r.printEach(lines) })
}

func (r *logReader) printEach(lines []logLine) {
	if r.isPlain() || r.format.isTable() {
		r.printLines(r.texts(lines))
		return
	}
	for _, line := range lines {
		_ = r.printJSON(line, "") // a closed pipe ends the process
	}
}

func (r *logReader) texts(lines []logLine) []string {
	texts := make([]string, len(lines))
	for i, line := range lines {
		at := "-"
		if line.Time != nil {
			at = line.Time.Local().Format(logTime)
		}
		switch {
		case r.isPlain():
			texts[i] = line.Line
		case r.source.daemon != "":
			texts[i] = fmt.Sprintf("%-*s  %s", len(logTime), at, line.Line)
		default:
			texts[i] = fmt.Sprintf("%-*s  %-*s  %s", len(logTime), at, r.width, line.Daemon, line.Line)
		}
	}
	return texts
}
