package ceph

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
	"github.com/orchd/orchd/internal/words"
)

// These are the steps of a removal, one for each state. Each finds the OSD in Ceph by its UUID.

// drain empties the OSD: by its weight, or to keep its place in CRUSH for a new disk, by marking it out.
func (p *pass) drain(ctx context.Context, o *osdRecord) error {
	if host, enrolled := p.fleet.Host(o.Host); o.Removal.ByDrain && enrolled && !isDrained(host.Host) {
		return p.advance(ctx, o, osdReturning, "OSDReturning", "its host is no longer drained")
	}
	// A preparation that is under way may yet register it.
	if o.Attempts > 0 && p.jobs.isRunning(diskJob(o.Host)) {
		p.note(o.Service, spec.Working, "%s waits for the end of its preparation", o.name())
		return nil
	}
	info, exists := p.seen.osds.byUUID(o.UUID)
	if !exists {
		return p.advance(ctx, o, osdStopping, "OSDDrained", "Ceph does not have it")
	}
	var commands []command
	node := p.seen.tree.node(info.name())
	if !o.Removal.Replace && node != nil && node.Weight > 0 {
		commands = append(commands, command{"osd", "crush", "reweight", info.name(), "0"})
	}
	if info.In == 1 && (o.Removal.Replace || info.Up == 0) {
		commands = append(commands, command{"osd", "out", info.name()})
	}
	if len(commands) > 0 {
		p.note(o.Service, spec.Working, "%s begins to drain", o.name())
		_, err := runCeph(ctx, p.fleet, p.fleet.Change, commands...)
		return err
	}
	if safe, err := p.isSafeToDestroy(ctx, o, info); !safe {
		return err
	}
	return p.advance(ctx, o, osdStopping, "OSDDrained", "it is safe to destroy")
}

func isDrained(h inventory.Host) bool {
	return h.Status == inventory.Draining || h.Status == inventory.Offline || h.Before == inventory.Draining
}

func (p *pass) advance(ctx context.Context, o *osdRecord, to osdState, event, message string) error {
	o.State = to
	p.note(o.Service, spec.Working, "%s: %s", o.name(), message)
	if err := save(ctx, p.fleet, o); err != nil {
		return err
	}
	return p.fleet.Note(ctx, o.event(event, message))
}

// isSafeToDestroy notes what it waits for, if it is not. Ceph's exit status says nothing, so only the list in its answer counts.
func (p *pass) isSafeToDestroy(ctx context.Context, o *osdRecord, info osdInfo) (bool, error) {
	if !p.seen.status.MgrMap.Available {
		p.note(o.Service, spec.Blocked, "%s waits for a manager, which alone can say that it is empty", o.name())
		return false, nil
	}
	var answer struct {
		Safe []int `json:"safe_to_destroy"`
	}
	err := askCeph(ctx, p.fleet, []command{{"osd", "safe-to-destroy", strconv.Itoa(info.ID)}}, &answer)
	if _, refused := errors.AsType[*refusal](err); err != nil && !refused {
		return false, err
	}
	switch left := p.seen.usage.byID()[info.ID].PGs; {
	case err == nil && slices.Contains(answer.Safe, info.ID):
		return true, nil
	case left > 0:
		p.note(o.Service, spec.Working, "%s is draining: %s left", o.name(), words.Count(left, "placement group"))
	default:
		p.note(o.Service, spec.Working, "%s waits until Ceph finds it safe to destroy, which may take every placement group to be clean", o.name())
	}
	return false, nil
}

// restore gives the OSD the weights that it had. One that was never prepared goes back to that.
func (p *pass) restore(ctx context.Context, o *osdRecord) error {
	info, exists := p.seen.osds.byUUID(o.UUID)
	if !exists && o.Attempts == 0 {
		return p.advance(ctx, o, osdStopping, "OSDDrained", "it was destroyed before its removal was cancelled")
	}
	var commands []command
	if node := p.seen.tree.node(info.name()); exists && node != nil && node.Weight == 0 && o.Removal.Weight > 0 {
		commands = append(commands, command{"osd", "crush", "reweight", info.name(), fmt.Sprint(o.Removal.Weight)})
	}
	if exists && info.In == 0 && o.Removal.Reweight > 0 {
		commands = append(commands, command{"osd", "in", info.name()}, command{"osd", "reweight", info.name(), fmt.Sprint(o.Removal.Reweight)})
	}
	if len(commands) > 0 {
		if _, err := runCeph(ctx, p.fleet, p.fleet.Change, commands...); err != nil {
			return err
		}
	}
	o.Removal = nil
	if o.Attempts > 0 {
		return p.advance(ctx, o, osdPreparing, "OSDKept", "its preparation goes on")
	}
	return p.advance(ctx, o, osdActive, "OSDKept", "it has its weight back")
}

// destroy stops the daemon, asks Ceph a second time, and only then takes the OSD out of the cluster. Nothing overrides that.
func (p *pass) destroy(ctx context.Context, o *osdRecord) error {
	if d, assigned := p.daemons[o.name()]; assigned && d.Host == o.Host {
		return p.dismiss(ctx, o, d)
	}
	info, exists := p.seen.osds.byUUID(o.UUID)
	if !exists {
		o.Removal.Replace = (o.Removal.Replace || o.Reuses && !o.Destroying) && p.isDestroyed(o.ID)
		o.KeptID = o.Removal.Replace
		return p.advance(ctx, o, osdClearing, "OSDDestroyed", "it is gone from Ceph")
	}
	p.note(o.Service, spec.Working, "destroying %s", o.name())
	if info.Up == 1 {
		_, err := runCeph(ctx, p.fleet, p.fleet.Change, command{"osd", "down", info.name()})
		return err
	}
	if safe, err := p.isSafeToDestroy(ctx, o, info); !safe {
		return err
	}
	// The record has to have the ID that it is going to hold, and must not have been cancelled meanwhile.
	o.ID = info.ID
	o.Destroying = true
	if err := save(ctx, p.fleet, o); err != nil {
		return err
	}
	verb := "purge"
	if o.Removal.Replace {
		verb = "destroy"
	}
	return destroyByID(ctx, p.fleet, verb, info.name())
}

// destroyByID sends the command to one host only. After a lost answer the ID may be another OSD's, so the next pass has to look again first.
func destroyByID(ctx context.Context, fleet services.Fleet, verb, osd string) error {
	sent := false
	once := func(ctx context.Context, host string, script sshexec.Script) (sshexec.Reply, error) {
		if sent {
			return sshexec.Reply{}, errors.New("it is not sent twice")
		}
		sent = true
		return fleet.Change(ctx, host, script)
	}
	_, err := runCeph(ctx, fleet, once, command{"osd", verb, osd, "--yes-i-really-mean-it"})
	return err
}

func (p *pass) isDestroyed(id int) bool {
	info, _ := p.seen.osds.byName(osdName(id))
	return info.destroyed()
}

func (p *pass) dismiss(ctx context.Context, o *osdRecord, d services.Daemon) error {
	if !d.Online {
		p.note(o.Service, spec.Blocked, "%s is empty, and waits for %s to stop it; if that is gone for good, run orchctl host rm --offline %[2]s", o.name(), o.Host)
		return nil
	}
	p.note(o.Service, spec.Working, "stopping %s", o.name())
	if d.Going() {
		return nil
	}
	if err := p.fleet.Dismiss(ctx, d.Daemon, "it is empty"); err != nil {
		return unavailable{err}
	}
	return nil
}

// clearLater takes what is left of the OSD from its host, if that is still enrolled.
func (p *pass) clearLater(ctx context.Context, o *osdRecord) error {
	// An operator has given up the ID that it held.
	if o.KeptID && !o.Removal.Replace && p.isDestroyed(o.ID) {
		if err := destroyByID(ctx, p.fleet, "purge", o.name()); err != nil {
			return err
		}
	}
	if _, enrolled := p.fleet.Host(o.Host); !enrolled || o.Place == nil && o.ID == noID {
		return finishRemoval(ctx, p.fleet, o)
	}
	p.onItsHost(o, "clearing away", func(ctx context.Context) error { return clearOSD(ctx, p.fleet, o.UUID) })
	return nil
}

func clearOSD(ctx context.Context, fleet services.Steward, uuid string) error {
	o, err := readOSD(fleet, uuid)
	if err != nil || o == nil || o.State != osdClearing || o.Failure != "" {
		return err
	}
	calls, each := o.selection(), "close_volume"
	if o.Removal.Zap {
		each = "zap_volume"
	}
	for _, v := range o.Volumes {
		calls += sshexec.Call(each, v.Role, v.LUKS, v.Group)
	}
	_, err = onHost(ctx, fleet.Change, o.Host, volumesScript+osdDisksScript, calls+sshexec.Call("remove_folder"), diskTimeout)
	if err != nil && !isPassing(err) {
		return o.fail(ctx, fleet, err)
	}
	if err != nil {
		return err
	}
	o.Wiped = o.Wiped || o.Removal.Zap
	return finishRemoval(ctx, fleet, o)
}

// finishRemoval holds the OSD's disks in the same write that frees them.
func finishRemoval(ctx context.Context, fleet services.Steward, o *osdRecord) error {
	disks, err := readDisksRecord(fleet, o.Host)
	if err != nil {
		return err
	}
	for _, v := range o.Volumes {
		disks.hold(v.Disk)
	}
	o.State, o.Key, o.LockboxKey, o.Passphrase = osdRemoved, "", "", ""
	o.KeptID = o.Removal.Replace
	if err := save(ctx, fleet, o, disks); err != nil {
		return err
	}
	return fleet.Note(ctx, o.event("OSDRemoved", "from "+o.describe()))
}

// dropIfDone deletes the record of a removed OSD that holds neither an ID, nor room on a disk that others use.
func (p *pass) dropIfDone(ctx context.Context, o *osdRecord) error {
	sharesDisk := slices.ContainsFunc(onHostNamed(p.osds, o.Host), func(other *osdRecord) bool {
		return other.isLive() && slices.ContainsFunc(o.Volumes, func(v volume) bool { return v.Group != "" && other.hasGroup(v.Group) })
	})
	if o.holdsID() && p.isDestroyed(o.ID) || sharesDisk && !o.Wiped {
		return nil
	}
	return p.fleet.Write(ctx, deletionOf(o))
}

func (o *osdRecord) hasGroup(name string) bool {
	return slices.ContainsFunc(o.Volumes, func(v volume) bool { return v.Group == name })
}
