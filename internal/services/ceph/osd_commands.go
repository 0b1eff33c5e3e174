package ceph

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
)

// addOSDs makes OSDs of the disks that an operator names, even if they were removed or zapped.
func addOSDs(ctx context.Context, fleet services.Fleet, _ *clusterRecord, req AddOSDs) (effects services.Effects, err error) {
	var names []string
	for _, device := range req.Devices {
		if err := checkTakesOSDs(fleet, device.Host); err != nil {
			return effects, err
		}
		names = append(names, device.Host)
	}
	hosts, err := probeHosts(ctx, fleet, spec.SortedSet(names))
	if err != nil {
		return effects, err
	}
	var layouts []*layout
	for _, host := range hosts {
		added, err := layOutNamed(fleet, host, req, &effects)
		if err != nil {
			return effects, err
		}
		layouts = append(layouts, added...)
	}
	effects.Subject = strings.Join(spec.SortedSet(names), ", ")
	addLayouts(layouts, &effects)
	return effects, checkNoSharedDisk(hosts)
}

func checkTakesOSDs(fleet services.Fleet, name string) error {
	switch host, enrolled := fleet.Host(name); {
	case !enrolled:
		return fmt.Errorf("unknown host %q", name)
	case host.Status != "":
		return fmt.Errorf("%s takes no OSD, since its status is %s", name, host.Status)
	case !host.SSH.Root():
		return fmt.Errorf("%s takes no OSD, since orchd is not root there", name)
	}
	return nil
}

// layOutNamed has a layout for each drive group that gets some of the request's disks on the host.
func layOutNamed(fleet services.Fleet, host *hostDisks, req AddOSDs, effects *services.Effects) (layouts []*layout, err error) {
	var named []spec.Disk
	data := map[string][]spec.Disk{}
	for _, device := range req.Devices {
		if device.Host != host.Host {
			continue
		}
		d, err := host.find(device.Device)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(named, func(other spec.Disk) bool { return other.Path == d.Path }) {
			return nil, fmt.Errorf("%s:%s is named twice", host.Host, d.Path)
		}
		named = append(named, d)
		if users := host.users(d); len(users) > 0 && users[0].hasDataOn(host.Host, d) {
			planAgain(users, effects)
			continue
		}
		host.Held = slices.DeleteFunc(host.Held, func(id string) bool { return id == d.ID })
		if reasons := host.whyUnavailable(d); len(reasons) > 0 {
			return nil, fmt.Errorf("%s:%s is not available: %s", host.Host, d.Path, strings.Join(reasons, "; "))
		}
		svc, err := groupFor(fleet, host.Host, d, req.Service, effects)
		if err != nil {
			return nil, err
		}
		if len(data[svc.Name()]) == 0 {
			layouts = append(layouts, newLayout(host, svc))
		}
		data[svc.Name()] = append(data[svc.Name()], d)
	}
	for _, l := range layouts {
		l.byOperator, l.reserved = true, named
		if l.addOSDs(data[l.service]); len(l.warnings) > 0 {
			return nil, errors.New(l.warnings[0])
		}
	}
	return layouts, nil
}

func (o *osdRecord) hasDataOn(host string, d spec.Disk) bool {
	return o.Host == host && o.Volumes[0].Disk == d.ID && o.Removal == nil
}

// planAgain is for a disk that has its OSDs already. Those that have failed are tried again, and the caller waits for all.
func planAgain(osds []*osdRecord, effects *services.Effects) {
	for _, o := range osds {
		if o.Failure != "" {
			planRetry(o, effects)
		}
		effects.Watch = append(effects.Watch, o.Service)
	}
}

// groupFor picks the drive group by whose settings a named disk becomes an OSD: the one that is asked for, or
// else one that selects the disk, or else the host's only one. Without any, it is the service osd, which is made if need be.
func groupFor(fleet services.Fleet, host string, d spec.Disk, wanted string, effects *services.Effects) (spec.Service, error) {
	all := slices.DeleteFunc(fleet.Services(TypeOSD), func(svc spec.Service) bool { return svc.Deleting })
	named := func(name string) int {
		return slices.IndexFunc(all, func(svc spec.Service) bool { return svc.Name() == name })
	}
	if wanted != "" {
		if i := max(named(wanted), named(TypeOSD+"."+wanted)); i >= 0 {
			return all[i], nil
		}
		return spec.Service{}, fmt.Errorf("there is no drive group %s", wanted)
	}
	var placed []spec.Service
	for _, svc := range all {
		if group := osdConfig(svc); !group.Data.IsZero() && slices.Contains(receivers(fleet, svc), host) {
			if group.Data.matches(d, group.FilterLogic) {
				return svc, nil
			}
			placed = append(placed, svc)
		}
	}
	switch {
	case len(placed) == 1:
		return placed[0], nil
	case len(placed) > 1:
		return spec.Service{}, fmt.Errorf("none of the drive groups of %s selects %s; choose one with --service", host, d.Path)
	case named(TypeOSD) >= 0:
		return all[named(TypeOSD)], nil
	}
	if len(effects.Services) == 0 {
		effects.Services = append(effects.Services, plainOSDService())
	}
	return effects.Services[0], nil
}

// plainOSDService selects no disks. It has the OSDs that were adopted, or added with no drive group.
func plainOSDService() spec.Service {
	return spec.Service{Type: TypeOSD, Revision: 1, Config: OSDConfig{Method: methodRaw}}
}

// findOSD takes an ID, a daemon's name or a UUID. Of several records with one ID, the live one is meant.
func findOSD(osds []*osdRecord, name string) (*osdRecord, error) {
	if _, err := strconv.ParseUint(name, 10, 31); err == nil {
		name = TypeOSD + "." + name
	}
	if o := liveNamed(osds, name); o != nil {
		return o, nil
	}
	if i := slices.IndexFunc(osds, func(o *osdRecord) bool { return o.UUID == name || o.name() == name }); i >= 0 {
		return osds[i], nil
	}
	return nil, fmt.Errorf("unknown OSD %q; orchctl osd ls lists them", name)
}

// removeOSDs begins or cancels removals. Repeating one replaces its flags.
func removeOSDs(ctx context.Context, fleet services.Fleet, cluster *clusterRecord, req RemoveOSDs) (effects services.Effects, err error) {
	all, err := readOSDs(fleet)
	if err != nil {
		return effects, err
	}
	var osds []*osdRecord
	for _, name := range req.OSDs {
		o, err := findOSD(all, name)
		if err != nil {
			return effects, err
		}
		if !slices.Contains(osds, o) {
			osds = append(osds, o)
		}
	}
	effects.Subject = namesOf(osds)
	if req.Cancel {
		return effects, planCancellation(osds, req, &effects)
	}
	return effects, planRemoval(ctx, fleet, cluster, osds, removal{Replace: req.Replace, Zap: req.Zap}, &effects)
}

func planCancellation(osds []*osdRecord, req RemoveOSDs, effects *services.Effects) error {
	if req.Replace || req.Zap {
		return errors.New("--cancel takes neither --replace nor --zap")
	}
	for _, o := range osds {
		effects.Watch = append(effects.Watch, o.Service)
		switch {
		case o.Destroying || o.State == osdClearing || o.State == osdRemoved:
			return fmt.Errorf("%s has been destroyed already", o.name())
		case o.State == osdDraining || o.State == osdStopping:
			o.State = osdReturning
			effects.Writes = append(effects.Writes, putOf(o))
			effects.Steps = append(effects.Steps, services.Step{Action: "update", Service: o.Service, Daemon: o.name(), Host: o.Host, Reason: "it gets its weight back"})
			effects.Events = append(effects.Events, o.event("OSDReturning", "its removal is cancelled"))
		}
	}
	return nil
}

func (o *osdRecord) event(kind, message string) services.Event {
	e := services.Event{Type: kind, Service: o.Service, Host: o.Host, Message: message}
	if o.ID != noID {
		e.Daemon = o.name()
	}
	return e
}

// planRemoval checks that the other OSDs can take the data, and notes the weights that a cancellation restores.
func planRemoval(ctx context.Context, fleet services.Fleet, cluster *clusterRecord, osds []*osdRecord, how removal, effects *services.Effects) error {
	c, err := readCapacityFor(ctx, fleet, cluster, osds)
	if err != nil {
		return err
	}
	var lines []string
	for _, o := range osds {
		wanted := how
		if info, exists := c.osds.byUUID(o.UUID); exists && c.tree.node(info.name()) != nil {
			wanted.Weight, wanted.Reweight = c.tree.node(info.name()).Weight, info.Reweight
		}
		if o.Removal != nil {
			wanted.Weight, wanted.Reweight = o.Removal.Weight, o.Removal.Reweight
		}
		effects.Watch = append(effects.Watch, o.Service)
		if !o.beginRemoval(wanted) {
			continue
		}
		lines = append(lines, fmt.Sprintf("%s of %s, on %s", o.name(), o.Host, o.describe()))
		effects.Writes = append(effects.Writes, putOf(o))
		effects.Steps = append(effects.Steps, services.Step{Action: "remove", Service: o.Service, Daemon: o.name(), Host: o.Host, Reason: how.describe() + ": " + o.describe()})
		effects.Events = append(effects.Events, o.event("OSDDraining", how.describe()))
	}
	if len(lines) > 0 {
		// Of two removals that were checked side by side, only one commits.
		cluster.Removals++
		effects.Writes = append(effects.Writes, putOf(cluster))
		effects.Questions = append(effects.Questions, fmt.Sprintf("this would %s:\n  %s", how.describe(), strings.Join(lines, "\n  ")))
	}
	return nil
}

func (r removal) describe() string {
	text := "move the data off and remove from Ceph"
	if r.Replace {
		text += ", keeping the ID for a new disk"
	}
	if r.Zap {
		text += ", and wipe the volumes"
	}
	return text
}

// beginRemoval reports whether that changes anything.
func (o *osdRecord) beginRemoval(how removal) bool {
	gone := o.State == osdClearing || o.State == osdRemoved
	if gone {
		// An ID that Ceph has given up cannot be kept any more.
		// One that it holds is given up only by a plain removal.
		how.Replace = o.Removal.Replace && (how.Replace || how.Zap)
	}
	if o.Removal != nil && *o.Removal == how && o.State != osdReturning && o.Failure == "" {
		return false
	}
	o.Removal, o.Failure = &how, ""
	switch {
	case gone:
		o.State = osdClearing
	case o.State == osdPlanned:
		// Nothing has been written, so there is nothing to zap. It may have been given the ID of another.
		o.State, o.Wiped = osdClearing, true
		o.Removal.Zap, o.Removal.Replace = false, o.Reuses
	case o.State != osdStopping:
		o.State = osdDraining
	}
	return true
}

// readCapacityFor also checks the drain. It asks Ceph nothing for OSDs that cannot be in it.
func readCapacityFor(ctx context.Context, fleet services.Fleet, cluster *clusterRecord, osds []*osdRecord) (*capacity, error) {
	if !slices.ContainsFunc(osds, func(o *osdRecord) bool {
		return o.State != osdPlanned && o.State != osdClearing && o.State != osdRemoved
	}) {
		return new(capacity), nil
	}
	c, err := readCapacity(ctx, fleet, cluster)
	if err != nil {
		return nil, err
	}
	all, err := readOSDs(fleet)
	if err != nil {
		return nil, err
	}
	var leaving []int
	for _, o := range append(slices.DeleteFunc(all, func(o *osdRecord) bool { return o.State != osdDraining }), osds...) {
		if info, exists := c.osds.byUUID(o.UUID); exists {
			leaving = append(leaving, info.ID)
		}
	}
	return c, c.checkDrain(leaving)
}
