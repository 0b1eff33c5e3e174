package generic

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/field"
	"github.com/orchd/orchd/internal/yamlfile"
)

// hostPaths are in an image's root as the host has them, so nothing of a spec can be put there.
var hostPaths = []string{"/dev", "/proc", "/run", "/sys", "/etc/hosts", "/etc/resolv.conf", inventory.SystemDir}

func (r *reader) onlyWithImage(read field.Reader) field.Reader {
	return func(n yamlfile.Node) {
		if !r.hasImage {
			n.Failf("it is only for a service with an image")
			return
		}
		read(n)
	}
}

func (r *reader) args(n yamlfile.Node) {
	r.Args = r.arguments(n)
	switch {
	case len(r.Args) == 0:
		n.Failf("it is empty; to run the entrypoint with no arguments, give that as the command")
	case n.IsScalar() && strings.ContainsAny(n.Literal(), " \t\n"):
		n.Failf("no shell splits this; write a list such as [--port, 80]")
	}
}

func (r *reader) image(n yamlfile.Node) {
	if n.IsScalar() {
		n.Failf("write {ref: %[1]s} for an image in a registry, or {source: %[1]s} for an archive", n.String())
		return
	}
	var source spec.ImageSource
	n.Map(yamlfile.Fields{
		"source":       field.Text(&source.Archive),
		"ref":          field.Text(&source.Ref),
		"arch":         sortedNames(&source.Architectures, len(spec.Architectures), validateArch),
		"data":         func(v yamlfile.Node) { r.Image.Data = claim(&r.paths, v, readImagePath(v)) },
		"platforms":    field.Limited(len(spec.Architectures), r.platforms),
		"platforms_of": field.Text(&r.Image.PlatformsOf),
	})
	if !n.IsMap() || slices.ContainsFunc(source.Architectures, func(name string) bool { return validateArch(name) != nil }) {
		return
	}
	image, err := r.findImage(source)
	if err = cmp.Or(err, image.Validate()); err != nil {
		n.Check(err)
		image = spec.Image{}
	}
	r.Image.Image, r.Image.PlatformsOf = image, image.Ref
}

// findImage takes the platforms of an export, unless someone has since named another image.
func (r *reader) findImage(source spec.ImageSource) (spec.Image, error) {
	exported := spec.Image{Ref: source.Ref, Platforms: r.Image.Platforms}
	switch {
	case !exported.IsZero() && source.Archive == "" && source.Ref == r.Image.PlatformsOf:
		if source.Architectures != nil {
			return exported, errors.New("arch does not go with platforms; delete those that are not wanted")
		}
		return exported, nil
	case (source.Archive == "") == (source.Ref == ""):
		return exported, errors.New("give one of source and ref")
	case source.Architectures == nil:
		source.Architectures = exported.Architectures()
	}
	return r.doc.Image(source)
}

func validateArch(name string) error {
	if !slices.Contains(spec.Architectures, name) {
		return fmt.Errorf("%q is not one of %s", name, strings.Join(spec.Architectures, ", "))
	}
	return nil
}

// platforms reads an image as export has written it. Nothing in it is a template.
func (r *reader) platforms(n yamlfile.Node) {
	texts := func(into *[]string) field.Reader {
		return func(v yamlfile.Node) {
			for _, item := range v.Items() {
				*into = append(*into, item.Literal())
			}
		}
	}
	for _, item := range n.Items() {
		var p spec.Platform
		item.Map(yamlfile.Fields{
			"arch": field.Text(&p.Arch), "layers": texts(&p.Layers),
			"entrypoint": texts(&p.Entrypoint), "cmd": texts(&p.Cmd), "env": texts(&p.Env), "volumes": texts(&p.Volumes),
			"user": field.Text(&p.User), "working_dir": field.Text(&p.WorkingDir), "stop_signal": field.Text(&p.StopSignal),
		})
		r.Image.Platforms = append(r.Image.Platforms, p)
	}
}

func readImagePath(n yamlfile.Node) string {
	file := readBelowRoot(n)
	for _, taken := range hostPaths {
		if within(file, taken) || within(taken, file) {
			n.Failf("%q clashes with %s, which orchd mounts in the image", file, taken)
		}
	}
	return file
}

// checkImage comes once the whole spec has been read.
func (r *reader) checkImage(n yamlfile.Node) {
	keepsData := r.Stateful || r.DataDir != ""
	for _, p := range r.Image.Platforms {
		switch {
		case len(p.Argv(r.Command, r.Args)) == 0:
			n.Failf("command is missing, and the image has none")
			return
		case keepsData && len(p.Volumes) > 0 && !slices.ContainsFunc(p.Volumes, r.isOnData):
			n.Failf("the image keeps data in %s, which a new revision would throw away; set image.data to that path",
				strings.Join(p.Volumes, " or "))
			return
		}
	}
}

// isOnData reports whether a volume of the image is, or has in it, where the data folder is mounted.
func (r *reader) isOnData(volume string) bool {
	volume = path.Clean(volume)
	return r.Image.Data != "" && (within(volume, r.Image.Data) || within(r.Image.Data, volume))
}
