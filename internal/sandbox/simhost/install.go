package simhost

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// clear takes away what earlier installs listed from a daemon that has been stopped, and leaves what that wrote itself.
// Without its run file, no boot starts it on a part of its files.
func (b *batch) clear(in *install) {
	u := b.unit(in.Daemon)
	if !in.Stop || in.unborn {
		return
	}
	b.try(in.Daemon, "write manifest", func() error { return u.putManifest(in.PartialManifest) })
	slices.Sort(u.listed)
	for _, name := range slices.Backward(append(u.listed, wire.StartedEnvFile, wire.RunFile)) {
		b.Files.remove(u.path(name))
	}
	u.listed = nil
}

// write ends with the manifest, which says that the rest has been done.
func (b *batch) write(in *install) {
	u := b.unit(in.Daemon)
	if !in.Stop && !in.unborn {
		b.try(in.Daemon, "keep the environment", u.keepStartedEnv)
	}
	b.try(in.Daemon, "make the folder", func() error { return b.Files.MkdirAll(u.path(wire.OwnFolder), 0o755) })
	if in.OwnData != "" {
		b.try(in.Daemon, "make the data folder", func() error { return b.Files.MkdirAll(u.path(in.OwnData), 0o700) })
	}
	if in.Unpack {
		u.listed = append(u.listed, in.listedPaths()...)
		for _, a := range in.Artifacts {
			b.copyArtifact(u, a)
		}
	}
	b.writeFiles(u, in)
	if in.ReloadSignal != "" && u.running != nil && b.going(in.Daemon) {
		u.running.main.signal(in.ReloadSignal)
	}
	b.try(in.Daemon, "write manifest", func() error { return u.putManifest(in.Manifest) })
	if !b.going(in.Daemon) {
		if in.unborn {
			b.Files.RemoveAll(u.dir)
		}
		return
	}
	u.written = u.writtenBy(in)
	// A job's unit is not started at a boot.
	if in.Start && (in.Attempt == nil || !u.systemd) {
		u.enabled, u.lastStart, u.pace = true, time.Time{}, 0
	}
	b.cfg.OnEvent(Event{Kind: Installed, Daemon: in.Daemon, ID: in.ID, Detail: u.dir})
}

// writeFiles replaces none if one has no place.
func (b *batch) writeFiles(u *unit, in *install) {
	for _, f := range in.Files {
		b.makeFolders(u, path.Dir(f.Path))
	}
	for _, f := range in.Files {
		b.writeFile(u, f)
	}
	if in.Unit != nil {
		b.try(in.Daemon, "write "+path.Base(u.unitFile()), func() error { return b.Files.put(u.unitFile(), []byte(in.Unit.Text), 0o644) })
	}
}

func (b *batch) writeFile(u *unit, f wire.File) {
	b.try(u.name, "write "+path.Base(f.Path), func() error { return b.Files.WriteFile(u.path(f.Path), f.Content, fs.FileMode(f.Mode)) })
}

// listedPaths is what the next install has to delete first, since its revision may not have them.
func (in *install) listedPaths() []string {
	paths := []string{wire.CheckFile}
	for _, f := range in.Files {
		if path.Dir(f.Path) != wire.OwnFolder {
			paths = append(paths, foldersOf(f.Path)...)
		}
	}
	for _, a := range in.Artifacts {
		paths = append(paths, foldersOf(a.Path)...)
	}
	return paths
}

// foldersOf lists a relative path and the folders above it, from the top.
func foldersOf(folder string) []string {
	if folder == "." {
		return nil
	}
	return append(foldersOf(path.Dir(folder)), folder)
}

func (b *batch) makeFolders(u *unit, folder string) {
	for _, each := range foldersOf(folder) {
		b.try(u.name, "make "+each, func() error { return u.makeFolder(each) })
	}
}

func (u *unit) makeFolder(name string) error {
	if _, isLink := u.machine.Files.readlink(u.path(name)); isLink {
		return errors.New("it is a link, which could leave the daemon's folder")
	}
	return u.machine.Files.MkdirAll(u.path(name), 0o755)
}

// keepStartedEnv holds on to the environment of a process that runs on while its files are replaced. The next start lets go of it.
func (u *unit) keepStartedEnv() error {
	files, kept, inputs := u.machine.Files, u.path(wire.StartedEnvFile), u.readManifest().Inputs
	if inputs == "" {
		files.RemoveAll(kept)
		return nil
	}
	if files.Exists(kept) || !files.Exists(u.path(wire.EnvFile)) {
		return nil
	}
	u.startedInputs = inputs
	return files.WriteFile(kept, []byte(files.Text(u.path(wire.EnvFile))), 0o400)
}

func (b *batch) start(in *install) {
	if !in.Start {
		return
	}
	u := b.unit(in.Daemon)
	if in.Attempt == nil {
		u.start()
		return
	}
	u.isJob, u.attempt = true, wire.Attempt{Token: in.Attempt.Token}
	b.cfg.OnEvent(Event{Kind: Attempted, Daemon: in.Daemon, ID: in.ID, Detail: in.Attempt.Token})
	u.start()
	u.limitRun(in.Attempt.Timeout)
}
