package spec

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// These bound an image as it is stored. docs/limits.md lists them.
const (
	maxLayers      = 128
	maxImageConfig = 64 << 10
)

// Architectures are those that a host can have, in the words of Go and of images.
var Architectures = []string{"amd64", "arm", "arm64", "ppc64le", "riscv64", "s390x"}

// Signals are those that may stop or reload a daemon.
var Signals = []string{"HUP", "INT", "QUIT", "ABRT", "KILL", "USR1", "USR2", "ALRM", "TERM", "WINCH"}

// ImageSource is where orchctl finds an image: in an Archive, or at a registry's Ref.
type ImageSource struct {
	Archive, Ref string
	// Architectures are the only ones that are wanted, if any are given.
	Architectures []string
}

// String names the source in a request.
func (s ImageSource) String() string {
	kind := "ref "
	if s.Archive != "" {
		kind = "source "
	}
	return strings.Join(append([]string{kind + s.Archive + s.Ref}, s.Architectures...), ";")
}

// Image is a container image, with all that it takes to run it. Its layers are artifacts.
type Image struct {
	// Ref ends in the digest that it had when it was pulled. It is empty for an archive.
	Ref string `json:"ref,omitempty"`
	// Platforms are in order of architecture, one for each.
	Platforms []Platform `json:"platforms"`
}

// Platform is an image for one architecture.
type Platform struct {
	Arch string `json:"arch"`
	// Layers are the SHA-256 of tar archives, compressed or not, from the lowest up.
	Layers     []string `json:"layers"`
	Entrypoint []string `json:"entrypoint,omitempty"`
	Cmd        []string `json:"cmd,omitempty"`
	// Env has NAME=VALUE.
	Env        []string `json:"env,omitempty"`
	User       string   `json:"user,omitempty"`
	WorkingDir string   `json:"working_dir,omitempty"`
	StopSignal string   `json:"stop_signal,omitempty"`
	// Volumes are the folders in which the image says that it keeps data.
	Volumes []string `json:"volumes,omitempty"`
}

// IsZero is true for a service that has no image.
func (i Image) IsZero() bool { return len(i.Platforms) == 0 }

// Architectures lists those for which there is a platform.
func (i Image) Architectures() (names []string) {
	for _, p := range i.Platforms {
		names = append(names, p.Arch)
	}
	return names
}

// For returns the platform of an architecture, or says that there is none.
func (i Image) For(arch string) (Platform, error) {
	for _, p := range i.Platforms {
		if p.Arch == arch {
			return p, nil
		}
	}
	return Platform{}, fmt.Errorf("the host is %s, and the image is only for %s", arch, strings.Join(i.Architectures(), ", "))
}

// Validate is for an image that is being given.
func (i Image) Validate() error {
	names := i.Architectures()
	if len(names) == 0 || !slices.Equal(names, SortedSet(names)) {
		return errors.New("an image needs one platform for each of its architectures, in their order")
	}
	for _, p := range i.Platforms {
		if err := p.validate(); err != nil {
			return fmt.Errorf("the image for %s: %w", p.Arch, err)
		}
	}
	return nil
}

func (p Platform) validate() error {
	config := strings.Join(slices.Concat(p.Entrypoint, p.Cmd, p.Env, p.Volumes, []string{p.User, p.WorkingDir}), " ")
	switch {
	case !slices.Contains(Architectures, p.Arch):
		return fmt.Errorf("orchd runs only on %s", strings.Join(Architectures, ", "))
	case len(p.Layers) == 0 || len(p.Layers) > maxLayers:
		return fmt.Errorf("it has %d layers, and may have from 1 to %d", len(p.Layers), maxLayers)
	case len(config) > maxImageConfig:
		return fmt.Errorf("its command and environment are over the limit of %d KiB", maxImageConfig>>10)
	case strings.ContainsRune(config, 0):
		return errors.New("its command or environment has a NUL character")
	case p.StopSignal != "" && !slices.Contains(Signals, p.StopSignal):
		return fmt.Errorf("its stop signal %q is not one of %s", p.StopSignal, strings.Join(Signals, ", "))
	}
	for _, layer := range p.Layers {
		if err := ValidateHash(layer); err != nil {
			return err
		}
	}
	return nil
}

// Argv is what runs. A command replaces the entrypoint and the image's arguments, and args only the latter.
func (p Platform) Argv(command, args []string) []string {
	switch {
	case len(command) > 0:
		return slices.Concat(command, args)
	case len(args) > 0:
		return slices.Concat(p.Entrypoint, args)
	}
	return slices.Concat(p.Entrypoint, p.Cmd)
}
