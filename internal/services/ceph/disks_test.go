package ceph

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/spec"
)

func hostWith(disks ...spec.Disk) *hostDisks {
	return &hostDisks{disksRecord: &disksRecord{Host: "h1"}, disks: disks}
}

// blemishes each make a disk unavailable, by a part of the reason.
var blemishes = map[string]func(*spec.Disk){
	"signature of ext4":    func(d *spec.Disk) { d.Signatures = []string{"ext4"} },
	"has partitions":       func(d *spec.Disk) { d.Partitions = []string{"p1"} },
	"held by md0":          func(d *spec.Disk) { d.Holders = []string{"md0"} },
	"mounted on /srv":      func(d *spec.Disk) { d.Mounts = []string{"/srv"} },
	"swap":                 func(d *spec.Disk) { d.Swap = true },
	"has it open":          func(d *spec.Disk) { d.Busy = true },
	"data of OSD stranger": func(d *spec.Disk) { d.Head = []byte(blueStoreLabel + "stranger\n") },
	"cannot be probed":     func(d *spec.Disk) { d.Failure = "I/O error" },
	"no WWN or serial":     func(d *spec.Disk) { d.ID = "" },
	"read-only":            func(d *spec.Disk) { d.ReadOnly = true },
	"smaller than":         func(d *spec.Disk) { d.Size = 5*gib - 1 },
	"type usb":             func(d *spec.Disk) { d.Kind = spec.DiskUSB },
	"type rbd":             func(d *spec.Disk) { d.Kind = spec.DiskRBD },
	"type nbd":             func(d *spec.Disk) { d.Kind = spec.DiskNBD },
	"type zram":            func(d *spec.Disk) { d.Kind = spec.DiskZRAM },
}

func TestEachBlemishAloneMakesADiskUnavailable(t *testing.T) {
	for want, spoil := range blemishes {
		d := hdd("sdb", 5)
		require.Empty(t, hostWith(d).whyUnavailable(d))
		spoil(&d)
		if reasons := hostWith(d).whyUnavailable(d); assert.Len(t, reasons, 1, want) {
			assert.Contains(t, reasons[0], want)
		}
	}
}

func TestABlueStoreDiskIsNotSaidToHaveAtariPartitions(t *testing.T) {
	d := withLabel(hdd("sdb", 10), "u")
	d.Signatures, d.Partitions = []string{"atari"}, []string{"sdb2"}
	assert.Equal(t, []string{"it has the data of OSD u"}, hostWith(d).whyUnavailable(d))
}

func TestADiskIsKnownByItsIDUnderAnyPath(t *testing.T) {
	renamed, successor := hdd("sdb", 10), hdd("sdc", 10)
	h := hostWith()
	h.osds = []*osdRecord{{UUID: "u", Host: h.Host, ID: 7, State: osdPlanned, Volumes: []volume{wholeOf(renamed, roleData)}}}
	renamed.Path, successor.Path = successor.Path, renamed.Path
	assert.Equal(t, []string{"it is used by osd.7"}, h.whyUnavailable(renamed))
	assert.Empty(t, h.whyUnavailable(successor))

	h.osds[0].State = osdRemoved
	h.hold(renamed.ID)
	assert.Contains(t, strings.Join(h.whyUnavailable(renamed), ";"), "removed or zapped")
}

func TestTwoPathsToOneDiskNeedAMultipathDevice(t *testing.T) {
	first, second, both := hdd("sdb", 10), hdd("sdb", 10), hdd("sdb", 10)
	second.Path = "/dev/sdc"
	h := hostWith(first, second)
	assert.Contains(t, h.whyUnavailable(first), "it has the serial of /dev/sdc, and is no multipath device")
	_, err := h.find(first.ID)
	require.ErrorContains(t, err, "several disks")

	first.Holders, second.Holders = []string{"dm-0"}, []string{"dm-0"}
	both.Path, both.Kind = "/dev/dm-0", spec.DiskMultipath
	h = hostWith(first, second, both)
	assert.NotEmpty(t, h.whyUnavailable(first))
	assert.Empty(t, h.whyUnavailable(both))
	found, err := h.find(first.Serial)
	require.NoError(t, err)
	assert.Equal(t, both, found)
}

func TestAFilterSelectsAsCephadmDoes(t *testing.T) {
	d := hdd("sdb", 100)
	d.Vendor, d.Model = "ACME", "Big Disk 9"
	for name, c := range map[string]struct {
		filter DiskFilter
		logic  string
		want   bool
	}{
		"nothing":         {},
		"nothing, or":     {logic: logicOr},
		"all":             {filter: everyDisk, want: true},
		"its path":        {filter: byPath("sda", "sdb"), want: true},
		"its alias":       {filter: byPath("disk/by-id/wwn-sdb"), want: true},
		"a longer path":   {filter: byPath("sdba")},
		"part of a model": {filter: DiskFilter{Model: "Disk"}, want: true},
		"another vendor":  {filter: DiskFilter{Vendor: "Other"}},
		"not rotational":  {filter: solid},
		"both":            {filter: DiskFilter{Vendor: "ACME", Size: "50G:"}, want: true},
		"one of two":      {filter: DiskFilter{Vendor: "ACME", Size: ":50G"}},
		"one of two, or":  {filter: DiskFilter{Vendor: "ACME", Size: ":50G"}, logic: logicOr, want: true},
		"neither, or":     {filter: DiskFilter{Model: "Small", Size: ":50G"}, logic: logicOr},
	} {
		assert.Equal(t, c.want, c.filter.matches(d, c.logic), name)
	}
}

func TestASizeRangeHasBothEndsAndGoesByTheSizeAsShown(t *testing.T) {
	const soldAsOneTerabyte = 1_000_204_886_016
	for _, c := range []struct {
		text  string
		bytes int64
		want  bool
	}{
		{"10G", 10 * gib, true}, {"10G", 11 * gib, false}, {"10 gb", 10 * gib, true},
		{"10G:20G", 10 * gib, true}, {"10G:20G", 20 * gib, true}, {"10G:20G", 9 * gib, false}, {"10G:20G", 21 * gib, false},
		{":500M", gib / 4, true}, {":500M", gib, false}, {"1.5T:", 1536 * gib, true},
		{"931.51G", soldAsOneTerabyte, true}, {"1T:", soldAsOneTerabyte, false},
	} {
		sizes, err := parseSizeRange(c.text)
		require.NoError(t, err)
		assert.Equal(t, c.want, sizes.has(c.bytes), "%s has %d", c.text, c.bytes)
	}
	for _, text := range []string{"", ":", "10", "10K", "-1G", "2T:1T", "1G:2G:3G", "x:1G", "1G:x"} {
		_, err := parseSizeRange(text)
		assert.Error(t, err, text)
	}
}
