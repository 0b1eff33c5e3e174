package helper

import (
	"crypto/sha256"
	"fmt"
	"path"
	"syscall"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// Several files cannot be replaced in one step, and a power cut may fall between any two. A daemon cannot start without its
// run file, which is also its unit's condition. So that goes before the first of them changes, and comes back after the last.
// The leader sees a run file that is missing, and makes the install again.

// canStart reports whether a boot could start the daemon with the files that are in its folder.
func (in *install) canStart() bool {
	_, err := in.folder.root.Lstat(wire.RunFile)
	return err == nil
}

// removeRunFile lasts once wire.OwnFolder has been synced.
func (in *install) removeRunFile() error { return unlessMissing(in.folder.root.Remove(wire.RunFile)) }

// replaceFiles publishes what is staged in a folder that the daemon has had before.
func (in *install) replaceFiles() error {
	if !in.canStart() {
		// The run file follows the unit, together with the manifest.
		return in.folder.publishAllBut(wire.RunFile)
	}
	if !in.changesSeveralFiles() {
		return in.folder.publish()
	}
	// The daemon runs on, so the slow part comes before it loses its run file.
	if err := in.folder.sync(); err != nil {
		return err
	}
	if err := in.removeRunFile(); err != nil {
		return err
	}
	if err := syncIn(in.folder.root, wire.OwnFolder); err != nil {
		return err
	}
	if err := in.folder.publishAllBut(wire.RunFile); err != nil {
		return err
	}
	return in.folder.publish()
}

func (in *install) changesSeveralFiles() bool {
	var changed int
	for _, f := range in.Files {
		if !in.isInPlace(f) {
			changed++
		}
	}
	return changed > 1
}

// isInPlace reports whether a staged file has the content, mode and owner of the one that it replaces.
func (in *install) isInPlace(f wire.File) bool {
	current, err := in.folder.root.Lstat(f.Path)
	if err != nil {
		return false
	}
	staged, err := in.folder.root.Lstat(in.folder.temporary(f.Path))
	if err != nil {
		return false
	}
	sameOwner := current.Sys().(*syscall.Stat_t).Uid == staged.Sys().(*syscall.Stat_t).Uid
	if !sameOwner || current.Mode() != staged.Mode() || current.Size() != staged.Size() {
		return false
	}
	return hasHash(path.Join(in.folder.root.Name(), f.Path), fmt.Sprintf("%x", sha256.Sum256(f.Content)))
}
