package helper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"

	"github.com/orchd/orchd/internal/hostapi/wire"
	"github.com/orchd/orchd/internal/rootfs"
)

// accountFiles are copied from an image's /etc to beside its root, where the daemon cannot change them.
var accountFiles = []string{"passwd", "group"}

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
