package helper

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/orchd/orchd/internal/crashlog"
	"github.com/orchd/orchd/internal/helper/hostrules"
	"github.com/orchd/orchd/internal/hostapi/wire"
)

// The keeper appends to runLog, and renames it to runOlderLog when it is full.
const (
	runLog      = "log"
	runOlderLog = "log.1"
	// runLogStart has the inode and the size that the log had at the last start.
	runLogStart = "log-start"
)

// lastRunBytes is how far back the last lines of a run are looked for.
const lastRunBytes = 1 << 20

// extent is a part of an open file.
type extent struct {
	file     *os.File
	inode    uint64
	from, to int64
}

// wholeOf returns an empty extent for a file that does not say its size.
func wholeOf(file *os.File) extent {
	info, err := file.Stat()
	if err != nil {
		return extent{file: file}
	}
	return extent{file: file, inode: info.Sys().(*syscall.Stat_t).Ino, to: info.Size()}
}

// readEnd returns the whole lines at the end of what the extents hold together, up to the limit in bytes.
func readEnd(limit int64, extents ...extent) (text []byte, err error) {
	for _, e := range slices.Backward(extents) {
		from := max(e.from, e.to-(limit-int64(len(text))))
		part := make([]byte, max(e.to-from, 0))
		if _, err := io.ReadFull(io.NewSectionReader(e.file, from, e.to-from), part); err != nil {
			return nil, err
		}
		text = append(part, text...)
		if from > e.from {
			return hostrules.AfterFirstLine(text), nil
		}
	}
	return text, nil
}

// logFiles are those of one daemon, the older first.
type logFiles []extent

// openLog takes the newer file first, so that a renaming between the two shows as the same file twice.
func (p *processes) openLog(name string) (files logFiles) {
	for _, kind := range []string{runLog, runOlderLog} {
		file, err := os.Open(p.runFile(name, kind))
		if err != nil {
			continue
		}
		if e := wholeOf(file); len(files) > 0 && files[0].inode == e.inode {
			file.Close()
		} else {
			files = slices.Insert(files, 0, e)
		}
	}
	return files
}

func (l logFiles) close() {
	for _, e := range l {
		e.file.Close()
	}
}

// since returns what follows an offset in the file with the inode, or everything if that file is gone.
func (l logFiles) since(inode uint64, offset int64) logFiles {
	at := slices.IndexFunc(l, func(e extent) bool { return e.inode == inode })
	if at < 0 || offset > l[at].to {
		return l
	}
	rest := slices.Clone(l[at:])
	rest[0].from = offset
	return rest
}

func (p *processes) noteLogStart(name string) error {
	p.lookAtLog(name)
	files := p.openLog(name)
	defer files.close()
	if len(files) == 0 {
		return nil
	}
	last := files[len(files)-1]
	return os.WriteFile(p.runFile(name, runLogStart), fmt.Appendln(nil, last.inode, last.to), 0o600)
}

func (p *processes) lastRun(_ context.Context, name string) []byte {
	text, _ := p.sinceLastStart(name) // a log that cannot be read says nothing
	return hostrules.LastLines(text, crashlog.Depth)
}

func (p *processes) sinceLastStart(name string) ([]byte, error) {
	files := p.openLog(name)
	defer files.close()
	var inode uint64
	var offset int64
	_, _ = fmt.Sscan(readText(p.runFile(name, runLogStart)), &inode, &offset) // without it, all is the latest process's
	return readEnd(lastRunBytes, files.since(inode, offset)...)
}

// readLog has the cursor INODE:OFFSET.
func (p *processes) readLog(_ context.Context, query wire.LogQuery) (*wire.Log, error) {
	files := p.openLog(query.Daemon)
	defer files.close()
	if len(files) == 0 {
		return &wire.Log{}, nil
	}
	p.lookAtLog(query.Daemon)
	cursor := func(e extent) string { return fmt.Sprint(e.inode, ":", e.to) }
	if query.Cursor == "" {
		text, err := readEnd(wire.MaxLog, files...)
		log := p.clock.timed(query.Daemon, hostrules.LastLines(text, query.Last), query.Since, files...)
		log.Cursor = cursor(files[len(files)-1])
		return log, err
	}

	var inode uint64
	var offset int64
	_, _ = fmt.Sscanf(query.Cursor, "%d:%d", &inode, &offset) // one that does not parse is of no file
	unread := files.since(inode, offset)
	if len(unread) > 1 && unread[0].from == unread[0].to {
		unread = unread[1:]
	}
	next := unread[0]
	finished := len(unread) > 1 && next.to-next.from <= wire.MaxLog
	next.to = min(next.to, next.from+wire.MaxLog)
	text, err := readEnd(wire.MaxLog, next)
	// A line that is still being written waits for the next call, unless it alone fills this one.
	if !finished && (len(text) < wire.MaxLog || bytes.Contains(text, []byte("\n"))) {
		text = hostrules.EndedLines(text)
	}
	next.to = next.from + int64(len(text))
	log := p.clock.timed(query.Daemon, text, time.Time{}, next)
	log.Cursor = cursor(next)
	return log, err
}
