package helper

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

var errDisksNeedRoot = errors.New("only root can probe disks; enrol the host as root, or as a user with sudo")

// diskProber finds a host's disks and what they hold. It writes nothing.
type diskProber struct {
	// These are where the kernel's file systems are mounted.
	sys, dev, proc string
	devices        blockDevices
	limit          time.Duration
	// locks has a channel for each kernel name, which is full while that disk is being probed.
	locks sync.Map
}

func newDiskProber() *diskProber {
	return &diskProber{sys: "/sys", dev: "/dev", proc: "/proc", devices: kernelDevices{}, limit: wire.DiskProbeLimit}
}

func (h *host) probeDisks(ctx context.Context) (*wire.DiskProbe, error) {
	if h.hello.NoSudo || os.Geteuid() != 0 {
		return nil, errDisksNeedRoot
	}
	disks, err := h.disks.probeAll(ctx)
	return &wire.DiskProbe{Disks: disks}, err
}

// probeAll returns within the limit, whatever the disks do.
func (p *diskProber) probeAll(ctx context.Context) ([]wire.ProbedDisk, error) {
	listed, err := p.list()
	if err != nil {
		return nil, fmt.Errorf("list the disks: %w", err)
	}
	uses, err := p.readUses()
	if err != nil {
		return nil, fmt.Errorf("find which disks are in use: %w", err)
	}
	aliases := p.readAliases()

	ctx, cancel := context.WithTimeoutCause(ctx, p.limit, fmt.Errorf("it has not answered within %v", p.limit))
	defer cancel()
	disks := make([]wire.ProbedDisk, len(listed))
	var probing sync.WaitGroup
	for i, disk := range listed {
		probing.Go(func() {
			disks[i] = p.probe(ctx, disk, uses)
			disks[i].Aliases = aliases[disk.number]
		})
	}
	probing.Wait()
	return disks, nil
}

// probe gives up when the context ends, and then returns what sysfs has said, so that a hung disk is still known by its ID.
func (p *diskProber) probe(ctx context.Context, disk sysfsDisk, uses diskUses) wire.ProbedDisk {
	var known atomic.Pointer[wire.ProbedDisk]
	known.Store(&wire.ProbedDisk{Path: disk.node, Kind: disk.kind, Size: disk.size})
	ended := make(chan error, 1)
	go func() {
		described, err := disk.describe(uses)
		known.Store(&described)
		if err != nil {
			ended <- err
			return
		}
		examined, err := p.examine(ctx, disk, described)
		known.Store(&examined)
		ended <- err
	}()

	var err error
	select {
	case err = <-ended:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	found := *known.Load()
	if err != nil {
		found.Failure = err.Error()
	}
	return found
}

// examine adds what only the device itself can tell.
func (p *diskProber) examine(ctx context.Context, disk sysfsDisk, found wire.ProbedDisk) (wire.ProbedDisk, error) {
	switch disk.kind {
	case wire.DiskRBD, wire.DiskNBD, wire.DiskZRAM:
		return found, fmt.Errorf("orchd does not open %s devices", disk.kind)
	}
	unlock, err := p.lock(ctx, disk.name)
	if err != nil {
		return found, err
	}
	defer unlock()

	if found.Head, err = p.devices.readHead(disk.node); err != nil {
		return found, err
	}
	if found.Signatures, err = p.devices.signatures(ctx, disk.node); err != nil {
		return found, err
	}
	// An exclusive open could make that of a starting daemon fail, so it is the last resort, and is never made late.
	if showsUse(found) || ctx.Err() != nil {
		return found, context.Cause(ctx)
	}
	found.Busy, err = p.devices.isBusy(disk.node)
	return found, err
}

// lock keeps two probes from taking each other's exclusive open for a use.
// It also leaves at most one thread waiting for a dead disk, since such a call cannot be interrupted.
func (p *diskProber) lock(ctx context.Context, name string) (unlock func(), err error) {
	stored, _ := p.locks.LoadOrStore(name, make(chan struct{}, 1))
	held := stored.(chan struct{})
	select {
	case held <- struct{}{}:
		return func() { <-held }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func showsUse(d wire.ProbedDisk) bool {
	return d.Swap || len(d.Signatures)+len(d.Partitions)+len(d.Holders)+len(d.Mounts) > 0
}
