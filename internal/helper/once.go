package helper

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"syscall"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// writeOnceFiles puts in the data folder those that are not there. That folder is the daemon's, which may have
// put links in it. So nothing is opened that exists already, and no path can leave the folder.
func (b *batch) writeOnceFiles(ctx context.Context, in *install) {
	for _, f := range in.OnceFiles {
		in.try("write "+f.Path+" in the data folder", func() error {
			owner, err := b.ownerOf(ctx, in, f.Owner)
			if err != nil {
				return err
			}
			return writeOnce(b.dataFolderOf(in), f, owner)
		})
	}
}

func writeOnce(dataFolder string, f wire.File, owner *account) error {
	place, err := openPlace(dataFolder, false)
	if err != nil {
		return err
	}
	defer place.close()
	folder, err := openBelow(place.parent, place.leaf)
	if err != nil {
		return err
	}
	data := staging{root: folder}
	defer data.close()
	if _, err := folder.Lstat(f.Path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, above := range foldersOf(path.Dir(f.Path)) {
		if err := makeFolderFor(folder, above, owner); err != nil {
			return err
		}
	}
	if err := data.stage(f.Path, bytes.NewReader(f.Content), f.Mode, owner); err != nil {
		return err
	}
	return data.publish()
}

// makeFolderFor leaves one that is there as it is.
func makeFolderFor(root *os.Root, name string, owner *account) error {
	if err := root.Mkdir(name, 0o755); err != nil || owner == nil {
		return unlessPresent(err)
	}
	made, err := root.OpenFile(name, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer made.Close()
	return made.Chown(owner.uid, owner.gid)
}
