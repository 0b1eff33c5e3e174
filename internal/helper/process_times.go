package helper

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// A keeper's log has no times in it. So the helper looks at each log's size every second, and remembers when it grew.
// It does not know the times of the lines from before its first look.

const (
	logLookEvery = time.Second
	// maxMarks covers some hours of a daemon that writes all the time.
	maxMarks = 10_000
)

// logMark says that a log had reached a size by a time, in microseconds since 1970.
type logMark struct{ size, time int64 }

// logHistory is how one file has grown.
type logHistory struct {
	// Of the bytes up to untimed, it is only known that they are no newer than that mark.
	untimed logMark
	marks   []logMark
}

// logClock has the histories of the log files, by daemon and inode. It is safe for concurrent use.
type logClock struct {
	mu      sync.Mutex
	daemons map[string]map[uint64]*logHistory
}

// timeLogs runs until the session ends.
func (p *processes) timeLogs(ctx context.Context) {
	for pause(ctx, logLookEvery) {
		var names []string
		entries, _ := os.ReadDir(path.Join(p.dir, "daemons")) // a new host has none
		for _, entry := range entries {
			names = append(names, entry.Name())
			p.lookAtLog(entry.Name())
		}
		p.clock.keepOnly(names)
	}
}

// lookAtLog also forgets the files that have been rotated away.
func (p *processes) lookAtLog(name string) {
	var files []os.FileInfo
	for _, kind := range []string{runLog, runOlderLog} {
		if info, err := os.Stat(p.runFile(name, kind)); err == nil {
			files = append(files, info)
		}
	}
	p.clock.note(name, files)
}

func (c *logClock) note(name string, files []os.FileInfo) {
	c.mu.Lock()
	defer c.mu.Unlock()
	known, seenBefore := c.daemons[name]
	histories := map[uint64]*logHistory{}
	for _, info := range files {
		inode := info.Sys().(*syscall.Stat_t).Ino
		mark := logMark{info.Size(), info.ModTime().UnixMicro()}
		history := known[inode]
		// A file that is shorter than it was is another, with the same inode.
		if history == nil || mark.size < history.last().size {
			history = &logHistory{}
		}
		if !seenBefore {
			history.untimed = mark
		}
		history.add(mark)
		histories[inode] = history
	}
	if c.daemons == nil {
		c.daemons = map[string]map[uint64]*logHistory{}
	}
	c.daemons[name] = histories
}

func (c *logClock) keepOnly(names []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for name := range c.daemons {
		if !slices.Contains(names, name) {
			delete(c.daemons, name)
		}
	}
}

func (h *logHistory) last() logMark {
	if len(h.marks) == 0 {
		return h.untimed
	}
	return h.marks[len(h.marks)-1]
}

func (h *logHistory) add(mark logMark) {
	if mark.size > h.last().size {
		h.marks = append(h.marks, mark)
	}
	if len(h.marks) > maxMarks {
		h.untimed, h.marks = h.marks[0], h.marks[1:]
	}
}

// timeAt returns a time by which the file had the size, and whether that is close to when it reached it.
func (h *logHistory) timeAt(size int64) (latest int64, exact bool) {
	if size <= h.untimed.size {
		return h.untimed.time, false
	}
	i, _ := slices.BinarySearchFunc(h.marks, size, func(m logMark, size int64) int { return cmp.Compare(m.size, size) })
	if i == len(h.marks) {
		return time.Now().UnixMicro(), true
	}
	return h.marks[i].time, true
}

// timed returns the lines of a text that are not known to be older than since, with their times. The text ends where the extents do.
func (c *logClock) timed(name string, text []byte, since time.Time, extents ...extent) *wire.Log {
	c.mu.Lock()
	defer c.mu.Unlock()
	log := &wire.Log{}
	rest := int64(len(text))
	for line := range bytes.Lines(text) {
		rest -= int64(len(line))
		inode, size := endOfLine(rest, extents)
		latest, exact := cmp.Or(c.daemons[name][inode], &logHistory{}).timeAt(size)
		if time.UnixMicro(latest).Before(since) {
			continue
		}
		if !exact {
			latest = 0
		}
		log.Text = append(log.Text, line...)
		log.Times = append(log.Times, latest)
	}
	return log
}

// endOfLine finds the place that is so many bytes before the end of the extents.
func endOfLine(rest int64, extents []extent) (inode uint64, size int64) {
	for _, e := range slices.Backward(extents) {
		if rest < e.to-e.from {
			return e.inode, e.to - rest
		}
		rest -= e.to - e.from
	}
	return 0, 0
}
