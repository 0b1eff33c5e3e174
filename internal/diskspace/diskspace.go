// Package diskspace says how much of a server's file system may be used.
package diskspace

import (
	"fmt"
	"syscall"
)

// Raft's log shares a file system with larger files, and a server that cannot write its log has to exit.
// So those leave a tenth of that file system free, within these bounds.
const (
	MinReserve = 32 << 20
	MaxReserve = 1 << 30
)

// Space is a file system's size and what is free of it, in bytes. One with no fixed size, such as ramfs, has Size 0.
type Space struct{ Size, Free int64 }

// Reserve is how many bytes have to stay free for Raft.
func (s Space) Reserve() int64 { return min(max(s.Size/10, MinReserve), MaxReserve) }

// Of returns the space of the file system that has the folder.
func Of(dir string) (Space, error) {
	var stat syscall.Statfs_t
	if err := syscall.Statfs(dir, &stat); err != nil {
		return Space{}, fmt.Errorf("find the free space of %s: %w", dir, err)
	}
	block := int64(stat.Bsize)                                                            //nolint:unconvert // its type depends on the system
	return Space{Size: int64(stat.Blocks) * block, Free: int64(stat.Bavail) * block}, nil //nolint:gosec // no disk has 8 EiB
}
