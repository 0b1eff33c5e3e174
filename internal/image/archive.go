package image

import (
	"archive/tar"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/orchd/orchd/internal/decompress"
)

// An OCI archive starts from its index. An older docker save has only its own manifest.
const (
	ociIndex       = "index.json"
	dockerManifest = "manifest.json"
)

// maxEntries is far above what an image has, and below what a whole file system has.
const maxEntries = 10_000

const notAnImage = "it is no image archive, plain or compressed with gzip or zstd; make one with docker save, podman save or skopeo copy"

// ReadArchive reads an OCI or docker-save archive, which may be compressed, and checks every layer against its digest.
// With no architectures, it takes all that a host can have.
func ReadArchive(name string, architectures []string) (Image, error) {
	file, err := openTar(name)
	if err != nil {
		return Image{}, err
	}
	image, err := readArchive(file, architectures)
	if err != nil {
		file.Close()
		return Image{}, fmt.Errorf("%s: %w", name, err)
	}
	image.file = file
	return image, nil
}

// openTar returns a file that can be read at any place. For a compressed one, that is a copy with no name.
func openTar(name string) (*os.File, error) {
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a file; give an OCI layout as a tar archive of its folder", name)
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	start := make([]byte, decompress.MarkSize)
	if n, _ := file.ReadAt(start, 0); !decompress.IsNeeded(start[:n]) {
		return file, nil
	}
	defer file.Close()
	plain, err := os.CreateTemp("", "orchctl-image-")
	if err != nil {
		return nil, err
	}
	if err := errors.Join(os.Remove(plain.Name()), copyDecompressed(plain, file)); err != nil {
		plain.Close()
		return nil, fmt.Errorf("cannot decompress %s, which may be damaged: %w", name, err)
	}
	_, err = plain.Seek(0, io.SeekStart)
	return plain, err
}

func copyDecompressed(to io.Writer, from io.Reader) error {
	content, err := decompress.NewReader(from)
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.Copy(to, content)
	return err
}

// archive has the files of a tar archive, by their clean names.
type archive map[string]*io.SectionReader

// indexArchive reads only the headers.
func indexArchive(file *os.File) (archive, error) {
	files, links := archive{}, map[string]string{}
	entries := tar.NewReader(file)
	for count := 0; ; count++ {
		header, err := entries.Next()
		switch {
		case errors.Is(err, io.EOF):
			// docker save links a layer that an image has twice.
			for name := range links {
				files[name] = files[followLinks(links, name)]
			}
			return files, nil
		case err != nil && count == 0 || count == maxEntries:
			return nil, errors.New(notAnImage)
		case errors.Is(err, io.ErrUnexpectedEOF):
			return nil, damaged("it ends too soon, as after a copy that was cut short")
		case err != nil:
			return nil, damaged("%w", err)
		}
		offset, err := file.Seek(0, io.SeekCurrent)
		if err != nil {
			return nil, err
		}
		switch name := path.Clean(header.Name); header.Typeflag {
		case tar.TypeReg:
			files[name] = io.NewSectionReader(file, offset, header.Size)
		case tar.TypeSymlink:
			links[name] = path.Join(path.Dir(name), header.Linkname) //nolint:gosec // it names an entry, and nothing is extracted
		case tar.TypeLink:
			links[name] = path.Clean(header.Linkname)
		}
	}
}

// followLinks returns the name at which a chain of links ends, or "" if it is too long, as a loop is.
func followLinks(links map[string]string, name string) string {
	const maxLinks = 40
	for range maxLinks {
		target, isLink := links[name]
		if !isLink {
			return name
		}
		name = target
	}
	return ""
}

func (a archive) opener(name string) Opener {
	return func() (io.ReadCloser, error) {
		file := a[path.Clean(name)]
		if file == nil {
			return nil, damaged("%s %w", name, errAbsent)
		}
		return io.NopCloser(io.NewSectionReader(file, 0, file.Size())), nil
	}
}

func (a archive) decode(name string, into any) error {
	text, err := readDocument(a.opener(name))
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, into); err != nil {
		return damaged("%s: %w", name, err)
	}
	return nil
}

func readArchive(file *os.File, architectures []string) (Image, error) {
	files, err := indexArchive(file)
	if err != nil {
		return Image{}, err
	}
	c := newCollector(architectures)
	switch {
	case files[ociIndex] != nil:
		err = files.collectOCI(c)
	case files[dockerManifest] != nil:
		err = files.collectDocker(c)
	default:
		err = errors.New(notAnImage + ", and not with docker export")
	}
	if err != nil {
		return Image{}, err
	}
	return c.image(architectures)
}

func (a archive) collectOCI(c *collector) error {
	c.open = func(d v1.Descriptor) (io.ReadCloser, error) {
		return a.opener(path.Join("blobs", d.Digest.Algorithm, d.Digest.Hex))()
	}
	var index v1.IndexManifest
	if err := a.decode(ociIndex, &index); err != nil {
		return err
	}
	if err := c.addIndex(index); err != nil {
		return err
	}
	for _, wanted := range slices.Sorted(maps.Keys(c.layers)) {
		hash, err := hashOf(c.layers[wanted], copyAsItIs)
		if err != nil {
			return err
		}
		if hash != wanted {
			return damaged("layer %.12s has sha256 %.12s", wanted, hash)
		}
	}
	return nil
}

func (a archive) collectDocker(c *collector) error {
	var images []struct {
		Config string
		Layers []string
	}
	if err := a.decode(dockerManifest, &images); err != nil {
		return err
	}
	for _, listed := range images {
		var config v1.ConfigFile
		if err := a.decode(listed.Config, &config); err != nil {
			return err
		}
		if !c.wants(v1.Platform{OS: config.OS, Architecture: config.Architecture}) {
			continue
		}
		layers, err := a.addDockerLayers(c, listed.Layers, config.RootFS.DiffIDs)
		if err := cmp.Or(err, c.choose(config, layers)); err != nil {
			return err
		}
	}
	return nil
}

// addDockerLayers returns the hashes of the files as they are. The config has those of their content once it is decompressed.
func (a archive) addDockerLayers(c *collector, names []string, wanted []v1.Hash) (hashes []string, err error) {
	if len(names) != len(wanted) {
		return nil, damaged("it has %d layers, and its config lists %d", len(names), len(wanted))
	}
	for i, name := range names {
		open := a.opener(name)
		hash, err := hashOf(open, copyAsItIs)
		if err != nil {
			return nil, err
		}
		if hash != wanted[i].Hex {
			if plain, err := hashOf(open, copyDecompressed); err != nil || plain != wanted[i].Hex {
				return nil, damaged("layer %.12s has sha256 %.12s", wanted[i].Hex, plain)
			}
		}
		hashes = append(hashes, hash)
		c.layers[hash] = open
	}
	return hashes, nil
}

func copyAsItIs(to io.Writer, from io.Reader) error {
	_, err := io.Copy(to, from)
	return err
}

func hashOf(open Opener, copyTo func(io.Writer, io.Reader) error) (string, error) {
	content, err := open()
	if err != nil {
		return "", err
	}
	defer content.Close()
	sum := sha256.New()
	err = copyTo(sum, content)
	return hex.EncodeToString(sum.Sum(nil)), err
}
