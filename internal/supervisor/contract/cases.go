package contract

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/cli"
	"github.com/orchd/orchd/internal/cli/clitest"
)

func textArrivesByteForByte(s *subject) {
	const text = " a  'b' \"c\" $HOME ${x} $(id) %i %% %s `id`; \\n \\0101 * é世界\n\nExecStart=/bin/false\n"
	const binary = "\x00\x01\x81\xff\\c\n\n"
	s.setSecret(binary)
	s.apply(
		fmt.Sprintf("command: [sh, -c, %s, %s, '']", quoted(idle), quoted(text)),
		"env: {TEXT: "+quoted(text)+"}", "limits: {open_files: 321}",
		`files: [{path: "a b/$é'.conf", mode: "0640", content: `+quoted(text)+`}, {path: key, content: "SECRET"}]`,
	).OK(s.t)

	proc := fmt.Sprint("/proc/", s.daemon(s.t).PID)
	assert.Equal(s.t, "sh\x00-c\x00"+idle+"\x00"+text+"\x00\x00", s.in(s.t, proc, "cat cmdline"))
	assert.Subset(s.t, strings.Split(s.in(s.t, proc, "cat environ"), "\x00"), []string{
		"TEXT=" + text, "ORCH_SERVICE=" + s.name, "ORCH_DAEMON=" + s.daemonName(), "ORCH_ORDINAL=0", "ORCH_HOST=" + s.Host,
		"ORCH_RACK=" + s.daemon(s.t).Rack, "ORCH_DATA_DIR=" + s.dir() + "/.orchd-data",
	})
	assert.Regexp(s.t, `Max open files +321 `, s.in(s.t, proc, "cat limits"))
	assert.Equal(s.t, text+binary+"640\n600\n", s.in(s.t, proc+"/cwd", `cat 'a b'/*é*.conf key; stat -c %a 'a b'/* key`))

	for _, path := range []string{"../x", "/etc/x", "a/../../x"} {
		s.apply(shell(idle), "files: [{path: "+path+", content: x}]").Fails(s.t, 2, "leaves the daemon's folder")
	}
}

func aDeadDaemonIsStartedAgain(s *subject) {
	s.apply("command: [sleep, 600]").OK(s.t)
	before := s.daemon(s.t)
	s.in(s.t, "/", fmt.Sprint("kill -KILL ", before.PID))
	assert.Equal(s.t, "sleep\n", s.in(s.t, fmt.Sprint("/proc/", s.awaitNewProcess(before).PID), "cat comm"))
	assert.Contains(s.t, s.Run("events", "--service", s.name).OK(s.t), "DaemonCrashed")
}

func aCrashLoopFailsWithItsLog(s *subject) {
	s.apply(shell("seq 20; echo first line; echo disk on fire >&2; exit 9")).Fails(s.t, 1, "crash loop", "exited with status 9", "first line", "disk on fire")
	s.apply(shell(idle)).OK(s.t)
}

func whatIsMissingIsNamed(s *subject) {
	s.apply("command: [no-such-program]").Fails(s.t, 1, "no-such-program is not installed")
	s.apply(shell(idle), "user: nosuchuser").Fails(s.t, 1, "there is no user nosuchuser")

	// A revision that cannot start does not stop the one that runs.
	s.apply(shell(idle)).OK(s.t)
	before := s.daemon(s.t)
	s.apply("command: [no-such-program]").Fails(s.t, 1, "no-such-program is not installed")
	s.apply(shell(idle)).OK(s.t)
	assert.Equal(s.t, before.PID, s.daemon(s.t).PID)
}

func theStopSignalIsSent(s *subject) {
	s.apply(shell(`trap 'echo INT >"$ORCH_DATA_DIR/got"; exit' INT; `+idle), "stateful: true", "stop: {signal: INT}").OK(s.t)
	s.Run("service", "update", s.name, "--count", "0").OK(s.t)
	assert.Equal(s.t, "INT\n", s.in(s.t, s.data(), "cat got"))
}

func aDaemonThatIgnoresItIsKilledWithItsChildren(s *subject) {
	s.apply(shell(`trap '' TERM; sleep 600 & echo $$ $! >"$ORCH_DATA_DIR/pids"; wait`), "stateful: true", "stop: {timeout: 4s}").OK(s.t)
	const alive = `for pid in $(cat pids); do grep -s '^State:.[^Z]' /proc/$pid/status || :; done | wc -l`
	require.Equal(s.t, "2\n", s.in(s.t, s.data(), alive))
	s.Run("service", "rm", s.name, "--yes").OK(s.t)
	assert.Equal(s.t, "0\n", s.in(s.t, s.data(), alive))
}

func filesReloadOrRestartAsTheySay(s *subject) {
	for _, onChange := range []string{"none", "reload", "restart"} {
		s.setSecret("before " + onChange)
		s.apply(shell(`: >"$ORCH_DATA_DIR/reloads"; trap 'cat conf >>"$ORCH_DATA_DIR/reloads"' USR1; `+idle), "reload_signal: USR1",
			`files: [{path: conf, content: "SECRET", on_change: `+onChange+`}]`).OK(s.t)
		before := s.daemon(s.t)
		s.setSecret("after " + onChange)
		assert.Equal(s.t, "after "+onChange, s.in(s.t, s.dir(), "cat conf"))
		assert.Equal(s.t, onChange == "restart", s.daemon(s.t).PID != before.PID, onChange)
		clitest.Eventually(s.t, func(c *assert.CollectT) {
			assert.Equal(c, map[string]string{"reload": "after reload"}[onChange], s.in(c, s.dir(), "cat .orchd-data/reloads"))
		})
	}
}

func logsAreFollowedAndMasked(s *subject) {
	s.setSecret("hunter-two")
	s.apply(shell(`echo one; echo "two $P" >&2; trap 'echo "$((n += 1)) $P"' USR1; `+idle), `env: {P: "SECRET"}`).OK(s.t)
	assert.Equal(s.t, "one\ntwo ***\n", s.Run("daemon", "logs", s.daemonName()).OK(s.t))

	ctx, stop := context.WithCancel(s.t.Context())
	defer stop()
	output, stdout := io.Pipe()
	go func() {
		defer stdout.Close()
		s.Stream(ctx, cli.Env{Stdout: stdout, Stderr: stdout}, "daemon", "logs", s.daemonName(), "-f", "-n", "1")
	}()
	lines := bufio.NewScanner(output)
	for _, want := range []string{"two ***", "1 ***", "2 ***"} {
		require.True(s.t, lines.Scan())
		require.Equal(s.t, want, lines.Text())
		s.in(s.t, "/", fmt.Sprint("kill -USR1 ", s.daemon(s.t).PID))
	}
	stop()
	_, _ = io.Copy(io.Discard, output)
}

func (s *subject) localFile(name string, content []byte) string {
	path := filepath.Join(s.t.TempDir(), name)
	require.NoError(s.t, os.WriteFile(path, content, 0o600))
	return quoted(path)
}

// site returns an artifact that is unpacked. It is the same for every case, since they share the host's cache.
func (s *subject) site() string {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	require.NoError(s.t, w.WriteHeader(&tar.Header{Name: "docs/é page", Mode: 0o644, Size: 4, Uid: 4321}))
	_, err := w.Write([]byte("page"))
	require.NoError(s.t, err)
	require.NoError(s.t, w.WriteHeader(&tar.Header{Name: "up", Typeflag: tar.TypeSymlink, Linkname: "../.."}))
	require.NoError(s.t, w.Close())
	return "{source: " + s.localFile("site.tar", archive.Bytes()) + ", path: site, extract: true}"
}

func artifactsArriveAndOldFilesGo(s *subject) {
	program := "{source: " + s.localFile("run", []byte("#!/bin/sh\necho mine >written\n"+idle)) + ", path: bin/run}"
	site := s.site()

	s.apply("command: [bin/run]", "artifacts: ["+program+", "+site+"]", "files: [{path: etc/old, content: x}]").OK(s.t)
	assert.Equal(s.t, "page", s.in(s.t, s.dir(), "cat site/docs/*"))
	const cached = "stat -c '%n %i %y' ../../artifacts/*"
	sent := s.in(s.t, s.dir(), cached)

	second := s.apply("command: [bin/run, again]", "artifacts: ["+program+"]")
	second.OK(s.t)
	assert.NotContains(s.t, second.Stderr, "uploading")
	assert.Equal(s.t, sent, s.in(s.t, s.dir(), cached), "nothing is sent twice")
	assert.Equal(s.t, "bin\nwritten\n", s.in(s.t, s.dir(), "ls"))

	s.apply("command: [bin/run]", "artifacts: ["+program+", "+site+"]", "files: [{path: site/up/out, content: x}]").Fails(s.t, 1, "could leave the daemon's folder")
	s.in(s.t, s.dir(), "test ! -e ../out")
}

func aHealthCommandDecidesReadiness(s *subject) {
	check := `health: {command: [sh, -c, 'cat "$ORCH_DATA_DIR/well"']}`
	s.apply(shell(`sleep 1; : >"$ORCH_DATA_DIR/well"; `+idle), check).OK(s.t)
	s.in(s.t, s.dir(), "rm .orchd-data/well")
	clitest.Eventually(s.t, func(c *assert.CollectT) {
		d := s.daemon(c)
		assert.Regexp(c, "^Failed .*exited with status 1.*No such file", fmt.Sprint(d.State, " ", d.Reason))
	})
	s.apply(shell(idle), "health: {command: [no-such-check]}").Fails(s.t, 3, "cannot check its health", "no-such-check")
}

func driftIsRepaired(s *subject) {
	s.apply("command: [sleep, 600]", "files: [{path: conf, content: right}, {path: key, mode: 600}]").OK(s.t)
	before := s.daemon(s.t)
	s.in(s.t, s.dir(), "echo wrong >conf; echo mine >other")
	clitest.Eventually(s.t, func(c *assert.CollectT) { assert.Equal(c, "rightmine\n", s.in(c, s.dir(), "cat conf other")) })
	s.in(s.t, s.dir(), "chmod 644 key")
	clitest.Eventually(s.t, func(c *assert.CollectT) { assert.Equal(c, "600\n", s.in(c, s.dir(), "stat -c %a key")) })
	assert.Equal(s.t, before.PID, s.daemon(s.t).PID)

	// The mode is put right before that repair has ended, and a poll may begin the next while rm is halfway.
	s.Run("ps", "--refresh").OK(s.t)
	s.in(s.t, s.root, "mv daemons/"+s.daemonName()+" gone; rm -rf gone")
	assert.Equal(s.t, "right", s.in(s.t, fmt.Sprint("/proc/", s.awaitNewProcess(before).PID), "cat cwd/conf"))
	s.in(s.t, "/", fmt.Sprint("test ! -e /proc/", before.PID))
	assert.Contains(s.t, s.Run("events", "--service", s.name).OK(s.t), "conf was changed or deleted")
}

// An rm -r of the daemon's folder that a repair has overtaken leaves the same.
func deletedFoldersAreMadeAgain(s *subject) {
	s.apply("command: [sleep, 600]", "artifacts: ["+s.site()+"]").OK(s.t)
	before := s.daemon(s.t)
	for folder, whole := range map[string]string{"site": "test -f site/docs/*", ".orchd-data": "test -d .orchd-data"} {
		s.in(s.t, s.dir(), "rm -r "+folder)
		s.Run("ps", "--refresh").OK(s.t)
		clitest.Eventually(s.t, func(c *assert.CollectT) { s.in(c, s.dir(), whole) })
	}
	assert.Equal(s.t, before.PID, s.daemon(s.t).PID)
}

func dataOutlivesTheDaemon(s *subject) {
	for range 2 {
		s.apply(shell(`echo start >>"$ORCH_DATA_DIR/starts"; `+idle), "stateful: true").OK(s.t)
		s.Run("service", "rm", s.name, "--yes").OK(s.t)
	}
	assert.Equal(s.t, "start\nstart\n", s.in(s.t, s.data(), "cat starts"))
	s.Run("service", "rm", s.name, "--purge").Fails(s.t, 2, "all its data, in ", "--yes")
	s.Run("service", "rm", s.name, "--purge", "--yes").OK(s.t)
	s.in(s.t, s.root, "test ! -e data/"+s.name+".0")
}

func aSlowStopHoldsUpNothingElse(s *subject) {
	s.apply(shell(`trap '' TERM; until [ -e "$ORCH_DATA_DIR/go" ]; do sleep 0.1; done`), "stop: {timeout: 1h}").OK(s.t)
	s.Run("service", "rm", s.name, "--yes", "--detach").OK(s.t)
	other := *s
	other.name = "beside-" + s.name
	other.apply(shell(idle)).OK(s.t)
	s.Run("service", "rm", other.name, "--yes").OK(s.t)
	assert.Equal(s.t, "Removing", string(s.daemon(s.t).State))
	s.in(s.t, s.dir(), ": >.orchd-data/go")
	clitest.Eventually(s.t, func(c *assert.CollectT) {
		assert.Contains(c, s.Run("service", "show", s.name).Stderr, "unknown service")
	})
}
