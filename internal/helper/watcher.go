package helper

import (
	"context"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fsnotify/fsnotify"
	"golang.org/x/sys/unix"
)

// settleTime lets an edit or a stop come to its end, and gathers its events, before the host is scanned.
const settleTime = 50 * time.Millisecond

// maxWatchedProcesses leaves descriptors for other work, under the lowest usual limit of 4,096.
const maxWatchedProcesses = 1000

// watcher hears of anything that may have changed since the last scan. Only a scan tells whether it has.
// Files are watched one by one, and not by their folder, in which a daemon may write all the time.
type watcher struct {
	poked  atomic.Bool
	signal chan struct{}
	// gaps is set if something could not be watched, as when it is missing or the kernel has no room.
	gaps atomic.Bool

	mu sync.Mutex
	// inotify is nil until there is a file to watch, since each user has few of them.
	inotify *fsnotify.Watcher
	// files and pids are true for those that the current scan has asked for.
	files  map[string]bool
	pids   map[int]bool
	pidFDs map[int]*os.File
}

func newWatcher() *watcher {
	return &watcher{signal: make(chan struct{}, 1), files: map[string]bool{}, pids: map[int]bool{}, pidFDs: map[int]*os.File{}}
}

// poke asks for a scan.
func (w *watcher) poke() {
	w.poked.Store(true)
	select {
	case w.signal <- struct{}{}:
	default:
	}
}

// isPoked is false if a scan has begun since the last poke.
func (w *watcher) isPoked() bool { return w.poked.Load() }

// missed notes something of which no event will tell.
func (w *watcher) missed() { w.gaps.Store(true) }

func (w *watcher) hasGaps() bool { return w.gaps.Load() }

// await returns a moment after a poke, or false at the end of the context.
func (w *watcher) await(ctx context.Context) bool {
	select {
	case <-w.signal:
		return pause(ctx, settleTime)
	case <-ctx.Done():
		return false
	}
}

// begin starts a scan. At finish, whatever that has not asked for is no longer watched.
func (w *watcher) begin() {
	w.poked.Store(false)
	w.gaps.Store(false)
	w.mu.Lock()
	defer w.mu.Unlock()
	for file := range w.files {
		w.files[file] = false
	}
	clear(w.pids)
}

func (w *watcher) finish() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for file, wanted := range w.files {
		if !wanted {
			_ = w.inotify.Remove(file) // the watch may have gone with the file
			delete(w.files, file)
		}
	}
	for pid, fd := range w.pidFDs {
		if !w.pids[pid] {
			fd.Close()
			delete(w.pidFDs, pid)
		}
	}
}

// watchFile watches the file that has the path now, or the names in a folder.
func (w *watcher) watchFile(file string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.files[file] {
		return
	}
	if w.inotify == nil {
		inotify, err := fsnotify.NewWatcher()
		if err != nil {
			w.missed()
			return
		}
		w.inotify = inotify
		go w.hearFiles(inotify)
	}
	w.files[file] = true
	if w.inotify.Add(file) != nil {
		w.missed()
	}
}

// hearFiles takes an error for an event, since it means that some have been lost.
func (w *watcher) hearFiles(inotify *fsnotify.Watcher) {
	for {
		select {
		case <-inotify.Events:
		case <-inotify.Errors: //nolint:errcheck // the scan that follows makes up for it
		}
		w.poke()
	}
}

// watchProcess hears of its end. That takes Linux 5.3.
func (w *watcher) watchProcess(pid int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pids[pid] = true
	if w.pidFDs[pid] != nil {
		return
	}
	if len(w.pidFDs) >= maxWatchedProcesses {
		w.missed()
		return
	}
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		w.missed()
		return
	}
	// The runtime polls a file that does not block, so the wait takes no thread.
	_ = unix.SetNonblock(fd, true)
	w.pidFDs[pid] = os.NewFile(uintptr(fd), "pidfd")
	go w.hearProcess(w.pidFDs[pid])
}

func (w *watcher) hearProcess(pidFD *os.File) {
	hasEnded := func(fd uintptr) bool {
		ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0) //nolint:gosec // a descriptor is small
		return ready > 0
	}
	// Both fail only once the process is no longer watched.
	if raw, err := pidFD.SyscallConn(); err == nil && raw.Read(hasEnded) == nil {
		w.poke()
	}
}
