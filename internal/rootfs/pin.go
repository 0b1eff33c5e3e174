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

// The bits of a mode that let anyone but the owner write, and all those of the group.
const (
	writableByOthers = 0o022
	groupBits        = 0o070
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

func pinEntry(entry string, user User) error {
	folder, err := os.Lstat(path.Dir(entry))
	if err != nil || !user.owns(folder) && folder.Mode()&writableByOthers == 0 {
		return err
	}
	return cmp.Or(takeOver(path.Dir(entry), user), takeOver(entry, user))
}

// takeOver leaves the user its rights in a folder, through its group. As in /tmp, it may then rename only what it owns there.
func takeOver(file string, user User) error {
	info, err := os.Lstat(file)
	if err != nil {
		return err
	}
	mode := info.Mode()
	if user.owns(info) {
		mode = mode&^groupBits | mode>>3&groupBits
		err = os.Lchown(file, 0, user.GID)
	}
	if err != nil || !info.IsDir() || mode&writableByOthers == 0 {
		return err
	}
	return os.Chmod(file, mode|fs.ModeSticky)
}

func (u User) owns(file fs.FileInfo) bool { return int(file.Sys().(*syscall.Stat_t).Uid) == u.UID }
