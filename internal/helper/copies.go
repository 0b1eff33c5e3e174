package helper

import (
	"os"
	"path"
	"strings"
	"time"
)

// The helper is stored as FOLDER/HASH/orchd-host, and arrives as FOLDER/new.PID.

const (
	hashLength = 64
	// An upload that has not grown for abandonedAfter has lost its session.
	abandonedAfter = 10 * time.Minute
)

// ownCopy returns where this program is stored. It is not found if it was started from anywhere else.
func ownCopy() (folder, hash string, found bool) {
	program, err := os.Executable()
	folder, hash = path.Split(path.Dir(program))
	return folder, hash, err == nil && isHash(hash)
}

func isHash(name string) bool {
	return len(name) == hashLength && strings.Trim(name, "0123456789abcdef") == ""
}

// pruneCopies deletes other builds and abandoned uploads. What it cannot delete does no harm.
func pruneCopies() {
	folder, own, found := ownCopy()
	if !found {
		return
	}
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		info, err := entry.Info()
		abandoned := err == nil && strings.HasPrefix(entry.Name(), "new.") && time.Since(info.ModTime()) > abandonedAfter
		if abandoned || isHash(entry.Name()) && entry.Name() != own {
			_ = os.RemoveAll(path.Join(folder, entry.Name()))
		}
	}
}

// deleteOwnCopy also takes away the folder that held it, if that is then empty.
func deleteOwnCopy() {
	if folder, own, found := ownCopy(); found {
		_ = os.RemoveAll(path.Join(folder, own))
		_ = os.Remove(folder)
	}
}
