package supervisor

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
)

// fullProcess has every field that format 1 knows of a generic daemon.
var fullProcess = spec.Process{
	Command: []string{"sh", "", "é \"q\"\n\x00\xff"}, Env: []spec.EnvVar{{Name: "A", Value: "1"}, {Name: "B"}}, User: "nobody",
	Files: []spec.File{
		{Path: "plain", Content: "a", Mode: 0o644},
		{Path: "restarts", Content: "b\n", Mode: 0o600, Owner: "nobody", OnChange: spec.Restart},
		{Path: "reloads", Content: "c", Mode: 0o400, OnChange: spec.Reload},
	},
	Artifacts: []spec.Artifact{{SHA256: "ab", Path: "bin/a", Mode: 0o755}, {SHA256: "cd", Path: ".", Extract: true}},
	DataDir:   "/srv/data/db.0", ReloadSignal: "USR1", Stop: spec.Stop{Signal: "INT", Timeout: spec.Duration(time.Minute)},
	Limits:    spec.Limits{OpenFiles: 100, Memory: 1 << 30, CPU: 50},
	Health:    spec.Check{HTTP: "http://a", TCP: "a:1", Command: []string{"true"}, Timeout: spec.Duration(time.Second)},
	Libraries: []spec.Library{{File: "a.so", Package: "a"}}, Stateful: true,
}

// Hosts have these digests. A release that gives others restarts every daemon.
func TestDigestsNeverChange(t *testing.T) {
	bare := spec.Process{Command: []string{"a"}}
	// Commit 7084707 gave these two.
	assert.Equal(t, hostapi.Digest{All: "7d67ab70f0fe2251daf0980c9bc01c8e", Restart: "02d3cf57789a0c9f1b2430b4bee7f025", Reload: "b36185ea87586abe5cc27a65b75d9cdf"}, DigestOf(fullProcess, 1))
	assert.Equal(t, hostapi.Digest{All: "a358314d336e685f6becd64e8753f701", Restart: "7186794122f140018323eed05acf35ca", Reload: "7186794122f140018323eed05acf35ca"}, DigestOf(bare, 1))

	assert.Equal(t, hostapi.Digest{All: "12f39abf66285a4570beaa2142f0c9aa", Restart: "af33d9e135d0787aac89409b506901fb", Reload: "e3def72bac84641403e6005789daaf42"}, DigestOf(fullProcess, 2))
	assert.Equal(t, hostapi.Digest{All: "fbe57c8e2fb2429792d363407247b488", Restart: "e3b0c44298fc1c149afbf4c8996fb924", Reload: "e3b0c44298fc1c149afbf4c8996fb924"}, DigestOf(bare, 2))
	assert.Equal(t, "93665851729e0a43517e7aa0ae6548fc", InputsOf(inventory.Host{Addr: "a", Rack: "r1"}, []string{"secret"}))
}

// noPartOfAnInstall are the fields for which nothing is ever written again.
var noPartOfAnInstall = []string{
	"Process.OnceFiles.Content", "Process.OnceFiles.Mode", "Process.OnceFiles.Owner", "Process.OnceFiles.OnChange",
	"Process.Container.Image.Ref", "Process.Container.Image.Platforms.Volumes",
}

func TestEveryFieldOfAProcessIsInItsDigest(t *testing.T) {
	var p spec.Process
	var change func(field reflect.Value, name string)
	change = func(field reflect.Value, name string) {
		before := DigestOf(p, ManifestFormat).All
		switch field.Kind() {
		case reflect.Struct:
			for about, content := range field.Fields() {
				// Only a driver's check has such a tag, and that is never on the host.
				if about.Tag.Get("json") != "-" && !slices.Contains(noPartOfAnInstall, name+"."+about.Name) {
					change(content, name+"."+about.Name)
				}
			}
		case reflect.Slice:
			field.Set(reflect.MakeSlice(field.Type(), 1, 1))
			change(field.Index(0), name)
		case reflect.Map:
			field.Set(reflect.ValueOf(spec.Sysctls{"x": "x"}))
		case reflect.String:
			field.SetString("x")
		case reflect.Bool:
			field.SetBool(true)
		default:
			field.Set(reflect.ValueOf(1).Convert(field.Type()))
		}
		assert.NotEqual(t, before, DigestOf(p, ManifestFormat).All, name)
	}
	change(reflect.ValueOf(&p).Elem(), "Process")
}
