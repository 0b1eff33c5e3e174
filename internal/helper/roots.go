package helper

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/orchd/orchd/internal/hostapi/wire"
	"github.com/orchd/orchd/internal/rootfs"
)

// A daemon with an image has a root of its own, which it may write to. The folder of the roots is closed to all but root:
//
//	DAEMON          the root that the daemon runs in
//	DAEMON@…        one that is unpacked for a revision, and takes that place at the revision's install
//	.new, .old-…    one that is being unpacked, and those that are being deleted
//
// The helper works only in a root that no daemon has run in, and so never follows a link that a daemon has made.

const (
	unfinishedRoot = ".new"
	discardedRoot  = ".old-"
	// rootNameFile has the name under which a root was unpacked.
	rootNameFile = "name"
)

// accountFiles are copied from an image's /etc to beside its root, where the daemon cannot change them.
var accountFiles = []string{"passwd", "group"}

func (l layout) inRoots(parts ...string) string { return l.path(wire.RootsFolder, path.Join(parts...)) }

func (l layout) runsIn(daemon, root string) bool {
	return readText(l.inRoots(daemon, rootNameFile)) == root && exists(l.inRoots(daemon, wire.RootFS))
}

// unusedRoots lists those that are unpacked for a revision.
func (l layout) unusedRoots() ([]string, error) {
	names, err := listFolder(l.inRoots())
	return slices.DeleteFunc(names, func(name string) bool { return !strings.Contains(name, "@") }), err
}

// unpack leaves nothing behind if it fails.
func (h *host) unpack(ctx context.Context, fence wire.Fence, u wire.Unpack) error {
	if err := cmp.Or(h.checkFence(fence), os.MkdirAll(h.inRoots(), 0o700)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, prepareLimit)
	defer cancel()
	held, err := takeLock(ctx, h.path("lock-roots"), prepareLimit, func() { killFrozenHolder(h.path("lock-roots")) })
	if err != nil {
		return explainFull(err, h.dir)
	}
	defer held.release()
	if h.runsIn(u.Daemon, u.Root) || exists(h.inRoots(u.Root)) {
		return nil
	}
	unfinished := h.inRoots(unfinishedRoot)
	defer os.RemoveAll(unfinished)
	if err := os.RemoveAll(unfinished); err != nil {
		return err
	}
	if err := h.buildRoot(ctx, unfinished, u); err != nil {
		return explainFull(err, h.inRoots())
	}
	return os.Rename(unfinished, h.inRoots(u.Root))
}

func explainFull(err error, folder string) error {
	if errors.Is(err, rootfs.ErrFull) || errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return diskFull(folder)
	}
	return err
}

func diskFull(folder string) error {
	return fmt.Errorf("the disk of %s is full; make room there", folder)
}

func (h *host) buildRoot(ctx context.Context, folder string, u wire.Unpack) error {
	root := rootfs.Root(path.Join(folder, wire.RootFS))
	if err := os.MkdirAll(string(root), 0o755); err != nil { //nolint:gosec // the daemon may be any user
		return err
	}
	if err := copyFile("/proc/self/exe", path.Join(folder, wire.Launcher), 0o555); err != nil {
		return err
	}
	for _, hash := range u.Layers {
		if err := applyLayer(ctx, root, h.path("artifacts", hash)); err != nil {
			return fmt.Errorf("layer %.12s: %w", hash, err)
		}
	}
	if err := cmp.Or(copyAccountFiles(root, folder), makeMountPoints(root, folder)); err != nil {
		return err
	}
	if err := os.WriteFile(path.Join(folder, rootNameFile), []byte(u.Root), 0o600); err != nil {
		return err
	}
	opened, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer opened.Close()
	return syncFileSystem(opened)
}

func applyLayer(ctx context.Context, root rootfs.Root, file string) error {
	layer, err := os.Open(file)
	if err != nil {
		return err
	}
	defer layer.Close()
	return root.Apply(ctx, layer)
}

func copyFile(from, to string, mode fs.FileMode) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	copied, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return cmp.Or(err, copied.Close())
}

// copyAccountFiles passes over what is no plain file of a likely size.
func copyAccountFiles(root rootfs.Root, to string) error {
	const maxSize = 4 << 20
	for _, name := range accountFiles {
		file, err := root.Resolve("/etc/" + name)
		if err != nil {
			return err
		}
		if info, err := os.Lstat(file); err == nil && info.Mode().IsRegular() && info.Size() <= maxSize {
			if err := copyFile(file, path.Join(to, name), 0o600); err != nil {
				return err
			}
		}
	}
	return nil
}

// makeMountPoints puts plain files and folders where systemd mounts something, and moves the image's /run to beside its root.
func makeMountPoints(root rootfs.Root, folder string) error {
	run, apart := path.Join(string(root), "run"), path.Join(folder, wire.RootRun)
	var errs []error
	if info, err := os.Lstat(run); err == nil && info.IsDir() {
		errs = append(errs, os.Rename(run, apart))
	} else {
		errs = append(errs, os.Mkdir(apart, 0o755)) //nolint:gosec // as an image has it
	}
	for _, name := range []string{"/dev", "/proc", "/run", "/sys"} {
		point, err := root.Clear(name)
		errs = append(errs, cmp.Or(err, os.Mkdir(point, 0o755))) //nolint:gosec // as an image has them
	}
	for _, name := range []string{"/etc/hosts", "/etc/resolv.conf"} {
		point, err := root.Clear(name)
		errs = append(errs, cmp.Or(err, os.WriteFile(point, nil, 0o644))) //nolint:gosec // as an image has them
	}
	if tmp := path.Join(string(root), "tmp"); !exists(tmp) {
		errs = append(errs, os.Mkdir(tmp, 0o700), os.Chmod(tmp, fs.ModeSticky|0o777))
	}
	return cmp.Or(errs...)
}

// claimRoot gets a new root ready, and comes before any stop. A daemon that runs on, or restarts as the same revision, keeps the one that it has.
func (b *batch) claimRoot(in *install) error {
	image := in.Confinement.Image
	runsOn := !in.Stop && exists(b.inDaemon(in.name, manifestFile)) && exists(b.inRoots(in.name, wire.RootFS))
	if runsOn || b.runsIn(in.name, image.Root) {
		return nil
	}
	if !exists(b.inRoots(image.Root)) {
		return errors.New("it is not unpacked")
	}
	in.newRoot = image.Root
	root := rootfs.Root(b.inRoots(image.Root, wire.RootFS))
	if err := b.findInRoot(root, *image); err != nil {
		return err
	}
	links, folders := image.Links, []string{image.WorkingDir}
	if image.DataPath != "" {
		links = append(links, wire.Link{Path: b.inRoots(in.name, wire.RootData), Target: image.DataPath})
		folders = append(folders, image.DataPath)
	}
	for _, link := range links {
		if err := root.Link(link.Path, link.Target); err != nil {
			return fmt.Errorf("cannot put %s in it: %w", link.Path, err)
		}
	}
	for _, folder := range folders {
		if err := root.MakeFolder(folder); err != nil {
			return fmt.Errorf("cannot make the folder %s in it: %w", folder, err)
		}
	}
	return nil
}

// findInRoot gives the benefit of the doubt to a program that may be one of the daemon's own files.
func (l layout) findInRoot(root rootfs.Root, image wire.Image) error {
	folders := filepath.SplitList(image.Path)
	switch {
	case path.IsAbs(image.Program):
		folders = []string{"/"}
	case strings.Contains(image.Program, "/"):
		folders = []string{image.WorkingDir}
	}
	for _, folder := range folders {
		name := path.Join(folder, image.Program)
		if l.isBoundIn(image, name) {
			return nil
		}
		if file, err := root.Resolve(name); err == nil && hasProgram(file, "") {
			return nil
		}
	}
	return fmt.Errorf("it has no program %s", image.Program)
}

// isBoundIn reports whether a path of the image leads to the daemon's files or data.
func (l layout) isBoundIn(image wire.Image, name string) bool {
	isLink := slices.ContainsFunc(image.Links, func(link wire.Link) bool { return name == link.Path })
	return isLink || isBelow(name, l.dir) || image.DataPath != "" && isBelow(name, image.DataPath)
}

// rootOf is the folder of the root that the install leaves the daemon with.
func (l layout) rootOf(in *install) string { return l.inRoots(cmp.Or(in.newRoot, in.name)) }

// replaceRoot follows the daemon's stop.
func (b *batch) replaceRoot(in *install) error {
	if err := b.discardRoot(in.name); err != nil || in.newRoot == "" {
		return err
	}
	if err := os.Rename(b.inRoots(in.newRoot), b.inRoots(in.name)); err != nil {
		return err
	}
	in.newRoot = ""
	return syncFolder(b.inRoots())
}

// discardRoot only renames a root, since to delete one takes long.
func (b *batch) discardRoot(name string) error {
	if !exists(b.inRoots(name)) {
		return nil
	}
	roots, err := filepath.EvalSymlinks(b.inRoots())
	mounts, mountsErr := readMounts()
	if err := cmp.Or(err, mountsErr, mounts.refuseAtOrBelow(path.Join(roots, name))); err != nil {
		return err
	}
	return os.Rename(b.inRoots(name), b.inRoots(discardedRoot+rand.Text()))
}

// pruneRoots reports no failure: the leader sees what is still there.
func (b *batch) pruneRoots(names []string) {
	unused, _ := b.unusedRoots()
	for _, name := range names {
		if slices.Contains(unused, name) {
			_ = b.discardRoot(name)
		}
	}
}

// deleteDiscardedRoots works in the background. What it does not get to goes after the next batch.
func (h *host) deleteDiscardedRoots() {
	discarded, _ := filepath.Glob(h.inRoots(discardedRoot + "*")) // orchd's folder may have none
	for _, folder := range discarded {
		go h.deletingRoots.Do(folder, func() (any, error) { return nil, os.RemoveAll(folder) }) //nolint:errcheck // as above
	}
}
