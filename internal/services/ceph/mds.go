package ceph

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
)

const (
	mdsProgram = "ceph-mds"
	cephUser   = "ceph"
	// mdsOpenFiles is the limit in Ceph's own unit.
	mdsOpenFiles = 1 << 20
)

// MDS drives Ceph's metadata servers. A service's ID is its file system, and a daemon's name is its cephx entity.
type MDS struct{}

// Traits implements services.Driver. The deadline allows for the replay of a long journal.
func (MDS) Traits() services.Traits {
	return services.Traits{Program: mdsProgram, Deadline: 15 * time.Minute, Absent: "not in Ceph's MDS map"}
}

// Admit implements services.Driver. A stored service is not checked against
// Ceph again, so that it can be scaled down after its file system is gone.
func (MDS) Admit(ctx context.Context, fleet services.Fleet, svc spec.Service, exists bool) (spec.Service, error) {
	if len(fleet.Labelled(adminLabel)) == 0 {
		return svc, &services.SpecError{Err: errNoAdmin}
	}
	if exists {
		return svc, nil
	}
	m, err := readFSMap(ctx, fleet)
	if err != nil {
		return svc, err
	}
	if svc.ID, err = m.resolve(svc.ID); err == nil {
		_, err = spec.NewService(svc.Name())
	}
	if err == nil && strings.ContainsAny(svc.ID[:1], "0123456789-") {
		err = fmt.Errorf("file system %q cannot have a service: the name of an MDS starts with it, and may not start with a digit or '-'", svc.ID)
	}
	if err != nil {
		return svc, &services.SpecError{Err: err}
	}
	return svc, nil
}

// Prepare implements services.Driver.
func (MDS) Prepare(ctx context.Context, fleet services.Fleet, svc spec.Service, targets []services.Target) ([]spec.Process, error) {
	commands := []command{{"fs", "get", svc.ID}, {"config", "generate-minimal-conf"}}
	for _, t := range targets {
		commands = append(commands, command{"auth", "get-or-create", t.Daemon.Name, "mon", "profile mds", "osd", "allow rw tag cephfs *=*", "mds", "allow"})
	}
	out, err := runCeph(ctx, fleet, fleet.Change, commands...)
	if err != nil {
		return nil, fmt.Errorf("cannot get keys and config from Ceph: %w", err)
	}
	conf, keys := parsePrepared(out)
	var processes []spec.Process
	for _, t := range targets {
		if keys[t.Daemon.Name] == "" || !strings.Contains(conf, "[global]") {
			return nil, fmt.Errorf("ceph printed no key or no config for %s", t.Daemon.Name)
		}
		processes = append(processes, mdsProcess(t, svc.ID, conf, keys[t.Daemon.Name]))
	}
	return processes, nil
}

// parsePrepared splits a batch's output. Keys come as lines of JSON; the
// config is the only output that ignores the format.
func parsePrepared(out string) (conf string, keys map[string]string) {
	keys = map[string]string{}
	for line := range strings.Lines(out) {
		var entries []struct {
			Entity string `json:"entity"`
			Key    string `json:"key"`
		}
		if json.Unmarshal([]byte(line), &entries) == nil {
			for _, e := range entries {
				keys[e.Entity] = e.Key
			}
		} else if strings.TrimSpace(line) != "" && !strings.HasPrefix(line, "{") {
			conf += line
		}
	}
	return conf, keys
}

// mdsProcess binds the daemon to its file system in its own ceph.conf, which
// holds from the first beacon and leaves nothing in the monitors to clean up.
func mdsProcess(t services.Target, fs, conf, key string) spec.Process {
	name := t.Daemon.Name
	conf += fmt.Sprintf("[%s]\n\tmds_join_fs = %s\n\tmds_data = %s\n\tkeyring = %s\n", name, fs, t.Dir(), path.Join(t.Dir(), "keyring"))
	return spec.Process{
		Command: []string{
			mdsProgram, "-f", "-i", mdsID(t.Daemon), "-c", path.Join(t.Dir(), "ceph.conf"), "--setuser", cephUser, "--setgroup", cephUser,
			"--default-log-to-file=false", "--default-log-to-stderr=true",
		},
		Files: []spec.File{
			{Path: "ceph.conf", Content: conf, Mode: 0o644},
			{Path: "keyring", Content: fmt.Sprintf("[%s]\n\tkey = %s\n", name, key), Mode: 0o600, Owner: cephUser},
		},
		Env:    t.Env(t.Dir()),
		Limits: spec.Limits{OpenFiles: mdsOpenFiles},
	}
}

// Observe implements services.Driver.
func (MDS) Observe(ctx context.Context, fleet services.Fleet) (map[string]services.Health, error) {
	m, err := readFSMap(ctx, fleet)
	if err != nil {
		return nil, err
	}
	return m.health(), nil
}

// OkToStop implements services.Driver.
func (MDS) OkToStop(ctx context.Context, fleet services.Fleet, daemons []spec.Daemon) error {
	ask := command{"mds", "ok-to-stop"}
	for _, d := range daemons {
		ask = append(ask, mdsID(d))
	}
	_, err := runCeph(ctx, fleet, fleet.Read, ask)
	if refused, ok := errors.AsType[*refusal](err); ok {
		return fmt.Errorf("ceph mds ok-to-stop refuses: %w", refused)
	}
	return err
}

// Release implements services.Driver. Failing the MDS takes one that could not say goodbye out of the map.
func (MDS) Release(ctx context.Context, fleet services.Fleet, daemons []spec.Daemon) error {
	var commands []command
	for _, d := range daemons {
		commands = append(commands, command{"auth", "rm", d.Name}, command{"mds", "fail", mdsID(d)})
	}
	if _, err := runCeph(ctx, fleet, fleet.Change, commands...); err != nil {
		return fmt.Errorf("cannot delete the key in Ceph: %w", err)
	}
	return nil
}

func mdsID(d spec.Daemon) string { return strings.TrimPrefix(d.Name, spec.MDS+".") }
