package helper

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// unpack works apart from the daemon's files first, so that a bad archive changes none of them.
// The host's own tar does it, since that knows each kind of compression that the host has.
func (in *install) unpack(ctx context.Context, archive, into string) error {
	root := in.folder.root
	if err := errors.Join(root.RemoveAll(unpackFolder), root.Mkdir(unpackFolder, 0o700)); err != nil {
		return err
	}
	apart := path.Join(root.Name(), unpackFolder)
	if _, err := output(ctx, changeLimit, "tar", "-x", "--no-same-owner", "--no-same-permissions", "-f", archive, "-C", apart); err != nil {
		return err
	}
	entries, err := listUnpacked(root, ".")
	if err != nil {
		return err
	}
	var paths []string
	for _, entry := range entries {
		if !strings.Contains(entry.name, "/") && strings.HasPrefix(entry.name, wire.OwnFolder) {
			return fmt.Errorf("the archive has %s, which is orchd's own", entry.name)
		}
		paths = append(paths, path.Join(into, entry.name))
	}
	if err := in.notePaths(paths); err != nil {
		return err
	}
	if in.canStart() {
		// A repair replaces files that a boot would use, so their content has to be on the disk first.
		if err := syncFileSystem(root); err != nil {
			return err
		}
	}
	for _, entry := range entries {
		if err := entry.move(root, into); err != nil {
			return fmt.Errorf("%s: %w", entry.name, err)
		}
	}
	return errors.Join(root.RemoveAll(unpackFolder), syncFileSystem(root))
}

// unpacked is a file or folder from an archive, by its path in that.
type unpacked struct {
	name string
	mode fs.FileMode
}

// listUnpacked lists each folder before what is in it. It lets the owner write to everything, so that it can be deleted later.
func listUnpacked(root *os.Root, folder string) (all []unpacked, err error) {
	if err := root.Chmod(path.Join(unpackFolder, folder), 0o700); err != nil {
		return nil, err
	}
	entries, err := entriesIn(root, path.Join(unpackFolder, folder))
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		info, err := root.Lstat(path.Join(unpackFolder, name))
		if err != nil {
			return nil, err
		}
		all = append(all, unpacked{name, info.Mode() | 0o200})
		var below []unpacked
		switch {
		case info.IsDir():
			below, err = listUnpacked(root, name)
		case info.Mode().IsRegular() && info.Mode()&0o200 == 0:
			err = root.Chmod(path.Join(unpackFolder, name), info.Mode()|0o200)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, below...)
	}
	return all, nil
}

// move merges a folder with one that is there, and replaces a file.
func (u unpacked) move(root *os.Root, into string) error {
	target := path.Join(into, u.name)
	if u.mode.IsDir() {
		return makeFolder(root, target, u.mode.Perm()|0o700)
	}
	return root.Rename(path.Join(unpackFolder, u.name), target)
}
