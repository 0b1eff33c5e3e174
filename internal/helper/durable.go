package helper

import (
	"errors"
	"os"
	"path"
	"syscall"

	"golang.org/x/sys/unix"
)

// fsync and syncfs are variables so that tests can look at the disk wherever a power cut could leave it.
var (
	fsync  = (*os.File).Sync
	syncfs = unix.Syncfs
)

// The rest return once what they have written would outlast a power cut.

func syncAndClose(file *os.File) error { return errors.Join(fsync(file), file.Close()) }

func syncFolder(folder string) error {
	opened, err := os.Open(folder)
	if err != nil {
		return err
	}
	return syncAndClose(opened)
}

// syncIn does not hang on a pipe that a daemon has put in the file's place.
func syncIn(root *os.Root, name string) error {
	opened, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	return syncAndClose(opened)
}

func writeSynced(file string, flags int, text string) error {
	opened, err := os.OpenFile(file, os.O_WRONLY|flags, 0o644) //nolint:gosec // these records hold no secret
	if err != nil {
		return err
	}
	_, err = opened.WriteString(text)
	return errors.Join(err, syncAndClose(opened))
}

// overwrite writes over the start of a file that is there.
func overwrite(file, text string) error { return writeSynced(file, 0, text) }

// replace gives a file its new text whole or not at all, by way of another in the same folder.
func replace(file, temporary, text string) error {
	if err := writeSynced(temporary, os.O_CREATE|os.O_TRUNC, text); err != nil {
		return err
	}
	if err := os.Rename(temporary, file); err != nil {
		return err
	}
	return syncFolder(path.Dir(file))
}

// removeSynced deletes a file, unless it is not there.
func removeSynced(file string) error {
	if err := os.Remove(file); err != nil {
		return unlessMissing(err)
	}
	return syncFolder(path.Dir(file))
}

// syncFileSystem costs one call, however many files have been written.
func syncFileSystem(root *os.Root) error {
	folder, err := root.Open(".")
	if err != nil {
		return err
	}
	defer folder.Close()
	return syncfs(int(folder.Fd()))
}
