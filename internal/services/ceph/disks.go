package ceph

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/parallel"
	"github.com/orchd/orchd/internal/quantity"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
)

const (
	smallestDisk = 5 << 30
	// A BlueStore volume starts with this line, and then one with its OSD's UUID.
	blueStoreLabel = "bluestore block device\n"
)

// hostDisks is the disks of one host, with what orchd's records say of them.
type hostDisks struct {
	*disksRecord
	disks []spec.Disk
	osds  []*osdRecord
	// elsewhere are the OSDs of the other hosts, which may see one of these disks too.
	elsewhere []*osdRecord
	// err is why the host could not be probed.
	err error
}

// probeHosts has an entry for each host, in the same order.
func probeHosts(ctx context.Context, fleet services.Fleet, hosts []string) ([]*hostDisks, error) {
	// These are read first, so that a plan which commits after that overtakes whatever is made of this probe.
	all := make([]*hostDisks, len(hosts))
	for i, host := range hosts {
		record, err := readDisksRecord(fleet, host)
		if err != nil {
			return nil, err
		}
		all[i] = &hostDisks{disksRecord: record}
	}
	osds, err := readOSDs(fleet)
	if err != nil {
		return nil, err
	}
	parallel.For(len(all), func(i int) {
		h := all[i]
		h.osds = onHostNamed(osds, h.Host)
		h.elsewhere = slices.DeleteFunc(slices.Clone(osds), func(o *osdRecord) bool { return o.Host == h.Host })
		h.disks, h.err = fleet.Disks(ctx, h.Host)
	})
	return all, nil
}

// find returns the one disk that has the name as a path, an ID or a serial.
func (h *hostDisks) find(name string) (spec.Disk, error) {
	if h.err != nil {
		return spec.Disk{}, unavailable{fmt.Errorf("the disks of %s cannot be probed: %w", h.Host, h.err)}
	}
	var found []spec.Disk
	var paths []string
	for _, d := range h.disks {
		paths = append(paths, d.Path)
		if isNamed(d, name) || name != "" && (name == d.ID || name == d.Serial) {
			found = append(found, d)
		}
	}
	// The paths of a multipath device have its serial too.
	if len(found) > 1 {
		found = slices.DeleteFunc(found, func(d spec.Disk) bool { return d.Kind != spec.DiskMultipath })
		if len(found) != 1 {
			return spec.Disk{}, fmt.Errorf("several disks of %s go by %s", h.Host, name)
		}
	}
	if len(found) == 0 {
		return spec.Disk{}, fmt.Errorf("%s has no whole disk %s; it has %s", h.Host, name, cmp.Or(strings.Join(paths, ", "), "none"))
	}
	return found[0], nil
}

// users are the live OSDs with a volume on the disk.
func (h *hostDisks) users(d spec.Disk) (osds []*osdRecord) {
	for _, o := range h.osds {
		if o.isLive() && (o.uses(d.ID) || o.UUID == labelOf(d)) {
			osds = append(osds, o)
		}
	}
	for _, o := range h.elsewhere {
		if o.isLive() && (hasWWN(d) && o.uses(d.ID) || o.UUID == labelOf(d)) {
			osds = append(osds, o)
		}
	}
	return osds
}

// hasWWN reports whether the disk's ID is unique beyond its host. Hypervisors give the disks of many guests one serial, or a T10 name made of that.
func hasWWN(d spec.Disk) bool {
	return (strings.HasSuffix(d.IDFile, "wwid") || d.Kind == spec.DiskMultipath) && !strings.HasPrefix(d.ID, "t10.")
}

// labelOf is the UUID of the OSD whose volume the whole disk is, or "".
func labelOf(d spec.Disk) string {
	rest, labelled := bytes.CutPrefix(d.Head, []byte(blueStoreLabel))
	if !labelled {
		return ""
	}
	uuid, _, _ := bytes.Cut(rest, []byte("\n"))
	return string(uuid)
}

// whyUnavailable has every reason against giving the disk to a new OSD. It is empty if there is none.
func (h *hostDisks) whyUnavailable(d spec.Disk) (reasons []string) {
	if users := h.users(d); len(users) > 0 {
		return []string{h.usedBy(users)}
	}
	reasons = slices.Concat(h.whyUnsuited(d), whyInUse(d), whyNotBlank(d))
	if slices.Contains(h.Held, d.ID) {
		reasons = append(reasons, "it was removed or zapped, so only orchctl osd add uses it again")
	}
	return reasons
}

func (h *hostDisks) usedBy(users []*osdRecord) string {
	if users[0].Host != h.Host {
		return "it is used by " + namesOf(users) + " of " + users[0].Host
	}
	return "it is used by " + namesOf(users)
}

// whyUnsuited has the reasons that no zap would end.
func (h *hostDisks) whyUnsuited(d spec.Disk) (reasons []string) {
	add := func(applies bool, reason string) {
		if applies {
			reasons = append(reasons, reason)
		}
	}
	twin := slices.IndexFunc(h.disks, func(other spec.Disk) bool {
		return d.ID != "" && other.ID == d.ID && other.Path != d.Path && len(other.Holders) == 0
	})
	if twin >= 0 {
		add(true, "it has the serial of "+h.disks[twin].Path+", and is no multipath device")
	}
	add(d.Failure != "", "it cannot be probed: "+d.Failure)
	add(slices.Contains([]spec.DiskKind{spec.DiskUSB, spec.DiskRBD, spec.DiskNBD, spec.DiskZRAM}, d.Kind), "it is a device of type "+string(d.Kind))
	add(d.ID == "", "it has no WWN or serial by which to know it")
	add(d.ReadOnly, "it is read-only")
	add(d.Size < smallestDisk, "it is smaller than "+quantity.Bytes(smallestDisk).Rounded())
	return reasons
}

func whyInUse(d spec.Disk) (reasons []string) {
	if len(d.Mounts) > 0 {
		reasons = append(reasons, "it is mounted on "+strings.Join(d.Mounts, ", "))
	}
	if d.Swap {
		reasons = append(reasons, "it is in use as swap")
	}
	if len(d.Holders) > 0 {
		reasons = append(reasons, "it is held by "+strings.Join(d.Holders, ", "))
	}
	if d.Busy {
		reasons = append(reasons, "another program has it open")
	}
	return reasons
}

// whyNotBlank names a BlueStore volume as that alone: its first sector can also pass for a table of Atari partitions.
func whyNotBlank(d spec.Disk) (reasons []string) {
	if uuid := labelOf(d); uuid != "" {
		return []string{"it has the data of OSD " + uuid}
	}
	if len(d.Signatures) > 0 {
		reasons = append(reasons, "it has a signature of "+strings.Join(d.Signatures, ", "))
	}
	if len(d.Partitions) > 0 {
		reasons = append(reasons, "it has partitions")
	}
	return reasons
}

func namesOf(osds []*osdRecord) string {
	var names []string
	for _, o := range osds {
		names = append(names, o.name())
	}
	return strings.Join(names, ", ")
}

// wholeOf describes the disk as a volume, for people or for method raw.
func wholeOf(d spec.Disk, role string) volume {
	return volume{Role: role, Disk: d.ID, Serial: d.Serial, Path: d.Path, Size: d.Size}
}
