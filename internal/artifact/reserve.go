package artifact

import (
	"errors"
	"fmt"
	"io"
	"syscall"
)

// Raft's log shares a file system with the artifacts, and a server that cannot write its log has to exit.
// So artifacts leave a tenth of that file system free, within these bounds.
const (
	minReserve = 32 << 20
	maxReserve = 1 << 30
)

// ErrNoRoom means that storing an artifact would use space that is reserved for Raft.
var ErrNoRoom = errors.New("there is no room for the artifact")

// diskSpace is a file system's size and what is free of it, in bytes.
type diskSpace struct{ size, free int64 }

func (s diskSpace) reserve() int64 { return min(max(s.size/10, minReserve), maxReserve) }

func statDisk(dir string) (diskSpace, error) {
	var stat syscall.Statfs_t
	if err := syscall.Statfs(dir, &stat); err != nil {
		return diskSpace{}, fmt.Errorf("find the free space of %s: %w", dir, err)
	}
	block := int64(stat.Bsize)                                                                //nolint:unconvert // its type depends on the system
	return diskSpace{size: int64(stat.Blocks) * block, free: int64(stat.Bavail) * block}, nil //nolint:gosec // no disk has 8 EiB
}

// checkRoom returns ErrNoRoom if writing that many bytes would leave less than the reserve free.
func (f *Folder) checkRoom(bytes int64) error {
	space, err := f.statDisk(f.dir)
	// A file system with no fixed size, such as ramfs, reports none.
	if err != nil || space.size == 0 || space.free-bytes >= space.reserve() {
		return err
	}
	return fmt.Errorf("%w: %d MiB have to stay free for Raft in %s; free some space there, or grow its file system", ErrNoRoom, space.reserve()>>20, f.dir)
}

// reservingWriter checks before each write, since an upload's size is not known ahead and others use the disk too.
type reservingWriter struct {
	folder *Folder
	file   io.Writer
}

func (w reservingWriter) Write(data []byte) (int, error) {
	w.folder.writing.Lock()
	defer w.folder.writing.Unlock()
	if err := w.folder.checkRoom(int64(len(data))); err != nil {
		return 0, err
	}
	return w.file.Write(data)
}
