package ceph

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/orchd/orchd/internal/quantity"
	"github.com/orchd/orchd/internal/spec"
)

// This file works out which OSDs a drive group makes of one host's disks. It does no I/O.

const (
	// LVM hands out whole extents, and keeps less than lvmOverhead of a disk for itself.
	extentSize  = 4 << 20
	lvmOverhead = 2 * extentSize
	// passphraseSize is that of ceph-volume's, before base64.
	passphraseSize = 128
)

// layout is what one drive group adds to one host. Its OSDs are among the host's as soon as they are laid out.
type layout struct {
	*hostDisks
	service string
	group   OSDConfig
	// byOperator is set if an operator has named the disks for data, which also frees those for their DB and WAL.
	byOperator bool
	// reserved are disks that other layouts are about to take.
	reserved []spec.Disk

	added []*osdRecord
	// replaced are the records whose ID has gone to a new OSD.
	replaced []*osdRecord
	warnings []string
}

func newLayout(host *hostDisks, svc spec.Service) *layout {
	return &layout{hostDisks: host, service: svc.Name(), group: osdConfig(svc)}
}

// selectData returns the available disks that the group takes for data.
func (l *layout) selectData() (selected []spec.Disk) {
	group := l.group
	for _, filter := range []DiskFilter{group.Data, group.DB, group.WAL} {
		l.warnOfPaths(filter)
	}
	for _, d := range l.disks {
		// With all: true, the disks that are described for a DB or WAL are meant for that.
		meantForOther := group.Data.All && (group.DB.matches(d, group.FilterLogic) || group.WAL.matches(d, group.FilterLogic))
		belowLimit := group.Data.Limit == 0 || len(l.disksWith(roleData))+len(selected) < group.Data.Limit
		if group.Data.matches(d, group.FilterLogic) && !meantForOther && belowLimit && len(l.whyUnavailable(d)) == 0 {
			selected = append(selected, d)
		}
	}
	return selected
}

// warnOfPaths says why each named disk is left out, unless an OSD has it.
func (l *layout) warnOfPaths(filter DiskFilter) {
	for _, p := range filter.Paths {
		d, err := l.find(p.Path)
		if err != nil {
			l.warnf("%v", err)
		} else if reasons := l.whyUnavailable(d); len(reasons) > 0 && len(l.users(d)) == 0 {
			l.warnf("%s:%s is left alone: %s", l.Host, p.Path, strings.Join(reasons, "; "))
		}
	}
}

func (l *layout) warnf(format string, args ...any) {
	l.warnings = append(l.warnings, l.service+": "+fmt.Sprintf(format, args...))
}

// disksWith lists the IDs of those on which the group's live OSDs have volumes of the role.
func (l *layout) disksWith(role string) (ids []string) {
	for _, o := range l.osds {
		for _, v := range o.Volumes {
			if o.isLive() && o.Service == l.service && v.Role == role {
				ids = append(ids, v.Disk)
			}
		}
	}
	return spec.SortedSet(ids)
}

// addOSDs lays out those of the disks. A disk whose OSDs would lack a DB or WAL that the group asks for is left out.
func (l *layout) addOSDs(data []spec.Disk) {
	count := len(data) * max(l.group.PerDevice, 1)
	taken := slices.Concat(data, l.reserved)
	db := l.newShelf(roleDB, l.group.DB, taken, count, l.group.DBSlots, l.group.DBSize)
	wal := l.newShelf(roleWAL, l.group.WAL, slices.Concat(taken, db.allDisks()), count, l.group.WALSlots, l.group.WALSize)
	for _, d := range data {
		volumes := l.dataVolumes(d)
		if full := slices.IndexFunc([]*shelf{db, wal}, func(s *shelf) bool { return s != nil && s.room() < len(volumes) }); full >= 0 {
			l.warnf("%s:%s is left alone: no disk of %s has room for its %s", l.Host, d.Path, []string{"db_devices", "wal_devices"}[full], []string{"DB", "WAL"}[full])
			continue
		}
		for _, v := range volumes {
			l.add(d, slices.Concat([]volume{v}, db.take(), wal.take()))
		}
	}
}

func (l *layout) dataVolumes(d spec.Disk) []volume {
	v := wholeOf(d, roleData)
	if l.group.isRaw() {
		return []volume{v}
	}
	count := max(l.group.PerDevice, 1)
	v.Group, v.Size = newGroupName(), shareOf(d, count)
	return slices.Repeat([]volume{v}, count)
}

func newGroupName() string { return "ceph-" + uuid.NewString() }

// shareOf is the size of each of so many logical volumes that fill the disk.
func shareOf(d spec.Disk, count int) int64 {
	return wholeExtents((d.Size - lvmOverhead) / int64(count))
}

func wholeExtents(size int64) int64 { return size / extentSize * extentSize }

func (l *layout) add(data spec.Disk, volumes []volume) {
	o := &osdRecord{
		UUID: uuid.NewString(), Service: l.service, Host: l.Host, State: osdPlanned, ID: noID,
		Volumes: volumes, Encrypted: l.group.Encrypted, Class: l.group.Class,
	}
	if p, _ := l.group.Data.pathOf(data); p.Class != "" {
		o.Class = p.Class
	}
	if o.Encrypted {
		o.Passphrase = base64.StdEncoding.EncodeToString(randomBytes(passphraseSize))
		for i := range o.Volumes {
			o.Volumes[i].LUKS = uuid.NewString()
		}
	}
	if i := slices.IndexFunc(l.osds, (*osdRecord).holdsID); i >= 0 {
		old := l.osds[i]
		o.ID, o.Reuses = old.ID, true
		old.Removal.Replace, old.KeptID = false, false
		l.replaced = append(l.replaced, old)
	}
	l.Held = slices.DeleteFunc(l.Held, o.uses)
	l.osds = append(l.osds, o)
	l.added = append(l.added, o)
}

// shelf is the disks from which new OSDs get their volumes of one role. It is nil if they get none.
type shelf struct{ disks []*sharedDisk }

// sharedDisk hands out up to free volumes that are all alike.
type sharedDisk struct {
	spec.Disk
	next  volume
	free  int
	users int
}

// newShelf takes the group's own disks that have room, and the available ones that match and are not taken. Unless
// slots or a size say otherwise, the blank ones are split evenly among the OSDs for which the others have no room.
func (l *layout) newShelf(role string, filter DiskFilter, taken []spec.Disk, osds, slots int, size quantity.Bytes) *shelf {
	if filter.IsZero() {
		return nil
	}
	s, own := new(shelf), l.disksWith(role)
	var blank []spec.Disk
	for _, d := range l.disks {
		isTaken := slices.ContainsFunc(taken, func(other spec.Disk) bool { return other.Path == d.Path })
		belowLimit := filter.Limit == 0 || len(own)+len(blank) < filter.Limit
		switch {
		case slices.Contains(own, d.ID) && !l.group.isRaw() && len(l.whyUnsuited(d)) == 0:
			s.disks = append(s.disks, l.partlyUsed(d, role, slots, size))
		case filter.matches(d, l.group.FilterLogic) && !isTaken && belowLimit && l.isFree(d):
			blank = append(blank, d)
		}
	}
	if slots == 0 && len(blank) > 0 {
		slots = max((osds-s.room()+len(blank)-1)/len(blank), 1)
	}
	for _, d := range blank {
		s.disks = append(s.disks, l.blank(d, role, slots, size))
	}
	return s
}

func (l *layout) isFree(d spec.Disk) bool {
	reasons := l.whyUnavailable(d)
	onlyHeld := len(reasons) == 1 && slices.Contains(l.Held, d.ID) && len(l.users(d)) == 0
	return len(reasons) == 0 || onlyHeld && l.byOperator
}

func (l *layout) blank(d spec.Disk, role string, slots int, size quantity.Bytes) *sharedDisk {
	shared := &sharedDisk{Disk: d, next: wholeOf(d, role), free: 1}
	if l.group.isRaw() {
		return shared
	}
	shared.next.Group, shared.next.Size = newGroupName(), shareOf(d, slots)
	if size != 0 {
		shared.next.Size = wholeExtents(int64(size) + extentSize - 1)
	}
	shared.free = min(slots, int((d.Size-lvmOverhead)/shared.next.Size))
	return shared
}

// partlyUsed counts the volumes of removed OSDs too, until those are zapped. A new one is as large as the others, unless the group has a size.
func (l *layout) partlyUsed(d spec.Disk, role string, slots int, size quantity.Bytes) *sharedDisk {
	shared := &sharedDisk{Disk: d, next: wholeOf(d, role)}
	left := d.Size - lvmOverhead
	for _, o := range l.osds {
		for _, v := range o.Volumes {
			if v.Disk == d.ID && (o.isLive() || !o.Wiped) {
				left -= v.Size
				shared.users++
				shared.next.Group, shared.next.Size = v.Group, v.Size
			}
		}
	}
	if size != 0 {
		shared.next.Size = wholeExtents(int64(size) + extentSize - 1)
	}
	if shared.next.Group != "" {
		shared.free = int(max(left, 0) / shared.next.Size)
	}
	if slots > 0 {
		shared.free = max(min(shared.free, slots-shared.users), 0)
	}
	return shared
}

func (s *shelf) room() (volumes int) {
	for _, d := range s.disks {
		volumes += d.free
	}
	return volumes
}

func (s *shelf) allDisks() (disks []spec.Disk) {
	if s == nil {
		return nil
	}
	for _, d := range s.disks {
		disks = append(disks, d.Disk)
	}
	return disks
}

// take returns a volume on the disk that has the fewest, or none from a nil shelf.
func (s *shelf) take() []volume {
	if s == nil {
		return nil
	}
	withRoom := slices.DeleteFunc(slices.Clone(s.disks), func(d *sharedDisk) bool { return d.free == 0 })
	d := slices.MinFunc(withRoom, func(a, b *sharedDisk) int { return a.users - b.users })
	d.free--
	d.users++
	return []volume{d.next}
}
