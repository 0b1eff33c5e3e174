package helper

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"

	"github.com/orchd/orchd/internal/helper/hostrules"
	"github.com/orchd/orchd/internal/hostapi/wire"
)

const useBindMount = "use a bind mount"

// claimDataFolder records the folder as the member's, and makes it. With a user, it makes sure that the folder can be given to that.
func (h *host) claimDataFolder(claim wire.DataClaim, user *account) error {
	switch state := h.folders.stateOf(claim.Path); {
	case state == "":
		return fmt.Errorf("%s does not answer", claim.Path)
	case state == wire.FolderMissing && claim.Need == wire.RecordOnly:
		return nil
	case !claim.Need.IsMetBy(state):
		return fmt.Errorf("its data in %s is missing", claim.Path)
	}
	place, err := openPlace(claim.Path, true)
	if err != nil {
		return err
	}
	defer place.close()
	if err := h.checkClaim(claim.DataFolder, place); err != nil {
		return err
	}
	if err := h.recordOwner(claim.Owner, place.realPath); err != nil {
		return err
	}
	if info := place.lstat(); info == nil || !info.IsDir() {
		if err := cmp.Or(place.parent.Mkdir(place.leaf, 0o700), syncIn(place.parent, ".")); err != nil {
			return err
		}
	}
	if user == nil || belongsTo(place.lstat(), *user) {
		return nil
	}
	return refuseMountsBelow(place.realPath)
}

// checkClaim passes a folder that is the member's, or has nothing in it.
func (h *host) checkClaim(folder wire.DataFolder, place dataPlace) error {
	if err := place.refuseLink(useBindMount); err != nil {
		return err
	}
	if h.isMembers(folder, place) {
		return h.refuseOthers(folder.Owner, place.realPath)
	}
	if err := h.refuseOthersNearby(folder.Owner, place.realPath); err != nil {
		return err
	}
	own, err := filepath.EvalSymlinks(h.dir)
	if err != nil {
		own = h.dir // it has yet to be made
	}
	if hostrules.IsBelow(place.realPath, own) && path.Dir(place.realPath) != path.Join(own, "data") {
		return fmt.Errorf("%s is inside %s, which is orchd's own", place.realPath, own)
	}
	if state := h.folders.stateOf(place.realPath); state != wire.FolderMissing && state != wire.FolderEmpty {
		return fmt.Errorf("%s %w", place.realPath, hostrules.ErrOccupied)
	}
	return nil
}

func (h *host) isMembers(folder wire.DataFolder, place dataPlace) bool {
	return folder.Known || h.isRecorded(folder.Owner, place.realPath)
}

func belongsTo(info fs.FileInfo, user account) bool {
	return info != nil && int(info.Sys().(*syscall.Stat_t).Uid) == user.uid
}

func refuseMountsBelow(realPath string) error {
	mounts, err := readMounts()
	return cmp.Or(err, mounts.refuseBelow(realPath))
}

// giveData changes no folder that belongs to the user already.
func giveData(folder string, user account) error {
	place, err := openPlace(folder, false)
	if err != nil {
		return err
	}
	defer place.close()
	if err := place.refuseLink(useBindMount); err != nil || belongsTo(place.lstat(), user) {
		return err
	}
	if err := refuseMountsBelow(place.realPath); err != nil {
		return err
	}
	return giveTree(place.parent, place.leaf, user)
}

// giveTree changes the folder itself last, so that work which is cut short is done again.
func giveTree(parent *os.Root, name string, user account) error {
	folder, err := openBelow(parent, name)
	if err != nil {
		return err
	}
	defer folder.Close()
	entries, err := entriesIn(folder, ".")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.IsDir() {
			err = giveTree(folder, entry.Name(), user)
		} else {
			err = folder.Lchown(entry.Name(), user.uid, user.gid)
		}
		if err != nil {
			return err
		}
	}
	return folder.Chown(".", user.uid, user.gid)
}

func (h *host) checkPurge(owner string, place dataPlace) error {
	mounts, err := readMounts()
	return cmp.Or(place.refuseLink("delete it by hand"), h.refuseOthersNearby(owner, place.realPath), err, mounts.refuseAtOrBelow(place.realPath))
}

// disposeData leaves alone a folder that was never the member's.
func (h *host) disposeData(d wire.Disposal) error {
	place, err := openPlace(d.Path, false)
	if errors.Is(err, errNoParent) {
		return h.forgetOwner(d.Owner, d.Path)
	}
	if err != nil {
		return err
	}
	defer place.close()
	if !h.isMembers(d.DataFolder, place) {
		return nil
	}
	if err := h.disposeFolder(d, place); err != nil {
		return err
	}
	// Data that a power cut brought back would have no owner, and the leader would not ask again.
	if err := syncIn(place.parent, "."); err != nil {
		return err
	}
	return h.forgetOwner(d.Owner, place.realPath)
}

func (h *host) disposeFolder(d wire.Disposal, place dataPlace) error {
	switch info := place.lstat(); {
	case d.Purge:
		return h.purge(d.Owner, place)
	case info == nil:
	case d.Aside != "":
		if err := h.refuseOthersNearby(d.Owner, place.realPath); err != nil {
			return err
		}
		return place.parent.Rename(place.leaf, d.Aside)
	case info.IsDir():
		_ = place.parent.Remove(place.leaf) // it stays if it has files
	}
	return nil
}

// purgedSuffix marks a data folder that is being deleted.
const purgedSuffix = ".orchd-purged"

// purge renames the folder before it deletes anything, so that no member ever finds a part of its data in its place.
func (h *host) purge(owner string, place dataPlace) error {
	doomed := dataPlace{parent: place.parent, leaf: place.leaf + purgedSuffix, realPath: place.realPath + purgedSuffix}
	// A purge that was cut short has left this.
	if doomed.lstat() != nil {
		if err := h.checkPurge(owner, doomed); err != nil {
			return err
		}
		if err := place.parent.RemoveAll(doomed.leaf); err != nil {
			return err
		}
	}
	if place.lstat() == nil {
		return nil
	}
	if err := h.checkPurge(owner, place); err != nil {
		return err
	}
	switch err := place.parent.Rename(place.leaf, doomed.leaf); {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		// The disk has no room even for the name, and a purge is the way to make some.
		return place.parent.RemoveAll(place.leaf)
	case err != nil:
		return err
	}
	if err := syncIn(place.parent, "."); err != nil {
		return err
	}
	return place.parent.RemoveAll(doomed.leaf)
}

// inspectData changes nothing.
func (h *host) inspectData(queries []wire.DataQuery) []wire.Obstacle {
	return hostrules.Obstacles(queries, h.inspect, exists)
}

func (h *host) inspect(query wire.DataQuery) error {
	place, err := openPlace(query.Path, false)
	if errors.Is(err, errNoParent) {
		return nil
	}
	if err != nil {
		return err
	}
	defer place.close()
	switch {
	case !query.Purge:
		return h.checkClaim(query.DataFolder, place)
	case h.isMembers(query.DataFolder, place):
		return h.checkPurge(query.Owner, place)
	}
	return nil
}
