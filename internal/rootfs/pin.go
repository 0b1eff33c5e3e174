//go:build linux

package rootfs

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"syscall"
)

// User is one of an image's, other than root.
type User struct{ UID, GID int }

// Bits of a file's mode.
const (
	ownerBits          = 0o700
	groupBits          = 0o070
	groupOrOthersWrite = 0o022
)

// Pin makes a folder to mount on, and keeps the user from changing where its name leads. A mount point cannot be renamed,
// but a folder or link on the way to it can. So each of those that the user could replace becomes root's, and so does the folder that has it.
func (r Root) Pin(name string, user User) error {
	point, err := r.Resolve(name)
	if err := cmp.Or(err, r.MakeFolder(name)); err != nil {
		return err
	}
	for _, way := range []string{name, r.Name(point)} {
		for way = path.Join("/", way); way != "/"; way = path.Dir(way) {
			entry, err := r.place(way)
			if err == nil && entry != point {
				err = pinEntry(entry, user)
			}
			if err != nil {
				return explain(err)
			}
		}
	}
	return nil
}

// pinEntry takes over an entry and its folder, if the user might write in that folder.
func pinEntry(entry string, user User) error {
	folder, err := os.Lstat(path.Dir(entry))
	if err != nil {
		return err
	}
	mightWrite := user.owns(folder) || folder.Mode()&groupOrOthersWrite != 0
	if !mightWrite {
		return nil
	}
	return cmp.Or(takeOver(path.Dir(entry), user), takeOver(entry, user))
}

// takeOver gives a file of the user's to root, and the user's rights in it to the user's group.
// A folder that others can write becomes sticky, so that, as in /tmp, the user may rename only what it owns there.
func takeOver(file string, user User) error {
	info, err := os.Lstat(file)
	if err != nil {
		return err
	}
	mode := info.Mode()
	if user.owns(info) {
		ownersAsGroups := (mode & ownerBits) >> 3
		mode = mode&^groupBits | ownersAsGroups
		err = os.Lchown(file, 0, user.GID)
	}
	if err != nil || !info.IsDir() || mode&groupOrOthersWrite == 0 {
		return err
	}
	return os.Chmod(file, mode|fs.ModeSticky)
}

func (u User) owns(file fs.FileInfo) bool { return int(file.Sys().(*syscall.Stat_t).Uid) == u.UID }
