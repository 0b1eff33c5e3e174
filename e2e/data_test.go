//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
)

// member is a stateful service that runs as nobody, and says in its log whether it has found its data.
func member(host, dataDir string) string {
	return fmt.Sprintf(`service_type: db
placement: {hosts: [%s]}
spec:
  stateful: true
  user: nobody
  data_dir: %q
  command: [sh, -c, 'cd "$ORCH_DATA_DIR"; test -e id && echo found it || echo empty; date >id; exec sleep 4567']
`, host, dataDir)
}

func awaitMissingData(t *testing.T, service string) {
	t.Helper()
	clitest.Eventually(t, func(c *assert.CollectT) {
		for _, d := range ctlJSON[[]apiv1.Daemon](c, "ps", "--service", service) {
			assert.Regexp(c, "^Failed its data is missing", fmt.Sprint(d.State, " ", d.Reason))
		}
	})
}

func TestAMemberDoesNotStartWithoutItsMount(t *testing.T) {
	const disk, mount = "/srv/a disk 100%", "mount --bind /srv/real '/srv/a disk 100%'"
	t.Cleanup(func() { sh("h5", "umount '"+disk+"'; rm -r /srv/real '"+disk+"'") })
	fresh(t)
	sh("h5", "mkdir /srv/real '"+disk+"'; "+mount).OK(t)
	apply(member("h5", disk)).OK(t)
	assert.Contains(t, sh("h5", "systemctl show -p RequiresMountsFor orchd-db.h5.0").OK(t), disk+"/db.0")

	// While the fleet is paused, the boot is all that could start it.
	ctl("pause").OK(t)
	docker(t, "restart", "h5")
	clitest.Eventually(t, func(c *assert.CollectT) {
		assert.Contains(c, sh("h5", "journalctl -o cat -u orchd-db.h5.0").OK(c), "not started, since its data")
	})
	awaitMissingData(t, "db")
	ctl("resume", "--detach").OK(t)
	apply(member("h5", disk)).Fails(t, 1, "its data is missing")
	assert.Empty(t, sh("h5", "pgrep -fx 'sleep 4567' || ls -A '"+disk+"'").OK(t))

	// systemd starts it while orchd, which has seen it down, is still on its way to do the same.
	release := holdLock(t, "h5")
	sh("h5", mount).OK(t)
	clitest.Eventually(t, func(c *assert.CollectT) { assert.NotContains(c, ctl("ps").OK(c), "its data is missing") })
	clitest.Eventually(t, func(c *assert.CollectT) { sh("h5", "pgrep -fx 'sleep 4567'").OK(c) })
	release()
	awaitHealthy(t)
	assert.Regexp(t, `^empty\n(orchd: .*\n)+found it\n$`, ctl("daemon", "logs", "db.h5.0").OK(t))
}

func TestDataIsNeitherGivenAwayThroughALinkNorPurgedAcrossAMount(t *testing.T) {
	t.Cleanup(func() { sh("h4", "rm -r /srv/data /srv/roots") })
	fresh(t)
	sh("h4", "mkdir -p /srv/data/below /srv/roots; echo kept >/srv/roots/file; chown -R nobody /srv/data").OK(t)
	apply(member("h4", "/srv/data/below")).OK(t)
	const asNobody = "cd /srv/data; setpriv --reuid nobody sh -ec "
	const untouched = "cd /srv/roots; stat -c '%U %n' . *; cat file"

	sh("h4", asNobody+"'mv below/db.0 away; ln -s /srv/roots below/db.0'").OK(t)
	ctl("service", "restart", "db", "--accept-downtime").Fails(t, 1, "db.0 is a link")
	sh("h4", asNobody+"'rm below/db.0; mv away below/db.0; mv below real; ln -s /srv/roots below'").OK(t)
	ctl("daemon", "restart", "db.h4.0", "--accept-data-loss").Fails(t, 1, "below is a link of another user's")
	assert.Equal(t, "root .\nroot file\nkept\n", sh("h4", untouched).OK(t))
	sh("h4", asNobody+"'rm below; mv real below'").OK(t)
	apply(member("h4", "/srv/data/below")).OK(t)

	const backups = "/srv/data/below/db.0/back ups"
	sh("h4", "mkdir '"+backups+"'; mount --bind /srv/roots '"+backups+"'").OK(t)
	ctl("service", "rm", "db", "--purge", "--yes").Fails(t, 3, backups+" is a mount")
	sh("h4", "pgrep -fx 'sleep 4567'; umount '"+backups+"'").OK(t)

	// The host refuses too, if the mount comes after the command.
	ctl("pause").OK(t)
	ctl("service", "rm", "db", "--purge", "--yes", "--detach").OK(t)
	sh("h4", "mount --bind /srv/roots '"+backups+"'").OK(t)
	ctl("resume").Fails(t, 1, backups+" is a mount")
	assert.Equal(t, "root .\nroot file\nkept\n", sh("h4", untouched).OK(t))
	sh("h4", "umount '"+backups+"'").OK(t)
	ctl("service", "rm", "db", "--purge", "--yes").OK(t)
	assert.Empty(t, sh("h4", "ls -A /srv/data/below").OK(t))
}
