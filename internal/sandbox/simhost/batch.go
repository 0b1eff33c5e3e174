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
	// toStop are stopped together at the end of a step, unless their work has ended by then.
	toStop []stop
	// namesakes were to be removed, and have turned out to be other assignments.
	namesakes map[string]bool
}

type stop struct {
	unit *unit
	why  EventKind
}

// apply fails only if the power goes.
func (h *helper) apply(work wire.Batch) (unfinished []wire.Unfinished, err error) {
	defer h.endWork()
	if err := h.beginWork(); err != nil {
		return nil, err
	}
	h.reported = nil
	b := &batch{helper: h, unfinished: map[string]wire.Unfinished{}, namesakes: map[string]bool{}}
	var leaving []wire.Removal
	installs := make([]install, len(work.Install))
	for i, message := range work.Install {
		installs[i].Install = message
	}
	steps := []func(){
		func() {
			leaving = b.beginRemovals(work.Remove)
			b.disable(work.Disable)
		},
		func() { b.deleteDaemons(leaving) },
		func() {
			b.disposeAll(work.Dispose)
			b.pruneArtifacts(work.Prune)
		},
		func() { b.each(installs, b.claim) },
		func() { b.each(installs, b.clear) },
		func() { b.each(installs, b.write) },
		func() { b.each(installs, b.start) },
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

func (b *batch) each(installs []install, step func(*install)) {
	for i := range installs {
		if b.going(installs[i].Daemon) {
			step(&installs[i])
		}
	}
}

func (b *batch) stopLater(u *unit, why EventKind) { b.toStop = append(b.toStop, stop{u, why}) }

// stopQueued returns the units that have processes to wait for.
func (b *batch) stopQueued() (stopping []*unit) {
	for _, queued := range b.toStop {
		u := queued.unit
		if !b.going(u.name) {
			continue
		}
		if u.running != nil && !u.stopping {
			b.cfg.OnEvent(Event{Kind: queued.why, Daemon: u.name, ID: u.manifest.ID})
		}
		b.endCheck(u.name)
		u.stop()
		if u.running != nil {
			stopping = append(stopping, u)
		}
	}
	b.toStop = nil
	return stopping
}

// awaitStep lets a step take its time, and puts off the daemons whose stops outlast the wait.
func (b *batch) awaitStep() error {
	stopping := b.stopQueued()
	var groups []*group
	for _, u := range stopping {
		groups = append(groups, u.running)
	}
	err := b.unlocked(func() {
		awaitEnds(b.boot, groups)
		sleep(b.boot, b.cfg.StepTime())
	})
	for _, u := range stopping {
		if u.running != nil {
			b.putOff(u.name)
		}
	}
	return err
}

func awaitEnds(ctx context.Context, groups []*group) {
	if len(groups) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, stopWait)
	defer cancel()
	for _, g := range groups {
		select {
		case <-g.ended:
		case <-ctx.Done():
		}
	}
}

func (b *batch) beginRemovals(removals []wire.Removal) (leaving []wire.Removal) {
	for _, r := range removals {
		u := b.unit(r.Daemon)
		if m := u.readManifest(); m.Text != "" && !m.IsOf(b.hello.Cluster, r.ID) {
			b.namesakes[r.Daemon] = true
			continue
		}
		if u.hook != nil {
			u.hook.signal("TERM")
		}
		b.stopLater(u, StopsToRemove)
		leaving = append(leaving, r)
	}
	return leaving
}

func (b *batch) disable(daemons []string) {
	for _, name := range daemons {
		u := b.unit(name)
		u.enabled = false
		b.stopLater(u, StopsToDisable)
	}
}

func (b *batch) deleteDaemons(leaving []wire.Removal) {
	for _, r := range leaving {
		if !b.going(r.Daemon) {
			continue
		}
		u := b.unit(r.Daemon)
		if u.readManifest().Text != "" || u.isKnown() {
			b.Files.RemoveAll(u.unitFile())
			b.Files.RemoveAll(u.dir)
		} else {
			// Nothing says that the files in this folder are orchd's.
			b.Files.remove(u.path(wire.OwnFolder))
			b.Files.remove(u.dir)
		}
		delete(b.units, r.Daemon)
		b.cfg.OnEvent(Event{Kind: Removed, Daemon: r.Daemon, ID: r.ID})
	}
}
