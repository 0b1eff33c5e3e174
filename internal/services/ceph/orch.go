package ceph

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"time"

	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

// The manager module in mgrmodule makes orchd the backend of ceph orch.

const (
	orchModule         = "orchd"
	orchestratorOption = "mgr/orchestrator/orchestrator"
	orchTokenName      = "ceph-orch" //nolint:gosec // its name, not its secret
	orchModuleDir      = "/usr/share/ceph/mgr/" + orchModule
	// orchAccessFile is on the managers' hosts, and not in the monitors, where any gateway could read it.
	orchAccessFile = "/var/lib/ceph/mgr/orchd.json"
	// orchFilesLast is how long until the module's files are compared again.
	orchFilesLast = 10 * time.Minute
)

//go:embed mgrmodule/*.py
var orchFiles embed.FS

// orchState is how far the module has come in a cluster that orchd looks after.
type orchState struct {
	Wanted bool   `json:"wanted,omitempty"`
	Token  string `json:"token,omitempty"`
	// CA is the hash of the CA under which the token was made. A rotation of that revokes the token.
	CA string `json:"ca,omitempty"`
	// Enabled is set once Ceph has been told. An operator who then turns it off there is not overruled.
	Enabled bool `json:"enabled,omitempty"`
}

// enableOrchCommands need --force: no manager may have seen the module yet, and the option lists the backends that Ceph comes with.
var enableOrchCommands = []command{
	{"mgr", "module", "enable", orchModule, "--force"},
	{"config", "set", TypeMgr, orchestratorOption, orchModule, "--force"},
}

func installOrchModule(ctx context.Context, fleet services.Fleet, host, token string) error {
	servers := fleet.Access()
	access, _ := json.Marshal(struct { // it has only strings
		Servers []string `json:"servers"`
		CA      string   `json:"ca"`
		Token   string   `json:"token"`
	}{servers.Servers, servers.CA, token})
	calls := sshexec.Call("put_file", orchAccessFile, "600", cephUser, string(access))
	files, _ := fs.Glob(orchFiles, "mgrmodule/*.py") // they are embedded
	for _, file := range files {
		text, _ := orchFiles.ReadFile(file)
		calls += sshexec.Call("put_file", path.Join(orchModuleDir, path.Base(file)), "644", "root", string(text))
	}
	if _, err := onHost(ctx, fleet.Change, host, filesScript, calls, toolTimeout); err != nil {
		return fmt.Errorf("cannot install the module for ceph orch: %w", err)
	}
	return nil
}

// removeOrchAccess takes the token from a host that has no manager any more.
func removeOrchAccess(ctx context.Context, fleet services.Fleet, host string) error {
	_, err := onHost(ctx, fleet.Change, host, "", sshexec.Call("rm", "-f", orchAccessFile), toolTimeout)
	return err
}

// keepOrch enables the module once the managers that run have it. In a new cluster that is before the first, which so needs no restart.
func (p *pass) keepOrch(ctx context.Context) error {
	if !p.cluster.Orch.Wanted {
		return nil
	}
	ca := pki.Hash(p.fleet.Access().CA)
	if p.cluster.Orch.Token == "" || p.cluster.Orch.CA != ca {
		token, err := p.fleet.IssueToken(ctx, orchTokenName, TypeCluster)
		if err != nil {
			return err
		}
		if err := p.editCluster(ctx, func(c *clusterRecord) { c.Orch.Token, c.Orch.CA = token, ca }); err != nil {
			return err
		}
	}
	installed := true
	token := p.cluster.Orch.Token
	for _, d := range p.fleet.Daemons(TypeMgr) {
		if !d.Deployed() || !d.Online {
			continue
		}
		goal := fmt.Sprint(token, p.fleet.Access().Servers)
		job := p.jobs.ensure("module on "+d.Host, goal, orchFilesLast, func(ctx context.Context) error { return installOrchModule(ctx, p.fleet, d.Host, token) })
		p.stumble(TypeCluster, job.err)
		installed = installed && job.done
	}
	switch {
	case p.cluster.Orch.Enabled:
		return nil
	case !installed || p.cluster.Adoption != nil:
		p.note(TypeCluster, spec.Working, "installing the module for ceph orch")
		return nil
	}
	if _, err := runCeph(ctx, p.fleet, p.fleet.Change, enableOrchCommands...); err != nil {
		return fmt.Errorf("cannot enable the module for ceph orch: %w", err)
	}
	return p.editCluster(ctx, func(c *clusterRecord) { c.Orch.Enabled = true })
}

// enableOrch also replaces the module's token, as after that has been revoked.
func enableOrch(ctx context.Context, fleet services.Fleet) (effects services.Effects, err error) {
	var options []option
	if err := askCeph(ctx, fleet, []command{{"config", "dump"}}, &options); err != nil {
		return effects, err
	}
	if other := orchestratorIn(options); other != "" && other != orchModule {
		return effects, fmt.Errorf("%s is the backend of ceph orch; turn it off first, with: ceph orch set backend ''", other)
	}
	effects.Subject = "ceph orch"
	effects.Events = []services.Event{{Type: "OrchEnabled", Service: TypeCluster, Message: "with a new token " + orchTokenName}}
	effects.Steps = []services.Step{{Action: "update", Daemon: TypeMgr, Reason: "the managers get the module, and restart their modules if it is new to them"}}
	cluster, tended, err := tendedCluster(fleet)
	if tended {
		cluster.Orch = orchState{Wanted: true}
		effects.Writes, effects.Watch = []services.RecordWrite{putOf(cluster)}, []string{TypeCluster}
		return effects, err
	}
	hosts, err := managerHosts(ctx, fleet)
	effects.Then = func(ctx context.Context) (*sshexec.Reply, error) { return nil, enableOrchOn(ctx, fleet, hosts) }
	return effects, err
}

// managerHosts finds the enrolled hosts of managers that orchd does not run.
func managerHosts(ctx context.Context, fleet services.Fleet) (hosts []string, err error) {
	var managers []daemonMetadata
	if err := askCeph(ctx, fleet, []command{{"mgr", "metadata"}}, &managers); err != nil {
		return nil, err
	}
	if len(managers) == 0 {
		return nil, errors.New("the cluster has no manager")
	}
	enrolled := map[string]string{}
	for _, h := range fleet.Hosts() {
		enrolled[h.ShortName()] = h.Name
	}
	for _, m := range managers {
		switch host := enrolled[m.shortHostname()]; {
		case m.Image != "":
			return nil, fmt.Errorf("mgr.%s runs in a container, which the module cannot be put in", m.Name)
		case host == "":
			return nil, fmt.Errorf("mgr.%s runs on %s, which is not enrolled", m.Name, m.Hostname)
		default:
			hosts = append(hosts, host)
		}
	}
	return hosts, nil
}

func enableOrchOn(ctx context.Context, fleet services.Fleet, hosts []string) error {
	token, err := fleet.IssueToken(ctx, orchTokenName, TypeCluster)
	if err != nil {
		return err
	}
	for _, host := range hosts {
		if err := installOrchModule(ctx, fleet, host, token); err != nil {
			return err
		}
	}
	_, err = runCeph(ctx, fleet, fleet.Change, enableOrchCommands...)
	return err
}
