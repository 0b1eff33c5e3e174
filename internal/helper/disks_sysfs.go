package helper

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

var (
	// notADisk matches RAM disks, optical and floppy drives, and software RAID.
	notADisk = regexp.MustCompile(`^(ram|sr|fd|md)[0-9_]`)
	usbBus   = regexp.MustCompile(`/usb[0-9]+/`)
)

// sysfsDisk is an entry of /sys/block.
type sysfsDisk struct {
	name, folder string
	// node is its path in /dev, and number its major:minor.
	node, number string
	kind         string
	size         int64
}

func (d sysfsDisk) read(attribute string) string { return readText(path.Join(d.folder, attribute)) }

// nodeName undoes the kernel's spelling of a slash, as in cciss!c0d0.
func nodeName(kernelName string) string { return strings.ReplaceAll(kernelName, "!", "/") }

// list leaves out a disk that has no node, since a container sees all of the machine's disks in sysfs.
func (p *diskProber) list() ([]sysfsDisk, error) {
	entries, err := os.ReadDir(path.Join(p.sys, "block"))
	if err != nil {
		return nil, err
	}
	var disks []sysfsDisk
	for _, entry := range entries {
		name := entry.Name()
		disk := sysfsDisk{name: name, folder: path.Join(p.sys, "block", name), node: path.Join(p.dev, nodeName(name))}
		disk.number = disk.read("dev")
		if disk.number == "" || disk.number != p.devices.numberOf(disk.node) {
			continue
		}
		sectors, _ := strconv.ParseInt(disk.read("size"), 10, 64) // one that has just gone has no size
		disk.size = sectors * sectorSize
		disk.kind = disk.readKind()
		if disk.size > 0 && disk.kind != "" {
			disks = append(disks, disk)
		}
	}
	return disks, nil
}

// readKind returns "" for a device that does not count as a disk.
func (d sysfsDisk) readKind() string {
	if notADisk.MatchString(d.name) {
		return ""
	}
	if strings.HasPrefix(d.name, "dm-") {
		if strings.HasPrefix(d.read("dm/uuid"), "mpath-") {
			return wire.DiskMultipath
		}
		return ""
	}
	// These kinds are spelt as the kernel names their devices.
	for _, kind := range []string{wire.DiskLoop, wire.DiskRBD, wire.DiskNBD, wire.DiskZRAM} {
		if strings.HasPrefix(d.name, kind) {
			return kind
		}
	}
	if place, _ := os.Readlink(d.folder); usbBus.MatchString(place) {
		return wire.DiskUSB
	}
	return wire.DiskPlain
}

// hardware returns the disk that has the label. For a multipath device, that is any of its paths.
func (d sysfsDisk) hardware() sysfsDisk {
	paths, _ := listFolder(path.Join(d.folder, "slaves"))
	if d.kind != wire.DiskMultipath || len(paths) == 0 {
		return d
	}
	return sysfsDisk{name: paths[0], folder: path.Join(path.Dir(d.folder), paths[0])}
}

// describe returns all that is known without opening the disk.
func (d sysfsDisk) describe(uses diskUses) (wire.ProbedDisk, error) {
	hardware := d.hardware()
	found := wire.ProbedDisk{
		Path:       d.node,
		Kind:       d.kind,
		Size:       d.size,
		Serial:     hardware.readSerial(),
		Vendor:     hardware.read("device/vendor"),
		Model:      hardware.read("device/model"),
		Rotational: d.read("queue/rotational") == "1",
		Removable:  d.read("removable") == "1",
		ReadOnly:   d.read("ro") == "1",
	}
	if err := d.identify(&found); err != nil {
		return found, err
	}
	if err := uses.addTo(&found, d.folder); err != nil {
		return found, err
	}
	entries, err := listFolder(d.folder)
	if err != nil {
		return found, err
	}
	for _, name := range entries {
		if !strings.HasPrefix(name, d.name) || !exists(path.Join(d.folder, name, "partition")) {
			continue
		}
		found.Partitions = append(found.Partitions, name)
		if err := uses.addTo(&found, path.Join(d.folder, name)); err != nil {
			return found, err
		}
	}
	return found, nil
}

// readAliases returns the other paths of each device, by its major:minor.
func (p *diskProber) readAliases() map[string][]string {
	aliases := map[string][]string{}
	for _, pattern := range []string{"disk/*/*", "mapper/*"} {
		links, _ := filepath.Glob(path.Join(p.dev, pattern)) // the patterns are well formed
		for _, link := range links {
			number := p.devices.numberOf(link)
			aliases[number] = append(aliases[number], link)
		}
	}
	return aliases
}
