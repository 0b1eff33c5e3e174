package helper

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

const lockWait = time.Minute

// lane picks a lock and its fence. Drivers have their own, so that one which waits for its cluster delays none of the host's daemons.
type lane string

const (
	mainLane    lane = ""
	driversLane lane = "-drivers"
)

func (l layout) fenceFile(in lane) string { return l.path("fence" + string(in)) }
func (l layout) lockFile(in lane) string  { return l.path("lock" + string(in)) }

// storedFence is the last change that the host took. Its cluster is empty if there has been none.
type storedFence struct {
	cluster string
	wire.Fence
}

func readFence(file string) (f storedFence, err error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return f, unlessMissing(err)
	}
	if _, err := fmt.Sscan(string(text), &f.cluster, &f.Generation, &f.Term, &f.Seq); err != nil {
		return f, fmt.Errorf("%s is damaged; delete it and orchd will write it again", file)
	}
	return f, nil
}

// ownFence reads a lane's fence, and refuses a host that another cluster has changed.
func (h *host) ownFence(in lane) (storedFence, error) {
	f, err := readFence(h.fenceFile(in))
	switch {
	case err != nil || f.cluster == "" || f.cluster == h.hello.Cluster:
		return f, err
	case in == driversLane:
		// It was left by a cluster that has given the host up.
		return storedFence{}, nil
	}
	return f, fmt.Errorf("it belongs to orchd cluster %s; if that cluster is gone, delete %s", f.cluster, h.fenceFile(in))
}

// checkFence fails if a later leader has been here. It is for work that is too long to hold the host's lock.
func (h *host) checkFence(fence wire.Fence) error {
	stored, err := h.ownFence(mainLane)
	if err == nil && fence.IsDeposedBy(stored.Fence) {
		return errors.New("fenced: a later leader has changed this host")
	}
	return err
}

// raiseFence takes the lane's lock, and fails unless the fence is above every one before it.
func (h *host) raiseFence(ctx context.Context, in lane, fence wire.Fence) (lock, error) {
	if err := os.MkdirAll(h.path("daemons"), 0o755); err != nil { //nolint:gosec // a daemon may run as another user
		return lock{}, err
	}
	if err := os.MkdirAll(h.path("run"), 0o700); err != nil {
		return lock{}, err
	}
	held, err := takeLock(ctx, h.lockFile(in), lockWait, func() {
		if stored, err := h.ownFence(in); err == nil && fence.IsAbove(stored.Fence) {
			killFrozenHolder(h.lockFile(in))
		}
	})
	if errors.Is(err, errLockHeld) {
		return lock{}, fmt.Errorf("an earlier command still holds %s", h.lockFile(in))
	}
	if err != nil {
		return lock{}, err
	}
	if err := h.advanceFence(in, fence); err != nil {
		held.release()
		return lock{}, err
	}
	return held, nil
}

func (h *host) advanceFence(in lane, fence wire.Fence) error {
	stored, err := h.ownFence(in)
	if err != nil {
		return err
	}
	if !fence.IsAbove(stored.Fence) {
		return fmt.Errorf("fenced: a later command (%s) came before this one (%s)", stored.Fence, fence)
	}
	file := h.fenceFile(in)
	text := fmt.Sprintln(h.hello.Cluster, fence.Generation, fence.Term, fence.Seq)
	if stored.cluster != "" && fence.HasLeaderOf(stored.Fence) {
		// Only the last number changes, within one sector and to no fewer digits. That takes no room on a full disk.
		err = overwrite(file, text)
	} else {
		err = replace(file, file+".new", text)
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", file, err)
	}
	return nil
}

// release frees the host for another cluster.
func (h *host) release(ctx context.Context, fence wire.Fence) error {
	held, err := h.raiseFence(ctx, mainLane, fence)
	if err != nil {
		return err
	}
	defer held.release()
	for _, in := range []lane{driversLane, mainLane} {
		if err := unlessMissing(os.Remove(h.fenceFile(in))); err != nil {
			return err
		}
	}
	deleteOwnCopy()
	return syncFolder(h.dir)
}
