//go:build e2e && full

package vm

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAHostWithANewKernelGoesThroughARealReboot(t *testing.T) {
	m := boot(t)
	c := startOrchd(t, m)
	c.apply(`{service_type: idle, placement: 1, update: {min_ready: 0s}, spec: {command: [sleep, infinity]}}`).OK(t)
	const bootID = "cat /proc/sys/kernel/random/boot_id"
	before := m.sh(bootID).OK(t)
	c.ctl("host", "reboot", guestName).Fails(t, 3, "idle would have no ready daemon left")
	assert.Contains(t, c.ctl("host", "reboot", guestName, "--if-required", "--accept-downtime").OK(t), "rebooted 0 of 1 host")
	require.Equal(t, before, m.sh(bootID).OK(t))

	// As under dpkg, the file keeps its old time. Nothing leaves /run/reboot-required.
	const installKernel = "cp -p /boot/vmlinuz-*-amd64 /boot/vmlinuz-new && ! pgrep -x sleep && echo ran >>/root/patched"
	ended := c.ctl("host", "reboot", guestName, "--run", installKernel, "--if-required", "--accept-downtime").OK(t)
	assert.Contains(t, ended, "rebooted 1 of 1 host")
	assert.NotEqual(t, before, m.sh(bootID).OK(t))
	assert.Equal(t, "ran\n", m.sh("cat /root/patched").OK(t))
	assert.Len(t, strings.Fields(m.sh("pgrep -x sleep").OK(t)), 1)
	assert.Contains(t, c.ctl("host", "reboot", guestName, "--if-required", "--accept-downtime").OK(t), "rebooted 0 of 1 host")
}
