package helper

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/orchd/orchd/internal/hostapi/wire"
	"github.com/orchd/orchd/internal/rootfs"
)

// openIncoming makes an empty folder for the user who logs in, since SFTP has no sudo.
func (h *host) openIncoming(fence wire.Fence) error {
	if err := h.checkFence(fence); err != nil {
		return err
	}
	incoming := h.path("incoming")
	if err := errors.Join(os.RemoveAll(incoming), os.MkdirAll(incoming, 0o700), os.MkdirAll(h.path("artifacts"), 0o700)); err != nil {
		return explainFull(err, h.dir)
	}
	if login, err := strconv.Atoi(os.Getenv("SUDO_UID")); err == nil {
		return os.Chown(incoming, login, -1)
	}
	return nil
}

// dropIncoming fails if the upload that it deletes has filled the disk.
func (h *host) dropIncoming(fence wire.Fence) error {
	if err := h.checkFence(fence); err != nil {
		return err
	}
	var disk unix.Statfs_t
	isFull := unix.Statfs(h.path("incoming"), &disk) == nil && disk.Bavail*uint64(disk.Frsize) < rootfs.Reserve //nolint:gosec // a block has a size
	_ = os.RemoveAll(h.path("incoming"))                                                                        // the next upload tries again
	if isFull {
		return diskFull(h.dir)
	}
	return nil
}

// acceptArtifact takes the folder back from the login user first, so that the file cannot be swapped once it is checked.
func (h *host) acceptArtifact(fence wire.Fence, upload wire.Incoming) error {
	if err := h.checkFence(fence); err != nil {
		return err
	}
	if err := os.Chown(h.path("incoming"), os.Getuid(), -1); err != nil {
		return err
	}
	arrived := h.path("incoming", upload.Name)
	file, err := os.OpenFile(arrived, os.O_RDONLY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := errors.Join(file.Chown(os.Getuid(), -1), file.Chmod(0o600)); err != nil {
		return err
	}
	hash, err := hashOf(file)
	if err != nil {
		return err
	}
	if hash != upload.Hash {
		return errors.Join(fmt.Errorf("it arrived with sha256 %s", hash), os.Remove(arrived))
	}
	if err := fsync(file); err != nil {
		return err
	}
	return os.Rename(arrived, h.path("artifacts", upload.Hash))
}

func hashOf(content io.Reader) (string, error) {
	hash := sha256.New()
	_, err := io.Copy(hash, content)
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}

// pruneArtifacts reports no failure: the leader sees what is still there.
func (b *batch) pruneArtifacts(hashes []string) {
	for _, hash := range hashes {
		_ = os.Remove(b.path("artifacts", hash))
	}
}

func (b *batch) copyArtifacts(ctx context.Context, in *install) {
	for _, a := range in.Artifacts {
		if a.Extract {
			in.makeFolders(a.Path)
			in.try("unpack the artifact", func() error { return in.unpack(ctx, b.path("artifacts", a.Hash), a.Path) })
			continue
		}
		in.makeFolders(path.Dir(a.Path))
		in.try("copy "+path.Base(a.Path), func() error { return b.copyArtifact(ctx, in, a) })
	}
}

func (b *batch) copyArtifact(ctx context.Context, in *install, a wire.Artifact) error {
	owner, err := b.ownerOf(ctx, in, in.User)
	if err != nil {
		return err
	}
	cached, err := os.Open(b.path("artifacts", a.Hash))
	if err != nil {
		return err
	}
	defer cached.Close()
	return in.folder.stage(a.Path, cached, a.Mode, owner)
}
