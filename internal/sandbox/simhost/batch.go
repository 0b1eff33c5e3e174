package simhost

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// stopWait is how long a batch waits for its stops. One that takes longer goes on.
const stopWait = 3 * time.Second

// batch is one wire.Batch being carried out, in the helper's order.
type batch struct {
	*helper
	// unfinished is by daemon. The other steps of such a daemon are skipped.
	unfinished map[string]wire.Unfinished
	stopping   []*unit
	// namesakes were to be removed, and have turned out to be other assignments.
	namesakes map[string]bool
}

// apply fails only if the power goes.
func (h *helper) apply(work wire.Batch) (unfinished []wire.Unfinished, err error) {
	h.busy++
	defer func() { h.busy-- }()
	h.reported = nil
	b := &batch{helper: h, unfinished: map[string]wire.Unfinished{}, namesakes: map[string]bool{}}
	var leaving []wire.Removal
	steps := []func(){
		func() {
			leaving = b.beginRemovals(work.Remove)
			b.disable(work.Disable)
		},
		func() { b.deleteDaemons(leaving) },
		func() { b.disposeAll(work.Dispose) },
		func() { b.each(work.Install, b.claim) },
		func() { b.each(work.Install, b.clear) },
		func() { b.each(work.Install, b.write) },
		func() { b.each(work.Install, b.start) },
	}
	for _, step := range steps {
		step()
		if err := b.awaitStep(); err != nil {
			return nil, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(b.unfinished)) {
		unfinished = append(unfinished, b.unfinished[name])
	}
	return unfinished, nil
}

func (b *batch) going(daemon string) bool {
	_, stopped := b.unfinished[daemon]
	return !stopped
}

// try takes a step, which is named as it follows "cannot".
func (b *batch) try(daemon, step string, take func() error) {
	if !b.going(daemon) {
		return
	}
	if err := take(); err != nil {
		b.unfinished[daemon] = wire.Unfinished{Daemon: daemon, Step: step, Message: err.Error()}
	}
}

func (b *batch) putOff(daemon string) { b.unfinished[daemon] = wire.Unfinished{Daemon: daemon} }

func (b *batch) each(installs []wire.Install, step func(*wire.Install)) {
	for i := range installs {
		if b.going(installs[i].Daemon) {
			step(&installs[i])
		}
	}
}

func (b *batch) stop(u *unit, why EventKind) {
	if u.process != nil && !u.stopping {
		b.cfg.OnEvent(Event{Kind: why, Daemon: u.name, ID: u.manifest.id})
	}
	b.endCheck(u.name)
	u.stop()
	b.stopping = append(b.stopping, u)
}

// awaitStep lets a step take its time, and puts off the daemons whose stops outlast the wait.
func (b *batch) awaitStep() error {
	var processes []*Process
	for _, u := range b.stopping {
		if u.process != nil {
			processes = append(processes, u.process)
		}
	}
	err := b.unlocked(func() {
		awaitEnds(b.boot, processes)
		sleep(b.boot, b.cfg.StepTime())
	})
	for _, u := range b.stopping {
		if u.process != nil {
			b.putOff(u.name)
		}
	}
	b.stopping = nil
	return err
}

func awaitEnds(ctx context.Context, processes []*Process) {
	if len(processes) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, stopWait)
	defer cancel()
	for _, p := range processes {
		select {
		case <-p.ended:
		case <-ctx.Done():
		}
	}
}

func (b *batch) beginRemovals(removals []wire.Removal) (leaving []wire.Removal) {
	for _, r := range removals {
		if m := b.readManifest(r.Daemon); m.text != "" && (m.cluster != b.hello.Cluster || m.id != r.ID) {
			b.namesakes[r.Daemon] = true
			continue
		}
		b.stop(b.unit(r.Daemon), StopsToRemove)
		leaving = append(leaving, r)
	}
	return leaving
}

func (b *batch) disable(daemons []string) {
	for _, name := range daemons {
		u := b.unit(name)
		u.enabled = false
		b.stop(u, StopsToDisable)
	}
}

func (b *batch) deleteDaemons(leaving []wire.Removal) {
	for _, r := range leaving {
		if !b.going(r.Daemon) {
			continue
		}
		u := b.unit(r.Daemon)
		delete(b.units, r.Daemon)
		b.Files.RemoveAll(u.unitFile())
		b.Files.RemoveAll(u.dir)
		b.cfg.OnEvent(Event{Kind: Removed, Daemon: r.Daemon, ID: r.ID})
	}
}
