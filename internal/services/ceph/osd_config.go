package ceph

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/quantity"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/field"
	"github.com/orchd/orchd/internal/yamlfile"
)

const (
	osdProgram = "ceph-osd"
	methodLVM  = "lvm"
	methodRaw  = "raw"
	logicOr    = "OR"
	// maxSlots bounds the OSDs that share a disk, and maxPaths the disks that a drive group names.
	maxSlots = 64
	maxPaths = 1000
)

// OSDConfig is the config of an osd service: one of cephadm's drive groups. Only its options are part of a revision.
// The rest says how to make new OSDs, and leaves those that exist as they are.
type OSDConfig struct {
	Common
	Data        DiskFilter `json:"data_devices,omitzero"`
	DB          DiskFilter `json:"db_devices,omitzero"`
	WAL         DiskFilter `json:"wal_devices,omitzero"`
	FilterLogic string     `json:"filter_logic,omitempty"`

	Method    string         `json:"method,omitempty"`
	Encrypted bool           `json:"encrypted,omitempty"`
	PerDevice int            `json:"osds_per_device,omitempty"`
	Class     string         `json:"crush_device_class,omitempty"`
	DBSize    quantity.Bytes `json:"block_db_size,omitempty"`
	DBSlots   int            `json:"db_slots,omitempty"`
	WALSize   quantity.Bytes `json:"block_wal_size,omitempty"`
	WALSlots  int            `json:"wal_slots,omitempty"`
	// UseNewDisks takes a disk that matches and appears later, with no plan and no question.
	UseNewDisks bool `json:"use_new_disks,omitempty"`
}

func osdConfig(svc spec.Service) OSDConfig { return spec.ConfigAs[OSDConfig](svc.Config) }

// Driver implements spec.Config.
func (OSDConfig) Driver() string { return TypeOSD }

// Traits implements spec.Config.
func (OSDConfig) Traits() spec.Traits {
	t := coreTraits(osdProgram, osdPackages, "Ceph does not have it as up yet")
	t.PlacedByDriver = "OSDs go with their disks; use orchctl apply or osd add to make one, and orchctl osd rm to remove one"
	t.Deadline = 30 * time.Minute // for the recovery of what it has missed
	return t
}

// WithLive implements spec.LiveConfig.
func (c OSDConfig) WithLive(other spec.Config) spec.Config {
	live := spec.ConfigAs[OSDConfig](other)
	live.Options = c.Options
	return live
}

func (c OSDConfig) isRaw() bool { return c.Method == methodRaw }

// ZeroConfig implements services.Driver.
func (OSD) ZeroConfig() spec.Config { return OSDConfig{} }

var osdGaps = []services.Gap{
	{Keys: "journal_devices journal_size data_directories", Why: "orchd makes only BlueStore on whole disks"},
	{Keys: "osd_id_claims", Why: "orchctl osd rm --replace keeps an ID for the next disk"},
	{Keys: "data_allocate_fraction", Why: "orchd uses all of a disk"},
	{Keys: "tpm2", Why: "orchd keeps a disk's key in the monitors", Vital: always},
	{Keys: "termination_grace_period_seconds", Why: "orchd has no container engine"},
}

// ReadConfig implements services.Driver.
func (OSD) ReadConfig(doc services.Document) spec.Config {
	var c OSDConfig
	r := newReader(doc, &c.Common)
	r.read(yamlfile.Fields{
		"data_devices":       filterField(doc, &c.Data),
		"db_devices":         filterField(doc, &c.DB),
		"wal_devices":        filterField(doc, &c.WAL),
		"filter_logic":       func(v yamlfile.Node) { c.FilterLogic = strings.TrimPrefix(v.OneOf("AND", logicOr), "AND") },
		"method":             func(v yamlfile.Node) { c.Method = strings.TrimPrefix(v.OneOf(methodLVM, methodRaw), methodLVM) },
		"objectstore":        func(v yamlfile.Node) { v.OneOf("bluestore") },
		"osd_type":           func(v yamlfile.Node) { v.OneOf("classic") },
		"encrypted":          field.Flag(&c.Encrypted),
		"osds_per_device":    field.Number(&c.PerDevice, 1, maxSlots),
		"crush_device_class": nameField("device class", &c.Class),
		"block_db_size":      field.Parsed(&c.DBSize),
		"db_slots":           field.Number(&c.DBSlots, 1, maxSlots),
		"block_wal_size":     field.Parsed(&c.WALSize),
		"wal_slots":          field.Number(&c.WALSlots, 1, maxSlots),
		"use_new_disks":      field.Flag(&c.UseNewDisks),
	}, osdGaps...)
	r.refuse("networks", "OSDs use the public_network and cluster_network of the ceph service")
	doc.Node().Check(errors.Join(c.validate(), checkOSDPlacement(c, doc.Service().Placement)))
	return c
}

func (c OSDConfig) validate() error {
	sharesDisks := c.PerDevice > 1 || c.DBSlots > 1 || c.WALSlots > 1 || c.DBSize != 0 || c.WALSize != 0
	switch {
	case c.isRaw() && sharesDisks:
		return errors.New("method raw gives each OSD whole disks; osds_per_device, slots and sizes need method lvm")
	case c.Data.IsZero() && (!c.DB.IsZero() || !c.WAL.IsZero() || c.UseNewDisks):
		return errors.New("data_devices is missing")
	case c.DB.All || c.WAL.All:
		return errors.New("all: true is only for data_devices")
	case c.DB.IsZero() && (c.DBSize != 0 || c.DBSlots != 0):
		return errors.New("block_db_size and db_slots need db_devices")
	case c.WAL.IsZero() && (c.WALSize != 0 || c.WALSlots != 0):
		return errors.New("block_wal_size and wal_slots need wal_devices")
	}
	return nil
}

func checkOSDPlacement(c OSDConfig, p spec.Placement) error {
	switch {
	case p.Count != nil || p.CountPerHost > 0 || p.MaxPerHost > 0 || p.MaxPerRack > 0:
		return errors.New("the disks decide how many OSDs there are; leave the counts out of placement, and use data_devices.limit")
	case !c.Data.IsZero() && !p.NamesHosts() && len(p.Racks) == 0:
		return errors.New(`a drive group needs a placement that names its hosts, such as label: osd or host_pattern: "*"`)
	}
	return nil
}

func filterField(doc services.Document, f *DiskFilter) field.Reader {
	return func(n yamlfile.Node) {
		doc.ReadNested(n, yamlfile.Fields{
			"paths":      field.Limited(maxPaths, func(v yamlfile.Node) { f.Paths = readPaths(v) }),
			"all":        field.Flag(&f.All),
			"model":      field.Text(&f.Model),
			"vendor":     field.Text(&f.Vendor),
			"size":       field.Checked(&f.Size, func(text string) error { _, err := parseSizeRange(text); return err }),
			"rotational": func(v yamlfile.Node) { f.Rotational = new(readRotational(v)) },
			"limit":      field.Number(&f.Limit, 1, maxPaths),
		}, services.Gap{Keys: "actuators", Why: "orchd does not read that of a disk", Vital: always})
		n.Check(f.validate())
	}
}

// readRotational also takes the 0 and 1 of sysfs.
func readRotational(n yamlfile.Node) bool {
	if text := n.String(); text == "0" || text == "1" {
		return text == "1"
	}
	return n.Bool()
}

func readPaths(n yamlfile.Node) (paths []DiskPath) {
	for _, item := range n.Items() {
		var p DiskPath
		readPath := field.Checked(&p.Path, validateDevicePath)
		if item.IsMap() {
			item.Map(yamlfile.Fields{"path": readPath, "crush_device_class": nameField("device class", &p.Class)})
			field.Require(item, "path")
		} else {
			readPath(item)
		}
		paths = append(paths, p)
	}
	return paths
}

func validateDevicePath(device string) error {
	if !strings.HasPrefix(device, "/dev/") || path.Clean(device) != device {
		return fmt.Errorf("%q is not the path of a disk, such as /dev/sdb or /dev/disk/by-id/NAME", device)
	}
	return nil
}

// Export implements services.Exporter.
func (OSD) Export(of spec.Config) services.Exported {
	c := spec.ConfigAs[OSDConfig](of)
	common := Common{Options: maps.Clone(c.Options)}
	c.Common = Common{}
	return exported(common, c)
}

// CheckRemoval implements services.RemovalChecker.
func (OSD) CheckRemoval(p services.Proposal, acceptDowntime bool) error {
	switch {
	case !p.HasDaemons:
		return nil
	case p.Service.Purge:
		return errors.New("deleting a spec destroys no OSD; use orchctl osd rm, or orchctl device zap")
	case !acceptDowntime && !p.Stored.Deleting:
		return fmt.Errorf("%s still has OSDs; remove them with orchctl osd rm, or stop them all and leave their disks as they are with --accept-downtime", p.Service.Name())
	}
	return nil
}
