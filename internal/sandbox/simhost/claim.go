package simhost

import (
	"errors"
	"fmt"
	"slices"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

var users = []string{"root", "nobody", login}

// install is one daemon being put in its folder.
type install struct {
	wire.Install
	// unborn is set for a new daemon, whose folder appears whole or not at all.
	unborn bool
}

// claim checks what a daemon needs and takes its folder, before anything of it is stopped.
func (b *batch) claim(in *install) {
	u := b.unit(in.Daemon)
	if in.Attempt != nil {
		b.try(in.Daemon, "start it", func() error { return claimAttempt(u, in) })
	}
	b.checkNeeds(in)
	if in.Start && len(in.Needs.Ports) > 0 {
		b.try(in.Daemon, "start it", func() error { return b.refuseTakenPorts(u, in) })
	}
	if in.Data != nil {
		b.try(in.Daemon, "use the data folder", func() error { return b.claimData(*in.Data) })
	}
	b.try(in.Daemon, "claim the folder", func() error { return b.claimFolder(u, in) })
	switch {
	case !b.going(in.Daemon):
	case in.IfDown && u.status().PID != 0:
		b.putOff(in.Daemon)
	case in.Stop && !in.unborn:
		b.stopLater(u, StopsToInstall)
	}
}

// claimAttempt turns the start off if the host has had that attempt already.
func claimAttempt(u *unit, in *install) error {
	if u.attempt.Token == in.Attempt.Token {
		in.Start = false
		return nil
	}
	if u.running != nil {
		return errors.New("an earlier process of it is still running")
	}
	return nil
}

func (b *batch) checkNeeds(in *install) {
	refuse := func(step string, why error) { b.try(in.Daemon, step, func() error { return why }) }
	if program := in.Needs.Program; program != "" && b.program("/", program) == nil {
		refuse("find the program", errors.New(program+" is not installed"))
	}
	for _, user := range in.Needs.Users {
		if !slices.Contains(users, user) {
			refuse("find the user", fmt.Errorf("there is no user %s; orchd makes those in requires.users", user))
		}
		if b.hello.NoSudo && user != login {
			refuse("become the user", fmt.Errorf("only root can run a daemon as %s", user))
		}
	}
	if in.Confinement != nil || in.Validation != nil || len(in.Needs.Libraries)+len(in.Sysctls)+len(in.OnceFiles) > 0 {
		refuse("install it", errNotSimulated)
	}
}

// refuseTakenPorts fails if another program listens where the daemon is going to. One that runs on has its ports already.
func (b *batch) refuseTakenPorts(u *unit, in *install) error {
	if u.running != nil && !in.Stop {
		return nil
	}
	processes := b.processes.living()
	for _, port := range in.Needs.Ports {
		if slices.ContainsFunc(processes, func(p *Process) bool { return p.group != u.running && p.listensOn(port) }) {
			return fmt.Errorf("port %d is taken by another program", port)
		}
	}
	return nil
}

// claimFolder writes a manifest before anything else, so that whatever a broken install leaves behind is known to be orchd's.
func (b *batch) claimFolder(u *unit, in *install) error {
	m := u.readManifest()
	if m.Text != "" && !m.IsOf(b.hello.Cluster, in.ID) {
		return fmt.Errorf("%s belongs to another daemon", u.dir)
	}
	b.units[in.Daemon] = u
	if m.Text != "" {
		return nil
	}
	// These lists were beside the manifest.
	u.written, u.listed = nil, nil
	if u.isKnown() {
		// A daemon whose folder was deleted under it cannot go on.
		b.stopLater(u, StopsToInstall)
	} else if !b.Files.Exists(u.dir) {
		in.unborn = true
		return nil
	}
	return u.putManifest(in.PartialManifest)
}

func (u *unit) putManifest(text string) error {
	return u.machine.Files.put(u.path(ManifestFile), []byte(text), 0o600)
}
