package supervisor

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/hostapi/wire"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

func (h *Host) installMessage(in hostapi.Install) wire.Install {
	platform := h.platformOf(in.Process)
	if in.Process.InImage() {
		in.Process = withImageDefaults(in.Process, platform, in.Daemon.Dir(h.cfg.Host))
	}
	p := in.Process
	message := wire.Install{
		Daemon: in.Daemon.Name, ID: uint64(in.Daemon.ID), User: p.User, Needs: needsOf(in),
		Files: append(wireFiles(p.Files), startFiles(in)...), OnceFiles: wireFiles(p.OnceFiles),
		Manifest: h.manifestText(in, in.Digest), PartialManifest: h.manifestText(in, hostapi.Digest{}),
		Stop: in.Stop, IfDown: in.IfDown, Unpack: in.Unpack, Start: in.Start, Reread: in.Reread,
	}
	if in.Reload {
		message.ReloadSignal = cmp.Or(p.ReloadSignal, "HUP")
	}
	if h.keepsData(in) {
		message.Data = h.dataClaim(in)
	} else if p.DataDir != "" {
		message.OwnData = path.Base(p.DataDir)
	}
	for _, a := range p.Artifacts {
		message.Artifacts = append(message.Artifacts, wire.Artifact{Hash: a.SHA256, Path: a.Path, Extract: a.Extract, Mode: uint32(cmp.Or(a.Mode, 0o755))})
	}
	for _, name := range p.Sysctls.Names() {
		message.Sysctls = append(message.Sysctls, wire.Sysctl{Name: name, Value: p.Sysctls[name]})
	}
	if p.IsConfined() {
		message.Confinement = confinementOf(in, h.cfg.Host, platform)
	}
	if in.Job != nil && in.Start {
		message.Attempt = &wire.NewAttempt{Token: in.Job.Token, Timeout: wholeSeconds(in.Job.Timeout)}
	}
	if in.Validate {
		message.Validation = h.validationOf(in)
	}
	if h.cfg.Host.Supervisor == inventory.Process {
		message.Files = append(message.Files, wire.File{Path: wire.KeeperFile, Content: []byte(keeperScript), Mode: 0o600})
		return message
	}
	text, stamp := unitText(in.Daemon, h.cfg.Host, p, h.keepsData(in), in.Job)
	message.Unit = &wire.Unit{Text: text, Stamp: stamp}
	script := wire.File{Path: paceFile, Content: []byte(paceScript), Mode: 0o600}
	if in.Job != nil {
		script = wire.File{Path: endedFile, Content: []byte(endedScript), Mode: 0o600}
	}
	message.Files = append(message.Files, script, wire.File{Path: stampFile(stamp), Mode: 0o644})
	return message
}

func needsOf(in hostapi.Install) wire.Needs {
	p := in.Process
	needs := wire.Needs{Ports: in.Ports, Addr: in.Addr}
	if p.InImage() {
		return needs
	}
	if program := p.Command[0]; path.IsAbs(program) || !strings.Contains(program, "/") {
		needs.Program, needs.Path = program, p.Getenv("PATH")
	}
	for _, library := range p.Libraries {
		needs.Libraries = append(needs.Libraries, wire.Library(library))
	}
	users := []string{p.User}
	for _, f := range slices.Concat(p.Files, p.OnceFiles) {
		users = append(users, f.Owner)
	}
	needs.Users = slices.DeleteFunc(spec.SortedSet(users), func(user string) bool { return user == "" })
	return needs
}

func wireFiles(given []spec.File) (files []wire.File) {
	for _, f := range given {
		files = append(files, wire.File{Path: f.Path, Content: []byte(f.Content), Mode: uint32(f.Mode), Owner: f.Owner})
	}
	return files
}

// startFiles start the daemon and its check under either supervisor. They are the user's, so only that user ever runs them.
func startFiles(in hostapi.Install) (files []wire.File) {
	p := in.Process
	if p.InImage() {
		return launchFiles(in)
	}
	addPrivate := func(file, content string) {
		files = append(files, wire.File{Path: file, Content: []byte(content), Mode: 0o400, Owner: p.User})
	}
	addPrivate(wire.RunFile, guardText(in)+envText(p.Env)+execText(p.Command))
	addPrivate(wire.EnvFile, envText(p.Env))
	if len(p.Health.Command) > 0 {
		addPrivate(wire.CheckFile, ". "+wire.EnvFile+"\n"+loadStartedEnv+execText(p.Health.Command))
	}
	return files
}

// loadStartedEnv gives a check or hook the environment that the running process has.
const loadStartedEnv = "[ ! -f " + wire.StartedEnvFile + " ] || . " + wire.StartedEnvFile + "\n"

func envText(env []spec.EnvVar) string {
	var text strings.Builder
	for _, v := range env {
		text.WriteString(sshexec.Call("export", v.Name+"="+v.Value))
	}
	return text.String()
}

// execText is shell that replaces itself with the command, so that the supervisor sees the daemon's own pid.
func execText(command []string) string { return sshexec.Call("exec", command...) }
