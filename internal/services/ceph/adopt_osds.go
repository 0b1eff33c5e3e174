package ceph

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
)

// findOSDs takes them rack by rack, since the gate lets one failure domain be disturbed at a time.
func (a *adopter) findOSDs(ctx context.Context) error {
	known, err := readOSDs(a.fleet)
	if err != nil {
		return err
	}
	tree := &a.ceph.tree
	infos := slices.SortedStableFunc(slices.Values(a.ceph.osds.OSDs), func(x, y osdInfo) int {
		return cmp.Compare(tree.domainOf(x.name()), tree.domainOf(y.name()))
	})
	for _, info := range infos {
		on := a.hostOf(info.name())
		own := slices.IndexFunc(a.surveys, func(s *hostSurvey) bool { return s.own[info.name()] != "" && len(s.volumes[info.UUID]) > 0 })
		switch {
		case info.destroyed() || slices.ContainsFunc(known, func(o *osdRecord) bool { return o.UUID == info.UUID }):
		case own >= 0:
			a.recoverOSD(info, a.surveys[own])
		case on == nil && info.Up == 0:
			a.warnf("%s is down, and so left alone; start it and adopt again, or remove it with Ceph's own commands", info.name())
		case on == nil:
			a.errs = append(a.errs, fmt.Errorf("no enrolled host runs %s as ceph-osd@%d.service, with this cluster's %s", info.name(), info.ID, adminConfPath))
		default:
			a.addOSD(info, on)
		}
	}
	return a.identifyDisks(ctx)
}

func (a *adopter) addOSD(info osdInfo, on *hostSurvey) {
	if o := a.recordOf(info, on); o != nil {
		record := a.add(info.name(), on, plainOSDService())
		record.Ordinal, record.UUID = info.ID, info.UUID
		a.osds = append(a.osds, o)
	}
}

// recoverOSD makes the record of one that orchd runs already, and that is newer than a restored state. It needs no restart.
func (a *adopter) recoverOSD(info osdInfo, on *hostSurvey) {
	service := on.own[info.name()]
	if !slices.ContainsFunc(a.fleet.Services(TypeOSD), func(svc spec.Service) bool { return svc.Name() == service }) {
		a.errs = append(a.errs, fmt.Errorf("%s belongs to %s, which the state does not have; apply its spec first", info.name(), service))
		return
	}
	if o := a.recordOf(info, on); o != nil {
		o.Service = service
		a.osds = append(a.osds, o)
		a.effects.Events = append(a.effects.Events, o.event("OSDRecovered", "orchd has its record again"))
		if !slices.ContainsFunc(a.fleet.Daemons(TypeOSD), func(d services.Daemon) bool { return d.Name == o.name() }) {
			a.warnf("%s has its record again; orchctl daemon adopt %[1]s gives it its assignment", o.name())
		}
	}
}

// recordOf is nil for an OSD that orchd could not start again.
func (a *adopter) recordOf(info osdInfo, on *hostSurvey) *osdRecord {
	o := &osdRecord{UUID: info.UUID, Service: TypeOSD, Host: on.host, State: osdActive, ID: info.ID, Key: a.ceph.keys[info.name()]}
	startable := o.Key != ""
	for _, v := range on.volumes[info.UUID] {
		// Other tools that encrypt a whole disk use its passphrase in ways of their own.
		foreignCrypt := v.kind == "crypt" && v.Group == "" && on.own[info.name()] == ""
		startable = startable && v.kind != "unlabelled" && !foreignCrypt
		o.Volumes = append(o.Volumes, v.volume)
		if v.kind == "crypt" {
			o.Encrypted, o.LockboxKey = true, a.ceph.keys[o.lockbox()]
			startable = startable && o.LockboxKey != ""
		}
	}
	if !startable || len(o.Volumes) == 0 || o.Volumes[0].Role != roleData {
		a.errs = append(a.errs, fmt.Errorf("%s on %s is not BlueStore on block devices, plain or encrypted as ceph-volume lvm does it", info.name(), on.host))
		return nil
	}
	return o
}

// identifyDisks gives each volume the ID of the disk below it.
func (a *adopter) identifyDisks(ctx context.Context) error {
	var names []string
	for _, o := range a.osds {
		names = append(names, o.Host)
	}
	hosts, err := probeHosts(ctx, a.fleet, spec.SortedSet(names))
	for _, host := range hosts {
		for _, o := range onHostNamed(a.osds, host.Host) {
			for i, v := range o.Volumes {
				d, err := host.find(v.Path)
				if errors.Is(err, spec.ErrUnavailable) {
					return err
				}
				o.Volumes[i].Disk, o.Volumes[i].Serial = d.ID, d.Serial
			}
		}
	}
	return err
}
