package simhost

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

const lockWait = time.Minute

// storedFence refuses a host that another cluster has changed.
func (h *helper) storedFence() (last wire.Fence, err error) {
	var cluster string
	_, _ = fmt.Sscan(h.Files.Text(h.path("fence")), &cluster, &last.Generation, &last.Term, &last.Seq) // with no file, all is zero
	if cluster != "" && cluster != h.hello.Cluster {
		return last, fmt.Errorf("it belongs to orchd cluster %s; if that cluster is gone, delete %s", cluster, h.path("fence"))
	}
	return last, nil
}

// checkFence fails if a later leader has been here.
func (h *helper) checkFence(fence wire.Fence) error {
	last, err := h.storedFence()
	if err == nil && fence.IsDeposedBy(last) {
		h.cfg.OnEvent(Event{Kind: Fenced, Detail: fence.String()})
		return errors.New("fenced: a later leader has changed this host")
	}
	return err
}

// raiseFence takes the host's lock, and fails unless the fence is above every one before it.
func (h *helper) raiseFence(fence wire.Fence) (unlock func(), err error) {
	lock, taken := h.changing, false
	err = h.unlocked(func() {
		select {
		case lock <- struct{}{}:
			taken = true
		case <-time.After(lockWait):
		}
	})
	if !taken {
		return nil, errors.New("an earlier command still holds the lock")
	}
	unlock = func() { <-lock }
	if err = cmp.Or(err, h.advanceFence(fence)); err != nil {
		unlock()
	}
	return unlock, err
}

func (h *helper) advanceFence(fence wire.Fence) error {
	last, err := h.storedFence()
	switch {
	case err != nil || h.boot.Err() != nil:
		return err
	case !fence.IsAbove(last):
		h.cfg.OnEvent(Event{Kind: Fenced, Detail: fence.String()})
		return fmt.Errorf("fenced: a later command (%s) came before this one (%s)", last, fence)
	}
	if err := errors.Join(h.Files.MkdirAll(h.path("daemons"), 0o755), h.Files.MkdirAll(h.path("run"), 0o700)); err != nil {
		return err
	}
	return h.Files.put(h.path("fence"), fmt.Appendln(nil, h.hello.Cluster, fence.Generation, fence.Term, fence.Seq), 0o600)
}

func (h *helper) release(fence wire.Fence) error {
	unlock, err := h.raiseFence(fence)
	if err != nil {
		return err
	}
	defer unlock()
	h.Files.RemoveAll(h.path("fence"))
	return nil
}
