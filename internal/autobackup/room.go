package autobackup

import (
	"context"
	"fmt"
	"os"

	"github.com/orchd/orchd/internal/diskspace"
	"github.com/orchd/orchd/internal/quantity"
)

const (
	// writeSize is how much is written for each look at the free space.
	writeSize = 1 << 20
	// syncEvery bounds the unwritten pages behind which a sync of Raft's log may have to wait.
	syncEvery = 16 << 20
)

// reserve is what backups leave free. It is twice what artifacts do, so that backups give way before uploads are refused.
func reserve(space diskspace.Space) int64 { return 2 * space.Reserve() }

// checkRoom fails if writing that many bytes would leave less than the reserve free.
func (f folder) checkRoom(bytes int64) error {
	space, err := f.statDisk(f.dir)
	if err != nil || space.Size == 0 || space.Free-bytes >= reserve(space) {
		return err
	}
	return fmt.Errorf("there is no room in %s: %s are to be written, %s are free, and %s have to stay free; free some space there, or set backup_dir",
		f.dir, quantity.Bytes(bytes).Rounded(), quantity.Bytes(space.Free).Rounded(), quantity.Bytes(reserve(space)).Rounded())
}

// carefulWriter writes a large file beside Raft's log. It checks the room each time, since others use the disk too.
type carefulWriter struct {
	ctx      context.Context
	folder   folder
	file     *os.File
	unsynced int
}

func (w *carefulWriter) Write(data []byte) (int, error) {
	if w.ctx.Err() != nil {
		return 0, context.Cause(w.ctx)
	}
	if err := w.folder.checkRoom(int64(len(data))); err != nil {
		return 0, err
	}
	n, err := w.file.Write(data)
	w.unsynced += n
	if err == nil && w.unsynced >= syncEvery {
		w.unsynced = 0
		err = w.file.Sync()
	}
	return n, err
}
