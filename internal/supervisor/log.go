package supervisor

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/hostapi/wire"
	"github.com/orchd/orchd/internal/spec"
)

// latestTime, in microseconds since 1970, keeps a host from reporting a time that has no form in JSON.
const latestTime = 1 << 57

// Logs returns what a daemon has written.
func (h *Host) Logs(ctx context.Context, d spec.Daemon, query hostapi.LogQuery) (hostapi.Log, error) {
	return h.readLog(ctx, wire.LogQuery{Daemon: d.Name, Last: query.Last, Since: query.Since, Cursor: query.Cursor})
}

// AttemptOutput returns the last lines that a job's daemon has written in its latest attempt.
func (h *Host) AttemptOutput(ctx context.Context, d spec.Daemon, last int) ([]string, error) {
	log, err := h.readLog(ctx, wire.LogQuery{Daemon: d.Name, Last: last, OfAttempt: true})
	return log.Lines, err
}

func (h *Host) readLog(ctx context.Context, query wire.LogQuery) (hostapi.Log, error) {
	reply, err := h.call(ctx, wire.Request{Log: &query}, observeTimeout)
	if err != nil || reply.Log == nil {
		return hostapi.Log{}, cmp.Or(err, errIncomplete)
	}
	text := string(reply.Log.Text)
	masked := splitLines(h.cfg.Masker.MaskOutput(query.Daemon, text))
	return hostapi.Log{Lines: masked, Times: timesOf(masked, splitLines(text), reply.Log.Times), Cursor: cmp.Or(clip(reply.Log.Cursor), query.Cursor)}, nil
}

func splitLines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		lines = append(lines, strings.TrimSuffix(line, "\n"))
	}
	return lines
}

// timesOf gives each masked line the time of the written one that it starts with. A secret of several lines has become part of one.
func timesOf(masked, written []string, microseconds []int64) []time.Time {
	times := make([]time.Time, len(masked))
	swallowed := max(len(written)-len(masked), 0)
	from := 0
	for i, line := range masked {
		if from < len(written) {
			skipped := max(slices.Index(written[from:min(from+swallowed+1, len(written))], line), 0)
			from += skipped
			swallowed -= skipped
		}
		if from < len(microseconds) && microseconds[from] > 0 && microseconds[from] < latestTime {
			times[i] = time.UnixMicro(microseconds[from]).UTC()
		}
		from++
	}
	return times
}
