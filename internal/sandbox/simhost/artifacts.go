package simhost

import (
	"archive/tar"
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// emptyIncoming leaves the folder to which an artifact is uploaded with nothing in it.
func (h *helper) emptyIncoming(fence wire.Fence) error {
	if err := h.checkFence(fence); err != nil {
		return err
	}
	h.Files.RemoveAll(h.path("incoming"))
	return errors.Join(h.Files.MkdirAll(h.path("incoming"), 0o700), h.Files.MkdirAll(h.path("artifacts"), 0o700))
}

func (h *helper) acceptArtifact(fence wire.Fence, upload wire.Incoming) error {
	if err := h.checkFence(fence); err != nil {
		return err
	}
	arrived := h.path("incoming", upload.Name)
	content, err := h.Files.ReadFile(arrived)
	if err != nil {
		return err
	}
	if hash := fmt.Sprintf("%x", sha256.Sum256(content)); hash != upload.Hash {
		h.Files.RemoveAll(arrived)
		return fmt.Errorf("it arrived with sha256 %s", hash)
	}
	return h.Files.Rename(arrived, h.path("artifacts", upload.Hash))
}

func (b *batch) pruneArtifacts(hashes []string) {
	for _, hash := range hashes {
		b.Files.RemoveAll(b.path("artifacts", hash))
	}
}

func (b *batch) copyArtifact(u *unit, a wire.Artifact) {
	content, err := b.Files.ReadFile(b.path("artifacts", a.Hash))
	if a.Extract {
		b.makeFolders(u, a.Path)
		b.try(u.name, "unpack the artifact", func() error { return cmp.Or(err, u.unpack(content, a.Path)) })
		return
	}
	b.try(u.name, "copy "+path.Base(a.Path), func() error { return err })
	b.makeFolders(u, path.Dir(a.Path))
	b.writeFile(u, wire.File{Path: a.Path, Content: content, Mode: a.Mode})
}

// unpack takes a tar file with no compression.
func (u *unit) unpack(archive []byte, into string) error {
	entries := tar.NewReader(bytes.NewReader(archive))
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if !fs.ValidPath(path.Clean(header.Name)) || strings.HasPrefix(path.Clean(header.Name), wire.OwnFolder) {
			return fmt.Errorf("the archive has %s, which is not the daemon's", header.Name)
		}
		if err := u.unpackEntry(path.Join(into, path.Clean(header.Name)), header, entries); err != nil {
			return fmt.Errorf("%s: %w", header.Name, err)
		}
	}
}

func (u *unit) unpackEntry(name string, header *tar.Header, content io.Reader) error {
	files := u.machine.Files
	u.listed = append(u.listed, foldersOf(name)...)
	for _, folder := range foldersOf(path.Dir(name)) {
		if err := u.makeFolder(folder); err != nil {
			return err
		}
	}
	switch header.Typeflag {
	case tar.TypeDir:
		return u.makeFolder(name)
	case tar.TypeSymlink:
		files.remove(u.path(name))
		return files.Symlink(header.Linkname, u.path(name))
	case tar.TypeReg:
		data, err := io.ReadAll(content)
		return cmp.Or(err, files.WriteFile(u.path(name), data, header.FileInfo().Mode().Perm()))
	}
	return errNotSimulated
}
