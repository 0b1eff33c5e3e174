package helper

import (
	"errors"
	"io"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"
)

// stagedSuffix marks a file that is not in its place yet.
const stagedSuffix = ".orchd-new"

// staging replaces files in one folder, so that each has its old content or its new, also after a power cut.
type staging struct {
	root *os.Root
	// inPlace is set for a folder that nothing uses yet, whose files need no temporary names.
	inPlace bool
	// staged are the files that have yet to be published, and unsynced those of them whose content may not be on the disk.
	staged, unsynced []string
}

func (s *staging) temporary(name string) string {
	if s.inPlace {
		return name
	}
	return name + stagedSuffix
}

// stage writes a file for publish. Nobody else can read it before it has its owner and mode.
func (s *staging) stage(name string, content io.Reader, mode uint32, owner *account) error {
	temporary := s.temporary(name)
	if err := unlessMissing(s.root.Remove(temporary)); err != nil {
		return err
	}
	file, err := s.root.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	s.add(name)
	return errors.Join(fill(file, content, mode, owner), file.Close())
}

// add counts a file that is being written under its temporary name as staged.
func (s *staging) add(name string) {
	if !slices.Contains(s.staged, name) {
		s.staged = append(s.staged, name)
	}
	s.unsynced = append(s.unsynced, name)
}

func fill(file *os.File, content io.Reader, mode uint32, owner *account) error {
	if _, err := io.Copy(file, content); err != nil {
		return err
	}
	if owner != nil {
		if err := file.Chown(owner.uid, owner.gid); err != nil {
			return err
		}
	}
	// With every file on its way to the disk, their syncs share one commit of the journal. This is only a hint.
	_ = unix.SyncFileRange(int(file.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE)
	return unix.Fchmod(int(file.Fd()), mode)
}

// sync puts the staged files' content on the disk.
func (s *staging) sync() error {
	for _, name := range s.unsynced {
		if err := syncIn(s.root, s.temporary(name)); err != nil {
			return err
		}
	}
	s.unsynced = nil
	return nil
}

// publish syncs the staged files, and then gives them their names in the order in which they were staged.
func (s *staging) publish() error { return s.publishAllBut("") }

// publishAllBut leaves one file staged, for the next publish.
func (s *staging) publishAllBut(later string) error {
	if err := s.sync(); err != nil {
		return err
	}
	var folders []string
	for _, name := range s.staged {
		if name == later {
			continue
		}
		folders = append(folders, foldersOf(path.Dir(name))...)
		if s.inPlace {
			continue
		}
		if err := s.root.Rename(s.temporary(name), name); err != nil {
			return err
		}
	}
	s.staged = slices.DeleteFunc(s.staged, func(name string) bool { return name != later })
	slices.Sort(folders)
	for _, folder := range append(slices.Compact(folders), ".") {
		if err := syncIn(s.root, folder); err != nil {
			return err
		}
	}
	return nil
}

// close deletes what has been staged and not published.
func (s *staging) close() {
	for _, name := range s.staged {
		_ = s.root.Remove(s.temporary(name)) // the next install replaces it anyway
	}
	s.root.Close()
}

// foldersOf lists a relative path and the folders above it, from the top.
func foldersOf(folder string) []string {
	if folder == "." {
		return nil
	}
	return append(foldersOf(path.Dir(folder)), folder)
}
