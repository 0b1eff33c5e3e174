package ceph

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
)

// Query implements services.Commander.
func (Cluster) Query(ctx context.Context, fleet services.Fleet, name, host string) (json.RawMessage, error) {
	switch name {
	case QueryStatus:
		return answer(queryStatus(ctx, fleet))
	case QueryDevices:
		return answer(queryDevices(ctx, fleet, host))
	case QueryOSDs:
		return answer(queryOSDs(ctx, fleet, host))
	}
	return nil, asSpecError(fmt.Errorf("ceph has no question %q", name))
}

func answer[T any](value T, err error) (json.RawMessage, error) {
	return services.EncodeJSON(value), asSpecError(err)
}

// observe asks the monitors, and then for the OSDs' usage if that is wanted and a manager is there to say.
func observe(ctx context.Context, fleet services.Fleet, withUsage bool) (s observation, err error) {
	commands := []command{{"status"}, {"quorum_status"}, {"osd", "dump"}, {"osd", "tree"}, {"osd", "crush", "rule", "dump"}, {"fs", "ls"}}
	if err := askCeph(ctx, fleet, commands, &s.status, &s.quorum, &s.osds, &s.tree, &s.rules, &s.fileSystems); err != nil {
		return observation{}, err
	}
	if withUsage && s.status.MgrMap.Available {
		_ = askCeph(ctx, fleet, []command{{"osd", "df"}}, &s.usage) // it is only for people to see
	}
	return s, nil
}

func queryStatus(ctx context.Context, fleet services.Fleet) (Status, error) {
	seen, err := observe(ctx, fleet, true)
	if err != nil {
		return Status{}, err
	}
	managers, err := readMgrMap(ctx, fleet)
	pgs := seen.status.PGMap
	s := Status{
		FSID: seen.status.FSID, Health: seen.status.Health.Status, Checks: seen.status.failing(), Managed: len(fleet.Services(TypeCluster)) > 0,
		Monitors: []string{}, Quorum: seen.quorum.Quorum, Manager: managers.Active, Standbys: namesIn(managers.Standbys),
		FileSystems: namesIn(seen.fileSystems), Pools: pgs.Pools, PGs: map[string]int{}, Used: pgs.Used, Total: pgs.Total, Racks: seen.racks(),
	}
	for _, m := range seen.quorum.MonMap.Mons {
		s.Monitors = append(s.Monitors, m.Name)
	}
	for _, group := range pgs.States {
		s.PGs[group.Name] = group.Count
	}
	for _, info := range seen.osds.OSDs {
		if !info.destroyed() {
			s.OSDs++
			s.OSDsUp += info.Up
			s.OSDsIn += info.In
		}
	}
	return s, err
}

func namesIn(list []named) []string {
	names := []string{}
	for _, item := range list {
		names = append(names, item.Name)
	}
	return names
}

// failing lists the checks that nobody has muted, by code.
func (s clusterStatus) failing() []Check {
	checks := []Check{}
	for _, code := range slices.Sorted(maps.Keys(s.Health.Checks)) {
		if c := s.Health.Checks[code]; !c.Muted {
			checks = append(checks, Check{Code: code, Severity: c.Severity, Message: c.Summary.Message})
		}
	}
	return checks
}

func (s *observation) racks() []Rack {
	racks, usage := map[string]Rack{}, s.usage.byID()
	for _, info := range s.osds.OSDs {
		if info.destroyed() {
			continue
		}
		name := s.tree.above(info.name(), bucketRack)
		rack := racks[name]
		rack.Name = name
		rack.OSDs++
		rack.OSDsUp += info.Up
		rack.Used += usage[info.ID].UsedKiB << 10
		rack.Total += usage[info.ID].KiB << 10
		racks[name] = rack
	}
	return append([]Rack{}, slices.SortedFunc(maps.Values(racks), func(a, b Rack) int { return strings.Compare(a.Name, b.Name) })...)
}

func queryDevices(ctx context.Context, fleet services.Fleet, only string) ([]Device, error) {
	var names []string
	for _, h := range fleet.Hosts() {
		if h.Name == only || only == "" && h.SSH.Root() {
			names = append(names, h.Name)
		}
	}
	hosts, err := probeHosts(ctx, fleet, names)
	devices := []Device{}
	for _, h := range hosts {
		if h.err != nil {
			devices = append(devices, Device{Host: h.Host, Reasons: []string{"its disks cannot be probed: " + h.err.Error()}})
		}
		for _, d := range h.disks {
			devices = append(devices, h.describe(d))
		}
	}
	return devices, err
}

func (h *hostDisks) describe(d spec.Disk) Device {
	var users []string
	for _, o := range h.users(d) {
		if o.ID != noID {
			users = append(users, o.name())
		}
	}
	reasons := h.whyUnavailable(d)
	return Device{
		Host: h.Host, Path: d.Path, ID: d.ID, Serial: d.Serial, Size: d.Size, Rotational: d.Rotational, Vendor: d.Vendor, Model: d.Model,
		Available: len(reasons) == 0, Reasons: append([]string{}, reasons...), OSD: strings.Join(users, ","),
	}
}

// queryOSDs lists the records even while Ceph does not answer, and says so in each.
func queryOSDs(ctx context.Context, fleet services.Fleet, only string) ([]OSDInfo, error) {
	osds, err := readOSDs(fleet)
	if err != nil {
		return nil, err
	}
	seen, unseen := observe(ctx, fleet, true)
	if unseen != nil && len(osds) == 0 {
		return nil, unseen
	}
	usage := seen.usage.byID()
	list := []OSDInfo{}
	known := map[string]bool{}
	for _, o := range osds {
		known[o.UUID] = true
		item := o.info()
		if host, _ := fleet.Host(o.Host); host.Rack != "" {
			item.Rack = host.RackID().String()
		}
		if info, exists := seen.osds.byUUID(o.UUID); exists {
			item.addFrom(info, &seen.tree, usage[info.ID])
		}
		if unseen != nil {
			item.Detail = cmp.Or(item.Detail, "Ceph does not answer")
		}
		list = append(list, item)
	}
	for _, info := range seen.osds.OSDs {
		if !known[info.UUID] && !info.destroyed() {
			item := OSDInfo{UUID: info.UUID, State: "foreign", Detail: "not started by orchd", Volumes: []OSDVolume{}}
			item.Host, item.Rack = seen.tree.above(info.name(), bucketHost), seen.tree.above(info.name(), bucketRack)
			item.addFrom(info, &seen.tree, usage[info.ID])
			list = append(list, item)
		}
	}
	slices.SortStableFunc(list, func(a, b OSDInfo) int { return cmp.Compare(valueOf(a.ID), valueOf(b.ID)) })
	return slices.DeleteFunc(list, func(item OSDInfo) bool { return only != "" && item.Host != only }), nil
}

func (o *osdRecord) info() OSDInfo {
	item := OSDInfo{UUID: o.UUID, Service: o.Service, Host: o.Host, State: string(o.State), Class: o.Class, Encrypted: o.Encrypted, Size: o.Volumes[0].Size}
	if o.ID != noID {
		item.ID = &o.ID
	}
	for _, v := range o.Volumes {
		item.Volumes = append(item.Volumes, OSDVolume{Role: v.Role, Disk: v.Disk, Serial: v.Serial, Path: v.Path, Size: v.Size})
	}
	switch {
	case o.Failure != "":
		item.State, item.Detail = "failed", o.Failure
	case o.holdsID():
		item.Detail = "its ID waits for a new disk in " + o.Host
	case o.State == osdRemoved:
		item.Detail = "its volumes take room on a disk that others use, until osd rm --zap"
	}
	return item
}

func (item *OSDInfo) addFrom(info osdInfo, tree *crushTree, usage usedOSD) {
	item.ID = &info.ID
	item.Up, item.In = new(info.Up == 1), new(info.In == 1)
	item.PGs, item.Used = usage.PGs, usage.UsedKiB<<10
	item.Size = cmp.Or(item.Size, usage.KiB<<10)
	if node := tree.node(info.name()); node != nil {
		item.Class, item.Weight = node.Class, node.Weight
	}
}
