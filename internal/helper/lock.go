package helper

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"
)

const lockRetry = 20 * time.Millisecond

var errLockHeld = errors.New("the lock is held")

// lock is an flock. It ends with the last process that has its file open.
type lock struct{ file *os.File }

// takeLock waits for at most the limit, and calls whileHeld each time that it finds the lock taken.
func takeLock(ctx context.Context, file string, limit time.Duration, whileHeld func()) (lock, error) {
	// Anyone who could open the file could hold the lock.
	opened, err := os.OpenFile(file, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return lock{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for {
		err := syscall.Flock(int(opened.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			killFrozenHolder(file)
			l := lock{opened}
			l.noteHolder()
			return l, nil
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			opened.Close()
			return lock{}, fmt.Errorf("cannot lock %s: %w", file, err)
		}
		whileHeld()
		if !pause(ctx, lockRetry) {
			opened.Close()
			return lock{}, errLockHeld
		}
	}
}

// noteHolder may fail on a full disk, which must not keep a removal from making room.
func (l lock) noteHolder() {
	if self, err := readStat(os.Getpid()); err == nil {
		_, _ = fmt.Fprintf(l.file, "%s %10d %20d\n", bootID(), self.pid, self.start)
	}
}

// release unlocks first, since a child that is being started shares the file until its exec.
func (l lock) release() {
	_ = syscall.Flock(int(l.file.Fd()), syscall.LOCK_UN) // closing does the same in the end
	l.file.Close()
}

// killFrozenHolder ends the helper that took the lock last, if a signal has stopped it.
// It would otherwise stay for good, and block the host if it still has the lock.
func killFrozenHolder(file string) {
	var boot string
	var holder processID
	if _, err := fmt.Sscan(readText(file), &boot, &holder.pid, &holder.start); err != nil || boot != bootID() {
		return
	}
	if stat, err := readStat(holder.pid); err == nil && stat.processID == holder && stat.state == stateStopped {
		_ = syscall.Kill(holder.pid, syscall.SIGKILL) // it may have ended
	}
}

// pause reports whether it has lasted, and was not cut short by the context.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
