package helper

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"

	"github.com/orchd/orchd/internal/helper/hostrules"
	"github.com/orchd/orchd/internal/hostapi/wire"
)

// diskUses is what the kernel has mounted or swaps to, by the device's major:minor.
type diskUses struct {
	mounts map[string][]string
	swaps  map[string]bool
}

func (p *diskProber) readUses() (diskUses, error) {
	mounts, err := p.readMountsByDevice()
	if err != nil {
		return diskUses{}, err
	}
	swaps, err := p.readSwaps()
	return diskUses{mounts: mounts, swaps: swaps}, err
}

func (p *diskProber) readMountsByDevice() (map[string][]string, error) {
	file, err := os.Open(path.Join(p.proc, "self/mountinfo"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	table, err := mountinfo.GetMountsFromReader(file, nil)
	points := map[string][]string{}
	for _, mount := range table {
		number := fmt.Sprintf("%d:%d", mount.Major, mount.Minor)
		// Btrfs and FUSE have made-up numbers, and name their device only as the source.
		if mount.Major == 0 {
			number = p.numberInDev(mount.Source)
		}
		if number != "" {
			points[number] = append(points[number], mount.Mountpoint)
		}
	}
	return points, err
}

func (p *diskProber) readSwaps() (map[string]bool, error) {
	table, err := os.ReadFile(path.Join(p.proc, "swaps"))
	swaps := map[string]bool{}
	for line := range strings.Lines(string(table)) {
		file, _, _ := strings.Cut(line, " ")
		if number := p.numberInDev(file); number != "" {
			swaps[number] = true
		}
	}
	// A kernel that cannot swap has no such table.
	return swaps, unlessMissing(err)
}

// numberInDev does not look at a path outside /dev, which might be on a file system that hangs.
func (p *diskProber) numberInDev(file string) string {
	if !hostrules.IsBelow(file, p.dev) {
		return ""
	}
	return p.devices.numberOf(file)
}

// addTo adds the uses of the disk or partition that has this folder in sysfs.
func (u diskUses) addTo(found *wire.ProbedDisk, folder string) error {
	number := readText(path.Join(folder, "dev"))
	found.Mounts = append(found.Mounts, u.mounts[number]...)
	found.Swap = found.Swap || u.swaps[number]
	holders, err := listFolder(path.Join(folder, "holders"))
	for _, holder := range holders {
		if !slices.Contains(found.Holders, holder) {
			found.Holders = append(found.Holders, holder)
		}
	}
	return err
}
