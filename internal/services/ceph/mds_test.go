package ceph

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

// admins answers for each _admin host in turn; one with a negative status is unreachable.
type admins []sshexec.Reply

func (a admins) Labelled(string) []string { return []string{"a0", "a1", "a2"}[:len(a)] }

func (admins) Services(string) []spec.Service { return nil }
func (admins) Secret(string) (string, error)  { return "not PEM", nil }

// A cluster of which orchd runs only gateways has no records, and needs none of these.
func (admins) Hosts() []services.Host                               { return nil }
func (admins) Host(string) (services.Host, bool)                    { return services.Host{}, false }
func (admins) Daemons(string) []services.Daemon                     { return nil }
func (admins) Records(string) ([]services.Record, error)            { return nil, nil }
func (admins) Write(context.Context, ...services.RecordWrite) error { return errors.ErrUnsupported }
func (admins) Disks(context.Context, string) ([]spec.Disk, error)   { return nil, errors.ErrUnsupported }
func (admins) Access() services.Access                              { return services.Access{} }

func (admins) IssueToken(context.Context, string, string) (string, error) {
	return "", errors.ErrUnsupported
}

func (a admins) Read(_ context.Context, host string, _ sshexec.Script) (sshexec.Reply, error) {
	if reply := a[host[1]-'0']; reply.Status >= 0 {
		return reply, nil
	}
	return sshexec.Reply{}, sshexec.ErrUnreachable
}

func (a admins) Change(ctx context.Context, host string, script sshexec.Script) (sshexec.Reply, error) {
	return a.Read(ctx, host, script)
}

const dump = `{"standbys":[{"name":"fs.h2.1","rank":-1,"state":"up:standby"},{"name":"fs.h5.4","rank":-1,"state":"up:standby"}],
"filesystems":[{"mdsmap":{"fs_name":"fs","info":{
 "gid_1":{"name":"fs.h1.0","rank":0,"state":"up:active"},
 "gid_2":{"name":"fs.h3.2","rank":1,"join_fscid":-1,"state":"up:replay"},
 "gid_3":{"name":"fs.h4.3","rank":0,"state":"up:standby-replay"},
 "gid_4":{"name":"fs.h5.4","rank":2,"state":"up:active","laggy_since":"then"},
 "gid_5":{"name":"fs.h6.5","rank":3,"state":"up:active","laggy_since":"then"}}}},
 {"mdsmap":{"fs_name":"9lives","info":{}}}]}`

func TestHealthFollowsTheMap(t *testing.T) {
	health, err := MDS{}.Health(t.Context(), admins{{Status: -1}, {Status: timedOut}, {Stdout: dump}})
	require.NoError(t, err)
	assert.Equal(t, map[string]spec.Health{
		"mds.fs.h1.0": {Alive: true, Ready: true, Active: true, Role: "active", Detail: "up:active, rank 0 of fs", Group: "fs"},
		"mds.fs.h2.1": {Alive: true, Ready: true, Role: "standby", Detail: "up:standby"},
		"mds.fs.h3.2": {Alive: true, Active: true, Role: "active", Detail: "up:replay, rank 1 of fs", Group: "fs", Yields: true},
		"mds.fs.h4.3": {Alive: true, Ready: true, Role: "standby-replay", Detail: "up:standby-replay, rank 0 of fs", Group: "fs"},
		"mds.fs.h5.4": {Alive: true, Ready: true, Role: "standby", Detail: "up:standby"},
		"mds.fs.h6.5": {Active: true, Role: "active", Detail: "up:active, rank 3 of fs, laggy", Group: "fs"},
	}, health)
}

func TestCephOutOfReachIsUnavailableAndNeverAYes(t *testing.T) {
	err := MDS{}.OkToStop(t.Context(), admins{{Status: -1}, {Status: 1, Stderr: "x\nerror connecting to the cluster\n"}}, nil)
	require.ErrorIs(t, err, spec.ErrUnavailable)
	assert.EqualError(t, err, "no _admin host can reach Ceph: a0: unreachable; a1: error connecting to the cluster")

	err = MDS{}.OkToStop(t.Context(), admins{{Stderr: "Error EBUSY: too few standbys\n"}}, nil)
	assert.EqualError(t, err, "ceph mds ok-to-stop refuses: too few standbys (EBUSY)")
}

func TestAdmitNamesWhatIsWrongWithTheFileSystem(t *testing.T) {
	for id, want := range map[string]string{"": "name the file system: Ceph has 9lives, fs", "nope": `unknown file system "nope"`, "9lives": "digit"} {
		_, err := MDS{}.Admit(t.Context(), admins{{Stdout: dump}}, spec.Service{Type: "mds", ID: id}, nil)
		_, badSpec := errors.AsType[*services.SpecError](err)
		assert.True(t, badSpec, id)
		assert.ErrorContains(t, err, want)
	}
	_, err := MDS{}.Admit(t.Context(), admins{{Status: -1}}, spec.Service{Type: "mds", ID: "fs"}, &spec.Service{})
	assert.NoError(t, err, "a stored service can be changed while Ceph is down")
}

func TestADaemonWithoutItsKeyIsNotPrepared(t *testing.T) {
	out := "{\"mdsmap\":{}}\n# minimal\n[global]\n\tfsid = f\n\n" + `[{"entity":"mds.fs.a","key":"SECRET"}]` + "\n"
	targets := []services.Target{{Daemon: spec.Daemon{Name: "mds.fs.a"}, Host: inventory.Host{Dir: "/d"}}, {Daemon: spec.Daemon{Name: "mds.fs.b"}}}
	processes, err := MDS{}.Provision(t.Context(), admins{{Stdout: out}}, spec.Service{ID: "fs"}, targets[:1])
	require.NoError(t, err)
	assert.Equal(t, "# minimal\n[global]\n\tfsid = f\n[mds.fs.a]\n\tmds_join_fs = fs\n\tmds_data = /d/daemons/mds.fs.a\n\tkeyring = /d/daemons/mds.fs.a/keyring\n", processes[0].Files[0].Content)

	_, err = MDS{}.Provision(t.Context(), admins{{Stdout: out}}, spec.Service{ID: "fs"}, targets)
	assert.EqualError(t, err, "ceph printed no key or no config for mds.fs.b")
}

func TestAnIDThatIsNoFileSystemPointsToSharedPools(t *testing.T) {
	_, err := MDS{}.Admit(t.Context(), admins{{Stdout: dump}}, spec.Service{Type: "mds", ID: "mds"}, nil)
	assert.ErrorContains(t, err, "spec: {shared: true}")
}

// warnedCluster is Ceph 18 or later while MDS_TRIM is raised.
type warnedCluster struct{ *cluster }

func (c warnedCluster) Change(ctx context.Context, host string, script sshexec.Script) (sshexec.Reply, error) {
	reply, err := c.cluster.Change(ctx, host, script)
	if !strings.Contains(script.Body, "--yes-i-really-mean-it") {
		reply.Stderr = "Error EPERM: MDS has one of two health warnings which could extend recovery\n"
	}
	return reply, err
}

func TestFailingAnMDSIsConfirmedOnlyIfCephAsks(t *testing.T) {
	gone := []services.Gone{{Daemon: spec.Daemon{Name: "mds.fs.a"}}}
	const plain = "ceph_batch 16 auth rm mds.fs.a mds fail fs.a"
	calm, warned := newCluster(), warnedCluster{newCluster()}
	require.NoError(t, MDS{}.Release(t.Context(), calm, spec.Service{}, gone))
	assert.Equal(t, []string{plain + ";"}, calm.changes)
	require.NoError(t, MDS{}.Release(t.Context(), warned, spec.Service{}, gone))
	assert.Equal(t, []string{plain + ";", plain + " --yes-i-really-mean-it;"}, warned.changes)
}
