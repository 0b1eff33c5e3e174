//go:build e2e

package bench

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	sshHosts = 50
	unit     = `[Unit]
Description=nap
[Service]
Type=exec
ExecStart=/bin/sleep 4321
Restart=always
[Install]
WantedBy=multi-user.target
`
	floorDeploy = `echo 'length = 4321' >/etc/nap.conf
printf %s '` + unit + `' >/etc/systemd/system/nap.service
ln -s ../nap.service /etc/systemd/system/multi-user.target.wants/
systemctl start nap`
	floorRemove = `systemctl stop nap
rm /etc/nap.conf /etc/systemd/system/nap.service /etc/systemd/system/multi-user.target.wants/nap.service`
	// The floor for ten daemons starts and stops them in one call, and makes their links in one.
	floorDeployTen = `cd /etc/systemd/system
for i in 0 1 2 3 4 5 6 7 8 9; do echo 'length = 4321' >/etc/nap$i.conf; printf %s '` + unit + `' >nap$i.service; done
ln -s "$PWD"/nap?.service multi-user.target.wants/
systemctl start nap?.service`
	floorRemoveTen = `cd /etc/systemd/system
systemctl stop nap?.service
rm /etc/nap?.conf nap?.service multi-user.target.wants/nap?.service`
	napSpec = `service_type: nap
placement: {host_pattern: "*", count_per_host: %d}
spec: {command: [sleep, "4321"], files: [{path: nap.conf, content: "length = 4321\n"}]}
update: {min_ready: 0s}
`
)

var skipAnsible = flag.Bool("skip-ansible", false, "leave Ansible out")

// BenchmarkSSH has the contenders take turns on the same hosts.
func BenchmarkSSH(b *testing.B) {
	c := newCluster(b)
	f := newFleet(b, sshHosts, c.ctl("", "ssh", "pubkey"))
	hosts := "name,addr,rack\n"
	for i, addr := range f.addrs {
		hosts += fmt.Sprintf("h%d,%s,r%d\n", i+1, addr, i%5+1)
	}
	timedAtRest(b, "enrol, sending the helper", func() {
		c.ctl(hosts, "host", "import", "-")
		c.awaitHosts()
	})
	for range *repeats {
		c.stop()
		timedAtRest(b, "deploy: floor", func() { f.run(floorDeploy) })
		f.verify(1)
		timedAtRest(b, "drift: floor", func() { f.run("systemctl show -p ActiveState nap") })
		timedAtRest(b, "remove: floor", func() { f.run(floorRemove) })
		f.verify(0)

		c.start()
		timedAtRest(b, "deploy: orchd", func() { c.ctl(fmt.Sprintf(napSpec, 1), "apply", "-f", "-") })
		f.verify(1)
		timedAtRest(b, "drift: orchd", func() { c.ctl("", "ps", "--refresh") })
		timedAtRest(b, "remove: orchd", func() { c.ctl("", "service", "rm", "nap", "--yes") })
		f.verify(0)
	}
	for range *repeats {
		c.stop()
		timedAtRest(b, "ten a host: floor", func() { f.run(floorDeployTen) })
		f.verify(10)
		f.run(floorRemoveTen)

		c.start()
		before := f.changes()
		timedAtRest(b, "ten a host: deploy", func() { c.ctl(fmt.Sprintf(napSpec, 10), "apply", "-f", "-") })
		record("ten a host: round trips a host", "", float64(f.changes()-before)/sshHosts)
		f.verify(10)
		c.ctl("", "service", "rm", "nap", "--yes")
		f.verify(0)
	}
	c.ctl(fmt.Sprintf(napSpec, 1), "apply", "-f", "-")
	showDriftIsFound(b, c, f)
	timeRepairs(b, f)
	measureIdleHosts(b, f)
	c.ctl("", "service", "rm", "nap", "--yes")
	c.stop()
	if !*skipAnsible {
		runAnsible(b, f)
	}
	for _, g := range []goal{
		{Figure: "deploy: orchd", Per: "deploy: floor", Bound: 1},
		{Figure: "deploy: Ansible", Per: "deploy: orchd", Bound: 25, AtLeast: true},
		{Figure: "deploy: Ansible with Mitogen", Per: "deploy: orchd", Bound: 25, AtLeast: true},
		{Figure: "remove: orchd", Per: "remove: floor", Bound: 0.7},
		{Figure: "drift: orchd", Per: "drift: floor", Bound: 0.3},
		{Figure: "ten a host: round trips a host", Bound: 1},
		{Figure: "ten a host: deploy", Per: "ten a host: floor", Bound: 1},
		{Figure: "repair: an edited file", Bound: 1},
		{Figure: "repair: a stopped unit", Bound: 1},
		{Figure: "idle host: processes and threads started"},
		{Figure: "idle host: log lines"},
		{Figure: "idle host: share of a core", Bound: 0.08},
		{Figure: "idle host: the helper's private memory", Bound: 10},
	} {
		judge(g)
	}
}

// showDriftIsFound makes sure that the command which is timed as a check for drift is one.
func showDriftIsFound(b *testing.B, c *cluster, f *fleet) {
	c.ctl("", "pause")
	f.run("sed -i s/4321/1/ /var/lib/orchd-host/daemons/*/nap.conf")
	require.Equal(b, sshHosts, strings.Count(c.ctl("", "ps", "--refresh"), "nap.conf was changed"))
	c.ctl("", "resume")
	f.verify(1)
}
