package ceph

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/parallel"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

// Each of a cluster's hosts has /etc/ceph/ceph.conf, for people and for Ceph's tools. Those labelled _admin have the admin keyring too.

const (
	adminKeyringPath = "/etc/ceph/ceph.client.admin.keyring"
	// hostFilesLast is how long until they are compared again.
	hostFilesLast = time.Minute
)

//go:embed files.sh
var filesScript string

var errOtherCluster = errors.New("is not that of this cluster, so it is left alone")

// readHostFile returns "" for one that is not there.
func readHostFile(ctx context.Context, fleet services.Fleet, host, file string) (string, error) {
	return onHost(ctx, fleet.Read, host, filesScript, sshexec.Call("print_file", file), sshAllowance)
}

// confHosts names those that get the ceph.conf. One that has it keeps it current for as long as it is enrolled.
func confHosts(fleet services.Fleet, cluster *clusterRecord) []string {
	hosts := slices.Concat(cluster.ConfHosts, fleet.Labelled(adminLabel))
	for _, kind := range []string{TypeMon, TypeMgr, TypeOSD} {
		for _, d := range fleet.Daemons(kind) {
			if d.Deployed() {
				hosts = append(hosts, d.Host)
			}
		}
	}
	return slices.DeleteFunc(spec.SortedSet(hosts), func(name string) bool {
		host, enrolled := fleet.Host(name)
		return !enrolled || !host.SSH.Root()
	})
}

// writeHostConf changes only mon_host in a file that is there, and refuses that of another cluster.
func writeHostConf(ctx context.Context, fleet services.Fleet, host string) error {
	old, err := readHostFile(ctx, fleet, host, adminConfPath)
	if err != nil {
		return err
	}
	cluster, err := readCluster(fleet)
	if err != nil {
		return err
	}
	text := cluster.clientConf()
	switch has := globalOptions(old); {
	case old == "":
	case has["fsid"] != cluster.FSID:
		return fmt.Errorf("%s on %s %w; move it away", adminConfPath, host, errOtherCluster)
	case has["mon_host"] == cluster.monHost():
		return nil
	default:
		text = withMonHost(old, cluster.monHost())
	}
	_, err = onHost(ctx, fleet.Change, host, filesScript, sshexec.Call("replace_file", adminConfPath, "644", "root", old, text), toolTimeout)
	return err
}

// refreshHostConfs writes it on each host that has it and answers. The others get it when they are back.
func refreshHostConfs(ctx context.Context, fleet services.Fleet, cluster *clusterRecord) error {
	type result struct {
		host string
		err  error
	}
	var results []*result
	for _, name := range cluster.ConfHosts {
		if host, _ := fleet.Host(name); host.Online {
			results = append(results, &result{host: name})
		}
	}
	parallel.For(len(results), func(i int) { results[i].err = writeHostConf(ctx, fleet, results[i].host) })
	for _, r := range results {
		// A file that is another cluster's names none of these monitors.
		if r.err != nil && !errors.Is(r.err, errOtherCluster) {
			return r.err
		}
	}
	return nil
}

// keepHosts notes each host in the record before it gets a file, so that a later leader can take that back.
func (p *pass) keepHosts(ctx context.Context) error {
	hosts, admins := confHosts(p.fleet, p.cluster), p.fleet.Labelled(adminLabel)
	err := p.editCluster(ctx, func(c *clusterRecord) {
		c.ConfHosts = hosts
		c.KeyHosts = slices.DeleteFunc(spec.SortedSet(slices.Concat(c.KeyHosts, admins)), func(name string) bool { return !slices.Contains(hosts, name) })
	})
	if err != nil {
		return err
	}
	for _, name := range hosts {
		if host, _ := p.fleet.Host(name); !host.Online || host.Status == inventory.Maintenance {
			continue
		}
		wanted := hostFiles{
			Host: name, MonHost: p.cluster.monHost(), IsAdmin: slices.Contains(admins, name), HasKey: slices.Contains(p.cluster.KeyHosts, name),
			RunsCommands: slices.Contains(p.cluster.monitorHosts(), name) && len(p.fleet.Services(TypeNFS)) > 0,
		}
		cluster := p.cluster
		switch job := p.jobs.ensure("files of "+name, fmt.Sprint(wanted), hostFilesLast, func(ctx context.Context) error { return wanted.write(ctx, p.fleet, cluster) }); {
		case job.err != nil:
			p.addProblem(job.err.Error(), "orchctl host show "+name)
		case !job.done && (wanted.IsAdmin || wanted.RunsCommands):
			p.note(TypeCluster, spec.Working, "writing Ceph's files on %s", name)
			p.holdNFS(wanted)
		}
	}
	return nil
}

// holdNFS waits for the tool that edits the grace table.
func (p *pass) holdNFS(unwritten hostFiles) {
	for _, svc := range p.fleet.Services(TypeNFS) {
		if unwritten.RunsCommands {
			p.report.Services[svc.Name()] = services.Standing{Progress: spec.Working, Reason: "installing Ganesha's tools on " + unwritten.Host, Holds: true}
		}
	}
}

// hostFiles is what one host should have.
type hostFiles struct {
	Host, MonHost string
	// HasKey is set if orchd has given it the admin keyring, which only a host that IsAdmin keeps.
	IsAdmin, HasKey bool
	// RunsCommands is set if orchd may run those for an NFS service there.
	RunsCommands bool
}

func (f hostFiles) write(ctx context.Context, fleet services.Steward, cluster *clusterRecord) error {
	for packages, needed := range map[*spec.Packages]bool{&clientPackages: f.IsAdmin, &gracePackages: f.RunsCommands} {
		if needed {
			if err := fleet.Require(ctx, f.Host, spec.Requires{Packages: *packages}); err != nil {
				return fmt.Errorf("%s: %w", f.Host, err)
			}
		}
	}
	if err := writeHostConf(ctx, fleet, f.Host); err != nil {
		return err
	}
	switch {
	case f.IsAdmin:
		return writeAdminKeyring(ctx, fleet, cluster, f.Host)
	case f.HasKey:
		if _, err := onHost(ctx, fleet.Change, f.Host, filesScript, sshexec.Call("remove_file", adminKeyringPath, cluster.adminKeyring()), toolTimeout); err != nil {
			return err
		}
		_, err := editCluster(ctx, fleet, func(c *clusterRecord) {
			c.KeyHosts = slices.DeleteFunc(c.KeyHosts, func(name string) bool { return name == f.Host })
		})
		return err
	}
	return nil
}

// writeAdminKeyring leaves one that has the key as it is, and refuses one with another key, which may be the only copy of that.
func writeAdminKeyring(ctx context.Context, fleet services.Fleet, cluster *clusterRecord, host string) error {
	old, err := readHostFile(ctx, fleet, host, adminKeyringPath)
	switch {
	case err != nil || parseConf(old)[adminEntity]["key"] == cluster.AdminKey:
		return err
	case old != "":
		return fmt.Errorf("%s on %s has another key than this cluster's, so it is left alone; move it away", adminKeyringPath, host)
	}
	_, err = onHost(ctx, fleet.Change, host, filesScript, sshexec.Call("replace_file", adminKeyringPath, "600", "root", "", cluster.adminKeyring()), toolTimeout)
	return err
}

// removeHostConfs takes away what orchd has written, from the hosts that answer, so that another cluster can be founded there.
func removeHostConfs(ctx context.Context, fleet services.Fleet, cluster *clusterRecord) error {
	for _, name := range cluster.ConfHosts {
		if host, _ := fleet.Host(name); !host.Online || cluster.Adopted {
			continue
		}
		calls := sshexec.Call("remove_file", adminKeyringPath, cluster.adminKeyring()) + sshexec.Call("set_aside_conf", adminConfPath, cluster.FSID)
		if _, err := onHost(ctx, fleet.Change, name, filesScript, calls, toolTimeout); err != nil {
			return err
		}
	}
	return nil
}
