//go:build e2e

package e2e

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
)

const (
	release = "1.2.3"
	naps    = "{service_type: nap, placement: {count: 1}, spec: {command: [sleep, '4567']}}"
)

// inFolder runs a script on this machine, with the home folder that Go keeps its caches in.
func inFolder(t *testing.T, dir, script string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "%s%s", out, &stderr)
	return string(out)
}

// freshClone commits the checkout as it is to a repository of its own, tags it and clones that.
func freshClone(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	inFolder(t, checkout, fmt.Sprintf(`export GIT_CONFIG_GLOBAL=/dev/null
		git init -q --bare %[1]s/origin
		git() { command git --git-dir %[1]s/origin --work-tree . -c user.name=test -c user.email=test@localhost "$@"; }
		git add -A; git commit -qm release; git tag v%[2]s
		command git clone -q %[1]s/origin %[1]s/clone`, quote(dir), release))
	return filepath.Join(dir, "clone")
}

func TestGoInstallGivesBinariesThatNeedNoCheckout(t *testing.T) {
	t.Parallel() // its cluster is its own, not the testbed's
	clone, bin, elsewhere := freshClone(t), t.TempDir(), t.TempDir()
	// The flag is Go's default, which GOFLAGS may have changed.
	inFolder(t, clone, "GOBIN="+quote(bin)+" go install -buildvcs=auto ./cmd/...")
	require.NoError(t, os.RemoveAll(clone))
	run := func(script string) string {
		return inFolder(t, elsewhere, "export ORCHCTL_TOKEN= ORCHCTL_CONFIG=fleet/orchctl.yaml PATH="+quote(bin)+":$PATH; "+script)
	}
	assert.Equal(t, "orchd v"+release+"\norchctl v"+release+"\n", run("orchd version; orchctl version"))

	sandbox := exec.CommandContext(t.Context(), filepath.Join(bin, "orchd"), "dev", "--dir", "fleet")
	sandbox.Dir, sandbox.Stderr, sandbox.Cancel = elsewhere, t.Output(), func() error { return sandbox.Process.Signal(syscall.SIGTERM) }
	require.NoError(t, sandbox.Start())
	t.Cleanup(func() {
		_ = sandbox.Wait() // it reports the cancelled context
		assert.Zero(t, sandbox.ProcessState.ExitCode())
	})
	clitest.Eventually(t, func(c *assert.CollectT) { assert.FileExists(c, filepath.Join(elsewhere, "fleet", "orchctl.yaml")) })
	run("echo " + quote(naps) + " | orchctl apply -f -")
	daemons := clitest.Decode[[]apiv1.Daemon](t, run("orchctl ps -o json"))
	require.Len(t, daemons, 1)
	assert.Equal(t, "sleep\x004567\x00", run(fmt.Sprintf("cat /proc/%d/cmdline", daemons[0].PID)))
}

func TestThePackageInstallsAndReinstalls(t *testing.T) {
	t.Parallel() // its cluster is its own, not the testbed's
	clone := freshClone(t)
	inFolder(t, clone, "make dist PLATFORMS=linux/"+runtime.GOARCH+" HELPER_ARCHS="+runtime.GOARCH)
	dist := filepath.Join(clone, "dist")
	assert.Equal(t, 3, strings.Count(inFolder(t, dist, "sha256sum -c SHA256SUMS"), ": OK"), "an archive and two packages")
	inFolder(t, dist, "tar -xf *.tar.gz --strip-components 1")
	program, err := elf.Open(filepath.Join(dist, "bin", "orchd"))
	require.NoError(t, err)
	defer program.Close()
	assert.Nil(t, program.Section(".interp"), "it is static")

	const server, host = "pkg-server", "pkg-host"
	boot(t, map[string]string{server: withSystemd, host: withSystemd})
	on := func(script string) string { return sh(server, "{\n"+script+"\n} </dev/null").OK(t) }
	inFolder(t, dist, "docker cp orchd_"+release+"_*.deb "+container(server)+":/root/orchd.deb")
	on("dpkg -i /root/orchd.deb; ! systemctl is-active orchd || exit 1; systemctl enable --now orchd")
	assert.Equal(t, "orchd v"+release+"\norchctl v"+release+"\norchd\n", on("orchd version; orchctl version; ps -o user= -C orchd"))
	assert.Contains(t, on("zcat /usr/share/man/man1/orchctl.1.gz /usr/share/man/man8/orchd.8.gz"), ".SS orchctl host import")

	admin(t, host, "trust root "+quote(on("orchctl ssh pubkey")))
	on("orchctl host add " + host + "; echo " + quote(naps) + " | orchctl apply -f -; orchctl service update nap --count 3")
	sleepers := func() []string { return strings.Fields(sh(host, "pgrep -fx 'sleep 4567'").OK(t)) }
	before := sleepers()
	require.Len(t, before, 3)
	for line, want := range map[string]string{"host show ": host, "ps --service n": "nap", "daemon logs nap.pkg-host.2": "nap.pkg-host.2"} {
		assert.Equal(t, want+"\n", on("fish -c 'complete -C \"orchctl "+line+"\"'"))
	}

	requireKept := func() {
		t.Helper()
		clitest.Eventually(t, func(c *assert.CollectT) {
			var pids []string
			for _, d := range clitest.Decode[[]apiv1.Daemon](c, sh(server, "orchctl ps --refresh -o json").OK(c)) {
				assert.EqualValues(c, "Running", d.State)
				pids = append(pids, fmt.Sprint(d.PID))
			}
			assert.ElementsMatch(c, before, pids)
		})
		assert.Equal(t, before, sleepers())
	}
	old := on("pgrep -x orchd")
	on("echo 'log_format: json' >>/etc/orchd/orchd.yaml; dpkg -i /root/orchd.deb; systemctl is-enabled orchd")
	assert.NotEqual(t, old, on("pgrep -x orchd"), "the server runs the new binary")
	clitest.Eventually(t, func(c *assert.CollectT) {
		assert.Contains(c, sh(server, "journalctl -u orchd -o cat").OK(c), `"level":"INFO"`, "the edited config is kept")
	})
	requireKept()

	on("dpkg --purge orchd; ! pgrep -x orchd")
	on("dpkg -i /root/orchd.deb; systemctl enable --now orchd")
	requireKept()
}
