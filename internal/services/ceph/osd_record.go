package ceph

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/quantity"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
)

// osdState is how far an OSD has come. Each commits before the work that it stands for begins.
type osdState string

// The states, in their order. Only a drain goes back: by osdReturning, to osdActive.
const (
	// osdPlanned has its disks from a confirmed plan. Nothing has been written to them.
	osdPlanned osdState = "planned"
	// osdPreparing may have an ID in Ceph, and part of its volumes.
	osdPreparing osdState = "preparing"
	// osdActive has a daemon, as long as its service and its host exist.
	osdActive    osdState = "active"
	osdDraining  osdState = "draining"
	osdReturning osdState = "returning"
	// osdStopping has been found safe to destroy. It is asked about again once it has stopped.
	osdStopping osdState = "stopping"
	// osdClearing is gone from Ceph, and has yet to go from its host.
	osdClearing osdState = "clearing"
	// osdRemoved is kept while it holds an ID for a new disk, or room on a disk that others use.
	osdRemoved osdState = "removed"
)

const noID = -1

// osdRecord is one OSD, from the plan that lists its disks until nothing is left of it.
type osdRecord struct {
	asRead
	UUID    string   `json:"uuid"`
	Service string   `json:"service"`
	Host    string   `json:"host"`
	State   osdState `json:"state"`
	// ID is noID until Ceph has given it one, unless it Reuses that of an OSD which it replaces.
	ID     int  `json:"id"`
	Reuses bool `json:"reuses,omitempty"`

	// Volumes has the one for its data first.
	Volumes   []volume `json:"volumes"`
	Encrypted bool     `json:"encrypted,omitempty"`
	Class     string   `json:"class,omitempty"`
	// Place is set when it is prepared. An adopted OSD has none, and stays where its own settings put it.
	Place *crushPlace `json:"place,omitempty"`

	Key string `json:"key"`
	// LockboxKey lets it fetch the passphrase of its volumes from the monitors. That is here only until they have it.
	LockboxKey string `json:"lockbox_key,omitempty"`
	Passphrase string `json:"passphrase,omitempty"`

	// Attempts counts those to prepare it. Failure ends all work on it, until an operator asks again.
	Attempts int    `json:"attempts,omitempty"`
	Failure  string `json:"failure,omitempty"`

	Removal *removal `json:"removal,omitempty"`
	// Destroying is set before Ceph is told to, and ends the time in which the removal can be cancelled.
	Destroying bool `json:"destroying,omitempty"`
	// KeptID is set while Ceph has its ID as destroyed, and no new OSD has been given that.
	KeptID bool `json:"kept_id,omitempty"`
	// Wiped is set once a removed OSD takes no room on any disk.
	Wiped   bool     `json:"wiped,omitempty"`
	Restart *restart `json:"restart,omitempty"`
}

// The roles of volumes, as ceph-volume's tags have them.
const (
	roleData = "block"
	roleDB   = "db"
	roleWAL  = "wal"
)

// volume is a whole disk of an OSD's, or a logical volume on one.
type volume struct {
	Role string `json:"role"`
	// Disk is its spec.Disk's ID. Serial and Path are for people, as of the plan.
	Disk   string `json:"disk"`
	Serial string `json:"serial,omitempty"`
	Path   string `json:"path"`
	Size   int64  `json:"size"`
	// Group is the volume group on the disk. It is empty for method raw.
	Group string `json:"group,omitempty"`
	// LUKS is the UUID of its header, if orchd has encrypted it.
	LUKS string `json:"luks,omitempty"`
}

// removal is what an operator has asked for, and what a cancellation restores.
type removal struct {
	Replace bool `json:"replace,omitempty"`
	Zap     bool `json:"zap,omitempty"`
	// ByDrain is set if it comes from the drain of its host, whose end cancels it.
	ByDrain bool `json:"by_drain,omitempty"`
	// Weight is in CRUSH, and Reweight as in osdInfo.
	Weight   float64 `json:"weight"`
	Reweight float64 `json:"reweight"`
}

// restart tells the OSD's new process from the one before, which Ceph may list as up for a while yet.
type restart struct {
	// Of names the restart. UpFrom is the epoch in which the former process came up.
	Of     string    `json:"of"`
	UpFrom int       `json:"up_from"`
	At     time.Time `json:"at"`
}

func (o *osdRecord) key() string { return osdKeys + o.UUID }

// readOSDs lists them by host, and then by ID.
func readOSDs(fleet services.Fleet) ([]*osdRecord, error) {
	osds, err := readRecords[osdRecord](fleet, osdKeys)
	slices.SortStableFunc(osds, func(a, b *osdRecord) int { return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.ID, b.ID)) })
	return osds, err
}

// name is that of its daemon, once it has an ID.
func (o *osdRecord) name() string {
	if o.ID == noID {
		return "the OSD on " + o.Host + ":" + o.Volumes[0].Path
	}
	return osdName(o.ID)
}

func (o *osdRecord) isNew() bool { return o.State == osdPlanned || o.State == osdPreparing }

// isLive reports whether its disks may have data that Ceph counts on, or are about to.
func (o *osdRecord) isLive() bool { return o.State != osdRemoved }

// shouldRun reports whether it is meant to have a daemon.
func (o *osdRecord) shouldRun() bool {
	return o.ID != noID && o.Attempts == 0 && (o.State == osdActive || o.State == osdDraining || o.State == osdReturning)
}

// holdsID reports whether its ID waits for a new disk on its host.
func (o *osdRecord) holdsID() bool { return o.State == osdRemoved && o.Removal.Replace }

func (o *osdRecord) uses(disk string) bool {
	return disk != "" && slices.ContainsFunc(o.Volumes, func(v volume) bool { return v.Disk == disk })
}

// liveNamed returns the record behind a daemon, or nil. The ID of one that is gone from Ceph may be another's by now.
func liveNamed(osds []*osdRecord, daemon string) *osdRecord {
	if i := slices.IndexFunc(osds, func(o *osdRecord) bool { return o.isLive() && o.State != osdClearing && o.name() == daemon }); i >= 0 {
		return osds[i]
	}
	return nil
}

func onHostNamed(osds []*osdRecord, host string) []*osdRecord {
	return slices.DeleteFunc(slices.Clone(osds), func(o *osdRecord) bool { return o.Host != host })
}

func (v volume) String() string {
	return fmt.Sprintf("%s (serial %s, %s)", v.Path, cmp.Or(v.Serial, v.Disk, "unknown"), quantity.Bytes(v.Size).Rounded())
}

// describe lists its volumes for people.
func (o *osdRecord) describe() string {
	parts := []string{o.Volumes[0].String()}
	for _, v := range o.Volumes[1:] {
		parts = append(parts, strings.ToUpper(v.Role)+" on "+v.String())
	}
	if o.Encrypted {
		parts = append(parts, "encrypted")
	}
	if o.Reuses {
		parts = append(parts, "as "+o.name())
	}
	return strings.Join(parts, ", ")
}

// disksRecord is written with each plan for a host's disks, so that of two plans made side by side only one commits.
type disksRecord struct {
	asRead
	Host  string `json:"host"`
	Plans int    `json:"plans"`
	// Held has the IDs of the disks that were removed or zapped, and that no drive group takes until an operator names them.
	Held []string `json:"held,omitempty"`
}

func (d *disksRecord) key() string { return disksKeys + d.Host + "/" }

// readDisksRecord returns a new one if the host has none.
func readDisksRecord(fleet services.Fleet, host string) (*disksRecord, error) {
	fresh := &disksRecord{Host: host}
	found, err := readRecords[disksRecord](fleet, fresh.key())
	if len(found) == 0 {
		return fresh, err
	}
	return found[0], nil
}

func (d *disksRecord) hold(disks ...string) {
	d.Plans++
	d.Held = slices.DeleteFunc(spec.SortedSet(append(d.Held, disks...)), func(id string) bool { return id == "" })
}
