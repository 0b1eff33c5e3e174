package dev

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/cli/clitest"
)

func (f *fleet) setSecret(name, value string, flags ...string) clitest.Result {
	return f.Pipe(value, append([]string{"secret", "set", name}, flags...)...)
}

func (f *fleet) viewer() clitest.Ctl {
	config := filepath.Join(f.t.TempDir(), "viewer.yaml")
	f.ok("token create --role viewer --config-out " + config)
	f.otherConfigs = append(f.otherConfigs, config)
	return clitest.Ctl(config)
}

func TestANewSecretIsRolledOutInTurn(t *testing.T) {
	f := newFleet(t, 2)
	f.setSecret("pw", "one").OK(t)
	f.apply(noting("a", "2", `'{{secret "pw"}}'`, quick) + "---\n" +
		noting("b", "1", "fixed", `  files: [{path: conf, content: '{{secret (print "p" "w")}}'}]`) + "---\n" + noting("c", "1", "fixed", "")).OK(t)
	before := f.Daemons(t, "b")[0].PID
	f.notes()

	assert.Regexp(t, "update +a.h1.0", f.setSecret("pw", "two", "--dry-run").OK(t))
	f.setSecret("pw", "two").OK(t)
	var ofA []string
	for _, note := range f.notes() {
		if !strings.HasSuffix(note, "fixed") {
			ofA = append(ofA, note)
		}
	}
	assert.Equal(t, []string{"-h1 one", "+h1 two", "-h2 one", "+h2 two"}, ofA)
	assert.NotEqual(t, before, f.Daemons(t, "b")[0].PID)
	assert.NotContains(t, f.ok("events --service c"), "Restart")

	f.setSecret("pw", "two").OK(t)
	f.setSecret("pw", "three", "--no-restart").OK(t)
	assert.Empty(t, f.notes())
	assert.Contains(t, f.ok("status"), "a.h1.0 and 1 more are stale")
	f.setSecret("pw", "three").OK(t)
	assert.Contains(t, f.notes(), "+h2 three")
	assert.Contains(t, f.ok("status"), "no problems")
}

func TestACorrectedSecretIsWaitedFor(t *testing.T) {
	for _, onChange := range []string{", on_change: restart", ""} {
		t.Run(onChange, func(t *testing.T) {
			f := newFleet(t, 2)
			f.setSecret("pw", "good-1").OK(t)
			f.apply(`service_type: app
placement: 2
update: {min_ready: 300ms}
spec:
  command: [sh, -c, 'grep -q good conf && exec sleep 600']
  files: [{path: conf, content: '{{secret "pw"}}'` + onChange + `}]`).OK(t)
			wrong := f.setSecret("pw", "wrong")
			wrong.Fails(t, 1, "crash loop")
			assert.NotContains(t, wrong.Stderr, "Terminated")
			f.setSecret("pw", "good-2").OK(t)
			assert.Len(t, f.pids(t, "app"), 2)
		})
	}
}

func TestAViewerGetsNoOutputOfADaemonWithASecret(t *testing.T) {
	f := newFleet(t, 1)
	viewer := f.viewer()
	f.setSecret("pw", "drowssap").OK(t)
	// No mask knows this encoding.
	const leaky = `service_type: %s
update: {min_ready: 200ms, deadline: 2s}
spec:
  env: {P: '{{secret "pw"}}'}
  %s
`
	const leak = `[sh, -c, 'echo $P | tr a-z A-Z; exit 1']`
	f.apply(fmt.Sprintf(leaky, "crash", "command: [sleep, 600]")).OK(t)
	f.apply(fmt.Sprintf(leaky, "crash", "command: "+leak)).Fails(t, 1, "rolled back", "DROWSSAP")
	f.apply(fmt.Sprintf(leaky, "loop", "command: "+leak)+"---\n"+
		fmt.Sprintf(leaky, "check", "command: [sleep, 600]\n  health: {command: "+leak+"}")+"---\n"+
		fmt.Sprintf(leaky, "hook", "command: [sleep, 600]\n  hooks: {before_add: "+leak+"}")+"---\n"+
		"service_type: plain\nspec: {command: [sh, -c, 'echo in the open; exit 1']}").Fails(t, 1, "DROWSSAP")

	for _, command := range []string{"ps", "status", "events", "audit", "service ls", "service show crash", "service history crash", "service explain loop", "rack ls"} {
		assert.NotContains(t, viewer.Run(strings.Fields(command+" -o json")...).OK(t), "DROWSSAP", command)
	}
	assert.Contains(t, viewer.Run("ps").Stdout, "withheld")
	viewer.Run("daemon", "logs", "loop.h1.0").Fails(t, 1, "needs role operator")
	assert.Contains(t, viewer.Run("daemon", "logs", "plain.h1.0").OK(t)+viewer.Run("events").OK(t), "in the open")
}

func TestAValueIsMaskedWhileADaemonThatWasGivenItExists(t *testing.T) {
	f := newFleet(t, 1)
	long := strings.Repeat("0123456789abcdefghijklmnopqrstuvwxyz", 250)
	f.setSecret("pw", "first-value").OK(t)
	f.setSecret("short", "e").OK(t)
	f.setSecret("long", long).OK(t)
	const printing = "service_type: %s\nupdate: {min_ready: 200ms}\nspec: {env: {P: '%s'}, command: [sh, -c, 'echo \"[$P]\"; %s']}\n---\n"
	f.apply(fmt.Sprintf(printing, "a", `{{secret "pw"}}`, "exec sleep 600") + fmt.Sprintf(printing, "b", `{{secret "short"}}`, "exec sleep 600") +
		fmt.Sprintf(printing, "c", "eleven", "exec sleep 600")).OK(t)
	assert.Equal(t, "[***]\n[eleven]\n", f.ok("daemon logs b.h1.0")+f.ok("daemon logs c.h1.0"))

	for i := range 5 {
		f.setSecret("pw", fmt.Sprint("value-", i), "--no-restart").OK(t)
	}
	f.apply(fmt.Sprintf(printing, "a", "none", "exec sleep 600")).OK(t)
	f.ok("secret rm pw")
	assert.Equal(t, "[***]\n[none]\n", f.ok("daemon logs a.h1.0"))

	cut := f.apply(fmt.Sprintf(printing, "d", `{{secret "long"}}`, "exit 1"))
	cut.Fails(t, 1, "[***")
	assert.NotContains(t, cut.Stderr+f.ok("ps")+f.ok("status")+f.ok("events"), "0123456789abcdef")
}

func TestASecretThatIsSetAgainSupersedesTheWait(t *testing.T) {
	f := newFleet(t, 1)
	f.setSecret("pw", "one").OK(t)
	f.apply(noting("a", "1", `'{{secret "pw"}}'`, "  health: {command: [test, '!', -e, NOTES/slow]}\n"+quick)).OK(t)
	f.sh(": >slow").OK(t)
	first := make(chan clitest.Result)
	go func() { first <- f.setSecret("pw", "two") }()
	clitest.Eventually(t, func(c *assert.CollectT) { assert.Contains(c, f.Run("events").Stdout, "DaemonRestarting") })
	f.setSecret("pw", "three", "--detach").OK(t)
	f.sh("rm slow").OK(t)
	(<-first).Fails(t, 3, "superseded", "pw, by token")
}

func TestAViewerGetsNoOutputOfADaemonThatIsNewerThanARestoredState(t *testing.T) {
	f := newFleet(t, 1)
	viewer := f.viewer()
	f.apply(noting("a", "1", "1", quick)).OK(t)
	restore := f.backUp()
	f.setSecret("late", "after-the-backup").OK(t)
	f.apply(noting("a", "1", `'{{secret "late"}}'`, quick)).OK(t)
	restore()
	viewer.Run("daemon", "logs", "a.h1.0").Fails(t, 1, "needs role operator")
	f.ok("resume --yes")
	viewer.Run("daemon", "logs", "a.h1.0").Fails(t, 1, "needs role operator")
}
