package helper

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// layout names what is in orchd's folder. docs/on-a-host.md describes it. Hosts already have these files, so the names stay.
type layout struct{ dir string }

func (l layout) path(parts ...string) string { return path.Join(l.dir, path.Join(parts...)) }

// inDaemon is a path in a daemon's folder, or with no file, the folder.
func (l layout) inDaemon(name string, file ...string) string {
	return l.path("daemons", name, path.Join(file...))
}

// runFile is one of the files that say how a daemon's process is doing, such as "pid".
func (l layout) runFile(name, kind string) string { return l.path("run", name+":"+kind) }

// orchd's own files in a daemon's folder, other than those that the leader sends.
const (
	manifestFile = wire.OwnFolder + "/manifest"
	// sumsFile says what was written, to find changes. pathsFile lists what the next install clears away.
	sumsFile  = wire.OwnFolder + "/sums"
	pathsFile = wire.OwnFolder + "/paths"
	// startedInputsFile has the inputs of the process whose environment is in wire.StartedEnvFile.
	startedInputsFile = wire.OwnFolder + "/inputs.started"
	// A confined daemon has its rights, and the lines of its unit that a hook's has too.
	rightsFile  = wire.OwnFolder + "/rights"
	sandboxFile = wire.OwnFolder + "/sandbox"
	// bornFile has the time from which the journal is this daemon's.
	bornFile     = wire.OwnFolder + "/born"
	unpackFolder = wire.OwnFolder + "/unpacked"
)

// exists does not follow a link.
func exists(file string) bool {
	_, err := os.Lstat(file)
	return err == nil
}

// readText returns a small file without the space around it, or "" if it cannot be read.
func readText(file string) string {
	text, _ := os.ReadFile(file) //nolint:gosec // the helper may read any file of its host
	return strings.TrimSpace(string(text))
}

// listFolder returns the names in a folder, in order. One that is not there has none.
func listFolder(folder string) ([]string, error) {
	entries, err := os.ReadDir(folder)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, unlessMissing(err)
}

// unlessMissing drops the error for a file that is not there.
func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// unlessPresent drops the error for a file that is there already.
func unlessPresent(err error) error {
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}
