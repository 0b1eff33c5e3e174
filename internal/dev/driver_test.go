package dev

import (
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/services/ring"
	"github.com/orchd/orchd/internal/spec"
)

// This line and package ring are all that the new type of service takes.
func init() { services.Register(ring.Driver{}) }

// ringSpec keeps the cluster's records in the notebook.
func ringSpec(count int, version string, quorum int) string {
	return fmt.Sprintf("service_type: ring\nplacement: %d\n%s\nspec: {records: NOTES, version: %s, quorum: %d}\n", count, quick, version, quorum)
}

// records lists the daemons that have a file in a folder of the ring's records.
func (f *fleet) records(t require.TestingT, folder string) (daemons []string) {
	entries, err := os.ReadDir(filepath.Join(f.notebook, folder))
	require.NoError(t, err)
	for _, entry := range entries {
		daemons = append(daemons, entry.Name())
	}
	return daemons
}

// awaitRing waits until just these daemons run and are on record, and each has loaded its own key, all of them as peers, and the version.
func (f *fleet) awaitRing(version string, members ...string) {
	f.t.Helper()
	var peers strings.Builder
	for _, name := range members {
		fmt.Fprintln(&peers, "peer", name)
	}
	clitest.Eventually(f.t, func(c *assert.CollectT) {
		assert.Equal(c, members, slices.Sorted(maps.Keys(f.pids(c, "ring"))))
		assert.Equal(c, members, f.records(c, "keys"))
		assert.Equal(c, members, f.records(c, "members"))
		for _, d := range f.Daemons(c, "ring") {
			key, err := os.ReadFile(filepath.Join(f.notebook, "keys", d.Name))
			require.NoError(c, err)
			loaded, err := os.ReadFile(f.path(d.Host, "daemons/"+d.Name+"/loaded"))
			require.NoError(c, err)
			assert.Equal(c, fmt.Sprintf("%s%sversion %s\n", key, &peers, version), string(loaded))
		}
	})
}

func TestANewDriverRunsFromItsSpecToItsRemoval(t *testing.T) {
	f := newFleet(t, 3)
	f.sh("mkdir keys members").OK(t)
	all := []string{"ring.h1.0", "ring.h2.1", "ring.h3.2"}

	// Its own fields are checked like any others.
	f.apply("service_type: ring\nspec:\n  records: here\n  quorom: 1").Fails(t, 2, ":3: spec.records: it has to be an absolute path", "did you mean quorum")
	f.apply("service_type: ring").Fails(t, 2, "spec is missing")

	f.apply(ringSpec(2, "a", 0)).OK(t)
	f.awaitRing("a", all[:2]...)
	firstTwo := f.pids(t, "ring")

	// A new member reaches the files of the others, which keep running.
	f.ok("service update ring --count 3")
	f.awaitRing("a", all...)
	running := f.pids(t, "ring")
	assert.Subset(t, running, firstTwo)

	// What is exported simulates to the same daemons, and applies as no change.
	exported := f.ok("export")
	assert.Contains(t, exported, "spec:\n  records: "+f.notebook+"\n  version: a\n")
	var simulated []string
	for _, d := range clitest.Decode[apiv1.Plan](t, f.Pipe(exported, "simulate", "-f", "-", "-o", "json").OK(t)).Daemons {
		simulated = append(simulated, d.Name)
	}
	assert.Equal(t, all, simulated)
	f.apply(exported).OK(t)
	assert.Equal(t, 1, f.service("ring").Revision)

	// Its ok-to-stop holds a rollout, which goes on once the driver agrees.
	f.apply(ringSpec(3, "b", 3), "--detach").OK(t)
	clitest.Eventually(t, func(c *assert.CollectT) {
		held := clitest.JSON[apiv1.ServiceDetail](c, f.Ctl, "service", "explain", "ring")
		assert.Equal(c, spec.Blocked, held.Progress)
		assert.Contains(c, held.Reason, "2 members would be left, and the quorum is 3")
	})
	f.awaitRing("a", all...)
	assert.Equal(t, running, f.pids(t, "ring"))
	f.apply(ringSpec(3, "b", 1), "--detach").OK(t)
	f.awaitRing("b", all...)
	assert.Equal(t, 2, f.service("ring").Revision, "the quorum is no part of a revision")

	// A member that goes leaves the cluster, its peers' files and its host.
	f.ok("service update ring --count 2")
	f.awaitRing("b", all[:2]...)
	assert.NoDirExists(t, f.path("h3", "daemons/ring.h3.2"))

	running = f.pids(t, "ring")
	f.ok("service rm ring --yes")
	assert.Empty(t, f.records(t, "keys"))
	for i, name := range all[:2] {
		assert.False(t, alive(running[name], name), name)
		assert.NoDirExists(t, f.path(fmt.Sprint("h", i+1), "daemons/"+name))
	}
}

// lateDriver is a driver under a name that the test chooses. It has no fields, and is never to run a daemon.
type lateDriver struct {
	ring.Driver
	config lateConfig
}

type lateConfig struct{ name string }

func (c lateConfig) Driver() string { return c.name }

func (lateConfig) Traits() spec.Traits { return spec.Traits{} }

func (d lateDriver) ZeroConfig() spec.Config { return d.config }

func (d lateDriver) ReadConfig(doc services.Document) spec.Config {
	doc.Read(nil)
	return d.config
}

func TestAGenericServiceStaysGenericWhenItsTypeGainsADriver(t *testing.T) {
	f := newFleet(t, 2)
	// A driver stays registered, so each run of the test needs a new type.
	kind := "late" + strings.ToLower(rand.Text()[:8])
	f.apply(noting(kind, "1", "1", quick)).OK(t)
	exported := f.ok("export " + kind)

	require.NoError(t, f.Close())
	services.Register(lateDriver{config: lateConfig{kind}})
	f.start()

	assert.Equal(t, exported, f.ok("export "+kind))
	f.apply(exported).OK(t)
	assert.Equal(t, 1, f.service(kind).Revision)
	f.apply("service_type: "+kind).Fails(t, 2, kind+" has the generic driver", "orchctl service rm "+kind)

	f.apply(noting(kind, "2", "2", quick)).OK(t)
	assert.Len(t, f.pids(t, kind), 2)
	assert.Subset(t, f.notes(), []string{"+h1 2", "+h2 2"})
}
