package ceph

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
)

const (
	cephUser = "ceph"
	// openFiles is the limit in Ceph's own units.
	openFiles = 1 << 20
	// recheckWait is how long the change of a stored service waits for checks that it can do without.
	recheckWait = 6 * time.Second
)

// daemonDriver is what each of Ceph's types of daemon can do.
type daemonDriver interface {
	services.Driver
	services.Admitter
	services.Provisioner
	services.Follower
	services.HealthReporter
	services.StopChecker
	services.Exporter
}

// gatewayDriver is one whose daemons also serve a cluster that orchd does not look after.
type gatewayDriver interface {
	daemonDriver
	services.Configurer
	services.IDFinder
	services.Successor
	services.Editor
	services.Format1Codec
}

var (
	_ daemonDriver       = Mon{}
	_ services.Joiner    = Mon{}
	_ daemonDriver       = Mgr{}
	_ services.Suspender = Mgr{}
	_ daemonDriver       = OSD{}
	_ services.Tender    = Cluster{}
	_ services.Planner   = Cluster{}
	_ services.Commander = Cluster{}
	_ services.Recoverer = Cluster{}
	_ services.Upgrader  = Cluster{}

	_ gatewayDriver      = MDS{}
	_ gatewayDriver      = RGW{}
	_ gatewayDriver      = &NFS{}
	_ services.Suspender = &NFS{}
	_ services.Validator = &NFS{}
	_ services.Advisor   = MDS{}

	_ spec.SecretConfig     = RGWConfig{}
	_ spec.UpgradableConfig = NFSConfig{}
)

// follower has the method that is the same for all of Ceph's types of daemon, and base those that are for all gateways.
type (
	follower struct{}
	base     struct{ follower }
)

// AdmitName implements services.Admitter. Removing the daemon would delete the key.
func (base) AdmitName(ctx context.Context, fleet services.Fleet, daemon string) error {
	_, err := runCeph(ctx, fleet, fleet.Read, command{"auth", "get", entity(daemon)})
	if refused, ok := errors.AsType[*refusal](err); ok && refused.code == "ENOENT" {
		return nil
	}
	if err == nil {
		err = &services.SpecError{Err: fmt.Errorf("%s exists already, as a key in Ceph; choose another name", entity(daemon))}
	}
	return err
}

// entity is the cephx name of a daemon, or the section of Ceph's options for a service.
func entity(name string) string {
	switch spec.TypeOf(name) {
	case TypeCluster:
		return "global"
	case TypeRGW, TypeNFS:
		return "client." + name
	}
	return name
}

// idOf is the name that Ceph has for a daemon within its type.
func idOf(daemon string) string {
	_, id, _ := strings.Cut(daemon, ".")
	return id
}

// prepared is the cluster's config, and a key for each entity.
type prepared struct {
	conf clusterConf
	keys map[string]string
	// kept has the settings that adopted daemons brought with them, by daemon.
	kept map[string][]string
}

// prepare runs the commands, and makes sure that each target has a key with the capabilities.
func prepare(ctx context.Context, fleet services.Fleet, targets []services.Target, caps []string, commands ...command) (prepared, error) {
	for _, t := range targets {
		// Asking for both at once would fail for a key that an earlier revision gave other capabilities.
		name := entity(t.Daemon.Name)
		commands = append(commands, command{"auth", "get-or-create", name}, append(command{"auth", "caps", name}, caps...))
	}
	conf, out, err := readConf(ctx, fleet, fleet.Change, commands...)
	if err != nil {
		return prepared{}, fmt.Errorf("cannot get keys and config from Ceph: %w", err)
	}
	p := prepared{conf: conf, keys: parseKeys(out)}
	for _, t := range targets {
		if p.keys[entity(t.Daemon.Name)] == "" {
			return p, fmt.Errorf("ceph printed no key or no config for %s", t.Daemon.Name)
		}
	}
	p.kept, err = takeOver(ctx, fleet, targets)
	return p, err
}

// parseKeys finds the keys in a batch's output, by entity. Each comes as a line of JSON.
func parseKeys(out string) map[string]string {
	keys := map[string]string{}
	for line := range strings.Lines(out) {
		var entries []struct {
			Entity string `json:"entity"`
			Key    string `json:"key"`
		}
		if json.Unmarshal([]byte(line), &entries) == nil {
			for _, e := range entries {
				keys[e.Entity] = e.Key
			}
		}
	}
	return keys
}

// process returns the target's, with its ceph.conf and keyring. The settings go in its own section.
func (p prepared) process(t services.Target, owner string, settings ...string) spec.Process {
	name := entity(t.Daemon.Name)
	conf := p.conf.minimal + "[" + name + "]\n"
	keyring := "keyring = " + path.Join(t.Dir(), "keyring")
	for _, setting := range slices.Concat(p.conf.settingsFor(t.Host), p.kept[t.Daemon.Name], settings, []string{keyring}) {
		conf += "\t" + setting + "\n"
	}
	process := t.Process
	process.Settings = p.conf.digest()
	process.Files = []spec.File{
		{Path: "ceph.conf", Content: conf, Mode: 0o644},
		{Path: "keyring", Content: keyringText(keyringEntity(name), p.keys[name]), Mode: 0o600, Owner: owner},
	}
	return process
}

// render returns what all of Ceph's daemons have in common. Their files need Ceph, and so come from Provision.
func render(t services.Target) spec.Process {
	return spec.Process{Env: t.Env(t.Dir()), Limits: spec.Limits{OpenFiles: openFiles}}
}

// foreground is the command of one of Ceph's own daemons, with its log on stderr.
func foreground(t services.Target, program string, identity ...string) []string {
	return slices.Concat([]string{program, "-f"}, identity, []string{
		"-c", path.Join(t.Dir(), "ceph.conf"), "--setuser", cephUser, "--setgroup", cephUser,
		"--default-log-to-file=false", "--default-log-to-stderr=true",
	})
}

// foregroundWithLogFile is foreground for a daemon of the cluster itself, whose log Ceph's runbooks expect in /var/log/ceph too.
func foregroundWithLogFile(t services.Target, program string) []string {
	return append(foreground(t, program, "-i", idOf(t.Daemon.Name)), "--default-log-to-file=true")
}

// deleteKeys deletes the daemons' keys, and then runs the commands.
func deleteKeys(ctx context.Context, fleet services.Fleet, daemons []services.Gone, then ...command) error {
	if isUnformed(fleet) {
		return nil
	}
	var commands []command
	for _, d := range daemons {
		commands = append(commands, command{"auth", "rm", entity(d.Name)})
	}
	if _, err := runCeph(ctx, fleet, fleet.Change, append(commands, then...)...); err != nil {
		return fmt.Errorf("cannot delete the key in Ceph: %w", err)
	}
	return nil
}
