package dev

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
	"github.com/orchd/orchd/internal/server"
)

// backUp returns a function that puts a server restored from the backup in the running one's place.
func (f *fleet) backUp() (restore func()) {
	file := filepath.Join(f.t.TempDir(), "backup")
	f.ok("cluster backup " + file)
	return func() {
		lost := filepath.Join(f.t.TempDir(), "lost")
		require.NoError(f.t, f.server.Close())
		require.NoError(f.t, os.Rename(f.dataDir(), lost))
		_, err := server.Restore(server.RestoreTarget{DataDir: f.dataDir()}, "dev", file, filepath.Join(lost, "sealing.key"))
		require.NoError(f.t, err)
		f.startServer()
		clitest.Eventually(f.t, func(c *assert.CollectT) {
			assert.Equal(c, f.cfg.Hosts, clitest.JSON[apiv1.Status](c, f.Ctl, "status").HostsOnline)
		})
	}
}

func (f *fleet) previewResume() (steps []string, warnings string) {
	plan := clitest.JSON[apiv1.Plan](f.t, f.Ctl, "resume", "--dry-run")
	for _, step := range plan.Steps {
		steps = append(steps, step.Action+" "+step.Daemon)
	}
	return steps, strings.Join(plan.Warnings, "\n")
}

func TestARestoreLeavesAloneWhatMatchesAndWhatIsNewer(t *testing.T) {
	f := newFleet(t, 4)
	f.apply(noting("web", "{count: 2, hosts: [h1, h2, h3]}", "w1", quick)).OK(t)
	f.apply(noting("db", "{count: 1, hosts: [h1, h2]}", "d1", "  stateful: true\n"+quick)).OK(t)
	f.apply(noting("moved", "{count: 1, hosts: [h3]}", "m1", quick)).OK(t)
	restore := f.backUp()

	f.ok("daemon restart " + f.names("web")[0])
	f.ok("service update web --count 3")
	f.ok("service update db --count 2")
	f.ok("service update moved --placement h4 --count 1")
	f.apply(noting("young", "{count: 1}", "y1", quick)).OK(t)
	running := map[string]int{}
	for _, service := range []string{"web", "db", "moved", "young"} {
		maps.Copy(running, f.pids(t, service))
	}
	newWeb, newDB, young := f.names("web")[2], f.names("db")[1], f.names("young")[0]
	f.notes()
	restore()

	assert.Contains(t, f.ok("status"), "paused, since its state was restored")
	steps, warnings := f.previewResume()
	assert.Empty(t, steps, "the daemon that has moved is not started a second time")
	for _, orphan := range []string{newWeb, newDB, young, "moved.h4.0"} {
		assert.Contains(t, warnings, orphan)
	}
	f.fails("resume", 2, "4 warnings", "--yes")
	f.fails("daemon adopt "+young, 2, "apply its spec first")
	f.apply(noting("young", "{count: 1}", "y1", quick), "--detach").OK(t)
	f.ok("service update moved --placement h4 --count 1 --detach")
	for _, name := range []string{young, young, newDB, "moved.h4.0"} {
		f.ok("daemon adopt " + name)
	}
	f.ok("resume --yes")

	// A new daemon gets neither the ID nor the ordinal of the one that has not been adopted.
	f.ok("service update web --count 3")
	assert.Equal(t, 3, f.Daemons(t, "web")[2].Ordinal)
	assert.Len(t, f.notes(), 1)
	f.ok("daemon adopt " + newWeb)
	for service, wanted := range map[string]int{"web": 4, "db": 2, "moved": 1, "young": 1} {
		clitest.Eventually(t, func(c *assert.CollectT) { assert.Len(c, f.pids(c, service), wanted) })
		assert.Equal(t, wanted, f.service(service).Wanted)
	}
	for name, pid := range running {
		assert.True(t, alive(pid, name), name)
	}
	assert.Empty(t, f.notes())
	assert.Contains(t, f.ok("status"), "no problems")
}

func TestARolloutThatABackupLacksIsTakenBackThroughTheGateOrKept(t *testing.T) {
	f := newFleet(t, 2)
	for _, name := range []string{"back", "kept"} {
		f.apply(noting(name, "{count: 2}", name+"1", quick)).OK(t)
	}
	restore := f.backUp()
	f.apply(noting("back", "{count: 2}", "back2", quick)).OK(t)
	for _, version := range []string{"kept2", "kept3"} {
		f.apply(noting("kept", "{count: 2}", version, quick)).OK(t)
	}
	f.notes()
	restore()

	steps, _ := f.previewResume()
	assert.ElementsMatch(t, []string{"update back.h1.0", "update back.h2.1", "update kept.h1.0", "update kept.h2.1"}, steps)
	f.apply(noting("kept", "{count: 2}", "kept3", quick), "--detach").OK(t)
	assert.Empty(t, f.notes())
	f.ok("resume --yes")
	assert.Equal(t, []string{"-h1 back2", "+h1 back1", "-h2 back2", "+h2 back1"}, f.notes())

	f.apply(noting("kept", "{count: 2}", "kept4", quick)).OK(t)
	assert.Len(t, f.notes(), 4, "revision 3 is a new one, whatever the manifests once called so")
}

func TestANewerDaemonCanBeRemovedInstead(t *testing.T) {
	f := newFleet(t, 2)
	f.apply(noting("web", "{count: 1, hosts: [h1]}", "1", quick)).OK(t)
	restore := f.backUp()
	f.ok("service update web --placement h2 --count 1")
	f.notes()
	restore()
	f.fails("resume --yes", 3, "web.h2.0 on h2 has its place")
	assert.Empty(t, f.notes())
	f.ok("pause")
	f.fails("daemon rm web.h2.0", 3, "paused")
	steps, _ := f.previewResume()
	assert.Contains(t, steps, "remove web.h2.0")
	f.ok("resume")
	clitest.Eventually(t, func(c *assert.CollectT) { assert.Contains(c, f.pids(c, "web"), "web.h1.0") })
	assert.Equal(t, []string{"-h2 1", "+h1 1"}, f.notes())
	clitest.Eventually(t, func(c *assert.CollectT) { assert.Empty(c, f.service("web").Data) })
}

func TestTheRemovalOfANewerDaemonIsWaitedFor(t *testing.T) {
	f := newFleet(t, 2)
	f.apply(noting("db", "{count: 1}", "1", "  stateful: true\n"+quick)).OK(t)
	restore := f.backUp()
	f.ok("service update db --count 2")
	pid := f.pids(t, "db")["db.h2.1"]
	restore()
	f.ok("resume --yes")
	require.True(t, alive(pid, "db.h2.1"))
	f.ok("daemon rm db.h2.1")
	assert.False(t, alive(pid, "db.h2.1"))
}

func TestTheKeyIsRotatedWhileAHostIsDown(t *testing.T) {
	f := newFleet(t, 3)
	trusted := func(i int) string {
		text, err := os.ReadFile(filepath.Join(f.home(i), ".ssh/authorized_keys"))
		require.NoError(t, err)
		return strings.TrimSpace(string(text)) + " orchd\n"
	}
	old := f.ok("ssh pubkey")
	f.hosts[2].Close()
	rotated := f.Run("ssh", "rotate")
	rotated.Fails(t, 3, "the old key is kept")
	assert.Regexp(t, `h3 +unreachable`, rotated.Stdout)
	fresh := f.ok("ssh pubkey")
	assert.NotEqual(t, old, fresh)
	assert.Equal(t, []string{fresh, fresh, old}, []string{trusted(0), trusted(1), trusted(2)})
	f.fails("ssh rotate", 3)
	assert.Equal(t, fresh, f.ok("ssh pubkey"), "it goes on with the same key")

	f.reconnect(2)
	clitest.Eventually(t, func(c *assert.CollectT) { assert.Len(c, clitest.JSON[[]apiv1.SSHKey](c, f.Ctl, "ssh", "ls"), 1) })
	assert.Equal(t, fresh, trusted(2))
	f.ok("host check")
}

// restartServer leaves the new leader with nothing but the stored state.
func (f *fleet) restartServer() {
	require.NoError(f.t, f.server.Close())
	f.startServer()
}

// startServer takes a new port and points orchctl at it, since any socket may have taken the old one.
func (f *fleet) startServer() {
	started, err := server.Start(f.t.Context(), server.Config{DataDir: f.dataDir(), Listen: "127.0.0.1:0", Helpers: f.cfg.Helpers, Log: f.cfg.Log})
	require.NoError(f.t, err)
	moved := strings.NewReplacer(f.server.Address(), started.Address())
	f.server = started
	for _, path := range append([]string{f.Config()}, f.otherConfigs...) {
		config, err := os.ReadFile(path)
		require.NoError(f.t, err)
		require.NoError(f.t, os.WriteFile(path, []byte(moved.Replace(string(config))), 0o600))
	}
}

func TestANewLeaderThatCannotReachANewerDaemonKeepsItsOrdinal(t *testing.T) {
	f := newFleet(t, 3)
	f.apply(noting("web", "{count: 1, hosts: [h1]}", "1", quick)).OK(t)
	restore := f.backUp()
	f.ok("service update web --placement h2 --count 2")
	f.notes()
	restore()
	f.fails("resume --yes", 3, "web.h2.0 on h2 has its place")

	f.hosts[1].Close()
	f.restartServer()
	f.fails("service update web --placement h1,h3 --count 2", 3, "web.h2.0 on h2 has its place")
	assert.Equal(t, []string{"web.h1.0", "web.h3.2"}, f.names("web"))
	assert.Equal(t, []string{"+h3 1"}, f.notes())
	f.reconnect(1)
}

func TestResumePreviewsAMaintenanceThatHasEndedSince(t *testing.T) {
	f := newFleet(t, 2)
	f.apply(noting("web", "{count: 2}", "1", quick)).OK(t)
	f.ok("host maintenance enter h1")
	restore := f.backUp()
	f.ok("host maintenance exit h1")
	f.notes()
	restore()
	steps, _ := f.previewResume()
	assert.Equal(t, []string{"update web.h1.0"}, steps)
	f.fails("resume", 2, "1 step and 0 warnings")
	f.ok("host maintenance exit h1 --detach")
	f.ok("resume")
	assert.Empty(t, f.notes())
}

func TestOldDataIsNotPurgedUnderANewerDaemon(t *testing.T) {
	f := newFleet(t, 2)
	f.apply(noting("db", "{count: 2}", "1", "  stateful: true\n"+quick)).OK(t)
	f.ok("service update db --count 1")
	restore := f.backUp()
	f.ok("service update db --count 2")
	restore()
	f.fails("service rm db --purge --yes", 2, "db.h2.1 on h2 runs on", "daemon adopt or rm")
	assert.Len(t, f.pids(t, "db"), 1)
}

func TestADaemonIsNotAdoptedOnlyToBeMoved(t *testing.T) {
	f := newFleet(t, 2)
	f.ok("host label h1 web")
	f.apply(noting("web", "{label: web}", "1", quick)).OK(t)
	restore := f.backUp()
	f.ok("host label h2 web")
	f.notes()
	restore()
	f.fails("daemon adopt web.h2.1", 2, "may not stay on h2")
	f.ok("host label h2 web --detach")
	f.ok("daemon adopt web.h2.1")
	f.ok("resume")
	assert.Empty(t, f.notes())
	assert.NotContains(t, f.ok("export web"), "count")
}

func TestABackupNeedsOnlyTheArtifactsThatAreInUse(t *testing.T) {
	f := newFleet(t, 1)
	stored := map[string]string{}
	for _, version := range []string{"old", "new"} {
		source := filepath.Join(f.notebook, version)
		require.NoError(t, os.WriteFile(source, []byte(version), 0o600))
		f.apply(noting("web", "{count: 1}", version, "  artifacts: [{source: "+source+", path: a}]\n"+quick)).OK(t)
		stored[version] = filepath.Join(f.dataDir(), "artifacts", fmt.Sprintf("%x", sha256.Sum256([]byte(version))))
	}
	require.NoError(t, os.Remove(stored["old"]))
	f.ok("cluster backup " + f.notebook + "/backup")
	require.NoError(t, os.Remove(stored["new"]))
	f.fails("cluster backup "+f.notebook+"/backup", 1, "apply its spec again")
}
