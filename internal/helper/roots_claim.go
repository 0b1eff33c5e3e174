package helper

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/helper/hostrules"
	"github.com/orchd/orchd/internal/hostapi/wire"
	"github.com/orchd/orchd/internal/rootfs"
)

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
		point, err := b.dataMountPoint(root, image.DataPath)
		if err != nil {
			return err
		}
		links = append(links, wire.Link{Path: b.inRoots(in.name, wire.RootData), Target: point})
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

// dataMountPoint returns the path in the image with its links resolved, since the daemon may change one later.
// It refuses one that overlaps orchd's folder, which has the launcher and its files.
func (l layout) dataMountPoint(root rootfs.Root, dataPath string) (string, error) {
	data, err := root.Resolve(dataPath)
	own, ownErr := root.Resolve(l.dir)
	if err := cmp.Or(err, ownErr); err != nil {
		return "", err
	}
	if data == own || hostrules.IsBelow(own, data) || hostrules.IsBelow(data, own) {
		return "", fmt.Errorf("image.data %s overlaps %s, which orchd mounts in it", dataPath, l.dir)
	}
	return root.Name(data), nil
}

// pinMountPoints is for a new root. systemd follows links to where it mounts, so a user that could make one there
// would get its data mounted over the launcher, which runs as root.
func (b *batch) pinMountPoints(in *install) error {
	if in.newRoot == "" || in.rights.UID == 0 {
		return nil
	}
	points := []string{b.inDaemon(in.name), b.inRoots(in.name)}
	if dataPath := in.Confinement.Image.DataPath; dataPath != "" {
		points = append(points, dataPath)
	} else if in.Data != nil {
		points = append(points, in.Data.Path)
	}
	root := rootfs.Root(b.inRoots(in.newRoot, wire.RootFS))
	for _, point := range points {
		if err := root.Pin(point, rootfs.User{UID: in.rights.UID, GID: in.rights.GID}); err != nil {
			return fmt.Errorf("cannot mount on %s in it: %w", point, err)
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
	return isLink || hostrules.IsBelow(name, l.dir) || image.DataPath != "" && hostrules.IsBelow(name, image.DataPath)
}
