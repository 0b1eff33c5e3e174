package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/words"
)

// storageRackLines is the most lines that the racks of one storage cluster take, unless the table is wide.
const storageRackLines = 6

// drawStorage draws a line for a storage cluster, and its racks below that. Of many racks, it has only the worst.
func drawStorage(t *table, storage apiv1.Storage) {
	t.row(storage.Service, sumUpStorage(storage))
	racks := slices.SortedFunc(slices.Values(storage.Racks), func(a, b apiv1.StorageRack) int { return byNumber(a.Name, b.Name) })
	if t.wide || len(racks) <= storageRackLines {
		drawStorageRacks(t, racks)
		return
	}
	slices.SortStableFunc(racks, worstRackFirst)
	shown, rest := racks[:storageRackLines-1], racks[storageRackLines-1:]
	drawStorageRacks(t, shown)
	var others apiv1.Disks
	for _, r := range rest {
		others.Count += r.Count
		others.Up += r.Up
	}
	t.row(" ", fmt.Sprintf("and %d more racks, with %s; -o wide lists them", len(rest), disksUp(others)))
}

func sumUpStorage(storage apiv1.Storage) string {
	text := cmp.Or(storage.Health, "health unknown")
	if storage.TotalBytes > 0 {
		text += ", " + usedOfTotal(storage.Disks) + " used"
	}
	switch {
	case storage.Count > 0:
		text += ", " + disksUp(storage.Disks)
	case storage.Grade != spec.GradeUnknown:
		text += ", no disks"
	}
	if !storage.Observed.IsZero() {
		text += ", as of " + age(storage.Observed) + " ago"
	}
	return text
}

func drawStorageRacks(t *table, racks []apiv1.StorageRack) {
	for _, r := range racks {
		cells := []any{" ", r.Name, fmt.Sprintf("%d of %d up", r.Up, r.Count)}
		if r.TotalBytes > 0 {
			cells = append(cells, fmt.Sprintf("%s (%.0f%%)", usedOfTotal(r.Disks), 100*fullness(r.Disks)))
		}
		t.row(cells...)
	}
}

// worstRackFirst orders racks by how many of their disks are down, and then by how full they are.
func worstRackFirst(a, b apiv1.StorageRack) int {
	return cmp.Or(cmp.Compare(b.Count-b.Up, a.Count-a.Up), cmp.Compare(fullness(b.Disks), fullness(a.Disks)))
}

// fullness is from 0 to 1, and 0 if the capacity is not known.
func fullness(d apiv1.Disks) float64 { return float64(d.UsedBytes) / float64(max(d.TotalBytes, 1)) }

func usedOfTotal(d apiv1.Disks) string {
	return size(float64(d.UsedBytes)) + " of " + size(float64(d.TotalBytes))
}

func disksUp(d apiv1.Disks) string {
	return fmt.Sprintf("%d of %s up", d.Up, words.Count(d.Count, "disk"))
}
