package supervisor

import (
	"slices"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/hostapi/wire"
	"github.com/orchd/orchd/internal/spec"
)

// validateTimeout is short, since the host's other changes wait.
const validateTimeout = 20 * time.Second

// validationOf has the new files tried in a folder beside the daemon's. Any path into the daemon's own has to lead there:
// in an image by a mount, and otherwise by being rewritten, since the process supervisor has no mounts.
func (h *Host) validationOf(in hostapi.Install) *wire.Validation {
	host := h.cfg.Host
	trial := in.Daemon
	trial.Name = wire.TrialFolder(trial.Name)
	v := &wire.Validation{Limit: validateTimeout, StartAnyway: in.StartAnyway}
	if in.Process.InImage() {
		v.Launch = wire.Launch{Argv: asBytes(in.Process.Validate), Dir: in.Process.Container.WorkingDir}
		v.Sandbox = sandboxOn(sources{folder: trial.Dir(host), root: wire.TrialRoot}, in.Daemon, host, in.Process)
	} else {
		in.Process = relocated(in.Process, in.Daemon.Dir(host), trial.Dir(host))
		v.Text = []byte(envText(in.Process.Env) + execText(in.Process.Validate))
		v.Sandbox = userLine(in.Process) + sandboxText(trial, host, in.Process)
	}
	v.Files = append(wireFiles(in.Process.Files), startFiles(in)...)
	return v
}

// relocated returns the process with every mention of one folder turned into another.
func relocated(p spec.Process, from, to string) spec.Process {
	move := strings.NewReplacer(from, to).Replace
	p.DataDir = move(p.DataDir)
	p.Validate, p.Env, p.Files = slices.Clone(p.Validate), slices.Clone(p.Env), slices.Clone(p.Files)
	for i := range p.Validate {
		p.Validate[i] = move(p.Validate[i])
	}
	for i := range p.Env {
		p.Env[i].Value = move(p.Env[i].Value)
	}
	for i := range p.Files {
		p.Files[i].Content = move(p.Files[i].Content)
	}
	return p
}
