package helper

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// writeAll puts the claimed daemons' files in place, and makes all of that last before any of them starts.
func (b *batch) writeAll(ctx context.Context, installs []*install) {
	if len(installs) == 0 {
		return
	}
	for _, in := range installs {
		if in.going() {
			b.write(ctx, in)
		}
		if in.folder != nil {
			in.folder.close()
		}
		// A job's unit is not started at a boot.
		if in.Start && (in.Attempt == nil || in.Unit == nil) {
			in.try("enable it", func() error { return b.supervisor.enable(in.name) })
		}
	}
	b.dropUnborn()
	synced := errors.Join(syncIn(b.daemons, "."), b.supervisor.syncChanges())
	for _, in := range installs {
		in.failIf("sync the folder", synced)
	}
}

func (b *batch) startAll(ctx context.Context, installs []*install) {
	for _, in := range installs {
		if in.Start && in.Attempt != nil {
			in.try("note the run", func() error { return b.noteAttempt(in) })
		}
	}
	starting := slices.DeleteFunc(slices.Clone(installs), func(in *install) bool { return !in.Start || !in.going() })
	if len(starting) > 0 {
		b.supervisor.start(ctx, starting)
	}
}

// write ends with the manifest, which says that the rest has been done.
func (b *batch) write(ctx context.Context, in *install) {
	const publishing = "put the files in place"
	switch {
	case in.unborn:
	case in.Stop:
		in.try("write manifest", func() error { return in.stageManifest(in.PartialManifest) })
		in.try("keep it from starting", in.removeRunFile)
		in.try(publishing, func() error { return in.folder.publish() })
		in.try("clear the folder", in.clearFolder)
	default:
		in.try("keep the environment", func() error { return b.keepStartedEnv(in) })
	}
	if in.newRoot != "" || in.Stop && !in.hasImage() {
		in.try("replace its root", func() error { return b.replaceRoot(in) })
	}
	if in.Unpack {
		in.try("write paths", func() error { return in.notePaths(in.listedPaths()) })
		b.prepareData(ctx, in)
		b.copyArtifacts(ctx, in)
	} else if in.OwnData != "" && !exists(b.inDaemon(in.name, in.OwnData)) {
		b.prepareData(ctx, in)
	}
	if in.Start {
		b.writeOnceFiles(ctx, in)
	}
	for _, f := range in.Files {
		in.makeFolders(path.Dir(f.Path))
		b.stage(ctx, in, f)
	}
	b.stage(ctx, in, wire.File{Path: sumsFile, Content: b.sumsOf(in), Mode: 0o600})
	manifest := wire.File{Path: manifestFile, Content: []byte(in.Manifest), Mode: 0o600}
	if in.unborn {
		b.stage(ctx, in, manifest)
		in.try(publishing, in.folder.publish)
		in.try(publishing, func() error { return b.daemons.Rename(unbornPrefix+in.name, in.name) })
		in.writeUnit()
		return
	}
	in.try(publishing, in.replaceFiles)
	in.writeUnit()
	if in.ReloadSignal != "" {
		in.try("send "+in.ReloadSignal, func() error { return b.reload(ctx, in) })
	}
	in.putManifest(in.Manifest)
}

func (b *batch) stage(ctx context.Context, in *install, f wire.File) {
	in.try("write "+path.Base(f.Path), func() error {
		owner, err := b.ownerOf(ctx, in, f.Owner)
		if err != nil {
			return err
		}
		return in.folder.stage(f.Path, bytes.NewReader(f.Content), f.Mode, owner)
	})
}

func (in *install) writeUnit() {
	if in.Unit != nil {
		in.try("write its sysctls", func() error { return writeSysctls(in.name, in.Sysctls) })
		in.try("write "+unitName(in.name), func() error { return writeUnit(in.name, in.Unit.Text) })
	}
}

// listedPaths is what the next install has to delete first, since its revision may not have them.
func (in *install) listedPaths() []string {
	paths := []string{wire.CheckFile, rightsFile, sandboxFile}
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

func (in *install) notePaths(paths []string) error {
	file, err := in.folder.root.OpenFile(pathsFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	// A name with a line break would be read back as two others.
	paths = slices.DeleteFunc(paths, func(name string) bool { return strings.Contains(name, "\n") })
	_, err = file.WriteString(strings.Join(paths, "\n") + "\n")
	if in.unborn {
		in.folder.add(pathsFile)
		return errors.Join(err, file.Close())
	}
	// A file that outlasted a power cut without its line would stay beside every later revision.
	return errors.Join(err, syncAndClose(file), syncIn(in.folder.root, wire.OwnFolder))
}

// clearFolder deletes what earlier installs listed, and leaves what the daemon wrote.
func (in *install) clearFolder() error {
	// That one is the old user's, and a hook of the new user would run it.
	if err := unlessMissing(in.folder.root.Remove(wire.StartedEnvFile)); err != nil {
		return err
	}
	if err := in.folder.root.RemoveAll(unpackFolder); err != nil {
		return err
	}
	text, err := in.folder.root.ReadFile(pathsFile)
	if err != nil {
		return unlessMissing(err)
	}
	paths := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	for i := range paths {
		paths[i] = path.Clean(paths[i])
	}
	slices.Sort(paths)
	for _, name := range slices.Backward(slices.Compact(paths)) {
		_ = in.folder.root.Remove(name + stagedSuffix) // only an install that was cut short leaves one
		// It may be gone, or a folder with the daemon's own files.
		if err := in.folder.root.Remove(name); errors.Is(err, syscall.ENOTEMPTY) {
			_ = syncIn(in.folder.root, name) // the daemon may have made it unreadable
		}
	}
	// The list has to outlast what it lists.
	if err := syncIn(in.folder.root, "."); err != nil {
		return err
	}
	return in.folder.root.Remove(pathsFile)
}

// keepStartedEnv holds on to the environment of a process that runs on while its files are replaced. The next start
// lets go of it. One that is beside a manifest with no inputs is left over, since whoever wrote that does not let go.
func (b *batch) keepStartedEnv(in *install) error {
	m, err := b.readManifest(in.name)
	if err != nil {
		return err
	}
	if m.Inputs == "" {
		return unlessMissing(in.folder.root.Remove(wire.StartedEnvFile))
	}
	if exists(b.inDaemon(in.name, wire.StartedEnvFile)) {
		return nil
	}
	if err := in.folder.root.WriteFile(startedInputsFile, []byte(m.Inputs), 0o600); err != nil {
		return err
	}
	return unlessPresent(unlessMissing(in.folder.root.Link(wire.EnvFile, wire.StartedEnvFile)))
}

func (in *install) makeFolders(folder string) {
	for _, each := range foldersOf(folder) {
		in.try("make "+each, func() error { return makeFolder(in.folder.root, each, 0o755) })
	}
}

// makeFolder makes one level, unless it is there.
func makeFolder(root *os.Root, name string, mode fs.FileMode) error {
	info, err := root.Lstat(name)
	switch {
	case err == nil && info.Mode()&fs.ModeSymlink != 0:
		return errors.New("it is a link, which could leave the daemon's folder")
	case err == nil && info.IsDir():
		return nil
	}
	return root.Mkdir(name, mode)
}

// prepareData makes a data folder that is inside the daemon's own, and gives either kind to the daemon's user.
func (b *batch) prepareData(ctx context.Context, in *install) {
	if in.OwnData != "" {
		in.try("make the data folder", func() error { return unlessPresent(in.folder.root.Mkdir(in.OwnData, 0o700)) })
	}
	if in.OwnData == "" && in.Data == nil {
		return
	}
	in.try("give "+cmp.Or(in.User, "root")+" the data folder", func() error {
		owner, err := b.dataOwner(ctx, in)
		if err != nil || owner == nil {
			return err
		}
		return giveData(b.dataFolderOf(in), *owner)
	})
}

func (b *batch) dataFolderOf(in *install) string {
	switch {
	case in.Data != nil:
		return in.Data.Path
	case in.unborn:
		return b.inDaemon(unbornPrefix+in.name, in.OwnData)
	}
	return b.inDaemon(in.name, in.OwnData)
}

func (b *batch) reload(ctx context.Context, in *install) error {
	pid, err := mainPID(ctx, b.supervisor, in.name)
	if err != nil || pid == 0 {
		return err
	}
	return syscall.Kill(pid, signalNamed(in.ReloadSignal))
}

// signalNamed takes a name such as TERM.
func signalNamed(name string) syscall.Signal { return unix.SignalNum("SIG" + name) }
