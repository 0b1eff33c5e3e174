package cli

import (
	"fmt"
	"strings"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/quantity"
)

// factCells are a host's in a wide list.
func factCells(f *apiv1.Facts) []any {
	if f == nil {
		return []any{"", "", "", "", ""}
	}
	return []any{strings.TrimSpace(f.OSID + " " + f.OSVersion), f.Arch, f.CPUs, size(float64(f.Memory)), len(f.Disks)}
}

func drawFacts(t *table, f *apiv1.Facts) {
	if f == nil {
		return
	}
	t.row("os", f.OS)
	t.row("kernel", f.Kernel)
	t.row("arch", f.Arch)
	t.row("cpus", f.CPUs)
	t.row("memory", size(float64(f.Memory)))
	for _, disk := range f.Disks {
		kind := "ssd"
		if disk.Rotational {
			kind = "hdd"
		}
		t.row("disk", strings.TrimSpace(strings.Join([]string{disk.Path, size(float64(disk.Size)), kind, disk.Model}, " ")))
	}
}

// resourcesCell is one word, such as 1.5cpu,28G.
func resourcesCell(free *apiv1.Resources) string {
	if free == nil {
		return ""
	}
	return fmt.Sprintf("%gcpu,%s", free.CPU, quantity.Bytes(free.Memory).Rounded())
}

func drawResources(t *table, h apiv1.Host) {
	t.row("capacity", resourcesCell(h.Capacity))
	t.row("reserved", resourcesCell(&h.Reserved))
	t.row("free", resourcesCell(h.Free))
}
