// Package image reads container images for orchctl, from an archive or a registry.
// It finds what a spec stores of one, and how to read each layer for the upload.
package image

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/orchd/orchd/internal/spec"
)

const (
	// maxDocument is the limit that registries have for a manifest.
	maxDocument = 4 << 20
	// maxDocuments ends the reading of indexes that list each other many times over.
	maxDocuments = 256
)

// Image is one that has been read. It has to be closed once its layers are no longer needed.
type Image struct {
	spec.Image
	// Layers are by their SHA-256.
	Layers map[string]Opener
	file   *os.File
}

// Opener returns some content from its start, as often as it is called.
type Opener func() (io.ReadCloser, error)

// Close closes the archive, if there is one.
func (i Image) Close() {
	if i.file != nil {
		i.file.Close()
	}
}

// errAbsent is for content that an archive lists and does not have.
var errAbsent = errors.New("is missing from it")

// collector gathers the platforms of an image.
type collector struct {
	// open returns a manifest, a config or a layer.
	open   func(v1.Descriptor) (io.ReadCloser, error)
	wanted []string
	// chosen is by architecture, and passedOver names the platforms that are not wanted.
	chosen     map[string]variant
	passedOver []string
	layers     map[string]Opener
	documents  int
}

// variant is one image for an architecture, such as that for arm/v7.
type variant struct {
	spec.Platform
	name string
}

func newCollector(architectures []string) *collector {
	if len(architectures) == 0 {
		architectures = spec.Architectures
	}
	return &collector{wanted: architectures, chosen: map[string]variant{}, layers: map[string]Opener{}}
}

// wants reports whether a platform is to be read, and notes one that is not.
func (c *collector) wants(p v1.Platform) bool {
	if p.OS == "linux" && slices.Contains(c.wanted, p.Architecture) {
		return true
	}
	// That is how an index lists signatures and the like.
	if p.OS != "unknown" {
		c.passedOver = append(c.passedOver, p.OS+"/"+p.Architecture)
	}
	return false
}

// decode reads a JSON document, and checks it against its digest.
func (c *collector) decode(d v1.Descriptor, into any) error {
	if c.documents++; c.documents > maxDocuments {
		return fmt.Errorf("it is over the limit of %d manifests and configs", maxDocuments)
	}
	text, err := readDocument(func() (io.ReadCloser, error) { return c.open(d) })
	if err != nil {
		return err
	}
	if fmt.Sprintf("sha256:%x", sha256.Sum256(text)) != d.Digest.String() {
		return damaged("%s does not have that digest", d.Digest)
	}
	if err := json.Unmarshal(text, into); err != nil {
		return damaged("%s: %w", d.Digest, err)
	}
	return nil
}

func readDocument(open Opener) ([]byte, error) {
	content, err := open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	text, err := io.ReadAll(io.LimitReader(content, maxDocument+1))
	if len(text) > maxDocument {
		return nil, fmt.Errorf("a manifest or config is over the limit of %d MiB", maxDocument>>20)
	}
	return text, err
}

func damaged(format string, args ...any) error { return fmt.Errorf("it is damaged: "+format, args...) }

// addIndex passes over a platform that is listed and absent, as docker save leaves those that were not pulled.
func (c *collector) addIndex(index v1.IndexManifest) error {
	for _, d := range index.Manifests {
		if d.Platform != nil && !c.wants(*d.Platform) {
			continue
		}
		if err := c.add(d); err != nil && (d.Platform == nil || !errors.Is(err, errAbsent)) {
			return err
		}
	}
	return nil
}

// add takes an index or a manifest.
func (c *collector) add(d v1.Descriptor) error {
	if d.MediaType.IsIndex() {
		var index v1.IndexManifest
		if err := c.decode(d, &index); err != nil {
			return err
		}
		return c.addIndex(index)
	}
	if !d.MediaType.IsImage() {
		return fmt.Errorf("it is a %q, and no OCI or Docker image", d.MediaType)
	}
	var manifest v1.Manifest
	var config v1.ConfigFile
	if err := c.decode(d, &manifest); err != nil {
		return err
	}
	if err := c.decode(manifest.Config, &config); err != nil {
		return err
	}
	if !c.wants(v1.Platform{OS: config.OS, Architecture: config.Architecture}) {
		return nil
	}
	var layers []string
	for _, layer := range manifest.Layers {
		layers = append(layers, layer.Digest.Hex)
		c.layers[layer.Digest.Hex] = func() (io.ReadCloser, error) { return c.open(layer) }
	}
	if d.Platform != nil {
		config.Variant = cmp.Or(config.Variant, d.Platform.Variant)
	}
	return c.choose(config, layers)
}

// choose keeps the lowest variant of an architecture, since every host of it can run that.
func (c *collector) choose(config v1.ConfigFile, layers []string) error {
	found := variant{platformOf(config, layers), config.Variant}
	earlier, known := c.chosen[found.Arch]
	switch {
	case !known || found.name < earlier.name:
		c.chosen[found.Arch] = found
	case found.name == earlier.name && !reflect.DeepEqual(found, earlier):
		return fmt.Errorf("it has more than one image for %s; save only the one that is to run", found.Arch)
	}
	return nil
}

// signalNumbers are the same on every architecture.
var signalNumbers = map[string]string{"1": "HUP", "2": "INT", "3": "QUIT", "6": "ABRT", "9": "KILL", "14": "ALRM", "15": "TERM"}

// platformOf leaves empty lists nil, as the store reads them back.
func platformOf(file v1.ConfigFile, layers []string) spec.Platform {
	config := file.Config
	signal := strings.TrimPrefix(strings.ToUpper(config.StopSignal), "SIG")
	return spec.Platform{
		Arch: file.Architecture, Layers: layers,
		Entrypoint: slices.Concat(config.Entrypoint), Cmd: slices.Concat(config.Cmd), Env: slices.Concat(config.Env),
		User: config.User, WorkingDir: config.WorkingDir, StopSignal: cmp.Or(signalNumbers[signal], signal),
		Volumes: slices.Sorted(maps.Keys(config.Volumes)),
	}
}

// image returns what has been chosen. Each of the required architectures has to be in it.
func (c *collector) image(required []string) (Image, error) {
	image := Image{Layers: map[string]Opener{}}
	for _, arch := range slices.Sorted(maps.Keys(c.chosen)) {
		platform := c.chosen[arch].Platform
		image.Platforms = append(image.Platforms, platform)
		for _, hash := range platform.Layers {
			image.Layers[hash] = c.layers[hash]
		}
	}
	lacking := slices.DeleteFunc(slices.Clone(required), func(arch string) bool { return c.chosen[arch].Arch != "" })
	others := strings.Join(spec.SortedSet(slices.Concat(c.passedOver, image.Architectures())), ", ")
	switch {
	case others == "":
		return image, errors.New("it has no image")
	case len(lacking) > 0:
		return image, fmt.Errorf("it has no image for %s, only for %s", strings.Join(lacking, ", "), others)
	case image.IsZero():
		return image, fmt.Errorf("it is only for %s, and hosts are Linux on %s", others, strings.Join(spec.Architectures, ", "))
	}
	return image, nil
}
