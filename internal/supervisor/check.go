package supervisor

import (
	"context"
	"fmt"
	"net/netip"
	"path"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/sshexec"
)

const (
	maxAddresses = 64
	// A host is warned of with less than leastFree for orchd's folder, or a clock that is off by more than maxSkew.
	leastFree = 256 << 20
	maxSkew   = 5 * time.Second
)

// Check says why the host is unusable, or returns it with its Supervisor, Dir and Addresses filled in. It changes nothing.
func (h *Host) Check(ctx context.Context) (inventory.Checked, error) {
	found := inventory.Checked{Host: h.cfg.Host}
	if !found.SSH.Root() {
		found.Supervisor = inventory.Process
	}
	sent := time.Now()
	reply, err := h.Read(ctx, sshexec.Script{
		Functions: scripts("check"), Body: sshexec.Call("check_host", h.cfg.Fence.Cluster, string(found.Supervisor), inventory.UserDir), Timeout: observeTimeout,
	})
	if err := h.succeeded(reply, err); err != nil {
		return found, err
	}
	// The folder comes last, and may have anything in it.
	facts, dir, _ := strings.Cut(strings.TrimSuffix(reply.Stdout, "\n"), "\nroot\t")
	found.Dir = path.Clean(dir)
	if !path.IsAbs(dir) || strings.ContainsAny(dir, "\t\n") || dir != clip(dir) {
		return found, fmt.Errorf("%q cannot be orchd's folder: the user needs a home", clip(dir))
	}
	field := func(tag string) string {
		_, rest, _ := strings.Cut("\n"+facts, "\n"+tag+"\t")
		value, _, _ := strings.Cut(rest, "\n")
		return value
	}
	found.Supervisor = inventory.Supervisor(clip(field("supervisor")))
	found.Machine = clip(field("machine"))
	found.Addresses = nil
	for word := range strings.FieldsSeq(field("addresses")) {
		if addr, err := netip.ParseAddr(clip(word)); err == nil && len(found.Addresses) < maxAddresses {
			found.Addresses = append(found.Addresses, addr)
		}
	}
	var blocks, blockSize, clock int64
	if _, err := fmt.Sscan(clip(field("free")), &blocks, &blockSize); err == nil && blocks*blockSize < leastFree {
		found.Warnings = append(found.Warnings, fmt.Sprintf("%s has only %d MiB free; make room there", found.Dir, blocks*blockSize>>20))
	}
	if _, err := fmt.Sscan(clip(field("clock")), &clock); err == nil {
		found.Warnings = append(found.Warnings, judgeClock(time.Unix(clock, 0), sent, time.Now())...)
	}
	return found, found.Validate()
}

// judgeClock takes a reading, in whole seconds, that was made at some time between sent and received.
func judgeClock(reading, sent, received time.Time) []string {
	const text = "its clock is %v %s the leader's; set up NTP on both"
	if ahead := reading.Sub(received); ahead > maxSkew {
		return []string{fmt.Sprintf(text, ahead.Round(time.Second), "ahead of")}
	}
	if behind := sent.Sub(reading.Add(time.Second)); behind > maxSkew {
		return []string{fmt.Sprintf(text, behind.Round(time.Second), "behind")}
	}
	return nil
}
