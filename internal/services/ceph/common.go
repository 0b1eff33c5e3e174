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

// cephDriver is what each of Ceph's types can do.
type cephDriver interface {
	services.Driver
	services.Admitter
	services.Provisioner
	services.Follower
	services.Configurer
	services.HealthReporter
	services.StopChecker
	services.IDFinder
	services.Exporter
	services.Successor
	services.Editor
	services.Format1Codec
}

var (
	_ cephDriver         = MDS{}
	_ cephDriver         = RGW{}
	_ cephDriver         = &NFS{}
	_ services.Suspender = &NFS{}
	_ services.Validator = &NFS{}
	_ services.Advisor   = MDS{}

	_ spec.SecretConfig     = RGWConfig{}
	_ spec.UpgradableConfig = NFSConfig{}
)

// base has the methods that are the same for all of Ceph's types.
type base struct{}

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
	if spec.TypeOf(name) == TypeMDS {
		return name
	}
	return "client." + name
}

// prepared is the cluster's config, and a key for each entity.
type prepared struct {
	conf clusterConf
	keys map[string]string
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
	return p, nil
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
	for _, setting := range slices.Concat(p.conf.settingsFor(t.Host), settings, []string{keyring}) {
		conf += "\t" + setting + "\n"
	}
	process := t.Process
	process.Settings = p.conf.digest()
	process.Files = []spec.File{
		{Path: "ceph.conf", Content: conf, Mode: 0o644},
		{Path: "keyring", Content: fmt.Sprintf("[%s]\n\tkey = %s\n", name, p.keys[name]), Mode: 0o600, Owner: owner},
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

// deleteKeys deletes the daemons' keys, and then runs the commands.
func deleteKeys(ctx context.Context, fleet services.Fleet, daemons []services.Gone, then ...command) error {
	var commands []command
	for _, d := range daemons {
		commands = append(commands, command{"auth", "rm", entity(d.Name)})
	}
	if _, err := runCeph(ctx, fleet, fleet.Change, append(commands, then...)...); err != nil {
		return fmt.Errorf("cannot delete the key in Ceph: %w", err)
	}
	return nil
}
