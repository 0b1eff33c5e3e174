package cli

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/image"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/yamlfile"
)

// maxSourceText is the most that a whole spec may take.
const maxSourceText = 512 << 10

// localFiles reads what spec files name, each thing once.
type localFiles struct {
	// ctx is that of the pulls. It is nil in a simulation, which reads no artifact or image.
	ctx context.Context
	// named has the clean paths of the files that are named as sources.
	named map[string]bool
	// uploads are by hash.
	uploads map[string]upload
	// specs and hashes are by path.
	specs  map[string][]byte
	hashes map[string]string
	images map[string]image.Image
}

// upload is an artifact that the servers may lack.
type upload struct {
	name string
	open image.Opener
}

func newLocalFiles() *localFiles {
	return &localFiles{
		named: map[string]bool{}, uploads: map[string]upload{},
		specs: map[string][]byte{}, hashes: map[string]string{}, images: map[string]image.Image{},
	}
}

func (l *localFiles) close() {
	for _, each := range l.images {
		each.Close()
	}
}

// cached does not keep a failure.
func cached[V any](known map[string]V, key string, find func() (V, error)) (V, error) {
	if value, found := known[key]; found {
		return value, nil
	}
	value, err := find()
	if err == nil {
		known[key] = value
	}
	return value, err
}

// besideSpec implements specfile.Beside for one spec file. It notes its answers in what is sent to the server, which reads the text again.
type besideSpec struct {
	*localFiles
	folder string
	sent   apiv1.SpecFile
}

func (b besideSpec) locate(source string) string {
	path := filepath.Clean(source)
	if !filepath.IsAbs(path) {
		path = filepath.Join(b.folder, path)
	}
	b.named[path] = true
	return path
}

func (b besideSpec) Hash(source string) (string, error) {
	path := b.locate(source)
	if b.ctx == nil {
		return "", nil
	}
	hash, err := cached(b.hashes, path, func() (string, error) { return hashArtifact(path) })
	b.sent.Sources[source] = hash
	b.uploads[hash] = upload{name: path, open: func() (io.ReadCloser, error) { return os.Open(path) }}
	return hash, err
}

// hashArtifact refuses what cannot be read a second time, for the upload.
func hashArtifact(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a file; ship a folder as a tar archive, with extract: true", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, file); err != nil {
		return "", err
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}

// Text gives what the same lines would as a spec's content: UTF-8, with no byte order mark, and Unix line ends.
func (b besideSpec) Text(source string) (string, error) {
	text, err := readText(b.locate(source), "ship it as an artifact")
	if err == nil {
		b.sent.Texts[source] = text
	}
	return text, err
}

// readText returns a file with Unix line ends. instead says what to do with one that is too large, or no text.
func readText(path, instead string) (string, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", fmt.Errorf("%s is not a file", path)
	case info.Size() > maxSourceText:
		return "", fmt.Errorf("%s is over the limit of %d KiB; %s", path, maxSourceText>>10, instead)
	}
	data, err := os.ReadFile(path)
	text := yamlfile.ToUnixText(data)
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return "", fmt.Errorf("%s is not UTF-8 text; save it as that, or %s", path, instead)
	}
	return text, err
}

func (b besideSpec) Image(source spec.ImageSource) (spec.Image, error) {
	if b.ctx == nil {
		return unreadImage(), nil
	}
	located := source
	if source.Archive != "" {
		located.Archive = b.locate(source.Archive)
	}
	found, err := cached(b.images, located.String(), func() (image.Image, error) {
		if located.Archive != "" {
			return image.ReadArchive(located.Archive, located.Architectures)
		}
		return image.Pull(b.ctx, located.Ref, located.Architectures)
	})
	for hash, open := range found.Layers {
		b.uploads[hash] = upload{name: fmt.Sprintf("layer %.12s of %s", hash, located.Archive+located.Ref), open: open}
	}
	b.sent.Images[source.String()] = found.Image
	return found.Image, err
}

// unreadImage stands in for any image in a simulation, whose hosts have no architecture.
func unreadImage() spec.Image {
	layer := hex.EncodeToString(make([]byte, sha256.Size))
	return spec.Image{Platforms: []spec.Platform{{Arch: spec.Architectures[0], Layers: []string{layer}, Cmd: []string{"unread"}}}}
}
