package supervisor

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
)

func TestAnImagesSettingsApplyUnlessTheSpecGivesItsOwn(t *testing.T) {
	type settings struct{ argv, user, folder, signal, env string }
	full := spec.Platform{
		Entrypoint: []string{"entry"}, Cmd: []string{"cmd"}, Env: []string{"A=image", "B=image", "PATH=/own", "no value"},
		User: "app", WorkingDir: "srv", StopSignal: "QUIT",
	}
	plain := spec.Platform{Cmd: []string{"cmd"}}
	const path = "PATH=" + defaultImagePath
	for name, c := range map[string]struct {
		image spec.Platform
		given spec.Process
		want  settings
	}{
		"the image alone": {full, spec.Process{}, settings{"entry cmd", "app", "/srv", "QUIT", "A=image B=image PATH=/own"}},
		"all given": {full, spec.Process{
			Command: []string{"own"}, User: "1:2", Env: []spec.EnvVar{{Name: "B", Value: "spec"}}, Stop: spec.Stop{Signal: "INT"},
			Container: spec.Container{Args: []string{"arg"}, WorkingDir: "/given"},
		}, settings{"own arg", "1:2", "/given", "INT", "A=image B=spec PATH=/own"}},
		"only arguments":       {full, spec.Process{Container: spec.Container{Args: []string{"arg"}}}, settings{"entry arg", "app", "/srv", "QUIT", "A=image B=image PATH=/own"}},
		"neither says":         {plain, spec.Process{}, settings{"cmd", "0", "/", "", path}},
		"a command, no folder": {plain, spec.Process{Command: []string{"own"}}, settings{"own", "0", "/daemon", "", path}},
	} {
		p := withImageDefaults(c.given, c.image, "/daemon")
		env := string(bytes.Join(envBytes(p.Env), []byte(" ")))
		assert.Equal(t, c.want, settings{strings.Join(p.Command, " "), p.User, p.Container.WorkingDir, p.Stop.Signal, env}, name)
	}
}

func TestNothingOfAnImageIsInItsUnit(t *testing.T) {
	const text = "from-the-image\nExecStartPre=+/bin/false"
	platform := spec.Platform{Arch: "amd64", Cmd: []string{text}, Env: []string{"A=" + text}, User: text, WorkingDir: text}
	p := withImageDefaults(spec.Process{Container: spec.Container{Image: spec.Image{Platforms: []spec.Platform{platform}}}}, platform, "/daemon")
	unit, _ := unitText(spec.Daemon{Name: "web.h1.0"}, inventory.Host{Dir: inventory.SystemDir}, p, false, nil)
	assert.Contains(t, unit, "RootDirectory=")
	assert.NotContains(t, unit, "from-the-image")

	manifest := NewHost(Config{Fence: &Fence{}}).manifestText(hostapi.Install{Process: p}, hostapi.Digest{})
	assert.NotContains(t, manifest, "from-the-image")
}
