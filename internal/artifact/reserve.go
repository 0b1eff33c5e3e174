package artifact

import (
	"errors"
	"fmt"
	"io"
)

// ErrNoRoom means that storing an artifact would use space that is reserved for Raft.
var ErrNoRoom = errors.New("there is no room for the artifact")

// checkRoom returns ErrNoRoom if writing that many bytes would leave less than the reserve free.
func (f *Folder) checkRoom(bytes int64) error {
	space, err := f.statDisk(f.dir)
	// A file system with no fixed size, such as ramfs, reports none.
	if err != nil || space.Size == 0 || space.Free-bytes >= space.Reserve() {
		return err
	}
	return fmt.Errorf("%w: %d MiB have to stay free for Raft in %s; free some space there, or grow its file system", ErrNoRoom, space.Reserve()>>20, f.dir)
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
