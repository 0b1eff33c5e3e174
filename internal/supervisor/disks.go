package supervisor

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/orchd/orchd/internal/hostapi/wire"
	"github.com/orchd/orchd/internal/spec"
)

// maxDiskList bounds each list of one disk. One that is cut still shows that the disk is in use.
const maxDiskList = 128

var (
	diskIDPattern = regexp.MustCompile(fmt.Sprintf(`^[A-Za-z0-9_.:+-]{1,%d}$`, wire.MaxDiskID))
	// plainPath matches a path that needs no quoting.
	plainPath = regexp.MustCompile(`^[A-Za-z0-9_.:+!/-]{1,200}$`)
	diskKinds = []spec.DiskKind{spec.DiskPlain, spec.DiskLoop, spec.DiskMultipath, spec.DiskUSB, spec.DiskRBD, spec.DiskNBD, spec.DiskZRAM}
)

// Disks probes the host's disks afresh. It changes nothing, and does not take the host's lock.
// A disk that could not be probed has a Failure, as have rbd, nbd and zram devices, which are never opened.
// Busy is tested only for a disk that shows no other use.
func (h *Host) Disks(ctx context.Context) ([]spec.Disk, error) {
	reply, err := h.call(ctx, wire.Request{ProbeDisks: true}, wire.DiskProbeLimit+killAllowance)
	if err != nil || reply.DiskProbe == nil {
		return nil, cmp.Or(err, errIncomplete)
	}
	return h.readDisks(reply.DiskProbe.Disks)
}

// readDisks refuses a list rather than leave a disk out, which could hide that two have one ID.
func (h *Host) readDisks(probed []wire.ProbedDisk) ([]spec.Disk, error) {
	if len(probed) > maxDisks {
		return nil, fmt.Errorf("it has %d disks, which is over the limit of %d", len(probed), maxDisks)
	}
	var disks []spec.Disk
	seen := map[string]bool{}
	for _, found := range probed {
		if !isPlainPathBelow(found.Path, "/dev") {
			return nil, fmt.Errorf("it reports a disk at %q, which is not a plain path below /dev", clipTo(found.Path, maxFact))
		}
		if seen[found.Path] {
			return nil, fmt.Errorf("it reports the disk %s twice", found.Path)
		}
		seen[found.Path] = true
		disks = append(disks, h.readDisk(found))
	}
	return disks, nil
}

// readDisk gives a Failure to a disk whose description cannot be right, so that it never counts as blank.
func (h *Host) readDisk(found wire.ProbedDisk) spec.Disk {
	disk := spec.Disk{
		Path:       found.Path,
		Aliases:    readAliases(found.Aliases),
		Serial:     printable(found.Serial, maxFact),
		Kind:       spec.DiskKind(found.Kind),
		Vendor:     printable(found.Vendor, maxFact),
		Model:      printable(found.Model, maxFact),
		Size:       max(found.Size, 0),
		Rotational: found.Rotational,
		Removable:  found.Removable,
		ReadOnly:   found.ReadOnly,
		Signatures: printableList(found.Signatures, maxFact),
		Partitions: printableList(found.Partitions, maxFact),
		Holders:    printableList(found.Holders, maxFact),
		Mounts:     printableList(found.Mounts, maxField),
		Swap:       found.Swap,
		Busy:       found.Busy,
		Failure:    printable(h.cfg.Masker.MaskOutput("", found.Failure), maxField),
	}
	malformed := func(what string) { disk.Failure = cmp.Or(disk.Failure, "the host reports a malformed "+what) }
	if hasValidID(found) {
		disk.ID, disk.IDFile, disk.IDSum = found.ID, found.IDFile, found.IDSum
	} else if found.ID != "" {
		malformed("ID")
	}
	if !slices.Contains(diskKinds, disk.Kind) {
		disk.Kind = spec.DiskPlain
		malformed("kind")
	}
	if disk.Size == 0 {
		malformed("size")
	}
	if len(found.Head) == spec.DiskHead {
		disk.Head = found.Head
	} else {
		malformed("first block")
	}
	return disk
}

func hasValidID(found wire.ProbedDisk) bool {
	return diskIDPattern.MatchString(found.ID) && isPlainPathBelow(found.IDFile, "/sys") && spec.ValidateHash(found.IDSum) == nil
}

func isPlainPathBelow(file, folder string) bool {
	return plainPath.MatchString(file) && isCleanBelow(file, folder)
}

func isCleanBelow(file, folder string) bool {
	return path.Clean(file) == file && strings.HasPrefix(file, folder+"/")
}

// readAliases drops a link that would have to be altered, since it would then name something else.
func readAliases(links []string) (aliases []string) {
	for _, link := range links {
		inPlace := isCleanBelow(link, "/dev/disk") || isCleanBelow(link, "/dev/mapper")
		if inPlace && link == printable(link, maxField) && len(aliases) < maxDiskList {
			aliases = append(aliases, link)
		}
	}
	return aliases
}

func printableList(texts []string, limit int) (kept []string) {
	for _, text := range texts[:min(len(texts), maxDiskList)] {
		kept = append(kept, printable(text, limit))
	}
	return kept
}

// printable cuts text, and replaces whatever a terminal might act on.
func printable(text string, limit int) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return '?'
	}, clipTo(text, limit))
}
