package helper

import (
	"fmt"
	"slices"

	"github.com/moby/sys/mountinfo"

	"github.com/orchd/orchd/internal/helper/hostrules"
)

// mounts are the host's mount points. A device number would not tell a bind mount from the disk around it.
type mounts []string

func readMounts() (mounts, error) {
	table, err := mountinfo.GetMounts(nil)
	points := make(mounts, len(table))
	for i, mount := range table {
		points[i] = mount.Mountpoint
	}
	return points, err
}

func (m mounts) refuse(inTheWay func(point string) bool) error {
	if at := slices.IndexFunc(m, inTheWay); at >= 0 {
		return fmt.Errorf("%s is a mount, which orchd does not cross; unmount it first", m[at])
	}
	return nil
}

// These take a path with no links.

func (m mounts) refuseBelow(folder string) error {
	return m.refuse(func(point string) bool { return hostrules.IsBelow(point, folder) })
}

func (m mounts) refuseAtOrBelow(folder string) error {
	return m.refuse(func(point string) bool { return point == folder || hostrules.IsBelow(point, folder) })
}
