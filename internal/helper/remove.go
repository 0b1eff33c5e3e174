package helper

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// queueRemovals returns the jobs of the daemons that are on the host, and queues their stops.
func (b *batch) queueRemovals(ctx context.Context, removals []wire.Removal) (leaving []*job) {
	for _, r := range removals {
		switch m, err := b.readManifest(r.Daemon); {
		case err != nil:
			b.job(r.Daemon).failIf("read its manifest", err)
		case m.found && !m.IsOf(b.hello.Cluster, r.ID):
			b.namesakes[r.Daemon] = true
		case m.found || b.supervisor.knows(r.Daemon):
			j := b.job(r.Daemon)
			b.signalHook(ctx, r.Daemon, m, syscall.SIGTERM)
			b.stopLater(j)
			leaving = append(leaving, j)
		default:
			// An install or a removal may have been cut short with no manifest. Anything else in the folder is not ours.
			for _, file := range []string{manifestFile + stagedSuffix, bornFile, wire.OwnFolder, "."} {
				_ = b.daemons.Remove(path.Join(r.Daemon, file))
			}
		}
	}
	return leaving
}

// deleteDaemons follows their stops.
func (b *batch) deleteDaemons(leaving []*job) {
	if len(leaving) == 0 {
		return
	}
	const step = "delete its files"
	runFiles, listErr := b.runFilesByDaemon()
	mounts, mountsErr := readMounts()
	for _, j := range leaving {
		j.failIf(step, errors.Join(listErr, mountsErr))
		j.try(step, func() error { return mounts.refuseAtOrBelow(b.realFolder(j.name)) })
		j.try(step, func() error { return b.supervisor.forget(j.name) })
	}
	// Units may be on another file system. One that outlasted a power cut would start its daemon on what is left of its files.
	forgotten := b.supervisor.syncChanges()
	for _, j := range leaving {
		j.failIf(step, forgotten)
		for _, file := range runFiles[j.name] {
			j.try(step, func() error { return unlessMissing(os.Remove(file)) })
		}
		j.try(step, func() error { return b.discardRoot(j.name) })
		j.try(step, func() error { return b.deleteFolder(j.name) })
	}
	synced := syncIn(b.daemons, ".")
	for _, j := range leaving {
		j.failIf(step, synced)
	}
}

// realFolder is a daemon's folder as the table of mounts has it.
func (b *batch) realFolder(name string) string {
	daemons, _ := filepath.EvalSymlinks(b.path("daemons")) // it has just been opened
	return path.Join(daemons, name)
}

func (b *batch) runFilesByDaemon() (map[string][]string, error) {
	names, err := listFolder(b.path("run"))
	files := map[string][]string{}
	for _, name := range names {
		daemon, _, _ := strings.Cut(name, ":")
		files[daemon] = append(files[daemon], b.path("run", name))
	}
	return files, err
}

// deleteFolder deletes the manifest last, so that a removal which is cut short is tried again.
func (b *batch) deleteFolder(name string) error {
	if info, err := b.daemons.Lstat(name); err == nil && info.IsDir() {
		if err := deleteAllBut(b.daemons, name, wire.OwnFolder); err != nil {
			return err
		}
		if err := unlessMissing(deleteAllBut(b.daemons, path.Join(name, wire.OwnFolder), path.Base(manifestFile))); err != nil {
			return err
		}
	}
	return b.daemons.RemoveAll(name)
}

func deleteAllBut(root *os.Root, folder, spared string) error {
	entries, err := entriesIn(root, folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.Name() == spared {
			continue
		}
		if err := root.RemoveAll(path.Join(folder, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

// entriesIn is not fs.ReadDir, which refuses names that are not UTF-8.
func entriesIn(root *os.Root, folder string) ([]os.DirEntry, error) {
	opened, err := root.Open(folder)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	return opened.ReadDir(-1)
}

// disposeAll leaves alone the data of a namesake that has taken a removed daemon's place.
func (b *batch) disposeAll(disposals []wire.Disposal) {
	for _, d := range disposals {
		dispose := func() error { return b.disposeData(d) }
		switch j := b.job(d.Daemon); {
		case b.namesakes[d.Daemon]:
		case d.Purge:
			j.try("delete the data", dispose)
		case d.Aside != "":
			j.try("set the data aside", dispose)
		case j.going():
			_ = dispose() // at worst, an empty folder stays
		}
	}
}
