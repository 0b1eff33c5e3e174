package supervisor

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/hostapi/wire"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
)

// guardFile is the data guard of a daemon whose image may have no shell. Root runs it, outside the image.
const guardFile = spec.OwnFolder + "/guard"

// defaultImagePath is what Docker gives an image that sets no PATH.
const defaultImagePath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// platformOf is zero if there is none for the host. No root is then unpacked for the install, which fails for that.
func (h *Host) platformOf(p spec.Process) (platform spec.Platform) {
	if facts := h.facts.Load(); facts != nil && p.InImage() {
		platform, _ = p.Container.Image.For(facts.Arch)
	}
	return platform
}

// withImageDefaults returns the process with the image's own settings wherever the spec gives none.
func withImageDefaults(p spec.Process, platform spec.Platform, daemonDir string) spec.Process {
	// An image expects to start in /, and a spec's command beside the spec's files.
	folder := "/"
	if len(p.Command) > 0 {
		folder = daemonDir
	}
	p.Container.WorkingDir = path.Join("/", cmp.Or(p.Container.WorkingDir, platform.WorkingDir, folder))
	p.Command = platform.Argv(p.Command, p.Container.Args)
	p.User = cmp.Or(p.User, platform.User, "0")
	p.Stop.Signal = cmp.Or(p.Stop.Signal, platform.StopSignal)
	p.Env = imageEnv(platform, p.Env)
	p.Files, p.OnceFiles = ownedBy(p.User, p.Files), ownedBy(p.User, p.OnceFiles)
	return p
}

// imageEnv has each name once.
func imageEnv(platform spec.Platform, given []spec.EnvVar) (env []spec.EnvVar) {
	values := map[string]string{"PATH": defaultImagePath}
	for _, variable := range platform.Env {
		if name, value, found := strings.Cut(variable, "="); found {
			values[name] = value
		}
	}
	for _, v := range given {
		values[v.Name] = v.Value
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		env = append(env, spec.EnvVar{Name: name, Value: values[name]})
	}
	return env
}

func ownedBy(user string, files []spec.File) []spec.File {
	files = slices.Clone(files)
	for i := range files {
		files[i].Owner = cmp.Or(files[i].Owner, user)
	}
	return files
}

func imageMessage(in hostapi.Install, platform spec.Platform) *wire.Image {
	p := in.Process
	image := &wire.Image{
		Root: hostapi.RootName(in.Daemon, in.Daemon.Revision, platform.Layers),
		Path: p.Getenv("PATH"), WorkingDir: p.Container.WorkingDir, DataPath: p.Container.DataPath,
	}
	if len(p.Command) > 0 {
		image.Program = p.Command[0]
	}
	for _, link := range p.Container.Links {
		image.Links = append(image.Links, wire.Link(link))
	}
	return image
}

// launchFiles are root's, since the launcher reads them before it becomes the image's user.
func launchFiles(in hostapi.Install) (files []wire.File) {
	p := in.Process
	add := func(file string, content []byte) {
		files = append(files, wire.File{Path: file, Content: content, Mode: 0o400})
	}
	addLaunch := func(file string, launch wire.Launch) {
		text, _ := json.Marshal(launch) // every field has a form in JSON
		add(file, text)
	}
	addLaunch(wire.RunFile, wire.Launch{Argv: asBytes(p.Command), Dir: p.Container.WorkingDir})
	add(wire.EnvFile, append(bytes.Join(envBytes(p.Env), []byte{0}), 0))
	if len(p.Health.Command) > 0 {
		addLaunch(wire.CheckFile, wire.Launch{Argv: asBytes(p.Health.Command), AsStarted: true})
	}
	if p.Stateful {
		add(guardFile, []byte(guardText(in)))
	}
	return files
}

func asBytes(texts []string) (list [][]byte) {
	for _, text := range texts {
		list = append(list, []byte(text))
	}
	return list
}

func envBytes(env []spec.EnvVar) (list [][]byte) {
	for _, v := range env {
		list = append(list, []byte(v.Name+"="+v.Value))
	}
	return list
}

// inRoot is a part of the folder that has a daemon's root.
func inRoot(d spec.Daemon, host inventory.Host, part string) string {
	return path.Join(host.Dir, wire.RootsFolder, d.Name, part)
}
