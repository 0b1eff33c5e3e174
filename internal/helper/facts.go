package helper

import (
	"cmp"
	"path"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// sectorSize is the unit of sizes in /sys/block, whatever the disk's own.
const sectorSize = 512

// readFacts leaves empty what the host does not say.
func readFacts() wire.Facts {
	var kernel unix.Utsname
	_ = unix.Uname(&kernel)
	var system unix.Sysinfo_t
	_ = unix.Sysinfo(&system)
	release := cmp.Or(readText("/etc/os-release"), readText("/usr/lib/os-release"))
	return wire.Facts{
		OS: cmp.Or(releaseField(release, "PRETTY_NAME"), "Linux"), OSID: releaseField(release, "ID"), OSVersion: releaseField(release, "VERSION_ID"),
		Kernel: unix.ByteSliceToString(kernel.Release[:]), Arch: runtime.GOARCH,
		CPUs:   runtime.NumCPU(),
		Memory: uint64(system.Totalram) * uint64(system.Unit), //nolint:unconvert // it has 32 bits on some machines
		Disks:  readDisks("/sys/block"),
	}
}

func releaseField(release, key string) string {
	for line := range strings.Lines(release) {
		if value, found := strings.CutPrefix(strings.TrimSpace(line), key+"="); found {
			return strings.Trim(value, `"'`)
		}
	}
	return ""
}

// readDisks leaves out what the kernel makes up, such as loop, LVM and RAID devices, and drives with no medium.
func readDisks(folder string) (disks []wire.Disk) {
	names, _ := listFolder(folder)
	for _, name := range names {
		if !exists(path.Join(folder, name, "device")) {
			continue
		}
		read := func(attribute string) string { return readText(path.Join(folder, name, attribute)) }
		if sectors, _ := strconv.ParseUint(read("size"), 10, 64); sectors > 0 && read("hidden") != "1" {
			disks = append(disks, wire.Disk{
				Path: "/dev/" + strings.ReplaceAll(name, "!", "/"), Model: read("device/model"),
				Size: sectors * sectorSize, Rotational: read("queue/rotational") == "1",
			})
		}
	}
	return disks
}
