package ceph

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

const (
	nfsProgram  = "ganesha.nfsd"
	ganeshaFile = "ganesha.conf"
	// blockedFor outlasts any ticket that a fenced daemon holds, in seconds.
	blockedFor = "86400"
)

//go:embed nfs.sh
var nfsScript string

// NFS drives NFS-Ganesha.
type NFS struct {
	base
	clients clients
	graces  graceTimer
}

// Render implements services.Driver. The command depends on the host's Ganesha, and so comes from Provision.
func (n *NFS) Render(scope *services.Scope) (spec.Process, error) {
	p := render(scope.Target)
	p.Health = n.check(scope.Service, scope.Target)
	return p, nil
}

// inRADOS runs calls into nfs.sh on the service's namespace.
func inRADOS(ctx context.Context, fleet services.Fleet, run runner, svc spec.Service, calls string) (string, error) {
	pool, namespace := radosOf(svc)
	return runTool(ctx, fleet, run, sshexec.Call("select_namespace", toolSeconds, pool, namespace)+calls)
}

func sameRADOS(a, b spec.Service) bool {
	poolA, namespaceA := radosOf(a)
	poolB, namespaceB := radosOf(b)
	return poolA == poolB && namespaceA == namespaceB
}

// Admit implements services.Admitter.
func (*NFS) Admit(ctx context.Context, fleet services.Fleet, svc spec.Service, stored *spec.Service) (spec.Service, error) {
	return svc, admit(ctx, fleet, &svc, stored, func(ctx context.Context) error {
		if svc.ID == "" {
			return errors.New("an nfs service needs a name")
		}
		if stored != nil && !sameRADOS(*stored, svc) {
			return errors.New("pool and namespace hold the clients' recovery state, so they cannot change; remove the service first")
		}
		if stored == nil {
			if err := checkPool(ctx, fleet, svc); err != nil {
				return err
			}
		}
		if nfsConfig(svc).FS == "" || stored != nil && nfsConfig(*stored).FS == nfsConfig(svc).FS {
			return nil
		}
		_, err := resolveFS(ctx, fleet, nfsConfig(svc).FS)
		return err
	})
}

// checkPool also refuses a grace table that others use, since node ids would clash.
func checkPool(ctx context.Context, fleet services.Fleet, svc spec.Service) error {
	pool, namespace := radosOf(svc)
	exists, err := hasPool(ctx, fleet, pool)
	if exists {
		var nodes string
		nodes, err = inRADOS(ctx, fleet, fleet.Read, svc, sshexec.Call("print_nodes"))
		if err == nil && strings.TrimSpace(nodes) != "" {
			return fmt.Errorf("the grace table in namespace %s of pool %s has nodes already: %s; choose another namespace, or stop those daemons and take them out with ganesha-rados-grace remove",
				namespace, pool, strings.Join(strings.Fields(nodes), ", "))
		}
	}
	if err == nil && !exists && pool != DefaultNFSPool {
		return fmt.Errorf("there is no pool %s; run ceph osd pool create %[1]s && ceph osd pool application enable %[1]s nfs", pool)
	}
	return err
}

// Provision implements services.Provisioner.
func (n *NFS) Provision(ctx context.Context, fleet services.Fleet, svc spec.Service, targets []services.Target) (processes []spec.Process, err error) {
	if err := checkNetworks(svc, targets); err != nil {
		return nil, err
	}
	hosts := make([]ganeshaHost, len(targets))
	for i, t := range targets {
		if hosts[i], err = readGaneshaHost(ctx, fleet, t); err != nil {
			return nil, err
		}
	}
	if err := makeDefaultPool(ctx, fleet, svc); err != nil {
		return nil, err
	}
	keys, err := prepare(ctx, fleet, targets, nfsCaps(svc))
	if err != nil {
		return nil, err
	}
	table, err := shareConfig(ctx, fleet, svc, keys.conf.fsid())
	if err != nil {
		return nil, err
	}
	nodeIDs, err := n.enterGraceTable(ctx, fleet, svc, targets, hosts, table)
	if err != nil {
		return nil, err
	}
	n.graces.restart(svc.Name())
	for i, t := range targets {
		p := keys.process(t, "")
		p.Command = hosts[i].command(t)
		p.Libraries = hosts[i].libraries()
		p.Files = append(p.Files, spec.File{Path: ganeshaFile, Content: ganeshaText(svc, t, hosts[i], nodeIDs[i]), Mode: 0o644})
		processes = append(processes, p)
	}
	return processes, nil
}

// makeDefaultPool makes the one pool whose name is no typo. It stays when the service goes, as other services may share it.
func makeDefaultPool(ctx context.Context, fleet services.Fleet, svc spec.Service) error {
	pool, _ := radosOf(svc)
	if pool != DefaultNFSPool {
		return nil
	}
	exists, err := hasPool(ctx, fleet, pool)
	if err != nil || exists {
		return err
	}
	// From Reef on, a name that starts with a dot takes a flag that earlier releases refuse.
	for _, create := range []command{{"osd", "pool", "create", pool}, {"osd", "pool", "create", pool, "--yes-i-really-mean-it"}} {
		if _, err = runCeph(ctx, fleet, fleet.Change, create, command{"osd", "pool", "application", "enable", pool, "nfs"}); err == nil {
			return nil
		}
	}
	return fmt.Errorf("cannot make pool %s: %w", pool, err)
}

func nfsCaps(svc spec.Service) []string {
	pool, namespace := radosOf(svc)
	caps := []string{"mon", "allow r", "osd", fmt.Sprintf("allow rw pool=%s namespace=%s", pool, namespace)}
	if fs := nfsConfig(svc).FS; fs != "" {
		caps[3] += ", allow rw tag cephfs data=" + fs
		caps = append(caps, "mds", "allow rw fsname="+fs)
	}
	return caps
}

// OkToStop implements services.StopChecker. Its clients wait for a daemon to return, and Ceph has no say.
func (*NFS) OkToStop(context.Context, services.Fleet, []services.Member) error { return nil }

// Release implements services.Provisioner. Deleting a key leaves open connections alive,
// so those of a daemon that was not seen to stop are blocklisted too.
func (n *NFS) Release(ctx context.Context, fleet services.Fleet, svc spec.Service, daemons []services.Gone) error {
	if isUnformed(fleet) {
		return nil
	}
	var block []command
	var leaving, stopped []spec.Daemon
	for _, d := range daemons {
		if d.Abandoned {
			addrs, err := n.clients.of(ctx, fleet, d.Name)
			if err != nil {
				return fmt.Errorf("cannot fence it: %w", err)
			}
			for _, addr := range addrs {
				block = append(block, command{"osd", "blocklist", "add", addr, blockedFor})
			}
		}
		if !d.Succeeded {
			leaving = append(leaving, d.Daemon)
		}
		stopped = append(stopped, d.Daemon)
		n.graces.forget(d.Daemon)
	}
	if err := deleteKeys(ctx, fleet, daemons, block...); err != nil {
		return err
	}
	if err := leaveGraceTable(ctx, fleet, svc, leaving, stopped); err != nil {
		return err
	}
	n.clients.forget(daemons)
	return nil
}

// Dismantle implements services.Configurer.
func (n *NFS) Dismantle(ctx context.Context, fleet services.Fleet, svc spec.Service) error {
	pool, _ := radosOf(svc)
	exists, err := hasPool(ctx, fleet, pool)
	if exists {
		_, err = inRADOS(ctx, fleet, fleet.Change, svc, sshexec.Call("unshare_objects", operatorsObject(svc), commonObject(svc)))
	}
	if err != nil {
		return fmt.Errorf("cannot delete the shared configuration: %w", err)
	}
	return n.base.Dismantle(ctx, fleet, svc)
}

func hasPool(ctx context.Context, fleet services.Fleet, name string) (bool, error) {
	var pools []string
	err := askCeph(ctx, fleet, []command{{"osd", "pool", "ls"}}, &pools)
	return slices.Contains(pools, name), err
}
