package supervisor

import (
	"crypto/sha256"
	"fmt"
	"hash"
	"strconv"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
)

// DigestOf hashes a process as a manifest of the format has it.
func DigestOf(p spec.Process, format int) hostapi.Digest {
	if format == 1 {
		return format1Digest(p)
	}
	all := newHasher()
	restart := newHasher()
	reload := newHasher()
	all.process(p)
	restart.files(p.FilesWith(spec.Restart))
	reload.files(p.FilesWith(spec.Reload))
	return hostapi.Digest{All: all.sum(), Restart: restart.sum(), Reload: reload.sum()}
}

// InputsOf hashes what a process reads only at its start, so that it has to restart to get it anew: where its host is, and secrets.
func InputsOf(host inventory.Host, secrets []string) string {
	h := newHasher()
	h.list("input", []string{host.Addr, host.Datacenter, host.RackID().Name})
	h.list("input", secrets)
	return h.sum()
}

// hasher takes a line of "NAME LENGTH VALUE" for each field. A field that is zero is
// left out, so one that a later release adds changes no digest until a spec uses it.
type hasher struct{ state hash.Hash }

func newHasher() hasher { return hasher{sha256.New()} }

func (h hasher) sum() string { return fmt.Sprintf("%.16x", h.state.Sum(nil)) }

// item writes a value even if it is empty, since its place counts.
func (h hasher) item(name, value string) { fmt.Fprintf(h.state, "%s %d %s\n", name, len(value), value) }

func (h hasher) list(name string, values []string) {
	for _, value := range values {
		h.item(name, value)
	}
}

func (h hasher) text(name, value string) {
	if value != "" {
		h.item(name, value)
	}
}

func (h hasher) number(name string, value int64) {
	if value != 0 {
		h.item(name, strconv.FormatInt(value, 10))
	}
}

func (h hasher) flag(name string, value bool) {
	if value {
		h.item(name, "true")
	}
}

func (h hasher) files(files []spec.File) {
	for _, f := range files {
		h.item("file", f.Path)
		h.text("file.content", f.Content)
		h.number("file.mode", int64(f.Mode))
		h.text("file.owner", f.Owner)
		h.text("file.on_change", string(f.OnChange))
	}
}

func (h hasher) process(p spec.Process) {
	h.list("command", p.Command)
	for _, v := range p.Env {
		h.item("env", v.Name+"="+v.Value)
	}
	h.text("user", p.User)
	h.files(p.Files)
	for _, a := range p.Artifacts {
		h.item("artifact", a.Path)
		h.text("artifact.sha256", a.SHA256)
		h.flag("artifact.extract", a.Extract)
		h.number("artifact.mode", int64(a.Mode))
	}
	h.text("data_dir", p.DataDir)
	h.text("reload_signal", p.ReloadSignal)
	h.text("stop.signal", p.Stop.Signal)
	h.number("stop.timeout", int64(p.Stop.Timeout))
	h.number("limits.open_files", int64(p.Limits.OpenFiles))
	h.number("limits.memory", int64(p.Limits.Memory))
	h.number("limits.cpu", int64(p.Limits.CPU))
	h.text("health.http", p.Health.HTTP)
	h.text("health.tcp", p.Health.TCP)
	h.list("health.command", p.Health.Command)
	h.number("health.timeout", int64(p.Health.Timeout))
	for _, library := range p.Libraries {
		h.item("library", library.File)
		h.text("library.package", library.Package)
	}
	h.flag("stateful", p.Stateful)
	h.text("settings", p.Settings)
	// Their content does not count, since it is never written again.
	for _, f := range p.OnceFiles {
		h.item("once", f.Path)
	}
	for _, name := range p.Sysctls.Names() {
		h.item("sysctl", name+"="+p.Sysctls[name])
	}
	h.list("capability", p.Capabilities)
	h.list("group", p.Groups)
	h.flag("strict", p.Strict)
	h.container(p.Container)
	h.list("validate", p.Validate)
}

func (h hasher) container(c spec.Container) {
	for _, p := range c.Image.Platforms {
		h.item("platform", p.Arch)
		h.list("platform.layer", p.Layers)
		h.list("platform.entrypoint", p.Entrypoint)
		h.list("platform.cmd", p.Cmd)
		h.list("platform.env", p.Env)
		h.text("platform.user", p.User)
		h.text("platform.working_dir", p.WorkingDir)
		h.text("platform.stop_signal", p.StopSignal)
	}
	h.list("arg", c.Args)
	h.text("working_dir", c.WorkingDir)
	h.text("data_path", c.DataPath)
	for _, link := range c.Links {
		h.item("link", link.Path)
		h.text("link.target", link.Target)
	}
}
