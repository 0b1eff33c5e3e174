package ceph

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

// shown is all of the effects that people see.
func shown(e services.Effects) string { return fmt.Sprintln(e.Subject, e.Steps, e.Events, e.Advice) }

func TestNoKeyIsInAQuestionStepEventOrAnswer(t *testing.T) {
	s := builtCluster(t)
	s.changeCluster(func(c *clusterRecord) { c.Orch.Wanted = true })
	s.insert("h1", hdd("sdb", 100))
	s.replies["make_store"] = sshexec.Reply{Status: 1, Stderr: "mkfs failed"}
	s.answers[safeQuestion] = "{}"
	text := shown(s.apply(driveGroup("new", OSDConfig{Data: everyDisk, Encrypted: true}, "h1")))
	text += shown(s.commit(s.command(CommandRemoveOSDs, RemoveOSDs{OSDs: []string{"3"}})))
	text += shown(s.commit(s.command(CommandExec, Exec{Args: []string{"config-key", "set", "a", "SECRET"}})))
	text += fmt.Sprintln(s.pass(), s.pass(), s.events)
	text += shown(s.commit(s.command(CommandEnableOrch, nil)))
	for _, name := range []string{QueryStatus, QueryDevices, QueryOSDs} {
		answer, err := Cluster{}.Query(t.Context(), s, name, "")
		require.NoError(t, err)
		text += string(answer)
	}
	adopted, founded := handBuilt(t, "rgw_keystone_admin_password = SECRET\n"), bareFleet(t)
	text += shown(adopted.commit(adopted.command(CommandAdopt, nil)))
	text += shown(founded.apply(spec.Service{Type: TypeCluster, Config: ClusterConfig{}}))

	require.Contains(t, text, "OSDFailed")
	o, cluster := s.osdsOf("osd.new")[0], founded.cluster()
	for _, secret := range []string{"SECRET", o.Key, o.LockboxKey, o.Passphrase, cluster.MonKey, cluster.AdminKey, cluster.BootstrapKey} {
		assert.NotContains(t, text, secret)
	}
}

func TestAnOSDGetsOnlyItsOwnKeyAndInAPrivateFile(t *testing.T) {
	s := builtCluster(t)
	target := services.Target{Daemon: s.daemon("osd.3").Daemon, Host: s.host("h4").Host}
	processes, err := OSD{}.Provision(t.Context(), s, plainOSDService(), []services.Target{target})
	require.NoError(t, err)
	for _, file := range processes[0].Files {
		if file.Path == "keyring" {
			assert.Equal(t, "[osd.3]\n\tkey = SECRET-osd.3\n", file.Content)
			assert.EqualValues(t, 0o600, file.Mode)
		} else {
			assert.NotContains(t, file.Content, "SECRET")
		}
	}
}

func TestAKeyAmongTheFirstWordsOfACommandIsNotRecorded(t *testing.T) {
	s := builtCluster(t)
	assert.NotContains(t, shown(s.commit(s.command(CommandExec, Exec{Args: []string{"--key", "SECRET", "status"}}))), "SECRET")
}

func TestTheManagersGetANewTokenWithANewCA(t *testing.T) {
	s := builtCluster(t)
	s.changeCluster(func(c *clusterRecord) { c.Orch.Wanted = true })
	for _, ca := range []string{"first", "second"} {
		s.ca = ca
		s.pass()
		assert.Contains(t, fmt.Sprint(s.changes), fmt.Sprintf(`"ca":%q,"token":%q`, ca, orchToken+ca))
	}
}
