package supervisor

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/hostapi/wire"
	"github.com/orchd/orchd/internal/spec"
)

func probedDisk(node string) wire.ProbedDisk {
	return wire.ProbedDisk{
		Path: node, ID: "naa.5000", IDFile: "/sys/block/sda/device/wwid", IDSum: strings.Repeat("a", 64),
		Kind: wire.DiskPlain, Size: 1 << 30, Head: make([]byte, wire.DiskHead),
	}
}

func readProbed(disks ...wire.ProbedDisk) ([]spec.Disk, error) {
	return NewHost(Config{Masker: hunterMask{}}).readDisks(disks)
}

func TestOnlyRootProbesDisks(t *testing.T) {
	_, h := newProcessRig(t)
	_, err := h.Disks(t.Context())
	requireNoLoss(t, err, "only root can probe disks")
}

func TestADiskOfEachKindIsPassedOn(t *testing.T) {
	for _, kind := range []string{wire.DiskPlain, wire.DiskLoop, wire.DiskMultipath, wire.DiskUSB, wire.DiskRBD, wire.DiskNBD, wire.DiskZRAM} {
		d := probedDisk("/dev/sda")
		d.Kind, d.Serial, d.Vendor, d.Model = kind, "S1", "ATA", "Big Disk"
		d.Rotational, d.Removable, d.ReadOnly, d.Swap, d.Busy = true, true, true, true, true
		d.Aliases, d.Signatures, d.Partitions = []string{`/dev/disk/by-label/a\x20b`}, []string{"gpt"}, []string{"sda1"}
		d.Holders, d.Mounts = []string{"dm-0"}, []string{"/srv"}
		disks, err := readProbed(d)
		require.NoError(t, err)
		assert.Equal(t, []spec.Disk{{
			Path: d.Path, Aliases: d.Aliases, ID: d.ID, Serial: "S1", IDFile: d.IDFile, IDSum: d.IDSum,
			Kind: spec.DiskKind(kind), Vendor: "ATA", Model: "Big Disk", Size: 1 << 30, Rotational: true, Removable: true, ReadOnly: true,
			Signatures: d.Signatures, Partitions: d.Partitions, Holders: d.Holders, Mounts: d.Mounts, Swap: true, Busy: true, Head: d.Head,
		}}, disks)
	}
}

func TestAMalformedListOfDisksIsRefused(t *testing.T) {
	for _, node := range []string{"", "/dev/", "/etc/passwd", "/dev/../etc/passwd", "/dev/sda\n", "/dev/a b", "/dev/" + strings.Repeat("a", 200)} {
		_, err := readProbed(probedDisk(node))
		assert.ErrorContains(t, err, "not a plain path below /dev", node)
	}
	_, err := readProbed(probedDisk("/dev/sda"), probedDisk("/dev/sda"))
	assert.ErrorContains(t, err, "twice")
	_, err = readProbed(numbered("/dev/sd%d", maxDisks+1, probedDisk)...)
	assert.ErrorContains(t, err, "over the limit")
}

func TestAMalformedDiskNeverCountsAsBlank(t *testing.T) {
	for name, spoil := range map[string]func(*wire.ProbedDisk){
		"ID's alphabet": func(d *wire.ProbedDisk) { d.ID = "a/b" },
		"ID's length":   func(d *wire.ProbedDisk) { d.ID = strings.Repeat("a", 201) },
		"ID's file":     func(d *wire.ProbedDisk) { d.IDFile = "/sys/../etc/shadow" },
		"ID's sum":      func(d *wire.ProbedDisk) { d.IDSum = "x" },
		"kind":          func(d *wire.ProbedDisk) { d.Kind = "tape" },
		"size":          func(d *wire.ProbedDisk) { d.Size = -1 },
		"head":          func(d *wire.ProbedDisk) { d.Head = nil },
	} {
		d := probedDisk("/dev/sda")
		spoil(&d)
		disks, err := readProbed(d)
		require.NoError(t, err)
		assert.Contains(t, disks[0].Failure, "malformed", name)
		assert.Equal(t, strings.HasPrefix(name, "ID"), disks[0].ID == "", name)
	}
}

func TestTheTextOfADiskIsCutAndCleaned(t *testing.T) {
	d := probedDisk("/dev/sda")
	d.Model = "a\x1b[2J\nb"
	d.Serial = strings.Repeat("s", 500)
	d.Mounts = numbered("/mnt/\t%d", 500, itself)
	d.Aliases = []string{"/etc/passwd", "/dev/disk/../sdb", "/dev/mapper/a\n", "/dev/mapper/a"}
	d.Failure = "hunter-two\r"
	disks, err := readProbed(d)
	require.NoError(t, err)
	assert.Equal(t, "a?[2J?b", disks[0].Model)
	assert.Len(t, disks[0].Serial, maxFact)
	assert.Equal(t, numbered("/mnt/?%d", maxDiskList, itself), disks[0].Mounts)
	assert.Equal(t, []string{"/dev/mapper/a"}, disks[0].Aliases)
	assert.Equal(t, "***?", disks[0].Failure)
}
