//go:build e2e && full

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
	"github.com/orchd/orchd/internal/spec"
)

func lastRun(t require.TestingT, job string) apiv1.Run {
	last := ctlJSON[apiv1.JobDetail](t, "job", "show", job).Last
	require.NotNil(t, last)
	return *last
}

// sql asks the shop's PostgreSQL on its own host.
func sql(t require.TestingT, database, query string) string {
	return strings.TrimSpace(sh(daemonsOf(t, "db")[0].Host, fmt.Sprintf("cd /; runuser -u postgres -- psql -XAtqd %s -c %q", database, query)).OK(t))
}

// journalCount counts the lines with the text in the journals of all hosts.
func journalCount(t *testing.T, text string) (count int) {
	for _, host := range hosts {
		count += strings.Count(sh(host, "journalctl --sync; journalctl -q -o cat").OK(t), text)
	}
	return count
}

// addMigration makes a release of the shop whose code fails on a database that lacks the migration.
func addMigration(t *testing.T, folder, name, statements string) {
	edit := func(file, old, replacement string) {
		text, err := os.ReadFile(filepath.Join(folder, file))
		require.NoError(t, err)
		require.Contains(t, string(text), old)
		require.NoError(t, os.WriteFile(filepath.Join(folder, file), []byte(strings.Replace(string(text), old, replacement, 1)), 0o600))
	}
	require.NoError(t, os.WriteFile(filepath.Join(folder, "migrations", name), []byte(statements), 0o600))
	edit("shop.yaml", "  health:", fmt.Sprintf("    - {path: migrations/%s, source: migrations/%[1]s}\n  health:", name))
	edit("orders.sh", "SELECT count(", "SELECT count(note) * 0 + count(")
}

func TestTheShopIsReleasedWithItsMigrationAndBackedUp(t *testing.T) {
	freshBare(t)
	folder := t.TempDir()
	require.NoError(t, os.CopyFS(folder, os.DirFS(filepath.Join(checkout, "examples", "shop"))))
	for _, name := range []string{"db-admin", "shop-a", "shop-b"} {
		start("it's "+name+" $1", "bin/orchctl", "secret", "set", name)().OK(t)
	}
	files := []string{"-f", folder, "--var-file", filepath.Join(folder, "staging.env"), "--set", "shop", "--prune"}
	deploy := func(more ...string) func() clitest.Result {
		return startCtl(append(append([]string{"apply"}, files...), more...)...)
	}
	deploy()().OK(t)
	ctl(append([]string{"diff"}, files...)...).OK(t)
	url := "http://" + daemonsOf(t, "lb")[0].Host + ":8000/cgi-bin/orders"
	clitest.Eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, "0\n", get(c, daemonsOf(c, "lb")[0].Host, 8000, "/cgi-bin/orders"))
	})
	requireNoneFailed := sendRequests(t, url, "-pause", "500ms")

	t.Run("a migration runs once and first, though the leader dies", func(t *testing.T) {
		before, ranBefore := requireRunning(t, "shop", 2), journalCount(t, "looking for new migrations")
		addMigration(t, folder, "002-note.sql", "SELECT pg_sleep(15);\nALTER TABLE orders ADD COLUMN note text;\n")
		release := deploy()
		const sleeping = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
		clitest.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, "1", sql(c, "shop", sleeping)) })
		old := leader(t)
		docker(t, "kill", old)
		defer docker(t, "start", old)
		clitest.Eventually(t, func(c *assert.CollectT) {
			assert.NotEqual(c, old, ctlJSON[apiv1.Cluster](c, "cluster", "status").Leader)
		})
		require.Subset(t, onHosts(t, "shop"), before, "no daemon has the new revision yet")
		require.Equal(t, "1", sql(t, "shop", sleeping), "the migration has outlived the leader")

		release().OK(t)
		assert.Equal(t, ranBefore+1, journalCount(t, "looking for new migrations"))
		assert.Contains(t, ctl("job", "logs", "shop.before_rollout").OK(t), "applying migrations/002-note.sql")
		assert.Zero(t, journalCount(t, `column "note" does not exist`))
		for name, p := range requireRunning(t, "shop", 2) {
			assert.NotEqual(t, before[name].PID, p.PID)
		}
	})
	awaitHealthy(t)

	t.Run("a password is changed", func(t *testing.T) {
		deploy("--var", "login=b")().OK(t)
		start("another", "bin/orchctl", "secret", "set", "shop-a")().OK(t)
		ctl("job", "run", "db-logins").OK(t)
		db := daemonsOf(t, "db")[0].Host
		sh(db, "PGPASSWORD=another psql -Xh "+db+" -U shop_a shop -c 'SELECT 1'").OK(t)
	})

	t.Run("a migration that fails stops its release", func(t *testing.T) {
		before := requireRunning(t, "shop", 2)
		addMigration(t, folder, "003-typo.sql", "ALTER TABLE order ADD COLUMN total int;\n")
		deploy("--var", "login=b")().Fails(t, 1, "rolled back", "before_rollout failed", "syntax error")
		assert.Equal(t, before, requireRunning(t, "shop", 2))
	})

	sent := requireNoneFailed()
	require.Equal(t, strconv.Itoa(sent.Posts), sql(t, "shop", "SELECT count(*) FROM orders"))

	t.Run("a scheduled dump restores", func(t *testing.T) {
		earlier := lastRun(t, "backup").Run
		clitest.Eventually(t, func(c *assert.CollectT) {
			last := lastRun(c, "backup")
			assert.Greater(c, last.Run, earlier)
			assert.Equal(c, spec.RunSucceeded, last.State)
			assert.Equal(c, "on its schedule", last.Cause)
		})
		dump := strings.TrimPrefix(strings.TrimSpace(ctl("job", "logs", "backup", "--run", strconv.Itoa(earlier+1)).OK(t)), "wrote ")
		content := start("", "docker", "exec", container(daemonsOf(t, "backup")[0].Host), "cat", dump)().OK(t)
		sql(t, "postgres", "CREATE DATABASE restored")
		start(content, "docker", "exec", "-i", "-u", "postgres", container(daemonsOf(t, "db")[0].Host), "pg_restore", "--exit-on-error", "-d", "restored")().OK(t)
		const orders = "SELECT count(*), md5(string_agg(o::text, ',' ORDER BY id)) FROM orders o"
		assert.Equal(t, sql(t, "shop", orders), sql(t, "restored", orders))
	})
}

// notingJob writes a line in its data folder at each start.
func notingJob(job, script, more string) string {
	return fmt.Sprintf(`service_type: task
placement: {hosts: [h1]}
job: {%s}
spec:
  command: [sh, -c, 'echo started >>$ORCH_DATA_DIR/starts; %s']
  data_dir: /srv/task
  %s
`, job, script, more)
}

func TestAJobUnderSystemd(t *testing.T) {
	fresh(t)
	starts := func() int { return strings.Count(sh("h1", "cat /srv/task/task.0/starts").OK(t), "\n") }
	awaitStarts := func(t *testing.T, count int) {
		clitest.Eventually(t, func(c *assert.CollectT) {
			assert.Equal(c, strings.Repeat("started\n", count), sh("h1", "cat /srv/task/task.0/starts").OK(c))
		})
	}
	awaitFailure := func(t *testing.T, reason string) {
		clitest.Eventually(t, func(c *assert.CollectT) { assert.Contains(c, lastRun(c, "task").Reason, reason) })
	}

	t.Run("keeps its status and output in a sandbox", func(t *testing.T) {
		apply(notingJob("retries: 1", "echo no good; exit 7", "isolation: strict\n  user: nobody")).Fails(t, 1, "exited with status 7", "no good")
		assert.Equal(t, new(7), lastRun(t, "task").Exit)
		assert.Equal(t, "no good\n", ctl("job", "logs", "task").OK(t))
		assert.Equal(t, 2, starts())
	})
	t.Run("is held to its timeout", func(t *testing.T) {
		apply(notingJob("timeout: 2s", `trap "exit 0" TERM; sleep 600 & wait`, "")).Fails(t, 1, "timed out after 2s")
		assert.Equal(t, 3, starts())
	})
	t.Run("is cancelled", func(t *testing.T) {
		apply(notingJob("retries: 3", "sleep 600", ""), "--detach").OK(t)
		awaitStarts(t, 4)
		ctl("host", "maintenance", "enter", "h1").Fails(t, 3, "in the middle of a run")
		ctl("job", "cancel", "task").OK(t)
		awaitFailure(t, "cancelled")
		assert.Empty(t, onHosts(t, "task"))
	})
	t.Run("is not started again by a reboot", func(t *testing.T) {
		ctl("job", "run", "task", "--detach").OK(t)
		awaitStarts(t, 5)
		reboot(t, "h1")
		awaitFailure(t, "stopped before its end")
		assert.Equal(t, 5, starts())
	})
	t.Run("nor by a power cut", func(t *testing.T) {
		ctl("job", "run", "task", "--detach").OK(t)
		awaitStarts(t, 6)
		docker(t, "kill", "h1")
		docker(t, "start", "h1")
		awaitFailure(t, "outcome is unknown")
		assert.Equal(t, 6, starts())
		assert.Empty(t, onHosts(t, "task"))
	})
	t.Run("keeps an outcome that no server saw across a reboot", func(t *testing.T) {
		apply(notingJob("", "until rm $ORCH_DATA_DIR/go 2>/dev/null; do sleep 0.1; done", ""), "--detach").OK(t)
		awaitStarts(t, 7)
		docker(t, "pause", servers...)
		sh("h1", "touch /srv/task/task.0/go; while systemctl -q is-active orchd-task.h1.0; do sleep 0.1; done").OK(t)
		docker(t, "restart", "h1")
		docker(t, "unpause", servers...)
		clitest.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, spec.RunSucceeded, lastRun(c, "task").State) })
		assert.Equal(t, 7, starts())
	})
	awaitHealthy(t)
}

func TestAnImageIsValidatedReloadedAndMigrated(t *testing.T) {
	freshBare(t)
	archives := saveNginx(t, "one", "two")
	release := func(archive, answer string) clitest.Result {
		return apply(fmt.Sprintf(`
service_type: nginx
placement: {hosts: [h2]}
spec:
  image: {source: %s}
  ports: {http: 80}
  health: {http: "http://127.0.0.1/"}
  validate: [nginx, -t]
  hooks: {before_rollout: [busybox, cat, /var/www/html/index.html]}
  files: [{path: /etc/nginx/conf.d/who.conf, on_change: reload, content: 'server { listen 81; %s; }'}]
`, archive, answer))
	}
	answers := func(want string) {
		clitest.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, want, get(c, "h2", 81, "/")) })
	}
	release(archives[0], "return 200 a").OK(t)
	pid := daemonsOf(t, "nginx")[0].PID
	release(archives[0], "return 200 b").OK(t)
	answers("b")
	for _, archive := range archives {
		release(archive, "retrun 200 c").Fails(t, 1, "rolled back", `unknown directive "retrun"`)
	}
	answers("b")
	assert.Equal(t, pid, daemonsOf(t, "nginx")[0].PID)

	release(archives[1], "return 200 c").OK(t)
	answers("c")
	assert.Equal(t, "two\n", ctl("job", "logs", "nginx.before_rollout").OK(t))
}
