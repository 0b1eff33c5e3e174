package scheduler

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/quantity"
)

func sizedWorld(t *testing.T, hosts string, memory quantity.Bytes) *world {
	w := newWorld(t, hosts)
	for i := range w.Hosts {
		w.Hosts[i].Size = quantity.Resources{CPU: 4 * quantity.OneCPU, Memory: memory}
	}
	return w
}

func TestResourcesOnlyFilterHosts(t *testing.T) {
	w := sizedWorld(t, threeByTwo, 4<<30)
	w.host("h1").Reserved.Memory = 3 << 30
	w.host("h4").Capacity.Memory = 512 << 30
	assert.Equal(t, "+h2.0 +h3.1 +h5.2", steps(w.place("web", "count: 3", "resources: {memory: 2G}")))
}

func TestAPendingDaemonSaysWhatIsShortAndByHowMuch(t *testing.T) {
	w := sizedWorld(t, "h1 r1, h2 r2, h3 r3 cordoned", 4<<30)
	w.host("h2").Reserved = quantity.Resources{CPU: 3750, Memory: 2 << 30}
	plan := w.place("web", "count: 2", "resources: {cpu: 500m, memory: 2.5G}")
	assert.Equal(t, "+h1.0 ?", steps(plan))
	assert.Equal(t, []string{
		"0/3 hosts fit: 1 is cordoned, 1 is short of CPU and memory, 1 is short of memory; h1 is the nearest, short by 1G of memory",
		"h1 is short by 1G of memory: a daemon takes 500m CPU and 2.5G of memory",
		"h2 is short by 250m CPU and 512M of memory: a daemon takes 500m CPU and 2.5G of memory",
		"h3 is cordoned",
	}, plan.PendingReasons)
}

func TestAnAddWaitsForTheDaemonWhoseRoomItTakes(t *testing.T) {
	w := sizedWorld(t, "h1 r1", 4<<30)
	w.place("old", "count: 1", "resources: {memory: 3G}")
	w.service("old").SetCount(0)
	w.set("small", "count: 1", "resources: {memory: 1G}")
	w.set("web", "count: 1", "resources: {memory: 2G}")
	plan := Schedule(w.Input)
	assert.Nil(t, plan.For("small").Steps[0].WaitsFor)
	require.NotNil(t, plan.For("web").Steps[0].WaitsFor)
	assert.Equal(t, "old.h1.0", plan.For("web").Steps[0].WaitsFor.Name)
}

func TestServicesWithTwoValuesOfASysctlShareNoHost(t *testing.T) {
	w := newWorld(t, "h1 r1")
	w.place("db", "count: 1", "requires: {sysctls: {vm.swappiness: 1}}")
	assert.Equal(t, "+h1.0", steps(w.place("alike", "count: 1", "requires: {sysctls: {vm.swappiness: '1', fs.aio-max-nr: 9}}")))
	plan := w.place("web", "count: 1", "requires: {sysctls: {vm.swappiness: 60}}")
	assert.Equal(t, "0/1 hosts fit: 1 has vm.swappiness = 1 for alike", plan.PendingReasons[0])
}

func TestPackagesMakeUpForAMissingProgramOnlyWhereOrchdIsRoot(t *testing.T) {
	w := newWorld(t, "h1 r1 bare, h2 r2 bare")
	w.host("h1").SSH = inventory.SSH{User: "ops", NoSudo: true}
	assert.Equal(t, "?", steps(w.place("web", "count: 1")))
	assert.Equal(t, "+h2.0", steps(w.place("web", "count: 1", "requires: {packages: [serve]}")))
	w.Daemons[0].Installed = false
	assert.Empty(t, Schedule(w.Input).For("web").Misplaced, "it stays while its package is installed")
}

func TestAnImageNeedsSystemdAndItsArchitecture(t *testing.T) {
	w := newWorld(t, "h1 r1, h2 r2")
	w.host("h1").Supervisor = inventory.Process
	w.host("h2").Arch = "arm"
	plan := w.place("web", "count: 1", "image: {platforms: [{arch: arm64, layers: ['"+strings.Repeat("a", 64)+"']}]}")
	assert.Equal(t, []string{"h1 lacks systemd, which image needs", "h2 is arm, and the image is only for arm64"}, plan.PendingReasons[1:])
}
