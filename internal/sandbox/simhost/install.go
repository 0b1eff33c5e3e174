package simhost

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

var users = []string{"root", "nobody", "ops"}

// claim checks what a daemon needs and takes its folder, before anything of it is stopped.
func (b *batch) claim(in *wire.Install) {
	u := b.unit(in.Daemon)
	if in.Attempt != nil {
		b.try(in.Daemon, "start it", func() error { return claimAttempt(u, in) })
	}
	b.checkNeeds(u, in)
	if in.Data != nil {
		b.try(in.Daemon, "use the data folder", func() error { return b.claimData(*in.Data) })
	}
	b.try(in.Daemon, "claim the folder", func() error { return b.claimFolder(u, in) })
	switch {
	case !b.going(in.Daemon):
	case in.IfDown && u.process != nil:
		b.putOff(in.Daemon)
	case in.Stop:
		b.stop(u, StopsToInstall)
	}
}

// claimAttempt turns the start off if the host has had that attempt already.
func claimAttempt(u *unit, in *wire.Install) error {
	if u.attempt.Token == in.Attempt.Token {
		in.Start = false
		return nil
	}
	if u.process != nil {
		return errors.New("an earlier process of it is still running")
	}
	return nil
}

func (b *batch) checkNeeds(u *unit, in *wire.Install) {
	refuseIf := func(lacking bool, step string, why error) {
		if lacking {
			b.try(in.Daemon, step, func() error { return why })
		}
	}
	needs := in.Needs
	refuseIf(needs.Program != "" && b.program(needs.Program) == nil, "find the program", errors.New(needs.Program+" is not installed"))
	for _, user := range needs.Users {
		refuseIf(!slices.Contains(users, user), "find the user", errors.New("there is no user "+user))
	}
	for _, port := range needs.Ports {
		for _, p := range b.processes {
			if in.Start && p != u.process && p.listensOn(port) {
				refuseIf(true, "start it", fmt.Errorf("port %d is taken", port))
			}
		}
	}
	refuseIf(in.Confinement != nil || in.Validation != nil || len(in.Artifacts)+len(in.Sysctls)+len(in.OnceFiles) > 0,
		"install it", errors.New("a simulated host cannot do that"))
}

func (b *batch) claimFolder(u *unit, in *wire.Install) error {
	m := b.readManifest(in.Daemon)
	if m.text != "" && (m.cluster != b.hello.Cluster || m.id != in.ID) {
		return fmt.Errorf("%s belongs to another daemon", u.dir)
	}
	b.units[in.Daemon] = u
	if m.text != "" || !u.known {
		return nil
	}
	// A daemon whose folder was deleted under it cannot go on.
	b.stop(u, StopsToInstall)
	return b.putManifest(u, in.PartialManifest)
}

func (b *batch) putManifest(u *unit, text string) error {
	u.manifest = parseManifest(text)
	return b.Files.put(path.Join(u.dir, ManifestFile), []byte(text), 0o600)
}

// clear takes away the files of earlier installs from a daemon that has been stopped.
func (b *batch) clear(in *wire.Install) {
	u := b.unit(in.Daemon)
	if !in.Stop || !u.known {
		return
	}
	b.try(in.Daemon, "write manifest", func() error { return b.putManifest(u, in.PartialManifest) })
	for _, f := range u.written {
		b.Files.RemoveAll(f.Path)
	}
	u.written = nil
}

// write ends with the manifest, which says that the rest has been done.
func (b *batch) write(in *wire.Install) {
	u := b.unit(in.Daemon)
	if !in.Stop {
		b.keepStartedEnv(u)
	}
	if in.OwnData != "" {
		b.try(in.Daemon, "make the data folder", func() error { return b.Files.MkdirAll(path.Join(u.dir, in.OwnData), 0o700) })
	}
	u.written = nil
	for _, f := range in.Files {
		f.Path = path.Join(u.dir, f.Path)
		u.written = append(u.written, f)
	}
	if in.Unit != nil {
		u.known = true
		u.written = append(u.written, wire.File{Path: u.unitFile(), Content: []byte(in.Unit.Text), Mode: 0o644})
	}
	for _, f := range u.written {
		b.try(in.Daemon, "write "+path.Base(f.Path), func() error { return b.Files.put(f.Path, f.Content, fs.FileMode(f.Mode)) })
	}
	if in.ReloadSignal != "" && u.process != nil {
		u.process.signal(in.ReloadSignal)
	}
	b.try(in.Daemon, "write manifest", func() error { return b.putManifest(u, in.Manifest) })
	// A job's unit is not started at a boot.
	if in.Start && (in.Attempt == nil || !u.systemd) {
		u.enabled, u.lastStart, u.pace = true, time.Time{}, 0
	}
	b.cfg.OnEvent(Event{Kind: Installed, Daemon: in.Daemon, ID: in.ID, Detail: u.dir})
}

// keepStartedEnv holds on to the environment of a process that runs on while its files are replaced.
func (b *batch) keepStartedEnv(u *unit) {
	env, err := b.Files.ReadFile(path.Join(u.dir, wire.EnvFile))
	if err == nil && u.startedInputs == "" && u.manifest.inputs != "" {
		u.startedInputs = u.manifest.inputs
		_ = b.Files.WriteFile(path.Join(u.dir, wire.StartedEnvFile), env, 0o400) // its folder has just been read
	}
}

func (b *batch) start(in *wire.Install) {
	if !in.Start {
		return
	}
	u := b.unit(in.Daemon)
	if in.Attempt == nil {
		u.start()
		return
	}
	u.isJob, u.attempt = true, wire.Attempt{Token: in.Attempt.Token}
	b.cfg.OnEvent(Event{Kind: Attempted, Daemon: in.Daemon, ID: in.ID, Detail: in.Attempt.Token})
	u.start()
	u.limitRun(in.Attempt.Timeout)
}
