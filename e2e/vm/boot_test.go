//go:build e2e && full

package vm

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
)

func TestADaemonReturnsWithoutOrchdAfterAPowerCycleThatRenamesTheDisks(t *testing.T) {
	m := boot(t, disk{"HDD-1", 6 * gib, true}, disk{"HDD-2", 6 * gib, true}, disk{"SSD-1", 2 * gib, false})
	const listDisks = "lsblk --scsi --noheadings --raw --output NAME,SERIAL,SIZE,ROTA | sort"
	assert.Equal(t, "sda HDD-1 6G 1\nsdb HDD-2 6G 1\nsdc SSD-1 2G 0\n", m.sh(listDisks).OK(t))
	m.sh("exit 3").Fails(t, 3)
	assert.Empty(t, m.sh("systemctl --failed --no-legend").OK(t))
	m.sh(`set -e
		vgcreate data /dev/sda
		lvcreate --name secret --size 64M data
		cryptsetup open --type plain --cipher aes-xts-plain64 --key-file /dev/urandom /dev/data/secret opened
		cryptsetup close opened`).OK(t)

	c := startOrchd(t, m)
	c.apply(`{service_type: idle, placement: 1, update: {min_ready: 0s}, spec: {command: [sleep, infinity]}}`).OK(t)
	daemon := func(t require.TestingT) apiv1.Daemon {
		daemons := clitest.Decode[[]apiv1.Daemon](t, c.ctl("ps", "-o", "json").OK(t))
		require.Len(t, daemons, 1)
		return daemons[0]
	}
	unit := "orchd-" + daemon(t).Name
	assert.Contains(t, m.sh("xargs -0 -n1 </proc/$(systemctl show --value -p MainPID "+unit+")/environ").OK(t), "ORCH_ADDR="+guestAddr)

	c.stop(t)
	m.powerCycle(t)
	assert.Equal(t, "sda HDD-2 6G 1\nsdb SSD-1 2G 0\nsdc HDD-1 6G 1\n", m.sh(listDisks).OK(t))
	eventually(t, func(c *assert.CollectT) { m.sh("test -b /dev/data/secret && systemctl is-active " + unit).OK(c) })
	pid := strings.TrimSpace(m.sh("systemctl show --value -p MainPID " + unit).OK(t))

	c.start(t)
	eventually(t, func(c *assert.CollectT) {
		d := daemon(c)
		assert.EqualValues(c, "Running", d.State)
		assert.Equal(c, pid, strconv.Itoa(d.PID))
	})
}
