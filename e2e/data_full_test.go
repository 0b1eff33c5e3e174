//go:build e2e && full

package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/cli/clitest"
)

func TestAReinstalledHostFoundsNoSecondEtcd(t *testing.T) {
	fresh(t)
	sole := example(t, "etcd.yaml", "count: 3", "hosts: [h1]")
	apply(sole).OK(t)
	// A frozen helper tells nobody, so nothing is repaired halfway.
	sh("h1", "etcdctl put key value; pkill -STOP -x orchd-host; systemctl stop 'orchd-*'; rm -r "+hostRoot+" /etc/systemd/system/orchd-* /etc/systemd/system/*/orchd-*").OK(t)
	docker(t, "restart", "h1")
	awaitMissingData(t, "etcd")
	apply(sole).Fails(t, 1, "its data is missing")
	sh("h1", "! pgrep -x etcd").OK(t)

	ctl("daemon", "restart", "etcd.h1.0", "--accept-data-loss").OK(t)
	assert.Empty(t, sh("h1", "etcdctl get key").OK(t))
}

func TestMaintenanceLeavesEtcdItsQuorum(t *testing.T) {
	fresh(t)
	ctl("apply", "-f", "examples/etcd.yaml").OK(t)
	three := requireEtcd(t, 3)
	ctl("host", "maintenance", "enter", "h1", "h3").Fails(t, 3, "max_unavailable")
	assert.Equal(t, three, requireEtcd(t, 3))

	ctl("host", "maintenance", "enter", "h1", "--detach").OK(t)
	ctl("host", "maintenance", "enter", "h3").Fails(t, 3, "max_unavailable")
	clitest.Eventually(t, func(c *assert.CollectT) { sh("h5", "etcdctl put key value").OK(c) })
	ctl("host", "maintenance", "exit", "h1").OK(t)
}

func TestASecondClusterRefusesTheDataThatTheFirstReleased(t *testing.T) {
	fresh(t)
	apply(member("h6", "/srv/released")).OK(t)
	ctl("host", "release", "h6", "--yes").OK(t)
	ctl("service", "rm", "db", "--yes").OK(t)
	const second = "orchctl --socket /var/tmp/second/orchd.sock "
	t.Cleanup(func() {
		sh("orchd3", second+"host release node6 --yes; systemctl stop second; rm -r /var/tmp/second")
		sh("h6", "sed -i '$d' /root/.ssh/authorized_keys").OK(t)
		ctl("host", "add", "h6", "--rack", "r3").OK(t)
		ctl("daemon", "rm", "db.h6.0", "--purge", "--yes").OK(t)
	})
	sh("orchd3", "systemd-run -q -G --unit second orchd serve --name second --data-dir /var/tmp/second --listen 127.0.0.1:7450 --join ''").OK(t)
	var key string
	clitest.Eventually(t, func(c *assert.CollectT) { key = sh("orchd3", second+"ssh pubkey").OK(c) })
	sh("h6", "echo '"+strings.TrimSpace(key)+"' >>/root/.ssh/authorized_keys").OK(t)
	sh("orchd3", second+"host add node6 h6").OK(t)

	sh("orchd3", second+"apply --yes -f - <<'END'\n"+member("node6", "/srv/released")+"END").Fails(t, 2, "is the data of db.0 in orchd cluster")
	assert.Equal(t, "1\n", sh("h6", "test -e /srv/released/db.0/id; pgrep -cfx 'sleep 4567'").OK(t))
}

func TestASoleEtcdMemberStartsAfreshButNoNewcomerFoundsASecondCluster(t *testing.T) {
	fresh(t)
	etcd := func(placement string) string {
		return example(t, "etcd.yaml", "  count: 3\n", "  "+placement+"\nupdate: {deadline: 15s}\n")
	}
	apply(etcd("hosts: [h1]")).OK(t)
	sh("h1", "etcdctl put k v; rm -r "+hostRoot+"/data/etcd.0").OK(t)
	ctl("daemon", "restart", "etcd.h1.0", "--accept-data-loss").OK(t)
	requireEtcd(t, 1)
	assert.Empty(t, sh("h1", "etcdctl get k").OK(t))

	// The only member is retired with its data, on a host that may not have it back.
	ctl("service", "update", "etcd", "--count", "0").OK(t)
	apply(etcd("hosts: [h3]")).Fails(t, 1, "would found a second cluster")
	assert.Empty(t, onHosts(t, "etcd"))
}
