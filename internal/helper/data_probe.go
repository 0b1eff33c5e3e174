package helper

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// diskWait is how long a disk may take to say what a folder holds.
const diskWait = 5 * time.Second

// folderProbes keeps at most one thread waiting for each folder, since a call on a dead disk cannot be interrupted.
type folderProbes struct{ probing singleflight.Group }

func (p *folderProbes) begin(folder string) <-chan singleflight.Result {
	return p.probing.DoChan(folder, func() (any, error) { return probeFolder(folder), nil })
}

func awaitProbe(answer <-chan singleflight.Result, deadline time.Time) wire.FolderState {
	if len(answer) == 0 {
		select {
		case result := <-answer:
			return result.Val.(wire.FolderState)
		case <-time.After(time.Until(deadline)):
			return ""
		}
	}
	return (<-answer).Val.(wire.FolderState)
}

func (p *folderProbes) stateOf(folder string) wire.FolderState {
	return awaitProbe(p.begin(folder), time.Now().Add(diskWait))
}

// statesOf takes the folders by daemon, and probes them all at once.
func (p *folderProbes) statesOf(folders map[string]string) (states []wire.Folder) {
	deadline := time.Now().Add(diskWait)
	answers := map[string]<-chan singleflight.Result{}
	for daemon, folder := range folders {
		answers[daemon] = p.begin(folder)
	}
	for _, daemon := range slices.Sorted(maps.Keys(answers)) {
		states = append(states, wire.Folder{Daemon: daemon, State: awaitProbe(answers[daemon], deadline)})
	}
	return states
}

// probeFolder does not count lost+found, with which a new file system comes.
func probeFolder(folder string) wire.FolderState {
	opened, err := os.OpenFile(folder, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ELOOP) {
		return wire.FolderMissing
	}
	if err != nil {
		return ""
	}
	defer opened.Close()
	names, err := opened.Readdirnames(2)
	switch {
	case slices.ContainsFunc(names, func(name string) bool { return name != "lost+found" }):
		return wire.FolderFilled
	case err == nil || errors.Is(err, io.EOF):
		return wire.FolderEmpty
	}
	return ""
}
