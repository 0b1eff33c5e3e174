//go:build e2e

package chaos

import (
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"github.com/orchd/orchd/e2e/overlay"
	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/pki"
)

const (
	checkout  = "../.."
	rigScript = "rig/rig.sh"
)

// rig is three servers and four hosts. The last host has the process supervisor.
type rig struct {
	servers, hosts []*machine
	tls            *tls.Config
	token          string
	// clients holds those of the harness's own goroutine, by their servers, so that connections do not pile up.
	clients map[string]*client.Client
}

func newRig(t *testing.T, fenced bool) *rig {
	name, folder := "orchd-chaos-"+strings.ToLower(rand.Text()[:6]), t.TempDir()
	build(t, folder, fenced)
	sweepAfter(t, name)
	command(t, rigScript, "up", name, folder)
	boot := func(names ...string) (machines []*machine) {
		for _, each := range names {
			m := &machine{name: each, container: name + "-" + each}
			m.addr = m.awaitBoot(t)
			machines = append(machines, m)
		}
		return machines
	}
	r := &rig{servers: boot("s1", "s2", "s3"), hosts: boot("h1", "h2", "h3", "h4"), clients: map[string]*client.Client{}}
	r.startServers(t)
	r.enrolHosts(t)
	return r
}

// build embeds a helper that has the tap, and may lack the fence.
func build(t *testing.T, folder string, fenced bool) {
	patches := WithTap
	if !fenced {
		patches = slices.Concat(patches, overlay.WithoutFence)
	}
	goBuild(t, patches, "-o", folder+"/helper", "./cmd/orchd-host")
	command(t, "gzip", "-1", folder+"/helper")
	helper, err := os.ReadFile(folder + "/helper.gz")
	require.NoError(t, err)
	embedded := []overlay.Patch{{File: "internal/helper/builds/embedded/" + runtime.GOARCH + ".gz", New: string(helper)}}
	goBuild(t, embedded, "-tags", "embedhelper", "-o", folder+"/root/usr/bin/", "./cmd/orchd", "./cmd/orchctl")
}

// goBuild builds the checkout with the patches.
func goBuild(t *testing.T, patches []overlay.Patch, args ...string) {
	texts, err := overlay.Apply(checkout, patches)
	require.NoError(t, err)
	file, err := overlay.Write(t.TempDir(), texts)
	require.NoError(t, err)
	command(t, append([]string{"env", "CGO_ENABLED=0", "go", "build", "-C", checkout, "-trimpath", "-ldflags=-s -w", "-overlay", file}, args...)...)
}

// sweepAfter leaves the clearing up to a process that waits for a pipe from this one to
// close, so that it also follows a panic or a signal. Its own group keeps Ctrl-C from it.
func sweepAfter(t *testing.T, name string) {
	sweeper := exec.Command(rigScript, "sweep", name)
	sweeper.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipe, err := sweeper.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, sweeper.Start())
	t.Cleanup(func() {
		assert.NoError(t, pipe.Close())
		assert.NoError(t, sweeper.Wait(), "remove the containers, volumes, network and images named %s", name)
	})
}

func (r *rig) startServers(t *testing.T) {
	first, join := r.servers[0], ""
	for _, s := range r.servers {
		s.endpoint = command(t, "docker", "port", s.container, "7440/tcp")
		s.run(t, fmt.Sprintf("systemd-sysusers; printf '%%s\\n' ORCHD_ADVERTISE=%s ORCHD_JOIN=%s >/etc/default/orchd; systemctl start orchd", s.addr, join))
		if s == first {
			join = s.run(t, "orchctl cluster join-token 2>/dev/null")
		}
	}
	var config client.Config
	text := first.run(t, "orchctl token create --name chaos --config-out /root/orchctl.yaml >/dev/null 2>&1; cat /root/orchctl.yaml")
	require.NoError(t, yaml.Unmarshal([]byte(text), &config))
	ca, err := pki.ParseCert(config.CA)
	require.NoError(t, err)
	r.tls, r.token = pki.ClientTLS(ca), config.Token
	r.awaitServers(t)
}

func (r *rig) enrolHosts(t *testing.T) {
	keys, err := r.api().SSHKeys(t.Context())
	require.NoError(t, err)
	for i, h := range r.hosts {
		h.run(t, fmt.Sprintf("echo '%s' >/root/.ssh/authorized_keys; : >%s", keys[0].Public, auditLogFile))
		edit := apiv1.HostEdit{Addr: &h.addr, Rack: new(fmt.Sprint("r", i%2+1)), Supervisor: new("systemd")}
		if i == len(r.hosts)-1 {
			edit.Supervisor = new("process")
		}
		_, err := r.api().AddHost(t.Context(), h.name, edit, client.ChangeOptions{})
		require.NoError(t, err)
	}
}

// newClient tries the servers in the order given.
func (r *rig) newClient(servers ...*machine) *client.Client {
	var endpoints []string
	for _, s := range servers {
		endpoints = append(endpoints, s.endpoint)
	}
	return client.New(endpoints, r.tls, r.token)
}

// clientFrom returns a new client of all the servers, which starts at the given one.
func (r *rig) clientFrom(first *machine) *client.Client {
	at := slices.Index(r.servers, first)
	return r.newClient(slices.Concat(r.servers[at:], r.servers[:at])...)
}

// api returns the harness's client of the given servers, or of all.
func (r *rig) api(servers ...*machine) *client.Client {
	if len(servers) == 0 {
		servers = r.servers
	}
	key := fmt.Sprint(servers)
	if r.clients[key] == nil {
		r.clients[key] = r.newClient(servers...)
	}
	return r.clients[key]
}

// awaitServers returns the leader, once all three vote and know of one.
func (r *rig) awaitServers(t *testing.T) (leader *machine) {
	t.Helper()
	await(t, "three healthy servers", func() error {
		cluster, err := r.api().Cluster(t.Context())
		if err != nil {
			return err
		}
		at := slices.IndexFunc(r.servers, func(s *machine) bool { return s.name == cluster.Leader })
		if at < 0 || len(cluster.Servers) != len(r.servers) || slices.ContainsFunc(cluster.Servers, func(s apiv1.Server) bool { return !s.Healthy || !s.Voter }) {
			return fmt.Errorf("the cluster is %+v", cluster)
		}
		leader = r.servers[at]
		return nil
	})
	return leader
}

func without(machines []*machine, one *machine) []*machine {
	return slices.DeleteFunc(slices.Clone(machines), func(m *machine) bool { return m == one })
}

func names(machines []*machine) (names []string) {
	for _, m := range machines {
		names = append(names, m.name)
	}
	return names
}
